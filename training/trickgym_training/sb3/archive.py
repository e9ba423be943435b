"""Reading a model's zip, whatever schedules and Python it was trained with."""

import base64
import json
import re
import sys
import warnings
import zipfile
from pathlib import Path
from typing import Any

import cloudpickle
from sb3_contrib import MaskablePPO

from trickgym import TrickgymError
from trickgym_training.sb3.policy import MLP_ARGUMENTS

NEEDED = ("policy_class", "policy_kwargs", "observation_space", "action_space", "_last_obs", "_last_original_obs")
PICKLE = ":serialized:"
STAND_INS = {"seed": None, "n_envs": 1, "learning_rate": 0.0, "clip_range": 0.2, "clip_range_vf": None}


def read_model(path: Path) -> MaskablePPO:
    """Only what decides the moves is unpickled. Schedules are often functions, whose code suits one Python alone."""
    try:
        with zipfile.ZipFile(path) as archive:
            stored = json.loads(archive.read("data"))
            about = archive.read("system_info.txt").decode() if "system_info.txt" in archive.namelist() else ""
        pickles = {
            key: base64.b64decode(own[PICKLE]) for key, own in stored.items() if isinstance(own, dict) and PICKLE in own
        }
        _check_python(about, {key: data for key, data in pickles.items() if key in NEEDED})
        objects: dict[str, Any] = {
            key: cloudpickle.loads(data) if key in NEEDED else None for key, data in pickles.items()
        }
        if objects["policy_class"].__name__ == "SuitPolicy":  # an earlier release let these pass, to no effect
            given = objects.get("policy_kwargs", stored["policy_kwargs"])
            objects["policy_kwargs"] = {key: value for key, value in given.items() if key not in MLP_ARGUMENTS}
        with warnings.catch_warnings(action="ignore"):
            return MaskablePPO.load(path, device="cpu", custom_objects=objects | STAND_INS)
    except Exception as error:
        raise TrickgymError(f"cannot load {path} as a MaskablePPO model: {type(error).__name__}: {error}") from error


def _check_python(about: str, pickles: dict[str, bytes]) -> None:
    theirs, ours = re.search(r"Python: (\d+\.\d+)", about), f"{sys.version_info.major}.{sys.version_info.minor}"
    for key, data in pickles.items():
        if theirs and theirs[1] != ours and b"CodeType" in data:
            raise ValueError(f"its {key} holds code that was compiled by Python {theirs[1]}, and this is {ours}")
