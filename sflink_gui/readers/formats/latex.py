"""LaTeX: the definitions of the glossaries, acronym, acro and nomencl packages, and tables and lists."""

__lazy_modules__ = ["pylatexenc"]

import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

from pylatexenc import macrospec

from sflink_gui.domain.errors import UserError
from sflink_gui.domain.progress import Progress
from sflink_gui.readers.blocks import Block, BlockType
from sflink_gui.readers.detection.cell_classifiers import has_letters_in_order
from sflink_gui.readers.limits import check_expansion_ratio

type _Node = Any  # pylatexenc has no type annotations

# These map each command to its pylatexenc argument specification: "[" is optional, and "{" is mandatory.
# The commands that define a pair are grouped by the meaning of their mandatory arguments.
_LABEL_SHORT_LONG_COMMANDS = dict.fromkeys(["newacronym", "newabbreviation"], "[{{{")
_LABEL_LONG_COMMANDS = dict.fromkeys(["acro", "acrodef", "newacro"], "{[{")
_SHORT_LONG_COMMANDS = dict.fromkeys(["nomenclature", "abbrev", "nomdef"], "[{{")
_LABEL_OPTIONS_COMMANDS = dict.fromkeys(["DeclareAcronym", "newglossaryentry"], "{{")
_DEFINITION_COMMANDS = (
    _LABEL_SHORT_LONG_COMMANDS | _LABEL_LONG_COMMANDS | _SHORT_LONG_COMMANDS | _LABEL_OPTIONS_COMMANDS
)
_DISCARDED_COMMANDS = {
    "acroextra": "{",
    "footnote": "[{",
    "label": "{",
    "cite": "*[[{",
    "caption": "*[{",
    "index": "{",
}
# These print their last argument.
_STYLE_COMMANDS = {
    **dict.fromkeys(
        ["textsubscript", "textsuperscript", "textsf", "texttt", "textup", "textmd", "mbox"], "{"
    ),
    **dict.fromkeys(["href", "foreignlanguage", "textcolor"], "[{{"),
}
_TABLE_ENVIRONMENTS = {
    "tabular": "[{",
    "longtable": "[{",
    "tabularx": "{[{",
    "tabular*": "{[{",
    "supertabular": "{",
}
_LIST_ENVIRONMENTS = {
    "acronym": "[",
    "description": "[",
    "itemize": "[",
    "enumerate": "[",
    "abbreviations": "[{",
}

# These print their argument as an acronym: the references to a defined acronym, and small capitals.
_ACRONYM_COMMANDS = (
    "ac",
    "Ac",
    "acs",
    "acp",
    "acl",
    "acf",
    "gls",
    "Gls",
    "glspl",
    "acrshort",
    "glsentryshort",
    "textsc",
)
_HEADING_COMMANDS = ("part", "chapter", "section", "subsection", "subsubsection", "title")
_RULE_COMMANDS = ("hline", "toprule", "midrule", "bottomrule")
_LINE_ENDING_COMMANDS = (
    *_DEFINITION_COMMANDS,
    *_HEADING_COMMANDS,
    "\\",
    "item",
    "par",
    "newline",
    "tabularnewline",
)

_SIGNATURE_PATTERN = re.compile(
    rf"^[^%\n\t,\\]*\\(?:(?:{'|'.join(_DEFINITION_COMMANDS)})\s*[\[{{]|begin\{{|documentclass|item\b)",
    re.MULTILINE,
)
_IFFALSE_PATTERN = re.compile(r"^[ \t]*\\iffalse\b.*?(?:\\(?:fi|else)\b|\Z)", re.MULTILINE | re.DOTALL)
# A comment, the definition of a macro with no parameters (groups: name and body), or any other command.
_MACRO_PATTERN = re.compile(
    r"%.*|\\(?:(?:re)?newcommand\*?|providecommand\*?|def) *\{?(\\[A-Za-z]++)\}? *"
    r"\{((?:[^{}\n#]|\{[^{}\n#]{0,200}+\}){0,200}+)\}|\\(?:[A-Za-z]+|.)"
)


