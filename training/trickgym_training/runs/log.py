"""A run's TensorBoard log."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from torch.utils.tensorboard import SummaryWriter

from trickgym import TrickgymError

SUFFIX = ".trickgym"
LOGS = f"events.out.tfevents.*{SUFFIX}"  # other programs' logs are left alone


class Log:
    """It replaces what our earlier logs in the folder hold after `steps`. Nothing is written before `flush`."""

    def __init__(self, folder: Path, steps: int) -> None:
        self._folder, self._first = folder, steps + 1
        self._writer: SummaryWriter | None = None
        self.unwritten: list[tuple[int, Mapping[str, float]]] = []

    def flush(self) -> None:
        try:
            self._writer = writer = self._writer or SummaryWriter(
                str(self._folder), purge_step=self._first, filename_suffix=SUFFIX
            )
            for steps, figures in self.unwritten:
                for name, value in figures.items():
                    writer.add_scalar(name, value, steps)
            self.unwritten.clear()
            writer.flush()
        except OSError as error:
            raise TrickgymError(f"cannot write the log in {self._folder}: {error.strerror}") from error

    def close(self) -> None:
        with suppress(OSError):  # `flush` has told of it
            if self._writer:
                self._writer.close()
