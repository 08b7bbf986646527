"""Saves and restores the curator's position in a project. It is per user, so it is stored as a preference."""

import json
from dataclasses import dataclass, field
from hashlib import sha256

from sflink_gui.domain.review import QueueFilter, QueueFlags, QueueOrder
from sflink_gui.ui import preferences
from sflink_gui.workflows.glossary import is_list_fully_proposed
from sflink_gui.workflows.project import Project


@dataclass(frozen=True, slots=True)
class ReviewViewState:
    """The Review tab's filter and current item."""

    queue_filter: QueueFilter = field(default_factory=QueueFilter)
    queue_item_id: int | None = None
    was_undecided: bool = False  # whether that item was undecided when the state was saved


def save_view_state(project: Project, view_state: ReviewViewState) -> None:
    """Store `view_state` in the user's preferences, under a key derived from the project's id.

    Temporary filters are not stored: explicit item ids (such as a theme's), a confidence band, and
    HIGH_CONFIDENCE.
    """
    queue_filter = view_state.queue_filter
    flags = queue_filter.flags if queue_filter.flags is not QueueFlags.HIGH_CONFIDENCE else None
    # The order of these fields is the stored format.
    fields = [
        queue_filter.text,
        flags,
        queue_filter.order,
        queue_filter.is_descending,
        view_state.queue_item_id,
        view_state.was_undecided,
    ]
    preferences.set_preference(_build_preference_key(project), json.dumps(fields))


def load_view_state(project: Project) -> ReviewViewState:
    """Return the view state stored for `project`, or a default if there is no valid one.

    The default sorts by descending usage count if the documents proposed the entire list.
    """
    try:
        stored_json = preferences.get_preference(_build_preference_key(project), "")
        text, flags, order, is_descending, item_id, was_undecided = json.loads(stored_json)
        queue_filter = QueueFilter(
            text, QueueFlags(flags) if flags else None, order=QueueOrder(order), is_descending=is_descending
        )
    except ValueError:  # never opened by this user, or stored by a release with another format
        usage_count_filter = QueueFilter(order=QueueOrder.USAGE_COUNT, is_descending=True)
        return ReviewViewState(usage_count_filter) if is_list_fully_proposed(project) else ReviewViewState()
    return ReviewViewState(queue_filter, item_id, was_undecided)


def _build_preference_key(project: Project) -> str:
    """Return the preference key of the project's view state, which contains a hash of its id."""
    return f"places/{sha256(project.id.encode()).hexdigest()[:32]}"
