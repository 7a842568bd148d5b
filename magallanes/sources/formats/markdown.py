"""Markdown, without its markup."""

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.token import Token

from magallanes.search.opening import date_of, doi_in
from magallanes.search.passages import Details
from magallanes.sources.formats import SUPERSCRIPTS, Outline, Parsed, as_code
from magallanes.sources.formats.plain import unwrapped
from magallanes.sources.formats.tables import Cell, Table

_PARSER = MarkdownIt("commonmark", {"html": False}).enable("table")
_FRONT_MATTER = re.compile(r"\s*(---|\+\+\+) *\n((?:#.*\n|\n)*[\w\"' -]+[:=].*\n(?:.*\n){0,200}?)(?:\1|\.\.\.) *\n")
# Only well-known tags are markup: in "List<String>" and "<name>" the brackets are the author's own.
_TAG = re.compile(
    r"<!--.{0,500}?-->|</?(?:(?P<inline>a|b|i|u|em|strong|span|small|mark|kbd|code|sub)"
    r"|br|p|div|img|center|details|summary|picture|source|h[1-6]|ul|ol|li|table|thead|tbody|tr|td|th)"
    r"(?: +[\w-]+=[^<>]*| open)? ?/?>"
)
_CODE_OR_HTML = re.compile(
    r"(^ {0,3}(```|~~~).*?(?:^ {0,3}\2|\Z))|^<!--.*?(?:-->|\Z)|^ {0,3}(<table\b.*?(?:</table>|\Z))",
    re.MULTILINE | re.DOTALL,
)
_NOTE = re.compile(r"^\[\^[^\s\]]+\]: *", re.MULTILINE)
_HTML_TABLE = "table-in-html"  # the language of the fence that carries one through the parser
# The boxes and tabs of MkDocs indent what they hold, and those of Docusaurus and Pandoc stand between colons.
_BOX = re.compile(
    r'(?:(?:!!!|\?\?\?\+?) *+(?P<type>[\w-]++)[\w -]*+|(?:!!!|\?\?\?\+?|===[+!]?) +(?="))(?:"(?P<title>.*)")? *'
)
_COLONS = re.compile(r":{3,}+ *+(?:\{[^{}]*\}|[\w-]++)? *+\[?(.*?)\]?")
_DEFINITION = ":   "  # of the term above it
_FENCE = re.compile(r"\s*(`{3,}(?!.*`)|~{3,})")
_ATTRIBUTES = re.compile(r"\{(?::| ?#)[^{}]*\}")  # of a heading, or of a picture in it


def parse(text: str) -> Parsed:
    """Read a text's blocks. The title is the front matter's, or else the first top heading."""
    front = ""
    if front_matter := _FRONT_MATTER.match(text):
        front, text = front_matter[2], text[front_matter.end() :]
    title = "".join(_stated(front, "title")[:1])
    details = _details(front)
    outline = Outline()
    outline.byline(details.authors)
    text = _CODE_OR_HTML.sub(_without_html, "\n".join(_unboxed(text)))
    _add(_PARSER.parse(_NOTE.sub("\n", text)), outline, title)
    return outline.parsed(title, details)


def _stated(front_matter: str, keys: str) -> list[str]:
    """The value of a key in YAML or TOML, or the items of its list."""
    found = re.search(rf"(?im)^(?:{keys}) *[:=](.*)((?:\n[ -].*)*)", front_matter)
    if not found:
        return []
    line = found[1].strip(" >|-")
    values = re.findall(r'"[^"]*"|[^,"]+', line[1:-1]) if line.startswith("[") and keys != "title" else [line]
    if not line:
        values = re.findall(r"(?m)^ {0,2}(?:- +(?:name:)?|name:)(.*)", found[2]) or [" ".join(found[2].split())]
    return [value.strip(" \"'") for value in values if value.strip(" \"'")]


def _details(front_matter: str) -> Details:
    return Details(
        authors=tuple(_stated(front_matter, "authors?")),
        date=date_of("".join(_stated(front_matter, "date|published|pubdate")[:1])),
        doi=doi_in(" ".join(_stated(front_matter, "doi"))),
    )


