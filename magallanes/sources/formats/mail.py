"""E-mail: one message (.eml, or Outlook's .msg) or a mailbox (.mbox), with attachments."""

import email.policy
import io
import mimetypes
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from email.headerregistry import HeaderRegistry
from email.utils import format_datetime, getaddresses
from itertools import groupby
from typing import Any, NamedTuple

import quotequail
from oxmsg import Message

from magallanes.decoding import encoding_named
from magallanes.search.passages import Details, Passage
from magallanes.search.rows import Field, Row
from magallanes.sources import readers
from magallanes.sources.formats import Outline, Parsed, UnreadableError, html, plain
from magallanes.sources.formats.properties import details_of
from magallanes.text import clean, one_line

_HEADERS = ("From", "To", "Cc", "Bcc", "Date", "Subject")
_DEEPEST = 8  # messages within messages
_LONGEST_INTRODUCTION = 300  # characters, of the line that opens a quotation
_LONGEST_REPLY = 200  # lines in which it is sought; quotequail takes time by their square
_SEPARATOR = re.compile(rb"^From \S+ .*\d\d:\d\d.*\n|^From \S*\s*\n(?=[\w-]+: )", re.MULTILINE)
_SIGNATURES = ("application/pkcs7-signature", "application/x-pkcs7-signature", "application/pgp-signature")
_SEALED = ("multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime")
_ENCRYPTED = "it is encrypted or sealed with S/MIME; save a copy from a program that shows it"

_COMPOUND = b"\xd0\xcf\x11\xe0"  # how Outlook's files start
_RECIPIENT_TYPE, _ATTACH_METHOD, _EMBEDDED_MESSAGE = 0x0C15, 0x3705, "__substg1.0_3701000D"
_LONGEST_HEADER = 2000  # characters; parsing one takes memory by the square of its length
_HEADER_TYPES, _AS_TEXT = HeaderRegistry(), HeaderRegistry(use_default_map=False)


@dataclass
class _Message:
    headers: dict[str, str]
    bodies: list[Parsed] = field(default_factory=list)
    attachments: list[tuple[str, "bytes | _Message"]] = field(default_factory=list)  # each with its file's name
    is_encrypted: bool = False

    @property
    def details(self) -> Details:
        senders = [name or address for name, address in getaddresses([self.headers.get("From", "")])]
        return details_of(senders, self.headers.get("Date", ""))


class _Stretch(NamedTuple):
    """A part of a body that is all the writer's own, or all quoted."""

    is_quoted: bool
    blocks: list[Passage]


def parse(data: bytes) -> Parsed:
    """Read a message, or each message of a mailbox."""
    if b"\0" in data[:2] or data.startswith((b"\xff\xfe", b"\xfe\xff", b"\xef\xbb\xbf")):  # saved by an editor
        data = readers.decode(data).encode()
    data = data.lstrip()
    if not _SEPARATOR.match(data):
        return _alone(_from_file(data))
    mailbox = _Mailbox()
    for number, source in enumerate(_SEPARATOR.split(data)[1:], 1):
        mailbox.add(_from_file(re.sub(rb"(?m)^>(>*From )", rb"\1", source)), f"message {number}")
    return mailbox.parsed()


def _alone(message: _Message) -> Parsed:
    if message.is_encrypted:
        raise UnreadableError(_ENCRYPTED)
    if not any(message.headers.values()):
        raise UnreadableError("it is damaged: it has no sender, date or subject")
    mailbox = _Mailbox()
    mailbox.add(message, "message 1")
    return mailbox.parsed(message.headers["Subject"], message.details)