def is_latex(prefix: str) -> bool:
    """Return whether `prefix` has a LaTeX acronym definition, environment, document class or item."""
    return bool(_SIGNATURE_PATTERN.search(prefix))


def render_latex_text(markup: str) -> str:
    """Return the plain text that a fragment of LaTeX prints, with whitespace collapsed."""
    return _render_nodes(_iter_nodes(markup))


def parse_latex_blocks(text: str, progress: Progress) -> list[Block]:
    """Return the acronym definitions, headings, table rows and paragraphs of a LaTeX file, as blocks."""
    # Disabled regions become comment lines, which preserves the line numbers.
    text = _IFFALSE_PATTERN.sub(lambda match: "%\n" * match[0].count("\n"), text)
    text = _expand_macros(text)
    visitor = _LatexVisitor(text, progress)
    try:
        visitor.visit_nodes(_iter_nodes(text))
        visitor.flush_line()
    except RecursionError:
        raise UserError("Its LaTeX is nested too deep.") from None
    return visitor.blocks


@cache
def _get_parser_context() -> Any:
    """Return pylatexenc's parsing context, extended with this module's commands and environments."""
    from pylatexenc import latexwalker

    commands = (
        _DEFINITION_COMMANDS | _DISCARDED_COMMANDS | _STYLE_COMMANDS | dict.fromkeys(_ACRONYM_COMMANDS, "{")
    )
    environments = _TABLE_ENVIRONMENTS | _LIST_ENVIRONMENTS
    context = latexwalker.get_default_latex_context_db()
    context.add_context_category(
        "lists",
        [macrospec.MacroSpec(name, arguments) for name, arguments in commands.items()],
        [macrospec.EnvironmentSpec(name, arguments) for name, arguments in environments.items()],
        prepend=True,
    )
    return context


@cache
def _get_text_converter() -> Any:
    """Return pylatexenc's node-to-text converter, extended with this module's commands."""
    from pylatexenc import latex2text

    # pylatexenc passes the converter to a callback only if its parameter is named `l2tobj`.
    def render_acronym(node: _Node, l2tobj: Any) -> str:
        """Return the text of the command's arguments, in upper case if it is all lower case."""
        text: str = l2tobj.nodelist_to_text(_get_arguments(node))
        return text.upper() if text.islower() else text

    def render_last_argument(node: _Node, l2tobj: Any) -> str:
        """Return the text of the command's last argument."""
        text: str = l2tobj.nodelist_to_text(_get_arguments(node)[-1:])
        return text

    context = latex2text.get_default_latex_context_db()
    macros = [
        *(latex2text.MacroTextSpec(name, render_acronym) for name in _ACRONYM_COMMANDS),
        *(latex2text.MacroTextSpec(name, discard=True) for name in _DISCARDED_COMMANDS),
        *(latex2text.MacroTextSpec(name, render_last_argument) for name in _STYLE_COMMANDS),
        *(latex2text.MacroTextSpec(name, name) for name in ("TeX", "LaTeX", "BibTeX")),
    ]
    context.add_context_category(
        "lists", macros, specials=[latex2text.SpecialsTextSpec("&", "&")], prepend=True
    )
    converter = latex2text.LatexNodes2Text(context, strict_latex_spaces=True)
    render_math = converter.math_node_to_text
    # Drop subscript and superscript markers, so that H$_2$O gives H2O.
    converter.math_node_to_text = lambda node: render_math(node).replace("_", "").replace("^", "")
    return converter


def _iter_nodes(text: str) -> Iterator[_Node]:
    """Yield the top-level nodes of `text`, parsing incrementally and tolerating syntax errors."""
    from pylatexenc.latexwalker import LatexWalker

    walker = LatexWalker(text, _get_parser_context(), tolerant_parsing=True)
    offset = 0
    while offset < len(text):
        nodes, start, length = walker.get_latex_nodes(offset, read_max_nodes=500)
        yield from filter(None, nodes)
        offset = max(start + length, offset + 1)


