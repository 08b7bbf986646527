"""The display text that explains which reference suggested a long form, and why it ranks as it does."""

from collections.abc import Iterator

from PySide6.QtCore import QCoreApplication

from sflink_gui.domain.references import (
    ProviderPrecision,
    ProviderPrecisions,
    ReferenceMatch,
    ReferenceSupport,
    build_precision_key,
)
from sflink_gui.ui.widgets.text_formatting import format_plural, truncate_end

translate = QCoreApplication.translate

MAX_NAME_LENGTH = 40
MAX_SUMMARY_LENGTH = 70
MAX_DISPLAYED_VARIANTS = 5
MIN_LABELED_OUTCOMES = 5  # a precision from fewer outcomes is not displayed on the card
MIN_SIGNIFICANT_LIFT = 2.0  # below this lift, most matches are coincidental
# Similarity to the list's subject, or to the words around the short form, is not mentioned below these.
MIN_SUBJECT_SIMILARITY = 0.3
MIN_CONTEXT_SIMILARITY = 0.25


def iter_reference_reasons(support: ReferenceSupport, precisions: ProviderPrecisions) -> Iterator[str]:
    """Yield a card's labels for `support`: each provider and its precision, any usage, and a summary."""
    match_by_precision_key = {build_precision_key(match): match for match in support.matches}
    for precision_key, match in match_by_precision_key.items():
        precision = precisions.get(precision_key, ProviderPrecision())
        provider_name = truncate_end(match.record.provider_name, MAX_NAME_LENGTH)
        text = translate("words", "From {origin}")
        if match.alignment_score is not None:
            text = translate("words", "From {origin}, by spelling")
        if precision.sample_count >= MIN_LABELED_OUTCOMES:
            text += translate("words", " · right {right:,} of {tried:,} times")
        yield text.format(origin=provider_name, right=precision.correct_count, tried=precision.sample_count)
    usage = support.usage
    if usage.passage_count:
        yield translate("words", "Your documents use this name")
    elif usage.context_words and (usage.context_overlap or 0) >= MIN_CONTEXT_SIMILARITY:
        yield translate("words", "Nearby words: {words}").format(words=", ".join(usage.context_words))
    if summary := next(filter(None, (match.record.summary for match in support.matches)), ""):
        yield truncate_end(summary, MAX_SUMMARY_LENGTH)


def iter_record_details(match: ReferenceMatch) -> Iterator[str]:
    """Yield lines on the matched record: its summary, its short forms and metadata, and any variants.

    The first two lines may be empty.
    """
    record = match.record
    metadata = record.metadata
    yield record.summary
    fields = [", ".join(record.short_forms), metadata.type, metadata.language, *metadata.identifiers]
    yield " · ".join(map(str, filter(None, fields)))
    if metadata.variants:
        names = "; ".join(metadata.variants[:MAX_DISPLAYED_VARIANTS])
        if len(metadata.variants) > MAX_DISPLAYED_VARIANTS:
            names += "; …"
        yield translate("words", "Also called: {names}").format(names=names)


def iter_precision_sentences(
    short_form: str, match: ReferenceMatch, precisions: ProviderPrecisions
) -> Iterator[str]:
    """Yield sentences on how `match` was made, and on how reliable its provider has been for this list."""
    precision = precisions.get(build_precision_key(match), ProviderPrecision())
    if match.alignment_score is not None:
        yield translate("words", "The entry gives no short form, and was matched by spelling.")
    if match.meaning_count > 1:
        text = translate("words", "It is one of {n:,} that this reference has for {short}.")
        yield text.format(n=match.meaning_count, short=short_form)
    if precision.sample_count:
        text = translate(
            "words", "Where your meaning is known, this reference had it {right:,} of {tried:,} times."
        )
        yield text.format(right=precision.correct_count, tried=precision.sample_count)
    elif match.alignment_score is None and match.overlap.lift < MIN_SIGNIFICANT_LIFT:
        yield translate("words", "It has hardly more of your short forms than chance would give.")
    elif match.alignment_score is None:
        yield translate("words", "It has more of your short forms than chance would give.")
    if precision.is_reliable:
        yield translate("words", "It has proved to fit your list.")
    else:
        yield translate("words", "Until your decisions show that it fits, it alone makes no link sure.")


def iter_usage_sentences(short_form: str, support: ReferenceSupport) -> Iterator[str]:
    """Yield sentences on what corroborates a reference's name: other references, the list, the documents."""
    usage = support.usage
    if len(support.provider_names) > 1:
        yield translate("words", "{n} references agree.").format(n=len(support.provider_names))
    if usage.is_in_list:
        yield translate("words", "This name is in your list.")
    if usage.subject_score >= MIN_SUBJECT_SIMILARITY:
        yield translate("words", "Its words recur in the likely meanings of your other short forms.")
    if usage.cooccurrence_count:
        singular = translate("words", "Your documents use this name with {short} in 1 passage.")
        plural = translate("words", "Your documents use this name with {short} in {n} passages.")
        yield format_plural(usage.cooccurrence_count, singular, plural).format(short=short_form)
    elif usage.passage_count:
        yield translate("words", "Your documents use this name.")
    elif usage.context_words:
        text = translate("words", "Around {short}, your documents use words of this name: {words}.")
        yield text.format(short=short_form, words=", ".join(usage.context_words))
    elif usage.context_overlap is not None:
        yield translate("words", "Your documents use {short}, and never this name.").format(short=short_form)
