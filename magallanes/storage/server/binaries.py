"""Find the Postgres programs: in the cache, on conda-forge or, offline, on this machine."""

import asyncio
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import platformdirs

from magallanes.errors import MagallanesError
from magallanes.storage.file_locks import is_locked, locked
from magallanes.storage.server.account import within_reach

CHANNEL = "conda-forge"
MAJOR = 18
OLDEST_MAJOR = 15
INDEX_SECONDS = 60  # a firewall that drops packets looks like a slow network
DOWNLOAD_SECONDS = 900
# Packagers keep the server's programs off the PATH.
SYSTEM_FOLDERS = (
    "usr/lib/postgresql/*/bin",
    "usr/pgsql-*/bin",
    "usr/libexec/postgresql*",
    "usr/local/pgsql/bin",
    "usr/local/opt/postgresql*/bin",
    "opt/homebrew/opt/postgresql*/bin",
    "Applications/Postgres.app/Contents/Versions/*/bin",
)


def find_binaries(major: int | None, notify: Callable[[str], None]) -> Path:
    """Return the folder of `postgres` and `initdb`. `major` is that of the data, if there is any."""
    wanted = major or MAJOR
    prefix = cache_folder() / f"postgres-{wanted}"
    if (prefix / "complete").exists():
        return prefix / "bin"
    # Data of another version was made by the machine's own programs, so it needs no download.
    if wanted != MAJOR and (own := system_binaries().get(wanted)):
        return own
    try:
        _install(prefix, wanted, notify)
    except OSError as error:
        found = system_binaries()
        version = major or max(found, default=MAJOR)
        if version not in found:
            needed = f"Postgres {major}" if major else f"Postgres {OLDEST_MAJOR} or later"
            raise MagallanesError(
                f"No database: Postgres could not be installed from conda-forge ({error}), and this machine "
                f"has no {needed}. Connect to the network and try again, install {needed} with "
                "your package manager, or set MAGALLANES_DATABASE_URL to a running Postgres."
            ) from error
        notify(
            f"Postgres could not be installed from conda-forge ({error}), so the database uses this machine's "
            f"Postgres {version}{'' if version == MAJOR else ', now and later'}."
        )
        return found[version]
    return prefix / "bin"


def cache_folder() -> Path:
    """The user's cache, or the machine's when root's is closed to the account that runs the server."""
    folder = platformdirs.user_cache_path("magallanes")
    return folder if within_reach(folder) else platformdirs.site_cache_path("magallanes")


def system_binaries() -> dict[int, Path]:
    """The machine's own usable installations, by major version."""
    programs = [path for pattern in SYSTEM_FOLDERS for path in Path("/").glob(f"{pattern}/postgres")]
    if on_path := shutil.which("postgres"):
        programs.append(Path(on_path))
    found: dict[int, Path] = {}
    for program in programs:
        folder = program.resolve().parent
        major = _major_of(program)
        if major >= OLDEST_MAJOR and (folder / "initdb").exists() and within_reach(folder):
            found.setdefault(major, folder)
    return found


def _major_of(program: Path) -> int:
    """A program's major version of Postgres, or 0 if it does not run."""
    try:
        output = subprocess.check_output([program, "--version"], stderr=subprocess.DEVNULL, timeout=10)
    except (OSError, subprocess.SubprocessError):
        return 0
    match = re.search(rb"\(PostgreSQL\) (\d+)", output)
    return int(match[1]) if match else 0


def _install(prefix: Path, major: int, notify: Callable[[str], None]) -> None:
    """Download Postgres into `prefix`, or wait for the process that is doing so. Raises OSError if it fails."""
    for folder in reversed(prefix.parents):
        if not folder.exists():
            folder.mkdir(exist_ok=True)
            folder.chmod(0o755 if os.geteuid() == 0 else 0o700)
    lock_file = prefix.with_suffix(".lock")
    if is_locked(lock_file):
        notify(f"Waiting for another process, which is downloading Postgres {major}.")
    with locked(lock_file) as lock:
        if not (prefix / "complete").exists():
            notify(f"Downloading Postgres {major} from conda-forge (about 40 MB, only once).")
            _download_in_child(prefix, major, lock)


def _download_in_child(prefix: Path, major: int, lock: int) -> None:
    """Run `_download` in a process of its own.

    That can be timed out, has its own umask and event loop, and takes rattler's threads away with it. It shares the
    lock because it outlives us if we are killed.
    """
    try:
        result = subprocess.run(
            [sys.executable, "-P", "-m", __name__, prefix, str(major), CHANNEL],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            pass_fds=[lock],
            umask=0o022,
            timeout=DOWNLOAD_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise OSError("the download timed out") from None
    if not (prefix / "complete").exists():
        last_line = result.stderr.strip().rpartition("\n")[2]
        raise OSError(last_line or f"exit status {result.returncode}")


async def _download(prefix: Path, major: int, channel: str) -> None:
    """Install Postgres and pgvector from a conda channel, and mark the folder complete if they run."""
    import rattler

    # Prefixes are written into the programs, so they cannot be built aside and renamed.
    shutil.rmtree(prefix, ignore_errors=True)
    prefix.mkdir()
    with tempfile.TemporaryDirectory(dir=prefix) as scratch:
        solving = rattler.solve(
            [channel],
            [f"postgresql {major}.*", "pgvector"],
            gateway=rattler.Gateway(cache_dir=Path(scratch, "index")),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        records = await asyncio.wait_for(solving, INDEX_SECONDS)
        await rattler.install(records, prefix, cache_dir=Path(scratch, "packages"), show_progress=False)
    if _major_of(prefix / "bin" / "postgres") != major:
        raise OSError("its programs do not run on this machine")
    (prefix / "complete").touch()


if __name__ == "__main__":
    try:
        asyncio.run(_download(Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3]))
    except TimeoutError:
        sys.exit(f"no answer in {INDEX_SECONDS} s")
    except Exception as error:
        sys.exit(" ".join(str(error).rpartition("Caused by:")[2].split()))  # rattler lists every layer