def _render_nodes(nodes: Iterable[_Node]) -> str:
    """Return the plain text of `nodes`, without bullets and with whitespace collapsed. None is skipped."""
    text = _get_text_converter().nodelist_to_text(list(filter(None, nodes)))
    return " ".join(text.replace("∙", "").split())


def _render_argument(argument: _Node) -> str:
    """Return the plain text of a command argument without its delimiters, or "" if it is None."""
    return _render_nodes(getattr(argument, "nodelist", [argument]))


def _expand_macros(text: str) -> str:
    """Return `text` with the parameterless macros that it defines expanded, and their definitions removed.

    pylatexenc prints nothing for an unknown macro. Raises UserError if the expansion is excessive.
    """
    expansions: dict[str, str] = {}
    expanded_length = len(text)

    def replace_match(match: re.Match[str]) -> str:
        """Record and remove a definition, expand a known macro, and leave anything else unchanged."""
        nonlocal expanded_length
        macro_name, body = match.groups()
        if macro_name:
            expansions[macro_name] = f"{{{_MACRO_PATTERN.sub(replace_match, body)}}}"
            return ""
        expanded_length += len(expansions.get(match[0], ""))
        check_expansion_ratio("commands", len(text), expanded_length)
        return expansions.get(match[0], match[0])

    return _MACRO_PATTERN.sub(replace_match, text)


def _get_arguments(node: _Node) -> list[_Node]:
    """Return the argument nodes of a command, in which an omitted optional argument is None."""
    return list(node.nodeargd.argnlist) if node.nodeargd else []


def _parse_options(group: _Node) -> dict[str, str]:
    """Return the rendered values, by key, of a group such as {short = ILL, long = {loan, interlibrary}}."""
    options = [""]
    for node in getattr(group, "nodelist", ()):
        if hasattr(node, "chars"):
            before_comma, *after_commas = node.chars.split(",")
            options[-1] += before_comma
            options += after_commas
        elif not hasattr(node, "comment"):
            options[-1] += node.latex_verbatim()
    partitions = (option.partition("=") for option in options)
    return {key.strip(): render_latex_text(value) for key, _, value in partitions}


def _parse_definition(command: str, arguments: list[_Node]) -> tuple[str, str, str]:
    """Return the (short form, long form, note) that a definition command with these arguments declares."""
    if command in _LABEL_OPTIONS_COMMANDS:
        label, option_group = arguments
        options = _parse_options(option_group)
        short_form = options.get("short") or options.get("name") or _render_nodes([label])
        first_use = options.get("first", "").removesuffix(f" ({short_form})")
        long_form = options.get("long") or (first_use if has_letters_in_order(short_form, first_use) else "")
        description = options.get("description", "")
        return (short_form, long_form, description) if long_form else (short_form, description, "")
    if command in _LABEL_LONG_COMMANDS:
        label, short_argument, long_argument = arguments
        return (
            _render_argument(short_argument) or _render_argument(label),
            _render_argument(long_argument),
            "",
        )
    note = (
        _parse_options(arguments[0]).get("description", "") if command in _LABEL_SHORT_LONG_COMMANDS else ""
    )
    return _render_argument(arguments[-2]), _render_argument(arguments[-1]), note


