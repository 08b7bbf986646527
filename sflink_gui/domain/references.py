"""The records of reference lists and authorities, and the support that they give to candidates."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import reduce
from operator import attrgetter
from typing import Any, NamedTuple, Protocol, runtime_checkable

from sflink_gui.domain.errors import SearchFailedError
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import Identifier, MeaningMetadata, MeaningType
from sflink_gui.text.cleaning import normalize_for_search

MIN_RELIABLE_SAMPLE_COUNT = 15
MIN_RELIABLE_PRECISION = 0.95

_TRAILING_QUALIFIER_PATTERN = re.compile(r"\s+\(.*\)$")
_LETTER_SEPARATOR_PATTERN = re.compile(r"[.\s]+")
_get_metadata_values = attrgetter(*(field.name for field in fields(MeaningMetadata)))
_EMPTY_METADATA = MeaningMetadata()


@dataclass(frozen=True, slots=True)
class ReferenceRecord:
    """One record of a reference list or an authority. All strings are plain text."""

    name: str  # the preferred name
    short_forms: tuple[str, ...] = ()  # as written in the record: "A.P.I."
    metadata: MeaningMetadata = _EMPTY_METADATA  # its first identifier is that of the record itself
    summary: str = ""  # distinguishes it from homonyms: "Library association in Chicago"
    provider_name: str = ""  # the display name of the reference or service; never a path
    url: str = ""  # http or https; empty when there is nothing to open

    def has_conflicting_identifiers(self, other: ReferenceRecord) -> bool:
        """Return whether the identifiers show that the two records denote different entities.

        Local identifiers are compared only between records of the same provider.
        """
        metadata = (
            self.metadata
            if self.provider_name == other.provider_name
            else self.metadata.without_local_identifiers
        )
        return metadata.has_conflicting_identifiers(other.metadata)

    def to_json_values(self) -> list[Any]:
        """Return the record as a JSON-serializable list, which `from_json_values` accepts."""
        metadata_values = self.metadata != _EMPTY_METADATA and _get_metadata_values(self.metadata)
        return [
            self.name,
            self.short_forms,
            metadata_values or None,
            self.summary,
            self.provider_name,
            self.url,
        ]

    @staticmethod
    def from_json_values(values: Sequence[Any], provider_name: str = "") -> ReferenceRecord:
        """Create a record from the output of `to_json_values`. `provider_name` overrides the stored name."""
        name, short_forms, metadata_values, summary, stored_provider_name, url = values
        metadata = _EMPTY_METADATA
        if metadata_values:
            meaning_type, language, variants, identifiers, *remaining_values = metadata_values
            identifiers = tuple(map(Identifier._make, identifiers))
            metadata = MeaningMetadata(
                meaning_type and MeaningType(meaning_type),
                language,
                tuple(variants),
                identifiers,
                *remaining_values,
            )
        return ReferenceRecord(
            name, tuple(short_forms), metadata, summary, provider_name or stored_provider_name, url
        )


type RecordsOrError = list[ReferenceRecord] | SearchFailedError


@runtime_checkable
class ReferenceProvider(Protocol):
    """A reference list or an authority. It limits its own request rate, but does not cache or count requests.

    A run queries the project's references, and each of its services that implements this protocol.
    """

    @property
    def name(self) -> str:
        """The provider's display name."""

    def find_records_by_short_forms(
        self, short_forms: Sequence[str], progress: Progress
    ) -> list[RecordsOrError]:
        """Return, for each short form in order, the records that it may stand for, best first, or its error.

        Raises SourceStoppedError or CancelledError.
        """

    def find_records_by_names(self, names: Sequence[str], progress: Progress) -> list[RecordsOrError]:
        """Return, for each name in order, the records that may describe it, best first, or its error.

        Raises SourceStoppedError or CancelledError.
        """


