"""Mock search services, which respond in their documented formats, over a few model-written pages."""

import html
import json
import random
import re
import time

from tests.support.loopback_server import DROP_CONNECTION, MockResponse

MOCK_PAIRS = {
    "ILL": "interlibrary loan",
    "OPAC": "online public access catalog",
    "DOI": "digital object identifier",
    "LCSH": "Library of Congress Subject Headings",
    "ISSN": "International Standard Serial Number",
    "R&D": "research and development",
    "ÖNB": "Österreichische Nationalbibliothek",
    "OR": "operations research",
}
MOCK_DOCUMENTS = [
    {"title": f"Staff note {number}{letter}", "text": text, "url": f"https://example.org/{number}{letter}"}
    for number, (short_form, long_form) in enumerate(MOCK_PAIRS.items())
    for letter, text in {
        "a": f"New staff soon hear of the {long_form} ({short_form}), usually in <3 days.",
        "b": f"Questions about {short_form}, which stands for {long_form}, go to the front desk.",
    }.items()
]


def normalize_words(text):
    """Return the words of `text` in lower case, separated and surrounded by spaces."""
    words = re.findall(r"\w+", text.lower())
    return f" {' '.join(words)} "


def _find_documents(phrases, is_any, documents=MOCK_DOCUMENTS):
    combine = any if is_any else all
    return [
        document
        for document in documents
        if combine(normalize_words(phrase) in normalize_words(document["text"]) for phrase in phrases)
    ]


def _run_boolean_query(text, documents=MOCK_DOCUMENTS):
    """Return the `documents` with all the quoted phrases of `text`, or with any if it has an OR."""
    return _find_documents(re.findall(r'"([^"]*)"', text), " OR " in re.sub(r'"[^"]*"', "", text), documents)


def _highlight_acronym(document, tag):
    """Return the document's text as HTML, with each bracketed word wrapped in `tag`."""
    return re.sub(r"\((\S+)\)", rf"(<{tag}>\1</{tag.split()[0]}>)", html.escape(document["text"]))


def handle_wikipedia_request(request):
    """Respond as MediaWiki's search API with CirrusSearch."""
    documents = _run_boolean_query(request.params["srsearch"])[: int(request.params["srlimit"])]
    hits = [
        {"title": document["title"], "snippet": _highlight_acronym(document, 'span class="searchmatch"')}
        for document in documents
    ]
    site_info = {"extensions": [{"name": "CirrusSearch"}], "general": {"articlepath": "/wiki/$1"}}
    return {"query": {"searchinfo": {"totalhits": len(hits)}, "search": hits, **site_info}}


def handle_europepmc_request(request):
    """Respond as Europe PMC's search API."""
    articles = [
        {
            "source": "MED",
            "id": document["url"][-2:],
            "title": document["title"],
            "abstractText": f"<h4></h4>{document['text']}",
        }
        for document in _run_boolean_query(request.params["query"])
    ]
    return {"hitCount": len(articles), "resultList": {"result": articles}}


def handle_openalex_request(request):
    """Respond as OpenAlex's works API, which rejects more than three long phrases."""
    text = request.params["search.title_and_abstract.exact"]
    works = []
    if sum(len(phrase) > 80 for phrase in re.findall(r'"([^"]*)"', text)) > 3:
        return MockResponse(
            {"error": "Invalid query parameters error.", "message": "Too many long phrases."}, 400
        )
    for document in _run_boolean_query(text):
        index = {}
        for position, word in enumerate(document["text"].split()):
            index.setdefault(word, []).append(position)
        works.append(
            {"id": document["url"], "display_name": document["title"], "abstract_inverted_index": index}
        )
    return {"meta": {"count": len(works)}, "results": works}