class _LatexVisitor:
    """A visitor of pylatexenc nodes, which collects `blocks` with their source line numbers."""

    def __init__(self, text: str, progress: Progress) -> None:
        self.blocks: list[Block] = []
        self._text = text
        self._progress = progress
        self._offset = 0  # of the current node in `text`
        self._line_number = 1  # at `_offset`
        self._cells: list[list[_Node]] = [[]]  # the nodes of the current output line, by cell
        self._first_line_number = 0  # of the current output line; 0 until it has content
        self._table_number = 0  # 0 outside a table
        self._table_count = 0

    def visit_nodes(self, nodes: Iterable[_Node]) -> None:
        """Add `nodes` to the current line, descending into environments and emitting blocks as lines end."""
        for node in filter(None, nodes):
            self._line_number += self._text.count("\n", self._offset, node.pos)
            self._offset = max(node.pos, self._offset)
            children = getattr(node, "nodelist", None) or ()
            if hasattr(node, "environmentname"):
                self._visit_environment(node)
            elif not self._table_number and any(hasattr(child, "environmentname") for child in children):
                self.visit_nodes(children)  # a group around an environment: {\small \begin{tabular} ...}
            elif hasattr(node, "chars"):
                self._visit_characters(node)
            elif getattr(node, "specials_chars", "") == "&":
                self._cells.append([])
            elif not self._handle_structural_command(node) and not hasattr(node, "comment"):
                self._first_line_number = self._first_line_number or self._line_number
                self._cells[-1].append(node)

    def flush_line(self) -> None:
        """Emit the current line, if it has text, as a table row or a paragraph, and start a new line."""
        cells = tuple(map(_render_nodes, self._cells))
        if any(cells) and self._table_number:
            self.blocks.append(Block(BlockType.TABLE_ROW, cells, self._first_line_number, self._table_number))
        elif any(cells):
            text = "\t".join(filter(None, cells))
            self.blocks.append(Block(BlockType.PARAGRAPH, (text,), self._first_line_number))
        self._cells = [[]]
        self._first_line_number = 0

    def _visit_environment(self, node: _Node) -> None:
        """Visit an environment's content as separate lines, as a new table if it is one. Skip a comment."""
        self.flush_line()
        outer_table_number = self._table_number
        if node.environmentname in _TABLE_ENVIRONMENTS or node.environmentname == "abbreviations":
            self._table_count += 1
            self._table_number = self._table_count
        if node.environmentname != "comment":
            self.visit_nodes(node.nodelist)
        self.flush_line()
        self._table_number = outer_table_number

    def _visit_characters(self, node: _Node) -> None:
        """Append a text node to the current cell. Outside a table, a blank line in it ends the line."""
        if node.chars.strip() and not self._first_line_number:
            leading_whitespace = node.chars[: -len(node.chars.lstrip())]
            self._first_line_number = self._line_number + leading_whitespace.count("\n")
        self._cells[-1].append(node)
        if "\n\n" in node.chars and not self._table_number:
            self.flush_line()

    def _handle_structural_command(self, node: _Node) -> bool:
        """Process a definition, heading, item, line break or rule, and return True; False for other nodes."""
        command = getattr(node, "macroname", "")
        if command not in _LINE_ENDING_COMMANDS:
            return command in _RULE_COMMANDS
        arguments = _get_arguments(node)
        self.flush_line()
        self._progress.report_stage("Reading LaTeX", self._offset, len(self._text))
        if command in _DEFINITION_COMMANDS:
            self.blocks.append(self._build_definition_block(node, command, arguments))
        elif command in _HEADING_COMMANDS and arguments:
            self.blocks.append(
                Block(BlockType.HEADING, (_render_argument(arguments[-1]),), self._line_number)
            )
        elif command == "item" and any(arguments):
            self._cells = [list(getattr(arguments[0], "nodelist", ())), []]  # The label is the first cell.
            self._first_line_number = self._line_number
        return True

    def _build_definition_block(self, node: _Node, command: str, arguments: list[_Node]) -> Block:
        """Return a PAIR block for a definition command, or NON_CONTENT if it does not give both forms."""
        # A parameter such as #1 means that the command is in the body of a macro definition.
        has_parameter = "#" in node.latex_verbatim()[:40].replace("\\#", "")
        if len(arguments) == len(_DEFINITION_COMMANDS[command]) and not has_parameter:
            short_form, long_form, note = _parse_definition(command, arguments)
            if short_form and long_form:
                return Block(BlockType.PAIR, (short_form, long_form, note), self._line_number)
        return Block(BlockType.NON_CONTENT, (f"\\{command}",), self._line_number)
