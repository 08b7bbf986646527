"""Extraction of a glossary from a project's documents, and proposal of the entries that the list lacks."""

__lazy_modules__ = ["sflink_gui.text.name_keys"]

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from sflink_gui.domain.candidates import Hit, SearchDirection
from sflink_gui.domain.errors import UserError
from sflink_gui.domain.formatting import format_count
from sflink_gui.domain.glossary import Glossary, GlossaryEntry
from sflink_gui.domain.progress import Progress
from sflink_gui.domain.records import ChangeEvent, DecisionStatus, FormKind, ListChange
from sflink_gui.domain.search import IndexReport, PartialResults, Phrase, Query, SearchResponse, SearchResult
from sflink_gui.storage.proposals import ProposalEvidence
from sflink_gui.storage.undo_log import UndoStep
from sflink_gui.text.cleaning import clean_text
from sflink_gui.text.name_keys import compute_meaning_key, compute_short_form_key
from sflink_gui.workflows import consent, documents
from sflink_gui.workflows.project import Project

SAVE_PROPOSALS_STAGE = "Saving the proposals"

type _PairKey = tuple[int | None, str]  # (short form id, meaning key)


class DiscoveryResult(NamedTuple):
    """A glossary, and the report of indexing the documents that it was extracted from."""

    glossary: Glossary
    index_report: IndexReport


def discover_glossary(
    project: Project, progress: Progress, new_document_paths: Sequence[Path] = ()
) -> DiscoveryResult:
    """Add `new_document_paths` to the project, and extract a glossary from all of its documents.

    The list is not modified. Raise UserError if the project has no documents.
    """
    from sflink_gui.extraction.glossary import extract_glossary

    if new_document_paths:
        documents.add_documents(project, new_document_paths, progress)
    document_paths = project.settings.get_document_paths()
    if not document_paths:
        raise UserError(
            "This project has no documents yet. Add some under Evidence sources, or with “sflink index”."
        )
    consent.require_approved_sources(project, document_paths)
    with closing(documents.open_document_index(project)) as index:
        index_report = documents.update_document_index(index, document_paths, progress)

        def iter_passages_with_progress() -> Iterator[SearchResult]:
            """Yield every indexed passage, reporting progress before each."""
            for completed_count, passage in enumerate(index.iter_passages()):
                progress.report_stage("Looking for acronyms", completed_count, index_report.passage_count)
                yield passage

        return DiscoveryResult(extract_glossary(iter_passages_with_progress(), progress), index_report)


def create_project_from_documents(
    project_path: Path, document_paths: Sequence[Path], progress: Progress
) -> DiscoveryResult:
    """Create a project that proposes every meaning defined in `document_paths` (files or directories).

    On failure, no project file is left.
    """
    with Project.create_atomically(project_path) as project:
        result = discover_glossary(project, progress, document_paths)
        propose_meanings(project, result.glossary, progress)
        return result


def is_glossary_project(project: Project) -> bool:
    """Return whether the project was started from documents: no sheets, and proposals or no short forms."""
    return not project.sheets.get_sheets() and (
        bool(project.proposals.get_proposals()) or not project.forms.count_forms(FormKind.SHORT)
    )


def is_list_fully_proposed(project: Project) -> bool:
    """Return whether the whole list was proposed from documents, and so has evidence without a run."""
    return project.proposals.is_list_fully_proposed()


def filter_new_glossary_entries(project: Project, glossary: Glossary) -> Glossary:
    """Return the part of `glossary` that the project has not imported, proposed, decided or deleted."""
    with project.db.begin_read():
        known_forms = _KnownForms(project)
    return Glossary(
        [entry for entry in glossary.entries if known_forms.is_new_entry(entry)],
        [
            acronym
            for acronym in glossary.undefined_acronyms
            if known_forms.is_new_short_form(acronym.short_form)
        ],
    )


