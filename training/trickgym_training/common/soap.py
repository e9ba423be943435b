"""SOAP (Vyas et al., 2024): Adam, run in the eigenbases of each layer's gradient statistics.

An observation's features are strongly correlated, so plain Adam spends most of each step on a few directions.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.optim.optimizer import ParamsT

from trickgym_training.common.workers import side_by_side

SIDES = ("left", "right")
LARGEST_SIDE = 512
EARLY_REFRESHES = (1, 2, 4, 8, 16)


class Soap(torch.optim.Optimizer):
    """It takes parameters of any shape. One with more than two axes counts as a matrix of its first by the rest.

    Vectors, and sides longer than `largest_side`, keep their own basis, so there it is Adam. `threads` update
    different parameters at once.
    """

    def __init__(
        self,
        params: ParamsT,
        lr: float = 3e-3,
        betas: tuple[float, float] = (0.9, 0.99),
        eps: float = 1e-6,
        refresh_every: int = 32,
        largest_side: int = LARGEST_SIDE,
        threads: int = 1,
    ) -> None:
        if lr < 0 or eps <= 0 or refresh_every < 1 or threads < 1 or not all(0 <= beta < 1 for beta in betas):
            raise ValueError("SOAP needs lr ≥ 0, betas from 0 to below 1, and eps, refresh_every and threads above 0")
        settings = {"lr": lr, "betas": betas, "eps": eps, "refresh_every": refresh_every, "largest_side": largest_side}
        super().__init__(params, settings)
        self.threads = threads

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"threads": self.threads}

    @torch.no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        with torch.enable_grad():
            loss = closure() if closure else None
        jobs = [(own, group) for group in self.param_groups for own in group["params"] if own.grad is not None]
        for parameter, group in jobs:
            if not self.state[parameter]:
                self.state[parameter] = new_state(parameter, group["largest_side"])
        shares: list[list[tuple[Tensor, dict[str, Any]]]] = [[] for _ in range(self.threads)]
        for job in sorted(jobs, key=lambda job: -_work(job[0])):
            min(shares, key=lambda share: sum(_work(own) for own, _ in share)).append(job)
        side_by_side(lambda share: [_update(own, self.state[own], group) for own, group in share], shares)
        return loss

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """torch would narrow the state to each parameter's type, and check nothing."""
        super().load_state_dict(state_dict)
        parameters = [own for group in self.param_groups for own in group["params"]]
        for index, kept in state_dict["state"].items():
            parameter = parameters[index]
            self.state[parameter] = new_state(parameter, max([0, *(len(kept[side]) for side in SIDES if side in kept)]))
            for name, tensor in self.state[parameter].items():
                if name not in kept or kept[name].shape != tensor.shape:
                    raise ValueError(f"the optimizer needs {name} of shape {tuple(tensor.shape)} for parameter {index}")
                tensor.copy_(kept[name])


def new_state(parameter: Tensor, largest_side: int = LARGEST_SIDE) -> dict[str, Tensor]:
    like = torch.empty(0, dtype=torch.promote_types(parameter.dtype, torch.float32), device=parameter.device)
    shape = _as_matrix(parameter).shape
    state = {"step": torch.zeros(()), "mean": like.new_zeros(shape), "square": like.new_zeros(shape)}
    for side, size in zip(SIDES, shape, strict=True) if parameter.ndim > 1 else ():
        if 0 < size <= largest_side:
            state |= {side: like.new_zeros(size, size), f"{side}_basis": torch.diag(like.new_ones(size))}
    return state


def state_size(parameter: Tensor) -> int:
    """About how many numbers `new_state` holds."""
    return 2 * parameter.numel() + sum(2 * size**2 for size in _as_matrix(parameter).shape if size <= LARGEST_SIDE)


def _as_matrix(tensor: Tensor) -> Tensor:
    return tensor.flatten(1) if tensor.ndim > 1 else tensor.reshape(1, -1)


def _work(parameter: Tensor) -> int:
    return parameter.numel() * sum(parameter.shape) + 2**19  # the calls alone cost about that many products


@torch.no_grad()
def _update(parameter: Tensor, state: dict[str, Tensor], group: dict[str, Any]) -> None:
    steps, (momentum, memory), mean, square = int(state["step"]), group["betas"], state["mean"], state["square"]
    gradient = _as_matrix(parameter.grad.to_dense()).to(mean)  # type: ignore[union-attr]
    if "left" in state:
        state["left"].addmm_(gradient, gradient.T, beta=memory)
    if "right" in state:
        state["right"].addmm_(gradient.T, gradient, beta=memory)
    if steps % group["refresh_every"] == 0 or steps in EARLY_REFRESHES:
        plain_mean = _turn_back(mean, state)
        for side in SIDES & state.keys():
            state[f"{side}_basis"].copy_(_eigenvectors(state[side]))
        mean.copy_(_turn(plain_mean, state))
    turned = _turn(gradient, state)
    mean.lerp_(turned, 1 - momentum)
    square.mul_(memory).addcmul_(turned, turned, value=1 - memory)
    unbias = (1 - memory ** (steps + 1)) ** 0.5 / (1 - momentum ** (steps + 1))
    change = _turn_back(mean / square.sqrt().add_(group["eps"]), state)
    parameter.sub_(change.reshape(parameter.shape), alpha=group["lr"] * unbias)
    state["step"] += 1


def _turn(matrix: Tensor, state: dict[str, Tensor]) -> Tensor:
    matrix = state["left_basis"].T @ matrix if "left" in state else matrix
    return matrix @ state["right_basis"] if "right" in state else matrix


def _turn_back(matrix: Tensor, state: dict[str, Tensor]) -> Tensor:
    matrix = state["left_basis"] @ matrix if "left" in state else matrix
    return matrix @ state["right_basis"].T if "right" in state else matrix


def _eigenvectors(statistics: Tensor) -> Tensor:
    """Features that are never set give equal eigenvalues, on which the solver may fail without a small slope.

    A NaN is left for the run to report.
    """
    slope = torch.linspace(1e-7, 2e-7, len(statistics)).to(statistics)
    scaled = (statistics / (statistics.trace() + 1e-30)).nan_to_num(0, 0, 0)
    return torch.linalg.eigh(scaled + slope.diag()).eigenvectors
