"""A small list of library abbreviations, with texts that mention them."""

from sflink_gui.domain.search import SearchLimits

LIBRARY_SHORT_FORMS = ["ILL", "OPAC", "RDA", "DOI", "ISSN", "ISBN", "ZZQ", "KB"]
LIBRARY_LONG_FORMS = [
    "interlibrary loan",
    "online public access catalog",
    "Resource Description and Access",
    "Remote Data Archive",
    "Digital Object Identifier",
    "International Standard Serial Number",
    "International Standard Book Number",
    "Royal Library",
    "reading room",
]
LIBRARY_TEXTS = [
    "ILL requests close at five, since the interlibrary loan van leaves then.",
    "Ask at the desk for an interlibrary loan (ILL).",
    "New records follow Resource Description and Access (RDA).",
    "RDA, or Resource Description and Access, replaced the older rules.",
    "The Remote Data Archive is closed.",
    "The Royal Library (KB) keeps a copy.",
    "Send it to the Royal Library (KB) by May.",
]
MULTI_PHRASE_LIMITS = SearchLimits(max_results=100, max_phrases=8, max_characters=120)
