"""Checks that the manual's links resolve, and that the menus and buttons that it names exist."""

import re
from pathlib import Path

import pytest

from sflink_gui.ui.shell.menus import build_menu_definitions

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
JOB_PAGES = sorted((ROOT / "docs" / "jobs").glob("*.md"))
DYNAMIC_MENUS = {"File > Open recent", "View > Appearance", "Help > Licences"}

parametrize_pages = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def get_anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@parametrize_pages
def test_page_links_resolve(page):
    for name, anchor in re.findall(r"\]\(([^):#]*)(?:#([^)]*))?\)", page.read_text(encoding="utf-8")):
        target = page.parent / name if name else page
        assert target.exists()
        assert not anchor or anchor in get_anchors(target)


@parametrize_pages
def test_page_menu_paths_exist(page):
    names = re.findall(r"\*\*(\w+ > [^*]+)\*\*", " ".join(page.read_text(encoding="utf-8").split()))
    menu_paths = {
        f"{menu} > {entry[1]}".replace("&", "").removesuffix("…")
        for menu, entries in build_menu_definitions().items()
        for entry in filter(None, entries)
    }
    assert {name.removesuffix("…") for name in names} <= menu_paths | DYNAMIC_MENUS


def test_job_page_labels_exist_in_source():
    source = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "sflink_gui").rglob("*.py"))
    source_text = source.replace("&", "").replace(" {n:,}", "").replace("{n}", "20")
    for page in JOB_PAGES:
        names = re.findall(r"\*\*([^*]+)\*\*", " ".join(page.read_text(encoding="utf-8").split()))
        assert not [name for name in names if " > " not in name and f'"{name}"' not in source_text], page.name


def test_docs_have_no_orphan_file():
    link_targets = {
        (page.parent / name).resolve()
        for page in PAGES
        for name in re.findall(r"\]\(([^):#]+)", page.read_text(encoding="utf-8"))
    }
    assert not {path.resolve() for path in (ROOT / "docs").rglob("*.*") if path.name[0] != "."} - link_targets
