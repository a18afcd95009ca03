"""Writes that leave the whole file or nothing."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path beside `path`, which takes its name once the block succeeds.

    The block may make a file or a folder there.
    """
    target = Path(path)
    temporary = target.with_name(f".potdenoise-{secrets.token_hex(8)}.part")
    former = temporary.with_suffix(".old")
    try:
        yield temporary
        if target.is_file() and temporary.is_file():
            shutil.copymode(target, temporary)  # a private file stays private
        elif target.exists() and temporary.is_dir():
            target.rename(former)  # a rename cannot replace a folder that holds anything
        temporary.replace(target)
    finally:
        if former.exists() and not target.exists():
            former.rename(target)
        for leftover in (temporary, former):
            shutil.rmtree(leftover) if _is_folder(leftover) else leftover.unlink(missing_ok=True)


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()
