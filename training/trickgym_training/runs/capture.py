"""An algorithm's attributes as a tree. What could not be restored is refused, by its name."""

import dataclasses
import hashlib
import inspect
import io
import pickle
import random
import sys
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum
from functools import partial, reduce
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from trickgym import Game, TrickgymError
from trickgym.agents.base import BatchAgent
from trickgym.support.sources import is_library
from trickgym_training.algorithms.base import Setup
from trickgym_training.common.settings import Section
from trickgym_training.rollouts.transitions import Transitions
from trickgym_training.runs.trees import Skipped, Tagged, Tree

PLAIN = bool | int | float | str | None
GENERATORS = np.random.Generator | np.random.RandomState | random.Random | torch.Generator


class UnsavableError(TrickgymError):
    def __init__(self, path: str, cause: str) -> None:
        super().__init__(
            f"the run could not resume, because the algorithm's attribute {path} {cause}. Keep it in a plainer form, "
            "or give the algorithm state_dict and load_state_dict methods that save it"
        )


def class_name(kind: Any) -> str:
    return f"{kind.__module__}:{kind.__qualname__}"


def find_class(name: str) -> Any:
    """The class of that name, or None. Nothing is imported."""
    module, _, names = name.partition(":")
    found = reduce(lambda owner, name: getattr(owner, name, None), names.split("."), sys.modules.get(module))
    return found if isinstance(found, type) else None


class Made:
    """What an algorithm's `__init__` made, by path, and so what a resumed run will have to restore into."""

    def __init__(self, algorithm: object) -> None:
        self.algorithm, self.has_own_state = algorithm, hasattr(algorithm, "state_dict")
        self.objects: dict[str, Any] = {}
        self.marks: dict[str, object] = {}  # a module's shapes, or the digest of what cannot be looked into
        self._survey(algorithm, "", set())

    def _survey(self, value: Any, path: str, seen: set[int]) -> None:
        if isinstance(value, PLAIN) or id(value) in seen:
            return
        seen.add(id(value))
        self.objects[path] = value
        if (parts := self.parts(value, path)) is None:
            self.marks[path] = self.mark(value)
        for own_path, part in (parts or {}).items():
            self._survey(part, own_path, seen)

    def parts(self, value: Any, path: str) -> dict[str, Any] | None:
        """What a container or a holder has, by path."""
        if isinstance(value, dict):
            return {item_path(path, key, place): own for place, (key, own) in enumerate(value.items())}
        if isinstance(value, list | tuple | deque):
            return {f"{path}[{place}]": own for place, own in enumerate(value)}
        if (attributes := self.attributes(value)) is not None:
            return {attribute_path(path, name): own for name, own in attributes.items()}
        return None

    def attributes(self, value: Any) -> dict[str, Any] | None:
        """Those of an object that is saved by them: the algorithm, or a holder that has no state of another form."""
        kind = type(value)
        if isinstance(value, BatchAgent):
            return {"rng": value.rng}
        if value is not self.algorithm:
            is_users = not is_library(kind.__module__, type(self.algorithm).__module__)
            is_holder = is_users or dataclasses.is_dataclass(kind) or kind is SimpleNamespace
            if not is_holder or hasattr(value, "state_dict") or isinstance(value, Section | Enum | Iterator):
                return None
        slots = [name for name, own in inspect.getmembers(kind, inspect.ismemberdescriptor) if name[:2] != "__"]
        return getattr(value, "__dict__", {}) | {name: getattr(value, name) for name in slots if hasattr(value, name)}

    def is_in_a_module(self, tensor: Tensor) -> bool:
        """Whether it shares the memory of a module's weights, as the tensors of a `state_dict` do."""
        modules = (own for own in self.objects.values() if isinstance(own, nn.Module))
        held = (own for module in modules for own in (*module.parameters(), *module.buffers()))
        memory = tensor.untyped_storage().data_ptr()
        return any(not nn.parameter.is_lazy(own) and own.untyped_storage().data_ptr() == memory for own in held)

    def mark(self, value: Any) -> object:
        if isinstance(value, nn.Module):
            is_lazy = any(map(nn.parameter.is_lazy, value.parameters()))
            return type(value), None if is_lazy else [(key, np.shape(own)) for key, own in value.state_dict().items()]
        is_code = inspect.isroutine(value) or isinstance(value, type | partial | Setup | Game)
        if not is_code and not self.has_own_state and not hasattr(value, "state_dict"):
            with suppress(Exception):  # files, locks and loggers cannot be pickled, and are no state
                return hashlib.sha256(pickle.dumps(value)).digest()
        return None


