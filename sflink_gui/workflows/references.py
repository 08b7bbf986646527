"""Reference lists: those that are indexed on this computer, and those that a project uses.

Each reference is copied into an index file in the data directory. A project stores only its key and name, and
never a path.
"""

import json
import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from uuid import uuid4

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.formatting import format_quoted
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import DecisionStatus
from sflink_gui.domain.references import ReferenceRecord
from sflink_gui.runtime.app_directories import ensure_app_directory, get_data_directory
from sflink_gui.runtime.files import SQLITE_MAGIC_BYTES, replace_atomically, replace_surrogates
from sflink_gui.text.cleaning import clean_text
from sflink_gui.workflows import consent, overwrite_protection
from sflink_gui.workflows.project import PROJECT_SUFFIX, Project

if TYPE_CHECKING:
    from sflink_gui.sources.references.index import ReferenceIndex, ReferenceMetadata

_SETTING_NAME = "references"
_INDEX_SUFFIX = ".entries"
_KEY_PATTERN = re.compile(r"[0-9a-f]{32}")
MAX_REFERENCE_NAME_LENGTH = 100


class PublicReferenceList(NamedTuple):
    """A reference list that the user can download."""

    title: str
    content_summary: str
    url: str


PUBLIC_REFERENCE_LISTS = (
    PublicReferenceList(
        "ROR's data dump", "research organisations", "https://doi.org/10.5281/zenodo.6347574"
    ),
    PublicReferenceList(
        "NLM's journal list", "J_Entrez.txt, biomedical journals", "https://ftp.ncbi.nlm.nih.gov/pubmed/"
    ),
    PublicReferenceList(
        "JabRef's journal lists", "journals by field", "https://github.com/JabRef/abbrv.jabref.org"
    ),
    PublicReferenceList("Library of Congress", "names and subjects, as SKOS", "https://id.loc.gov/download/"),
)


@dataclass(frozen=True, slots=True)
class RegisteredReference:
    """A reference that the project names, or that is indexed on this computer, or both."""

    key: str
    name: str
    is_in_project: bool
    is_enabled: bool  # named by the project, and approved by this user
    path: Path | None = None  # the source file; None if the reference is not indexed on this computer
    record_count: int = 0
    abbreviated_record_count: int = 0
    warning: str = ""


class OpenedReferences(NamedTuple):
    """The references of a project, opened for a run."""

    indexes: Sequence[ReferenceIndex]
    unavailable_names: Sequence[str]  # of those that are not approved, or not indexed on this computer
    warnings: Sequence[str]


def get_reference_suffixes() -> list[str]:
    """Return the sorted file suffixes that a reference can have: importable lists, projects and .zip."""
    from sflink_gui.readers.registry import IMPORTABLE_SUFFIXES

    return sorted({*IMPORTABLE_SUFFIXES, PROJECT_SUFFIX, ".zip"})


def list_references(project: Project) -> list[RegisteredReference]:
    """Return the project's references, and then the others indexed on this computer, except itself."""
    names_by_key = _get_project_references(project)
    metadata_by_key = _load_indexed_references()
    references = []
    for key in names_by_key | metadata_by_key:
        metadata = metadata_by_key.get(key)
        is_in_project = key in names_by_key
        if metadata is None:
            references.append(
                RegisteredReference(key, names_by_key[key], is_in_project=True, is_enabled=False)
            )
        elif is_in_project or Path(metadata.path) != project.path:
            references.append(
                RegisteredReference(
                    key,
                    metadata.name,
                    is_in_project=is_in_project,
                    is_enabled=is_in_project and consent.is_source_approved(project, _get_index_path(key)),
                    path=Path(metadata.path),
                    record_count=metadata.entry_count,
                    abbreviated_record_count=metadata.abbreviated_entry_count,
                    warning=metadata.warning,
                )
            )
    return references


def has_references(project: Project) -> bool:
    """Return whether the project names any reference, whether or not it is available on this computer."""
    return bool(_get_project_references(project))


def find_reference(project: Project, name_or_path: str) -> RegisteredReference | None:
    """Return the reference whose source file is `name_or_path`, else the one with that name, else None."""
    path = Path(os.path.realpath(name_or_path))
    references = list_references(project)
    path_matches = (reference for reference in references if reference.path == path)
    name_matches = (reference for reference in references if reference.name == name_or_path)
    return next(path_matches, None) or next(name_matches, None)


