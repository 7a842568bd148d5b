"""The account that runs the embedded Postgres: the user's own or, since Postgres refuses root, `nobody`."""

import os
import pwd
import stat
from pathlib import Path


def server_account() -> pwd.struct_passwd | None:
    """The account to switch to, if any."""
    try:
        return pwd.getpwnam("nobody") if os.geteuid() == 0 else None
    except KeyError:
        raise OSError("Postgres cannot run as root, and there is no user `nobody`") from None


def hand_over(folder: Path) -> None:
    """Make a folder of ours private to the server's account. Copying a home changes its owners and modes."""
    folder.chmod(0o700)
    account = server_account()
    if account and folder.stat().st_uid != account.pw_uid:
        for path in (*folder.rglob("*"), folder):
            os.chown(path, account.pw_uid, account.pw_gid, follow_symlinks=path == folder)


def is_private(folder: Path) -> bool:
    """Whether a folder under /tmp is ours, and not one that another user put in its place."""
    account = server_account()
    try:
        found = folder.lstat()
    except FileNotFoundError:
        return False
    owners = (os.geteuid(), account.pw_uid if account else None)
    return stat.S_ISDIR(found.st_mode) and found.st_uid in owners and not found.st_mode & 0o077


def within_reach(folder: Path) -> bool:
    """Whether the server's account can run programs from a folder that we can."""
    if os.geteuid() != 0:
        return True
    folder = folder.resolve()
    return all(path.stat().st_mode & stat.S_IXOTH for path in (folder, *folder.parents) if path.exists())
