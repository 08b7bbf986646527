"""The patterns in which a text defines a short form: one table, to verify a known pair and to find new ones.

Private strings whose names do not end in _PATTERN are fragments of regular expressions, or character sets.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache, cached_property
from typing import NamedTuple

from sflink_gui.text.spans import Span

_QUOTES = r"""[\s"'“”„‘’«»*_®™]{0,200}"""  # bounded, since a search starts at each tab of a run
_OPENING_QUOTE = r'(?:["“„«]\s?)?'
_OPENING_BRACKETS = "([（［【<"
_CLOSING_BRACKET = r"\s*(?:[)\]）］】>,;，；]|$)"
_EDITION = r"(?:[\s'’-]*(?:19|20)?\d\d\b)?"  # ICSE'19, ICSE 2019
# Cue phrases that explicitly introduce a short form.
_HEREAFTER = (
    r"(?i:abbr\.|(?:(?:commonly|often|usually) )?(?:abbreviated|shortened)(?: as| to)?|"
    r"(?:here(?:in)?after|henceforth|herein),?(?: called| known as| referred to as| as)?|"
    r"referred to (?:here(?:in)?(?:after)? )?as|"
    r"ci-(?:après|dessous)(?: (?:dénommée?s?|désignée?s?|appelée?s?))?|en abrégé|"
    r"en (?:adelante|lo sucesivo)|doravante(?: (?:denominad|designad)[oa]s?)?|"
    r"(?:di seguito|d['’]ora in (?:poi|avanti))(?: denominat[oaie]| anche)?|"
    r"forkortet|(?:herefter|heretter|i det følgende)(?: benævnt| kaldet| kalt)?|"
    r"nedan(?: kallad)?|förkorta[dt]|"
    r"kurz|abgekürzt|(?:im Folgenden|nachfolgend)(?: kurz)?|hierna(?: te noemen| genoemd)?|afgekort(?: tot)?|"
    r"(?:zwan[aey] )?dalej|w skrócie|dále jen|jäljempänä|далее|далі)"
).replace(" ", r"\s")
_ALSO_CALLED = (
    rf"(?:{_HEREAFTER}|(?i:or|aka|a\.k\.a\.|(?:also |commonly |better )?(?:known as|called|termed)|"
    r"ou|dite?|o|(?:también )?conocid[oa]s? como|eller|også kaldet|oder))"
).replace(" ", r"\s")
_CUE_SEPARATOR = r"(?:[,:]|\s[-–—])?\s+"
_MEANS = (
    r"(?i:(?:which )?(?:stands?|stood) for|(?:is )?short for|means|shall mean|denotes|refers to|"
    r"(?:is )?(?:an?|the) (?:acronym|abbreviation|initialism) (?:for|of)|"
    r"signifie|désigne|significa|siglas de|står for|står för|betyder|er en forkortelse (?:for|af)|"
    r"steht für|bedeutet|staat voor|sta per)"
).replace(" ", r"\s")
_ARTICLE = r"(?i:(?:the|an?|la|le|les|el|los|las|den|det|der|die|das)\s+|l['’])"
_QUOTES_AND_ARTICLE = rf"{_QUOTES}(?:{_ARTICLE}{_QUOTES})?"  # the "ILL", « la DRAC »
_ALTERNATIVE_NAME = (
    r"""(?:(?<=["”“»])|(?<=["”“»]\s))(?:or|and|ou|o|oder|eller|genannt)\b"""  # ("DWP" or the "Department")
)
_BY_ITS_INITIALS = r",?\s+(?:for short|por sus? siglas?|na sigla|(?:selon|d['’]après) (?:son|le) sigle)"
_TICKER_PREFIX = r"(?:[A-ZÀ-Þ][\w .]{1,20}:\s*)?\$?"  # NASDAQ: AAPL
_LONG_FORM_SUFFIX = r"(?i:,? (?:Inc|Corp|Co|Ltd|plc)\b)?[.,]?(?:['’]s?)?"  # Cisco Inc.'s
_TICKER_SUFFIX = r"(?:[.:][A-Z]{1,2}|\s[-–]\s[^()]{1,20})?"  # CSCO.O, CSCO:US
_POSSESSIVE = r"(?:['’]s)?"
_DASHES = "-–—"
_AFTER_DASH = r"(?:(?<=[–—])|(?<=\s-)-?\s)"
_CELL_END = r"[ *_.]*(?:[\t|\r\n]|$)"
# Rejects text that begins the next entry, as in "ABC: first name - DEF: second name".
_NO_NEXT_ENTRY = r"(?!\s*[:=])"

_SHORT_FORM_WORD = r"[^\W_][\w&/+#.·'’‐‑–-]{0,15}+(?:[(\[][\w+.-]{1,3}[)\]]\w{0,3})?+"
_SHORT_FORM = (
    rf"(?!\d+[ .,%)])({_SHORT_FORM_WORD}(?:,(?=\d){_SHORT_FORM_WORD})?+(?: (?:- )?{_SHORT_FORM_WORD})??)"
)
# Matches in reversed text, from a delimiter: an optional quotation mark and year, then one or two words.
_REVERSED_SHORT_FORM_PATTERN = re.compile(
    r"""[ \u00a0\u3000]{0,4}+[\]"”’»*_]{0,3}+(?:\d\d(?:91|02) )?"""
    r"((?:\)[A-Z]{1,3}\( ?)?(?:[A-Z\d]{1,2} (?=[A-Z]{2}))?"
    r"(?:[\w&+#.·'’‐‑–-]|/(?![a-z]{4}|[A-Z]{4})){0,15}+(?<=[^\W_]))(?![\w&+#.-])"
)
_CELL_START_PATTERN = re.compile(r"(?:^|[\n\t|•])[ *_•\[-]*\Z")
_ENTRY_START_PATTERN = re.compile(r"(?:^|[\n;:.(])\s*\Z")
_LOOKBEHIND_CHARACTERS = 30
KANA_HAN_RANGE = r"\u3040-\u30ff\u3400-\u9fff"  # kana and Han, as the inside of a character set


class DefinitionPattern:
    """One way in which a text writes a short form beside its long form, such as "name (SF)".

    The text reads: first form, one of `delimiters`, `infix`, second form, `suffix`. `infix` and `suffix`
    are regular expressions. `name` starts with "SF" if the short form comes first. `log_odds` are those of a
    definition here, relative to "name (SF)". `start_pattern` must match just before the first form.
    `prefilter` is a quick test of a complete text, which spares most texts a slow search.
    """

    def __init__(
        self,
        name: str,
        delimiters: str,
        infix: str,
        suffix: str,
        log_odds: float,
        start_pattern: re.Pattern[str] | None = None,
        prefilter: Callable[[str], object] | None = None,
    ) -> None:
        """Build the search and separator regexes for the order of forms that `name` indicates."""
        self.name = name
        self.delimiters = delimiters
        self.log_odds = log_odds
        self.prefilter = prefilter
        self.suffix_pattern = re.compile(suffix)
        self.is_short_form_first = name.startswith("SF")
        self.has_open_end = not suffix
        # The first form of a glossary entry is on a single line.
        self.is_glossary_entry = ":" in delimiters or "|" in delimiters
        self._start_pattern = start_pattern
        if self.is_short_form_first:
            first_form_suffix = rf"{_EDITION}\]?{_QUOTES}"
            infix = f"{infix}{_QUOTES_AND_ARTICLE}"
            self._search_regex = rf"{infix}(?=[^\W\d]|\d[\d,']*[-–]?[^\W\d])"
        else:
            first_form_suffix = f"{_LONG_FORM_SUFFIX}{_QUOTES}"
            self._search_regex = f"{infix}{_SHORT_FORM}(?={suffix})"
        self._separator_regex = f"{first_form_suffix}[{re.escape(delimiters)}]{infix}"

    @cached_property
    def separator_pattern(self) -> re.Pattern[str]:
        """The pattern for all the text between the two forms."""
        return re.compile(self._separator_regex)

    def compile_search_pattern(self, delimiter: str) -> re.Pattern[str]:
        """Return the pattern that finds this kind of definition at `delimiter`, one of `delimiters`.

        Each delimiter has its own pattern, since one that starts with a literal is several times faster.
        """
        return re.compile(re.escape(delimiter) + self._search_regex)

    def is_valid_start(self, text: str, offset: int) -> bool:
        """Return whether the first of the two forms may begin at `offset` in `text`."""
        if not self._start_pattern:
            return True
        return bool(self._start_pattern.search(text, max(offset - _LOOKBEHIND_CHARACTERS, 0), offset))


_AFTER_SHORT_FORM = r"(?s:(?<=[A-ZÀ-ÞА-Я\d].)|(?<=[A-Z]\w.))"  # skips most commas and spaces
_BRACKET_START_PATTERN = re.compile(r"""[(\[（]\s*(?:\w+:\s*)?["“]?\Z""")
_NOT_AN_ENTRY = rf"(?!\w){_NO_NEXT_ENTRY}"
_OPTIONAL_ALSO_CALLED = rf"\s*(?:{_ALSO_CALLED}{_CUE_SEPARATOR})?"
_MEANS_CUE_PATTERN = re.compile(rf"[A-ZÀ-ÞА-Я][a-z\d]{{0,2}}+[\"”»,]{{0,2}}+ (?=[a-z]){_MEANS}\s")
_INITIALS_CUE_PATTERN = re.compile(" (?:sigl|for short)")
_THE = r"(?:(?:the|l[ae]|el)\s|l['’])"
_IS_THE = rf"(?:is|est|es)\s(?={_THE}[A-ZÀ-Þ])"
_IS_THE_CUE_PATTERN = re.compile(f" {_IS_THE}")
_TABLE_ROW_PATTERN = re.compile(
    r"\n[ *_•\[-]*+[\w&/+#.-]*?[A-Z\d](?<=\S\S)[\w&/+#.-]*+[ \n][^\n]{1,160}+(?![^\n])"
)


def _may_contain_table_rows(text: str) -> bool:
    """Return whether a line of `text` is shaped like an acronym followed by its long form."""
    return bool(_TABLE_ROW_PATTERN.search("\n" + text))


DEFINITION_PATTERNS = (
    DefinitionPattern(
        "name (SF)",
        _OPENING_BRACKETS,
        rf"(?![\d\s]*[.,%)=]|\w ?[=<>]){_OPTIONAL_ALSO_CALLED}"
        rf"{_OPENING_QUOTE}{_ARTICLE}?{_TICKER_PREFIX}{_QUOTES}",
        rf"{_POSSESSIVE}{_EDITION}{_TICKER_SUFFIX}{_QUOTES}"
        rf"(?:{_CLOSING_BRACKET}|{_BY_ITS_INITIALS}|{_ALTERNATIVE_NAME})",
        0,
    ),
    DefinitionPattern(
        "name (hereafter SF)", "(", rf"{_HEREAFTER}{_CUE_SEPARATOR}{_QUOTES_AND_ARTICLE}", rf"{_QUOTES}\)", 2
    ),
    DefinitionPattern(
        "name (SF for short)",
        "(",
        _QUOTES,
        f"{_QUOTES}{_BY_ITS_INITIALS}",
        4,
        prefilter=_INITIALS_CUE_PATTERN.search,
    ),
    DefinitionPattern(
        "name, hereafter SF", ",", rf"\s*{_HEREAFTER}{_CUE_SEPARATOR}{_QUOTES_AND_ARTICLE}", _NOT_AN_ENTRY, 0
    ),
    # The long form in another language, or a reference: Brazilian Army (Exército Brasileiro, EB).
    DefinitionPattern(
        "name (aside, SF)", "(", r"[^\W\d][^\s()]*+(?: [^\s()]++){1,12}(?<![A-Z].)(?<=[,;]) ", r"\)", -2
    ),
    DefinitionPattern(
        "(name, SF)", ",;", r"\s(?![^\s()\]）]*+[\s(])", r"[)\]）]", -2, _BRACKET_START_PATTERN
    ),
    DefinitionPattern("（name，SF）", "，；、", " ?", r"[)）]", -2, _BRACKET_START_PATTERN),
    DefinitionPattern("name, or SF", ",", rf"\s*{_ALSO_CALLED},?\s{_ARTICLE}?{_QUOTES}", _NOT_AN_ENTRY, -3),
    DefinitionPattern("name - SF", _DASHES, f"{_AFTER_DASH}{_QUOTES}", _NOT_AN_ENTRY, -4),
    DefinitionPattern(
        "name - or SF", "–—", rf"\s*{_ALSO_CALLED}{_CUE_SEPARATOR}{_QUOTES_AND_ARTICLE}", _NOT_AN_ENTRY, -2
    ),
    DefinitionPattern(
        "name, SF for short",
        ",",
        _QUOTES,
        _QUOTES + _BY_ITS_INITIALS,
        0,
        prefilter=_INITIALS_CUE_PATTERN.search,
    ),
    DefinitionPattern("name: SF", ":=：", _QUOTES, _NOT_AN_ENTRY, -5),
    DefinitionPattern("name | SF", "\t|\n", "[ *_]*", _CELL_END, -3, _CELL_START_PATTERN),
    DefinitionPattern(
        "SF (name)",
        _OPENING_BRACKETS,
        rf"(?<![a-z]{{7}} .)(?<!-.)(?!\w ?[=<>])\s*(?:(?:{_MEANS}|for|pour|or|i\.e\.,?)\s+)?",
        rf"\.?{_QUOTES}{_CLOSING_BRACKET}",
        -1.5,
    ),
    DefinitionPattern("SF stands for name", " ", rf"{_MEANS}\s", "", -1, prefilter=_MEANS_CUE_PATTERN.search),
    DefinitionPattern("SF, or name", ",", rf"{_AFTER_SHORT_FORM}\s*(?:or|ou|o|eller|oder)\s", "", -3),
    DefinitionPattern("SF, which means name", ",", rf"{_AFTER_SHORT_FORM}\s{_MEANS}\s", "", -1),
    DefinitionPattern(
        "SF, the name,", ",", rf"{_AFTER_SHORT_FORM}\s(?={_THE}[A-ZÀ-Þ])", r"\s*(?:[,;]|\.(?:\s|$))", -3
    ),
    DefinitionPattern(
        "SF is the name",
        " ",
        rf"{_AFTER_SHORT_FORM}{_IS_THE}",
        "",
        -3.5,
        prefilter=_IS_THE_CUE_PATTERN.search,
    ),
    DefinitionPattern("SF = name", "=", "", "", 0),
    DefinitionPattern("SF: name", ":：", "", "", -3.5),
    DefinitionPattern("SF - name", _DASHES, _AFTER_DASH, "", -3.5),
    DefinitionPattern(
        "SF, name;", ",", rf"{_AFTER_SHORT_FORM}\s", r"\s*(?:[;)]|\.(?:\s|$)|$)", -3, _ENTRY_START_PATTERN
    ),
    DefinitionPattern("SF | name", "\t|", "", _CELL_END, -1, _CELL_START_PATTERN),
    # A table as extracted from a PDF, or with one cell on each line.
    DefinitionPattern(
        "SF name", " \n", _AFTER_SHORT_FORM, _CELL_END, -4, _CELL_START_PATTERN, _may_contain_table_rows
    ),
)


class PatternMatch(NamedTuple):
    """A possible short form, in a position where `pattern` could define it."""

    pattern: DefinitionPattern
    short_span: Span
    # The start of the long form if that follows the short form, or else the offset of the delimiter after it.
    long_form_boundary: int


def iter_pattern_matches(text: str) -> Iterator[PatternMatch]:
    """Yield every match in `text` of one of DEFINITION_PATTERNS, grouped by delimiter."""
    reversed_text = text[::-1]
    text_length = len(text)
    for delimiter, searches in _compile_searches_by_delimiter().items():
        if delimiter not in text:
            continue
        for pattern, search_pattern in searches:
            if pattern.prefilter and not pattern.prefilter(text):
                continue
            for match in search_pattern.finditer(text):
                if not pattern.is_short_form_first:
                    yield PatternMatch(pattern, match.span(1), match.start())
                    continue
                short_match = _REVERSED_SHORT_FORM_PATTERN.match(reversed_text, text_length - match.start())
                if short_match:
                    start = text_length - short_match.end(1)
                    end = text_length - short_match.start(1)
                    if pattern.is_valid_start(text, start):
                        yield PatternMatch(pattern, (start, end), match.end())


@cache
def _compile_searches_by_delimiter() -> dict[str, list[tuple[DefinitionPattern, re.Pattern[str]]]]:
    """Return, for each delimiter, the definition patterns that use it, with their search patterns."""
    searches: dict[str, list[tuple[DefinitionPattern, re.Pattern[str]]]] = {}
    for pattern in DEFINITION_PATTERNS:
        for delimiter in pattern.delimiters:
            searches.setdefault(delimiter, []).append((pattern, pattern.compile_search_pattern(delimiter)))
    return searches