def add_reference(project: Project, path: Path, progress: Progress, name: str = "") -> RegisteredReference:
    """Index the file `path`, unless its index is up to date, and enable it for the project.

    An empty `name` selects the reference's existing name, or else the file's. If the file is unusable, raise
    UserError and change nothing.
    """
    from sflink_gui.sources.references.index import ReferenceMetadata

    path = path.resolve()
    metadata_by_key = _load_indexed_references()
    if not path.is_file():
        raise UserError(f"There is no file at “{path}”.")
    if path.samefile(project.path):
        raise UserError(f"“{path.name}” cannot be its own reference. Add an earlier project.")
    key = _find_key_for_file(path, metadata_by_key) or uuid4().hex
    previous = metadata_by_key.pop(key, None)
    default_name = previous.name if previous else replace_surrogates(path.name)
    name = clean_text(name or default_name)[:MAX_REFERENCE_NAME_LENGTH]
    name = _make_unique_name(name, {metadata.name for metadata in metadata_by_key.values()})
    signature = _read_file_signature(path)
    if not previous or (previous.name, previous.path, previous.file_signature) != (
        name,
        str(path),
        signature,
    ):
        _build_index(key, ReferenceMetadata(name, str(path), signature), progress)
    overwrite_protection.register_imported_file(project, path)
    return enable_reference(project, key)


def enable_reference(project: Project, key: str) -> RegisteredReference:
    """Add the indexed reference `key` to the project, and approve it. Raise UserError if it is not indexed.

    It replaces any reference of the project that has the same name, such as one from another computer.
    """
    metadata = _load_indexed_references().get(key)
    if metadata is None:
        raise UserError("That reference is not on this computer. Add its file.")
    with project.db.begin_write():
        names_by_key = {
            other_key: name
            for other_key, name in _get_project_references(project).items()
            if name != metadata.name or other_key == key
        }
        names_by_key[key] = metadata.name
        project.settings.set_value(_SETTING_NAME, json.dumps(names_by_key))
        consent.approve_source(project, _get_index_path(key))
    return next(reference for reference in list_references(project) if reference.key == key)


def disable_reference(project: Project, key: str) -> None:
    """Remove the reference `key` from the project, and withdraw its approval. Its index remains.

    Its suggestions disappear at the next run, but pairs accepted from it remain.
    """
    with project.db.begin_write():
        names_by_key = _get_project_references(project)
        names_by_key.pop(key, None)
        project.settings.set_value(_SETTING_NAME, json.dumps(names_by_key))
    consent.withdraw_approval(project, _get_index_path(key))


def delete_reference(project: Project, key: str) -> None:
    """Disable the reference `key`, and delete its index from this computer. The source file remains."""
    if key in _get_project_references(project):
        disable_reference(project, key)
    with ensure_app_directory(_get_references_directory()):
        _get_index_path(key).unlink(missing_ok=True)


@contextmanager
def open_references(project: Project, progress: Progress) -> Iterator[OpenedReferences]:
    """Open the indexes of the project's approved references for the duration of the block.

    A reference whose source file has changed is indexed again. If that fails, the old index is used, with a
    warning.
    """
    from sflink_gui.sources.references.index import ReferenceIndex, ReferenceMetadata, read_reference_metadata

    indexes = []
    unavailable_names = []
    warnings = []
    with ExitStack() as stack:
        for key, name in _get_project_references(project).items():
            index_path = _get_index_path(key)
            is_approved = consent.is_source_approved(project, index_path)
            metadata = read_reference_metadata(index_path) if is_approved else None
            if metadata is None:
                unavailable_names.append(name)
                warnings.append(
                    f"The reference {format_quoted(name)} is not on for this computer. Its entries were kept."
                )
                continue
            signature = _read_file_signature(metadata.path)
            if signature and signature != metadata.file_signature:
                try:
                    _build_index(key, ReferenceMetadata(metadata.name, metadata.path, signature), progress)
                except UserError as error:
                    warnings.append(
                        f"The earlier copy of the reference {format_quoted(name)} was used. {error}"
                    )
            indexes.append(stack.enter_context(closing(ReferenceIndex(index_path))))
        yield OpenedReferences(indexes, unavailable_names, warnings)


