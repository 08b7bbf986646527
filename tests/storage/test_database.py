"""Tests of transactions: durability, concurrency, and the translation of SQLite errors."""

import multiprocessing
import random
import sqlite3
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.records import DecisionStatus, FormKind
from sflink_gui.storage import database
from sflink_gui.workflows.decisions import record_decision
from sflink_gui.workflows.project import Project
from tests.benchmarks.decision_latency import SFLINK_COMMAND, create_large_project, decide_while
from tests.support import kill_target
from tests.support.projects import (
    SHORT_FORMS,
    get_evidence,
    get_queue_items,
    get_statuses_by_pair,
)

ILL_LONG_FORM = "interlibrary loan"

CAN_FORK = "forkserver" in multiprocessing.get_all_start_methods()


@pytest.fixture(scope="module")
def process_context():
    context = multiprocessing.get_context("forkserver" if CAN_FORK else "spawn")
    if CAN_FORK:
        context.set_forkserver_preload(["tests.support.kill_target", "sflink_gui.sources.local.index"])
    return context


@pytest.mark.parametrize(("activity", "kill_count"), [("decisions", 34), ("imports", 33), ("runs", 33)])
def test_killed_writer_loses_no_committed_change(
    ranked_project, process_context, isolated_home_directory, activity, kill_count
):
    ranked_project.close()
    random_generator = random.Random(activity)
    acknowledged_long_forms = set()
    for iteration in range(kill_count):
        receiver, sender = process_context.Pipe(duplex=False)
        worker = process_context.Process(
            target=kill_target.write_until_killed,
            args=(ranked_project.path, isolated_home_directory, activity, iteration, sender),
        )
        worker.start()
        sender.close()
        acknowledged_long_forms.add(receiver.recv())
        time.sleep(random_generator.uniform(0, 0.08))
        assert worker.is_alive()
        worker.kill()
        worker.join()
        with receiver, suppress(EOFError, OSError):
            while True:
                acknowledged_long_forms.add(receiver.recv())

        with Project.open(ranked_project.path) as project:
            assert project.db.fetch_rows("PRAGMA integrity_check") == [("ok",)]
            assert acknowledged_long_forms <= {long_form for _, long_form in get_statuses_by_pair(project)}
            short_form_count = project.forms.count_forms(FormKind.SHORT)
            assert (short_form_count - len(SHORT_FORMS)) % kill_target.ROWS_PER_IMPORT == 0
            assert len({item.short_form for item in get_queue_items(project)}) == short_form_count
            assert get_evidence(project, "OPAC", "online public access catalog").hits


def test_write_to_full_disk_rolls_back_and_raises(project_with_lists):
    project_with_lists.db.fetch_value("PRAGMA max_page_count = 1")
    with pytest.raises(UserError, match="disk is full"):
        record_decision(
            project_with_lists, "ILL", ILL_LONG_FORM, DecisionStatus.ACCEPTED, "a long note " * 20_000
        )
    assert get_statuses_by_pair(project_with_lists) == {}


@pytest.mark.parametrize("begin_statement", ["BEGIN EXCLUSIVE", "BEGIN IMMEDIATE", "BEGIN"])
def test_write_to_locked_file_rolls_back_and_raises(project_with_lists, monkeypatch, begin_statement):
    monkeypatch.setattr(database, "BUSY_TIMEOUT_SECONDS", 0.01)
    with (
        Project.open(project_with_lists.path) as project,
        closing(sqlite3.connect(project_with_lists.path)) as other_connection,
    ):
        other_connection.execute(begin_statement)
        other_connection.execute("SELECT * FROM meanings").fetchall()
        with pytest.raises(UserError, match="in use by another program"):
            record_decision(project, "ILL", ILL_LONG_FORM, DecisionStatus.ACCEPTED)
        other_connection.rollback()
        assert get_statuses_by_pair(project) == {}
        assert record_decision(project, "ILL", ILL_LONG_FORM, DecisionStatus.ACCEPTED)


def test_concurrent_writers_lose_no_decision(project_with_lists):
    def accept_pairs(long_form):
        with Project.open(project_with_lists.path) as project:
            for short_form in SHORT_FORMS:
                record_decision(project, short_form, long_form, DecisionStatus.ACCEPTED)

    with ThreadPoolExecutor(3) as executor:
        list(executor.map(accept_pairs, ["one", "two", "three"]))
    assert len(get_statuses_by_pair(project_with_lists)) == 3 * len(SHORT_FORMS)


def test_connection_syncs_directory_on_commit(empty_project):
    assert empty_project.db.fetch_value("PRAGMA synchronous") == 3  # EXTRA


def test_write_detects_file_replaced_just_after_commit(project_with_lists, monkeypatch):
    read_file_signature = database._read_file_signature
    original_bytes = project_with_lists.path.read_bytes()

    def truncate_then_read_signature(path):
        current_bytes = path.read_bytes()
        if len(current_bytes) >= len(original_bytes) and current_bytes != original_bytes:
            with path.open("r+b") as file:
                file.truncate(5000)
        return read_file_signature(path)

    monkeypatch.setattr(database, "_read_file_signature", truncate_then_read_signature)
    with pytest.raises(UserError, match="replaced"):
        project_with_lists.settings.set_value("anything", "at all")


@pytest.fixture
def project_during_link(tmp_path):
    """Yield (project, pair, is_linking) while `sflink link` runs on the same file in another process."""
    path, pair = create_large_project(tmp_path, 5000)
    with Project.open(path) as project:
        with subprocess.Popen(
            [*SFLINK_COMMAND, "link", path], stderr=subprocess.PIPE, encoding="utf-8"
        ) as link_process:
            yield project, pair, lambda: link_process.poll() is None
            assert link_process.wait() == 0, link_process.stderr.read()
        assert project.runs.get_latest_run().is_finished


def get_decision_notes(project):
    """Return the notes of all logged decisions, oldest first."""
    return [
        entry.decision.note
        for entry in reversed(project.decisions.get_history_entries(project.decisions.query_history_ids()))
    ]


def test_decisions_are_saved_during_link_in_another_process(project_during_link):
    project, pair, is_linking = project_during_link
    decision_count = len(decide_while(project, pair, is_linking))
    assert get_decision_notes(project) == [str(number) for number in range(decision_count)]


def test_decide_commands_are_saved_during_link_in_another_process(project_during_link):
    (project, pair, is_linking) = project_during_link
    expected_notes = []
    while is_linking() or not expected_notes:
        expected_notes.append(str(len(expected_notes)))
        command = [*SFLINK_COMMAND, "decide", project.path, *pair, "unsure", "--note", expected_notes[-1]]
        assert subprocess.run(command, capture_output=True, encoding="utf-8").stderr.startswith("Saved")
    assert get_decision_notes(project) == expected_notes
