"""The application, and serving it on a thread."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import uvicorn
from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from magallanes import __version__
from magallanes.errors import InputError, MagallanesError
from magallanes.text import Json
from magallanes.web import api, pages
from magallanes.web.access import CHANGES_A_MINUTE, LARGEST_BODY, REQUESTS_A_MINUTE, Guard, token_for
from magallanes.web.problems import respond
from magallanes.web.visits import MOST_QUESTIONS, MOST_STREAMS, Site

_PATIENCE = 15  # seconds that the requests under way get when the server stops
_ABOUT = f"""Start a run, watch its events or poll it until it is `at_rest`, and export its report.

Every request needs the token from the address that the server printed: as `Authorization: Bearer TOKEN`, or as
`?token=TOKEN`. An error is `{{code, message}}`: 400 for bad input, 401 without the token, 403 for a foreign Host or
Origin, 404, 409 if the run's state forbids it, 413, 429, and 503 if a model or a service failed.

Limits: {LARGEST_BODY:,} bytes a body; {REQUESTS_A_MINUTE:,} requests a minute, of which {CHANGES_A_MINUTE} POSTs;
{MOST_STREAMS} streams and {MOST_QUESTIONS} questions at once."""


def application(site: Site) -> ASGIApp:
    app = FastAPI(
        title="Magallanes",
        version=__version__,
        description=_ABOUT,
        docs_url=None,  # these two pages load their scripts from elsewhere
        redoc_url=None,
        telemetry={"auto_configure": False, "exclude": lambda _: True},  # a span would hold the token
    )
    app.state.site = site
    app.include_router(api.router)
    app.include_router(pages.router)
    app.mount("/static", StaticFiles(packages=[(__package__, "static")]))
    for kind in (MagallanesError, HTTPException, RequestValidationError, Exception):
        app.add_exception_handler(kind, respond)
    _mend_schema(app)
    return app


def _mend_schema(app: FastAPI) -> None:
    """FastAPI describes a stream in words that OpenAPI 3.1 lacks, and takes its errors for streams too."""
    describe = app.openapi

    @cache
    def mended() -> Json:
        schema = describe()
        responses = schema["paths"]["/api/runs/{thread_id}/events"]["get"]["responses"]
        responses["200"]["content"]["text/event-stream"].pop("itemSchema", None)
        responses["default"] = schema["paths"]["/api/runs"]["get"]["responses"]["default"]
        return schema

    app.openapi = mended  # type: ignore[method-assign]


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError) as error:  # the latter for a name that cannot be encoded
        cause = str(getattr(error, "strerror", error)).partition(" (")[0]
        raise InputError(f"Cannot listen on {host}, port {port}: {cause}. Choose another --port or --host.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each response on a kept connection waits 40 ms
    return listener


@contextmanager
def serving(site: Site, listener: socket.socket, host: str) -> Iterator[str]:
    """Serve inside the block. Yields the address to open, with its token."""
    address, port = listener.getsockname()[:2]
    token = token_for(site.settings, site.root)
    app = Guard(application(site), token, host, port)
    # No log of requests, since an address may hold the token.
    config = uvicorn.Config(app, access_log=False, log_level="error", lifespan="off", ws="none", server_header=False)
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=[[listener]], name="server", daemon=True)
    thread.start()
    reachable = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)
    try:
        yield f"http://{f'[{reachable}]' if ':' in reachable else reachable}:{port}/?token={token}"
    finally:
        site.close()
        server.should_exit = True
        thread.join(_PATIENCE)
