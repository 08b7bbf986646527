"""The registry of web services, in display order. To add one, write its module and list its class here."""

from sflink_gui.sources.web.base import WebSource
from sflink_gui.sources.web.services.europepmc import EuropePmcSource
from sflink_gui.sources.web.services.gnd import GndSource
from sflink_gui.sources.web.services.loc import LibraryOfCongressSource
from sflink_gui.sources.web.services.openalex import OpenAlexSource
from sflink_gui.sources.web.services.opensearch import OpenSearchSource
from sflink_gui.sources.web.services.ror import RorSource
from sflink_gui.sources.web.services.searxng import SearXngSource
from sflink_gui.sources.web.services.serpapi import SerpApiSource
from sflink_gui.sources.web.services.solr import SolrSource
from sflink_gui.sources.web.services.wikidata import WikidataSource
from sflink_gui.sources.web.services.wikipedia import WikipediaSource

SOURCE_CLASSES: dict[str, type[WebSource]] = {
    source_class.KIND.kind: source_class
    for source_class in (
        WikipediaSource,
        EuropePmcSource,
        OpenAlexSource,
        WikidataSource,
        LibraryOfCongressSource,
        GndSource,
        RorSource,
        SerpApiSource,
        SearXngSource,
        SolrSource,
        OpenSearchSource,
    )
}
