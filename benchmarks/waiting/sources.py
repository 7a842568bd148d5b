"""The sources and the briefs: long PDFs and mixed folders, made of public data."""

import csv
import html
import io
import json
import random
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from email.message import EmailMessage
from functools import cache
from itertools import cycle, islice
from pathlib import Path

import docx
import pypdfium2
import typst

_FIRST_FILING = "ADOBE_2022_10K.pdf"  # of 99 pages, whose first 40 hold the answers
_PARAGRAPHS = 4  # in a file
_FILES_IN_A_FOLDER = 100
_WORD_TEXT, _WORD_XML = "word/document.xml", "http://schemas.openxmlformats.org/wordprocessingml/2006/main"


@dataclass(frozen=True)
class Question:
    text: str
    answer: str  # that a quotation must hold
    place: str  # that its footnote must name


@dataclass(frozen=True)
class Source:
    path: Path
    briefs: list[list[Question]]  # for the first time and the second


@dataclass(frozen=True)
class Article:
    name: str
    title: str
    paragraphs: list[str]


_OF_THE_FILING = [
    [
        Question("How many people did Adobe employ?", "29,239", ", p. 16 "),
        Question("Where is Adobe's corporate headquarters?", "San Jose", ", p. 34 "),
        Question("What was Adobe's total revenue in fiscal 2022?", "17,606", ", p. "),
    ],
    [
        Question("Who is Adobe's chief executive officer?", "Narayen", ", p. "),
        Question("On which stock market is Adobe's common stock traded?", "Nasdaq", ", p. 35 "),
        Question("In which year was Adobe founded?", "1982", ", p. 3 "),
    ],
]


def long_pdf(data: Path, folder: Path, pages: int) -> Source:
    """FinanceBench's filings as one PDF. After their last page it starts again, without the one that is asked about."""
    files = sorted((data / "financebench/pdf").glob("*.pdf"), key=lambda file: (file.name != _FIRST_FILING, file))
    first, *others = map(pypdfium2.PdfDocument, files)
    joined = pypdfium2.PdfDocument.new()
    joined.import_pages(first, list(range(min(len(first), pages))))
    for filing in cycle(others):
        if len(joined) == pages:
            break
        joined.import_pages(filing, list(range(min(len(filing), pages - len(joined)))))
    joined.save(folder / "filings.pdf")
    return Source(folder / "filings.pdf", _OF_THE_FILING)


def mixed_folder(data: Path, folder: Path, files: int) -> Source:
    """XQuAD's articles, which hold the answers, among files that each have their own draw of other paragraphs."""
    root, asked = folder / "documents", list(map(_article, sorted((data / "xquad/en").glob("*.md"))))
    articles = [*asked, *_drawn_articles(data, files - len(asked))]
    for number, (article, (suffix, write)) in enumerate(zip(articles, cycle(_WRITERS.items()))):
        file = root / str(number // _FILES_IN_A_FOLDER) / f"{article.name}.{suffix}"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(write(article))
    first_by_file: dict[str, Question] = {}
    for row in _rows(data / "xquad/questions.en.jsonl"):
        first_by_file.setdefault(row["file"], Question(row["question"], row["answer"], f"/{Path(row['file']).stem}."))
    questions = list(first_by_file.values())
    return Source(root, [questions[:3], questions[3:6]])


def _rows(file: Path) -> list[dict[str, str]]:
    return [json.loads(line) for line in file.read_bytes().splitlines()]


def _article(file: Path) -> Article:
    title, *paragraphs = file.read_text(encoding="utf-8").strip().split("\n\n")
    return Article(file.stem, title.lstrip("# "), paragraphs)


def _drawn_articles(data: Path, count: int) -> list[Article]:
    """Every paragraph is used once before any is used again. An article has the title of its first one."""
    sets = ("musique/docs.jsonl", "cranfield/docs.jsonl", "clapnq/questions.jsonl")
    rows = [row for name in sets for row in _rows(data / name) if row["text"]]
    shuffler = random.Random(0)
    drawn = (row for _ in range(count) for row in shuffler.sample(rows, len(rows)))
    articles = []
    for number in range(count):
        own = list(islice(drawn, _PARAGRAPHS))
        title = own[0].get("title") or own[0]["text"].partition(" .")[0][:80]
        articles.append(Article(f"note-{number}", title, [row["text"] for row in own]))
    return articles


def _markdown(article: Article) -> bytes:
    return "\n\n".join([f"# {article.title}", *article.paragraphs]).encode()


def _text(article: Article) -> bytes:
    return "\n\n".join([article.title, *article.paragraphs]).encode()


def _html(article: Article) -> bytes:
    title = html.escape(article.title)
    body = "".join(f"<p>{html.escape(paragraph)}</p>" for paragraph in article.paragraphs)
    return f"<html><head><title>{title}</title></head><body><article><h1>{title}</h1>{body}</article></body>".encode()


def _word(article: Article) -> bytes:
    heading = f'<w:pPr><w:pStyle w:val="Heading1"/></w:pPr><w:r><w:t>{html.escape(article.title)}</w:t></w:r>'
    runs = [f"<w:r><w:t>{html.escape(paragraph)}</w:t></w:r>" for paragraph in article.paragraphs]
    body = "".join(f"<w:p>{content}</w:p>" for content in (heading, *runs))
    file = io.BytesIO(_word_without_text())
    with zipfile.ZipFile(file, "a") as package:
        package.writestr(_WORD_TEXT, f'<w:document xmlns:w="{_WORD_XML}"><w:body>{body}</w:body></w:document>')
    return file.getvalue()


@cache
def _word_without_text() -> bytes:
    """The styles and other parts of a usual Word file, which are too slow to pack a thousand times."""
    usual, file = io.BytesIO(), io.BytesIO()
    docx.Document().save(usual)
    with zipfile.ZipFile(usual) as parts, zipfile.ZipFile(file, "w") as package:
        for part in parts.infolist():
            if part.filename != _WORD_TEXT:
                package.writestr(part, parts.read(part))
    return file.getvalue()


def _mail(article: Article) -> bytes:
    message = EmailMessage()
    message["From"], message["To"], message["Subject"] = "ana@example.org", "luis@example.org", article.title
    message.set_content("\n\n".join(article.paragraphs))
    return message.as_bytes()


def _table(article: Article) -> bytes:
    file = io.StringIO()
    csv.writer(file).writerows([("Topic", "Note"), *((article.title, text) for text in article.paragraphs)])
    return file.getvalue().encode()


def _pdf(article: Article) -> bytes:
    page = b"#let (title, ..texts) = json(bytes(sys.inputs.texts))\n= #title\n#for text in texts { par(text) }"
    texts = json.dumps([article.title, *article.paragraphs])
    return typst.compile(page, sys_inputs={"texts": texts}, ignore_system_fonts=True)


_WRITERS: dict[str, Callable[[Article], bytes]] = {
    "md": _markdown,
    "txt": _text,
    "html": _html,
    "docx": _word,
    "eml": _mail,
    "csv": _table,
    "pdf": _pdf,
}
