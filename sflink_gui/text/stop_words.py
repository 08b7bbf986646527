"""Multilingual sets of function words and stop words, folded and in lower case."""

from sflink_gui.text.word_lists import parse_word_set

# The function words that join the content words of a name.
_CONNECTIVE_WORD_TEXT = (
    "a an and at by for from in of on or the to with s "  # English
    "au aux d de des du en et l la le les pour sur "  # French
    "da del della di do dos e el las los para y "  # Spanish, Italian, Portuguese
    "af das der die fur i og pa til und van voor zu zur"  # Danish, German, Dutch
)
CONNECTIVE_WORDS = frozenset(_CONNECTIVE_WORD_TEXT.split())


# Articles, prepositions and conjunctions. The additions are English, Romance, then Germanic and Slavic.
FUNCTION_WORDS = CONNECTIVE_WORDS | parse_word_set(
    """& + as into its per
    avec chez contre dans entre ou par un une
    al con degli dei dell delle dello ed em gli il lo na o por sobre
    am auf av dem den det fra het im med mod och om till ved vom von zum v w z za
    aus bei beim durch eine einer eines gegen nach oder sowie uber vor zu zwischen"""
)

# Function words that indicate which dictionaries, besides English, apply to a name.
_FUNCTION_WORDS_BY_LANGUAGE = {
    "de": "der die fur und",
    "es": "de del la las los para y",
    "fr": "au aux d de des du et l la le les pour",
    "it": "degli dei dell della delle di",
    "nl": "het van voor",
    "pt": "da do dos",
}
LANGUAGES_BY_FUNCTION_WORD = {
    word: [language for language, words in _FUNCTION_WORDS_BY_LANGUAGE.items() if word in words.split()]
    for word in " ".join(_FUNCTION_WORDS_BY_LANGUAGE.values()).split()
}

# More articles, prepositions and conjunctions, except those that are content words in another language.
_EXTRA_STOP_WORD_TEXT = (
    "as into dans ou par un une "  # English, French
    "am auf aus bei dem den ein eine fuer im mit uber vom von zum aan een het op te "  # German, Dutch
    "al con dels els per por sobre ao dos na nas no o "  # Spanish, Catalan, Portuguese
    "dei degli delle dello ed gli il nel nella sul sulla "  # Italian
    "av det ja och om till ved vid po w z za в для и из на о по с"  # Nordic, Slavic
)
STOP_WORDS = CONNECTIVE_WORDS | frozenset(_EXTRA_STOP_WORD_TEXT.split())

# Words that distinguish a question or a sentence from a topic.
_QUESTION_WORD_TEXT = (
    "about all am any are be been can could did does had has have he her his how if is it its me my not "
    "our she should so some than that their there these they this us was we were what when where which "
    "who whom whose why will would you your "
    "combien comment est pourquoi qu que quel quelle qui quoi sont "
    "ist sind wann warum welche wer wie wo como cual cuando donde es quien son er hvad hvem hvor hvordan"
)
QUERY_STOP_WORDS = STOP_WORDS | frozenset(_QUESTION_WORD_TEXT.split())
