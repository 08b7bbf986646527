"""Assignment of imported rows to meanings: a row joins a meaning of its name, unless identifiers conflict."""

from bisect import bisect_left, insort
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product

from sflink_gui.domain.lists import ParsedList
from sflink_gui.domain.records import Identifier, MeaningMetadata
from sflink_gui.storage.meaning_lookup import Meaning
from sflink_gui.storage.undo_log import UndoStep
from sflink_gui.workflows.project import Project

_EMPTY_METADATA = MeaningMetadata()

# An identifier of a meaning, the id of one of its short forms, or None, which every meaning has.
type _IndexKey = Identifier | int | None


def resolve_row_meanings(
    project: Project, step: UndoStep, parsed_list: ParsedList, short_form_ids: Mapping[str, int]
) -> tuple[dict[int, int], int]:
    """Assign a meaning to each row that has a long form, creating or restoring meanings within `step`.

    The rows' metadata is merged into their meanings. Return the meaning id by row number, and the number of
    meanings that were added to the list.
    """
    rows = [row for row in parsed_list.parsed_rows if row.long_form]
    metadata_by_row = parsed_list.metadata_by_row
    names_by_row = {row.row_number: row.long_form.casefold() for row in rows}
    meanings_by_name = project.forms.get_meanings_by_names({row.long_form for row in rows})
    meanings_by_id = {meaning.id: meaning for homonyms in meanings_by_name.values() for meaning in homonyms}
    metadata_by_id = project.forms.get_metadata(meanings_by_id)
    ambiguous_names = _find_ambiguous_names(names_by_row, metadata_by_row, meanings_by_name, metadata_by_id)
    homonym_index = _build_homonym_index(
        project, ambiguous_names, meanings_by_name, metadata_by_id, short_form_ids.values()
    )

    meaning_ids_by_name = {name: homonyms[0].id for name, homonyms in meanings_by_name.items()}
    first_new_id = project.forms.get_next_meaning_id()
    new_names: list[str] = []
    meaning_ids_by_row: dict[int, int] = {}
    for row_number, short_form, long_form, _ in rows:
        next_id = first_new_id + len(new_names)
        name = names_by_row[row_number]
        if name in ambiguous_names:
            identifiers = metadata_by_row.get(row_number, _EMPTY_METADATA).identifiers
            meaning_id = homonym_index.assign_meaning(
                name, short_form_ids.get(short_form, 0), identifiers, next_id
            )
        else:
            meaning_id = meaning_ids_by_name.setdefault(name, next_id)
        meaning_ids_by_row[row_number] = meaning_id
        if meaning_id == next_id:
            new_names.append(long_form)

    restored_names: dict[Meaning, str] = {}
    if inactive_ids := {meaning.id for meaning in meanings_by_id.values() if not meaning.is_active}:
        for row in reversed(rows):  # A restored meaning gets the spelling of its first row.
            meaning_id = meaning_ids_by_row[row.row_number]
            if meaning_id in inactive_ids:
                restored_names[meanings_by_id[meaning_id]] = row.long_form
    project.forms.restore_meanings(step, restored_names)
    project.forms.add_meanings(step, new_names)
    project.forms.set_metadata(step, _merge_row_metadata(meaning_ids_by_row, metadata_by_row, metadata_by_id))
    return meaning_ids_by_row, len(new_names) + len(restored_names)


