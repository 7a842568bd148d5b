"""The work that every agent is given: turns of fetching 4 KB pages, in sections for an agent that plans."""

import functools
import os
import random
import time
from dataclasses import dataclass
from pathlib import Path

from labs import CORPUS

BRIEF = "Fetch every page of the archive, in order, and say what is missing."
PAGE_BYTES = 4096
SECTION_TURNS = 7
WORK_FILE = "work.json"
KILLS_FILE = "kills.txt"  # when each SIGKILL had been sent, and when its process was gone
SOURCE = "archive"  # a folder that Magallanes needs; its pages come from `fetch`, as the peers' do


@dataclass(frozen=True)
class Work:
    sections: int
    section_turns: int = SECTION_TURNS
    concurrency: int = 1
    most_calls: int = 1  # turns ask for 1, 2 … this many pages at once, and round again
    slowest_fetch: float = 0  # seconds

    @property
    def turns(self) -> int:
        return self.sections * self.section_turns

    def pages(self, turn: int) -> range:
        return range(turn % self.most_calls + 1)

    def fetch(self, run: str, turn: int, page: int) -> dict[str, object]:
        """The same page and the same wait for every agent. A call that finishes signs the run's witness."""
        draw = random.Random(f"{turn}/{page}")
        text = " ".join(draw.choices(_words(), k=PAGE_BYTES // 4)).encode()[:PAGE_BYTES].decode(errors="ignore")
        time.sleep(draw.uniform(0.2, 1) * self.slowest_fetch)
        with witness(Path(), run).open("a") as file:
            file.write(f"{os.getpid()} {turn} {page}\n")
        return {"turn": turn, "text": text}


def witness(folder: Path, run: str) -> Path:
    return folder / f"{run}.fetched"


def fetched(path: Path) -> list[tuple[int, ...]]:
    """The process, turn and page of each call that finished."""
    lines = path.read_text().split("\n")[:-1] if path.exists() else []
    return [tuple(map(int, line.split())) for line in lines]


@functools.cache
def _words() -> list[str]:
    """Real words, so that Postgres compresses a page about as much as it would prose."""
    return [word for path in sorted(CORPUS.glob("*.md")) for word in path.read_text(encoding="utf-8").split()]
