"""A worker that belongs to nobody, so that a run outlives the client and the server.

It has its own session, another parent and none of the server's streams: closing them, or killing the server's group or
its children, does not reach it. It ends when its root has no run left.
"""

import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

from magallanes.errors import MagallanesError
from magallanes.progress import Progress
from magallanes.service.app import Magallanes, quieten_libraries
from magallanes.settings import load_settings

_READY = b"ready"


def summon(root: Path, home: Path) -> None:
    """Start a worker with this process's settings, and return once it keeps the embedded database up itself."""
    log = home / "mcp-worker.log"
    command = [sys.executable, "-P", "-m", __name__, str(root)]  # with -P, no document is taken for a module
    try:
        home.mkdir(parents=True, exist_ok=True)
        with log.open("ab") as errors:
            said = subprocess.check_output(command, stdin=subprocess.DEVNULL, stderr=errors, start_new_session=True)
    except (OSError, subprocess.CalledProcessError) as error:
        raise MagallanesError(f"The run is queued, but its worker cannot start: {error}. Try again.") from None
    if said != _READY:
        raise MagallanesError(f"The run is queued, but its worker did not start. See {log}, and try again.")


def _work(root: Path) -> None:
    quieten_libraries()
    settings = load_settings()
    with Magallanes(settings, settings.owner, root, Progress(), confined=True) as service:
        signal.signal(signal.SIGTERM, lambda *_: threading.Thread(target=service.stop, args=["Stopped."]).start())
        service.workers.empty_root(arrived=_release_server)


def _release_server() -> None:
    """Tell `summon` to go on, and close its pipe. The server may be gone already."""
    with suppress(BrokenPipeError):
        os.write(1, _READY)
    os.dup2(2, 1)


if __name__ == "__main__":
    if os.fork():
        os._exit(0)
    _work(Path(sys.argv[1]))
