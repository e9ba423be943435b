"""Arrays and JSON in one safetensors file. Nothing is pickled."""

import json
from typing import Any

import numpy as np
import safetensors.numpy
from ml_dtypes import bfloat16  # which NumPy then knows too
from safetensors import SafetensorError, safe_open

from trickgym.support import files
from trickgym.support.errors import TrickgymError

Contents = tuple[dict[str, np.ndarray], dict[str, Any]]


def pack_tensors(tensors: dict[str, np.ndarray], metadata: dict[str, Any]) -> bytes:
    return safetensors.numpy.save(tensors, {"trickgym": json.dumps(metadata)})


def read_tensors(path: files.PathLike, what: str, limit: int) -> Contents:
    """The arrays and the metadata that `pack_tensors` packed, from a file of at most `limit` bytes."""
    with files.naming_faults(what, path):
        files.check_size(files.as_path(path).stat().st_size, limit)
    try:
        with safe_open(files.as_path(path), "numpy") as file:
            names, notes = file.keys(), file.metadata()
            tensors = {name: file.get_tensor(name) for name in names}
        files.check_nesting(metadata := dict(json.loads(notes["trickgym"])))
    except (SafetensorError, OSError) as error:
        raise TrickgymError(f"{path} is not a whole safetensors file of a {what} ({error})") from error
    except AttributeError as error:
        raise TrickgymError(f"{path} has a tensor of type {error.name}; save it as F32, F16 or BF16") from error
    except (KeyError, TypeError, ValueError, RecursionError) as error:
        raise TrickgymError(f"{path} has no readable trickgym metadata, so it is not a {what}") from error
    return {name: own.astype(np.float32) if own.dtype == bfloat16 else own for name, own in tensors.items()}, metadata
