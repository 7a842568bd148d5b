"""One real `magallanes run`, measured from outside together with every process that it starts. Linux only."""

import ctypes
import os
import resource
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from labs.harness import environment

_SET_CHILD_SUBREAPER = 36
_SAMPLE_SECONDS = 0.25
# Each step ends with the line of the command's output that starts so. A source that is unchanged is not "Indexed".
_STEPS = {"start_up": "Run ", "reading": "Indexed ", "planning": "Planned "}


@dataclass(frozen=True)
class Measured:
    seconds: float
    processor_seconds: float
    peak_megabytes: float
    steps: dict[str, float]  # seconds
    report: str


def run(brief: str, source: Path, home: Path) -> Measured:
    """Write a keyless report with the default settings. Postgres starts and stops with the command."""
    ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # so that a detached Postgres is counted as our child
    env = environment() | {"MAGALLANES_HOME": str(home)}
    del env["MAGALLANES_EMBEDDINGS"]
    out = home.parent / f"report-{time.time_ns()}.md"
    command = [sys.executable, "-m", "magallanes", "run", brief, "--source", str(source), "--out", str(out)]
    used, began = _children_seconds(), time.perf_counter()
    with subprocess.Popen(
        command, cwd=home.parent, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        memory = _PeakMemory()
        lines = [(time.perf_counter() - began, line) for line in process.stdout or ()]
    seconds = time.perf_counter() - began
    megabytes = memory.stop()
    if process.returncode:
        raise SystemExit("The run failed:\n" + "".join(line for _, line in lines))
    with suppress(ChildProcessError):
        while True:
            os.wait()
    return Measured(seconds, _children_seconds() - used, megabytes, _steps(lines, seconds), out.read_text("utf-8"))


def _steps(lines: list[tuple[float, str]], seconds: float) -> dict[str, float]:
    steps, start = {}, 0.0
    for step, opening in _STEPS.items():
        end = next((at for at, line in lines if line.startswith(opening)), start)
        steps[step], start = end - start, end
    return steps | {"sections": seconds - start}


def _children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


class _PeakMemory:
    """Samples the memory of all this process's descendants. A page that several of them share counts once."""

    def __init__(self) -> None:
        self._kilobytes, self._stopping = 0, threading.Event()
        self._thread = threading.Thread(target=self._sample, daemon=True)
        self._thread.start()

    def stop(self) -> float:
        """Return the peak in megabytes."""
        self._stopping.set()
        self._thread.join()
        return self._kilobytes * 1024 / 1e6

    def _sample(self) -> None:
        while not self._stopping.wait(_SAMPLE_SECONDS):
            self._kilobytes = max(self._kilobytes, sum(map(_proportional_kilobytes, _descendants(os.getpid()))))


def _descendants(pid: int) -> Iterator[int]:
    with suppress(OSError):  # a thread or a process may end meanwhile
        for thread in Path(f"/proc/{pid}/task").iterdir():
            for child in map(int, (thread / "children").read_text().split()):
                yield child
                yield from _descendants(child)


def _proportional_kilobytes(pid: int) -> int:
    with suppress(OSError):
        for line in Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines():
            if line.startswith("Pss:"):
                return int(line.split()[1])
    return 0
