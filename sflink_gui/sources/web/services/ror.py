"""The Research Organization Registry, whose records list an organization's names and acronyms."""

import re
from dataclasses import replace
from typing import Any, override
from urllib.parse import quote

from sflink_gui.domain.errors import SearchFailedError
from sflink_gui.domain.records import MeaningMetadata, MeaningType
from sflink_gui.domain.references import ReferenceRecord
from sflink_gui.domain.search import Query, SearchLimits, ServiceKind, ServiceSetting
from sflink_gui.readers.identifiers import parse_identifiers
from sflink_gui.sources.web.authority import AuthoritySource
from sflink_gui.sources.web.base import build_request_settings, require_result_list
from sflink_gui.sources.web.messages import HttpRequest, extract_error_message
from sflink_gui.sources.web.query_syntax import join_quoted
from sflink_gui.sources.web.snippets import to_single_line

_RESERVED_CHARACTER_PATTERN = re.compile(r"[-+=&|><!(){}\[\]^~:/]")


class RorSource(AuthoritySource):
    """Version 2 of ROR's organizations API."""

    KIND = ServiceKind(
        "ror",
        "ROR",
        purpose_text="Universities, institutes, funders and other research organisations, in many languages. "
        "Free, with no account.",
        limits_text="Organisations only, and one search in six seconds.",
        default_url="https://api.ror.org/v2/organizations",
        settings=(
            ServiceSetting(
                "client_id",
                "Client ID",
                hint="With one from ror.org you may make 6 calls a second",
                is_advanced=True,
            ),
            *build_request_settings("0.16"),
        ),
    )
    LIMITS = SearchLimits(max_results=20, max_phrases=5, max_characters=500, seconds_per_call=0.3)
    CACHE_VERSION = 1
    HAS_PHRASE_SEARCH = True

    @override
    def build_request(self, query: Query) -> HttpRequest:
        """Build a search for all or any of the escaped phrases, including inactive organizations."""
        texts = [_RESERVED_CHARACTER_PATTERN.sub(r"\\\g<0>", phrase.text) for phrase in query.phrases]
        if query.should_match_all:
            # The parameter "query" requires all phrases in one name, but an acronym is a separate name.
            params = {"query.advanced": join_quoted(texts, " AND ", "names.value:")}
        else:
            params = {"query": join_quoted(texts, " OR ")}
        # Acronym lists outlive organizations, so inactive ones are included.
        return HttpRequest(self.url, {**params, "all_status": "true"})

    @override
    def sign_request(self, request: HttpRequest) -> HttpRequest:
        """Return `request` with Client-Id as its only header, or unchanged if no client id is set."""
        client_id = quote(self.settings["client_id"])
        return replace(request, headers={"Client-Id": client_id}) if client_id else request

    @override
    def parse_records(self, data: Any) -> list[ReferenceRecord]:
        """Return the organizations not withdrawn; raise SearchFailedError if `data` reports errors."""
        if "errors" in data:
            raise SearchFailedError(f"{self.name} refused this search ({extract_error_message(data)}).")
        items = require_result_list(data["items"], data["number_of_results"])
        # A withdrawn record is a duplicate, or was created in error.
        return [self._parse_record(item) for item in items if item.get("status") != "withdrawn"]

    def _parse_record(self, item: Any) -> ReferenceRecord:
        """Convert a ROR organization to a record, with its types, location and status as the summary."""
        display_name, *other_names = sorted(
            item["names"], key=lambda name: "ror_display" not in name["types"]
        )
        identifiers = parse_identifiers("ror", item["id"])
        for external_id in item.get("external_ids", ()):
            if external_id["type"] in ("wikidata", "isni"):
                value = external_id.get("preferred") or to_single_line(external_id["all"])
                identifiers += parse_identifiers(external_id["type"], value)
        summary_parts = [", ".join(item.get("types", ())).capitalize()]
        if locations := [location["geonames_details"] for location in item.get("locations", ())]:
            location_names = [locations[0].get("name"), locations[0].get("country_name")]
            summary_parts.append(", ".join(filter(None, location_names)))
        if item.get("status", "active") != "active":
            summary_parts.append(item["status"])
        language = to_single_line(display_name.get("lang")) or None
        return self.build_entry(
            heading=display_name["value"],
            acronyms=[name["value"] for name in other_names if "acronym" in name["types"]],
            other_names=[name["value"] for name in other_names],
            metadata=MeaningMetadata(MeaningType.BODY, language, identifiers=tuple(identifiers)),
            summary=summary_parts,
            url=item["id"],
        )
