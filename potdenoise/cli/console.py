"""Messages, progress and exit status, the same for every command."""

import logging
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NoReturn

import typer

if TYPE_CHECKING:
    from rich.progress import Progress

FAILED, WRONG_CALL, INTERRUPTED, PIPE_CLOSED = 1, 2, 130, 141


class Signalled(KeyboardInterrupt):
    """Its argument is the signal's number."""


def heeded_signals(*names: str) -> list[signal.Signals]:
    """Those that this system has, but for any that `nohup` or its like has set to be ignored."""
    known = (number for number in signal.Signals if number.name in names)
    return [number for number in known if signal.getsignal(number) != signal.SIG_IGN]


def interrupt_on_signals() -> None:
    """Let `kill`, a job scheduler or a closed terminal end the run as Ctrl-C does."""
    endings = heeded_signals("SIGTERM", "SIGHUP")

    def interrupt(number: int, frame: object) -> NoReturn:
        for ending in endings:  # they often come in pairs, and the second would stop the clean-up
            signal.signal(ending, signal.SIG_IGN)
        raise Signalled(number)

    for number in endings:
        signal.signal(number, interrupt)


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
    if isinstance(error, OverflowError):
        return "The values are too large to compute with. Scale them down first."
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
        sys.stdout.flush()
    except BrokenPipeError:  # `head` has had enough. Python would complain again on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        raise typer.Exit(PIPE_CLOSED) from None
    except (ValueError, OSError, MemoryError, OverflowError) as error:
        stop(describe(error), status)
    except Signalled as signalled:
        stop("Interrupted.", 128 + signalled.args[0])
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
