"""`db`."""

import sys

import typer

from magallanes.cli.app import open_service

commands = typer.Typer(help="Manage the embedded database.", no_args_is_help=True, rich_markup_mode=None)


@commands.command()
def url() -> None:
    """Start the embedded server, leave it up, and print its URL."""
    with open_service() as service:
        print(service.database.start())


@commands.command()
def stop() -> None:
    """Stop the embedded server."""
    with open_service() as service:
        print("Stopped." if service.database.stop() else "It was not running.", file=sys.stderr)
