"""Arrays and JSON in one safetensors file. Nothing is pickled."""

import json
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from trickgym.support import files
from trickgym.support.errors import TrickgymError

TYPES = {"BOOL": "?", "BF16": "<u2"} | {
    f"{kind.upper()}{8 * size}": f"<{kind}{size}" for kind in "iuf" for size in (1, 2, 4, 8) if (kind, size) != ("f", 1)
}


def _to_array(name: str, path: object, dtype: str, shape: list[int], data: bytes) -> np.ndarray:
    """NumPy has no bfloat16, which is the upper half of a float32."""
    if dtype not in TYPES:
        raise TrickgymError(f"the tensor {name} in {path} is of {dtype}; save it as F32, F16 or BF16")
    array = np.frombuffer(data, TYPES[dtype])
    return ((array.astype(np.uint32) << 16).view(np.float32) if dtype == "BF16" else array).reshape(shape)


def pack_tensors(tensors: dict[str, np.ndarray], metadata: dict[str, Any]) -> bytes:
    return safetensors.numpy.save(tensors, {"trickgym": json.dumps(metadata)})


def unpack_tensors(data: bytes, path: object, what: str) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """The arrays and the metadata that `pack_tensors` packed. Errors speak of a `what` at `path`."""
    try:
        tensors = {name: _to_array(name, path, **parts) for name, parts in safetensors.deserialize(data)}
    except SafetensorError as error:
        raise TrickgymError(f"{path} is not a whole safetensors file of a {what} ({error})") from error
    try:
        header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
        files.check_nesting(metadata := json.loads(header["__metadata__"]["trickgym"]))
        return tensors, dict(metadata)
    except (KeyError, TypeError, ValueError, RecursionError) as error:
        raise TrickgymError(f"{path} has no readable trickgym metadata, so it is not a {what}") from error
