"""How the engine uses Numba.

`compiled` marks a function that compiled code may call. `Kernel` marks an entry point that Python calls:
it is compiled for one game at a time, on first use, and cached on disk.
"""

import hashlib
import inspect
import types
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# Helpers never allocate, and are inlined so that the layouts' offsets become constants.
HELPER_OPTIONS = {"_nrt": False, "forceinline": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def compiled(function: Function) -> Function:
    """Let compiled code call `function`."""
    return register_jitable(**HELPER_OPTIONS)(function)


@dataclass(frozen=True, eq=False)
class Sources:
    """The code that a kernel may call, read when it is imported so that the digest is of what runs."""

    name: str
    digest: bytes

    def plus(self, name: str, paths: Iterable[Path]) -> "Sources":
        contents = b"".join(path.read_bytes() for path in sorted(paths))
        return Sources(name, hashlib.sha256(self.digest + contents).digest())


ENGINE = Sources("", f"boundscheck={numba.config.BOUNDSCHECK}".encode()).plus(
    "engine", Path(__file__).parent.glob("*.py")
)


class _QuickCache(FunctionCache):
    """Numba's cache imports its whole compiler before loading, which is half of our start-up. Kernels need only
    its runtime."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with suppress(AttributeError, OSError):  # if Numba's internals change, take the usual way
            return self._load_overload(signature, context)
        return super().load_overload(signature, context)


class Kernel:
    """A compiled entry point. `kernel[spec.sources]` is its version for a game, and `kernel[ENGINE]` for none.

    Numba's cache misses edits to other files, so each version's name holds a digest of all that it may call:
    the engine, the game and the kernel's own file. Separate names also keep two processes that compile
    different games from writing to one cache file.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._own_file = ENGINE.plus("", [Path(inspect.getfile(function))])
        self._versions: dict[Sources, Callable[..., Any]] = {}

    def __getitem__(self, sources: Sources) -> Callable[..., Any]:
        return self._versions.get(sources) or self._versions.setdefault(sources, self._version(sources))

    def _version(self, sources: Sources) -> Callable[..., Any]:
        original, digest = self._function, hashlib.sha256(sources.digest + self._own_file.digest)
        function = types.FunctionType(original.__code__, original.__globals__)
        function.__qualname__ = f"{original.__name__}_{sources.name}_{digest.hexdigest()[:12]}"
        kernel = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
        with suppress(RuntimeError):  # Numba found no folder that it can write to
            kernel._cache = _QuickCache(function)
        return kernel
