"""Wikidata. One request finds the items that have a name, and a second fetches their statements."""

import re
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, override

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import Identifier, MeaningMetadata, MeaningType
from sflink_gui.domain.references import ReferenceRecord, build_lookup_key
from sflink_gui.domain.search import Phrase, Query, SearchLimits, ServiceKind, ServiceSetting
from sflink_gui.readers.identifiers import parse_identifiers
from sflink_gui.sources.web.authority import MAX_ENTRIES_PER_LOOKUP, AuthoritySource
from sflink_gui.sources.web.base import build_request_settings, require_result_list
from sflink_gui.sources.web.messages import HttpRequest
from sflink_gui.sources.web.services.mediawiki import CONTACT_SETTING, MediaWikiSource
from sflink_gui.sources.web.snippets import to_single_line
from sflink_gui.sources.web.url_policy import get_origin

_MAX_HITS = 50
_MAX_HITS_FOR_NAME = 7  # an item's statements can be a megabyte long
_MULTILINGUAL_CODE = "mul"  # Wikidata's code for a name that is the same in every language

_INSTANCE_OF_PROPERTY = "P31"
_SHORT_NAME_PROPERTY = "P1813"
_SCHEMES_BY_PROPERTY = {
    "P244": "lc",
    "P227": "gnd",
    "P6782": "ror",
    "P214": "viaf",
    "P213": "isni",
    "P236": "issn",
}
# Instances of these classes are never meanings.
_EXCLUDED_CLASSES = {
    # Wikimedia's disambiguation pages, categories, templates and lists.
    *("Q4167410", "Q22808320", "Q4167836", "Q11266439", "Q13406463"),
    # Family names, and given names: any, male, female and unisex.
    *("Q101352", "Q202444", "Q12308941", "Q11879590", "Q3409032"),
    # Scholarly articles, whose titles are often just the name of their subject.
    "Q13442814",
}
# Classes (Q) that an item is an instance of, and properties (P) that it has. The first matching type applies.
_INDICATORS_BY_TYPE = {
    MeaningType.PERSON: {"Q5"},
    # Academic conference, conference series, convention.
    MeaningType.MEETING: {"Q2020153", "Q47258130", "Q625994"},
    # Journal, magazine, newspaper, book, literary work, film; an ISSN.
    MeaningType.TITLE: {"Q5633421", "Q41298", "Q11032", "Q571", "Q7725634", "Q11424", "P236"},
    # Country, sovereign state, city; an ISO 3166 code.
    MeaningType.PLACE: {"Q6256", "Q3624078", "Q515", "P297", "P300"},
    # Organisation, business, non-profit, agency, university, institute, library, party;
    # headquarters, a legal form, a ROR id.
    MeaningType.BODY: {
        *("Q43229", "Q4830453", "Q163740", "Q327333", "Q3918", "Q31855", "Q7075", "Q7278"),
        *("P159", "P1454", "P6782"),
    },
    # A subclass of something.
    MeaningType.TOPIC: {"P279"},
}


