"""SOAP (Vyas et al., 2024): Adam, run in the eigenbases of each layer's gradient statistics.

An observation's features are strongly correlated, so plain Adam spends most of each step on a few directions.
"""

from collections.abc import Mapping

import torch
from torch import Tensor

MOMENTUM, MEMORY, STATISTICS_MEMORY = 0.9, 0.99, 0.99
EPSILON = 1e-6
REFRESH_EVERY = 32  # steps between new bases


class Soap:
    """Updates `matrices` in place. `state` holds all that it remembers, as named tensors."""

    def __init__(self, matrices: Mapping[str, Tensor]) -> None:
        self.matrices = matrices
        self.state = {"steps": torch.zeros((), dtype=torch.int64)}
        for name, matrix in matrices.items():
            self.state |= {f"{name}.{part}": matrix.new_zeros(matrix.shape) for part in ("mean", "square")}
            for side, size in zip(("left", "right"), matrix.shape, strict=True):
                self.state[f"{name}.{side}"] = matrix.new_zeros(size, size)
                self.state[f"{name}.{side}_basis"] = torch.eye(size).to(matrix)

    @property
    def steps(self) -> int:
        return int(self.state["steps"])

    def update(self, name: str, gradient: Tensor, rate: float) -> None:
        """One matrix's part of a step. Threads may update different matrices at once; `count_step` follows."""
        parts = "mean", "square", "left", "right", "left_basis", "right_basis"
        mean, square, left, right, rows, columns = (self.state[f"{name}.{part}"] for part in parts)
        steps = self.steps
        left.addmm_(gradient, gradient.T, beta=STATISTICS_MEMORY)
        right.addmm_(gradient.T, gradient, beta=STATISTICS_MEMORY)
        if steps % REFRESH_EVERY == 0 or steps in (1, 2, 4, 8, 16):
            plain_mean = rows @ mean @ columns.T
            rows.copy_(_eigenvectors(left))
            columns.copy_(_eigenvectors(right))
            torch.mm(rows.T @ plain_mean, columns, out=mean)
        turned = rows.T @ gradient @ columns
        mean.lerp_(turned, 1 - MOMENTUM)
        square.mul_(MEMORY).addcmul_(turned, turned, value=1 - MEMORY)
        unbias = (1 - MEMORY ** (steps + 1)) ** 0.5 / (1 - MOMENTUM ** (steps + 1))
        self.matrices[name].sub_(rows @ (mean / square.sqrt().add_(EPSILON)) @ columns.T, alpha=rate * unbias)

    def count_step(self) -> None:
        self.state["steps"] += 1


def _eigenvectors(statistics: Tensor) -> Tensor:
    """Features that are never set give equal eigenvalues, on which the solver may fail without a small slope."""
    slope = torch.linspace(1e-7, 2e-7, len(statistics)).to(statistics)
    scaled = (statistics / (statistics.trace() + 1e-30)).nan_to_num(
        0, 0, 0
    )  # the run reports a NaN; the solver need not
    return torch.linalg.eigh(scaled + slope.diag()).eigenvectors
