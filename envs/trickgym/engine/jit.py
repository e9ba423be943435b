"""How the engine uses Numba.

`compiled` marks a function that compiled code may call. `Kernel` marks an entry point that Python calls:
it is compiled for one game at a time, on first use, and cached on disk.
"""

import types
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Protocol, TypeVar

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.extending import register_jitable

from trickgym.engine.fingerprint import fingerprint

Function = TypeVar("Function", bound=Callable[..., Any])

# Helpers never allocate, and are inlined so that the layouts' offsets become constants.
HELPER_OPTIONS = {"_nrt": False, "forceinline": True, "error_model": "numpy", "no_cfunc_wrapper": True}
KERNEL_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def compiled(function: Function) -> Function:
    """Let compiled code call `function`. Python can still call it, unless it uses a processor instruction."""
    function.is_compiled = True  # type: ignore[attr-defined]
    return register_jitable(**HELPER_OPTIONS)(function)


class Compilable(Protocol):
    """What a kernel needs to know of a game."""

    name: str

    @property
    def fingerprint(self) -> str: ...


class _Cache(FunctionCache):
    """A cache that is never fatal: a damaged file costs a compilation, and a full disk only the next process's."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba's own imports its whole compiler first, which is half of our start-up. We need only its runtime."""
        rtsys.initialize(context)
        with suppress(Exception):
            return self._load_overload(signature, context)
        with suppress(OSError):
            self.flush()  # a damaged index would also stop the new code from being kept
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):
            super().save_overload(signature, compiled)


class Kernel:
    """A compiled entry point. `kernel[spec]` is its version for a game; one that needs no game is called as it is.

    Each version's name holds a fingerprint of all that it may call, so the cache never gives stale code. Separate
    names also keep two processes that compile different games from writing to one cache file.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._versions: dict[Compilable | None, Callable[..., Any]] = {}

    def __getitem__(self, game: Compilable | None) -> Callable[..., Any]:
        return self._versions.get(game) or self._versions.setdefault(game, self._version(game))

    def __call__(self, *arguments: Any) -> Any:
        return self[None](*arguments)

    def _version(self, game: Compilable | None) -> Callable[..., Any]:
        original, options = self._function, (HELPER_OPTIONS, KERNEL_OPTIONS, numba.config.BOUNDSCHECK)
        function = types.FunctionType(original.__code__, original.__globals__)
        function.is_compiled = True  # type: ignore[attr-defined]
        digest = fingerprint(function, options, game and game.fingerprint)
        function.__qualname__ = f"{original.__name__}_{game.name if game else 'any'}_{digest[:12]}"
        kernel = numba.njit(**KERNEL_OPTIONS)(function)
        with suppress(RuntimeError, OSError):  # Numba found no folder that it can write to
            kernel._cache = _Cache(function)
        return kernel
