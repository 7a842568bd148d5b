"""What a run was asked to do. It is stored with the run, so that any process can continue it."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from magallanes.errors import InputError
from magallanes.sources.selection import Named, Selection
from magallanes.text import clean, digest

LONGEST_BRIEF = 50_000


class Spec(Selection):
    brief: str
    model: str
    out: str | None = None  # absolute; named by the person, so it may be overwritten
    directory: str  # where the report goes if no file was named
    concurrency: int = 4
    memory: bool = True  # whether the run reads and writes it
    approve: Literal["plan", "report"] | None = None
    approve_within: float | None = None  # seconds
    max_tokens: int | None = None
    max_cost: float | None = None  # US dollars
    timeout: float | None = None  # seconds of running, over all attempts
    queued: bool = False  # whether workers execute it

    @classmethod
    def of(cls, brief: str, sources: Sequence[Named], model: str) -> "Spec":
        if not (brief := clean(brief).strip()):
            raise InputError("The brief is empty. Say what to research, in quotes or with --brief-file.")
        if len(brief) > LONGEST_BRIEF:
            raise InputError(f"The brief is over {LONGEST_BRIEF:,} characters. Pass long texts with --source instead.")
        return cls(brief=brief, model=model, directory=str(Path.cwd()), **dict(Selection.parse(sources, Path.cwd())))

    def assignment(self, owner: str) -> str:
        """The same person, brief, sources and model make the same assignment, whatever the other options."""
        return digest(owner, self.brief, sorted(self.folders) + self.urls + self.services, self.model, length=12)


def checked_thread_id(thread_id: str) -> str:
    if not re.fullmatch(r"\w[\w.:@ -]{0,99}", thread_id):
        raise InputError(f"{thread_id!r} cannot be a thread id. Use up to 100 letters, digits, dots and dashes.")
    return thread_id
