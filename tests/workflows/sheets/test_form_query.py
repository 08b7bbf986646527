"""Tests for looking up forms and meanings."""

import pytest

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.records import FormKind
from sflink_gui.workflows.sheets import form_query
from tests.support.projects import (
    import_rows,
)

HOMONYM = "Northeastern University"


def test_require_meaning_disambiguates_homonyms_by_identifier(empty_project):
    import_rows(empty_project, [("NU", HOMONYM, "0aaaaaa11"), ("NU", HOMONYM, "0bbbbbb22")], ["ROR"])
    with pytest.raises(UserError, match="ror:0aaaaaa11, ror:0bbbbbb22"):
        form_query.require_meaning(empty_project, HOMONYM)
    assert (
        form_query.require_meaning(empty_project, "0bbbbbb22")
        == empty_project.forms.get_active_forms(FormKind.LONG)[1]
    )