def propose_meanings(
    project: Project,
    glossary: Glossary,
    progress: Progress,
    selected_entries: Collection[GlossaryEntry] | None = None,
) -> ChangeEvent | None:
    """Add the new entries of `glossary` to the queue as one undo step, and update all proposals' evidence.

    Only `selected_entries` are added, unless that is None.
    """
    with project.db.begin_write(progress):
        progress.report_stage(SAVE_PROPOSALS_STAGE, 0, 3)
        new_entries = filter_new_glossary_entries(project, glossary).entries
        if selected_entries is not None:
            selected_pairs = {(entry.short_form, entry.long_form) for entry in selected_entries}
            new_entries = [
                entry for entry in new_entries if (entry.short_form, entry.long_form) in selected_pairs
            ]
        label = f"Propose {format_count(len(new_entries), 'meaning')}"
        with project.begin_step(label, ListChange.IMPORTED) as step:
            _add_proposals(project, step, new_entries)
        progress.report_stage(SAVE_PROPOSALS_STAGE, 1, 3)
        _save_proposal_evidence(project, glossary)
        progress.report_stage(SAVE_PROPOSALS_STAGE, 2, 3)
        short_form_ids = {proposal.short_form_id for proposal in project.proposals.get_proposals()}
        project.proposals.sync_candidates(short_form_ids, compute_meaning_key)
        project.queue.refresh_items(short_form_ids)
    return step.change_event


def build_definition_hits(entry: GlossaryEntry) -> list[Hit]:
    """Return each example of `entry` as a definition hit of a forward search for its short form."""
    query = Query((Phrase(entry.short_form, is_short_form=True),))
    hits = []
    for passage, *snippet_spans in entry.examples:
        # An example's spans index `passage.snippet`, and a hit's index `passage.text`, which ends with it.
        offset = len(passage.text) - len(passage.snippet)
        short_span, long_span = ((start + offset, end + offset) for start, end in snippet_spans)
        hits.append(
            Hit(SearchDirection.FORWARD, query, passage, (short_span,), (long_span,), is_definition=True)
        )
    return hits


class _KnownForms:
    """A project's current and former forms, proposals and decisions, under keys that ignore spelling."""

    def __init__(self, project: Project) -> None:
        """Index the project's short forms, deleted forms, proposals and decisions by normalized key."""
        self.compute_short_form_key = compute_short_form_key
        self._compute_meaning_key = compute_meaning_key

        former_short_forms = project.forms.get_former_texts(FormKind.SHORT)
        self.short_form_ids_by_key = {
            compute_short_form_key(text): form_id
            for text, (form_id, is_active) in former_short_forms.items()
            if is_active
        }
        for form in reversed(project.forms.get_active_forms(FormKind.SHORT)):
            self.short_form_ids_by_key[compute_short_form_key(form.text)] = form.id
        self._deleted_short_form_keys = (
            set(map(compute_short_form_key, former_short_forms)) - self.short_form_ids_by_key.keys()
        )
        self._deleted_meaning_keys = set(map(compute_meaning_key, _get_deleted_meaning_names(project)))
        # These get no proposals: a linker run compares their definitions with the text of the user's rows.
        self._short_form_ids_in_rows = {
            short_form_id for short_form_id, _ in project.sheets.get_row_form_ids() if short_form_id
        }
        self._proposal_ids_by_pair = defaultdict[_PairKey, list[int]](list)
        self._proposal_ids_by_meaning_key = defaultdict[str, list[int]](list)
        for proposal in project.proposals.get_proposals():
            meaning_key = compute_meaning_key(proposal.name)
            self._proposal_ids_by_pair[proposal.short_form_id, meaning_key].append(proposal.id)
            self._proposal_ids_by_meaning_key[meaning_key].append(proposal.id)
        unassigned_ids = {*self.short_form_ids_by_key.values()} - self._short_form_ids_in_rows
        self._decided_pairs = {
            (record.short_form_id, compute_meaning_key(record.decision.long_form))
            for record in project.decisions.get_current_for_short_forms(unassigned_ids)
            if record.decision.status is not DecisionStatus.UNDECIDED
        }

    def is_new_short_form(self, short_form: str) -> bool:
        """Return whether the project neither has nor has deleted any spelling of `short_form`."""
        key = self.compute_short_form_key(short_form)
        return key not in self.short_form_ids_by_key and key not in self._deleted_short_form_keys

    def is_new_entry(self, entry: GlossaryEntry) -> bool:
        """Return whether `entry` may be proposed.

        It may not if either form was deleted, its short form is in a row, or its pair is proposed or decided.
        """
        if self._compute_meaning_key(entry.long_form) in self._deleted_meaning_keys:
            return False
        short_form_id = self.short_form_ids_by_key.get(self.compute_short_form_key(entry.short_form))
        if short_form_id is None:
            return self.is_new_short_form(entry.short_form)
        return short_form_id not in self._short_form_ids_in_rows and not any(
            pair_key in self._proposal_ids_by_pair or pair_key in self._decided_pairs
            for pair_key in self._iter_pair_keys(entry)
        )

    def get_proposal_ids(self, entry: GlossaryEntry) -> list[int]:
        """Return the ids of the proposals for the first spelling of `entry` that has any.

        If the short form of `entry` was deleted, proposals are matched by long form only.
        """
        if self.compute_short_form_key(entry.short_form) in self._deleted_short_form_keys:
            return self._proposal_ids_by_meaning_key[self._compute_meaning_key(entry.long_form)]
        for pair_key in self._iter_pair_keys(entry):
            if pair_key in self._proposal_ids_by_pair:
                return self._proposal_ids_by_pair[pair_key]
        return []

    def _iter_pair_keys(self, entry: GlossaryEntry) -> Iterator[_PairKey]:
        """Yield (short form id, meaning key) for each spelling of the long form of `entry`."""
        short_form_id = self.short_form_ids_by_key.get(self.compute_short_form_key(entry.short_form))
        for long_form in (entry.long_form, *entry.other_surface_forms):
            yield short_form_id, self._compute_meaning_key(long_form)


