"""Digests of code and of all that it can reach, which tell whether something stored was made by the same code.

They follow a function's globals, closures and modules' attributes into every helper and constant, in whichever package
or notebook those are defined. They read the code in memory, which is what runs, so comments and layout do not count.
"""

import dis
import hashlib
import inspect
import re
import site
import sys
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum
from functools import cached_property, partial
from importlib.util import find_spec
from pathlib import Path, PurePath
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from trickgym.support.arrays import as_array

PLAIN = (bool, int, float, complex, str, bytes, type(None), range, slice, np.generic, np.dtype, PurePath, re.Pattern)
OUR_PACKAGES = {"trickgym", "trickgym_training", "trickgym_app"}

Names = tuple[str, ...]


class Reach:
    """Describes values, and follows code until it comes to a library. Subclasses say how far it goes."""

    def __init__(self) -> None:
        self._seen: dict[object, object] = {}

    def digest(self, *roots: object) -> str:
        return hashlib.sha256("\0".join(self.describe(roots)).encode(errors="backslashreplace")).hexdigest()

    def is_library(self, module: str) -> bool:
        return package_of(module) in sys.stdlib_module_names

    def is_new(self, value: object, names: Names = ()) -> bool:
        is_new = (id(value), names) not in self._seen
        self._seen[id(value), names] = value  # which keeps its id from being used again
        return is_new

    def describe(self, value: object, names: Names = ()) -> Iterator[str]:
        """`names` are all that the code which refers to `value` mentions, and so the attributes that it may read."""
        if isinstance(value, Enum):
            yield repr(value.value)
        elif isinstance(value, PLAIN):
            yield repr(value)
        elif isinstance(value, np.ndarray):
            yield f"{value.dtype} {value.shape} {value.tobytes().hex()}"
        elif isinstance(value, tuple | list | set | frozenset | dict):
            yield f"{len(value)} {getattr(value, '_fields', '')}"
            items = list(value.items() if isinstance(value, dict) else value)
            for item in sorted(items, key=repr) if isinstance(value, set | frozenset) else items:
                yield from self.describe(item, names)
        elif isinstance(value, CodeType):
            yield value.co_code.hex()
            yield from self.describe((value.co_names, value.co_consts))
        elif isinstance(value, ModuleType):
            yield value.__name__
            if not self.is_library(value.__name__) and self.is_new(value, names):
                yield from self.describe([vars(value)[name] for name in names if name in vars(value)], names)
        elif isinstance(value, type):
            yield from self.describe_class(value)
        elif isinstance(function := getattr(value, "__wrapped__", value), FunctionType):  # also under @njit or @cache
            yield function.__qualname__
            if not self.is_library(str(function.__module__)) and self.is_new(function):
                yield from self.describe_function(function)
        else:
            yield from self.describe_object(value, names)

    def describe_function(self, function: FunctionType) -> Iterator[str]:
        names = tuple(dict.fromkeys(name for code in _nested(function.__code__) for name in code.co_names))
        used = [function.__globals__[name] for name in names if name in function.__globals__]
        closure = list(inspect.getclosurevars(function).nonlocals.values()) if function.__closure__ else []
        yield from self.describe((function.__code__, function.__defaults__, used, closure), names)

    def describe_class(self, kind: type) -> Iterator[str]:
        members = kind.__members__ if issubclass(kind, Enum) else {}
        yield f"{kind.__qualname__} {getattr(kind, '_fields', '')} {members}"

    def describe_object(self, value: object, names: Names) -> Iterator[str]:
        yield type(value).__qualname__


class _UsersReach(Reach):
    """Goes into classes and objects too. All that is installed is a library, except the package that it starts in."""

    def __init__(self, home: str) -> None:
        super().__init__()
        self.home = home

    def is_library(self, module: str) -> bool:
        return is_library(module, self.home)

    def describe(self, value: object, names: Names = ()) -> Iterator[str]:
        if isinstance(value, list | dict) and not self.is_new(value, names):  # it may hold itself
            return
        if isinstance(value, MethodType):
            value = value.__func__, value.__self__
        elif isinstance(value, FunctionType) and hasattr(value, "__wrapped__"):  # the decorator may be the user's too
            if not self.is_library(value.__globals__.get("__name__", "")) and self.is_new(value):
                yield from self.describe_function(value)
            value = value.__wrapped__
        yield from super().describe(value, names)

    def describe_function(self, function: FunctionType) -> Iterator[str]:
        yield from super().describe_function(function)
        yield from self.describe(function.__kwdefaults__)
        for code in _nested(function.__code__):  # what it imports when it runs may not be in memory yet
            for name in (step.argval for step in dis.get_instructions(code) if step.opname == "IMPORT_NAME"):
                yield name if self.is_library(name) else file_digest(_file_of(name))

    def describe_class(self, kind: type) -> Iterator[str]:
        yield from super().describe_class(kind)
        if not self.is_library(kind.__module__) and self.is_new(kind):
            own = {name: member for name, member in vars(kind).items() if callable(member) or name[:2] != "__"}
            yield from self.describe((kind.__bases__, own))

    def describe_object(self, value: Any, names: Names) -> Iterator[str]:
        yield from self.describe_class(type(value))
        if not self.is_new(value):
            return
        if isinstance(value, partial):
            yield from self.describe((value.func, value.args, value.keywords))
        elif isinstance(value, property | cached_property):
            yield from self.describe(value.fget if isinstance(value, property) else value.func)
        elif hasattr(type(value), "detach") and hasattr(type(value), "shape"):  # a torch tensor
            yield from self.describe(as_array("a tensor", value))
        elif package_of(type(value).__module__) in OUR_PACKAGES and hasattr(value, "act"):  # one of our agents
            yield f"{getattr(value, 'name', None)} {getattr(value, 'fingerprint', None)}"
        elif hasattr(type(value), "state_dict") or not self.is_library(type(value).__module__):
            yield from self.describe(getattr(value, "__dict__", None), names)


def code_fingerprint(thing: object) -> str:
    """A digest of a user's function or class, or of an object's class, and of the user's code and data that it reaches.

    It is the same in every process with that code. Libraries and trickgym itself count by their names alone. A global
    counts with the value that it has now, so take the digest before the code runs.
    """
    inner = thing.func if isinstance(thing, partial) else thing
    if not (inspect.isclass(inner) or inspect.isroutine(inner) or hasattr(inner, "__wrapped__")):
        thing = inner = type(thing)
    return _UsersReach(str(getattr(inner, "__module__", ""))).digest(thing)


def is_library(module: str, home: str) -> bool:
    """Whether a module is Python's, ours, or of an installed package other than the one that has the module `home`."""
    package = package_of(module)
    if package in OUR_PACKAGES or package in sys.stdlib_module_names:
        return True
    installed = (*site.getsitepackages(), site.getusersitepackages())
    return package != package_of(home) and _file_of(package).startswith(installed)


def package_of(module: str) -> str:
    return module.partition(".")[0]


def file_digest(path: str) -> str:
    with suppress(OSError):
        return hashlib.sha256(Path(path).read_bytes()).hexdigest()
    return ""


def _file_of(module: str) -> str:
    """Nothing for a notebook, or for what cannot be imported."""
    with suppress(ImportError, ValueError):
        if found := find_spec(module):
            return found.origin or next(iter(found.submodule_search_locations or ()), "")
    return ""


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _nested(inner)
