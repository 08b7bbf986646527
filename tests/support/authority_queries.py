"""Shorthands for looking up records in an authority source, and for loading recorded responses."""

import json

from sflink_gui.domain.progress import Progress

ASSOCIATION_NAME = "Ruritanian Library Association"
# That association's identifier in each mock authority.
ASSOCIATION_IDENTIFIERS = {
    "wikidata": "wikidata:Q900",
    "loc": "lc:n99000000",
    "gnd": "gnd:9000000-1",
    "ror": "ror:0abcdef00",
}


def find_by_short_form(source, short_form):
    """Return the records that `source` has for `short_form`, or its SearchFailedError."""
    return source.find_records_by_short_forms([short_form], Progress())[0]


def find_by_name(source, name):
    """Return the records that `source` has for `name`, or its SearchFailedError."""
    return source.find_records_by_names([name], Progress())[0]


def format_identifiers(record):
    """Return the record's identifiers as "scheme:value" strings."""
    return list(map(str, record.metadata.identifiers))


def load_recorded_response(shared_directory, name):
    """Return the JSON that a real service once sent, stored as services/replies/<name>.json."""
    return json.loads((shared_directory / "services" / "replies" / f"{name}.json").read_bytes())
