"""Signal processes by their command line, because a stored pid may be someone else's by now."""

import os
import re
import signal
import subprocess
from contextlib import suppress
from pathlib import Path


def signal_matching(pattern: str, number: signal.Signals) -> bool:
    """Signal every process whose command line matches, and return whether there was any."""
    pids = [pid for pid, command in _command_lines().items() if re.match(pattern, command, re.DOTALL)]
    for pid in pids:
        with suppress(ProcessLookupError, PermissionError):
            os.kill(pid, number)
    return bool(pids)


def _command_lines() -> dict[int, str]:
    """Every process's command line by its pid, from /proc or, where there is none, from `ps`."""
    commands = {}
    if Path("/proc/self/cmdline").exists():
        for entry in Path("/proc").iterdir():
            if entry.name.isdigit():
                with suppress(OSError):
                    command = (entry / "cmdline").read_text(errors="replace")
                    commands[int(entry.name)] = command.replace("\0", " ").strip()
    else:
        listing = subprocess.check_output(["ps", "-axww", "-o", "pid=,args="], text=True, errors="replace")
        for line in listing.splitlines():
            pid, _, command = line.strip().partition(" ")
            commands[int(pid)] = command.strip()
    return commands
