"""Runs each command in a process of its own, forked from one that has done the imports, and kills it on request."""

import gc
import json
import os
import pkgutil
import runpy
import select
import signal
import socket
import struct
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from importlib import import_module
from itertools import count
from typing import IO, Any

import psycopg

import magallanes
from labs.harness import environment

_PATIENCE = 120  # seconds, after which a command counts as hung
_NUMBER = struct.Struct("i")
_PRELOADED = ("cli", "service", "runs", "graph", "tools", "models", "search", "storage")
_LOADED_ON_FIRST_USE = (
    "markdown_it",
    "httpcore",
    "genai_prices.data",
    "langchain_core.tracers.context",
    "numpy.ma",
)


@dataclass(frozen=True)
class Command:
    args: list[str]
    folder: str
    env: dict[str, str]  # all its variables
    kill_at: int | None = None  # SIGKILL comes just before the process's Nth SQL statement
    module: str = "magallanes"
    own_group: bool = False  # whether it leads a process group


Outcome = subprocess.CompletedProcess[str]


class Forked:
    """A command at work, with the part of `subprocess.Popen` that labs and tests use."""

    def __init__(self, channel: socket.socket) -> None:
        self._channel = channel  # the launcher sends the process's id, and later its exit code
        self.pid = self._number()
        self.returncode: int | None = None
        self.stdout: IO[str] | None = None
        self.stderr: IO[str] | None = None

    def poll(self) -> int | None:
        if self.returncode is None and select.select([self._channel], [], [], 0)[0]:
            self.returncode = self._number()
            self._channel.close()
        return self.returncode

    def wait(self, timeout: float | None = None) -> int:
        if self.returncode is None:
            select.select([self._channel], [], [], timeout)
        code = self.poll()
        if code is None:
            raise TimeoutError(f"Process {self.pid} is still at work.")
        return code

    def communicate(self, timeout: float | None = None) -> tuple[str, str]:
        """The rest of its two streams. It is waited for first, so that must fit in their pipes."""
        assert self.stdout and self.stderr
        self.wait(timeout)
        return self.stdout.read(), self.stderr.read()

    def send_signal(self, number: int) -> None:
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self) -> None:
        self.send_signal(signal.SIGTERM)

    def kill(self) -> None:
        self.send_signal(signal.SIGKILL)

    def _number(self) -> int:
        number: int = _NUMBER.unpack(self._channel.recv(_NUMBER.size))[0]
        return number


class Launcher:
    """Starts commands, any number at once."""

    def __init__(self, requests: socket.socket) -> None:
        self._requests = requests

    def start(self, command: Command, stdout: IO[Any], stderr: IO[Any]) -> Forked:
        channel, far_end = socket.socketpair()
        with far_end:
            socket.send_fds(self._requests, [b"."], [far_end.fileno(), stdout.fileno(), stderr.fileno()])
        channel.sendall(json.dumps(asdict(command)).encode())
        channel.shutdown(socket.SHUT_WR)
        return Forked(channel)

    def start_piped(self, command: Command) -> Forked:
        """Start a command whose streams can be read while it works."""
        (out, far_out), (err, far_err) = os.pipe(), os.pipe()
        with os.fdopen(far_out, "w") as stdout, os.fdopen(far_err, "w") as stderr:
            process = self.start(command, stdout, stderr)
        process.stdout, process.stderr = os.fdopen(out), os.fdopen(err)
        return process

    def run(self, command: Command) -> Outcome:
        with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
            code = self.start(command, stdout, stderr).wait()
            stdout.seek(0)
            stderr.seek(0)
            return Outcome(command.args, code, stdout.read(), stderr.read())


@contextmanager
def launcher() -> Iterator[Launcher]:
    requests, far_end = socket.socketpair()
    command = [sys.executable, "-m", __name__]
    with subprocess.Popen(command, env=environment(), stdin=far_end), requests:
        far_end.close()
        yield Launcher(requests)


def _serve() -> None:
    """Fork a process for each request on stdin, until that is closed."""
    for package in _PRELOADED:
        for module in pkgutil.walk_packages([f"{magallanes.__path__[0]}/{package}"], f"magallanes.{package}."):
            import_module(module.name)
    for name in _LOADED_ON_FIRST_USE:
        import_module(name)
    gc.freeze()
    requests = socket.socket(fileno=os.dup(0))
    channels: dict[int, socket.socket] = {}  # by process
    signal.signal(signal.SIGCHLD, lambda *_: _report_exits(channels))
    while descriptors := socket.recv_fds(requests, 1, 3)[1]:
        channel, streams = socket.socket(fileno=descriptors[0]), descriptors[1:]
        with channel.makefile() as request:
            command = Command(**json.load(request))
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])  # until the child has a channel
        child = os.fork()
        if not child:
            for inherited in (requests, channel, *channels.values()):
                inherited.close()
            _become(command, streams)
        if command.own_group:
            os.setpgid(child, child)
        channel.sendall(_NUMBER.pack(child))
        channels[child] = channel
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGCHLD])
        for stream in streams:
            os.close(stream)


def _report_exits(channels: dict[int, socket.socket]) -> None:
    for child in list(channels):
        with suppress(OSError):  # another signal's turn has dealt with it, or nobody listens
            ended, status = os.waitpid(child, os.WNOHANG)
            if ended:
                with channels.pop(child) as channel:
                    channel.sendall(_NUMBER.pack(os.waitstatus_to_exitcode(status)))


def _become(command: Command, streams: list[int]) -> None:
    """Turn this process into the command. It never returns."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGCHLD])
    os.chdir(command.folder)
    os.environ.clear()
    os.environ.update(command.env)
    for descriptor, stream in enumerate([os.open(os.devnull, os.O_RDONLY), *streams]):
        os.dup2(stream, descriptor)
        os.close(stream)
    # The inherited objects remember whether the launcher's streams could seek.
    sys.stdout, sys.stderr = os.fdopen(1, "w", closefd=False), os.fdopen(2, "w", buffering=1, closefd=False)
    if command.kill_at:
        _die_before_statement(command.kill_at)
    signal.alarm(_PATIENCE)
    sys.argv = [command.module, *command.args]
    runpy.run_module(command.module, run_name="__main__")
    sys.exit()


def _die_before_statement(number: int) -> None:
    execute, statements = psycopg.Cursor.execute, count(1)

    def execute_or_die(*args: Any, **options: Any) -> Any:
        if next(statements) == number:
            os.kill(os.getpid(), signal.SIGKILL)
        return execute(*args, **options)

    psycopg.Cursor.execute = execute_or_die


if __name__ == "__main__":
    _serve()
