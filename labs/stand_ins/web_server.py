"""A small web on a loopback port: pages, and the five search services' protocols over them."""

import json
import re
import ssl
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple, Self
from urllib.parse import parse_qsl, quote, urlsplit

import regex

KEY = "a-key-for-the-lab"

_SNIPPET = 80  # characters


@dataclass
class Answer:
    body: Any = b""  # bytes, text, JSON, or an iterator of bytes
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)


class _Hit(NamedTuple):
    title: str
    url: str
    text: str

    def result(self, snippet_field: str) -> dict[str, str]:
        return {"title": self.title, "url": self.url, snippet_field: self.text[:_SNIPPET]}


class WebServer:
    """Serves `articles` (title: text). `script` maps a path to a function whose answer, if any, is given instead."""

    def __init__(self, articles: dict[str, str], tls: ssl.SSLContext | None = None) -> None:
        self.articles = dict(articles)
        self.script: dict[str, Callable[[], Answer | None]] = {}
        self.requests: list[tuple[str, dict[str, Any]]] = []
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), type("Handler", (_Handler,), {"web": self}))
        self.port = self._server.server_port
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    @property
    def environment(self) -> dict[str, str]:
        """Points every service at this server."""
        urls = {
            f"MAGALLANES_{name}_URL": self.url
            for name in ("WIKIPEDIA", "ARXIV", "OPENALEX", "PUBMED", "TAVILY", "BRAVE")
        }
        return urls | {"TAVILY_API_KEY": KEY, "BRAVE_API_KEY": KEY}

    def link(self, title: str) -> str:
        return f"{self.url}/wiki/{quote(title.replace(' ', '_'))}"

    def answer(self, path: str, args: dict[str, Any], headers: Any) -> Answer:
        self.requests.append((path, args))
        self.headers = headers  # of the latest request
        scripted = self.script[path]() if path in self.script else None
        if scripted:
            return scripted
        query = args.get("q") or args.get("query") or args.get("srsearch") or args.get("search_query", "")
        hits = [_Hit(title, self.link(title), self.articles[title]) for title in self._matching(query)]
        match path:
            case "/search" if "query" in args:
                return _tavily(hits, headers)
            case "/search":
                return Answer({"results": [hit.result("content") for hit in hits], "unresponsive_engines": []})
            case "/res/v1/web/search":
                return _brave(hits, args, headers)
            case "/w/api.php":
                return self._wikipedia(hits, args)
            case "/api/query":
                return _arxiv(hits)
        return self._page(path)

    def _wikipedia(self, hits: list[_Hit], args: dict[str, Any]) -> Answer:
        if args["action"] == "parse":
            return self._rendered(args["page"])
        if "titles" in args:
            extract = re.sub(r"(?m)^<(?!p>).*|<[^<>]*>", "", self.articles.get(args["titles"], ""))
            return Answer({"query": {"pages": [{"extract": extract}]}})
        found = [{"title": hit.title, "snippet": f"<b>{hit.text[:_SNIPPET]}</b>"} for hit in hits]
        return Answer({"query": {"search": found}})

    def _rendered(self, title: str) -> Answer:
        """An article as Wikipedia renders it. A line that starts with a tag is markup, which an extract leaves out."""
        if title not in self.articles:
            return Answer({"error": {"code": "missingtitle", "info": "The page you specified doesn't exist."}})
        lines = [line if line[:1] == "<" else f"<p>{escape(line)}</p>" for line in self.articles[title].splitlines()]
        return Answer({"parse": {"title": title, "text": f'<div class="mw-parser-output">{"".join(lines)}</div>'}})

    def _matching(self, query: str) -> list[str]:
        words = set(regex.findall(r"\w{4,}", query.lower()))
        shared = {title: len(words & set(regex.findall(r"\w+", text.lower()))) for title, text in self.articles.items()}
        return sorted(filter(shared.get, shared), key=lambda title: -shared[title])

    def _page(self, path: str) -> Answer:
        for title, text in self.articles.items():
            if self.link(title) == self.url + path:
                body = "".join(f"<p>{escape(line)}</p>" for line in text.splitlines())
                menu = '<nav><a href="/">Home</a> <a href="/shop">Subscribe today</a></nav>'
                page = f"<html><head><title>{escape(title)}</title></head><body>{menu}<article>{body}</article>"
                return Answer(page, headers={"Content-Type": "text/html; charset=utf-8"})
        return Answer(status=404)


def _tavily(hits: list[_Hit], headers: Any) -> Answer:
    if headers["Authorization"] != f"Bearer {KEY}":
        return Answer({"detail": {"error": "Unauthorized"}}, 401)
    return Answer({"results": [hit.result("content") | {"raw_content": hit.text} for hit in hits]})


def _brave(hits: list[_Hit], args: dict[str, Any], headers: Any) -> Answer:
    if headers["X-Subscription-Token"] != KEY:
        return Answer({"error": {"code": "SUBSCRIPTION_TOKEN_INVALID"}}, 422)
    if args.get("search_lang") in ("ja", "pt", "zh", "id"):  # the ISO codes that are most often sent in vain
        return Answer({"error": {"code": "VALIDATION", "detail": "Unable to validate request parameter(s)"}}, 422)
    return Answer({"web": {"results": [hit.result("description") for hit in hits]}} if hits else {"type": "search"})


def _arxiv(hits: list[_Hit]) -> Answer:
    entry = '<entry><id>{1}</id><title>{0}</title><summary>{2}</summary><link title="pdf" href="{1}"/></entry>'
    entries = "".join(entry.format(*map(escape, hit)) for hit in hits)
    return Answer(f'<feed xmlns="http://www.w3.org/2005/Atom">{entries}</feed>')


class _Handler(BaseHTTPRequestHandler):
    web: WebServer

    def do_GET(self) -> None:
        url, sent = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
        answer = self.web.answer(url.path, json.loads(sent) if sent else dict(parse_qsl(url.query)), self.headers)
        body = json.dumps(answer.body) if isinstance(answer.body, dict) else answer.body
        body = body.encode() if isinstance(body, str) else body
        with suppress(ConnectionError):  # a client at its limits hangs up
            self.send_response(answer.status)
            for name, value in answer.headers.items():
                self.send_header(name, value)
            self.end_headers()
            for chunk in [body] if isinstance(body, bytes) else body:
                self.wfile.write(chunk)

    def do_POST(self) -> None:
        self.do_GET()

    def log_message(self, *_: Any) -> None:
        pass
