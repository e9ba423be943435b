"""Putting a tree back into an algorithm that has just been made."""

import random
from collections import deque
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from trickgym_training.learning.optimizers import fitted_state
from trickgym_training.networks.network import Network, frozen_copy
from trickgym_training.rollouts.packing import Columns
from trickgym_training.runs.capture import GENERATORS, Made, attribute_path, class_name, find_class, item_path
from trickgym_training.runs.trees import Skipped, StateDict, Tagged, Tree, flatten

BIT_GENERATORS = {kind.__name__: kind for kind in np.random.BitGenerator.__subclasses__()}


def restore(made: Made, tree: Tree, columns: Columns) -> None:
    """Earlier formats hold either the attributes or the algorithm's own state, and neither as `Tagged`."""
    walk = _Restore(made, columns, is_whole=isinstance(tree, Tagged))
    if not isinstance(tree, Tagged):
        tree = {"state": tree, "attributes": {}} if isinstance(tree, StateDict) else {"attributes": tree}
    networks = [own for own in made.objects.values() if isinstance(own, Network)]
    later = {tensor for network in networks for tensor in network.later_tensors().values()}
    if "state" in tree:
        _load_own_state(made, walk.data(tree["state"]), later)
    walk.objects[""] = made.algorithm
    walk.attributes(made.algorithm, tree["attributes"], "")
    for optimizer, node, path in walk.optimizers:
        if "parameters" in node:  # it may have been made for other networks than those that it now trains
            groups = optimizer.param_groups + [optimizer.defaults] * len(node["parameters"])
            named = [[walk.objects[name] for name in names] for names in node["parameters"]]
            optimizer.param_groups = [group | {"params": own} for group, own in zip(groups, named, strict=False)]
            optimizer.state.clear()
        _load(optimizer, fitted_state(optimizer, walk.data(node["state"]), later), path)


def _load_own_state(made: Made, state: Any, later: set[Tensor]) -> None:
    """The algorithm loads its optimizers by itself, and their states may be of an earlier release too."""
    optimizers = [own for own in made.objects.values() if isinstance(own, torch.optim.Optimizer)]
    for own in optimizers:
        vars(own)["load_state_dict"] = lambda state_dict, own=own: type(own).load_state_dict(
            own, fitted_state(own, state_dict, later)
        )
    made.algorithm.load_state_dict(state)  # type: ignore[attr-defined]
    for own in optimizers:
        del vars(own)["load_state_dict"]


