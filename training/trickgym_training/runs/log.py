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

from trickgym import TrickgymError

LOGS = "events.out.tfevents.*.trickgym"  # other programs' logs are left alone


class Log:
    """It replaces what our earlier logs in the folder hold after `steps`. Nothing is written before `flush`."""

    def __init__(self, folder: Path, steps: int) -> None:
        self._path, self._unwritten = folder / f"events.out.tfevents.{time.time():.6f}.trickgym", io.BytesIO()
        self._add(0, file_version="brain.Event:2")
        self._add(steps + 1, session_log=SessionLog(status=SessionLog.START))

    def figures(self, steps: int, figures: Mapping[str, float]) -> None:
        values = [Summary.Value(tag=name, simple_value=value) for name, value in figures.items()]
        self._add(steps, summary=Summary(value=values))

    def _add(self, steps: int, **content: Any) -> None:
        RecordWriter(self._unwritten).write(Event(wall_time=time.time(), step=steps, **content).SerializeToString())

    def flush(self) -> None:
        try:
            with self._path.open("ab") as file:
                file.write(self._unwritten.getvalue())
        except OSError as error:
            raise TrickgymError(f"cannot write {self._path}: {error.strerror}") from error
        self._unwritten = io.BytesIO()