def _get_deleted_meaning_names(project: Project) -> list[str]:
    """Return the case-folded names of deleted meanings, except those that an active meaning now has."""
    former_meanings = project.forms.get_former_texts(FormKind.LONG)
    names = [name for name, (_, is_active) in former_meanings.items() if not is_active]
    merged_names = {
        name for name, homonyms in project.forms.get_meanings_by_names(names).items() if homonyms[0].is_active
    }
    return [name for name in names if name not in merged_names]


def _add_proposals(project: Project, step: UndoStep, entries: Sequence[GlossaryEntry]) -> None:
    """Store a proposal for each of `entries`, creating the short forms and meanings that are missing."""
    known_forms = _KnownForms(project)
    compute_key = known_forms.compute_short_form_key
    new_short_forms_by_key: dict[str, str] = {}
    for entry in entries:
        if known_forms.is_new_short_form(entry.short_form):
            new_short_forms_by_key.setdefault(compute_key(entry.short_form), clean_text(entry.short_form))
    added_ids, _ = project.forms.add_short_forms(step, new_short_forms_by_key.values())
    short_form_ids = known_forms.short_form_ids_by_key | {
        key: added_ids[text] for key, text in new_short_forms_by_key.items()
    }
    names = [clean_text(entry.long_form) for entry in entries]
    meaning_ids = project.forms.get_or_create_meaning_ids(None, names)
    proposals = [
        (short_form_ids[compute_key(entry.short_form)], meaning_ids[name.casefold()][0], name)
        for entry, name in zip(entries, names, strict=True)
    ]
    project.proposals.add_proposals(step, proposals)


def _save_proposal_evidence(project: Project, glossary: Glossary) -> None:
    """Store the counts and example passages in `glossary` as the evidence of the matching proposals.

    The passages of all of a short form's meanings are stored as the response to one search for it.
    """
    known_forms = _KnownForms(project)
    evidence_by_proposal: dict[int, ProposalEvidence] = {}
    results_by_query = defaultdict[Query, dict[SearchResult, None]](dict)  # each value is an ordered set
    # An entry whose short form is in the project takes precedence over one that matches by long form only.
    entries = sorted(
        glossary.entries,
        key=lambda entry: (
            known_forms.compute_short_form_key(entry.short_form) not in known_forms.short_form_ids_by_key
        ),
    )
    for entry in entries:
        for proposal_id in known_forms.get_proposal_ids(entry):
            hits = build_definition_hits(entry)
            evidence = ProposalEvidence(entry.usage_count, entry.document_count, entry.confidence, hits)
            evidence_by_proposal.setdefault(proposal_id, evidence)
            results_by_query[hits[0].query].update(dict.fromkeys(hit.result for hit in hits))
    project.searches.cache_results(
        "", {query: PartialResults(results) for query, results in results_by_query.items()}, False, 0
    )
    responses = [SearchResponse(query, tuple(results)) for query, results in results_by_query.items()]
    response_ids = project.searches.save_responses(project.runs.get_latest_run_id(), responses, lambda _: ())
    project.proposals.update_evidence(
        evidence_by_proposal, dict(zip(results_by_query, response_ids, strict=True))
    )
