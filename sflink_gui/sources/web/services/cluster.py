"""The base class of Solr and OpenSearch: user-configured field names, and checks that those fields exist."""

import re
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, override

from sflink_gui.domain.errors import SourceStoppedError, UserError
from sflink_gui.domain.phrase_matching import get_surface_forms
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.search import Phrase, SearchResult, ServiceSetting
from sflink_gui.sources.web.base import WebSource
from sflink_gui.sources.web.query_syntax import strip_query_syntax
from sflink_gui.sources.web.snippets import FRAGMENT_SEPARATOR, strip_markup

FRAGMENT_CHARACTERS = 400
MAX_FRAGMENTS = 3
FIELD_SETTINGS = (
    ServiceSetting("text_field", "Text field", "text", "The field to search. Separate several with commas"),
    ServiceSetting("title_field", "Title field", "title", "Leave empty if there is none"),
    ServiceSetting(
        "url_field",
        "Link field",
        "url",
        "The field with a document's web address. Leave empty if there is none",
    ),
    ServiceSetting("user", "User name", hint="Only if the server asks for a password"),
)
_FIELD_NAME_PATTERN = re.compile(r"[\w@][\w.@-]*")
_MAX_PHRASE_VARIANTS = 5  # times phrases, times fields, should stay under the servers' limit of 1,024 clauses
_SAMPLE_SIZE = 100


class ClusterSource(WebSource):
    """An institution's search server, whose text, title and URL fields the user configures."""

    MAY_BE_SELF_HOSTED = True

    @classmethod
    @override
    def resolve_endpoint(cls, url: str, settings: dict[str, str], user_settings: Mapping[str, str]) -> str:
        """Return `url` unchanged. Raise UserError if a field setting is not a valid field name."""
        text_fields = _split_field_names(settings["text_field"]) or [""]
        other_fields = [
            value for name, value in settings.items() if name.endswith("_field") and name != "text_field"
        ]
        for field in (*text_fields, *filter(None, other_fields)):
            if not _FIELD_NAME_PATTERN.fullmatch(field):
                raise UserError(
                    f"“{field}” is not the name of a field. Ask who runs the server for the names."
                )
        return url

    @property
    def text_fields(self) -> list[str]:
        """The fields from which snippets are taken."""
        return _split_field_names(self.settings["text_field"])

    @property
    def searched_fields(self) -> list[str]:
        """The title field, if any, and the text fields, without duplicates."""
        return list(dict.fromkeys(filter(None, (self.settings["title_field"], *self.text_fields))))

    @property
    def display_fields(self) -> list[str]:
        """Whichever of the title and URL fields are configured."""
        return list(filter(None, (self.settings["title_field"], self.settings["url_field"])))

    @abstractmethod
    def sample_documents(
        self, required_field: str, fields: Sequence[str], limit: int, progress: Progress
    ) -> list[Any]:
        """Fetch the stored `fields` of up to `limit` documents in which `required_field` is indexed."""

    @override
    def prepare_search(self, progress: Progress) -> None:
        """Raise SourceStoppedError unless each text field has a stored value in a sample document."""
        # A server may answer a search of a misspelt field with zero results instead of an error.
        for field in self.text_fields:
            if not _has_field_value(self.sample_documents(field, [field], 1, progress), field):
                raise SourceStoppedError(
                    f"No document in {self.name} has stored text in a field named “{field}”. "
                    "Check the text field (text_field)."
                )

    @override
    def run_test_search(self, progress: Progress) -> str:
        """Raise UserError if no sampled document has the title or URL field. Then run the test search."""
        documents = self.sample_documents(self.text_fields[0], self.display_fields, _SAMPLE_SIZE, progress)
        for setting_name, label in (("title_field", "title"), ("url_field", "link")):
            field = self.settings[setting_name]
            if field and not _has_field_value(documents, field):
                raise UserError(
                    f"The documents in {self.name} have no field named “{field}”. "
                    f"Correct the {label} field ({setting_name}), or leave it empty."
                )
        return super().run_test_search(progress)

    def parse_document(self, document: Any, highlights: Any) -> SearchResult:
        """Build a result from a hit's stored fields and its highlighted fragments, both keyed by field."""
        fragments = [fragment for field in self.text_fields for fragment in highlights.get(field, [])]
        title = _get_field_value(document, self.settings["title_field"])
        url = _get_field_value(document, self.settings["url_field"])
        snippet = FRAGMENT_SEPARATOR.join(filter(None, map(strip_markup, fragments)))
        return self.build_result(title, snippet, url)


def get_phrase_variants(phrase: Phrase) -> list[str]:
    """Return the lowercase text of `phrase` and of its first few variants, such as OPACs or G.P.O.

    Linkers recognize these variants, and searching for them costs a cluster little.
    """
    is_acronym = phrase.is_short_form and re.fullmatch("[A-Z]{2,6}", phrase.text)
    dotted_forms = [".".join(phrase.text)] if is_acronym else []
    variants = (phrase.text, *dotted_forms, *map(strip_query_syntax, get_surface_forms(phrase)))
    return list(dict.fromkeys(variant.lower() for variant in variants))[:_MAX_PHRASE_VARIANTS]


def _split_field_names(text: str) -> list[str]:
    """Split `text` at commas and whitespace."""
    return text.replace(",", " ").split()


def _has_field_value(documents: Sequence[Any], field: str) -> bool:
    """Return whether any of `documents` has a value for `field`."""
    return any(_get_field_value(document, field) is not None for document in documents)


def _get_field_value(document: Any, field: str) -> Any:
    """Return the value of `field` in a JSON document, or None. For a list, return its items' values.

    A dotted name may be a literal key, a path through nested objects, or a subfield such as title.english.
    """
    if isinstance(document, list):
        values = (_get_field_value(item, field) for item in document)
        return [value for value in values if value is not None] or None
    if not isinstance(document, dict):
        return document
    parent_name, dot, child_name = field.partition(".")
    if field in document or not dot:
        return document.get(field)
    return _get_field_value(document.get(parent_name), child_name)
