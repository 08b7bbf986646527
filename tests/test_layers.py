"""Checks that ui and cli do not use storage through a Project, which import-linter cannot see."""

import ast
from pathlib import Path

import sflink_gui

PACKAGE = Path(sflink_gui.__file__).parent


def test_ui_and_cli_use_no_storage_attribute(empty_project):
    repository_names = {
        name
        for name, value in vars(empty_project).items()
        if type(value).__module__.startswith("sflink_gui.storage")
    }
    assert {"db", "queue", "undo_log"} <= repository_names
    violations = [
        f"{path.relative_to(PACKAGE)}:{node.lineno}"
        for layer in ("ui", "cli")
        for path in (PACKAGE / layer).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Attribute)
        and node.attr in {*repository_names, "begin_step"}
        and ast.unparse(node.value).lower().split("(")[0].endswith(("project", "project.open"))
    ]
    assert violations == []
