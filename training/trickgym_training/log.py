"""A run's TensorBoard log."""

from collections.abc import Mapping
from pathlib import Path
from typing import Self

from torch.utils.tensorboard import SummaryWriter

from trickgym import Result, TrickgymError


class Log:
    """It replaces any log that the folder holds, and keeps the scores as `curve`."""

    def __init__(self, folder: Path) -> None:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            for old in folder.glob("events.out.tfevents.*"):
                old.unlink()
            self._writer = SummaryWriter(str(folder))
        except OSError as error:
            raise TrickgymError(f"cannot write to the folder {folder}: {error.strerror}") from error
        self.curve: list[tuple[int, float]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._writer.close()

    def figures(self, steps: int, figures: Mapping[str, float]) -> None:
        for name, value in figures.items():
            self._writer.add_scalar(name, value, steps)

    def score(self, steps: int, result: Result) -> None:
        self.curve.append((steps, result.mean))
        opponent = "rule" if result.opponent.startswith("rule-v") else "opponent"
        style = {f"style/{name.replace(' ', '_')}": value for name, value in result.habits.items()}
        self.figures(steps, {f"score/against_{opponent}": result.mean, **style})
