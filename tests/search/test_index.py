"""The keyword index, the ranker and the folders behind them."""

import json
import math
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from magallanes.cli import app
from magallanes.errors import InputError
from magallanes.search.index import Index
from magallanes.search.keywords import Keywords
from magallanes.search.passages import PASSAGE_BYTES, Document, Passage, sentences
from magallanes.search.ranking import Ranker
from magallanes.search.segments import write_segment
from magallanes.search.terms import words
from magallanes.sources.readers import UnreadableError, read


@pytest.fixture
def index(db):
    return Index(db)


@pytest.fixture
def documents(corpus):
    return [read(file.name, file.read_bytes()) for file in sorted(corpus.glob("*.md"))]


def test_results_do_not_depend_on_how_documents_were_added(index, documents):
    index.add("at once", documents)
    for document in reversed(documents):
        index.add("one by one", [document])
    hits = index.search(["at once"], "Who led the mutiny?", 10)
    assert "mutiny" in hits[0].title
    assert hits == index.search(["one by one"], "Who led the mutiny?", 10)


def titles(index, texts, query):
    index.add(query, [read(f"{name}.txt", text.encode()) for name, text in texts.items()])
    return [hit.title for hit in index.search([query], query, 5)]


def test_words_match_across_endings_and_accents(index):
    texts = {"es": "Los capitanes de las naves.", "en": "A duke funds the mill."}
    assert titles(index, texts, "capitán") == ["es"]
    assert titles(index, texts, "funded") == ["en"]
    assert titles(index, texts, "zeppelin") == []


@pytest.mark.parametrize(
    ("query", "right", "wrong"),
    [
        ("SKU-77B", "We have long been out of SKU-77B in the northern depot.", "SKU-12A replaces gate 77B."),
        ("sku77b", "Order SKU-77B.", "Order SKU-77C."),
        ("77B", "Order SKU-77B.", "Order SKU-77."),
        ("4821", "Ticket #4821, closed.", "Ticket 48210, or 48-21."),
        ("4821", "It cost $4,821.", "It cost $4 or $821."),
        ("4821", "التذكرة ٤٨٢١", "التذكرة ٤٨٢٢"),
        ("2.14.3", "The leak was mended in release 2.14.3 of the pump.", "Release 3.14.2."),
        ("max_retries", "Set max_retries before starting the pump.", "Retries: max."),
        ("SKU-77B", "订单SKU-77B已发货。", "订单SKU-78B已发货。"),
        ("谁发明了造纸术？", "蔡伦在东汉时期改进并发明造纸术。", "他是在北京的一家书店工作了很久的人。"),
        ("猫", "我家有一只黑猫。", "我家有一只黑狗。"),
        ("東京タワーはいつ完成しましたか", "東京タワーは1958年に完成した。", "京都の東にある寺はいつも静かでした。"),
        ("เมืองหลวงคืออะไร", "กรุงเทพเป็นเมืองหลวงของประเทศไทย", "ข้าวคืออาหารหลักของคนไทย"),
        ("한국의 수도는 어디입니까", "서울은 대한민국의 수도이다.", "김치는 음식입니다."),
        ("MIT", "She studied at MIT.", "She studied at Yale."),
        ("Cold War", "The Cold War ended in the winter.", "A cold day."),
        ("istanbul", "İSTANBUL çok büyük bir şehir.", "Ankara çok büyük bir şehir."),
    ],
)
def test_identifiers_and_every_script_are_found(index, query, right, wrong):
    texts = {"right": right, "wrong": wrong}
    index.add("c", [read(f"{name}.txt", text.encode()) for name, text in texts.items()])
    first, *others = index.search(["c"], query, 5)
    assert first.title == "right"
    assert all(hit.relevance < first.relevance for hit in others)


@given(st.text("ab19 ,.-_/", max_size=30))
@settings(derandomize=True, database=None, deadline=None, max_examples=200)
def test_ascii_text_splits_like_any_other(text):
    assert words(f"{text} ñ", "en") == [*words(text, "en"), "ñ"]


