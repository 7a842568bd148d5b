"""How the work tells a person what it is doing."""

import logging
from collections.abc import Callable

from magallanes.errors import Code
from magallanes.events import Event

# What each call is doing. Any other shows under its own name.
ACTIVITIES = {
    "think": "thinking",
    "buscar": "searching",
    "leer": "reading",
    "escribir_seccion": "writing",
    "judge": "checking",
    "compact": "noting",
    "review": "reviewing",
}


class Progress:
    """Sends notices to the `magallanes` logger. The CLI draws them instead."""

    def notice(self, text: str, code: Code | None = None, **details: object) -> None:
        """Say something that the person should know. With a code, a front end adds the next step."""
        logging.getLogger("magallanes").info("%s", text)

    def confirm(self, question: str, check_stop: Callable[[], None]) -> bool | None:
        """Ask for a yes or a no. None if nobody is there to answer. `check_stop` raises if the wait must end."""
        return None

    def advance(self, label: str, done: int, total: int) -> None:
        """Say how far a long job, such as indexing, has come."""

    def present(self, text: str) -> bool:
        """Put before the person what waits for their approval, and say whether it reached them."""
        return True  # a program gets it in the run's view

    def event(self, event: Event) -> None:
        """Show an event that a run has just logged."""
