"""How every kernel is compiled."""

import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, compiler_lock, event
from numba.core.runtime import rtsys

Function = TypeVar("Function", bound=Callable[..., Any])

# The flags are named because `fastmath=True` would also assume that there is no NaN.
OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"contract"},
    "no_cfunc_wrapper": True,
}
# Held while a kernel is compiled or loaded.
COMPILER_LOCK = compiler_lock.global_compiler_lock


def kernel(function: Function) -> Function:
    """A serial, cached kernel that releases the interpreter lock, for threads to share."""
    dispatcher = numba.njit(**OPTIONS)(function)
    # Numba raises when neither the install nor the user's cache folder is writable.
    with suppress(RuntimeError):
        dispatcher._cache = _Cache(function)
    return cast(Function, dispatcher)


class _Cache(caching.FunctionCache):
    """Whatever goes wrong with the cache, the kernel is compiled instead."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba's own loads its whole compiler first: a third of a small image's command."""
        try:
            rtsys.initialize(context)  # the allocator, which is all that cached code links to
            return self._load_overload(signature, context)
        except Exception:  # files emptied by a power cut, say, which Numba would never replace
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):  # a full disk, or an index that could not be replaced
            super().save_overload(signature, compiled)


class _Announcer(event.Listener):
    announced = False

    def on_start(self, started: event.Event) -> None:
        if not self.announced:
            self.announced = True
            logging.getLogger("potdenoise").info(
                "Compiling for this processor and pixel type. Later runs start at once."
            )

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _Announcer())
