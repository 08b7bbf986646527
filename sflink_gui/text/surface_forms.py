"""The surface forms under which a text can mention a short form or a long form.

Mention detection and the local index share these rules. Each surface form is a sequence of folded words.
Where one occurs, `mention_boundaries` checks the punctuation that folding removed.
"""

import re

from sflink_gui.text.normalization import fold_text

# Shorter forms are distinguished by case alone: Mb and MB, In and in.
MIN_CASE_VARIANT_LENGTH = 4

# IL-6 is also IL6 and PhD is also Ph.D., but A/D is not AD.
_MAX_SPACING_VARIANT_LENGTH = 10
_SIGNIFICANT_SYMBOL_PATTERN = re.compile(r'[&+#/"]')
_OPTIONAL_SPACE_PATTERN = re.compile(r"(?<=[^\W\d]{2})(?=\d+$)|(?<=[a-z])(?=[A-Z]$)")
_PLURAL_ACRONYM_PATTERN = re.compile(r"[A-Z\d]{2}s$")
_EMBEDDED_GREEK_NAME_PATTERN = re.compile(r"(?:(?<=[A-Z\d])|\b)(alpha|beta|gamma|delta|kappa)(?=[A-Z\d]|\b)")

_AND_IN_OTHER_LANGUAGES = ("et", "y", "e", "og", "und")
_EQUIVALENT_WORD_TEXT = (
    "centre center, programme program, catalogue catalog, organisation organization, defence defense, "
    "labour labor, colour color, fibre fiber, tumour tumor, analogue analog, licence license, saint st, "
    "incorporated inc, corporation corp, company co, limited ltd"
)
_EQUIVALENT_BY_WORD = {
    word: equivalent
    for pair in _EQUIVALENT_WORD_TEXT.split(", ")
    for word, equivalent in (pair.split(), pair.split()[::-1])
}


def generate_short_surface_forms(form: str) -> list[str]:
    """Return the folded spacing, case and plural variants of a short form, with the form itself first.

    The variants are case-sensitive. The list is empty if `form` has no words.
    """
    folded_form = fold_text(form)
    if not folded_form:
        return []
    variants = [folded_form]
    if len(folded_form) <= _MAX_SPACING_VARIANT_LENGTH and not _SIGNIFICANT_SYMBOL_PATTERN.search(form):
        variants += [folded_form.replace(" ", ""), _OPTIONAL_SPACE_PATTERN.sub(" ", folded_form)]
    variants.append(" ".join(_EMBEDDED_GREEK_NAME_PATTERN.sub(r" \1 ", folded_form).split()))
    if _PLURAL_ACRONYM_PATTERN.search(folded_form):
        variants.append(folded_form[:-1])
    variants += _generate_case_variants(folded_form)
    variants += [f"{variant}s" for variant in variants if variant[-2:].isupper() and len(variant) > 1]
    return list(dict.fromkeys(variants))


def _generate_case_variants(folded_form: str) -> list[str]:
    """Return the other capitalizations under which a folded short form may appear."""
    if folded_form.islower():
        return (
            [folded_form.upper(), folded_form.title()]
            if len(folded_form) >= MIN_CASE_VARIANT_LENGTH
            else [folded_form.upper()]
        )
    if len(folded_form) < MIN_CASE_VARIANT_LENGTH:
        return []
    if folded_form.isupper():
        return [folded_form.title()] if " " in folded_form else []
    return (
        [folded_form.upper(), folded_form.title(), folded_form.lower()]
        if folded_form.istitle()
        else [folded_form.upper(), folded_form.title()]
    )


def generate_long_surface_forms(form: str) -> list[str]:
    """Return the folded, lowercase variants of a long form, with the form itself first.

    Variants differ in hyphens, possessives, conjunctions, regional spelling, a leading "the" or grammatical
    number. The list is empty if `form` has no words.
    """
    folded_form = fold_text(form).lower()
    words = folded_form.split()
    if not words:
        return []
    variants = [folded_form]
    if "-" in form:
        variants.append(fold_text(form.replace("-", "")).lower())
    if "s" in words[1:]:
        variants += [f"{folded_form} ".replace(" s ", possessive).rstrip() for possessive in (" ", "s ")]
    if "&" in form:
        variants += [folded_form.replace(" and ", f" {word} ") for word in _AND_IN_OTHER_LANGUAGES]
    variants += [
        folded_form.replace(f" {word} ", " and ") for word in _AND_IN_OTHER_LANGUAGES if word in words
    ]
    if len(words) > 1:
        variants.append(" ".join([_EQUIVALENT_BY_WORD.get(word, word) for word in words]))
    if words[0] == "the" and len(words) > 2:
        variants.append(folded_form.removeprefix("the "))
    variants = list(dict.fromkeys(variants))
    return list(
        dict.fromkeys(
            variants + [inflected for variant in variants for inflected in _generate_number_variants(variant)]
        )
    )


def _generate_number_variants(name: str) -> list[str]:
    """Return the plural of a singular `name`, or the possible singulars of a plural one.

    A single word retains its final s: news, Windows. A last word of one or two characters is not inflected.
    """
    if len(name) - name.rfind(" ") <= 3 or not name[-1].isalpha():
        return []
    if name.endswith("sis"):
        return [f"{name[:-2]}es"]
    if name.endswith(("ss", "us", "x", "ch", "sh")):
        return [f"{name}es"]
    if name.endswith("y") and name[-2] not in "aeou":
        return [f"{name[:-1]}ies"]
    if not name.endswith("s"):
        return [f"{name}s"]
    return [to_singular(name), name[:-1]] if " " in name else []


def to_singular(name: str) -> str:
    """Return `name` with the English plural suffix of its last word removed, if it has one."""
    if name.endswith(("ss", "us", "is", "series", "species")):
        return name
    if name.endswith("ies"):
        return f"{name[:-3]}y"
    return name[:-2] if name.endswith(("sses", "xes", "ches", "shes", "viruses")) else name.removesuffix("s")
