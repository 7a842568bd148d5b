"""`serve`."""

import ipaddress
from pathlib import Path
from typing import Annotated

import typer

from magallanes.cli.app import open_service
from magallanes.cli.signals import stop_on_signal


def serve(
    host: Annotated[str, typer.Option("--host", metavar="H", help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option("--port", metavar="N", min=0, max=65535, help="0 takes a free one.")] = 8519,
    root: Annotated[
        Path,
        typer.Option(
            "--root", metavar="DIR", exists=True, file_okay=False, help="Sources and reports stay inside this folder."
        ),
    ] = Path(),
) -> None:
    """Serve the page and the HTTP API, with a worker. The first line of stdout is the address to open."""
    from magallanes.settings import load_settings
    from magallanes.web.server import listen, serving
    from magallanes.web.visits import Site

    root = root.resolve()
    with listen(host, port) as listener, open_service() as service:
        service.runs.count_dead()  # a database that cannot be used is said before any address
        with serving(Site(load_settings(), root), listener, host) as address:
            stop_on_signal(service)
            print(address, flush=True)
            service.progress.notice(f"Sources and reports stay inside {root}. Ctrl-C stops the server.")
            if not ipaddress.ip_address(listener.getsockname()[0]).is_loopback:
                service.progress.notice("Other machines can connect, and plain HTTP shows them the token. Add TLS.")
            service.research.work(until_empty=False, rested=lambda _: None)