def _find_ambiguous_names(
    names_by_row: Mapping[int, str],
    metadata_by_row: Mapping[int, MeaningMetadata],
    meanings_by_name: Mapping[str, Sequence[Meaning]],
    metadata_by_id: Mapping[int, MeaningMetadata],
) -> set[str]:
    """Return the names whose rows might belong to different meanings. Most names need no such choice.

    These are the names that have homonyms and, if the rows have metadata, those that occur in several rows
    or in a row whose identifiers conflict with the stored meaning's.
    """
    homonym_ids = {
        meaning.id for homonyms in meanings_by_name.values() if len(homonyms) > 1 for meaning in homonyms
    }
    ambiguous_names = {name for name, homonyms in meanings_by_name.items() if homonyms[0].id in homonym_ids}
    if metadata_by_row:
        # A row's default meaning: the id of the first meaning with its name, or the name itself if it is new.
        default_meanings = {
            row_number: meanings_by_name[name][0].id if name in meanings_by_name else name
            for row_number, name in names_by_row.items()
        }
        row_counts = Counter(default_meanings.values())
        ambiguous_names.update(
            names_by_row[row_number]
            for row_number, default_meaning in default_meanings.items()
            if row_counts[default_meaning] > 1
            or (
                default_meaning in metadata_by_id
                and metadata_by_row.get(row_number, _EMPTY_METADATA).has_conflicting_identifiers(
                    metadata_by_id[int(default_meaning)]
                )
            )
        )
    return ambiguous_names


def _build_homonym_index(
    project: Project,
    ambiguous_names: set[str],
    meanings_by_name: Mapping[str, Sequence[Meaning]],
    metadata_by_id: Mapping[int, MeaningMetadata],
    short_form_ids: Iterable[int],
) -> _HomonymIndex:
    """Index the stored meanings of `ambiguous_names` by their identifiers and paired `short_form_ids`."""
    index = _HomonymIndex()
    for name in ambiguous_names & meanings_by_name.keys():
        for meaning in meanings_by_name[name]:
            index.add_meaning(name, meaning.id, metadata_by_id.get(meaning.id, _EMPTY_METADATA).identifiers)
    if index.meanings_by_id:
        for short_form_id, meaning_id in project.sheets.get_imported_id_pairs(short_form_ids):
            if meaning_id and meaning_id in index.meanings_by_id:
                index.add_keys(meaning_id, [short_form_id])
    return index


def _merge_row_metadata(
    meaning_ids_by_row: Mapping[int, int],
    metadata_by_row: Mapping[int, MeaningMetadata],
    metadata_by_id: Mapping[int, MeaningMetadata],
) -> dict[int, MeaningMetadata]:
    """Return, for each meaning whose rows have metadata, its stored metadata merged with theirs in order."""
    row_metadata_by_id = defaultdict[int, list[MeaningMetadata]](list)
    for row_number in sorted(metadata_by_row.keys() & meaning_ids_by_row.keys()):
        row_metadata_by_id[meaning_ids_by_row[row_number]].append(metadata_by_row[row_number])
    return {
        meaning_id: _merge_all_metadata([metadata_by_id.get(meaning_id, _EMPTY_METADATA), *row_metadata])
        for meaning_id, row_metadata in row_metadata_by_id.items()
    }


def _merge_all_metadata(metadata_list: Sequence[MeaningMetadata]) -> MeaningMetadata:
    """Merge a non-empty `metadata_list` in order. It recurses on halves, since a fold would be quadratic."""
    middle = len(metadata_list) // 2
    if not middle:
        return metadata_list[0]
    return _merge_all_metadata(metadata_list[:middle]).merge_metadata(
        _merge_all_metadata(metadata_list[middle:])
    )


@dataclass(slots=True)
class _IndexedMeaning:
    """The names and keys under which a meaning is stored in a _HomonymIndex."""

    name_ranks: list[tuple[str, int]] = field(default_factory=list)  # (name, rank among its homonyms)
    keys: set[_IndexKey] = field(default_factory=set)
    schemes: frozenset[str] = frozenset()  # of its identifiers


