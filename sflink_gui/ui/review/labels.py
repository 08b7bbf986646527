"""The display text for queue states, decisions, and the reasons for a suggestion."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple
from unicodedata import bidirectional

from PySide6.QtCore import QCoreApplication, QDateTime, QLocale, Qt

from sflink_gui.domain.candidates import CandidateFlags, SearchDirection
from sflink_gui.domain.records import Decision, DecisionMode, DecisionStatus, Identifier
from sflink_gui.domain.review import ISSUE_FLAGS, QueueFlags, QueueItem, ReviewDetail, Suggestion
from sflink_gui.domain.validation_issues import ISSUE_NAMES
from sflink_gui.ui.review import reference_labels
from sflink_gui.ui.widgets.text_formatting import format_plural, truncate_end

translate = QCoreApplication.translate

MAX_FORM_LENGTH = 30
MAX_DISPLAYED_SHORT_FORMS = 3
LOW_CONFIDENCE_THRESHOLD = 0.05

# A queue item can have several flags. Its icon displays the first of these that it has.
_STATES_BY_PRIORITY = (
    QueueFlags.ACCEPTED,
    QueueFlags.REJECTED,
    QueueFlags.NO_MATCH,
    QueueFlags.UNSURE,
    QueueFlags.SEARCH_FAILED,
    *ISSUE_NAMES,
    QueueFlags.CLOSE_CALL,
    QueueFlags.TO_DO,
)


class ReasonLabel(NamedTuple):
    """The text of one chip on a suggestion's card, and whether it is a warning."""

    text: str
    is_warning: bool = False


def is_right_to_left(text: str) -> bool:
    """Return whether the first strongly directional character of `text` is right-to-left."""
    if text.isascii():
        return False
    return (
        next((bidi_class for bidi_class in map(bidirectional, text) if bidi_class in ("L", "R", "AL")), "L")
        != "L"
    )


def is_low_confidence(ranked_pair: Suggestion | QueueItem) -> bool:
    """Return whether `ranked_pair` has a confidence, and that is below LOW_CONFIDENCE_THRESHOLD."""
    return ranked_pair.confidence is not None and ranked_pair.confidence < LOW_CONFIDENCE_THRESHOLD


def format_confidence(confidence: float | None) -> str:
    """Return `confidence` as a percentage from "<1%" to "99%", or "" for None.

    It is rounded down, so that no value appears to reach a threshold that it misses, or to be certain.
    """
    if confidence is None:
        return ""
    percent = min(int(confidence * 100 + 1e-9), 99)
    return translate("words", "{number}%").format(number=percent or "<1")


def get_state_labels() -> dict[QueueFlags, str]:
    """Return the translated name of each queue flag that is displayed to the user, in display order."""
    return {
        QueueFlags.TO_DO: translate("words", "To do"),
        QueueFlags.ACCEPTED: translate("words", "Accepted"),
        QueueFlags.REJECTED: translate("words", "Rejected"),
        QueueFlags.UNSURE: translate("words", "Unsure"),
        QueueFlags.NO_MATCH: translate("words", "No match"),
        QueueFlags.CLOSE_CALL: translate("words", "Close call"),
        QueueFlags.MISMATCHED: translate("words", "Mismatched"),
        QueueFlags.DISPUTED: translate("words", "Documents disagree"),
        QueueFlags.MISSPELT: translate("words", "Misspelt"),
        QueueFlags.REPEATED: translate("words", "Repeated"),
        QueueFlags.NEAR_DUPLICATE: translate("words", "Near-duplicate"),
        QueueFlags.INCOMPLETE: translate("words", "Incomplete"),
        QueueFlags.WITHDRAWN: translate("words", "Withdrawn"),
        QueueFlags.SEARCH_FAILED: translate("words", "Search failed"),
    }


def format_row_status(flags: QueueFlags) -> str:
    """Return the names of a row's issues and then its other states, omitting "To do" if it has an issue."""
    state_labels = get_state_labels()
    issue_flags = [flag for flag in ISSUE_NAMES if flag in flags]
    other_flags = [
        flag
        for flag in flags & ~ISSUE_FLAGS
        if flag in state_labels and not (issue_flags and flag is QueueFlags.TO_DO)
    ]
    return " · ".join(state_labels[flag] for flag in (*issue_flags, *other_flags))


def get_primary_state(flags: QueueFlags) -> QueueFlags:
    """Return the one of `flags` that an icon displays: a decision, else a failure or issue, else TO_DO.

    CLOSE_CALL comes just before TO_DO. `flags` must contain a flag of _STATES_BY_PRIORITY.
    """
    return next(flag for flag in _STATES_BY_PRIORITY if flag in flags)


