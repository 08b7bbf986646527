"""Renders a pair's evidence as HTML. All external text is escaped, and links contain no external URL."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass
from html import escape

from PySide6.QtCore import QCoreApplication

from sflink_gui.domain.candidates import Hit, SearchDirection
from sflink_gui.domain.references import ProviderPrecisions, ReferenceSupport
from sflink_gui.domain.review import EvidenceGroup, ReviewEvidence
from sflink_gui.domain.search import Phrase, SearchResult
from sflink_gui.text.spans import Span
from sflink_gui.ui.review import reference_labels
from sflink_gui.ui.review.excerpts import MAX_UNTRUNCATED_LENGTH, build_excerpt, clip_spans
from sflink_gui.ui.review.labels import MAX_FORM_LENGTH, format_hit_counts, is_right_to_left
from sflink_gui.ui.widgets.text_formatting import format_plural, truncate_end
from sflink_gui.ui.widgets.theme import ColorScheme

translate = QCoreApplication.translate

MAX_EXPANDED_PASSAGES = 10
MAX_NAME_LENGTH = 100
MAX_LOCATION_LENGTH = 80


@dataclass(frozen=True, slots=True)
class EvidenceViewData:
    """Everything that the evidence pane displays for one pair."""

    short_form: str
    long_form: str  # empty to display the searches for the short form only
    evidence: ReviewEvidence
    explanation: str = ""  # a sentence on the letter alignment, or on the decision
    reference_support: ReferenceSupport | None = None
    provider_precisions: ProviderPrecisions | None = None


def build_evidence_style_sheet(colors: ColorScheme, font_size_pt: float) -> str:
    """Return the CSS for the classes that EvidencePage uses, for a base font of `font_size_pt` points."""
    return f"""
        a {{ color: {colors.accent}; text-decoration: none; }}
        p {{ margin: 0; line-height: 108%; }}
        .heading {{ font-size: {font_size_pt * 1.1}pt; font-weight: 600; margin-bottom: 4px; }}
        .search {{ font-weight: 600; margin-top: 14px; }}
        .muted {{ color: {colors.muted}; }}
        .failed {{ color: {colors.error}; margin-top: 4px; }}
        .counts {{ margin-top: 6px; }}
        .selected {{ background: {colors.accent}; color: {colors.on_accent}; }}
        .footnote {{ color: {colors.muted}; font-size: {font_size_pt * 0.9}pt; }}
        .section {{ margin-top: 6px; }}
        .result {{ border-left: 3px solid {colors.divider}; padding-left: 9px; }}
        .badge {{ background: {colors.chip}; font-size: {font_size_pt * 0.9}pt; }}
        .short {{ background: {colors.short_form_highlight}; color: {colors.text}; font-weight: 700; }}
        .long {{ background: {colors.long_form_highlight}; color: {colors.text};
            text-decoration: underline; }}
    """


def count_hits_by_direction(evidence: ReviewEvidence) -> Counter[SearchDirection]:
    """Return the number of hits in `evidence` for each search direction that has any."""
    return Counter(hit.direction for hit in evidence.hits)


class EvidencePage:
    """The HTML for one EvidenceViewData, in which each passage appears once, and the targets of its links."""

    def __init__(
        self,
        view_data: EvidenceViewData,
        expanded_sections: Set[str],
        direction_filter: SearchDirection | None = None,
    ) -> None:
        """Render the page into `html`.

        `expanded_sections` names the collapsible sections to display open. `direction_filter` restricts the
        page to the searches and passages of that direction.
        """
        self.source_urls: list[str] = []  # indexed by the N of a "source:N" link
        self.section_names: list[str] = []  # the NAME of each "section:NAME" link
        self._view_data = view_data
        self._short_form = truncate_end(view_data.short_form, MAX_NAME_LENGTH)
        self._expanded_sections = expanded_sections
        self._direction_filter = direction_filter
        self._rendered_queries: set[tuple[Phrase, ...]] = set()
        self._hits_by_result: dict[SearchResult, list[Hit]] = {}
        for hit in sorted(view_data.evidence.hits, key=lambda hit: not hit.is_definition):
            self._hits_by_result.setdefault(hit.result, []).append(hit)
        # A result that is never a hit is listed under its first group: the search with the fewest phrases.
        self._groups_by_result: dict[SearchResult, list[EvidenceGroup]] = defaultdict(list)
        for group in sorted(view_data.evidence.groups, key=lambda group: len(group.query.phrases)):
            for result in group.other_results:
                self._groups_by_result[result].append(group)
        self.html = "".join(self._render_blocks())

    def _render_blocks(self) -> Iterator[str]:
        """Yield the page's HTML: summary, reference matches, failed searches, passages, other searches."""
        view_data = self._view_data
        indexed_groups = [
            (index, group)
            for index, group in enumerate(view_data.evidence.groups)
            if self._direction_filter in (None, group.direction)
        ]
        yield _render_paragraph(self._format_heading(), "heading")
        yield _render_paragraph(f"{self._format_summary()} {view_data.explanation}", "muted")
        yield self._render_filter_links()
        if view_data.reference_support and not self._direction_filter:
            yield from self._render_reference_matches(view_data.reference_support)
        for index, group in indexed_groups:
            if group.error_message:
                yield from self._render_search(index, group)
        yield from self._render_passages()
        for index, group in indexed_groups:
            if not group.error_message:
                yield from self._render_search(index, group)

    def _format_heading(self) -> str:
        """Return the page's title, which names the forms and notes if the evidence is a snapshot."""
        view_data = self._view_data
        if not view_data.long_form:
            text = translate("evidence", "Searches for {short}")
        elif view_data.evidence.is_decision_snapshot:
            text = translate("evidence", "The evidence for {short} and {long} when this was decided")
        else:
            text = translate("evidence", "Why {short} may mean {long}")
        return text.format(
            short=_isolate_direction(self._short_form),
            long=_isolate_direction(truncate_end(view_data.long_form, MAX_NAME_LENGTH)),
        )

    def _format_summary(self) -> str:
        """Return one sentence on the searches, or on the supporting references if no search hit or failed."""
        support = self._view_data.reference_support
        groups = self._view_data.evidence.groups
        if support and not any(group.hits or group.error_message for group in groups):
            return translate("evidence", "Suggested by {names}.").format(
                names=", ".join(support.provider_names)
            )
        return format_evidence_summary(self._view_data)

    def _render_reference_matches(self, support: ReferenceSupport) -> Iterator[str]:
        """Yield HTML for the name's usage, and then a quote for each reference record in `support`."""
        if usage := " ".join(reference_labels.iter_usage_sentences(self._short_form, support)):
            yield _render_paragraph(usage, "counts")
        precisions = self._view_data.provider_precisions or {}
        for match in support.matches:
            name = escape(truncate_end(match.record.name, MAX_UNTRUNCATED_LENGTH))
            provider_name = escape(match.record.provider_name)
            if match.record.url.startswith(("http://", "https://")):
                name = self._add_source_link(name, match.record.url)
            explanation = " ".join(
                reference_labels.iter_precision_sentences(self._short_form, match, precisions)
            )
            details = [
                _render_paragraph(truncate_end(line, MAX_UNTRUNCATED_LENGTH), "")
                for line in reference_labels.iter_record_details(match)
                if line
            ]
            yield _render_quote(
                f'<p dir="ltr">{_isolate_direction(name)}<span class="muted"> · {provider_name}</span></p>'
                f"{''.join(details)}{_render_paragraph(explanation, 'footnote')}"
            )

    def _add_source_link(self, label_html: str, url: str) -> str:
        """Append `url` to `source_urls`, and return `label_html` wrapped in a "source:N" link to it."""
        link = f'<a href="source:{len(self.source_urls)}">{label_html}</a>'
        self.source_urls.append(url)
        return link

    def _render_filter_links(self) -> str:
        """Return a paragraph of links: "count:DIRECTION" for each direction with hits, and "count:" for all.

        Return "" if there is no filter and fewer than two directions have hits.
        """
        labels = format_hit_counts(
            self._view_data.short_form, count_hits_by_direction(self._view_data.evidence)
        )
        if len(labels) < 2 and not self._direction_filter:
            return ""
        links = []
        for direction, label in ((None, translate("evidence", "All")), *labels.items()):
            text = escape(_isolate_direction(label)).replace(" ", "&nbsp;")
            if direction is self._direction_filter:
                text = f'<span class="selected">&nbsp;{text}&nbsp;</span>'
            links.append(f'<a href="count:{direction or ""}">{text}</a>')
        return f'<p class="counts" dir="ltr">{" · ".join(links)}</p>'

    def _render_passages(self) -> Iterator[str]:
        """Yield HTML for each result that is a hit, definitions first.

        With a direction filter, yield all of that direction. Without one, the results after the first
        MAX_EXPANDED_PASSAGES are in a collapsible section.
        """
        passages = list(self._hits_by_result.values())
        if self._direction_filter:
            for hits in passages:
                if any(hit.direction is self._direction_filter for hit in hits):
                    yield self._render_passage(hits)
            return
        yield from map(self._render_passage, passages[:MAX_EXPANDED_PASSAGES])
        if remaining_passages := passages[MAX_EXPANDED_PASSAGES:]:
            singular = translate("evidence", "1 more that counted")
            plural = translate("evidence", "{n} more that counted")
            title = format_plural(len(remaining_passages), singular, plural)
            yield from self._render_section("more", title, map(self._render_passage, remaining_passages))

    def _render_search(self, group_index: int, group: EvidenceGroup) -> Iterator[str]:
        """Yield HTML for one search: its query and outcome, any error, and a section of its non-hit results.

        The section is omitted under a direction filter, and excludes results listed under another search.
        """
        query_text = self._format_query(group)
        if group.query.phrases in self._rendered_queries:
            query_text = translate("evidence", "{search} further").format(search=query_text)
        self._rendered_queries.add(group.query.phrases)
        yield _render_paragraph(f"{query_text}: {self._format_search_outcome(group)}", "search")
        if group.error_message:
            yield _render_paragraph(group.error_message, "failed")
        if self._direction_filter:
            return
        non_hits = [result for result in group.other_results if result not in self._hits_by_result]
        if results := [result for result in non_hits if self._groups_by_result[result][0] is group]:
            title = self._format_non_hits_title(results)
            if omitted_count := len(non_hits) - len(results):
                title = translate("evidence", "{results}, besides {n:,} under another search").format(
                    results=title, n=omitted_count
                )
            content = (self._render_non_hit(group, result) for result in results)
            yield from self._render_section(f"others{group_index}", title, content)

    def _format_non_hits_title(self, results: Sequence[SearchResult]) -> str:
        """Return the title of the section that lists `results`, which are not hits.

        Without a long form nothing can be a hit, so the title presents them as uses of the short form.
        """
        if self._view_data.long_form:
            singular = translate("evidence", "1 result that did not count")
            plural = translate("evidence", "{n} results that did not count")
        elif all(self._view_data.short_form in result.text for result in results):
            singular = translate("evidence", "1 passage that uses {short}")
            plural = translate("evidence", "{n} passages that use {short}")
        else:
            singular = translate("evidence", "1 result for {short}")
            plural = translate("evidence", "{n} results for {short}")
        return format_plural(len(results), singular, plural).format(
            short=_isolate_direction(self._short_form)
        )

    def _format_query(self, group: EvidenceGroup) -> str:
        """Return "Searching …" with the query's phrases, the displayed pair's own forms first."""
        pair_texts = {
            self._view_data.short_form,
            self._view_data.long_form,
            *(hit.variant for hit in group.hits),
        }
        texts = sorted(
            (phrase.text for phrase in group.query.phrases), key=lambda text: text not in pair_texts
        )
        names = [_isolate_direction(truncate_end(text, MAX_NAME_LENGTH)) for text in texts]
        if len(names) == 1:
            return translate("evidence", "Searching “{words}”").format(words=names[0])
        if group.query.should_match_all:
            return translate("evidence", "Searching “{words}” with “{more}”").format(
                words=names[0], more="”, “".join(names[1:])
            )
        singular = translate("evidence", "Searching “{words}” and 1 other form at once")
        plural = translate("evidence", "Searching “{words}” and {n} other forms at once")
        return format_plural(len(names) - 1, singular, plural).format(words=names[0])

    def _format_search_outcome(self, group: EvidenceGroup) -> str:
        """Return how many results the search had and how many are hits, or that it failed or had none."""
        # A result is a hit once in each direction, so a deeper search has the earlier search's hits among its
        # `other_results`.
        repeated_hits = (
            hit for result in group.other_results for hit in self._hits_by_result.get(result, ())
        )
        hit_count = len(group.hits) + sum(hit.direction is group.direction for hit in repeated_hits)
        result_count = len(group.hits) + len(group.other_results)
        if not result_count:
            if group.error_message:
                return translate("evidence", "the search failed")
            return translate("evidence", "nothing found")
        results_text = format_plural(
            result_count, translate("evidence", "1 result"), translate("evidence", "{n} results")
        )
        if not self._view_data.long_form:
            return results_text
        target = {
            SearchDirection.FORWARD: translate("evidence", "the long form"),
            SearchDirection.BACKWARD: _isolate_direction(self._short_form),
            SearchDirection.PROBE: translate("evidence", "both forms"),
        }[group.direction]
        if not hit_count:
            singular = translate("evidence", "its 1 result does not name {what}")
            plural = translate("evidence", "none of {n} results names {what}")
            return format_plural(result_count, singular, plural).format(what=target)
        singular = translate("evidence", "1 of {results} names {what}")
        plural = translate("evidence", "{n} of {results} name {what}")
        return format_plural(hit_count, singular, plural).format(results=results_text, what=target)

    def _render_section(self, name: str, title: str, content: Iterator[str]) -> Iterator[str]:
        """Register the collapsible section `name`, and yield its toggle link and, if expanded, `content`."""
        self.section_names.append(name)
        sign = "−" if name in self._expanded_sections else "+"
        yield f'<p class="section"><a href="section:{name}">{sign} {escape(title)}</a></p>'
        if name in self._expanded_sections:
            yield from content

    def _render_passage(self, hits: Sequence[Hit]) -> str:
        """Return the HTML of the one result that all `hits` refer to, with its badges and mentions marked."""
        badges = [translate("evidence", "Definition")] if any(hit.is_definition for hit in hits) else []
        for variant in dict.fromkeys(hit.variant for hit in hits if hit.variant):
            name = truncate_end(variant, MAX_LOCATION_LENGTH)
            badges.append(translate("evidence", "Found as “{name}”").format(name=name))
        short_form_spans = sorted({span for hit in hits for span in hit.short_form_spans})
        long_form_spans = sorted({span for hit in hits for span in hit.long_form_spans})
        return self._render_result(
            hits[0].result, short_form_spans, long_form_spans, badges, (hit.direction for hit in hits)
        )

    def _format_search_kinds(self, directions: Iterable[SearchDirection]) -> str:
        """Return "Found by: …", naming the kind of search for each of `directions`."""
        names = {
            SearchDirection.FORWARD: _isolate_direction(truncate_end(self._short_form, MAX_FORM_LENGTH)),
            SearchDirection.BACKWARD: translate("evidence", "the long form"),
            SearchDirection.PROBE: translate("evidence", "another search"),
        }
        direction_set = set(directions)
        searches = " · ".join(name for direction, name in names.items() if direction in direction_set)
        return translate("evidence", "Found by: {searches}").format(searches=searches)

    def _render_non_hit(self, group: EvidenceGroup, result: SearchResult) -> str:
        """Return the HTML of a `result` that is not a hit, marking where the queried form first occurs."""

        def find_first_span(pattern: str, direction: SearchDirection) -> list[Span]:
            """Return the span of the first match of `pattern`, if `group` searched in `direction`, or []."""
            match = re.search(pattern, result.text) if group.direction is direction else None
            return [match.span()] if match else []

        short_form_pattern = rf"(?<!\w){re.escape(self._view_data.short_form)}(?!\w)"
        long_form_pattern = f"(?i){re.escape(self._view_data.long_form)}"
        short_form_spans = find_first_span(short_form_pattern, SearchDirection.FORWARD)
        long_form_spans = find_first_span(long_form_pattern, SearchDirection.BACKWARD)
        directions = (source_group.direction for source_group in self._groups_by_result[result])
        return self._render_result(result, short_form_spans, long_form_spans, [], directions)

    def _render_result(
        self,
        result: SearchResult,
        short_form_spans: Sequence[Span],
        long_form_spans: Sequence[Span],
        badges: list[str],
        directions: Iterable[SearchDirection],
    ) -> str:
        """Return a quote with the result's linked title, location, `badges`, snippet and search `directions`.

        The spans are offsets in `result.text`, which is the title, one separator and the snippet.
        """
        location = escape(truncate_end(result.place or result.source, MAX_LOCATION_LENGTH))
        if result.title.strip():
            title = _render_excerpt(result.title, 0, short_form_spans, long_form_spans)
            title_suffix = f" · {location}"
        else:
            title = location
            title_suffix = ""
        if result.url:
            title = self._add_source_link(title, result.url)
        badge_tags = "".join(f' <span class="badge">&nbsp;{escape(badge)}&nbsp;</span>' for badge in badges)
        snippet = _render_excerpt(result.snippet, len(result.title) + 1, short_form_spans, long_form_spans)
        text_direction = "rtl" if is_right_to_left(result.snippet) else "ltr"
        return _render_quote(
            f'<p dir="ltr">{_isolate_direction(title)}<span class="muted">{title_suffix}</span>'
            f"{badge_tags}</p>"
            f'<p dir="{text_direction}">{snippet}</p>'
            f"{_render_paragraph(self._format_search_kinds(directions), 'footnote')}"
        )


