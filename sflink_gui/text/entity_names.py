"""The linker's built-in rules for company and meeting names. It learns all other patterns from the list."""

import re
from collections.abc import Mapping, Sequence

from sflink_gui.text.word_lists import parse_word_set

# Companies.

# If this fraction of a list's names have a legal form, all of its names count as companies.
MIN_COMPANY_LIST_RATIO = 0.25
MAX_TICKER_INITIALS = 2  # A ticker may append the initials of this many words to the name's first word

# Suffixes of registered company names, which running text omits.
LEGAL_FORMS = parse_word_set(
    """ab ag aps as asa bv co company corp corporation gmbh inc incorporated kg limited llc llp lp ltd nv oy
    oyj plc pte pty sa sarl sas se sl spa srl"""
)
_LEGAL_FORM_ALTERNATIVES = "|".join(r"[./]?".join(form) for form in sorted(LEGAL_FORMS))
LEGAL_FORM_PATTERN = re.compile(
    rf"(?<=\S)(?:,|\s&|\sand)?\s\(?(?:{_LEGAL_FORM_ALTERNATIVES})(?![-\w])\.?", re.IGNORECASE
)


def find_company_names(legal_form_matches: Mapping[str, Sequence[re.Match[str]]]) -> set[str]:
    """Return the names that are companies, given each name's matches of LEGAL_FORM_PATTERN.

    These are the names that end in a legal form, or all names if at least MIN_COMPANY_LIST_RATIO of them
    contain one.
    """
    is_company_list = sum(map(bool, legal_form_matches.values())) >= MIN_COMPANY_LIST_RATIO * len(
        legal_form_matches
    )
    return {
        name
        for name, matches in legal_form_matches.items()
        if is_company_list or (matches and matches[-1].end() == len(name))
    }


# Meetings.

# Two adjacent acronyms, of which one may be the sponsor's and match nothing in the name: IEEE ICC.
SPONSORED_ACRONYM_PATTERN = re.compile(r"([A-Z]{2,})[ /-]([A-Z][\w-]*[A-Z])")

# Meeting types, and the words around a meeting's subject that vary between editions.
MEETING_WORDS = parse_word_set(
    "colloquium conference conferences congress forum meeting symposium workshop workshops"
)
EDITION_WORDS = MEETING_WORDS | parse_word_set(
    """annual biennial international joint proceedings volume
    first second third fourth fifth sixth seventh eighth ninth tenth"""
)


def is_meeting_boilerplate(word: str, is_abbreviated: bool) -> bool:
    """Return whether `word` is optional in a meeting's name: its type, its edition or a sponsor's acronym."""
    return word in EDITION_WORDS or is_abbreviated or word.isdigit()
