"""Search by words and by meaning: with the real local models, and with an endpoint that counts its work."""

import json
import threading
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from magallanes.errors import AccessError, InputError, ServiceError, TransientError
from magallanes.progress import Progress
from magallanes.search import encoders, semantics
from magallanes.search.endpoint import EndpointEmbeddings
from magallanes.search.index import Index
from magallanes.search.passages import Document, Passage
from magallanes.settings import load_settings
from magallanes.storage.database import Database

TEXTS = {
    "dog": "The puppy barked all night and kept the neighbours awake.",
    "bank": "The central bank raised interest rates to slow inflation.",
    "ship": "Only one vessel of the fleet returned to Seville, loaded with cloves.",
    "radio": "A radio station in Los Angeles plays jazz.",
    "late": "Order 4812 was late, and this is what happened to the order: it was lost.",
    "valve": "Ticket 4821: replace the SKU-77B valve.",
    "long": "The committee approved the minutes of its last meeting. " * 14 + "A volcano then erupted, spilling lava.",
}


class Notices(Progress):
    def __init__(self):
        self.said = []

    def notice(self, text):
        self.said.append(text)


def documents(texts):
    return [Document(doc, "", "en", [Passage(line) for line in text.split("\n")]) for doc, text in texts.items()]


def opened(db, embeddings, assignment=None, progress=None, **settings):
    return Index.open(db, load_settings(embeddings=embeddings, **settings), progress or Progress(), assignment)


