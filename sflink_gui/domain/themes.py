"""Types for the themes of a list: sets of terms that many of its rows share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from sflink_gui.text.tokenization import extract_content_words

type TermSet = frozenset[str]


class ThemeMatchMode(StrEnum):
    """Whether all or any of a query's terms must occur in a theme."""

    STRONG = "strong"  # one theme contains all the query's terms
    WEAK = "weak"  # a theme contains at least one of them


@dataclass(frozen=True, slots=True)
class Theme:
    """A frequent set of terms, and the texts that contain it."""

    terms: tuple[str, ...]  # folded, in the order of the label
    label: str  # the terms as they are spelt in the list
    row_indexes: Sequence[int]  # the indexes of the texts that contain every term


@dataclass(frozen=True, slots=True)
class ThemeStructure:
    """An AP-structure, and the value that each text induces in it."""

    themes: Sequence[Theme]  # largest first; those below `min_support` are phrases outside the structure
    induced_values: Sequence[frozenset[TermSet]]  # the distinct induced values, as their spanning sets
    value_index_by_row: Sequence[int]  # for each text, an index into `induced_values`
    min_support: int
    is_complete: bool  # False if near-identical texts produced too many themes to list


@dataclass(frozen=True, slots=True)
class ThemeSettings:
    """The options for theme mining. Its repr is part of a stored fingerprint, so the names are fixed."""

    header: str = ""  # a column of the sheet; empty for the long forms
    min_support: int | None = None  # None to derive it from the size of the list


class ThemeText(NamedTuple):
    """A text to mine, and the ids of the forms that it describes."""

    text: str
    short_form_id: int | None
    meaning_id: int | None


@dataclass(frozen=True, slots=True)
class ThemeSummary:
    """A stored theme, with its support and review progress."""

    id: int
    terms: tuple[str, ...]
    label: str
    support: int
    queue_item_count: int  # the number of queue items that belong to the theme
    reviewed_count: int


@dataclass(frozen=True, slots=True)
class ThemeOverview:
    """All stored themes of a list, with their settings and coverage."""

    settings: ThemeSettings
    min_support: int
    is_complete: bool
    row_count: int
    covered_row_count: int
    themes: Sequence[ThemeSummary]


class RankedThemeRow(NamedTuple):
    """A mined text and its score for a theme query."""

    id: int
    text: str
    score: float


@dataclass(frozen=True, slots=True)
class ThemeQueryResult:
    """The rows and themes that match a theme query."""

    rows: Sequence[RankedThemeRow]  # best first
    scores_by_theme_id: Mapping[int, float]  # the match index of each matching theme, best first
    unknown_words: Sequence[str]  # the query's words that are in no theme


def extract_terms(text: str) -> TermSet:
    """Return the set of folded, lowercase content words of `text`."""
    return frozenset(extract_content_words(text))