def format_status(status: DecisionStatus) -> str:
    """Return the translated name of a decision `status`."""
    return {
        DecisionStatus.ACCEPTED: translate("words", "Accepted"),
        DecisionStatus.REJECTED: translate("words", "Rejected"),
        DecisionStatus.UNSURE: translate("words", "Unsure"),
        DecisionStatus.NO_MATCH: translate("words", "No match"),
        DecisionStatus.UNDECIDED: translate("words", "Undecided"),
    }[status]


def format_local_time(timestamp: str) -> str:
    """Return an ISO 8601 `timestamp` in local time, as "2 Jan 2027, 09:30", or unchanged if it is invalid."""
    local_time = QDateTime.fromString(timestamp, Qt.DateFormat.ISODate).toLocalTime()
    return QLocale().toString(local_time, "d MMM yyyy, HH:mm") or timestamp


def format_decision_summary(decision: Decision) -> str:
    """Return a decision's status, curator and time, such as "Accepted in bulk · Kim · 2 Jan 2027, 09:30"."""
    parts = [format_decision_status(decision), decision.curator, format_local_time(decision.timestamp)]
    return " · ".join(filter(None, parts))


def format_decision_status(decision: Decision) -> str:
    """Return the name of the decision's status, followed by "in bulk" for a bulk decision."""
    name = format_status(decision.status)
    return (
        translate("words", "{status} in bulk").format(status=name)
        if decision.decision_mode is DecisionMode.BULK
        else name
    )


def format_item_long_form(item: QueueItem, is_linking: bool) -> str:
    """Return the text of the queue's long form column: the long form and any failure, issue or low score.

    An item without a long form has "No match", "No suggestion" or, while `is_linking`, an ellipsis.
    """
    if QueueFlags.NO_MATCH in item.flags and not item.long_form:
        return translate("words", "No match")
    if QueueFlags.SEARCH_FAILED in item.flags:
        return " · ".join(filter(None, [translate("words", "Search failed"), item.long_form]))
    if issue_flags := item.flags & ISSUE_FLAGS:
        issue_label = get_state_labels()[get_primary_state(issue_flags)].lower()
        return " · ".join(filter(None, [item.long_form, issue_label]))
    if QueueFlags.TO_DO in item.flags and QueueFlags.IN_LIST not in item.flags and is_low_confidence(item):
        return translate("words", "Unlikely: {long}").format(long=item.long_form)
    return item.long_form or ("…" if is_linking else translate("words", "No suggestion"))


def format_item_description(item: QueueItem) -> str:
    """Return the item's forms, confidence, states and number of meanings, for screen readers and tooltips."""
    parts = [item.short_form, item.long_form, format_confidence(item.confidence)]
    parts += [label for flag, label in get_state_labels().items() if flag in item.flags]
    if item.sibling_count:
        parts.append(translate("words", "one of {n} meanings").format(n=item.sibling_count + 1))
    return ", ".join(filter(None, parts))


def format_with_identifiers(long_form: str, identifiers: Sequence[Identifier]) -> str:
    """Return `long_form`, followed by its `identifiers` in parentheses if it has any."""
    return f"{long_form} ({', '.join(map(str, identifiers))})" if identifiers else long_form


def format_other_meanings(short_form: str, siblings: Sequence[QueueItem]) -> str:
    """Return a sentence that counts `siblings`, the other queue items of `short_form`, by state."""
    singular = translate("words", "{short} has 1 other meaning, on its own line: {states}.")
    plural = translate("words", "{short} has {n} other meanings, on their own lines: {states}.")
    counts = Counter(
        QueueFlags.TO_DO if QueueFlags.TO_DO in item.flags else get_primary_state(item.flags)
        for item in siblings
    )
    states = [
        f"{counts[state]:,} {label.lower()}" if len(siblings) > 1 else label.lower()
        for state, label in get_state_labels().items()
        if counts[state]
    ]
    return format_plural(len(siblings), singular, plural).format(
        short=truncate_end(short_form, MAX_FORM_LENGTH), states=", ".join(states)
    )


