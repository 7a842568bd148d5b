"""reStructuredText, through docutils, with the roles and directives of Sphinx and its extensions.

docutils keeps one registry of these for the whole process, which is the reading process and not the caller's.
"""

import email
import re
from collections.abc import Iterator
from typing import Any

from docutils import frontend, nodes, utils
from docutils.parsers import rst
from docutils.parsers.rst import directives, roles
from docutils.transforms.references import Substitutions

from magallanes.sources.formats import SUPERSCRIPTS, Outline, Parsed, as_code
from magallanes.sources.formats.numerals import numeral
from magallanes.sources.formats.properties import details_of
from magallanes.sources.formats.tables import Cell, Table
from magallanes.sources.formats.tex.inline import formula
from magallanes.text import one_line

_SETTINGS = {
    "file_insertion_enabled": False,
    "raw_enabled": False,
    "line_length_limit": 100_000,
    "report_level": 5,
    "halt_level": 5,
    "warning_stream": False,
}
_ROLE = re.compile(r":([\w.+:-]{1,60}):(?=`)|`:([\w.+:-]{1,60}):")
_DIRECTIVE = re.compile(r"\.\. +(?:\|[^|\n]{1,200}\| +)?([\w.+:-]{1,60}?) ?::")
_FROM_DOCUTILS = {"table", "list-table", "csv-table", "replace", "unicode", "parsed-literal"}
_CODE = {"code", "code-block", "sourcecode", "doctest", "testcode", "testoutput", "ipython", "productionlist"}
_NOT_TEXT = re.compile(
    r"toctree|contents|index|meta|raw|(?:literal)?include|image|highlight|(?:default-)?role|date|sectnum|title|todo"
    r"|(?:py:)?(?:current)?module|auto\w+|test(?:setup|cleanup)|graphviz|mermaid|\w+author|tabularcolumns|target-notes"
)
_DESCRIBES = re.compile(
    r"\w+:\w+|function|class|(?:class|static)?method|attribute|property|data|exception|decorator|describe|envvar"
    r"|(?:cmd)?option|confval|setting|topic|sidebar|admonition|tab|tab-item|dropdown"
)
_LEAD_INS = {"versionadded": "Added in version", "versionchanged": "Changed in version", "seealso": "See also"}
_LEAD_INS |= {"deprecated": "Deprecated since version", "versionremoved": "Removed in version"}
_ADMONITIONS = {"note", "warning", "tip", "hint", "important", "caution", "danger", "attention", "error"}
_OPTION = re.compile(r":[\w -]+:(?: |$)")
_HEADERS = re.compile(r"(?:[A-Z][\w-]*:(?: .*)?\n(?: +\S.*\n)*){3,}\n")  # as at the top of a PEP
_ERROR = 3  # among the levels of docutils' messages
_NOTE_MARKS = (nodes.footnote_reference, nodes.citation_reference)
_SKIPPED = (nodes.Invisible, nodes.system_message, nodes.label, nodes.raw, *_NOTE_MARKS)


def parse(text: str) -> Parsed:
    """Read sections, lists, tables and code. Nothing is included, and a role or directive gives its own text."""
    for role in _ROLE.finditer(text):
        roles.register_local_role(role[1] or role[2], _role)
    for name in {name.lower() for name in _DIRECTIVE.findall(text)} - _FROM_DOCUTILS:
        directives.register_directive(name, _Directive)
    headers = _HEADERS.match(text)
    stated = dict(email.message_from_string(headers[0])) if headers else {}
    settings = frontend.get_default_settings(rst.Parser)
    vars(settings).update(_SETTINGS)
    document = utils.new_document("", settings)
    rst.Parser().parse(text[headers.end() :] if headers else text, document)
    Substitutions(document).apply()

    outline = Outline()
    outline.title = stated.get("Title", "")
    outline.extend((f"{name}: {value}" for name, value in stated.items()), "list")
    _add(document, outline, 0)
    for field in list(document.findall(nodes.field))[:10]:
        stated.setdefault(_text(field[0]).capitalize(), _text(field[1]))
    authors = re.sub(r"<[^<>]*>", "", stated.get("Author") or stated.get("Authors", ""))
    return outline.parsed("", details_of(re.split("[,;]", authors), stated.get("Date") or stated.get("Created", "")))


def _role(name: str, raw: str, escaped: str, *_: Any, **__: Any) -> tuple[list[nodes.Node], list[Any]]:
    """Any role, as the words that Sphinx would show."""
    text, name = str(utils.unescape(escaped)), name.lower()
    if name == "math":
        text = formula(str(utils.unescape(escaped, restore_backslashes=True)))
    elif name in ("sup", "superscript"):
        text = text.translate(SUPERSCRIPTS)
    elif name in ("code", "literal", "samp"):
        text = as_code(str(utils.unescape(escaped, restore_backslashes=True)))
    elif titled := re.fullmatch(r"(.*\S)\s+<[^<>]+>", text, re.DOTALL):
        text = titled[1]
    elif name in ("pep", "rfc"):
        text = f"{name.upper()} {text.partition('#')[0]}"
    else:
        text = text.rpartition(".")[2] if text.startswith("~") else text.removeprefix("!")
    return [nodes.Text(text)], []