class _HomonymIndex:
    """An inverted index with which a row finds its meaning among the thousands that may share its name."""

    def __init__(self) -> None:
        """Start with no meanings, and with empty rankings, scheme sets and postings by name."""
        self.meanings_by_id: dict[int, _IndexedMeaning] = {}
        self._ranked_ids_by_name = defaultdict[str, list[int]](list)  # in order of preference
        self._scheme_sets_by_name = defaultdict[str, set[frozenset[str]]](set)
        # By (name, schemes, key), the sorted ranks of the meanings that have those schemes and that key.
        self._postings = defaultdict[tuple[str, frozenset[str], _IndexKey], list[int]](list)

    def add_meaning(self, name: str, meaning_id: int, keys: Iterable[_IndexKey]) -> None:
        """Add `meaning_id` as the least preferred homonym of `name`, with `keys`."""
        meaning = self.meanings_by_id.setdefault(meaning_id, _IndexedMeaning())
        name_rank = name, len(self._ranked_ids_by_name[name])
        meaning.name_ranks.append(name_rank)
        self._ranked_ids_by_name[name].append(meaning_id)
        self._add_postings([name_rank], meaning.schemes, meaning.keys)
        self.add_keys(meaning_id, (None, *keys))

    def add_keys(self, meaning_id: int, keys: Iterable[_IndexKey]) -> None:
        """Add `keys` to an indexed meaning, and reindex all of its keys if that adds an identifier scheme."""
        meaning = self.meanings_by_id[meaning_id]
        unindexed_keys = set(keys) - meaning.keys
        schemes = meaning.schemes | _extract_schemes(unindexed_keys)
        if schemes != meaning.schemes:
            for (name, rank), key in product(meaning.name_ranks, meaning.keys):
                ranks = self._postings[name, meaning.schemes, key]
                del ranks[bisect_left(ranks, rank)]
            meaning.schemes = schemes
            unindexed_keys |= meaning.keys
        meaning.keys |= unindexed_keys
        self._add_postings(meaning.name_ranks, schemes, unindexed_keys)

    def assign_meaning(
        self, name: str, short_form_id: int, identifiers: Sequence[Identifier], new_id: int
    ) -> int:
        """Return the id of the homonym that a row joins, or `new_id` if all conflict. Index the row's keys.

        A meaning that shares an identifier with the row is preferred, and then one that has its short form.
        """
        row_schemes = _extract_schemes(identifiers)
        sort_keys = []
        for rank in self._iter_candidate_ranks(name, short_form_id, identifiers):
            meaning = self.meanings_by_id[self._ranked_ids_by_name[name][rank]]
            matching_schemes = _extract_schemes(meaning.keys.intersection(identifiers))
            if matching_schemes == row_schemes & meaning.schemes:
                sort_keys.append((not matching_schemes, short_form_id not in meaning.keys, rank))
        if not sort_keys:
            self.add_meaning(name, new_id, (short_form_id, *identifiers))
            return new_id
        _, _, best_rank = min(sort_keys)
        meaning_id = self._ranked_ids_by_name[name][best_rank]
        self.add_keys(meaning_id, (short_form_id, *identifiers))
        return meaning_id

    def _iter_candidate_ranks(
        self, name: str, short_form_id: int, identifiers: Sequence[Identifier]
    ) -> Iterator[int]:
        """Yield the ranks of a few homonyms of `name`, which include the best compatible one for the row."""
        for schemes in self._scheme_sets_by_name[name]:
            postings_by_scheme = defaultdict[str, list[Sequence[int]]](list)
            for identifier in identifiers:
                if identifier.scheme in schemes:
                    postings_by_scheme[identifier.scheme].append(
                        self._postings.get((name, schemes, identifier), ())
                    )
            if postings_by_scheme:
                # A meaning must match in every shared scheme, so the most selective scheme suffices.
                for ranks in min(postings_by_scheme.values(), key=lambda postings: sum(map(len, postings))):
                    yield from ranks
            else:
                ranks = (
                    self._postings.get((name, schemes, short_form_id)) or self._postings[name, schemes, None]
                )
                yield from ranks[:1]

    def _add_postings(
        self, name_ranks: Iterable[tuple[str, int]], schemes: frozenset[str], keys: Collection[_IndexKey]
    ) -> None:
        """Insert each rank of `name_ranks` into the sorted postings of (name, `schemes`, key) for `keys`."""
        for name, rank in name_ranks:
            self._scheme_sets_by_name[name].add(schemes)
            for key in keys:
                insort(self._postings[name, schemes, key], rank)


def _extract_schemes(keys: Iterable[_IndexKey]) -> frozenset[str]:
    """Return the schemes of those `keys` that are identifiers."""
    return frozenset(key.scheme for key in keys if isinstance(key, Identifier))