def handle_ror_request(request):
    """Respond as ROR, which matches `query` against each name, and `query.advanced` against a record."""
    text = request.params.get("query.advanced") or request.params["query"]
    is_advanced = "query.advanced" in request.params
    if is_advanced and re.search(r"(?<!names\.value)(?<!\\):", text):
        return {"errors": ["string contains an illegal field name"]}

    def is_match(names):
        return _run_boolean_query(
            text, [{"text": name} for name in ([" 0 ".join(names)] if is_advanced else names)]
        )

    items = [
        {
            "id": f"https://ror.org/{number}",
            "names": [
                {"value": short_form, "types": ["acronym"]},
                {"value": long_form, "types": ["ror_display"]},
            ],
        }
        for number, (short_form, long_form) in enumerate(MOCK_PAIRS.items())
        if is_match([short_form, long_form])
    ]
    return {"number_of_results": len(items), "items": items}


def handle_serpapi_request(request):
    """Respond as SerpApi, which reports an empty result as an error."""
    pages = [
        {"title": document["title"], "snippet": document["text"], "link": document["url"]}
        for document in _run_boolean_query(request.params["q"])
    ]
    results = {"organic_results": pages} if pages else {"error": "No results."}
    return {"search_metadata": {"status": "Success"}, **results}


def handle_searxng_request(request):
    """Respond as SearXNG's JSON API."""
    pages = [
        {"title": document["title"], "content": document["text"], "url": document["url"]}
        for document in _run_boolean_query(request.params["q"])
    ]
    return {"results": pages, "unresponsive_engines": []}


def handle_searxng_request_with_limiter(request):
    """Respond as SearXNG with its limiter, which requires a browser's headers outside its pass_ip."""
    is_browser = "text/html" in request.headers.get("Accept", "") and "Accept-Language" in request.headers
    return handle_searxng_request(request) if is_browser else MockResponse("Too Many Requests", 429)


def handle_solr_request(request):
    """Respond as Solr's select handler, with highlighting."""
    text = request.params["q"]
    documents = _find_documents(re.findall(r'\("([^"]*)"', text), is_any=text.startswith("("))
    return {
        "response": {
            "docs": [
                {"id": document["url"], **document, "title": [document["title"]]} for document in documents
            ]
        },
        "highlighting": {
            document["url"]: {"text": [_highlight_acronym(document, "em")]} for document in documents
        },
    }


def handle_opensearch_request(request):
    """Respond as OpenSearch's _msearch API, with highlighting."""
    responses = []
    for line in request.body.splitlines()[1::2]:
        ((occur, clauses),) = json.loads(line)["query"].get("bool", {"must": []}).items()
        documents = _find_documents(
            [clause["dis_max"]["queries"][0]["multi_match"]["query"] for clause in clauses], occur == "should"
        )
        hits = [
            {"_source": document, "highlight": {"text": [_highlight_acronym(document, "em")]}}
            for document in documents
        ]
        responses.append({"status": 200, "hits": {"hits": hits}})
    return {"responses": responses}


SERVICE_HANDLERS = {
    "wikipedia": handle_wikipedia_request,
    "europepmc": handle_europepmc_request,
    "openalex": handle_openalex_request,
    "ror": handle_ror_request,
    "serpapi": handle_serpapi_request,
    "searxng": handle_searxng_request,
    "solr": handle_solr_request,
    "opensearch": handle_opensearch_request,
}


def inject_failures(handler, failure_rate=0.3, seed=4):
    """Return a handler that drops, delays, throttles or corrupts `failure_rate` of the responses."""
    rng = random.Random(seed)

    def delay_response(body):
        time.sleep(0.05)
        return body

    failures = [
        lambda body: DROP_CONNECTION,
        delay_response,
        lambda body: MockResponse("Slow down", 429, {"Retry-After": "0"}),
        lambda body: MockResponse("<html>Bad gateway</html>", 502),
        lambda body: "<html>Back soon</html>",
        lambda body: body[: len(body) // 2],
        lambda body: MockResponse(body[:9], headers={"Content-Length": len(body), "Connection": "close"}),
        lambda body: MockResponse(body, headers={"Content-Encoding": "gzip"}),
        lambda body: {},
    ]

    def handle_request(request):
        body = json.dumps(handler(request))
        return rng.choice(failures)(body) if rng.random() < failure_rate else body

    return handle_request
