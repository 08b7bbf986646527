"""Recognition of column headers by keyword, in several languages."""

import re
from collections.abc import Sequence
from enum import IntEnum

from sflink_gui.domain.records import FormKind
from sflink_gui.readers.detection.cell_classifiers import tokenize_cell


class HeaderMatch(IntEnum):
    """How strongly a header indicates a kind of form."""

    NONE = 0
    WEAK = 1  # "Name", "Code": the column's content must confirm it
    STRONG = 2  # "Acronym", "Full name"


def _parse_keywords(text: str) -> frozenset[str]:
    """Return the whitespace-separated words of `text`."""
    return frozenset(text.split())


# Keywords are in lower case, without accents or spaces.
_STRONG_KEYWORDS = {
    FormKind.SHORT: _parse_keywords("""
        shortform short sf shortname shorttitle acronym abbreviation abbr abbrev abbrv abbreviated
        abbreviatedtitle abbreviatedname initialism initial ticker tickersymbol
        sigle acronyme abreviation formecourte formeabregee abrege sigla acronimo abreviatura abreviacion
        formacorta formabreve abbreviazione abkurzung abkurzungen abkuerzung abk kurzel kurzform akronym
        afkorting afkortingen acroniem forkortelse forkortelser forkortning forkortningar kortform lyhenne
        skrot akronim zkratka rovidites kisaltma сокращение аббревиатура 略語 略称 缩写 简称 약어
    """),
    FormKind.LONG: _parse_keywords("""
        longform long lf longname longtitle fullname fullform fulltitle full expansion expanded expandedform
        meaning standsfor whatitstandsfor spelledout speltout
        formedeveloppee formelongue developpe developpement nomcomplet signification intitule
        formalarga formacompleta formadesarrollada nombrecompleto significado desarrollo
        nomecompleto formaestesa significato porextenso langform vollform bedeutung ausgeschrieben
        vollstandigername betekenis voluit volledigenaam betydning betydelse fuldenavn fuldtnavn fulltnavn
        merkitys pełnanazwa rozwiniecie znaczenie vyznam расшифровка полноеназвание 正式名称 全称
    """),
}
_WEAK_KEYWORDS = {
    FormKind.SHORT: _parse_keywords(
        "code symbol term key alias clave codigo kode kod symbole terme termino begriff"
    ),
    FormKind.LONG: _parse_keywords("""
        name title term definition description phrase label heading organisation organization institution
        company issuer journal periodical conference explanation interpretation
        nom titre libelle terme nombre titulo termino definicion denominacion
        descripcion nome titolo titel bezeichnung begriff beschreibung naam navn namn nimi nazwa
        entidad erklarung erlauterung auflosung forklaring verklaring название 名称
    """),
}
_OTHER_KEYWORDS = _parse_keywords("""
    form forme forma note comment remark source id no number date year status type category subject url link
    language country count column col field value text list of the or and in official preferred english
    french our glossary liste lista de des notiz bemerkung remarque commentaire nota kommentar
""")
_ALL_KEYWORDS = _OTHER_KEYWORDS.union(*_STRONG_KEYWORDS.values(), *_WEAK_KEYWORDS.values())
_QUALIFIER_PATTERN = re.compile(r"\(.*?\)|\[.*?\]")


def _is_keyword(word: str, keywords: frozenset[str]) -> bool:
    """Return whether `word` is in `keywords`, or is longer than four letters and the plural of one."""
    return word in keywords or (len(word) > 4 and word.removesuffix("s") in keywords)


def _tokenize_header(header: str) -> list[str]:
    """Return the normalized words of `header`, without bracketed qualifiers, numbers or trailing digits."""
    words = tokenize_cell(_QUALIFIER_PATTERN.sub(" ", header[:80]))
    return [word.rstrip("0123456789") for word in words if not word.isdigit()]


def match_header(header: str, kind: FormKind) -> HeaderMatch:
    """Return how strongly the keywords in `header` indicate a column of forms of `kind`."""
    words = _tokenize_header(header)
    joined_words = "".join(words)
    if _is_keyword(joined_words, _STRONG_KEYWORDS[kind]):
        return HeaderMatch.STRONG
    keywords = _STRONG_KEYWORDS[kind] | _WEAK_KEYWORDS[kind]
    if _is_keyword(joined_words, keywords):
        return HeaderMatch.WEAK
    if is_header_text(header) and any(_is_keyword(word, keywords) for word in words):
        return HeaderMatch.WEAK
    return HeaderMatch.NONE


def is_header_text(text: str) -> bool:
    """Return whether `text` consists entirely of header keywords, for forms or for other columns."""
    words = _tokenize_header(text)
    return bool(words) and (
        _is_keyword("".join(words), _ALL_KEYWORDS) or all(_is_keyword(word, _ALL_KEYWORDS) for word in words)
    )


def is_form_header(text: str) -> bool:
    """Return whether `text` is a weak or strong header for short forms or for long forms.

    "SF" and "LF" in upper case are excluded, since they are more likely to be acronyms in the list.
    """
    return text.strip() not in ("SF", "LF") and any(match_header(text, kind) for kind in FormKind)


def has_both_form_headers(cells: Sequence[str]) -> bool:
    """Return whether one of `cells` is a header for short forms, and another a header for long forms."""
    short_indexes = {index for index, cell in enumerate(cells) if match_header(cell, FormKind.SHORT)}
    long_indexes = {index for index, cell in enumerate(cells) if match_header(cell, FormKind.LONG)}
    return bool(short_indexes and long_indexes) and len(short_indexes | long_indexes) > 1


def contains_short_form_keyword(text: str) -> bool:
    """Return whether `text` has a word such as "acronym", as "Acronyms used in the library" does."""
    keywords = _STRONG_KEYWORDS[FormKind.SHORT] - {"initial"}
    return any(len(word) > 5 and _is_keyword(word, keywords) for word in tokenize_cell(text))
