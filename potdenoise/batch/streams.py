"""Inputs and outputs as paths, whether they are files or pipes."""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from potdenoise.atomic import replacing

STREAM = Path("-")


@contextmanager
def output_file(output: Path, source: Path) -> Iterator[Path]:
    """A path to write to, whose content becomes `output` if all goes well."""
    if output == STREAM:
        with tempfile.TemporaryDirectory() as folder:
            yield (temporary := Path(folder, "output"))
            with temporary.open("rb") as file:
                shutil.copyfileobj(file, sys.stdout.buffer)
            sys.stdout.buffer.flush()
        return
    output.parent.mkdir(parents=True, exist_ok=True)
    with replacing(output, None if source == STREAM else source) as temporary:
        try:
            temporary.touch()  # a folder that cannot be written fails before the work
            temporary.unlink()
            yield temporary
        except OSError as error:
            if error.strerror and (error.filename is None or temporary.name in str(error)):
                error.filename = str(output)
            raise


@contextmanager
def as_file(source: Path) -> Iterator[Path]:
    """Readers move about in a file, so what comes through a pipe is first saved."""
    if source != STREAM and not source.is_fifo():
        yield source
        return
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        stream = sys.stdin.buffer if source == STREAM else stack.enter_context(source.open("rb"))
        with (copy := Path(folder, "input")).open("wb") as file:
            shutil.copyfileobj(stream, file)
        yield copy