def get_default_expanded_sections(evidence: ReviewEvidence) -> set[str]:
    """Return the names of the sections to expand when `evidence` is first displayed.

    If there are no hits, these are the short lists of results for the short form by itself, which best
    indicate what it does mean. Otherwise the set is empty.
    """
    return {
        f"others{group_index}"
        for group_index, group in enumerate(evidence.groups)
        if not evidence.hits
        and group.direction is SearchDirection.FORWARD
        and len(group.query.phrases) == 1
        and len(group.other_results) <= MAX_EXPANDED_PASSAGES
    }


def format_evidence_summary(view_data: EvidenceViewData) -> str:
    """Return one sentence on how many results name both forms, or else on why none does.

    It distinguishes a failed search, no search, and a search that found nothing.
    """
    evidence = view_data.evidence
    result_count = len({hit.result for hit in evidence.hits})
    definition_count = len({hit.result for hit in evidence.hits if hit.is_definition})
    if definition_count and result_count == 1:
        return translate("evidence", "1 result names both forms, and defines one by the other.")
    if definition_count:
        singular = translate(
            "evidence", "{both} results name both forms, and 1 of them defines one by the other."
        )
        plural = translate(
            "evidence", "{both} results name both forms, and {n} of them define one by the other."
        )
        return format_plural(definition_count, singular, plural).format(both=result_count)
    if result_count:
        singular = translate("evidence", "1 result names both forms.")
        return format_plural(result_count, singular, translate("evidence", "{n} results name both forms."))
    if evidence.had_failed_search:
        return translate(
            "evidence", "A search had failed when this was decided, and no other found anything."
        )
    if evidence.origin_file_name:
        return translate("evidence", "It came from {file}, without evidence.").format(
            file=evidence.origin_file_name
        )
    if evidence.is_decision_snapshot:
        return translate("evidence", "No search result counted for this decision.")
    if any(group.error_message for group in evidence.groups):
        return translate("evidence", "Search failed, so the lack of evidence proves nothing.")
    if not evidence.groups:
        return translate("evidence", "Not searched yet.")
    if not view_data.long_form:
        return translate("evidence", "Searched, and no long form was found.")
    return translate("evidence", "Searched, and nothing was found that names both forms.")