def item_path(path: str, key: object, place: int) -> str:
    return f"{path}[{key!r}]" if isinstance(key, PLAIN) else f"{path}[item {place}]"


def attribute_path(path: str, name: str) -> str:
    return f"{path}.{name}".removeprefix(".")


def capture(made: Made) -> Tree:
    """An algorithm with a `state_dict` of its own answers for the attributes that cannot be saved."""
    algorithm: Any = made.algorithm
    tree = Tagged(kind="algorithm", attributes={})
    if made.has_own_state:
        tree["state"] = _Capture(made, is_data=True).tree(algorithm.state_dict(), "state_dict()")
    walk = _Capture(made)
    walk.seen[id(algorithm)] = "", algorithm
    for name, value in vars(algorithm).items():
        before = walk.seen.copy(), walk.parameters.copy(), walk.optimizers.copy()
        try:
            tree["attributes"][name] = walk.tree(value, name)
        except UnsavableError:
            if not made.has_own_state or name == "policy":
                raise
            walk.seen, walk.parameters, walk.optimizers = before
    for path, optimizer, node in walk.optimizers:
        names = [[walk.parameters.get(id(own)) for own in group["params"]] for group in optimizer.param_groups]
        if all(map(all, names)):
            node["parameters"] = names
        elif not made.has_own_state:
            raise UnsavableError(path, "trains a tensor that is in none of the attributes")
    return tree


