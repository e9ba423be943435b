"""A trained policy's file: safetensors, with JSON under the metadata key `trickgym`. Nothing is pickled."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trickgym.core.game import Game
from trickgym.engine.options import FREE_OPTIONS, Value
from trickgym.networks.graph import DEEPEST, WIDEST, FlatShape, Shape, policy_graph, weight_shapes
from trickgym.support import files
from trickgym.support.errors import TrickgymError, check_version, unknown, whole_number
from trickgym.support.tensors import pack_tensors, unpack_tensors

FORMAT_VERSION = 1
LARGEST_FILE = 2**30
MOST_SETTINGS = 64

Weights = dict[str, NDArray[np.float32]]


def binding_options(game: Game) -> dict[str, Value]:
    """The options that a policy is tied to."""
    return {name: value for name, value in game.options.items() if name not in FREE_OPTIONS}


def describe_options(options: dict[str, Value]) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in options.items())


@dataclass(frozen=True)
class Checkpoint:
    """A network's weights, the settings of one game that it was trained on, and notes on its training."""

    settings: tuple[Game, ...]
    shape: Shape | FlatShape
    weights: Weights
    training: dict[str, Any] = field(default_factory=dict)

    def save(self, path: files.PathLike) -> None:
        files.write(path, self.to_bytes())

    def to_bytes(self) -> bytes:
        metadata = {
            "format": "policy",
            "version": FORMAT_VERSION,
            "game": self.settings[0].id,
            "settings": [game.options for game in self.settings],
            "network": self.shape._asdict(),
            "training": self.training,
        }
        return pack_tensors(self.weights, metadata)

    @classmethod
    def load(cls, path: files.PathLike) -> "Checkpoint":
        weights, metadata = unpack_tensors(files.read_bytes(path, "checkpoint", LARGEST_FILE), path, "checkpoint")
        try:
            check_version(metadata, "policy", FORMAT_VERSION)
            settings, shape = _read_settings(metadata), _read_shape(metadata["network"])
            _check_weights(weights, weight_shapes(policy_graph(settings[0], shape)))
            return cls(
                settings,
                shape,
                {k: w.astype(np.float32) for k, w in weights.items()},
                dict(metadata["training"]),
            )
        except KeyError as error:
            raise TrickgymError(f"the checkpoint {path} is broken: its metadata lacks {error}") from error
        except (IndexError, TypeError, AttributeError, ValueError) as error:
            raise TrickgymError(f"cannot use the checkpoint {path}: {error}") from error

    def covers(self, game: Game) -> bool:
        """Whether the policy was trained under the rules of `game`."""
        return any((own.id, binding_options(own)) == (game.id, binding_options(game)) for own in self.settings)


def _read_settings(metadata: dict[str, Any]) -> tuple[Game, ...]:
    whole_number("the number of settings", len(metadata["settings"]), 1, MOST_SETTINGS)
    return tuple(Game(metadata["game"], options) for options in metadata["settings"])


def _read_shape(stored: dict[str, Any]) -> Shape | FlatShape:
    if "widths" not in stored:
        limits = Shape(WIDEST, WIDEST, DEEPEST)._asdict()
        return Shape(*(whole_number(key, stored[key], 1, most) for key, most in limits.items()))
    if stored["activation"] not in ("relu", "tanh"):
        raise unknown("activation", stored["activation"], ("relu", "tanh"))
    whole_number("the number of layers", len(stored["widths"]), 0, DEEPEST)
    return FlatShape(
        tuple(whole_number("a width", width, 1, WIDEST) for width in stored["widths"]), stored["activation"]
    )


def _check_weights(weights: dict[str, np.ndarray], wanted: dict[str, tuple[int, ...]]) -> None:
    for name in sorted(wanted.keys() | weights.keys()):
        if name not in weights or name not in wanted:
            raise TrickgymError(f"the tensor {name} is {'missing' if name in wanted else 'not of this network'}")
        if weights[name].shape != wanted[name]:
            raise TrickgymError(f"the tensor {name} has shape {weights[name].shape}, not {wanted[name]}")
        if weights[name].dtype.kind != "f" or not np.isfinite(weights[name]).all():
            raise TrickgymError(f"the tensor {name} must hold finite floating-point numbers")
