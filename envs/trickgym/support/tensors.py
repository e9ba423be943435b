"""Arrays and JSON in one safetensors file. Nothing is pickled."""

import json
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from trickgym.support import files
from trickgym.support.errors import TrickgymError


def pack_tensors(tensors: dict[str, np.ndarray], metadata: dict[str, Any]) -> bytes:
    return safetensors.numpy.save(tensors, {"trickgym": json.dumps(metadata)})


def unpack_tensors(data: bytes, path: object, what: str) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """The arrays and the metadata that `pack_tensors` packed. Errors speak of a `what` at `path`."""
    try:
        tensors = safetensors.numpy.load(data)
    except (SafetensorError, KeyError, TypeError) as error:
        raise TrickgymError(f"{path} is not a whole safetensors file of a {what} ({error})") from error
    try:
        header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
        files.check_nesting(metadata := json.loads(header["__metadata__"]["trickgym"]))
        return tensors, dict(metadata)
    except (KeyError, TypeError, ValueError, RecursionError) as error:
        raise TrickgymError(f"{path} has no readable trickgym metadata, so it is not a {what}") from error
