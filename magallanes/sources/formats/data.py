"""JSON, YAML, TOML and XML. A record becomes one row that names its fields, and a large one is divided."""

import html
import json
import re
import tomllib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

import yaml
from lxml import etree

from magallanes.decoding import encoding_named
from magallanes.search.rows import Field, Row
from magallanes.sources.clutter import refuse_private_keys
from magallanes.sources.formats import SUPERSCRIPTS, Outline, Parsed, UnreadableError, check_expansion, code, jats
from magallanes.sources.formats.records import json_values
from magallanes.sources.readers import decode
from magallanes.text import one_line

_LONGEST_ROW = 700  # characters
_LONGEST_VALUE = 250  # a longer one is a paragraph of its own
_NAMING = ("title", "name", "label", "subject", "id")  # the fields that say what a record is about, best first
_JSON_EXTRAS = re.compile(r'("(?:[^"\\\n]|\\.)*+")|//[^\n]*|/\*.*?(?:\*/|\Z)|,(?=\s*+[\]}])', re.DOTALL)


@dataclass(slots=True)
class _Node:
    """A value, or a group of nodes, with what the formats have in common."""

    name: str
    place: str
    text: str = ""
    children: list["_Node"] = field(default_factory=list)
    size: int = 0  # of all that it holds, in characters
    holds_records: bool = False  # whether it has groups that are alike, by their names or their first fields

    def __post_init__(self) -> None:
        self.size = len(self.name) + len(self.text) + 4 + sum(child.size for child in self.children)
        check_expansion(self.size)
        refuse_private_keys(self.text)
        groups = [child for child in self.children if child.children]
        names, shapes = {group.name for group in groups}, {group.children[0].name for group in groups}
        are_alike = min(len(names), len(shapes)) < len(groups)
        self.holds_records = are_alike or any(group.holds_records for group in groups)


def parse_json(text: str) -> Parsed:
    """Read one value or several. Comments and a comma after the last item are allowed, as in settings files."""
    text = _JSON_EXTRAS.sub(lambda found: found[1] or "\n" * found[0].count("\n"), text)
    try:
        values = [value for value, _ in json_values(text)]
    except json.JSONDecodeError as error:
        raise UnreadableError(f"it is damaged: line {error.lineno} is not JSON") from None
    return _parsed(_from_value("", "", values[0] if len(values) == 1 else values))


def parse_toml(text: str) -> Parsed:
    """Read a TOML file."""
    try:
        return _parsed(_from_value("", "", tomllib.loads(text, parse_float=str)))
    except tomllib.TOMLDecodeError as error:
        raise UnreadableError(f"it is damaged: {error}") from None


def _from_value(name: str, path: str, value: Any) -> list[_Node]:
    """A value's nodes, whose places are paths such as ships[2]. A list gives one for each item, with its own name."""
    if isinstance(value, list):
        items = [_from_value(name, f"{path}[{index}]", item) for index, item in enumerate(value)]
        return [node for nodes in items for node in _as_one(nodes)]
    if isinstance(value, dict):
        members = (_from_value(key, f"{path}.{key[:60]}".removeprefix(".")[-200:], value[key]) for key in value)
        return [_Node(name, path, children=[node for nodes in members for node in nodes])]
    if value is None:
        return []
    return [_Node(name, path, json.dumps(value) if isinstance(value, bool) else str(value))]


def _as_one(nodes: list[_Node]) -> list[_Node]:
    """The nodes of a list within a list as one group, so that they stay together as a row does."""
    if len(nodes) < 2:
        return nodes
    children = [_Node("", node.place, node.text, node.children) for node in nodes]
    return [_Node(nodes[0].name, nodes[0].place.removesuffix("[0]"), children=children)]


def parse_yaml(text: str) -> Parsed:
    """Read each document with its values as written. No tag is acted on, and a template is read as code."""
    try:
        documents = list(yaml.compose_all(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader)))
    except yaml.YAMLError as error:
        if "{{" in text or "{%" in text:
            return code.parse(text)
        mark = getattr(error, "problem_mark", None)
        raise UnreadableError(f"it is damaged: line {mark.line + 1 if mark else 1} is not YAML") from None
    seen: dict[tuple[str, int], list[_Node]] = {}
    return _parsed([node for document in documents for node in _from_yaml("", document, seen)])


def _from_yaml(name: str, value: Any, seen: dict[tuple[str, int], list[_Node]]) -> list[_Node]:
    """A value's nodes. An alias shares those of its anchor, so its size is known before it is written out."""
    if (name, id(value)) not in seen:
        place = f"line {value.start_mark.line + 1}"
        if isinstance(value, yaml.SequenceNode):
            nodes = [node for item in value.value for node in _as_one(_from_yaml(name, item, seen))]
        elif isinstance(value, yaml.MappingNode):
            members = {key.value: item for key, item in value.value if isinstance(key, yaml.ScalarNode)}
            merged = _from_yaml("", members.pop("<<"), seen) if "<<" in members else []
            children = [child for group in merged for child in group.children if child.name not in members]
            children += [node for key, item in members.items() for node in _from_yaml(key, item, seen)]
            nodes = [_Node(name, place, children=children)]
        else:
            nodes = [_Node(name, place, value.value)]
        seen[name, id(value)] = nodes
    return seen[name, id(value)]


