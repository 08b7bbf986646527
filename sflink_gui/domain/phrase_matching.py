"""Search for a single short form or long form in a folded text."""

from functools import lru_cache

from sflink_gui.domain.search import Phrase
from sflink_gui.text.mention_boundaries import confirm_long_form_mention, confirm_short_form_mention
from sflink_gui.text.normalization import FoldedText
from sflink_gui.text.surface_forms import generate_long_surface_forms, generate_short_surface_forms


@lru_cache(maxsize=256)
def get_surface_forms(phrase: Phrase) -> list[str]:
    """Return the folded surface forms of `phrase`, as a short form or a long form. The result is cached."""
    return (
        generate_short_surface_forms(phrase.text)
        if phrase.is_short_form
        else generate_long_surface_forms(phrase.text)
    )


def contains_phrase(text: FoldedText, phrase: Phrase) -> bool:
    """Return whether `text` mentions `phrase` in any of its surface forms.

    To search for many forms at once, use the mention finder in `extraction`.
    """
    folded_text = text.folded_text if phrase.is_short_form else text.folded_text.lower()
    confirm_mention = confirm_short_form_mention if phrase.is_short_form else confirm_long_form_mention
    for surface_form in get_surface_forms(phrase):
        start = 0
        # Adding 1 skips the leading space, and maps "no match" to 0.
        while start := folded_text.find(f" {surface_form} ", start) + 1:
            if confirm_mention(
                phrase.text, text.text, text.get_source_span(start, start + len(surface_form))
            ):
                return True
    return False
