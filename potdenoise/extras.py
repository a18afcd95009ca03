"""Imports that need an optional part of the install."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Turn a failed import into a message that says how to install `extra`."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ValueError(
            f"{purpose} needs {error.name}. "
            f'Run pip install ".[{extra}]" in your clone, or with the wheel\'s name for the dot.'
        ) from error
