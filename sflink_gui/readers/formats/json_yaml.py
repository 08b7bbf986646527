"""JSON and YAML, flattened to table rows: lists of records, maps from short to long forms, or a mixture.

Both are first converted to one tree of `_Scalar`, `_Mapping` and `list` nodes.
"""

import json
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from typing import Any, NamedTuple

from sflink_gui.domain.errors import UserError
from sflink_gui.readers.blocks import Block, BlockType
from sflink_gui.readers.detection.cell_classifiers import compute_match_ratio, is_acronym_like
from sflink_gui.readers.detection.header_keywords import is_form_header
from sflink_gui.readers.limits import check_expansion_ratio, check_table_size

MAX_RECORD_FIELDS = 60

_KEY_HEADER = "Key"  # the header of the column that holds the keys of a mapping
_CAMEL_CASE_BOUNDARY_PATTERN = re.compile(r"(?<=[a-z])(?=[A-Z])")
_WHITESPACE_PATTERN = re.compile(r"\s*")
_JSON_START_PATTERN = re.compile(r'\s*(?:\[\s*\{|\[\s*"[^"]*"\s*[,\]]|\[\s*\[\s*["\d]|\{\s*")')
_YAML_RECORD_LIST_PATTERN = re.compile(r"(?:\s*+(?:#.*|---))*+\s*+(?:\w+:\s+)?- [\w ]+: .*\n +[a-z][\w ]*: ")


class _Scalar(NamedTuple):
    """A scalar as its source text, with no type conversion: NO is not a boolean, and 007 is not a number."""

    text: str
    line_number: int = 0  # 0 if unknown


class _Mapping(list[tuple[str, Any]]):
    """The (key, value) items of a mapping. Unlike a dict, it retains a key repeated for a second meaning."""


class _RowShape(NamedTuple):
    """The structure of a row. Rows of the same shape form one table."""

    depth: int
    has_named_fields: bool


class _FlatRow(NamedTuple):
    """A flattened record or value."""

    shape: _RowShape
    cells: dict[str, _Scalar]  # by header


def is_json(prefix: str) -> bool:
    """Return whether `prefix` starts like a JSON object, or an array of objects, strings or arrays."""
    return bool(_JSON_START_PATTERN.match(prefix))


def is_yaml_record_list(prefix: str) -> bool:
    """Return whether `prefix` starts like a YAML sequence of mappings that have at least two keys."""
    return bool(_YAML_RECORD_LIST_PATTERN.match(prefix))


def parse_json_blocks(text: str) -> list[Block]:
    """Return the table blocks of one JSON document, or of several concatenated ones such as JSON Lines.

    Raises UserError if the JSON is malformed or nested too deeply.
    """
    decoder = json.JSONDecoder(
        object_pairs_hook=_Mapping, parse_int=str, parse_float=str, parse_constant=str, strict=False
    )
    documents = []
    offset = _skip_whitespace(text, 0)
    try:
        while offset < len(text):
            document, end = decoder.raw_decode(text, offset)
            documents.append(_convert_json_value(document))
            offset = _skip_whitespace(text, end)
        return _build_table_blocks(documents)
    except json.JSONDecodeError as error:
        raise UserError(f"Its JSON is damaged at line {error.lineno:,}.") from error
    except RecursionError:
        raise UserError("Its JSON is nested too deep.") from None


def _skip_whitespace(text: str, offset: int) -> int:
    """Return the offset of the first non-whitespace character from `offset` on, or the length of `text`."""
    match = _WHITESPACE_PATTERN.match(text, offset)
    assert match
    return match.end()


def _convert_json_value(value: Any) -> Any:
    """Return a decoded JSON value with each scalar in it converted to a `_Scalar`. null becomes ""."""
    if isinstance(value, _Mapping):
        return _Mapping([(key, _convert_json_value(child)) for key, child in value])
    if isinstance(value, list):
        return list(map(_convert_json_value, value))
    if isinstance(value, str):
        return _Scalar(value)
    return _Scalar("" if value is None else json.dumps(value))


def parse_yaml_blocks(text: str) -> list[Block]:
    """Return the table blocks of a YAML stream. Call this only in a worker, since the parser is native code.

    Raises UserError if the YAML is malformed or nested too deeply, or if its aliases expand excessively.
    """
    import yaml

    try:
        documents = list(yaml.compose_all(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader)))
        lengths_by_id: dict[int, int] = {}
        expanded_length = sum(_compute_expanded_length(document, lengths_by_id) for document in documents)
        check_expansion_ratio("aliases", len(text), expanded_length)
        converted_by_id: dict[int, Any] = {}
        return _build_table_blocks([_convert_yaml_node(document, converted_by_id) for document in documents])
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        location = f" at line {mark.line + 1:,}" if mark else ""
        raise UserError(f"Its YAML is damaged{location}.") from error
    except RecursionError:
        raise UserError("Its YAML is nested too deep.") from None


