"""How the work tells a person what it is doing."""

import logging

from magallanes.errors import Code
from magallanes.text import Json


class Progress:
    """Sends notices to the `magallanes` logger. The CLI draws them instead."""

    def notice(self, text: str, code: Code | None = None, **details: object) -> None:
        """Something the person should know. With a code, a front end adds the next step."""
        logging.getLogger("magallanes").info("%s", text)

    def advance(self, label: str, done: int, total: int) -> None:
        """A long job, such as indexing, has come this far."""

    def event(self, kind: str, data: Json) -> None:
        """A run has logged an event."""
