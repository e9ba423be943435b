"""A digest of all that a compiled function can reach, which keys the compile cache. Numba's own key covers one file."""

from collections.abc import Iterator
from functools import cache
from types import FunctionType

from trickgym.support.sources import Reach, file_digest, package_of

_source_digest = cache(file_digest)


class _CompiledReach(Reach):
    def is_library(self, module: str) -> bool:
        return package_of(module) in ("numba", "llvmlite", "numpy") or super().is_library(module)

    def describe_function(self, function: FunctionType) -> Iterator[str]:
        if not hasattr(function, "is_compiled"):  # it may be a stub, with an overload beside it
            yield _source_digest(function.__code__.co_filename)
        yield from super().describe_function(function)


def fingerprint(*roots: object) -> str:
    return _CompiledReach().digest(*roots)