class WikidataSource(AuthoritySource, MediaWikiSource):
    """The entity search and entity data APIs of Wikidata."""

    KIND = ServiceKind(
        "wikidata",
        "Wikidata",
        purpose_text="Meanings of well-known acronyms of every field, in any language, each with a "
        "description and its identifiers in other authority files. Free, with no account.",
        limits_text="A look-up takes up to two calls. About one call a second if you give a contact address, "
        "and ten a minute if you do not, shared with Wikipedia.",
        default_url="https://www.wikidata.org/w/api.php",
        settings=(
            CONTACT_SETTING,
            ServiceSetting("language", "Language", "en", "Of the names: a code such as en, fr, de or da"),
            *build_request_settings("1"),
        ),
    )
    LIMITS = SearchLimits(max_results=_MAX_HITS, max_characters=250, seconds_per_call=0.5)

    @classmethod
    @override
    def resolve_endpoint(cls, url: str, settings: dict[str, str], user_settings: Mapping[str, str]) -> str:
        """Return the URL of api.php, after normalizing and validating the "language" setting."""
        language = settings["language"].lower() or "en"
        if not re.fullmatch(r"[a-z]{2,3}(-[a-z]+)*", language):
            raise UserError(f"“{language}” is not a language code. Use a code such as en, fr or da.")
        settings["language"] = language
        return url if url.endswith("/api.php") else f"{get_origin(url)}/w/api.php"

    @property
    @override
    def max_calls_per_lookup(self) -> int:
        """Return 2: one call searches for the items, and another fetches their data."""
        return 2

    @override
    def build_request(self, query: Query) -> HttpRequest:
        """Build a wbsearchentities item search for the query's one phrase in the configured language."""
        (phrase,) = query.phrases
        language = self.settings["language"]
        return self._build_api_request(
            "wbsearchentities",
            search=phrase.text,
            language=language,
            uselang=language,
            type="item",
            limit=_MAX_HITS if phrase.is_short_form else _MAX_HITS_FOR_NAME,
        )

    @override
    def lookup_phrase(self, phrase: Phrase, progress: Progress) -> list[ReferenceRecord]:
        """Search for the items named `phrase`, and then fetch their data in a second request."""
        matched_names = self.client.fetch_json(
            lambda: self.build_request(Query((phrase,))), partial(self._parse_search_hits, phrase), progress
        )
        if not matched_names:
            return []
        request = self._build_api_request(
            "wbgetentities",
            ids="|".join(matched_names),
            props="labels|descriptions|aliases|claims",
            languages="|".join(self._languages),
        )
        return self.client.fetch_json(
            lambda: request, partial(self.parse_records, matched_names=matched_names), progress
        )

    @override
    def parse_records(
        self, data: Any, matched_names: Mapping[str, str] | None = None
    ) -> list[ReferenceRecord]:
        """Return the records in a wbgetentities response.

        `matched_names` maps each item id, in search order, to the name by which the search found it.
        """
        self.raise_for_api_error(data)
        items = data["entities"]
        records = [
            self._parse_record(items[item_id], matched_name)
            for item_id, matched_name in (matched_names or dict.fromkeys(items, "")).items()
            if "missing" not in items[item_id]
        ]
        return [record for record in records if record]

    @property
    def _languages(self) -> list[str]:
        """The language codes to request, in order of preference: the configured one, "mul" and English."""
        return list(dict.fromkeys([self.settings["language"], _MULTILINGUAL_CODE, "en"]))

    def _build_api_request(self, action: str, **params: str | int) -> HttpRequest:
        """Return a GET request for the API module `action`, which asks for JSON."""
        # `maxlag` is omitted, since on Wikidata it includes the lag of the query service.
        return HttpRequest(
            self.url, {"action": action, **params, "format": "json"}, {"User-Agent": self.user_agent}
        )

    def _parse_search_hits(self, phrase: Phrase, data: Any) -> dict[str, str]:
        """Return the matched name by item id, for up to MAX_ENTRIES_PER_LOOKUP hits of wbsearchentities.

        For a short form, omit the names that merely begin with it, with which the service pads its results.
        """
        self.raise_for_api_error(data)
        hits = [
            (to_single_line(hit["id"]), to_single_line(hit["match"]["text"]))
            for hit in require_result_list(data["search"])
        ]
        if phrase.is_short_form:
            key = build_lookup_key(phrase.text)
            hits = [(item_id, name) for item_id, name in hits if build_lookup_key(name) == key]
        return dict(hits[:MAX_ENTRIES_PER_LOOKUP])

    def _parse_record(self, item: Any, matched_name: str) -> ReferenceRecord | None:
        """Convert a Wikidata item to a record, or None if its class is excluded or it has no usable label."""
        claims = dict(item.get("claims", {}))  # PHP serializes an empty map as a list
        classes = {value["id"] for value in _get_claim_values(claims, _INSTANCE_OF_PROPERTY)}
        labels = self._get_localized_values(item, "labels")
        if classes & _EXCLUDED_CLASSES or not labels:
            return None
        language = to_single_line(labels[0]["language"])
        name_languages = (language, self.settings["language"], _MULTILINGUAL_CODE)
        short_names = _get_claim_values(claims, _SHORT_NAME_PROPERTY)
        aliases = [
            alias for alias_list in self._get_localized_values(item, "aliases") for alias in alias_list
        ]
        descriptions = self._get_localized_values(item, "descriptions")
        return self.build_entry(
            heading=labels[0]["value"],
            acronyms=[name["text"] for name in short_names if name["language"] in name_languages],
            other_names=[
                *(alias["value"] for alias in aliases if alias["language"] in name_languages),
                matched_name,
            ],
            metadata=MeaningMetadata(
                _infer_meaning_type(classes | claims.keys()),
                None if language == _MULTILINGUAL_CODE else language,
                identifiers=_extract_identifiers(to_single_line(item["id"]), claims),
            ),
            summary=[description["value"] for description in descriptions[:1]],
            url=f"https://www.wikidata.org/wiki/{item['id']}",
        )

    def _get_localized_values(self, item: Any, field: str) -> list[Any]:
        """Return the values of `item[field]`, such as its labels, for `_languages` in order of preference."""
        values_by_language = dict(item.get(field, {}))
        return [
            values_by_language[language] for language in self._languages if language in values_by_language
        ]


def _infer_meaning_type(class_and_property_ids: set[str]) -> MeaningType | None:
    """Return the first type in _INDICATORS_BY_TYPE that an item's classes or properties indicate, or None."""
    for meaning_type, indicators in _INDICATORS_BY_TYPE.items():
        if class_and_property_ids & indicators:
            return meaning_type
    return None


def _extract_identifiers(item_id: str, claims: Mapping[str, Sequence[Any]]) -> tuple[Identifier, ...]:
    """Return the item's Wikidata identifier, followed by the distinct external identifiers in `claims`."""
    identifiers = [Identifier("wikidata", item_id)]
    for property_id, scheme in _SCHEMES_BY_PROPERTY.items():
        for value in _get_claim_values(claims, property_id):
            identifiers += parse_identifiers(scheme, to_single_line(value))
    return tuple(dict.fromkeys(identifiers))


def _get_claim_values(claims: Mapping[str, Sequence[Any]], property_id: str) -> list[Any]:
    """Return the values of `property_id`, omitting deprecated (known wrong) and valueless statements."""
    snaks = [claim["mainsnak"] for claim in claims.get(property_id, ()) if claim.get("rank") != "deprecated"]
    return [snak["datavalue"]["value"] for snak in snaks if "datavalue" in snak]
