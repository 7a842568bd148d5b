"""What the shell offers on Tab. It never opens the database."""

from typing import get_args

from magallanes.errors import MagallanesError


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
