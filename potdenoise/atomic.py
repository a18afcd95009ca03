"""Writes that leave the whole file or nothing, and show it to nobody new."""

import os
import secrets
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def replacing(path: str | os.PathLike[str], source: Path | None = None) -> Iterator[Path]:
    """Yield a temporary path, which takes the place of `path` once the block succeeds.

    The block may make a file or a folder there. Whoever may not read `source`, or the file that
    is replaced, may not read that either.
    """
    target = Path(path)
    # A folder guards whatever libraries make inside it, with whatever permissions.
    staging = target.with_name(f".potdenoise-{secrets.token_hex(8)}.part")
    temporary, former = staging / "unfinished.part", staging / "former"
    try:
        staging.mkdir()
        group = staging.stat().st_gid
        denied = _denied(target, group) | (_denied(source, group) if source else 0)
        _withhold(staging, denied)
        yield temporary
        if target.is_file() and temporary.is_file():
            shutil.copymode(target, temporary)
        elif os.path.lexists(target) and temporary.is_dir():
            target.rename(former)  # a rename cannot replace a folder that holds anything
        for entry in _tree(temporary) if denied else ():
            _withhold(entry, denied)
        temporary.replace(target)
    except OSError as error:
        if staging.name in str(error.filename):
            error.filename = str(target)
        raise
    finally:
        if os.path.lexists(former) and not os.path.lexists(target):
            former.rename(target)
        shutil.rmtree(staging, ignore_errors=True)


def _denied(path: Path, group: int) -> int:
    """The permissions that would give a copy of `path`, owned by `group`, new readers."""
    denied = 0
    # A pipe's permissions say nothing of what comes through it.
    for status in (entry.stat() for entry in _tree(path) if entry.is_file() or entry.is_dir()):
        needed = 0o5 if stat.S_ISDIR(status.st_mode) else 0o4
        members, others = (status.st_mode >> shift & needed == needed for shift in (3, 0))
        if status.st_gid != group:
            members = others = members and others
        denied |= (0 if members else stat.S_IRWXG) | (0 if others else stat.S_IRWXO)
    return denied


def _withhold(path: Path, denied: int) -> None:
    if (mode := stat.S_IMODE(path.stat().st_mode)) & denied:
        with suppress(PermissionError):  # a memory card's file system has no permissions
            path.chmod(mode & ~denied)


def _tree(path: Path) -> Iterator[Path]:
    yield path
    yield from path.rglob("*")
