"""Classification of an authority record's names. The records are model-written."""

import pytest

from sflink_gui.domain.records import MeaningMetadata
from sflink_gui.readers.authority_records import build_authority_record


@pytest.mark.parametrize(
    ("heading", "alternative_name", "name", "short_forms"),
    [
        ("N.F.T. (Association)", "National Film Trust", "National Film Trust", ("NFT",)),
        ("ZBM", "Big Purple", "ZBM", ()),
        ("OIN", "National Insect Office", "National Insect Office", ("OIN",)),
        ("NHK", "日本放送協会", "日本放送協会", ("NHK",)),
        ("Journal of Map Studies", "J. Map Stud.", "Journal of Map Studies", ("J. Map Stud.",)),
        ("Office of Communications", "Ofcom", "Office of Communications", ("Ofcom",)),
        ("Walt Smith Productions", "Smith", "Walt Smith Productions", ()),
        ("Black Swan Party", "Black Swans", "Black Swan Party", ()),
    ],
)
def test_build_authority_record_classifies_short_forms(heading, alternative_name, name, short_forms):
    record = build_authority_record(heading, [alternative_name], MeaningMetadata())
    assert (record.preferred_name, record.short_forms) == (name, short_forms)
