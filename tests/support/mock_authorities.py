"""Mock authority services, which respond as their documentation describes, over model-written records."""

import re
from typing import NamedTuple

from tests.support.loopback_server import MockResponse
from tests.support.mock_services import normalize_words


class MockAuthorityRecord(NamedTuple):
    """An entity that every mock authority has a record for."""

    name: str
    short_form: str
    entity_type: str = "body"
    variant: str = ""
    description: str = "a made-up thing"
    marc_key: str = ""


MOCK_AUTHORITY_RECORDS = [
    MockAuthorityRecord(
        "Ruritanian Library Association",
        "RLA",
        variant="Library Association of Ruritania",
        description="in Strelsau",
    ),
    MockAuthorityRecord("Ruritanian Lace Alliance", "RLA", description="a trade body"),
    MockAuthorityRecord("Relay League of Amateurs", "RLAM"),
    MockAuthorityRecord(
        "Zenda Congress on Indexing", "ZCI", "meeting", marc_key="1112 $aZenda Congress on Indexing"
    ),
    MockAuthorityRecord("Interlibrary loans", "ILL", "topic"),
    MockAuthorityRecord(
        "Ruritania. Office of Loans",
        "OOL",
        marc_key="1101 $aRuritania.$bOffice of Loans",
    ),
]


def _build_claim(value, rank="normal"):
    return {"mainsnak": {"snaktype": "value", "datavalue": {"value": value}}, "rank": rank}


def _build_wikidata_item(index, authority):
    classes = {"body": "Q43229", "meeting": "Q2020153", "topic": "Q151885", "page": "Q4167410"}
    classes["article"] = "Q13442814"
    claims = {
        "P31": [_build_claim({"id": classes[authority.entity_type]})],
        "P227": [_build_claim(f"900000{index}-1"), _build_claim("1111111-1", "deprecated")],
        "P244": [{"mainsnak": {"snaktype": "somevalue"}, "rank": "normal"}],
    }
    aliases = [
        {"language": "en", "value": name} for name in (authority.short_form, authority.variant) if name
    ]
    return {
        "id": f"Q90{index}",
        "labels": {"en": {"language": "en", "value": authority.name}},
        "descriptions": {"en": {"language": "en", "value": authority.description}},
        "aliases": {"en": aliases} if aliases else [],
        "claims": claims
        | ({"P279": [_build_claim({"id": "Q1"})]} if authority.entity_type == "topic" else {}),
    }


_WIKIDATA_RECORDS = (*MOCK_AUTHORITY_RECORDS, MockAuthorityRecord("RLA", "", "page", "Disambiguation of RLA"))


def handle_wikidata_request(request, authorities=_WIKIDATA_RECORDS):
    """Respond as Wikidata's API. Its search matches the start of a label or alias, in any case."""
    params = request.params
    items = {f"Q90{index}": (index, authority) for index, authority in enumerate(authorities)}
    if params["action"] == "wbgetentities":
        ids = params["ids"].split("|")
        if len(ids) > 50:
            return {"error": {"code": "toomanyvalues", "info": "The limit is 50."}}
        return {"entities": {key: _build_wikidata_item(*items[key]) for key in ids}, "success": 1}
    if not params.keys() >= {"search", "language"}:
        return {"error": {"code": "missingparam", "info": "A parameter must be set."}}
    hits = []
    for key, (_, authority) in items.items():
        names = [("label", authority.name), ("alias", authority.short_form), ("alias", authority.variant)]
        for match_type, text in [
            typed_name for typed_name in names if typed_name[1].lower().startswith(params["search"].lower())
        ][:1]:
            hits.append(
                {
                    "id": key,
                    "label": authority.name,
                    "match": {"type": match_type, "language": "en", "text": text},
                }
            )
    return {"search": hits[: min(int(params.get("limit", 7)), 50)], "success": 1}