def build_lookup_key(text: str) -> str:
    """Return a key for a short form that ignores case, accents, periods, spaces and a trailing qualifier.

    API, A.P.I., A. P. I. and API (Firm) have the same key.
    """
    return _LETTER_SEPARATOR_PATTERN.sub("", normalize_for_search(_TRAILING_QUALIFIER_PATTERN.sub("", text)))


# The following types explain why a record is suggested, and its rank. They are stored as JSON arrays, so
# their field order is fixed.


class ProviderOverlap(NamedTuple):
    """A provider's matches with the list relative to random matching, for short forms of one length."""

    lift: float = 1.0  # the ratio of observed matches to those expected at random
    # The fraction of the list that is matched in excess of that expectation.
    excess_fraction: float = 0.0


class ReferenceMatch(NamedTuple):
    """A record that one provider returned for one short form."""

    record: ReferenceRecord
    meaning_count: int = 1  # the number of meanings that the provider has for the short form
    overlap: ProviderOverlap = ProviderOverlap()
    alignment_score: float | None = None  # for a record without short forms, how well its name aligns


class NameUsage(NamedTuple):
    """The occurrences of a name in the user's list and documents."""

    is_in_list: bool = False
    passage_count: int = 0  # passages that contain the name
    cooccurrence_count: int = 0  # passages that contain both the name and the short form
    # The rarity-weighted fraction of the name's words that occur near the short form. None if the short form
    # never occurs.
    context_overlap: float | None = None
    context_words: tuple[str, ...] = ()  # the words that count towards `context_overlap`
    subject_score: float = 0.0  # positive if the name's words recur in the list's other likely meanings


class ReferenceSupport(NamedTuple):
    """The records that support one candidate.

    They are stored with the ranking, so they remain after their references are removed.
    """

    matches: tuple[ReferenceMatch, ...]
    usage: NameUsage = NameUsage()
    base_confidence: float = 0.0  # the linker's confidence in the pair without these records

    @property
    def provider_names(self) -> list[str]:
        """The distinct names of the records' providers, in order."""
        return list(dict.fromkeys(match.record.provider_name for match in self.matches))

    @property
    def metadata(self) -> MeaningMetadata:
        """The merged metadata of all the records."""
        return reduce(MeaningMetadata.merge_metadata, (match.record.metadata for match in self.matches))

    def build_metadata_for_name(self, name: str) -> MeaningMetadata:
        """Return the merged metadata for a meaning whose preferred name is `name`.

        The records' other names become variants. The language is that of a record with this name.
        """
        key = name.casefold()
        language = None
        variants: list[str] = []
        for match in self.matches:
            record = match.record
            # The name of a homonym is its record's name followed by a qualifier.
            if f"{key} (".startswith(f"{record.name.casefold()} ("):
                language = language or record.metadata.language or None
            else:
                variants.append(record.name)
            variants += record.metadata.variants
        variants_by_key = {variant.casefold(): variant for variant in variants if variant.casefold() != key}
        return replace(self.metadata, language=language, variants=tuple(variants_by_key.values()))


class ProviderPrecision(NamedTuple):
    """How often a provider has the correct meaning, among short forms whose meaning is already known."""

    correct_count: int = 0
    sample_count: int = 0

    @property
    def is_reliable(self) -> bool:
        """Whether the precision is at least MIN_RELIABLE_PRECISION, over enough samples."""
        return (
            self.sample_count >= MIN_RELIABLE_SAMPLE_COUNT
            and self.correct_count >= MIN_RELIABLE_PRECISION * self.sample_count
        )


def build_precision_key(match: ReferenceMatch) -> tuple[str, bool]:
    """Return the key under which the precision of `match` is measured: (provider name, is by alignment).

    A provider's explicit short forms and its matches by alignment are measured separately.
    """
    return match.record.provider_name, match.alignment_score is not None


type ProviderPrecisions = Mapping[tuple[str, bool], ProviderPrecision]  # by `build_precision_key`
