"""Inference of a meaning's type from its name, since MARC has no heading for a name of unknown type."""

import re

from sflink_gui.domain.exports import ExportedLink
from sflink_gui.domain.records import MeaningType
from sflink_gui.text.cleaning import normalize_for_search

# ROR lists only organizations, and an ISSN identifies a serial's title.
_TYPES_BY_SCHEME = {"ror": MeaningType.BODY, "issn": MeaningType.TITLE}

# Head nouns that indicate a type. English puts the head last: a Library Catalog is not a library.
_ENGLISH_NOUNS = {
    MeaningType.BODY: """academy administration agency alliance archives assembly association authority bank
        board bureau center centre clinic coalition college commission committee company confederation
        consortium corporation council department directorate federation foundation fund hospital inc
        institute institutes institution laboratories laboratory league libraries library ltd ministry
        museum observatory office organisation organization school secretariat society union university""",
    MeaningType.MEETING: "colloquium conference congress meeting summit symposium workshop",
    MeaningType.TITLE: """act annals bulletin gazette journal magazine newsletter proceedings quarterly
        review reviews transactions yearbook""",
}
# Head nouns of other languages, without accents. They may come first or last, or end a compound.
_NON_ENGLISH_NOUNS = {
    MeaningType.BODY: """academia academie accademia agence agencia agenzia akademie anstalt asociacion
        associacao associazione biblioteca bibliothek bibliotheque centro comision comite conseil consejo
        conselho consiglio ecole escola escuela fondation fondazione fundacao fundacion gemeinschaft
        gesellschaft gmbh hochschule hopital institut instituto istituto laboratoire ministere ministerio
        ministerium ministero musee museo sociedad sociedade societa societe stiftung universidad
        universidade universita universitat universite universiteit universitet uniwersytet verband verein
        zentrum""",
    MeaningType.MEETING: """colloque conferencia congres congreso congresso convegno konferenz kongress
        simposio tagung""",
    MeaningType.TITLE: """anales annales annali boletin bollettino cahiers gesetz gesetzbuch giornale
        jahrbuch revista revue rivista tidsskrift tijdschrift verordnung zeitschrift""",
}
_TYPES_BY_ENGLISH_NOUN = {
    noun: meaning_type for meaning_type, nouns in _ENGLISH_NOUNS.items() for noun in nouns.split()
}
_TYPES_BY_NON_ENGLISH_NOUN = {
    noun: meaning_type for meaning_type, nouns in _NON_ENGLISH_NOUNS.items() for noun in nouns.split()
}
_NON_ENGLISH_NOUN_SUFFIX_PATTERN = re.compile(f"(?:{'|'.join(_TYPES_BY_NON_ENGLISH_NOUN)})$")
# The head noun precedes any of these: a Journal of the Library Association is not an association.
_HEAD_PHRASE_END_PATTERN = re.compile(
    r" (?:of|for|on|in|at|to|de|des|du|del|di|do|da|der|fur|uber|zur|voor) |[,:(]|\. "
)
_WORD_PATTERN = re.compile(r"\w+")
_ABBREVIATED_TITLE_PATTERN = re.compile(r"[A-Z][a-z]*\.?(?: [A-Z][a-z]*\.?)+")  # Am J Bot, or Cancer Res.


def infer_meaning_type(link: ExportedLink) -> MeaningType:
    """Infer the type of the link's meaning from its identifiers, else its head noun, else its short form.

    A name with no sign of being a proper name is a TOPIC.
    """
    for identifier in link.metadata.identifiers:
        if identifier.scheme in _TYPES_BY_SCHEME:
            return _TYPES_BY_SCHEME[identifier.scheme]
    if link.long_form.islower():
        return MeaningType.TOPIC
    head_phrase = _HEAD_PHRASE_END_PATTERN.split(normalize_for_search(link.long_form), maxsplit=1)[0]
    if words := _WORD_PATTERN.findall(head_phrase):
        if words[-1] in _TYPES_BY_ENGLISH_NOUN:
            return _TYPES_BY_ENGLISH_NOUN[words[-1]]
        for word in (words[-1], words[0]):
            if match := _NON_ENGLISH_NOUN_SUFFIX_PATTERN.search(word):
                return _TYPES_BY_NON_ENGLISH_NOUN[match[0]]
    is_abbreviated_title = (
        _ABBREVIATED_TITLE_PATTERN.fullmatch(link.short_form) and not link.short_form.isupper()
    )
    return MeaningType.TITLE if is_abbreviated_title else MeaningType.TOPIC
