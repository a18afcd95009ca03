"""How every kernel is compiled."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

# The flags are named because `fastmath=True` would also assume that there is no NaN.
OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": {"contract"}}


def kernel(function: Function) -> Function:
    """A serial, cached kernel that releases the interpreter lock, for threads to share."""
    try:
        return cast(Function, numba.njit(cache=True, **OPTIONS)(function))
    except RuntimeError:
        # Numba raises when neither the install nor the user's cache folder is writable.
        return cast(Function, numba.njit(**OPTIONS)(function))


class _Announcer(event.Listener):
    announced = False

    def on_start(self, started: event.Event) -> None:
        if not self.announced:
            self.announced = True
            logging.getLogger("potdenoise").info(
                "Compiling for this processor. It is cached, so later runs start at once."
            )

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _Announcer())
