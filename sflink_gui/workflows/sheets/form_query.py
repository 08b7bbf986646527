"""Read-only queries on the short forms and meanings in the list."""

from collections import Counter
from collections.abc import Sequence

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.records import Form, FormKind, MeaningMetadata
from sflink_gui.text.cleaning import clean_text
from sflink_gui.workflows.decisions import require_form
from sflink_gui.workflows.project import Project


def require_form_by_exact_name(project: Project, kind: FormKind, text: str) -> Form:
    """Return the one form of `kind` named `text`. Raise UserError if unknown, a variant or ambiguous."""
    form = require_form(project, kind, text)
    name = form.text.casefold()
    if name != clean_text(text).casefold():
        raise UserError(f"“{text}” is a variant of “{form.text}”. Give that name instead.")
    homonyms = project.forms.get_meanings_with_name(form.text) if kind is FormKind.LONG else ()
    if sum(meaning.is_active and meaning.text.casefold() == name for meaning in homonyms) > 1:
        raise UserError(
            f"Several meanings are called “{form.text}”. Correct the one you mean in the List tab."
        )
    return form


def require_meaning(project: Project, name_or_identifier: str) -> Form:
    """Return the one meaning with this name or else identifier. Raise UserError for none or several."""
    text = clean_text(name_or_identifier)
    meanings = [meaning for meaning in project.forms.get_meanings_with_name(text) if meaning.is_active]
    meanings = meanings or project.forms.get_meanings_by_identifier(text)
    if len(meanings) == 1:
        return Form(meanings[0].id, FormKind.LONG, meanings[0].text)
    metadata_by_id = project.forms.get_metadata(meaning.id for meaning in meanings)
    identifiers = sorted(
        str(identifier) for metadata in metadata_by_id.values() for identifier in metadata.identifiers
    )
    if identifiers:
        raise UserError(
            f"Several meanings go by “{text}”. Give an identifier instead: {', '.join(identifiers)}."
        )
    raise UserError(f"“{text}” is not one of this project's long forms.")


def get_meaning_metadata(project: Project, form: Form) -> MeaningMetadata:
    """Return the type, language, variants and identifiers of the meaning `form`, which may all be empty."""
    return project.forms.get_metadata([form.id]).get(form.id, MeaningMetadata())


def get_meaning_uuid(project: Project, form: Form) -> str:
    """Return the uuid of a long form's meaning, or "" for a short form."""
    return project.forms.get_meaning(form.id).uuid if form.kind is FormKind.LONG else ""


def get_homonym_metadata(project: Project, forms: Sequence[Form]) -> dict[int, MeaningMetadata]:
    """Return, by id, the metadata of the long forms in `forms` that share their name with another of them."""
    long_forms = [form for form in forms if form.kind is FormKind.LONG]
    name_counts = Counter(form.text.casefold() for form in long_forms)
    return project.forms.get_metadata(form.id for form in long_forms if name_counts[form.text.casefold()] > 1)


def count_forms(project: Project, *kinds: FormKind) -> int:
    """Return the number of active forms of `kinds`, or of both kinds if none is given."""
    return sum(map(project.forms.count_forms, kinds or FormKind))


def get_active_forms(project: Project, kind: FormKind) -> list[Form]:
    """Return all forms of `kind` that are currently in the list."""
    return project.forms.get_active_forms(kind)


def find_form(project: Project, kind: FormKind, text: str) -> Form | None:
    """Return the active form of `kind` that matches `text`, or None. A long form also matches by variant."""
    return project.forms.find_form(kind, text)


def search_forms(project: Project, kind: FormKind, text: str, limit: int = -1) -> list[Form]:
    """Return up to `limit` (-1 for all) active forms with every word of `text`, prefix matches first."""
    return project.forms.search_forms(kind, text, limit)
