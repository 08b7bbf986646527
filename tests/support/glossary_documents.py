"""Model-written documents that define a few acronyms."""

INTERLIBRARY_LOAN = "interlibrary loan"
RESOURCE_DESCRIPTION_AND_ACCESS = "Resource Description and Access"
RESEARCH_DATA_ALLIANCE = "Research Data Alliance"
GLOSSARY_TEXTS = [
    f"Ask for an {INTERLIBRARY_LOAN} (ILL). ILL is free, and OCLC runs it.",
    f"An {INTERLIBRARY_LOAN} (ILL) takes a week.",
    f"We lend by {INTERLIBRARY_LOAN} (ILL).",
    f"New records follow {RESOURCE_DESCRIPTION_AND_ACCESS} (RDA).",
    f"The {RESEARCH_DATA_ALLIANCE} (RDA) meets twice a year.",
    "The Book Repair Unit (BRU) is shut.",
]


def write_text_files(directory, *texts):
    """Add a numbered .txt file for each of `texts` to `directory`, and return the directory."""
    directory.mkdir(exist_ok=True)
    for number, text in enumerate(texts, len([*directory.iterdir()])):
        (directory / f"{number}.txt").write_text(text, encoding="utf-8")
    return directory


GLOSSARY_PAIRS = [
    ("ILL", INTERLIBRARY_LOAN),
    ("RDA", RESEARCH_DATA_ALLIANCE),
    ("RDA", RESOURCE_DESCRIPTION_AND_ACCESS),
    ("BRU", "Book Repair Unit"),
]