class _Capture:
    """One walk. In a `state_dict`, which `is_data`, nothing is restored into an object that is already there."""

    def __init__(self, made: Made, is_data: bool = False) -> None:
        self.made, self.is_data = made, is_data
        self.seen: dict[int, tuple[str, object]] = {}
        self.parameters: dict[int, str] = {}
        self.optimizers: list[tuple[str, torch.optim.Optimizer, Tagged]] = []

    def tree(self, value: Any, path: str) -> Tree:
        if isinstance(value, Enum):
            return Tagged(kind="enum", type=self._class(type(value), path), value=self.tree(value.value, path))
        if isinstance(value, np.number | np.bool_):
            return Tagged(kind="scalar", value=np.asarray(value))
        if isinstance(value, PLAIN):
            return value
        if id(value) in self.seen:
            return Tagged(kind="same", path=self.seen[id(value)][0])
        if not self.is_data and not isinstance(value, tuple):
            self.seen[id(value)] = path, value
        if isinstance(value, Tensor) and value.layout == torch.strided and not value.is_complex():
            self.parameters.setdefault(id(value), path)
            is_as_made = not self.is_data and self.made.objects.get(path) is value
            if is_as_made and self.made.is_in_a_module(value):
                return Skipped
            data = value.detach().to("cpu", torch.float32 if value.dtype == torch.bfloat16 else None)
            learns = value.requires_grad and value.is_leaf
            if data.dtype == value.dtype and not learns:
                return data
            return Tagged(kind="tensor", data=data, is_bfloat16=data.dtype != value.dtype, learns=learns)
        if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
            return value
        if hasattr(value, "state_dict") and not isinstance(value, type):
            return self._stateful(value, path)
        if isinstance(value, dict | list | tuple | deque | set | frozenset):
            return self._container(value, path)
        return self._object(value, path)

    def _is_made(self, value: object, path: str) -> bool:
        return not self.is_data and type(self.made.objects.get(path)) is type(value)

    def _class(self, kind: Any, path: str) -> str:
        """The name of a class that a resumed run will have to find."""
        if isinstance(kind, type) and kind in {find_class(class_name(kind)), *map(type, self.made.objects.values())}:
            return class_name(kind)
        raise UnsavableError(path, f"needs {kind!r}, which is not a class at the top level of a module")

    def _container(self, value: Any, path: str) -> Tree:
        kind = type(value)
        if isinstance(value, set | frozenset):
            items = [self.tree(own, f"{path}[{place}]") for place, own in enumerate(value)]
        else:
            items = [self.tree(own, own_path) for own_path, own in (self.made.parts(value, path) or {}).items()]
        if kind in (list, tuple):
            return kind(items)
        if kind is dict and all(type(key) in (str, int) for key in value):
            return dict(zip(value, items, strict=True))
        node = Tagged(kind="container", type=self._class(kind, path), items=items)
        if isinstance(value, dict):
            node["keys"] = [self.tree(key, f"{path}[key {place}]") for place, key in enumerate(value)]
        if isinstance(value, deque):
            node["maxlen"] = value.maxlen
        if isinstance(value, defaultdict) and value.default_factory and not self._is_made(value, path):
            node["factory"] = self._class(value.default_factory, path)
        return node

    def _stateful(self, value: Any, path: str) -> Tree:
        state = _Capture(self.made, is_data=True).tree(dict(value.state_dict()), f"{path}.state_dict()")
        if self.is_data:
            return state
        if isinstance(value, nn.Module):
            mark = self.made.mark(value)
            is_alike = self.made.marks.get(path) in (mark, (type(value), None))
            like = path if is_alike else next((own for own, its in self.made.marks.items() if its == mark), None)
            if like is None:
                raise UnsavableError(path, "is a network of a class or of shapes that __init__ does not make")
            for name, parameter in value.named_parameters():
                self.parameters.setdefault(id(parameter), f"{path}.{name}")
            frozen = [name for name, own in value.named_parameters() if not own.requires_grad]
            evaluating = [name for name, own in value.named_modules() if not own.training]
            return Tagged(
                kind="module",
                like=like,
                state=state,
                frozen=frozen,
                evaluating=evaluating,
                attributes=self._plain_attributes(value, path),
            )
        if not self._is_made(value, path):
            raise UnsavableError(path, f"is a {type(value).__name__} that __init__ does not make")
        node = Tagged(kind="stateful", state=state)
        if isinstance(value, torch.optim.Optimizer):
            self.optimizers.append((path, value, node))
        return node

    def _plain_attributes(self, module: nn.Module, path: str) -> Tree:
        """The numbers and arrays of its parts that no `state_dict` has, such as a running mean or a dropout's rate."""
        if getattr(module, "is_built_in", False):
            return {}

        def is_plain(key: str, value: object) -> bool:
            if isinstance(value, Tensor):
                return not value.requires_grad and not self.made.is_in_a_module(value)
            return key != "training" and isinstance(value, int | float | np.number | np.ndarray)

        parts = {
            name: {k: own for k, own in vars(part).items() if is_plain(k, own)} for name, part in module.named_modules()
        }
        return _Capture(self.made, is_data=True).tree(parts, path)

    def _object(self, value: Any, path: str) -> Tree:
        if isinstance(value, GENERATORS):
            state = _Capture(self.made, is_data=True).tree(_generator_state(value), path)
            return Tagged(kind="generator", type=self._class(type(value), path), state=state)
        if isinstance(value, Transitions):
            columns, own = value.store.columns, _Capture(self.made, is_data=True).tree(value.own, path)
            return Tagged(kind="transitions", hands=columns.hands, rows=columns.pack(value), own=own)
        is_as_made = not self.is_data and self.made.objects.get(path) is value
        if (attributes := self.made.attributes(value)) is not None and (
            is_as_made or not isinstance(value, BatchAgent)
        ):
            parts = {name: self.tree(own, attribute_path(path, name)) for name, own in attributes.items()}
            return Tagged(kind="holder", type=self._class(type(value), path), attributes=parts)
        is_iterator = isinstance(value, Iterator) and not isinstance(value, io.IOBase)
        if is_iterator or not is_as_made or self.made.mark(value) != self.made.marks[path]:
            raise UnsavableError(path, f"is a {type(value).__name__} that does not stay as __init__ made it")
        return Skipped


def _generator_state(generator: Any) -> Any:
    if isinstance(generator, np.random.Generator):
        return generator.bit_generator.state
    return generator.getstate() if isinstance(generator, random.Random) else generator.get_state()