def _compute_expanded_length(node: Any, lengths_by_id: dict[int, int]) -> int:
    """Return the approximate character count of a PyYAML node with every alias expanded, memoized by id."""
    if node.id == "scalar":
        return len(node.value) + 1
    if id(node) not in lengths_by_id:
        children = node.value if node.id == "sequence" else chain.from_iterable(node.value)
        lengths_by_id[id(node)] = 1 + sum(
            [_compute_expanded_length(child, lengths_by_id) for child in children]
        )
    return lengths_by_id[id(node)]


def _convert_yaml_node(node: Any, converted_by_id: dict[int, Any]) -> Any:
    """Convert a PyYAML node to a `_Scalar`, list or `_Mapping`. Null becomes "", and << keys are merged."""
    if node.id == "scalar":
        is_null = not node.style and node.value in ("~", "null")
        return _Scalar("" if is_null else node.value.strip(), node.start_mark.line + 1)
    if id(node) in converted_by_id:  # An alias is the same object as its anchor.
        return converted_by_id[id(node)]
    if node.id == "sequence":
        converted = [_convert_yaml_node(child, converted_by_id) for child in node.value]
    else:
        items = [
            (key.value, _convert_yaml_node(child, converted_by_id))
            for key, child in node.value
            if key.id == "scalar"
        ]
        converted = _apply_merge_keys(items)
    converted_by_id[id(node)] = converted
    return converted


def _apply_merge_keys(items: list[tuple[str, Any]]) -> _Mapping:
    """Return `items` with each YAML merge key (<<) replaced by the items of the mappings that it refers to.

    A key that is already present is not overridden.
    """
    merged = _Mapping()
    present_keys = {key for key, _ in items}
    for key, value in items:
        sources: list[Any] = []
        if key == "<<":
            sources = value if _is_sequence(value) else [value]
        if not sources or not all(isinstance(source, _Mapping) for source in sources):
            merged.append((key, value))
            continue
        for source in sources:
            merged += [(source_key, child) for source_key, child in source if source_key not in present_keys]
            present_keys.update(source_key for source_key, _ in source)
    return merged


def _is_sequence(node: Any) -> bool:
    """Return whether `node` is a plain list, and not a `_Mapping`, which subclasses list."""
    return type(node) is list


def _is_scalar_sequence(node: Any) -> bool:
    """Return whether `node` is a plain list that contains only scalars."""
    return _is_sequence(node) and all(isinstance(child, _Scalar) for child in node)


def _is_flat_mapping(mapping: _Mapping) -> bool:
    """Return whether every value of `mapping` is a scalar."""
    return all(isinstance(value, _Scalar) for _, value in mapping)


def _is_glossary_mapping(mapping: _Mapping) -> bool:
    """Return whether at least half of the keys of `mapping` look like acronyms."""
    return compute_match_ratio(is_acronym_like, (key for key, _ in mapping)) >= 0.5


def _is_form_key(key: str) -> bool:
    """Return whether `key` is a form header after splitting camel case, as "shortForm" is."""
    return is_form_header(_CAMEL_CASE_BOUNDARY_PATTERN.sub(" ", key))


def _is_record(mapping: _Mapping, common_keys: set[str]) -> bool:
    """Return whether the keys of `mapping` are field names, such as "acronym", not short forms or sections.

    `common_keys` are the keys that most of its siblings have, which is evidence of a record.
    """
    field_keys = [key for key, value in mapping if not isinstance(value, _Mapping)]
    if len(mapping) > MAX_RECORD_FIELDS or not field_keys:
        return False
    has_form_key = (
        any(map(_is_form_key, field_keys)) and compute_match_ratio(is_acronym_like, field_keys) < 0.5
    )
    return has_form_key or (len(mapping) > 1 and not common_keys.isdisjoint(field_keys))


def _find_common_keys(siblings: list[Any]) -> set[str]:
    """Return the keys that occur in several, and over 60%, of the mappings among the first 200 `siblings`."""
    mappings = [node for node in siblings[:200] if isinstance(node, _Mapping)]
    counts = Counter(key for mapping in mappings for key in {key for key, _ in mapping})
    return {key for key, count in counts.items() if count > max(1, len(mappings) * 0.6)}


