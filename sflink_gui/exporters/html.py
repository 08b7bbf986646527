"""The glossary as a self-contained, searchable web page."""

from base64 import b64encode
from hashlib import sha256
from html import escape
from typing import BinaryIO

from sflink_gui.domain.exports import ExportData
from sflink_gui.domain.formatting import format_count
from sflink_gui.domain.progress import Progress
from sflink_gui.exporters.glossary import GlossaryExportEntry, group_entries_by_initial
from sflink_gui.exporters.meanings import validate_language_tag
from sflink_gui.exporters.output import sanitize_xml_text, write_utf8

_STYLE = """
:root { color-scheme: light dark; --ink: #1c2127; --faint: #59636e; --rule: #d5dae0; --paper: #fff;
  --link: #0b5cad }
@media screen and (prefers-color-scheme: dark) {
  :root { --ink: #e6e9ed; --faint: #a3adb8; --rule: #3a424b; --paper: #16191d; --link: #7db8f5 } }
[hidden] { display: none !important }
html { scroll-padding-top: 8rem }
body { font: 1rem/1.45 system-ui, sans-serif; color: var(--ink); background: var(--paper); max-width: 56rem;
  margin: 0 auto; padding: 0 1rem 3rem; overflow-wrap: anywhere }
h1 { margin: 1.5rem 0 0 }
h2 { margin: 1.5rem 0 .3rem; border-bottom: 2px solid var(--ink) }
#count { color: var(--faint); margin: .2rem 0 }
#tools { position: sticky; top: 0; background: var(--paper); padding: .6rem 0 .3rem }
input { font: inherit; box-sizing: border-box; width: 100%; padding: .5rem .7rem }
nav { display: flex; flex-wrap: wrap; margin-top: .3rem }
nav a { color: var(--link); font-weight: 600; text-decoration: none; padding: .2rem .5rem }
dl, dd { margin: 0 }
dl > div { display: grid; grid-template-columns: minmax(6rem, 22%) 1fr; column-gap: 1em; padding: .25em 0;
  border-bottom: 1px solid var(--rule) }
dt { font-weight: 600 }
dd { grid-column: 2; padding-left: 1em; text-indent: -1em }
dt, dd, small { unicode-bidi: plaintext; text-align: left }
small { display: block; text-indent: 0; color: var(--faint) }
@page { margin: 16mm; @bottom-center { content: counter(page); font: 8pt sans-serif } }
@media print {
  body { font-size: 9pt; line-height: 1.25; max-width: none; padding: 0 }
  h1 { margin: 0 }
  h2 { margin-top: .8em; break-after: avoid }
  #tools { display: none }
  main { columns: 2; column-gap: 8mm }
  dl > div { grid-template-columns: 27% 1fr; column-gap: .6em; padding: .15em 0; break-inside: avoid } }
"""
_SCRIPT = r"""
const fold = text => text.normalize("NFKD").replace(/[\u0300-\u036f.]/g, "").toLowerCase();
const box = document.querySelector("input"), count = document.getElementById("count");
const all = count.textContent;
const main = document.querySelector("main"), links = document.querySelectorAll("nav a");
const exact = document.getElementById("exact");
const sections = [...main.querySelectorAll("section[id^=letter]")].map(section => [section,
  [...section.querySelectorAll("dl > div")].map(entry =>
    [entry, fold(entry.textContent), fold(entry.firstElementChild.textContent)])]);
function search() {
  const typed = fold(box.value).trim(), words = typed.split(/\s+/), first = [];
  let found = 0;
  sections.forEach(([section, entries], place) => {
    let shown = 0;
    for (const [entry, text, short] of entries) {
      const isExact = typed !== "" && short === typed;
      if (isExact) { first.push(entry.cloneNode(true)); first.at(-1).hidden = false; }
      entry.hidden = isExact || !words.every(word => text.includes(word));
      shown += !entry.hidden;
    }
    section.hidden = links[place].hidden = !shown;
    found += shown;
  });
  exact.replaceChildren(...first);
  count.textContent = typed ? `${(found + first.length).toLocaleString("en")} of ${all}` : all;
}
box.hidden = false;
box.addEventListener("input", () => { search(); scrollTo(0, 0); });
"""


def write_html_glossary(export: ExportData, stream: BinaryIO, progress: Progress) -> None:
    """Write one HTML page with a section per initial letter, a search box, and inline style and script."""
    sections = list(group_entries_by_initial(export, progress))
    title = _escape_text(export.title)
    language = validate_language_tag(export.options.language)
    # The page may use only its inline script and style, and can load no other resource.
    policy = (
        f"default-src 'none'; style-src {_compute_csp_hash(_STYLE)}; script-src {_compute_csp_hash(_SCRIPT)}"
    )
    navigation_links = "".join(
        f'<a href="#letter-{index}">{heading}</a>' for index, (heading, _) in enumerate(sections)
    )
    count_text = format_count(sum(len(entries) for _, entries in sections), "abbreviation")
    write_utf8(
        stream,
        f"""<!DOCTYPE html>
<html{f' lang="{language}"' if language else ""}>
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<title>{title}</title>
<style>{_STYLE}</style>
</head>
<body>
<h1>{title}</h1>
<p id="count" role="status" lang="en">{count_text}</p>
<div id="tools" lang="en">
<input type="search" aria-label="Search" placeholder="Search for an abbreviation or a word" hidden>
<nav aria-label="Letters">{navigation_links}</nav>
</div>
<main>
<dl id="exact"></dl>
""",
    )
    for index, (heading, entries) in enumerate(sections):
        write_utf8(stream, f'<section id="letter-{index}">\n<h2>{heading}</h2>\n<dl>\n')
        write_utf8(stream, "".join(map(_format_entry, entries)) + "</dl>\n</section>\n")
    write_utf8(stream, f"</main>\n<script>{_SCRIPT}</script>\n</body>\n</html>\n")


def _format_entry(entry: GlossaryExportEntry) -> str:
    """Return a <div> with a <dt> for the short form and a <dd> for each meaning and its details."""
    meanings_html = ""
    for long_form, details in entry.meanings:
        details_html = "".join(f" <small>{_escape_text(detail)}</small>" for detail in details)
        meanings_html += f" <dd>{_escape_text(long_form)}{details_html}</dd>"
    return f"<div><dt>{_escape_text(entry.short_form)}</dt>{meanings_html}</div>\n"


def _escape_text(text: str) -> str:
    """Return `text` as HTML element content, with control characters replaced. Quotes are not escaped."""
    return escape(sanitize_xml_text(text), quote=False)


def _compute_csp_hash(code: str) -> str:
    """Return the quoted SHA-256 source expression that lets a Content-Security-Policy allow inline `code`."""
    return f"'sha256-{b64encode(sha256(code.encode()).digest()).decode()}'"
