"""The Library of Congress's name authority file and subject headings, at id.loc.gov."""

import re
from collections.abc import Mapping
from functools import partial
from typing import Any, override

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.iterables import iter_round_robin
from sflink_gui.domain.marc_headings import MarcHeading, pack_headings
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import MeaningMetadata, MeaningType
from sflink_gui.domain.references import ReferenceRecord
from sflink_gui.domain.search import Phrase, Query, SearchLimits, ServiceKind, ServiceSetting
from sflink_gui.readers.identifiers import parse_identifiers
from sflink_gui.sources.web.authority import AuthoritySource
from sflink_gui.sources.web.base import build_request_settings, require_result_list
from sflink_gui.sources.web.messages import HttpRequest
from sflink_gui.sources.web.snippets import to_single_line

_AUTHORITY_FILES_BY_SETTING = {"both": ("names", "subjects"), "names": ("names",), "subjects": ("subjects",)}
_MAX_HITS = 100
_INITIALISM_PATTERN = re.compile(r"[A-Z]{2,8}")
_MEANING_TYPES_BY_RDF_TYPE = {
    "NameTitle": MeaningType.TITLE,
    "Title": MeaningType.TITLE,
    "CorporateName": MeaningType.BODY,
    "ConferenceName": MeaningType.MEETING,
    "Geographic": MeaningType.PLACE,
    "PersonalName": MeaningType.PERSON,
    "Topic": MeaningType.TOPIC,
}


class LibraryOfCongressSource(AuthoritySource):
    """The suggest2 API of id.loc.gov."""

    KIND = ServiceKind(
        "loc",
        "Library of Congress",
        purpose_text="The authorised headings of bodies, meetings, titles and subjects, as most "
        "English-language catalogues use them. Free, with no account.",
        limits_text="A look-up takes up to three calls, at one a second. A record is found only if it lists "
        "the acronym among its variants.",
        default_url="https://id.loc.gov/authorities",
        settings=(
            ServiceSetting("files", "Look in", "both", "names, subjects or both"),
            *build_request_settings("1"),
        ),
    )
    LIMITS = SearchLimits(max_results=_MAX_HITS, max_characters=500, seconds_per_call=0.5)

    @classmethod
    @override
    def resolve_endpoint(cls, url: str, settings: dict[str, str], user_settings: Mapping[str, str]) -> str:
        """Return the /authorities URL. Unless the user set "files", take that setting from the URL's path."""
        base_url, _, path = url.partition("/authorities")
        url_file = path.strip("/").partition("/")[0].removesuffix(".html")
        default_files = url_file if url_file in _AUTHORITY_FILES_BY_SETTING else "both"
        settings["files"] = user_settings.get("files", "").lower() or default_files
        if settings["files"] not in _AUTHORITY_FILES_BY_SETTING:
            raise UserError(
                f"The setting “files” must be names, subjects or both, and not “{settings['files']}”."
            )
        return f"{base_url}/authorities"

    @property
    @override
    def max_calls_per_lookup(self) -> int:
        """Return the number of searches for an acronym: one per authority file, and any dotted one."""
        return len(self._plan_searches(Phrase("LC", is_short_form=True)))

    @override
    def build_request(self, query: Query, authority_file: str = "names") -> HttpRequest:
        """Build a suggest2 keyword search of `authority_file` for the lowercased first phrase."""
        # In lower case, no word can be parsed as an operator.
        text = query.phrases[0].text.lower()
        return HttpRequest(
            f"{self.url}/{authority_file}/suggest2", {"q": text, "searchtype": "keyword", "count": _MAX_HITS}
        )

    @override
    def lookup_phrase(self, phrase: Phrase, progress: Progress) -> list[ReferenceRecord]:
        """Search each configured authority file, and return the records interleaved and deduplicated."""
        records_per_search = [
            self.client.fetch_json(
                partial(self.build_request, Query((Phrase(text),)), authority_file),
                self.parse_records,
                progress,
            )
            for authority_file, text in self._plan_searches(phrase)
        ]
        records_by_url: dict[str, ReferenceRecord] = {}
        for record in iter_round_robin(records_per_search):
            records_by_url.setdefault(record.url, record)
        return list(records_by_url.values())

    @override
    def parse_records(self, data: Any) -> list[ReferenceRecord]:
        """Return a record for each suggest2 hit, omitting withdrawn headings, which have no label."""
        # The count can exceed the hits by one, and a withdrawn heading has no label.
        hits = require_result_list(data["hits"], max(int(data["count"]) - 1, 0))
        return [self._parse_record(hit) for hit in hits if hit["aLabel"]]

    def _plan_searches(self, phrase: Phrase) -> list[tuple[str, str]]:
        """Return the (authority file, text) searches for `phrase`, including an acronym's dotted spelling."""
        authority_files = _AUTHORITY_FILES_BY_SETTING[self.settings["files"]]
        searches = [(authority_file, phrase.text) for authority_file in authority_files]
        # Older name records have A.P.I., which a search for the word API does not find.
        if "names" in authority_files and phrase.is_short_form and _INITIALISM_PATTERN.fullmatch(phrase.text):
            searches.append(("names", "".join(f"{letter}." for letter in phrase.text)))
        return searches

    def _parse_record(self, hit: Any) -> ReferenceRecord:
        """Convert one suggest2 hit to a reference record, retaining its MARC headings if it has them."""
        details = hit.get("more") or {}
        headings = [MarcHeading.from_packed(key, "$") for key in details.get("marcKeys", ())]
        main_heading = next(
            (heading for heading in headings if heading.tag.startswith("1") and heading.meaning_type), None
        )
        rdf_types = details.get("rdftypes", ())
        stated_type = next(
            (meaning_type for name, meaning_type in _MEANING_TYPES_BY_RDF_TYPE.items() if name in rdf_types),
            None,
        )
        identifiers = parse_identifiers("lc", to_single_line(hit["token"]))
        is_subject = any(identifier.value.startswith("sh") for identifier in identifiers)
        return self.build_entry(
            heading=hit["aLabel"],
            acronyms=(),
            other_names=[*details.get("variantLabels", ()), hit.get("vLabel")],
            metadata=MeaningMetadata(
                main_heading.meaning_type if main_heading else stated_type,
                "en" if is_subject else None,  # a name heading may be in any language
                identifiers=tuple(identifiers),
                heading=pack_headings(headings, main_heading.meaning_type) if main_heading else None,
            ),
            summary=to_single_line(details.get("sources", [])[:1]).removeprefix("found : "),
            url=hit["uri"],
        )
