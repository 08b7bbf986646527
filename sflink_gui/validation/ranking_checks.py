"""Issues that a linker run raises: pairs that the documents dispute, and pairs whose forms do not match."""

from collections.abc import Iterator

from sflink_gui.domain.candidates import AUTO_ACCEPT_THRESHOLD
from sflink_gui.domain.queue_rules import (
    MIN_LIKELY_CONFIDENCE,
    ShortFormContext,
    build_dispute_key,
    build_pair_key,
    find_competing_definitions,
    is_similar_text,
)
from sflink_gui.domain.review import QueueFlags, QueueItem
from sflink_gui.domain.validation_issues import FixType, ValidationIssue
from sflink_gui.validation.fixes import choose_mismatch_fix

# From this similarity (0 to 100), the documents' name is a variant of the list's, and not another meaning.
MIN_SAME_NAME_SIMILARITY = 70


def iter_ranking_issues(
    queue_item: QueueItem,
    context: ShortFormContext,
    meaning_id: int | None,
    row_id: int | None,
    flags: QueueFlags,
) -> Iterator[ValidationIssue]:
    """Yield the DISPUTED and MISMATCHED issues, with fixes, that both `queue_item.flags` and `flags` contain.

    `meaning_id` is that of the item's long form. A `row_id` of None means the pair's first row, if it has
    one. MISMATCHED is skipped if a row check already reports it.
    """
    short_form = queue_item.short_form
    long_form = queue_item.long_form
    if row_id is None and meaning_id in context.imported_pairs:
        row_id = context.imported_pairs[meaning_id].first_row_id
    issue = ValidationIssue(
        QueueFlags.DISPUTED,
        queue_item.short_form_id,
        short_form,
        long_form,
        row_id,
        FixType.MANUAL_INPUT,
        meaning_uuid=queue_item.meaning_uuid,
    )
    shared_flags = flags & queue_item.flags
    competing_names = find_competing_definitions(context, long_form)
    top_name = competing_names[0] if competing_names else ""
    is_variant = bool(competing_names) and is_similar_text(long_form, top_name, MIN_SAME_NAME_SIMILARITY)
    if QueueFlags.DISPUTED in shared_flags:
        if is_variant:
            fix_type = FixType.EDIT_ROW_LONG_FORM
        else:
            fix_type = FixType.ADD_MEANING if competing_names else FixType.MANUAL_INPUT
        dismissal_keys = tuple(build_dispute_key(long_form, name) for name in competing_names or [""])
        yield issue._replace(fix_type=fix_type, suggested_text=top_name, dismissal_keys=dismissal_keys)
    if (
        QueueFlags.MISMATCHED in shared_flags
        and not context.issue_flags.get(meaning_id, 0) & QueueFlags.MISMATCHED
    ):
        issue = issue._replace(
            kind=QueueFlags.MISMATCHED, dismissal_keys=(build_pair_key(short_form, long_form),)
        )
        replacement = top_name if is_variant else _find_likely_long_form(context)
        if replacement:
            yield issue._replace(fix_type=FixType.EDIT_ROW_LONG_FORM, suggested_text=replacement)
        else:
            yield issue._replace(fix_type=choose_mismatch_fix(short_form, long_form))


def _find_likely_long_form(context: ShortFormContext) -> str:
    """Return the best likely candidate in the list that is neither paired with the short form nor decided.

    A candidate without evidence needs AUTO_ACCEPT_THRESHOLD to count as likely. Return "" if there is none.
    """
    for candidate in context.candidates:
        min_confidence = MIN_LIKELY_CONFIDENCE if candidate.hit_counts_json else AUTO_ACCEPT_THRESHOLD
        if (
            (candidate.confidence or 0) >= min_confidence
            and candidate.is_in_list
            and candidate.meaning_id not in context.imported_pairs
            and candidate.meaning_id not in context.current_decisions
        ):
            return candidate.long_form
    return ""
