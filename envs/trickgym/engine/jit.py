"""How the engine uses Numba.

`compiled` marks a function that compiled code may call. `Kernel` marks an entry point that Python calls:
it is compiled for one game at a time, on first use, and cached on disk. `RowKernel` marks one that is written for a
single row, so that either a loop or a GPU's threads can run it.
"""

import hashlib
import types
from collections.abc import Callable, Hashable
from contextlib import suppress
from typing import Any, Protocol, TypeVar

import numba
from llvmlite import binding as llvm
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.compiler import Compiler
from numba.core.runtime import rtsys
from numba.extending import register_jitable

from trickgym.engine.fingerprint import fingerprint, was_edited

Function = TypeVar("Function", bound=Callable[..., Any])


class _HelperCompiler(Compiler):
    """Leaves a helper to the kernels that inline it, where the lengths of its loops are known.

    Numba would optimise each helper whole and make machine code of it, which nothing calls. That is a fifth of the
    time to compile, and a loop that has been vectorised for any length is no longer unrolled for a short one.
    """

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        library = self.state.library = self.state.targetctx.codegen().create_library(function.__qualname__)
        library._optimize_final_module = lambda: _keep_for_linking(library)
        return super().compile_extra(function)


def _keep_for_linking(library: Any) -> None:
    """Callers link to a copy of the library's functions, and LLVM emits no code for the originals."""
    library._shared_module = library._final_module.clone()
    for module, linkage in ((library._shared_module, "linkonce_odr"), (library._final_module, "available_externally")):
        for function in module.functions:
            if not function.is_declaration and function.linkage in (llvm.Linkage.external, llvm.Linkage.linkonce_odr):
                function.linkage = linkage


OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
# Helpers never allocate, and are inlined so that the layouts' offsets become constants.
INLINED_OPTIONS = OPTIONS | {"_nrt": False, "forceinline": True, "pipeline_class": _HelperCompiler}
KERNEL_OPTIONS = OPTIONS | {"nogil": True}

# Numba's own functions reach a GPU as the host optimised them, and a GPU has no vectors of unknown length, as SVE does.
llvm.set_option("trickgym", "-scalable-vectorization=off")


def compiled(function: Function) -> Function:
    """Mark a function that compiled code may call, as Numba will compile it.

    It may use numbers, tuples, loops, a state's members, global constants and other such functions. It may not
    allocate, so it has no lists, strings or new arrays. Python can still call it, unless it uses something that only
    compiled code can call.
    """
    function.is_compiled = True  # type: ignore[attr-defined]
    return register_jitable(**INLINED_OPTIONS)(function)


class Compilable(Protocol):
    """What a kernel needs to know of a game."""

    name: str

    @property
    def fingerprint(self) -> str: ...


class _CacheFiles(IndexDataCacheFile):
    """Files that processes can write at the same time. At worst an entry is lost, and is compiled again.

    Numba numbers the files of a function's signatures as they come, so two processes can give one number to two
    signatures, and then the index names the wrong code for good. Here a file is named for what it holds.
    """

    def save(self, key: Any, data: Any) -> None:
        digest = hashlib.sha256(repr((key, self._version)).encode()).hexdigest()
        name = self._data_name(int(digest[:12], 16))
        self._save_data(name, data)
        self._save_index({**self._load_index(), key: name})


class _Cache(FunctionCache):
    """A cache that is never fatal: a damaged file costs a compilation, and a full disk only the next process's.

    A process in which code was edited adds nothing to it.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _CacheFiles(self.cache_path, self._impl.filename_base, self._impl.locator.get_source_stamp())

    def text(self, key: Hashable, make: Callable[[], str]) -> str:
        with suppress(Exception):
            if kept := self._cache_file.load(key):
                return kept
        may_keep, text = not was_edited(), make()
        with suppress(Exception):
            if may_keep:
                self._cache_file.save(key, text)
        return text

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba's own imports its whole compiler first, which is half of our start-up. We need only its runtime."""
        rtsys.initialize(context)
        try:
            if kept := self._load_overload(signature, context):
                return kept
        except Exception:
            with suppress(OSError):
                self.flush()  # a damaged index would also stop the new code from being kept
        if was_edited():  # asked before compiling, since one that fails still leaves its helpers behind
            self.disable()
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):
            super().save_overload(signature, compiled)


class Kernel:
    """A compiled entry point. `kernel[spec]` is its version for a game; one that needs no game is called as it is.

    Each version's name holds a fingerprint of all that it may call, so the cache never gives stale code.
    """

    options = KERNEL_OPTIONS

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self._versions: dict[Compilable | None, Callable[..., Any]] = {}

    def __getitem__(self, game: Compilable | None) -> Callable[..., Any]:
        return self._versions.get(game) or self._versions.setdefault(game, self._version(game))

    def __call__(self, *arguments: Any) -> Any:
        return self[None](*arguments)

    def _entry_point(self) -> types.FunctionType:
        return types.FunctionType(self.function.__code__, self.function.__globals__)

    def _version(self, game: Compilable | None) -> Callable[..., Any]:
        unnamed, function = self._entry_point(), self._entry_point()  # naming the first would count as an edit
        unnamed.is_compiled = True  # type: ignore[attr-defined]
        options = INLINED_OPTIONS, self.options, numba.config.BOUNDSCHECK
        digest = fingerprint(unnamed, options, game and game.fingerprint)
        function.__qualname__ = f"{self.function.__name__}_{game.name if game else 'any'}_{digest[:12]}"
        kernel = numba.njit(**self.options)(function)
        with suppress(RuntimeError, OSError):  # Numba found no folder that it can write to
            kernel._cache = _Cache(function)
        return kernel


class RowKernel(Kernel):
    """An entry point that is written for one row, as `function(row, *arguments)`.

    `kernel[spec](rows, *arguments)` runs it for each row in turn, and `trickgym_training.device` runs it on a GPU,
    where rows run at once and in any order. It takes C-contiguous arrays, ints, floats and bools. It allocates
    nothing and returns nothing.
    """

    options = KERNEL_OPTIONS | {"_nrt": False}

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(compiled(function))

    def cached(self, game: Compilable | None, key: Hashable, make: Callable[[], str]) -> str:
        """Code for another processor, which `make` compiles unless it is kept under `key` beside the CPU's."""
        cache = self[game]._cache  # type: ignore[attr-defined]
        return cache.text(key, make) if isinstance(cache, _Cache) else make()

    def _entry_point(self) -> types.FunctionType:
        return types.FunctionType(_each_row.__code__, {"__name__": __name__, "_one_row": self.function})


_one_row: Callable[..., None]  # each row kernel's loop has its own


def _each_row(rows: int, *arguments: Any) -> None:
    for row in range(rows):
        _one_row(row, *arguments)  # noqa: F821
