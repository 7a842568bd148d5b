"""What the shell offers on Tab. It never opens the database."""

from typing import get_args

from typer._completion_shared import _completion_scripts

from magallanes.errors import MagallanesError

# Zsh loads Typer's script at the first Tab, on which it would only define its function and complete nothing.
_completion_scripts["zsh"] += "\nif [[ $funcstack[1] == _%(prog_name)s ]]; then %(complete_func)s; fi"


def run_ids(incomplete: str) -> list[str]:
    from magallanes import known_ids
    from magallanes.settings import load_settings

    try:
        settings = load_settings()
    except MagallanesError:  # the command itself will say so
        return []
    return [thread_id for thread_id in known_ids.read(settings, settings.owner) if thread_id.startswith(incomplete)]


def states() -> list[str]:
    from magallanes.events import Status

    return list(get_args(Status))