def _find_key_for_file(path: Path, metadata_by_key: Mapping[str, ReferenceMetadata]) -> str | None:
    """Return the key of the reference that was indexed from `path`, or from the same file before a move.

    A file counts as moved if it has the name and signature of a source file that no longer exists.
    """
    for key, metadata in metadata_by_key.items():
        if Path(metadata.path) == path:
            return key
    for key, metadata in metadata_by_key.items():
        if (
            Path(metadata.path).name == path.name
            and not _read_file_signature(metadata.path)
            and metadata.file_signature == _read_file_signature(path)
        ):
            return key
    return None


def _make_unique_name(name: str, existing_names: Collection[str]) -> str:
    """Return the first of "name", "name (2)", "name (3)" and so on that is not in `existing_names`."""
    candidates = (f"{name} ({number})" if number > 1 else name for number in count(1))
    return next(candidate for candidate in candidates if candidate not in existing_names)


def _build_index(key: str, metadata: ReferenceMetadata, progress: Progress) -> None:
    """Atomically write the index of the reference `key` from `metadata.path`, which may be a project.

    Raise UserError if that file is unreadable or has no records.
    """
    from sflink_gui.sources.references.index import write_reference_index
    from sflink_gui.sources.references.indexer import index_reference_file

    path = Path(metadata.path)
    try:
        with path.open("rb") as file:
            is_project = file.read(len(SQLITE_MAGIC_BYTES)) == SQLITE_MAGIC_BYTES
    except OSError as error:
        raise UserError(f"{replace_surrogates(path.name)} cannot be read: {error.strerror}.") from error
    with (
        ensure_app_directory(_get_references_directory()),
        replace_atomically(_get_index_path(key)) as temporary_path,
    ):
        if is_project:
            metadata = write_reference_index(temporary_path, metadata, _iter_accepted_records(path, progress))
        else:
            metadata = index_reference_file(path, temporary_path, metadata, progress)
        if not metadata.entry_count:
            missing_content = "accepted links" if is_project else "long forms"
            raise UserError(
                f"{replace_surrogates(path.name)} has no {missing_content}, "
                "so it cannot say what anything means."
            )


def _iter_accepted_records(project_path: Path, progress: Progress) -> Iterator[ReferenceRecord]:
    """Yield a reference record for each accepted link in the project file `project_path`."""
    with Project.open(project_path, read_only=True) as source_project:
        links = source_project.export_queries.get_links([DecisionStatus.ACCEPTED])
    for link in links:
        progress.raise_if_cancelled()
        yield ReferenceRecord(link.long_form, (link.short_form,), link.metadata)


def _get_project_references(project: Project) -> dict[str, str]:
    """Return the names of the project's references by key. A corrupt setting gives none.

    A malformed key is omitted, since a key becomes a file name and the project may come from anyone.
    """
    with suppress(ValueError, AttributeError):
        names_by_key = json.loads(project.settings.get_value(_SETTING_NAME) or "{}")
        return {key: str(name) for key, name in names_by_key.items() if _KEY_PATTERN.fullmatch(key)}
    return {}


def _load_indexed_references() -> dict[str, ReferenceMetadata]:
    """Return the metadata of each readable reference index on this computer, by key, sorted by name."""
    index_paths = list(_get_references_directory().glob(f"*{_INDEX_SUFFIX}"))
    if not index_paths:
        return {}
    from sflink_gui.sources.references.index import read_reference_metadata

    entries = [(metadata, path.stem) for path in index_paths if (metadata := read_reference_metadata(path))]
    return {key: metadata for metadata, key in sorted(entries)}


def _read_file_signature(path: str | Path) -> str:
    """Return "<size> <mtime in ns>" for the file `path`, or "" if it is inaccessible."""
    try:
        status = Path(path).stat()
    except OSError:
        return ""
    return f"{status.st_size} {status.st_mtime_ns}"


def _get_references_directory() -> Path:
    """Return the directory of this computer's reference indexes."""
    return get_data_directory() / "References"


def _get_index_path(key: str) -> Path:
    """Return the path of the index file of the reference `key`, which need not exist."""
    return _get_references_directory() / f"{key}{_INDEX_SUFFIX}"
