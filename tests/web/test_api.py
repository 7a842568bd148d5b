"""The HTTP API, over a real socket."""

import json
import shutil
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest

from labs.stand_ins.web_server import WebServer
from magallanes.errors import InputError
from magallanes.events import CopyExported
from magallanes.service.run_requests import RunRequest
from magallanes.settings import load_settings
from magallanes.web import access, visits
from magallanes.web.server import listen

BRIEF = "Who built the Orvane lighthouse?"
NEW = {"brief": BRIEF, "sources": ["docs"], "thread_id": "light"}
RUN = "/api/runs/light"


def events(client, **headers):
    """The messages of a stream that ends, each as its fields."""
    blocks = client.get(f"{RUN}/events", headers=headers).text.strip().split("\n\n")
    messages = [dict(line.split(": ", 1) for line in block.splitlines()) for block in blocks]
    return [message | {"data": json.loads(message["data"])} for message in messages]


def first_citation(client):
    key = client.get("/runs/light").text.split("/citations/")[1].partition("#")[0]
    return client.get(f"/runs/light/citations/{key}").text


def refusal(response):
    return response.status_code, response.json()["code"]


def test_a_program_takes_a_run_from_its_brief_to_its_export(client, work, root):
    started = client.post("/api/runs", json=NEW | {"approve": "plan", "out": "out/light.md"})
    assert (started.status_code, started.json()["status"], started.json()["at_rest"]) == (202, "queued", False)
    assert refusal(client.get(f"{RUN}/report")) == (409, "wrong_state")
    work()
    *before, end = events(client)
    assert (end["event"], end["data"]["awaiting"]["stage"]) == ("end", "plan")

    plan = f"# Orvane\n\n## The builder\n{BRIEF}\n"
    assert client.post(f"{RUN}/approve", json={"plan": plan}).json()["status"] == "queued"
    assert client.post(f"{RUN}/steer", json={"guidance": "Keep it short."}).json()["notices"] == []
    assert "already" in client.post(f"{RUN}/steer", json={"guidance": "Keep it short."}).json()["notices"][0]
    work()
    *after, end = events(client, **{"Last-Event-ID": before[-1]["id"]})
    assert before + after == events(client)[:-1]
    assert {"steer", "call", "section", "publish"} <= {message["data"]["kind"] for message in after}
    assert not any("input" in message["data"]["data"] for message in after)
    assert end["data"] == client.get("/api/runs/lig").json()
    assert end["data"]["sections"][0] == {"title": "The builder", "goal": BRIEF, "state": "written"}

    assert client.get(f"{RUN}/report").text == (root / "out/light.md").read_text()
    as_json = client.get(f"{RUN}/report", params={"format": "json"})
    assert (as_json.json()["title"], as_json.headers["content-disposition"]) == (
        "Orvane",
        'attachment; filename="orvane.json"',
    )
    answer = client.post(f"{RUN}/ask", json={"question": "How many passengers does the Tessel ferry carry?"}).json()
    assert "240" in answer["answer"] and answer["citations"][0]["source"] == "docs/ferry.md"
    assert [run["title"] for run in client.get("/api/runs", params={"state": "done"}).json()] == ["Orvane"]
    assert client.get("/api/runs", params={"search": "whales"}).json() == []

    assert client.post(f"{RUN}/cancel").json()["status"] == "cancelled"
    assert not (root / "out/light.md").exists()


def test_a_paused_run_says_what_to_do_and_resumes(client, work):
    client.post("/api/runs", json=NEW | {"max_tokens": 1})
    work()
    paused = client.get(RUN).json()
    assert (paused["status"], paused["at_rest"]) == ("paused", True) and "higher limit" in paused["reason"]
    assert 'name="max_tokens"' in client.get("/runs/light").text
    client.post(f"{RUN}/resume", json={"max_tokens": 1_000_000})
    work()
    assert client.get(RUN).json()["status"] == "done"


def test_a_run_from_the_terminal_goes_to_the_worker_and_its_outside_documents_stay_unshown(client, work, service, root):
    shutil.copytree(root / "docs", "elsewhere")
    with service() as terminal:
        terminal.research.run(RunRequest(**NEW | {"sources": ["elsewhere"], "approve": "report"}))
    page = client.get("/runs/light").text
    assert "The report needs your approval" in page and "Ida Brask" in page
    assert client.post(f"{RUN}/approve").json()["status"] == "queued"
    work()

    shown = first_citation(client)
    assert "outside the server’s folder" in shown and "Nobody lives" not in shown
    assert client.post(f"{RUN}/ask", json={"question": "Who lives there?"}).status_code == 400


def test_a_cited_web_page_is_shown_as_it_was_read(client, service):
    article = "The Orvane lighthouse was built in 1871 by Ida Brask.\n\nNobody lives there today."
    with WebServer({"Orvane": article}) as web, service() as terminal:
        terminal.research.run(RunRequest(**NEW | {"sources": [web.link("Orvane")]}))
    shown = first_citation(client)
    assert "<mark" in shown and "Nobody lives there today." in shown and "only the quotation" not in shown


def test_a_run_that_nothing_will_take_up_can_be_resumed(client, db, bare_run):
    bare_run(db, "light")
    assert [message["event"] for message in events(client)] == ["end"]
    assert "Resume" in client.get("/runs/light").text