def _render_excerpt(
    text: str, offset: int, short_form_spans: Sequence[Span], long_form_spans: Sequence[Span]
) -> str:
    """Return an excerpt of `text` as escaped HTML, with the mentions of both forms highlighted.

    The spans refer to a longer string, in which `text` starts at `offset`.
    """
    stop = offset + len(text)
    segments = build_excerpt(
        text, clip_spans(short_form_spans, offset, stop), clip_spans(long_form_spans, offset, stop)
    )
    parts = []
    for segment in segments:
        html = escape(segment.text)
        if segment.is_short_form or segment.is_long_form:
            html = f'<span class="{"short" if segment.is_short_form else "long"}">{html}</span>'
        parts.append(html)
    return "".join(parts)


def _render_quote(html: str) -> str:
    """Return `html`, which is not escaped, in a one-cell table styled as a block quote."""
    return (
        '<table width="100%" cellspacing="0" style="margin-top: 8px; border-collapse: collapse">'
        f'<tr><td class="result">{html}</td></tr></table>'
    )


def _render_paragraph(text: str, css_class: str) -> str:
    """Return `text`, escaped, as a left-to-right paragraph of class `css_class`."""
    return f'<p class="{css_class}" dir="ltr">{escape(text)}</p>'


def _isolate_direction(text: str) -> str:
    """Wrap non-ASCII `text` in bidirectional isolates, so that it cannot reorder the surrounding sentence."""
    return text if text.isascii() else f"\u2068{text}\u2069"
