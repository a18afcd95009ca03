"""Named values as aligned lines on standard output."""

from collections.abc import Iterator
from typing import Any

from potdenoise.cli.console import printable


def print_fields(fields: dict[str, Any]) -> None:
    """Nested dictionaries are indented, and values that are None are left out."""
    lines = list(_lines(fields, ""))
    width = max((len(name) for name, _ in lines), default=0)
    for name, value in lines:
        print(printable(f"{name:{width}}  {value}".rstrip()))


def _lines(fields: dict[str, Any], indent: str) -> Iterator[tuple[str, str]]:
    for key, value in fields.items():
        name = indent + key.replace("_", " ")
        if isinstance(value, dict):
            yield name, ""
            yield from _lines(value, indent + "  ")
        elif value is not None:
            yield name, _text(value)


def _text(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return ", ".join(map(_text, value))
    return f"{value:.4g}" if isinstance(value, float) else str(value)