def test_an_exported_report_is_not_offered_as_a_source(client, db, bare_run, root):
    for name in ("copy.md", "notes.md"):
        (root / name).write_text("Words.")
    bare_run(db).append(CopyExported(path=str(root / "copy.md"), sha256="0"))
    home = client.get("/").text
    assert 'value="./notes.md"' in home and "copy.md" not in home


def test_sources_and_output_stay_inside_the_root(client, root):
    shutil.copytree(root / "docs", "outside")
    (root / "link").symlink_to(Path("outside").resolve())
    for change in [{"sources": ["../outside"]}, {"sources": ["link"]}, {"out": "../r.md"}, {"out": "link/r.md"}]:
        refused = client.post("/api/runs", json=NEW | change)
        assert refused.status_code == 400 and "outside the root" in refused.json()["message"], change
    assert 'value="./link' not in client.get("/").text

    with WebServer({"Orvane": "The Orvane lighthouse was built by nobody."}) as web:
        refused = client.post("/api/runs", json=NEW | {"sources": ["docs", web.link("Orvane")]})
    assert refusal(refused) == (400, "bad_source") and web.requests == []


def test_bad_input_is_named(client):
    for change, said in [
        ({"brief": " "}, "Say what to research"),
        ({"sources": []}, "Name a folder"),
        ({"sources": ["nowhere"]}, "does not exist"),
        ({"sources": ["a\0b"]}, "`sources.0`"),
        ({"sources": ["x" * 1000]}, "cannot be opened"),
        ({"max_cost": -1}, "`max_cost`"),
        ({"depth": "abyssal"}, "`depth`"),
        ({"kill": 1}, "`kill`"),
    ]:
        refused = client.post("/api/runs", json=NEW | change)
        assert refused.status_code == 400 and said in refused.json()["message"], change
    assert "JSON" in client.post("/api/runs", content=b"{").json()["message"]
    assert refusal(client.get(f"{RUN}/events")) == (404, "unknown_run")
    assert refusal(client.post("/api/memory/a/b/confirm")) == (404, "unknown_memory")
    assert refusal(client.get("/docs")) == (404, "not_found")
    with pytest.raises(InputError, match="in use"):
        listen("127.0.0.1", client.base_url.port)


def test_every_route_needs_the_token_and_the_schema_keeps_its_routes(client, address):
    paths = client.get("/openapi.json").json()["paths"]
    routes = [(method, path) for path, methods in paths.items() for method in methods]
    assert set(routes) >= {
        *(("get", f"/api/runs{rest}") for rest in ("", "/{thread_id}", "/{thread_id}/events", "/{thread_id}/report")),
        *(
            ("post", f"/api/runs/{{thread_id}}/{verb}")
            for verb in ("steer", "approve", "reject", "resume", "cancel", "ask")
        ),
        *(("post", f"/api/memory/{{memory_id}}/{verb}") for verb in ("confirm", "revoke")),
        *(("post", "/api/runs"), ("get", "/api/memory/waiting")),
    }

    del client.headers["Authorization"]
    for method, path in [*routes, ("get", "/"), ("get", "/openapi.json"), ("post", "/runs")]:
        assert refusal(client.request(method, path, params={"token": "é"})) == (401, "bad_token")
    opened = client.get(address)
    assert "default-src 'none'" in opened.headers["content-security-policy"]
    assert "HttpOnly" in opened.headers["set-cookie"]
    assert client.get("/api/runs").json() == []  # by the cookie


def test_a_token_is_for_one_owner_and_one_root(root):
    token = access.token_for(load_settings(), root)
    assert token == access.token_for(load_settings(), root)
    assert token not in (
        access.token_for(load_settings(user="other"), root),
        access.token_for(load_settings(), root.parent),
    )
    assert [file.stat().st_mode & 0o777 for file in load_settings().home.iterdir()] == [0o600]


def test_other_names_and_other_sites_are_refused(client):
    port = client.base_url.port
    for headers, status in [
        ({"Host": f"localhost:{port}", "Origin": f"http://localhost:{port}"}, 200),
        ({"Host": "[::1]:9"}, 200),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, 200),
        ({"Host": f"localhost.example:{port}"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "image"}, 403),
    ]:
        assert client.get("/api/runs", headers=headers).status_code == status, headers


def test_size_rate_and_streams_have_limits(client):
    large = json.dumps(NEW | {"brief": "x" * access.LARGEST_BODY}).encode()
    for content in (large, iter([large])):
        refused = client.post("/api/runs", content=content, headers={"Content-Type": "application/json"})
        assert refusal(refused) == (413, "too_large")

    client.post("/api/runs", json=NEW)
    with ExitStack() as streams:
        opened = [streams.enter_context(client.stream("GET", f"{RUN}/events")) for _ in range(visits.MOST_STREAMS + 1)]
        assert [stream.status_code for stream in opened] == [200] * visits.MOST_STREAMS + [429]

    statuses = [client.post("/nothing").status_code for _ in range(access.CHANGES_A_MINUTE)]
    assert statuses[0] == 404 and statuses[-1] == httpx.codes.TOO_MANY_REQUESTS
    assert 0 < int(client.post("/nothing").headers["retry-after"]) <= 60
    assert client.get(RUN).status_code == 200