def test_the_top_of_a_large_index_is_that_of_plain_bm25(db):
    draw = random.Random(0)
    texts = [[f"w{int(draw.paretovariate(0.7))}" for _ in range(draw.randint(1, 6))] for _ in range(3000)]
    documents = [Document(f"{at:04}", "", "en", [Passage(" ".join(text))]) for at, text in enumerate(texts)]
    draw.shuffle(documents)
    for start in range(0, 3000, 700):
        write_segment(db, "c", documents[start : start + 700])
    keywords = Keywords(db, dict.fromkeys(db.column("SELECT id FROM segments"), frozenset()))
    average = sum(map(len, texts)) / len(texts)
    for query in (["w1"], ["w2", "w9"], ["w3", "w40", "absent"], ["w55"]):
        scores = [0.0] * len(texts)
        for word in query:
            holders = [at for at, text in enumerate(texts) if word in text]
            rarity = math.log(1 + (len(texts) - len(holders) + 0.5) / (len(holders) + 0.5))
            for at in holders:
                count = texts[at].count(word)
                scores[at] += rarity * count / (count + 1.5 * (0.25 + 0.75 * len(texts[at]) / average))
        expected = sorted((-score, f"{at:04}") for at, score in enumerate(scores) if score)
        for limit in (1, 10, 50):
            matches = keywords.search(" ".join(query), limit)
            assert [it.doc for it in matches] == [doc for _, doc in expected[:limit]]
            assert [-it.score for it in matches] == pytest.approx([score for score, _ in expected[:limit]], rel=1e-5)


def test_a_removed_document_leaves_no_words(index, db):
    gone, kept = read("a.txt", b"A zeppelin."), read("b.txt", b"A loom.")
    index.add("c", [gone, kept])
    assert index.search(["c"], "zeppelin", 5)
    index.remove("c", [gone.doc])
    assert index.search(["c"], "zeppelin", 5) == []
    assert "zeppelin" not in db.column("SELECT term FROM postings")
    assert index.search(["c"], "loom", 5)


def test_a_name_that_most_texts_have_counts_less_than_a_rare_word():
    texts = ["Ada Brook swam.", "Ada Brook sang.", "Ada Brook ran.", "Ada Brook slept.", "The loom broke."]
    *named, loom = Ranker().relevance("Ada Brook's loom", texts)
    assert loom > max(named)


def test_passages_and_sentences_are_verbatim():
    paragraph = " ".join(f'Dr. Núñez paid $5 & said "no" to the U.S. ship {n} < 3*4.[{n}]' for n in range(60))
    document = read("a.md", f"# Title\n\n## Part\n\n{paragraph}\n".encode())
    assert " ".join(passage.text for passage in document.passages) == paragraph
    for passage in document.passages:
        assert passage.heading == "Part"
        assert len(passage.text.encode()) < 1.5 * PASSAGE_BYTES
        assert all(it in paragraph and it.startswith("Dr.") for it in sentences(passage.text, "en"))


def test_a_file_without_text_is_unreadable():
    with pytest.raises(UnreadableError, match="no text"):
        read("a.md", b"# Only a title\n")


def command(*args):
    return CliRunner().invoke(app, list(map(str, args)), catch_exceptions=False)


@pytest.fixture
def notes(tmp_path, database_url):
    (folder := tmp_path / "notes").mkdir()
    (folder / "loom.txt").write_text("The loom broke in May.")
    (folder / "mill.txt").write_text("The mill ordered SKU-77B in May.")
    (folder / "blank.txt").write_text(" ")
    return folder


def test_index_counts_what_changed(notes):
    def counts():
        result = command("index", "--source", "notes", "--json")
        assert "blank.txt" in result.stderr
        return [json.loads(result.stdout)[name] for name in ("indexed", "unchanged", "removed", "skipped")]

    assert counts() == [2, 0, 0, 1]
    (notes / "loom.txt").unlink()
    assert counts() == [0, 1, 1, 1]


def test_search_prints_a_line_for_each_query(notes, tmp_path):
    (tmp_path / "queries").write_bytes(b"sku-77b\r\n\r\nzeppelin\r\nloom mill\r\n")
    result = command("search", "--queries", "queries", "--source", "notes", "--limit", 1, "--json")
    rows = [json.loads(line) for line in result.stdout.splitlines()]
    assert [(row["query"], len(row["hits"])) for row in rows] == [("sku-77b", 1), ("zeppelin", 0), ("loom mill", 1)]
    hit = rows[0]["hits"][0]
    assert (hit["path"], hit["text"]) == ("notes/mill.txt", "The mill ordered SKU-77B in May.")
    assert command("search", "looms", "--source", "notes").stdout.startswith("1. notes/loom.txt")


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["search", "loom"], "No source"),
        (["search", "--source", "."], "either a query"),
        (["search", " ", "--source", "."], "empty"),
        (["search", "--queries", "absent", "--source", "."], "Cannot read the queries"),
    ],
)
def test_bad_input_is_named(args, message):
    with pytest.raises(InputError, match=message):
        command(*args)
