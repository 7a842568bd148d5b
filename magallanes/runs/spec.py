"""What a run was asked to do. It is stored with the run, so that any process can continue it."""

import re
from pathlib import Path

from pydantic import BaseModel

from magallanes.errors import InputError
from magallanes.sources.folder import Folder
from magallanes.text import clean, digest

LONGEST_BRIEF = 50_000


class Spec(BaseModel):
    brief: str
    folders: dict[str, str]  # absolute path: the name as it was typed
    model: str
    out: str | None = None  # absolute; named by the person, so it may be overwritten
    directory: str  # where the report goes if no file was named
    concurrency: int = 4

    @classmethod
    def of(cls, brief: str, sources: list[str], model: str) -> "Spec":
        if not (brief := clean(brief).strip()):
            raise InputError("The brief is empty. Say what to research, in quotes or with --brief-file.")
        if len(brief) > LONGEST_BRIEF:
            raise InputError(f"The brief is over {LONGEST_BRIEF:,} characters. Pass long texts with --source instead.")
        if not sources:
            raise InputError("There is nothing to research in. Name a folder with --source.")
        folders = {str(folder.root): folder.label for folder in map(Folder.named, sources)}
        return cls(brief=brief, folders=folders, model=model, directory=str(Path.cwd()))

    def assignment(self, owner: str) -> str:
        """The same person, brief, sources and model make the same assignment, whatever the other options."""
        return digest(owner, self.brief, sorted(self.folders), self.model, length=12)

    def sources(self) -> list[Folder]:
        return [Folder(label, Path(root)) for root, label in sorted(self.folders.items())]


def checked_thread_id(thread_id: str) -> str:
    if not re.fullmatch(r"\w[\w.:@ -]{0,99}", thread_id):
        raise InputError(f"{thread_id!r} cannot be a thread id. Use up to 100 letters, digits, dots and dashes.")
    return thread_id
