"""The aliases by which texts refer to a long form of the list: "Cisco" for "Cisco Systems, Inc."."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence, Set

import numpy as np

from sflink_gui.domain.candidates import Pair
from sflink_gui.domain.progress import Progress
from sflink_gui.linking.alignment.long_form_table import (
    MAX_LONG_FORM_LETTERS,
    MAX_LONG_FORM_WORDS,
    LongFormTable,
    LongFormWord,
    WordRole,
    tokenize_long_form,
)
from sflink_gui.linking.arrays import Array, append_sentinel, expand_ranges
from sflink_gui.text.entity_names import LEGAL_FORM_PATTERN, find_company_names
from sflink_gui.text.name_comparison import BRACKETED_QUALIFIER_PATTERN

MIN_ALIAS_LENGTH = 2
MIN_SINGLE_WORD_ALIAS_LENGTH = 4


class LongFormAliases:
    """Each long form's variants, which the curator gave, and its core names, which are derived from it.

    A core name is a part of the long form that no other long form has. A variant is a full name, meaning
    that it counts as the long form itself. So is a company's core name, which is how it is usually called.
    """

    def __init__(
        self,
        long_table: LongFormTable,
        variants: Mapping[str, str],
        imported_pairs: Set[Pair],
        progress: Progress,
    ) -> None:
        """`long_table` has the long forms and the variants; `variants` maps each variant to its long form."""
        self._long_table = long_table
        legal_form_matches = {}
        for form in long_table.forms:
            progress.raise_if_cancelled()
            legal_form_matches[form] = (*LEGAL_FORM_PATTERN.finditer(form),)
        self.company_names = find_company_names(legal_form_matches)
        cores_by_form = self._derive_cores(legal_form_matches, progress)
        name_counts = Counter(
            name.casefold() for form, cores in cores_by_form.items() for name in (form, *cores)
        )
        self.variants: dict[str, list[str]] = {}  # by long form
        self.core_names: dict[str, list[str]] = {}  # by long form, most complete first
        self.long_form_by_alias = dict(variants)  # for each variant and core name
        self._partial_names: set[str] = set()
        for form, cores in cores_by_form.items():
            long_form = variants.get(form, form)
            unique_cores = [core for core in cores if name_counts[core.casefold()] == 1]
            self.core_names.setdefault(long_form, []).extend(unique_cores)
            self.long_form_by_alias |= dict.fromkeys(unique_cores, long_form)
            if form not in self.company_names:
                self._partial_names.update(unique_cores)
            if form != long_form:
                self.variants.setdefault(long_form, []).append(form)
        self.long_form_by_unqualified_pair = self._register_unqualified_names(imported_pairs)

    def is_full_name(self, name: str) -> bool:
        """Return whether a mention of `name` counts as its long form; false only for partial core names."""
        return name not in self._partial_names

    def get_full_names(self, long_form: str) -> list[str]:
        """Return `long_form`, its variants, and those of its core names that count as full names."""
        return [
            long_form,
            *self.variants.get(long_form, ()),
            *filter(self.is_full_name, self.core_names[long_form]),
        ]

    def _derive_cores(
        self, legal_form_matches: Mapping[str, Sequence[re.Match[str]]], progress: Progress
    ) -> dict[str, list[str]]:
        """Return the possible core names of every form in the table, including those that forms share."""
        cores_by_form = {}
        is_irreducible_by_form = _find_irreducible_forms(self._long_table).tolist()
        for form, is_irreducible in zip(self._long_table.forms, is_irreducible_by_form, strict=True):
            progress.raise_if_cancelled()
            if form in self.company_names:
                matches = legal_form_matches[form]
                cores = self._derive_company_cores(form[: matches[0].start()] if matches else form)
            elif is_irreducible and form[0].isalnum() and form[-1].isalnum():
                cores = []
            else:
                cores = self._derive_general_cores(form)
            cores_by_form[form] = [
                core for core in dict.fromkeys(cores) if MIN_ALIAS_LENGTH <= len(core) < len(form) - 1
            ]
        return cores_by_form

    def _register_unqualified_names(self, imported_pairs: Set[Pair]) -> dict[Pair, str]:
        """Make each imported long form without its bracketed qualifier a full name.

        Returns the long form for each (short form, unqualified name). Next to that short form the name
        means that long form, even if another long form has the same name.
        """
        name_by_casefold = {name.casefold(): name for name in (*self.long_form_by_alias, *self.core_names)}
        long_form_by_pair = {}
        for short_form, long_form in sorted(imported_pairs):
            name = BRACKETED_QUALIFIER_PATTERN.sub("", long_form).strip()
            name = name_by_casefold.setdefault(name.casefold(), name)
            if (
                long_form in self.core_names
                and len(name) >= MIN_ALIAS_LENGTH
                and (short_form, name) not in imported_pairs
            ):
                long_form_by_pair[short_form, name] = long_form
                self._partial_names.discard(name)
                if name not in self.long_form_by_alias and name not in self.core_names:
                    self.long_form_by_alias[name] = long_form
                    self.core_names[long_form].insert(0, name)
        return long_form_by_pair

    def _derive_company_cores(self, name: str) -> list[str]:
        """Return prefixes of a company's `name`, longest first, since companies drop words from the end.

        The first word by itself is included only if it is the whole name, or long and unique in the list.
        """
        words = [word for word in tokenize_long_form(name) if word.role < WordRole.QUALIFIER]
        distinctive_indices = self._find_distinctive_indices(words)
        if not distinctive_indices:
            return []
        boundaries = [index for index in range(1, len(words)) if words[index].role != WordRole.JOINED]
        boundaries.append(len(words))
        distinctive_end = next(boundary for boundary in boundaries if boundary > distinctive_indices[-1])
        word_counts = [len(words), distinctive_end, *boundaries[:2]]
        is_first_word_unique = (
            self._long_table.document_frequencies[words[0].text] == 1
            and len(words[0].text) >= MIN_SINGLE_WORD_ALIAS_LENGTH
        )
        word_counts = [count for count in word_counts if count > 1 or is_first_word_unique or len(words) == 1]
        return [_get_source_text(name, words[:count]) for count in sorted(word_counts, reverse=True)]

    def _derive_general_cores(self, form: str) -> list[str]:
        """Return `form` without its qualifiers, and then without the list's common words at either end."""
        all_words = tokenize_long_form(form)
        words = [word for word in all_words if word.role < WordRole.QUALIFIER]
        distinctive_indices = self._find_distinctive_indices(words)
        cores = []
        if distinctive_indices and any(word.role == WordRole.QUALIFIER for word in all_words):
            cores.append(_get_source_text(form, words))
        if len(distinctive_indices) > 1:
            cores.append(_get_source_text(form, words[distinctive_indices[0] : distinctive_indices[-1] + 1]))
        return cores

    def _find_distinctive_indices(self, words: list[LongFormWord]) -> list[int]:
        """Return the indices of the `words` that are not COMMON in the list."""
        return [
            index
            for index, word in enumerate(words)
            if self._long_table.get_word_role(word.text) != WordRole.COMMON
        ]


def _find_irreducible_forms(table: LongFormTable) -> Array:
    """Return whether each form has no qualifier, and a RARE or FREQUENT word at both ends.

    Such a form has no core name. Most forms are such, and so need not be tokenized again.
    """
    long_index, _ = expand_ranges(table.first_word_index, table.word_count)
    has_qualifier = np.bincount(long_index, table.word_role == WordRole.QUALIFIER, len(table.forms)) > 0
    is_distinctive = append_sentinel(table.word_role <= WordRole.FREQUENT, False)
    is_fully_tokenized = (
        (table.word_count > 0)
        & (table.word_count < MAX_LONG_FORM_WORDS)
        & (table.letter_count < MAX_LONG_FORM_LETTERS)
    )
    last_word_index = table.first_word_index + table.word_count - 1
    has_distinctive_ends = is_distinctive[table.first_word_index] & is_distinctive[last_word_index]
    is_irreducible: Array = is_fully_tokenized & has_distinctive_ends & ~has_qualifier
    return is_irreducible


def _get_source_text(form: str, words: list[LongFormWord]) -> str:
    """Return the substring of `form` from the start of the first of `words` to the end of the last."""
    return form[words[0].start : words[-1].start + len(words[-1].text)]
