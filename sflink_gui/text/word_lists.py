"""Numerals, prefixes and symbol substitutes. All words are unaccented and in lower case."""


def parse_word_set(text: str) -> frozenset[str]:
    """Return the set of whitespace-separated words in `text`."""
    return frozenset(text.split())


DIGITS_BY_NUMERAL = {
    word: str(number)
    for words in ("one two three four five six seven eight nine ten", "i ii iii iv v vi vii viii ix x")
    for number, word in enumerate(words.split(), 1)
}

# Prefixes of scientific and technical words, after which a new morpheme begins.
WORD_PREFIXES = parse_word_set(
    """anti auto bi bio co contra counter cyber de di dis eco en endo epi euro extra geo hemi hydro hyper hypo
    in info infra inter intra iso macro mega meta micro mid mini mono multi nano neo non off on out over
    para peri poly post pre pro re retro semi sub super supra tele tetra trans tri ultra un under uni up"""
)

# Words that a short form may represent by a character other than their initial.
_WORDS_BY_SUBSTITUTE = {
    "&": "and et y e og och und en +",
    "+": "plus and &",
    "#": "sharp number",
    "x": "cross trans christ by",
    "0": "zero",
    "1": "one first i un premier uno primero",
    "2": "two to second ii double deux dos",
    "3": "three third iii triple trois tres tre",
    "4": "four for fourth iv quatre cuatro fire",
    "5": "five fifth v cinq cinco fem",
    "6": "six sixth vi seis seks",
    "7": "seven seventh vii sept siete syv",
    "8": "eight eighth viii huit ocho otte",
    "9": "nine ninth ix neuf nueve",
    "u": "you",
}
SUBSTITUTE_CHARACTER_BY_WORD = {
    word: character for character, words in reversed(_WORDS_BY_SUBSTITUTE.items()) for word in words.split()
}
X_PREFIXES = ("ex", "trans", "cross")
