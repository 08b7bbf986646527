"""Tests of splitting compound words."""

from sflink_gui.domain.progress import Progress
from sflink_gui.linking.alignment.long_form_table import LongFormTable


def test_compounds_are_split_by_list_vocabulary():
    table = LongFormTable(["Klimaschutzgesetz", "Gesetz zum Schutz der Wälder"], Progress())
    assert [word for word, _ in table.get_words(0)] == ["klima", "schutz", "gesetz"]