class _Restore:
    """One walk. What `__init__` made is filled in place, so that closures and libraries keep their hold on it."""

    def __init__(self, made: Made, columns: Columns, is_whole: bool = True, is_data: bool = False) -> None:
        self.made, self.columns, self.is_whole, self.is_data = made, columns, is_whole, is_data
        self.objects: dict[str, Any] = {}
        self.filled: set[int] = set()
        self.optimizers: list[tuple[torch.optim.Optimizer, Tree, str]] = []

    def data(self, tree: Tree) -> Any:
        """What a `state_dict` gave. Its tensors are on the CPU."""
        return _Restore(self.made, self.columns, is_data=True).value(None, tree, "")

    def attributes(self, holder: object, trees: dict[str, Tree], path: str) -> None:
        for name, tree in trees.items():
            if tree is not Skipped or hasattr(holder, name):
                live = getattr(holder, "__dict__", {}).get(name, getattr(holder, name, None))
                object.__setattr__(holder, name, self.value(live, tree, attribute_path(path, name)))

    def value(self, live: Any, tree: Tree, path: str) -> Any:
        """What should now be at `path`, where `live` is."""
        if tree is Skipped:
            return self._note(self.made.objects.get(path, live), path)
        if id(live) in self.filled and self.is_whole:  # `__init__` put one object where the run has two
            live = None
        if isinstance(tree, StateDict) and not self.is_data:
            return self._earlier_state(live, tree, path)
        if isinstance(tree, Tagged):
            return self._tagged(live, tree, path)
        if isinstance(tree, dict):
            return self._fill(live if isinstance(live, dict) else {}, list(tree.values()), path, list(tree))
        if isinstance(tree, list):
            return self._fill(live if type(live) is list else [], tree, path)
        if isinstance(tree, tuple):
            items = self._items(live, tree, path)
            return live._make(items) if hasattr(live, "_make") and not self.is_whole else tuple(items)
        if isinstance(tree, Tensor):
            return self._tensor(live, tree, path)
        return self._note(tree, path)

    def _note(self, value: Any, path: str) -> Any:
        self.objects[path] = value
        self.filled.add(id(value))
        return value

    def _tensor(self, live: Any, data: Tensor, path: str, learns: bool = False) -> Tensor:
        fits = isinstance(live, Tensor) and live.shape == data.shape and not self.made.is_in_a_module(live)
        if fits and (live.dtype == data.dtype or not self.is_whole):
            with torch.no_grad():
                return self._note(live.copy_(data), path)
        return self._note(data.to("cpu" if self.is_data else self.columns.device).requires_grad_(learns), path)

    def _items(self, live: Any, trees: list[Tree] | tuple[Tree, ...], path: str) -> list[Any]:
        known = dict(enumerate(live)) if isinstance(live, list | tuple | deque) else {}
        return [self.value(known.get(place), tree, f"{path}[{place}]") for place, tree in enumerate(trees)]

    def _fill(self, container: Any, trees: list[Tree], path: str, keys: list[Any] | None = None) -> Any:
        self._note(container, path)
        if keys is None:
            items = self._items(container, trees, path)
            container.clear()
            (container.update if isinstance(container, set) else container.extend)(items)
            return container
        known = dict(container)
        if self.is_whole:  # earlier formats left out the keys that JSON lacks
            container.clear()
        for place, (key, tree) in enumerate(zip(keys, trees, strict=True)):
            container[key] = self.value(known.get(key), tree, item_path(path, key, place))
        return container

    def _class(self, name: str) -> Any:
        made = (type(own) for own in self.made.objects.values() if class_name(type(own)) == name)
        if (kind := next(made, None) or find_class(name)) is None:
            raise ValueError(f"it holds a {name}, and there is no such class")
        return kind

    def _tagged(self, live: Any, node: Tagged, path: str) -> Any:
        kind: Any = self._class(node["type"]) if "type" in node else type(live)
        live = live if type(live) is kind else None
        match node["kind"]:
            case "same":
                return self.objects[node["path"]]
            case "scalar":
                return node["value"][()]
            case "enum" if hasattr(kind, "__members__"):
                return kind(self.data(node["value"]))
            case "tensor":
                data = node["data"].bfloat16() if node["is_bfloat16"] else node["data"]
                return self._tensor(live, data, path, node["learns"])
            case "container" if issubclass(kind, tuple | frozenset):
                return self._note(getattr(kind, "_make", kind)(self._items(live, node["items"], path)), path)
            case "container" if issubclass(kind, dict | list | deque | set):
                return self._container(kind.__new__(kind) if live is None else live, node, path)
            case "holder":
                holder = self._note(kind.__new__(kind) if live is None else live, path)
                self.attributes(holder, node["attributes"], path)
                return holder
            case "generator" if issubclass(kind, GENERATORS):
                return self._note(_with_state(live, kind, self.data(node["state"])), path)
            case "transitions":
                columns = replace(self.columns, hands=node["hands"])
                own = {name: column.to(columns.device) for name, column in self.data(node["own"]).items()}
                return self._note(columns.unpack(columns.checked(node["rows"])).having(**own), path)
            case "module":
                return self._module(node, path)
            case "stateful":
                return self._stateful(self.made.objects.get(path), node, path)
        raise ValueError(f"it holds {path} in an unknown form")

    def _container(self, container: Any, node: Tagged, path: str) -> Any:
        if "maxlen" in node and container.maxlen != node["maxlen"]:
            deque.__init__(container, list(container), node["maxlen"])
        if "factory" in node:
            container.default_factory = self._class(node["factory"])
        if "keys" not in node:
            return self._fill(container, node["items"], path)
        keys = [self.value(None, key, f"{path}[key {place}]") for place, key in enumerate(node["keys"])]
        return self._fill(container, node["items"], path, keys)

    def _module(self, node: Tagged, path: str) -> nn.Module:
        module: Any = self.made.objects.get(node["like"])
        if not hasattr(module, "named_parameters"):
            raise ValueError(f"it holds the network {path}, which the algorithm's __init__ does not make")
        module = self._note(module if node["like"] == path else frozen_copy(module), path)
        _load(module, self.data(node["state"]), path)
        for name, parameter in module.named_parameters():
            self.objects[f"{path}.{name}"] = parameter.requires_grad_(name not in node["frozen"])
        for name, part in module.named_modules():
            for key, value in self.data(node["attributes"].get(name, {})).items():
                if isinstance(value, Tensor):
                    value = value.to(getattr(vars(part).get(key), "device", self.columns.device))
                vars(part)[key] = value
            if part.training == (name in node["evaluating"]):
                part.train(not part.training)
        return module

    def _stateful(self, live: Any, node: Tree, path: str) -> Any:
        if not hasattr(live, "load_state_dict"):
            raise ValueError(f"it holds {path}, which the algorithm's __init__ does not make")
        if isinstance(live, torch.optim.Optimizer):
            self.optimizers.append((live, node, path))
        else:
            _load(live, self.data(node["state"]), path)
        return self._note(live, path)

    def _earlier_state(self, live: Any, state: StateDict, path: str) -> Any:
        if isinstance(live, np.random.Generator):
            return _with_state(live, np.random.Generator, self.data(state))
        return self._stateful(live, {"state": state}, path)


def _load(live: Any, state: dict[Any, Any], path: str) -> None:
    for place, _, value in flatten(state) if isinstance(live, nn.Module | torch.optim.Optimizer) else ():
        if isinstance(value, Tensor) and value.isnan().any():
            raise ValueError(f"{path} needs finite {'.'.join(map(str, place))}")
    live.load_state_dict(state)


def _with_state(generator: Any, kind: Any, state: Any) -> Any:
    if kind is np.random.Generator:
        generator = generator or np.random.default_rng(BIT_GENERATORS[state["bit_generator"]]())
        generator.bit_generator.state = state
        return generator
    generator = generator or kind()
    (generator.setstate if isinstance(generator, random.Random) else generator.set_state)(state)
    return generator
