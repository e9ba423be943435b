"""An algorithm's attributes as a tree of plain values and arrays, and back again. Nothing is pickled."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

Tree = Any
Entry = tuple[list[Any], str, Any]  # a path, the kind of thing there, and its value if it is a plain one

PLAIN = bool | int | float | str | None


class StateDict(dict[Any, Any]):
    """What an object's `state_dict` gave."""


class Skipped:
    """Stands for what is not state, such as a function or the `Setup`."""


CONTAINERS: dict[str, type] = {"state": StateDict, "dict": dict, "list": list, "tuple": tuple}


def capture(algorithm: object) -> Tree:
    return _capture(algorithm if hasattr(algorithm, "state_dict") else vars(algorithm))


def restore(algorithm: object, tree: Tree, device: torch.device) -> None:
    _restore(algorithm if hasattr(algorithm, "state_dict") else vars(algorithm), tree, "the algorithm", device)


def _capture(live: Any) -> Tree:
    if hasattr(live, "state_dict") and not isinstance(live, type):
        return StateDict(_capture(live.state_dict()))
    if isinstance(live, np.random.Generator):
        return StateDict(live.bit_generator.state)
    if isinstance(live, Tensor):
        return live.detach().to("cpu", torch.float32 if live.dtype == torch.bfloat16 else None)
    if isinstance(live, Mapping):
        return {key: _capture(value) for key, value in live.items() if isinstance(key, str | int)}
    if isinstance(live, list | tuple):
        return (list if isinstance(live, list) else tuple)(map(_capture, live))
    if isinstance(live, np.ndarray):
        return live if live.dtype.kind in "biuf" else Skipped
    return live.item() if isinstance(live, np.number | np.bool_) else live if isinstance(live, PLAIN) else Skipped


def _restore(live: Any, tree: Tree, name: str, device: torch.device) -> Any:
    """What `live` should now be. Objects, tensors and dicts are changed in place."""
    if isinstance(tree, StateDict):
        _load(live, dict(tree), name)
    elif isinstance(tree, dict):
        live = live if isinstance(live, dict) else {}
        live.update({key: _restore(live.get(key), branch, str(key), device) for key, branch in tree.items()})
    elif isinstance(tree, list | tuple):
        known = dict(enumerate(live)) if isinstance(live, list | tuple) else {}
        items = [_restore(known.get(place), branch, f"{name}[{place}]", device) for place, branch in enumerate(tree)]
        return live._make(items) if hasattr(live, "_make") else type(tree)(items)
    elif isinstance(tree, Tensor) and isinstance(live, Tensor) and live.shape == tree.shape:
        live.detach().copy_(tree)
    elif tree is not Skipped:
        return tree.to(device) if isinstance(tree, Tensor) else tree
    return live


def _load(live: Any, state: dict[Any, Any], name: str) -> None:
    if isinstance(live, np.random.Generator):
        live.bit_generator.state = state
        return
    if not hasattr(live, "load_state_dict"):
        raise ValueError(f"it holds {name}, which the algorithm's __init__ does not make")
    if isinstance(live, nn.Module | torch.optim.Optimizer):
        for path, _, value in flatten(state):
            if isinstance(value, Tensor) and value.isnan().any():
                raise ValueError(f"{name} needs finite {'.'.join(map(str, path))}")
    live.load_state_dict(_optimizer_state(live, state, name) if isinstance(live, torch.optim.Optimizer) else state)


def _optimizer_state(optimizer: torch.optim.Optimizer, stored: dict[Any, Any], name: str) -> dict[Any, Any]:
    """torch takes any settings as they come. Those that are not stored stay as the optimizer was made."""
    own = optimizer.state_dict()
    groups = list(zip(own["param_groups"], (own | stored)["param_groups"], strict=True))
    for made, kept in groups:
        for key in made.keys() & kept.keys():
            if _form(made[key]) and _form(kept[key]) != _form(made[key]):
                raise ValueError(f"{name} needs {key} like {made[key]!r}, not {kept[key]!r}")
    return own | stored | {"param_groups": [made | kept | {"params": made["params"]} for made, kept in groups]}


def _form(setting: Any) -> Any:
    """Where a setting has finite numbers."""
    if isinstance(setting, list | tuple):
        return [*map(_form, setting)]
    return isinstance(setting, Tensor) or (isinstance(setting, int | float | np.number) and math.isfinite(setting))


def flatten(tree: Tree, path: tuple[Any, ...] = ()) -> Iterator[Entry]:
    """Each container comes before what it holds."""
    if kind := next((kind for kind, container in CONTAINERS.items() if isinstance(tree, container)), None):
        yield [*path], kind, None
        for key, branch in tree.items() if isinstance(tree, dict) else enumerate(tree):
            yield from flatten(branch, (*path, key))
    elif isinstance(tree, Tensor | np.ndarray):
        yield [*path], "tensor" if isinstance(tree, Tensor) else "array", tree
    else:
        yield ([*path], "skipped", None) if tree is Skipped else ([*path], "plain", tree)


def to_arrays(tree: Tree) -> tuple[dict[str, np.ndarray], list[Entry]]:
    """The arrays by name, and all else as JSON can hold it."""
    arrays: dict[str, np.ndarray] = {}
    entries = []
    for path, kind, value in flatten(tree):
        if kind in ("tensor", "array"):
            name = "/".join(map(str, path))
            name += f"#{len(arrays)}" * (name in arrays)
            arrays[name], value = np.asarray(value.numpy() if kind == "tensor" else value, order="C"), name
        entries.append((path, kind, value))
    return arrays, entries


def from_arrays(arrays: Mapping[str, np.ndarray], entries: list[Entry]) -> Tree:
    branches: dict[tuple[Any, ...], dict[Any, Tree]] = {}
    for path, kind, value in reversed(entries):
        if kind in CONTAINERS:
            held = dict(reversed(branches.pop(tuple(path), {}).items()))
            value = CONTAINERS[kind](held if kind in ("state", "dict") else held.values())
        elif kind != "plain":
            value = Skipped if kind == "skipped" else (torch.tensor if kind == "tensor" else np.array)(arrays[value])
        if not path:
            return value
        branches.setdefault(tuple(path[:-1]), {})[path[-1]] = value
    raise ValueError("its tree has no root")