def handle_loc_request(request):
    """Respond as id.loc.gov's suggest2, where one label must contain every word of the query.

    Name records write their acronyms with full stops, or with a qualifier.
    """
    if not (path := re.fullmatch(r".*/authorities/(names|subjects)/suggest2", request.path)):
        return MockResponse("<html>Not found</html>", 404)
    hits = []
    query_words = set(normalize_words(request.params["q"]).split())
    for index, authority in enumerate(MOCK_AUTHORITY_RECORDS):
        is_subject = authority.entity_type == "topic"
        short_label = (
            f"{authority.short_form} (Organization)" if index % 2 else f"{'.'.join(authority.short_form)}."
        )
        variants = [
            *filter(
                None,
                [f"{authority.short_form} (Libraries)" if is_subject else short_label, authority.variant],
            )
        ]
        matching = [
            label
            for label in (authority.name, *variants)
            if query_words <= set(normalize_words(label).split())
        ]
        if matching and is_subject == (path[1] == "subjects"):
            token = f"{'sh' if is_subject else 'n'}9900000{index}"
            key = authority.marc_key or f"{'150  ' if is_subject else '1102 '}$a{authority.name}"
            more = {
                "variantLabels": variants,
                "marcKeys": [key],
                "sources": [f"found : {authority.description}"],
            }
            hits.append(
                {
                    "uri": f"http://id.loc.gov/authorities/{path[1]}/{token}",
                    "token": token,
                    "aLabel": authority.name,
                    "vLabel": "" if matching[0] == authority.name else matching[0],
                    "more": more,
                }
            )
    return {
        "q": request.params["q"],
        "count": len(hits),
        "hits": hits[: int(request.params.get("count", 10))],
    }


def handle_gnd_request(request):
    """Respond as lobid's GND search, to an Elasticsearch query string of phrases in named fields."""
    clause_regex = r'(\w+):"([^"\\]*)"(?:\^\d+)?'
    if (
        not re.fullmatch(f"{clause_regex}(?: OR {clause_regex})*", request.params["q"])
        or request.params["format"] != "json"
    ):
        return MockResponse("<html>Bad request</html>", 400)
    members = []
    for index, authority in enumerate(MOCK_AUTHORITY_RECORDS):
        gnd_type = {"body": "CorporateBody", "meeting": "ConferenceOrEvent", "topic": "SubjectHeading"}[
            authority.entity_type
        ]
        record = {
            "id": f"https://d-nb.info/gnd/900000{index}-1",
            "gndIdentifier": f"900000{index}-1",
            "type": ["AuthorityResource", gnd_type],
            "preferredName": authority.name,
            "variantName": [
                *filter(None, [authority.variant, authority.short_form * (authority.entity_type == "topic")])
            ],
            "definition": [authority.description],
        }
        if authority.entity_type != "topic":
            record[f"abbreviatedNameForThe{gnd_type}"] = [authority.short_form]
        clauses = re.findall(clause_regex, request.params["q"])
        if any(
            normalize_words(phrase) in normalize_words(str(record.get(field, "")))
            for field, phrase in clauses
        ):
            members.append(record)
    return {"totalItems": len(members), "member": members[: int(request.params.get("size", 10))]}


def handle_ror_authority_request(request):
    """Respond as ROR's search for one quoted phrase, over the records of organizations."""
    phrase = re.fullmatch(r'"(.*)"', request.params["query"])[1]
    items = [
        {
            "id": f"https://ror.org/0abcdef0{index}",
            "names": [
                {"value": authority.short_form, "types": ["acronym"], "lang": None},
                {"value": authority.name, "types": ["ror_display", "label"], "lang": "en"},
                *(
                    [{"value": authority.variant, "types": ["alias"], "lang": "en"}]
                    if authority.variant
                    else []
                ),
            ],
            "locations": [{"geonames_details": {"name": authority.description, "country_name": "Ruritania"}}],
        }
        for index, authority in enumerate(MOCK_AUTHORITY_RECORDS)
        if authority.entity_type == "body"
        and any(
            normalize_words(phrase) in normalize_words(name) for name in (*authority[:2], authority.variant)
        )
    ]
    return {"number_of_results": len(items), "items": items}


AUTHORITY_HANDLERS = {
    "wikidata": handle_wikidata_request,
    "loc": handle_loc_request,
    "gnd": handle_gnd_request,
    "ror": handle_ror_authority_request,
}