class _Mailbox:
    """Collects messages, and why any part of them was not read."""

    def __init__(self) -> None:
        self._outline = Outline()
        self._unread: list[str] = []

    def add(self, message: _Message, place: str, depth: int = 1) -> None:
        """Add a message under a heading that says who wrote it and when, so that each passage of it does."""
        outline, details = self._outline, message.details
        origin = ", ".join(filter(None, [*details.authors[:1], details.date]))
        outline.close(depth)
        outline.place = place
        subject = message.headers["Subject"][:100]
        outline.heading(f"{subject} ({origin})" if origin else subject, depth)
        headers = message.headers | {"Attachments": ", ".join(name for name, _ in message.attachments)}
        outline.extend([str(Row(tuple(Field((name,), value) for name, value in headers.items() if value)))], "table")
        for body in message.bodies:
            outline.include(body.paragraphs)
        if message.is_encrypted:
            self._unread.append(f"{place} ({_ENCRYPTED})")
        for name, content in message.attachments:
            self._attach(name, content, f"{place}, attachment {name}", depth + 1)

    def parsed(self, title: str = "", details: Details | None = None) -> Parsed:
        return replace(self._outline.parsed(title, details), unread=tuple(self._unread))

    def _attach(self, name: str, content: bytes | _Message, place: str, depth: int) -> None:
        try:
            attached = _opened(name, content, depth)
        except UnreadableError as error:
            self._unread.append(f"{place} ({error})")
            return
        if isinstance(attached, _Message):
            self.add(attached, place, depth)
        elif attached.paragraphs:
            self._outline.close(depth)
            self._outline.place = place
            self._outline.heading(attached.title or name, depth)
            self._outline.include(attached.paragraphs)
            self._unread += [f"{place} ({cause})" for cause in attached.unread]


def _opened(name: str, content: bytes | _Message, depth: int) -> Parsed | _Message:
    """An attachment's content. A message is opened here and not as any file, so that its depth is known."""
    if isinstance(content, bytes) and not name.lower().endswith((".eml", ".msg", ".mbox")):
        return readers.parse(name, content)
    if depth > _DEEPEST:
        raise UnreadableError(f"it is within {_DEEPEST} other messages")
    with readers.failures_named():
        return content if isinstance(content, _Message) else _from_file(content)


def _from_file(data: bytes) -> _Message:
    if data.startswith(_COMPOUND):
        return _from_outlook(Message.load(io.BytesIO(data)))
    return _from_mime(email.message_from_bytes(data, policy=email.policy.default.clone(header_factory=_header)))


def _header(name: str, value: str) -> Any:
    """A header, as text unless it describes the content. The parsers of addresses and dates fail on real mail."""
    return (_HEADER_TYPES if name.lower().startswith("content-") else _AS_TEXT)(name, value[:_LONGEST_HEADER])


def _from_mime(source: Any) -> _Message:
    message = _Message({name: one_line(clean(str(source.get(name, "")))) for name in _HEADERS})
    for number, part in enumerate(_parts(source), 1):
        kind, name = part.get_content_type(), one_line(clean(part.get_filename() or ""))[-100:]
        if kind in _SEALED:
            message.is_encrypted = True
        elif part.is_multipart():
            message.attachments += [(name or str(number), _from_mime(inner)) for inner in part.get_payload()]
        elif kind in ("text/plain", "text/html") and not name:
            message.bodies.append(_body(_decoded(part), is_html=kind == "text/html"))
        elif kind not in _SIGNATURES and not _is_decoration(part):
            name = name or f"{number}{mimetypes.guess_extension(kind) or ''}"
            message.attachments.append((name, part.get_payload(decode=True) or b""))
    return message


def _parts(part: Any) -> Iterator[Any]:
    """The bodies and attachments in order. Of alternatives, the one that a mail program shows: HTML if it has text."""
    kind = part.get_content_type()
    if not (kind.startswith("multipart/") and part.is_multipart()) or kind in _SEALED:
        yield part
        return
    inner = part.get_payload()
    if kind == "multipart/alternative":
        shown = [other for other in inner if other.is_multipart() or _has_text(other)]
        inner = shown[-1:]
    for other in inner:
        yield from _parts(other)


def _has_text(part: Any) -> bool:
    kind = part.get_content_type()
    return kind == "text/plain" or (kind == "text/html" and bool(re.search(r"(?:^|>)\s*+[^<]", _decoded(part))))


def _is_decoration(part: Any) -> bool:
    """Whether a part is a picture within the text, such as a logo."""
    return bool(part.get_content_maintype() == "image" and part["Content-ID"] and not part.is_attachment())


