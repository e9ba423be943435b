"""A digest of all that a compiled function can reach, which keys the compile cache.

Numba's own key covers one file. Ours follows the function's globals, closures and modules' attributes into every
helper and constant, in whichever package or notebook they are defined. It reads the code in memory, which is what runs.
"""

import hashlib
import inspect
import sys
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum
from functools import cache
from types import CodeType, FunctionType, ModuleType

import numpy as np

LIBRARIES = {"numba", "llvmlite", "numpy", *sys.stdlib_module_names}
PLAIN = (bool, int, float, complex, str, bytes, type(None), range, slice, np.generic, np.dtype)


def fingerprint(*roots: object) -> str:
    return hashlib.sha256("\0".join(_describe(roots, (), set())).encode(errors="backslashreplace")).hexdigest()


def _describe(value: object, names: tuple[str, ...], seen: set[object]) -> Iterator[str]:
    """`names` are all that the code which refers to `value` mentions, and so the attributes that it may read."""
    if isinstance(value, Enum):
        yield repr(value.value)
    elif isinstance(value, PLAIN):
        yield repr(value)
    elif isinstance(value, np.ndarray):
        yield f"{value.dtype} {value.shape} {value.tobytes().hex()}"
    elif isinstance(value, tuple | list | frozenset | dict):
        yield f"{len(value)} {getattr(value, '_fields', '')}"
        items = value.items() if isinstance(value, dict) else value
        for item in sorted(items, key=repr) if isinstance(value, frozenset) else items:
            yield from _describe(item, names, seen)
    elif isinstance(value, CodeType):
        yield value.co_code.hex()
        yield from _describe((value.co_names, value.co_consts), (), seen)
    elif isinstance(value, ModuleType):
        yield value.__name__
        if value.__name__.partition(".")[0] not in LIBRARIES and (value, names) not in seen:
            seen.add((value, names))
            yield from _describe([vars(value)[name] for name in names if name in vars(value)], names, seen)
    elif isinstance(value, type):
        members = value.__members__ if issubclass(value, Enum) else {}
        yield f"{value.__qualname__} {getattr(value, '_fields', '')} {members}"
    elif isinstance(function := getattr(value, "__wrapped__", value), FunctionType):  # also under @njit or @intrinsic
        yield from _describe_function(function, seen)
    else:
        yield type(value).__qualname__


def _describe_function(function: FunctionType, seen: set[object]) -> Iterator[str]:
    yield function.__qualname__
    if function in seen or str(function.__module__).partition(".")[0] in LIBRARIES:
        return
    seen.add(function)
    if not hasattr(function, "is_compiled"):  # it may be a stub, with an overload beside it
        yield _source_digest(function.__code__.co_filename)
    names = tuple(dict.fromkeys(_names(function.__code__)))
    used = [function.__globals__[name] for name in names if name in function.__globals__]
    closure = list(inspect.getclosurevars(function).nonlocals.values()) if function.__closure__ else []
    yield from _describe((function.__code__, function.__defaults__, used, closure), names, seen)


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names(inner)


@cache
def _source_digest(path: str) -> str:
    with suppress(OSError), open(path, "rb") as file:  # noqa: PTH123
        return hashlib.file_digest(file, "sha256").hexdigest()
    return ""
