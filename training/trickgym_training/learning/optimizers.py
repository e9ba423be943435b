"""The optimizers that a run makes, and reading any optimizer's stored state."""

import math
from collections.abc import Callable, Collection
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.optim import Optimizer

from trickgym_training.learning.soap import Soap


class RunOptimizer(Optimizer):
    """Each step begins with `prepare`. A group notes the rate that was `scheduled`, to know one that others set."""

    def __init__(
        self, prepare: Callable[[Optimizer], None], scale: float, groups: list[dict[str, Any]], **settings: Any
    ) -> None:
        own = {"is_new": True, "scale": scale, "scheduled": settings["lr"]}
        super().__init__([own | group for group in groups], **settings)
        self.prepare = prepare
        self.defaults |= own  # for groups that are added later

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        with torch.enable_grad():
            loss = closure() if closure else None
        self.prepare(self)
        super().step()
        return loss


class RunSoap(RunOptimizer, Soap):
    pass


class RunAdam(RunOptimizer, torch.optim.Adam):
    pass


def fitted_state(optimizer: Optimizer, stored: dict[str, Any], later: Collection[Tensor]) -> dict[str, Any]:
    """`stored`, checked, since torch takes any settings as they come.

    A state of an earlier release may lack settings, the `later` parameters, and frozen ones at the end of a group.
    Those stay as they were made.
    """
    own = optimizer.state_dict()
    groups: list[dict[str, Any]] = []
    states: dict[int, Any] = {}
    for live, made, kept in zip(
        optimizer.param_groups, own["param_groups"], (own | stored)["param_groups"], strict=True
    ):
        for key in (made.keys() & kept.keys()) - {"params"}:
            if _form(made[key]) and _form(kept[key]) != _form(made[key]):
                raise ValueError(f"the optimizer needs {key} like {made[key]!r}, not {kept[key]!r}")
        if len(kept["params"]) > len(made["params"]):
            raise ValueError(f"the optimizer has {len(made['params'])} parameters in a group, and its state more")
        numbers = made["params"]
        if len(kept["params"]) < len(numbers):
            numbers = [number for number, own in zip(numbers, live["params"], strict=True) if own not in later]
        pairs = zip(numbers, kept["params"], strict=False)
        states |= {new: stored["state"][old] for new, old in pairs if old in stored["state"]}
        scheduled = {"scheduled": kept.get("lr", made["lr"])} if "scheduled" in made else {}
        groups.append(made | scheduled | kept | {"params": made["params"]})
    return {"state": states, "param_groups": groups}


def _form(setting: Any) -> Any:
    """Where a setting has finite numbers."""
    if isinstance(setting, list | tuple):
        return [*map(_form, setting)]
    return isinstance(setting, Tensor) or (isinstance(setting, int | float | np.number) and math.isfinite(setting))