def _decoded(part: Any) -> str:
    """A part's text. Its charset is believed unless it is ASCII, which programs declare whatever they send."""
    charset = part.get_content_charset("us-ascii")
    try:
        return readers.decode(part.get_payload(decode=True), None if "ascii" in charset else encoding_named(charset))
    except UnreadableError:
        return ""


def _body(text: str, *, is_html: bool) -> Parsed:
    """A message's own text. What it quotes is set apart, since someone else wrote it."""
    outline = Outline()
    for is_quoted, blocks in _html_stretches(text) if is_html else _plain_stretches(text):
        outline.close()
        if is_quoted and any(block.text for block in blocks):
            outline.heading("Quoted from an earlier message")
        outline.include(blocks)
    return outline.parsed()


def _html_stretches(markup: str) -> list[_Stretch]:
    outline = Outline()
    html.add(markup, outline)
    blocks = [block for block in [Passage(outline.title), *outline.parsed().paragraphs] if block.text]
    own = _count_own([one_line(block.text) for block in blocks])
    return [_Stretch(False, blocks[:own]), _Stretch(True, blocks[own:])]


def _plain_stretches(text: str) -> list[_Stretch]:
    lines = text.strip().split("\n")
    own = len(lines) if any(line.startswith(">") for line in lines) else _count_own(lines)
    runs = groupby(lines[:own] + [f">{line}" for line in lines[own:]], key=lambda line: line.startswith(">"))
    return [
        _Stretch(is_quoted, _plain("\n".join(line.lstrip("> ") if is_quoted else line for line in run)))
        for is_quoted, run in runs
    ]


def _count_own(lines: list[str]) -> int:
    """How many lines come before "On … wrote:" or an earlier message's headers. A ticket's "From:" has no subject."""
    found = quotequail.unwrap("\n".join(line[:_LONGEST_INTRODUCTION] for line in lines[:_LONGEST_REPLY])) or {}
    if found.get("type") != "reply" and "subject" not in found:
        return len(lines)
    return len(found.get("text_top", "").splitlines())


def _plain(text: str) -> list[Passage]:
    parsed = plain.parse(text)
    return [Passage(parsed.title), *parsed.paragraphs]


def _from_outlook(source: Any) -> _Message:
    recipients: dict[int, list[str]] = {1: [], 2: [], 3: []}  # "To", "Cc" and "Bcc"
    for person in source.recipients:
        address = f"{person.name} <{person.email_address}>" if person.name != person.email_address else person.name
        recipients.get(person.properties.int_prop_value(_RECIPIENT_TYPE) or 1, []).append(address)
    date = format_datetime(source.sent_date) if source.sent_date else source.message_headers.get("Date")
    sender = str(_header("From", source.sender or ""))  # it is taken from the header, and may be encoded
    values = (sender, *map(", ".join, recipients.values()), date, source.subject)
    message = _Message({name: one_line(clean(value or "")) for name, value in zip(_HEADERS, values, strict=True)})
    message.is_encrypted = source.message_class.lower() == "ipm.note.smime"
    markup = source.html_body
    message.bodies.append(_body(clean(markup or source.body or ""), is_html=bool(markup)))
    for number, attachment in enumerate(source.attachments, 1):
        name = one_line(clean(attachment.file_name or str(number)))[-100:]
        if attachment.mime_type == "multipart/signed":  # it holds the whole message
            signed = _from_file(attachment.file_bytes or b"")
            message.bodies, message.attachments = signed.bodies, signed.attachments
        else:
            message.attachments.append((name, _embedded(attachment) or attachment.file_bytes or b""))
    return message


def _embedded(attachment: Any) -> _Message | None:
    """A message that is attached as such. oxmsg has no way to it, but reads it once its header has the usual length."""
    for storage in attachment._storage.storages:
        if storage.name == _EMBEDDED_MESSAGE and attachment.properties.int_prop_value(_ATTACH_METHOD) == 5:
            streams = [
                replace(stream, bytes_=stream.bytes_[:24] + bytes(8) + stream.bytes_[24:])
                if stream.name == "__properties_version1.0"
                else stream
                for stream in storage.streams
            ]
            return _from_outlook(Message(replace(storage, streams=tuple(streams))))
    return None
