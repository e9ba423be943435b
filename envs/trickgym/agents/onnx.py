"""An ONNX file as a network to play with. It needs onnxruntime, and neither torch nor the code of its network."""

import json
from typing import Any

import numpy as np

from trickgym.agents.sampling import Logits
from trickgym.core.game import Game
from trickgym.networks.checkpoint import LARGEST_FILE, read_settings
from trickgym.networks.runner import Runner
from trickgym.support import files
from trickgym.support.arrays import Rows
from trickgym.support.errors import TrickgymError, blaming, check_flag, require

FORMAT, FORMAT_VERSION = "onnx-policy", 1
INPUT, OUTPUT = "observation", "logits"


class OnnxRunner(Runner):
    def __init__(self, name: str, data: bytes) -> None:
        self._data, self._session = data, _open(name, data)
        notes = self._session.get_modelmeta().custom_metadata_map.get("trickgym")
        if notes is None:
            raise TrickgymError(
                f"{name} has no trickgym metadata, so its game is unknown; write it with trickgym export"
            )
        settings, self.history, self.greedy = files.parse_json(notes, name, FORMAT, FORMAT_VERSION, _read_notes)
        super().__init__(name, settings, data)
        game = settings[0]
        self._features = game.observation_size + self.history * game.history_size
        found = self.logits(np.zeros((2, self._features), np.int8), 1)
        if found.shape != (2, game.num_actions):
            raise TrickgymError(f"for 2 rows, {name} gave logits of shape {found.shape}, not {(2, game.num_actions)}")

    @classmethod
    def load(cls, path: files.PathLike) -> "OnnxRunner":
        return cls(str(path), files.read_bytes(path, "ONNX file", LARGEST_FILE))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_session": None}

    def logits(self, rows: Rows, threads: int) -> Logits:
        self._session = self._session or _open(self.name, self._data)
        with blaming(f"the network in {self.name}"):
            return self._session.run([OUTPUT], {INPUT: rows[:, : self._features].astype(np.float32)})[0]


def write_notes(settings: dict[str, Any], history: bool, greedy: bool) -> str:
    return json.dumps({"format": FORMAT, "version": FORMAT_VERSION, **settings, "history": history, "greedy": greedy})


def _read_notes(notes: dict[str, Any]) -> tuple[tuple[Game, ...], bool, bool]:
    return read_settings(notes), check_flag("history", notes["history"]), check_flag("greedy", notes["greedy"])


def _open(name: str, data: bytes) -> Any:
    require("onnx", "onnxruntime")
    import onnxruntime  # an optional extra

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4  # its errors are raised, so it need not log them
    try:
        return onnxruntime.InferenceSession(data, options, providers=["CPUExecutionProvider"])
    except Exception as error:
        raise TrickgymError(f"{name} is not a whole ONNX file: {error}") from error
