"""The Gemeinsame Normdatei, the authority file of German-speaking libraries, through lobid."""

from collections.abc import Mapping
from typing import Any, override

from sflink_gui.domain.records import MeaningMetadata, MeaningType
from sflink_gui.domain.references import ReferenceRecord
from sflink_gui.domain.search import Query, SearchLimits, ServiceKind
from sflink_gui.readers.identifiers import parse_identifier_uri, parse_identifiers
from sflink_gui.sources.web.authority import AuthoritySource
from sflink_gui.sources.web.base import build_request_settings, require_result_list
from sflink_gui.sources.web.messages import HttpRequest
from sflink_gui.sources.web.snippets import to_single_line

_MAX_HITS = 50
_ABBREVIATION_FIELDS = tuple(
    f"abbreviatedNameForThe{entity_class}"
    for entity_class in ("CorporateBody", "ConferenceOrEvent", "Work", "PlaceOrGeographicName")
)
# The first match applies. A state is both a place and a body, and its heading is that of a place.
_MEANING_TYPES_BY_CLASS = {
    "PlaceOrGeographicName": MeaningType.PLACE,
    "ConferenceOrEvent": MeaningType.MEETING,
    "CorporateBody": MeaningType.BODY,
    "Work": MeaningType.TITLE,
    "Person": MeaningType.PERSON,
    "SubjectHeading": MeaningType.TOPIC,
}
_SUMMARY_FIELDS = (
    *("broaderTermInstantial", "placeOfBusiness", "placeOfConferenceOrEvent", "dateOfConferenceOrEvent"),
    *("definition", "biographicalOrHistoricalInformation"),
)


class GndSource(AuthoritySource):
    """The GND search API of lobid.org."""

    KIND = ServiceKind(
        "gnd",
        "GND",
        purpose_text="Bodies, meetings, works and subjects, as libraries in Germany, Austria and Switzerland "
        "name them, with their identifiers in other authority files. Free, with no account, from lobid.org.",
        limits_text="One look-up in two seconds. Subjects are in German.",
        default_url="https://lobid.org/gnd/search",
        settings=build_request_settings("0.5"),
    )
    LIMITS = SearchLimits(max_results=_MAX_HITS, max_characters=300, seconds_per_call=0.3)

    @classmethod
    @override
    def resolve_endpoint(cls, url: str, settings: dict[str, str], user_settings: Mapping[str, str]) -> str:
        """Return `url` completed to end in /gnd/search, ignoring the settings."""
        return url.removesuffix("/search").removesuffix("/gnd") + "/gnd/search"

    @override
    def build_request(self, query: Query) -> HttpRequest:
        """Build a name search for one phrase, boosting abbreviation or preferred name matches."""
        (phrase,) = query.phrases
        # The boost ranks these matches above the many names that merely contain the word.
        boosted_fields = _ABBREVIATION_FIELDS if phrase.is_short_form else ("preferredName",)
        other_fields = ("variantName", "preferredName") if phrase.is_short_form else ("variantName",)
        clauses = [f'{field}:"{phrase.text}"^10' for field in boosted_fields]
        clauses += [f'{field}:"{phrase.text}"' for field in other_fields]
        return HttpRequest(self.url, {"q": " OR ".join(clauses), "size": _MAX_HITS, "format": "json"})

    @override
    def parse_records(self, data: Any) -> list[ReferenceRecord]:
        """Return a reference record for each entry in the response's `member` list."""
        members = require_result_list(data["member"], data.get("totalItems"))
        return [self._parse_record(member) for member in members]

    def _parse_record(self, member: Any) -> ReferenceRecord:
        """Convert one GND record in lobid's JSON to a reference record."""
        meaning_type = next(
            (
                meaning_type
                for name, meaning_type in _MEANING_TYPES_BY_CLASS.items()
                if name in member["type"]
            ),
            None,
        )
        same_as_uris = [link["id"] for link in member.get("sameAs", ())]
        # GND numbers under sameAs belong to records that were merged into this one.
        external_identifiers = [
            identifier
            for identifier in map(parse_identifier_uri, same_as_uris)
            if identifier and identifier.scheme != "gnd"
        ]
        gnd_identifiers = parse_identifiers("gnd", to_single_line(member["gndIdentifier"]))
        identifiers = tuple(dict.fromkeys([*gnd_identifiers, *external_identifiers]))
        language = "de" if meaning_type is MeaningType.TOPIC else None
        summary_values = [value for field in _SUMMARY_FIELDS for value in member.get(field, ())]
        return self.build_entry(
            heading=member["preferredName"],
            acronyms=[acronym for field in _ABBREVIATION_FIELDS for acronym in member.get(field, ())],
            other_names=member.get("variantName", ()),
            metadata=MeaningMetadata(meaning_type, language, identifiers=identifiers),
            summary=[value.get("label") if isinstance(value, dict) else value for value in summary_values],
            url=member["id"],
        )