def format_item_origin(detail: ReviewDetail) -> str:
    """Return the item's patron search count, and the number, file and extra cells of each sheet row."""
    parts: list[str] = []
    if detail.queue_item.search_count:
        singular = translate("words", "1 patron search")
        plural = translate("words", "{n} patron searches")
        parts.append(format_plural(detail.queue_item.search_count, singular, plural))
    for sheet_row in detail.sheet_rows:
        parts.append(
            translate("words", "Row {row} of {file}").format(
                row=sheet_row.row_number, file=sheet_row.file_name
            )
        )
        parts += [f"{header}: {cell}" for header, cell in sheet_row.extra_cells.items() if cell]
    return " · ".join(parts)


def build_reason_labels(short_form: str, suggestion: Suggestion) -> list[ReasonLabel]:
    """Return the chips of a suggestion's card: its evidence first, and then its warnings."""
    return [
        *map(ReasonLabel, _iter_evidence_reasons(short_form, suggestion)),
        *(ReasonLabel(text, is_warning=True) for text in _iter_warnings(suggestion)),
    ]


def format_hit_counts(short_form: str, counts: Mapping[SearchDirection, int]) -> dict[SearchDirection, str]:
    """Return a label such as "3 results for ALA" for each search direction whose count is not zero."""
    labels = {}
    if hit_count := counts.get(SearchDirection.FORWARD):
        singular = translate("words", "1 result for {short}")
        plural = translate("words", "{n} results for {short}")
        labels[SearchDirection.FORWARD] = format_plural(hit_count, singular, plural).format(
            short=truncate_end(short_form, MAX_FORM_LENGTH)
        )
    if hit_count := counts.get(SearchDirection.BACKWARD):
        labels[SearchDirection.BACKWARD] = translate("words", "{n} for the long form").format(n=hit_count)
    if hit_count := counts.get(SearchDirection.PROBE):
        labels[SearchDirection.PROBE] = translate("words", "{n} from other searches").format(n=hit_count)
    return labels


def _iter_evidence_reasons(short_form: str, suggestion: Suggestion) -> Iterator[str]:
    """Yield a label for each thing that supports `suggestion`, or one that says it has no evidence.

    These are its definitions, hits, variants, references, list membership, identifiers and agreeing
    colleagues.
    """
    has_hits = any(suggestion.hit_counts.values())
    if suggestion.document_count:
        singular = translate("words", "Defined in 1 document")
        plural = translate("words", "Defined in {n} documents")
        yield format_plural(suggestion.document_count, singular, plural)
    elif suggestion.document_count == 0:
        yield translate("words", "No longer in your documents")
    elif suggestion.definition_count:
        yield translate("words", "Definition")
    yield from format_hit_counts(short_form, suggestion.hit_counts).values()
    if suggestion.variants:
        yield translate("words", "Found as “{name}”").format(name=suggestion.variants[0])
    if suggestion.reference_support:
        yield from reference_labels.iter_reference_reasons(
            suggestion.reference_support, suggestion.provider_precisions or {}
        )
    elif not has_hits and not suggestion.has_failed_search:
        is_aligned = bool(suggestion.alignment.letter_spans)
        yield translate("words", "Spelling only") if is_aligned else translate("words", "No evidence")
    if suggestion.is_in_list:
        yield translate("words", "In your list")
    yield from map(str, suggestion.identifiers)
    for agreement in suggestion.agreements:
        label = translate("words", "{curator} agrees").format(curator=agreement.curator)
        yield f"{label}: “{agreement.note}”" if agreement.note else label
    if suggestion.is_new and suggestion.document_count is None and not suggestion.reference_support:
        yield translate("words", "New: found in the evidence") if has_hits else translate("words", "New")


def _iter_warnings(suggestion: Suggestion) -> Iterator[str]:
    """Yield a label for each reason to distrust `suggestion`: a failed search, a flag or a competitor."""
    if suggestion.has_failed_search:
        yield translate("words", "A search failed")
    if CandidateFlags.DISPUTED in suggestion.flags:
        yield translate("words", "The documents disagree")
    if CandidateFlags.MISMATCHED in suggestion.flags:
        yield translate("words", "Mismatched: this pair of yours looks wrong")
    accepted_short_forms = suggestion.other_accepted_short_forms
    if accepted_short_forms:
        names = ", ".join(accepted_short_forms[:MAX_DISPLAYED_SHORT_FORMS])
        if len(accepted_short_forms) > MAX_DISPLAYED_SHORT_FORMS:
            names += "…"
        yield translate("words", "Already accepted for {shorts}").format(shorts=names)
    if suggestion.competitor_short_form and suggestion.competitor_short_form not in accepted_short_forms:
        yield translate("words", "Fits {short} better").format(short=suggestion.competitor_short_form)