class _Directive(rst.Directive):  # type: ignore[misc]
    """Any directive. It declares no arguments or options, so docutils hands over all its lines."""

    has_content = True

    def run(self) -> list[nodes.Node]:
        name = self.name.lower()
        argument, body = self._parts()
        if _NOT_TEXT.fullmatch(name):
            return []
        if name in _CODE:
            return [nodes.literal_block(text="\n".join(body))]
        if name == "math":
            return [nodes.paragraph(text=formula("\n".join([argument, *body])))]
        block = nodes.section() if argument and _DESCRIBES.fullmatch(name) else nodes.container()
        if isinstance(block, nodes.section):
            block += nodes.title("", "", *self.state.inline_text(argument.partition("(")[0], self.lineno)[0])
            if "(" in argument:  # a signature
                block += nodes.literal_block(text=one_line(argument.replace("\\ ", " ")))
        elif name == "rubric":
            return [nodes.paragraph("", "", *self.state.inline_text(argument, self.lineno)[0])]
        elif name in _ADMONITIONS or name in _LEAD_INS:
            return [self._led_in(name)]
        self.state.nested_parse(body, self.content_offset, block)
        return [block]

    def _parts(self) -> tuple[str, Any]:
        """The words after the directive's name, and the lines after its options."""
        lines = list(self.content)
        has_argument = bool(self.block_text.partition("\n")[0].partition("::")[2].strip())
        follows_at_once = bool("".join(self.block_text.split("\n")[1:2]).strip())
        if not has_argument and not (follows_at_once and _OPTION.match(lines[0])):
            return "", self.content
        end = lines.index("") if "" in lines else len(lines)
        options = next((place for place in range(end) if _OPTION.match(lines[place])), end)
        return " ".join(lines[:options]), self.content[end:]

    def _led_in(self, name: str) -> nodes.Element:
        """A note whose first sentence says what kind it is, as in "Deprecated since version 3.2: Use…"."""
        lead_in = _LEAD_INS.get(name, name.capitalize())
        if lead_in.endswith("version") and self.content:
            version, _, rest = self.content[0].partition(" ")
            self.content[0], lead_in = rest.strip(), f"{lead_in} {version}"
        block = nodes.container()
        self.state.nested_parse(self.content, self.content_offset, block)
        if block.children and isinstance(block[0], nodes.paragraph):
            block[0].insert(0, nodes.Text(f"{lead_in}: "))
        else:
            block.insert(0, nodes.paragraph(text=f"{lead_in}{':' if block.children else '.'}"))
        return block


def _add(node: Any, outline: Outline, level: int) -> None:
    if isinstance(node, nodes.system_message) and node["level"] >= _ERROR and len(node) > 1:
        outline.code(node[-1].astext())  # markup that docutils gave up on, such as a table with a crooked edge
    elif isinstance(node, _SKIPPED):
        return
    elif isinstance(node, nodes.section | nodes.definition_list_item) and len(node) > 1 and _has_own_heading(node):
        is_title = not level and not outline.paragraphs and bool(node["ids"])  # a directive's has no id
        outline.heading(_text(node[0]).replace("`", ""), level + 1, top=is_title)
        for child in node[1:]:
            _add(child, outline, level + 1)
        outline.close(level + 1)
    elif isinstance(node, nodes.literal_block | nodes.doctest_block):
        outline.code(node.astext())
    elif isinstance(node, nodes.table):
        caption = _text(node[0]) if isinstance(node[0], nodes.title) else ""
        header_rows = sum(len(head) for head in node[-1].children if isinstance(head, nodes.thead))
        outline.table(Table(list(_rows(node[-1])), header_rows or None, caption))
    elif isinstance(node, nodes.bullet_list | nodes.enumerated_list):
        _add_list(node, outline, level)
    elif isinstance(node, nodes.field | nodes.definition_list_item | nodes.option_list_item):
        outline.item(f"{_text(node[0]).rstrip(':')}: {' '.join(map(_text, node[1:]))}")
    elif isinstance(node, nodes.citation):
        outline.extend([_text(node)], "references")
    elif isinstance(node, nodes.TextElement):
        outline.extend([_text(node)])
    else:
        for child in node.children:
            _add(child, outline, level)


def _has_own_heading(node: Any) -> bool:
    """Whether a section or a term gets a heading. A term that one paragraph defines stays on that one's line."""
    return isinstance(node, nodes.section) or len(node[-1]) > 1


def _add_list(listed: Any, outline: Outline, level: int) -> None:
    for number, item in enumerate(listed.children, listed.get("start", 1)):
        blocks = item.children
        if blocks and isinstance(blocks[0], nodes.paragraph):
            outline.item(_text(blocks[0]), _marker(listed, number))
            blocks = blocks[1:]
        for block in blocks:
            _add(block, outline, level)


def _marker(listed: Any, number: int) -> str:
    style = listed.get("enumtype", "")
    return f"{listed['prefix']}{numeral(number, style)}{listed['suffix']}" if style else ""


def _rows(group: Any) -> Iterator[list[Cell]]:
    for part in group.children:
        for row in part.children:
            yield [Cell(_text(cell), 1 + cell.get("morecols", 0), 1 + cell.get("morerows", 0)) for cell in row]


def _text(node: Any) -> str:
    if isinstance(node, _SKIPPED) and not (isinstance(node, nodes.target) and node.children):
        return ""
    if isinstance(node, nodes.literal):
        return as_code(one_line(node.astext()))
    if isinstance(node, nodes.Text):
        return str(node.astext())
    if not isinstance(node, nodes.TextElement):
        return " ".join(map(_text, node.children))
    return _without_note_marks(node)


def _without_note_marks(node: Any) -> str:
    """A paragraph's text without its marks of notes and citations, or the commas between several."""
    text, last_mark = "", None
    for child in node.children:
        if not isinstance(child, _NOTE_MARKS):
            text += _text(child)
            continue
        is_in_a_row = last_mark is not None and not text[last_mark:].strip(", \n")
        text = text[:last_mark] if is_in_a_row else text.rstrip()
        last_mark = len(text)
    return text
