"""A run's TensorBoard log.

It does not use `SummaryWriter`, which writes from a thread of its own: on a full disk that thread dies with a
traceback, and the run hears of it only at a later call.
"""

import io
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from trickgym import Result, TrickgymError


class Log:
    """It replaces what our earlier logs in the folder hold after `steps`. Other programs' logs are left alone."""

    def __init__(self, folder: Path, steps: int) -> None:
        self.outdated = [] if steps else list(folder.glob("events.out.tfevents.*.trickgym"))
        self._path = folder / f"events.out.tfevents.{time.time():.6f}.trickgym"
        self._write(0, file_version="brain.Event:2")
        self._write(steps + 1, session_log=SessionLog(status=SessionLog.START))

    def figures(self, steps: int, figures: Mapping[str, float]) -> None:
        values = [Summary.Value(tag=name, simple_value=value) for name, value in figures.items()]
        self._write(steps, summary=Summary(value=values))

    def score(self, steps: int, result: Result) -> None:
        opponent = "rule" if result.opponent.startswith("rule-v") else "opponent"
        style = {f"style/{name.replace(' ', '_')}": value for name, value in result.habits.items()}
        self.figures(steps, {f"score/against_{opponent}": result.mean, **style})

    def _write(self, steps: int, **content: Any) -> None:
        record = io.BytesIO()
        RecordWriter(record).write(Event(wall_time=time.time(), step=steps, **content).SerializeToString())
        try:
            with self._path.open("ab") as file:
                file.write(record.getvalue())
        except OSError as error:
            raise TrickgymError(f"cannot write {self._path}: {error.strerror}") from error
