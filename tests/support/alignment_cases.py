"""One pair for each style of abbreviation, with its expected alignment."""

# By short form: its long form, with the aligned letters in brackets.
MARKED_LONG_FORMS = {
    "ILL": "[i]nter[l]ibrary [l]oan",
    "OPAC": "[o]nline [p]ublic [a]ccess [c]atalog",
    "UbiComp": "Conference on [Ubi]quitous [Comp]uting",
    "J. Libr. Metadata": "[J]ournal of [Libr]ary [Metadata]",
    "Ann Hist Econ (Paris)": "[Ann]ales d'[hist]oire [écon]omique",
    "W3C": "[W]orld [W]ide [W]eb [C]onsortium",
    "B2B": "[b]usiness [t]o [b]usiness",
    "XML": "[E]xtensible [M]arkup [L]anguage",
    "R&D": "[r]esearch [a]nd [d]evelopment",
    "UAB": "[A]utonomous [U]niversity of [B]arcelona",
    "MSFT": "[M]icro[s]o[ft] Corporation",
    "ÖNB": "[Ö]sterreichische [N]ational[b]ibliothek",
    "EE. UU.": "[E]stados [U]nidos",
    "TNF-α": "😀 [t]umour [n]ecrosis [f]actor [a]lpha",
    "РГБ": "[Р]оссийская [г]осударственная [б]иблиотека",
    "国図": "[国]立[図]書館",
    "ArchBenV": "[V]erordnung über die [Ben]utzung der [Arch]ive",
    "Ore. App. LEXIS": "[Lexis]Nexis [Ore]gon Court of [App]eals",
    "民博": "国立[民]族学[博]物館",
    "昭和HD": "[昭和ホ]ール[デ]ィングス",
    "MGU": "[М]осковский [г]осударственный [у]ниверситет",
    "GRS": "(EOS) [G]round [R]elay [S]ystem",
}


def strip_marks(long_form):
    """Return `long_form` without the brackets that mark its aligned letters."""
    return long_form.replace("[", "").replace("]", "")