def parse_xml(data: bytes) -> Parsed:
    """Read a journal article, or else any elements and attributes. No entity that the file defines is expanded."""
    parser = etree.XMLParser(encoding="utf-8", resolve_entities=False, remove_comments=True, remove_pis=True)
    try:
        root = etree.fromstring(decode(data, _declared_encoding(data)).lstrip().encode(), parser)
    except etree.XMLSyntaxError as error:
        if "amplification" in error.msg or "depth" in error.msg:
            raise UnreadableError("it expands to too much text, or is nested too deeply") from None
        raise UnreadableError(f"it is damaged: line {error.lineno} is not XML") from None
    return jats.parse(root) if jats.holds_article(root) else _parsed([_from_xml(root)])


def _declared_encoding(data: bytes) -> str | None:
    """The encoding that a file declares, unless it was saved again as Unicode, or declares UTF-8 as all do."""
    declared = re.match(rb"<\?xml[^>]*encoding=[\"']([\w-]+)", data)
    if not declared or declared[1].lower().startswith(b"utf"):
        return None
    return encoding_named(declared[1].decode())


def _from_xml(element: Any) -> _Node:
    name, place = etree.QName(element).localname, f"line {element.sourceline}"
    children = [_Node(key, place, value) for key, value in element.items() if not key.startswith("{")]
    inner = list(element.iterchildren(etree.Element))
    if inner and not "".join([element.text or "", *(child.tail or "" for child in element)]).strip():
        return _Node(name, place, children=children + [_from_xml(child) for child in inner])
    text = _running_text(element)
    return _Node(name, place, children=[*children, _Node("", place, text)]) if children else _Node(name, place, text)


def _running_text(element: Any) -> str:
    if element.tag is etree.Entity:
        return html.unescape(element.text)
    text: str = (element.text or "") + "".join(_running_text(child) + (child.tail or "") for child in element)
    return text.translate(SUPERSCRIPTS) if etree.QName(element).localname in ("sup", "superscript") else text


def _parsed(nodes: list[_Node]) -> Parsed:
    check_expansion(sum(node.size for node in nodes))
    outline = Outline()
    if len(nodes) == 1 and nodes[0].children:
        _add_members(nodes[0], outline, 1)
        title = next((child.text for child in nodes[0].children if child.name.lower() == "title"), "")
        return outline.parsed(title)
    _add_members(_Node("", "", children=nodes), outline, 1)
    return outline.parsed()


def _add_members(group: _Node, outline: Outline, level: int) -> None:
    """Add a small group as one row. Of any other, add the groups and long texts apart, and the rest as rows."""
    is_whole = _fits_a_row(group)
    row: list[_Node] = []
    size = 0
    for member in group.children:
        is_apart = not is_whole and (bool(member.children) or not _fits_a_row(member))
        if is_apart or size + member.size > _LONGEST_ROW:
            _add_row(group, row, outline)
            row, size = [], 0
        if is_apart:
            _add_apart(member, outline, level)
        else:
            row.append(member)
            size += member.size
    _add_row(group, row, outline)


def _fits_a_row(node: _Node) -> bool:
    return not node.holds_records and node.size <= (_LONGEST_ROW if node.children else _LONGEST_VALUE)


def _add_apart(node: _Node, outline: Outline, level: int) -> None:
    """Add a node under a heading. If it takes several passages the heading has its subject, so that each says it."""
    outline.place = node.place
    outline.heading(node.name if _fits_a_row(node) else f"{node.name} {_subject(node)}", level)
    if node.children:
        _add_members(node, outline, level + 1)
    else:
        outline.extend(re.split(r"\n\s*\n", node.text))
    outline.close(level)


def _subject(group: _Node) -> str:
    values = {member.name.lower(): member.text for member in group.children if 0 < len(member.text) < 100}
    return next((values[name] for name in _NAMING if name in values), "")


def _add_row(group: _Node, members: list[_Node], outline: Outline) -> None:
    fields = tuple(_fields((), members))
    if fields:
        by_line = members[0].place.startswith("line ")
        outline.place = members[0].place if by_line else group.place
        outline.extend([str(Row(fields))], "table")


def _fields(labels: tuple[str, ...], nodes: Iterable[_Node]) -> Iterator[Field]:
    """Each value under its names. The values of a list share one field."""
    for name, run in groupby(nodes, key=lambda node: node.name):
        members = list(run)
        own = (*labels, one_line(name)) if name.strip() else labels
        texts = [one_line(member.text) for member in members if member.text.strip()]
        if texts:
            yield Field(own, ", ".join(texts))
        for member in members:
            yield from _fields(own, member.children)
