"""How the engine uses Numba.

`compiled` marks a function that compiled code may call. `Kernel` marks an entry point that Python calls:
it is compiled for one game at a time, on first use, and cached on disk.
"""

import hashlib
import inspect
import threading
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

ENGINE = Path(__file__).parent

# Helpers never allocate, and are inlined so that the layouts' offsets become constants.
HELPER_OPTIONS = {"_nrt": False, "forceinline": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def compiled(function: Function) -> Function:
    """Let compiled code call `function`."""
    return register_jitable(**HELPER_OPTIONS)(function)


class Kernel:
    """A compiled entry point. `kernel[folder]` is its version for the game whose sources are in `folder`.

    Numba's cache misses edits to other files, so each version's name holds a digest of all that it can call:
    the engine, the game and the kernel's own file. Separate names also keep two processes that compile
    different games from writing to one cache file.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._versions: dict[Path, Callable[..., Any]] = {}
        self._lock = threading.Lock()

    def __getitem__(self, folder: Path) -> Callable[..., Any]:
        if folder not in self._versions:
            with self._lock:
                self._versions.setdefault(folder, self._version(folder))
        return self._versions[folder]

    def _version(self, folder: Path) -> Callable[..., Any]:
        original = self._function
        sources = [
            *sorted(ENGINE.glob("*.py")),
            *sorted(folder.glob("*.py")),
            Path(inspect.getfile(original)),
        ]
        digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources))
        digest.update(f"boundscheck={numba.config.BOUNDSCHECK}".encode())
        function = types.FunctionType(original.__code__, original.__globals__)
        function.__qualname__ = f"{original.__name__}_{folder.name}_{digest.hexdigest()[:12]}"
        options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
        try:
            return numba.njit(cache=True, **options)(function)
        except RuntimeError:  # Numba found no folder that it can write to
            return numba.njit(**options)(function)