@pytest.fixture
def endpoint(monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["content-length"])))
            server.texts += body["input"]
            server.keys.add(self.headers["authorization"])
            size = {"small": 16, "large": 32}[body["model"]]
            rows = [[(zlib.crc32(text.encode()) >> bit) % 2 - 0.5 for bit in range(size)] for text in body["input"]]
            data = {"data": [{"index": at, "embedding": row} for at, row in enumerate(rows)]}
            status, reply = server.fault or (200, json.dumps(data))
            if len(rows) > server.most:
                status, reply = server.refusal or (200, json.dumps({"data": data["data"][: server.most]}))
            self.send_response(status)
            self.end_headers()
            self.wfile.write(reply.encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.texts, server.keys, server.fault, server.most = [], set(), None, 100
        monkeypatch.setenv("MAGALLANES_EMBEDDINGS_URL", f"http://127.0.0.1:{server.server_port}/v1")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_paraphrases_identifiers_and_other_languages_are_found(db):
    index = opened(db, "local")
    index.add("c", documents(TEXTS))
    expected = {
        "noisy dog": "dog",
        "what happened to order 4821": "valve",
        "SKU-77B": "valve",
        "¿Qué barco volvió a España con los clavos de olor y las especias?": "ship",
        "中央银行提高利率": "bank",
        "magma from a mountain": "long",
    }
    assert {query: index.search(["c"], query, 3)[0].doc for query in expected} == expected


def test_each_token_of_a_query_finds_its_translation():
    ship, bread, _ = encoders.local_embeddings().align("barco y pan", ["A ship sank.", "We ate bread.", ""])
    assert ship[0] > bread[0]
    assert bread[-1] > ship[-1]


def test_a_result_does_not_depend_on_its_batch():
    texts = [TEXTS["dog"], TEXTS["bank"], "", "red ships", "old maps", "tall trees", "new rates"]  # some of one length
    embeddings, reranker = encoders.local_embeddings(), encoders.reranker()
    together = embeddings.embed_documents(texts), reranker.score("rates", texts)
    embeddings._vectors.clear()
    reranker._logits.cache_clear()
    assert together == ([*map(embeddings.embed_query, texts)], [reranker.score("rates", [it])[0] for it in texts])


def test_vectors_are_kept_by_content_owner_and_embedder_and_leave_with_their_passages(db, database_url, endpoint):
    index = opened(db, "small")
    index.add("c", documents({"old": "kept\ndropped"}))
    assert index.embed_all(["c"], Progress()) == 2
    index.add("c", documents({"new": "kept\nadded"}))
    index.remove("c", ["old"])
    assert index.embed_all(["c"], Progress()) == 1
    assert sorted(endpoint.texts) == ["added", "dropped", "kept"]
    assert db.value("SELECT count(*) FROM vectors") == 2

    assert opened(db, "large").search(["c"], "kept", 1)[0].passage.text == "kept"
    with Database(database_url, "default", "other") as theirs:
        assert opened(theirs, "small").search(["c"], "kept", 1) == []
    assert db.value("SELECT count(*) FROM vectors") == 4
    index.remove("c", ["new"])
    assert db.value("SELECT count(*) FROM vectors") == 0


def test_a_large_folder_is_searched_as_the_run_began_however_far_indexing_got(db, endpoint, monkeypatch):
    monkeypatch.setattr(semantics, "SMALL_AT_AN_ENDPOINT", 50)
    index = opened(db, "small", "run")
    index.add("c", documents({f"d{n}": f"{'cloves' if n % 2 else 'pepper'} lot {n}" for n in range(100)}))
    before = index.search(["c"], "cloves", 100)
    assert len(before) == 50
    assert db.value("SELECT count(*) FROM vectors") == 20

    assert opened(db, "small").embed_all(["c"], Progress()) == 80
    assert opened(db, "small", "run").search(["c"], "cloves", 100) == before
    assert len(opened(db, "small", "later run").search(["c"], "cloves", 100)) == 100


def test_in_a_folder_too_large_to_embed_a_heading_is_found_by_its_meaning(db, monkeypatch):
    monkeypatch.setattr(semantics, "SMALL_LOCALLY", 0)
    index = opened(db, "local")
    headings = ["Properties", "Lawsuits", "Employees", "Dividends", "Weather"]
    index.add("c", [Document("a", "", "en", [Passage(f"There were {at + 2}.", it) for at, it in enumerate(headings)])])
    assert index.search(["c"], "workforce", 1)[0].passage.heading == "Employees"


def test_a_model_that_cannot_be_fetched_means_one_notice_and_keywords_to_the_end(db, monkeypatch, tmp_path):
    with monkeypatch.context() as offline:
        (tmp_path / "file").touch()
        offline.setattr("platformdirs.user_cache_path", lambda _: tmp_path / "file")
        index = opened(db, "local", "run", progress := Notices())
        index.add("c", documents(TEXTS))
        assert [hit.doc for hit in index.search(["c"], "puppy", 5)] == ["dog"]
        assert index.search(["c"], "noisy dog", 5) == []
    [notice] = progress.said
    assert "keywords only" in notice
    assert opened(db, "local", "run").search(["c"], "noisy dog", 5) == []


def test_without_pgvector_search_uses_keywords(db, endpoint):
    db.execute("DROP SCHEMA public CASCADE")  # the extension now has nowhere to go
    index = opened(db, "small", progress=(progress := Notices()))
    index.add("c", documents(TEXTS))
    assert [hit.doc for hit in index.search(["c"], "puppy", 5)] == ["dog"]
    [notice] = progress.said
    assert "lacks pgvector" in notice and notice.endswith("so search uses keywords only.")


@pytest.mark.parametrize("refusal", [(400, "input: 10 or fewer"), (413, ""), (500, "batch too large"), None])
def test_batches_shrink_to_what_an_endpoint_takes(endpoint, refusal):
    embeddings = EndpointEmbeddings(load_settings(embeddings="large"))
    texts = [f"bale {number}" for number in range(70)]
    expected = embeddings.embed_documents(texts)
    endpoint.most, endpoint.refusal = 10, refusal
    assert embeddings.embed_documents(texts) == expected
    endpoint.texts.clear()
    embeddings.embed_documents(texts)
    assert endpoint.texts == texts


def test_an_endpoints_faults_are_sorted_and_keys_stay_where_they_belong(db, endpoint, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "the-chat-key")
    opened(db, "small").ranker.similarity("a", ["b"])
    assert endpoint.keys == {None}
    ranker = opened(db, "small", embeddings_key="its-own-key").ranker
    for status, reply, kind in [
        (401, "its-own-key is wrong", AccessError),
        (503, "", TransientError),
        (200, "<html>", ServiceError),
        (200, '{"data": [{"embedding": [NaN]}]}', ServiceError),
    ]:
        endpoint.fault = status, reply
        with pytest.raises(kind) as raised:
            ranker.similarity("a", ["b"])
        assert "its-own-key" not in str(raised.value)
    with pytest.raises(InputError, match="not a URL"):
        opened(db, "small", embeddings_url="localhost")


def test_pgvector_is_found_in_any_schema(db, endpoint):
    db.execute('CREATE SCHEMA "Add-ons"; CREATE EXTENSION vector SCHEMA "Add-ons"')
    index = opened(db, "small")
    index.add("c", documents(TEXTS))
    assert len(index.search(["c"], "no shared word", len(TEXTS))) == len(TEXTS)
