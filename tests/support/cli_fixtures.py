"""Fixtures that run the command line in this process."""

from pathlib import Path

import pytest

from sflink_gui.cli.main import main
from tests.support.projects import LONG_FORMS, SHORT_FORMS, write_jsonl_documents


@pytest.fixture
def run_cli(capsys, tmp_path, monkeypatch):
    """A function that runs a command in `tmp_path`, checks its exit `status` and returns its output."""
    monkeypatch.chdir(tmp_path)

    def run_command(*arguments, status=0):
        with pytest.raises(SystemExit) as exit_info:
            main(list(arguments))
        output = capsys.readouterr()
        assert exit_info.value.code == status, output.err
        return output

    return run_command


@pytest.fixture
def cli_project(run_cli):
    """Create p.sflink in the current directory, with two unpaired lists and indexed documents."""
    rows = zip([*SHORT_FORMS, ""], reversed(LONG_FORMS), strict=True)
    Path("list.csv").write_text("Acronym;Full name\n" + "\n".join(map(";".join, rows)))
    write_jsonl_documents(Path("texts.jsonl"))
    assert (
        "Added 7 short forms and 8 long forms." in run_cli("import", "p.sflink", "list.csv", "--unpaired").err
    )
    assert "9 passages" in run_cli("index", "p.sflink", "texts.jsonl").err
