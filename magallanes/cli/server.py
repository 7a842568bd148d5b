"""`db`."""

import sys

import typer

db = typer.Typer(help="Manage the embedded database.", no_args_is_help=True, rich_markup_mode=None)


@db.command()
def url() -> None:
    """Start the embedded server, leave it up, and print its URL."""
    from magallanes.settings import load_settings
    from magallanes.storage.server.launcher import EmbeddedServer

    with EmbeddedServer(load_settings().home, lambda text: print(text, file=sys.stderr)) as server:
        print(server.url())
        server.pin()


@db.command()
def stop() -> None:
    """Stop the embedded server."""
    from magallanes.settings import load_settings
    from magallanes.storage.server.launcher import EmbeddedServer

    print("Stopped." if EmbeddedServer(load_settings().home).stop() else "It was not running.", file=sys.stderr)
