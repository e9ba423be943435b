"""Which kind of agent a file holds, by its name."""

from typing import Literal

from trickgym.support import files
from trickgym.support.errors import TrickgymError

Kind = Literal["zip", "onnx", "checkpoint"]
KINDS: dict[str, Kind] = {".zip": "zip", ".onnx": "onnx"}


def file_kind(path: files.PathLike) -> Kind:
    """Letter case does not matter. A folder is a run's, whatever its name, and so holds a checkpoint."""
    path = files.as_path(path)
    return "checkpoint" if path.is_dir() else KINDS.get(path.suffix.lower(), "checkpoint")


def check_checkpoint_name(path: files.PathLike) -> None:
    if (kind := file_kind(path)) != "checkpoint":
        raise TrickgymError(f"a file that ends in .{kind} is not loaded as a checkpoint; end its name in .safetensors")