def _iter_rows(node: Any, depth: int, common_keys: set[str] | None) -> Iterator[_FlatRow]:
    """Flatten `node` recursively to rows. The keys of a mapping that is not a record go in the "Key" column.

    `common_keys` are the keys that the node's siblings share. It is None for the root of a file, and for a
    mapping nested in a record; such a mapping is a record only if it is flat.
    """
    if isinstance(node, _Scalar):
        yield _FlatRow(_RowShape(depth, False), {"": node})
    elif _is_sequence(node):
        child_common_keys = _find_common_keys(node)
        for child in node:
            if _is_scalar_sequence(child):
                yield _FlatRow(
                    _RowShape(depth + 1, False), {str(index): cell for index, cell in enumerate(child)}
                )
            else:
                yield from _iter_rows(child, depth, child_common_keys)
    elif (common_keys is not None or _is_flat_mapping(node)) and _is_record(node, common_keys or set()):
        yield from _iter_record_rows(node, depth)
    else:
        child_common_keys = _find_common_keys([value for _, value in node])
        for key, value in node:
            for row in _iter_rows(value, depth + 1, child_common_keys):
                if _KEY_HEADER in row.cells or "0" in row.cells:  # It has an inner key, or is an array row.
                    yield row
                else:
                    line_number = next(iter(row.cells.values()), _Scalar("")).line_number
                    yield _FlatRow(row.shape, {_KEY_HEADER: _Scalar(key, line_number), **row.cells})


def _iter_record_rows(record: _Mapping, depth: int) -> Iterator[_FlatRow]:
    """Yield one row for `record`, or one for each of its nested meanings, with the record's fields added."""
    shape = _RowShape(depth, True)
    fields: dict[str, _Scalar] = {}
    child_rows: list[_FlatRow] = []
    for key, value in record:
        is_small_mapping = isinstance(value, _Mapping) and len(value) <= 5
        if isinstance(value, _Scalar):
            fields[key] = value
        elif is_small_mapping and _is_flat_mapping(value) and not _is_glossary_mapping(value):
            fields |= {f"{key} {inner_key}": scalar for inner_key, scalar in value}
        elif not _is_scalar_sequence(value):
            child_rows += _iter_rows(value, depth + 1, None if isinstance(value, _Mapping) else set())
        elif _is_form_key(key) and value and not child_rows:
            child_rows = [_FlatRow(shape, {key: scalar}) for scalar in value]
        else:
            fields[key] = _Scalar("; ".join(scalar.text for scalar in value))
    if not child_rows:
        yield _FlatRow(shape, fields)
    for row in child_rows:
        # Next to a mapping of pairs, the fields describe the entire list and not its rows.
        yield _FlatRow(row.shape, {**fields, **row.cells}) if row.shape.has_named_fields else row


def _build_table_blocks(documents: list[Any]) -> list[Block]:
    """Flatten `documents` to TABLE_ROW blocks, with one table for each row shape.

    A table of records also gets a HEADER_ROW of their field names.
    """
    rows = []
    headers_by_shape: dict[_RowShape, dict[str, None]] = {}  # each value is an ordered set
    keys_by_shape: dict[_RowShape, set[str]] = {}
    for row in _iter_rows(documents[0] if len(documents) == 1 else documents, 0, None):
        rows.append(row)
        headers_by_shape.setdefault(row.shape, {}).update(dict.fromkeys(row.cells))
        keys_by_shape.setdefault(row.shape, set()).add(row.cells.get(_KEY_HEADER, _Scalar("")).text)
        check_table_size("It", len(rows), len(headers_by_shape[row.shape]))
    _remove_wrapper_key_columns(headers_by_shape, keys_by_shape, Counter(row.shape for row in rows))

    table_numbers = {shape: number for number, shape in enumerate(headers_by_shape, 1)}
    blocks = [
        Block(BlockType.HEADER_ROW, tuple(header or "Value" for header in headers), 0, table_numbers[shape])
        for shape, headers in headers_by_shape.items()
        if shape.has_named_fields
    ]
    for shape, cells in rows:
        texts = tuple(cells[header].text if header in cells else "" for header in headers_by_shape[shape])
        if any(texts):
            line_number = min((cell.line_number for cell in cells.values() if cell.line_number), default=0)
            blocks.append(Block(BlockType.TABLE_ROW, texts, line_number, table_numbers[shape]))
    return blocks


def _remove_wrapper_key_columns(
    headers_by_shape: dict[_RowShape, dict[str, None]],
    keys_by_shape: dict[_RowShape, set[str]],
    row_counts: Counter[_RowShape],
) -> None:
    """Delete the "Key" header of each table whose only key wraps the entire list, as "acronyms" does."""
    for shape, headers in headers_by_shape.items():
        key, *other_keys = keys_by_shape[shape]
        if not other_keys and not is_acronym_like(key) and (row_counts[shape] > 1 or shape.has_named_fields):
            headers.pop(_KEY_HEADER, None)