def _unboxed(text: str) -> Iterator[str]:
    """The lines, with what boxes hold set free. A box's title is a paragraph, or a heading if it asks a question."""
    boxes: list[int] = []  # the indentation of what each holds
    fence = ""
    for line in text.split("\n"):
        line = line.expandtabs(4) if boxes else line
        indent = len(line) - len(line.lstrip(" "))
        while boxes and line.strip() and indent < boxes[-1]:
            boxes.pop()
        margin = boxes[-1] if boxes else 0
        line = line[margin:]
        if fence:
            fence = "" if line.strip().startswith(fence) else fence
        elif opening := _FENCE.match(line):
            fence = opening[1]
        elif box := _BOX.fullmatch(line.lstrip()):
            if indent > margin:  # it ends the list's item that holds it, so the rest of that is set free too
                boxes.append(indent)
            boxes.append(indent + 4)
            heading_mark = "###### " if box["type"] in ("question", "faq") else ""
            line = f"\n{heading_mark}{box['title'] or ''}\n"
        elif _NOTE.match(line) or line.startswith(_DEFINITION):  # these indent their further paragraphs
            boxes.append(indent + 4)
        elif colons := _COLONS.fullmatch(line):
            line = f"\n{colons[1]}\n"
        yield line


def _without_html(found: re.Match[str]) -> str:
    """Code as it is, no comment, and a table in HTML fenced off."""
    return f"\n~~~~~~~~{_HTML_TABLE}\n{found[3]}\n~~~~~~~~\n" if found[3] else found[1] or ""


def _add(tokens: list[Token], outline: Outline, title: str) -> None:
    rows: list[list[Cell]] = []
    markers: list[str] = []  # of the items that are open; the first paragraph of each uses it up
    for before, token in zip([None, *tokens], tokens, strict=False):
        text = _inline(token.children) if token.children else token.content
        if token.type == "tr_open":
            rows.append([])
        elif token.type == "table_close":
            outline.table(_table(rows))
            rows = []
        elif token.type == "list_item_open":
            markers.append(token.info + token.markup if token.info else "")
        elif token.type == "list_item_close":
            markers.pop()
        elif token.type == "fence" and token.info == _HTML_TABLE:
            from magallanes.sources.formats import html

            html.add(text, outline)
        elif token.type in ("fence", "code_block"):
            outline.code(text)
        elif before and before.type in ("th_open", "td_open"):
            rows[-1].append(Cell(text, header=before.type == "th_open"))
        elif before and before.type == "heading_open":
            words = _inline([child for child in token.children or [] if child.type != "image"]).strip() or text
            text = _ATTRIBUTES.sub("", words).replace("`", "").strip()
            outline.heading(text, int(before.tag[1]), top=before.tag == "h1" and title in ("", text))
        elif text and markers:
            outline.item(text, markers[-1])
            markers[-1] = ""
        elif text:
            outline.extend(unwrapped(text.split("\n")))


def _table(rows: list[list[Cell]]) -> Table:
    """Markdown demands a header, so a table of names and values has an empty one."""
    if len(rows[0]) == 2 and not any(cell.text for cell in rows[0]):
        return Table([[Cell(name.text, header=True), value] for name, value in rows], header_rows=0)
    return Table(rows)


def _inline(tokens: list[Token]) -> str:
    """Text without its markup. A star inside a word stays: "3*4 and 5*6" must not become "34 and 56"."""
    texts = [_plain(token) for token in tokens]
    for place in range(1, len(tokens) - 1):
        inside_word = texts[place - 1][-1:].isalnum() and texts[place + 1][:1].isalnum()
        if inside_word and tokens[place].tag in ("em", "strong"):
            texts[place] = tokens[place].markup
    return "".join(texts)


def _plain(token: Token) -> str:
    """One token's text, without HTML tags or the marks of footnotes. Code stays code."""
    if token.type.endswith("break"):
        return "\n"
    if token.type == "code_inline":
        return as_code(token.content)
    if token.type != "text":
        return token.content
    text = re.sub(r"<sup>([^<]*)</sup>", lambda raised: raised[1].translate(SUPERSCRIPTS), token.content)
    text = re.sub(r"\[\^[\w-]+\]", "", text)
    return _TAG.sub(lambda tag: "" if tag["inline"] else " ", text)
