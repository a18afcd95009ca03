"""Messages, progress and exit status, the same for every command."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NoReturn

import typer

if TYPE_CHECKING:
    from rich.progress import Progress

FAILED, WRONG_CALL, INTERRUPTED = 1, 2, 130


def say(message: str) -> None:
    """One line on standard error, as plain text whatever a file's name holds."""
    print(printable(message), file=sys.stderr, flush=True)


def printable(text: str) -> str:
    """`text` with control characters and undecodable bytes spelled out."""
    return "".join(
        character if character.isprintable() else repr(character)[1:-1] for character in text
    )


def stop(message: str, status: int = FAILED) -> NoReturn:
    say(message)
    raise typer.Exit(status)


def describe(error: BaseException) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    if isinstance(error, MemoryError):
        return "Not enough memory."
    return " ".join(str(error).splitlines())


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


@contextmanager
def reporting(quiet: bool = False, status: int = FAILED) -> Iterator[None]:
    """Show the library's messages, and end bad input with one line and `status`."""
    logger = logging.getLogger("potdenoise")
    logger.handlers = [_Messages()]
    logger.setLevel(logging.WARNING if quiet else logging.INFO)
    try:
        yield
    except (ValueError, OSError, MemoryError) as error:
        stop(describe(error), status)
    except KeyboardInterrupt:
        stop("Interrupted.", INTERRUPTED)


def progress_bar(quiet: bool = False) -> "Progress":
    """A bar on standard error, drawn only on a terminal."""
    from rich.console import Console
    from rich.progress import (
        BarColumn,
        Progress,
        TaskProgressColumn,
        TextColumn,
        TimeRemainingColumn,
    )

    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        disable=quiet or not sys.stderr.isatty(),
    )
