"""The keyword index, the ranker and the folders behind them."""

import pytest

from magallanes.search.index import Index
from magallanes.search.passages import PASSAGE_BYTES, sentences
from magallanes.search.ranking import Ranker
from magallanes.sources.readers import UnreadableError, read


@pytest.fixture
def index(db):
    return Index(db, Ranker())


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


def test_words_match_across_endings_accents_and_families(index):
    texts = {"es": "Los capitanes de las naves.", "kin": "A bank financed the mill.", "same": "A duke funds the mill."}
    index.add("c", [read(f"{name}.txt", text.encode()) for name, text in texts.items()])
    assert [hit.title for hit in index.search(["c"], "capitán", 5)] == ["es"]
    assert [hit.title for hit in index.search(["c"], "funded", 5)] == ["same", "kin"]
    assert index.search(["c"], "zeppelin", 5) == []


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
