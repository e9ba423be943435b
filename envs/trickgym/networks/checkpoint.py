"""A trained policy's file: safetensors, with JSON under the metadata key `trickgym`. Nothing is pickled."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, cast

import numpy as np

from trickgym.core.game import Game
from trickgym.engine.options import FREE_OPTIONS, Value
from trickgym.networks.graph import (
    DEEPEST,
    LARGEST_SIZES,
    WIDEST,
    FlatShape,
    Graph,
    Shape,
    belief_graph,
    policy_graph,
    value_graph,
    weight_shapes,
)
from trickgym.support import files, imports
from trickgym.support.errors import TrickgymError, check_flag, check_version, unknown, whole_number
from trickgym.support.tensors import pack_tensors, read_tensors

FORMAT_VERSION = 4  # 2 added users' modules, greedy play and standings; 3 values and probes; 4 beliefs, more FLAGS
LARGEST_FILE = 2**30
MOST_SETTINGS = 128
FLAGS = ("standings", "suits_apart", "digits", "relative_ranks")  # of a `Shape`; a file has the true ones

Weights = dict[str, np.ndarray]
ValueSource = Literal["head", "best action"] | None  # the latter is the highest legal logit, for action values


class ModuleShape(NamedTuple):
    """A user's torch module: the class's name, what it is made with, and whether it reads the history."""

    module: str
    args: dict[str, Any]
    history: bool


class Probe(NamedTuple):
    """What a user's module gave for some fixed observations. Its class is not in the file, and may be edited later."""

    logits: list[list[float]]
    tolerance: float


def binding_options(game: Game) -> dict[str, Value]:
    """The options that a policy is tied to."""
    return {name: value for name, value in game.stored_options.items() if name not in FREE_OPTIONS}


def options_apart(game: Game, other: Game) -> dict[str, Value]:
    """Those that a policy is tied to, and in which `game` differs from `other`."""
    return {name: own for name, own in game.options.items() if name not in FREE_OPTIONS and own != other.options[name]}


def describe_options(options: dict[str, Value]) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in options.items())


@dataclass(frozen=True)
class Checkpoint:
    """A network's weights, the settings of one game that it was trained on, and notes on its training."""

    settings: tuple[Game, ...]
    shape: Shape | FlatShape | ModuleShape
    weights: Weights
    training: dict[str, Any] = field(default_factory=dict)
    greedy: bool = False  # the outputs are action values, so the policy always takes the highest
    values: ValueSource = None
    probe: Probe | None = None

    @property
    def graph(self) -> Graph:
        """A built-in network's layers, with any value head and belief."""
        game, shape = self.settings[0], cast(Shape | FlatShape, self.shape)
        layers = policy_graph(game, shape) | (value_graph(game, shape, self.weights) if self.values == "head" else {})
        return layers | (belief_graph(game, shape) if isinstance(shape, Shape) and self.has_belief else {})

    @property
    def has_belief(self) -> bool:
        """Whether it is of the suit-sharing network, with a belief."""
        return isinstance(self.shape, Shape) and "belief.weight" in self.weights

    @property
    def content(self) -> bytes:
        """The weights, by which a league knows the policy."""
        return b"".join(self.weights[name].tobytes() for name in sorted(self.weights))

    def save(self, path: files.PathLike) -> None:
        files.write(path, self.to_bytes())

    def to_bytes(self) -> bytes:
        return pack_tensors(self.weights, self.metadata)

    @property
    def metadata(self) -> dict[str, Any]:
        network = {key: own for key, own in self.shape._asdict().items() if key not in FLAGS or own}
        metadata = {
            "format": "policy",
            "version": FORMAT_VERSION,
            **describe_settings(self.settings),
            "network": network,
            "training": self.training,
        }
        optional = {"greedy": self.greedy, "values": self.values, "probe": self.probe and self.probe._asdict()}
        return metadata | {key: own for key, own in optional.items() if own}

    @classmethod
    def load(cls, path: files.PathLike) -> "Checkpoint":
        weights, metadata = read_tensors(path, "checkpoint", LARGEST_FILE)
        if metadata.get("format") == "mixture":
            with files.naming_faults("mixture", path):
                advice = _how_to_take_a_member(metadata, path)
            raise TrickgymError(f"{path} is a mixture, so it has no one network to export, load or train on. {advice}")
        return cls.from_parts(weights, metadata, path)

    @classmethod
    def from_parts(cls, weights: Weights, metadata: dict[str, Any], path: object) -> "Checkpoint":
        with files.naming_faults("checkpoint", path):
            check_version(metadata, "policy", FORMAT_VERSION)
            settings, shape = read_settings(metadata), read_shape(metadata["network"])
            weights = {name: as_float32(name, array) for name, array in weights.items()}
            greedy, values = check_flag("greedy", metadata.get("greedy", False)), read_values(metadata)
            if probe := metadata.get("probe"):
                probe = Probe(np.array(probe["logits"], float).tolist(), float(probe["tolerance"]))
            checkpoint = cls(settings, shape, weights, dict(metadata["training"]), greedy, values, probe or None)
            if not isinstance(shape, ModuleShape):
                check_weights(weights, weight_shapes(checkpoint.graph))
                if odd := [name for name, own in weights.items() if own.dtype.kind != "f" or np.isinf(own).any()]:
                    raise TrickgymError(f"the tensor {odd[0]} must hold finite floating-point numbers")
            return checkpoint


def _how_to_take_a_member(mixture: dict[str, Any], path: files.PathLike) -> str:
    members = mixture["members"]
    weights = {index: own["weight"] for index, own in enumerate(members) if "policy" in own}
    if not weights:
        return f"Name one of its members instead: {', '.join(own['agent'] for own in members)}"
    trust = ", trusted=True" * any("module" in members[index]["policy"]["network"] for index in weights)
    return (
        "Save one of its members as a checkpoint, and use that. This Python saves the one with the most weight:\n"
        f"trickgym.load_agent({str(path)!r}, {mixture['game']!r}, any_options=True{trust})"
        f".members[{max(weights, key=weights.__getitem__)}].checkpoint.save('member.safetensors')"
    )


def covers(settings: Sequence[Game], game: Game) -> bool:
    """Whether a policy that was trained under `settings` knows the rules of `game`."""
    return any((own.id, binding_options(own)) == (game.id, binding_options(game)) for own in settings)


def describe_settings(settings: Sequence[Game]) -> dict[str, Any]:
    return {"game": settings[0].id, "settings": [game.stored_options for game in settings]}


def read_settings(metadata: dict[str, Any]) -> tuple[Game, ...]:
    whole_number("the number of settings", len(metadata["settings"]), 1, MOST_SETTINGS)
    return tuple(Game(metadata["game"], options) for options in metadata["settings"])


def read_values(metadata: dict[str, Any]) -> ValueSource:
    if (values := metadata.get("values")) not in ("head", "best action", None):
        raise unknown("source of values", values, ("head", "best action"))
    return values


def read_shape(stored: dict[str, Any]) -> Shape | FlatShape | ModuleShape:
    if "module" in stored:
        if not imports.is_import(stored["module"]):
            raise TrickgymError(f"its network's module must be named as module:name, not {stored['module']!r}")
        return ModuleShape(stored["module"], dict(stored["args"]), check_flag("history", stored["history"]))
    if "widths" not in stored:
        suit, table, depth = (whole_number(key, stored[key], 1, most) for key, most in LARGEST_SIZES.items())
        return Shape(suit, table, depth, *(check_flag(key, stored.get(key, False)) for key in FLAGS))
    if stored["activation"] not in ("relu", "tanh"):
        raise unknown("activation", stored["activation"], ("relu", "tanh"))
    whole_number("the number of layers", len(stored["widths"]), 0, DEEPEST)
    return FlatShape(
        tuple(whole_number("a width", width, 1, WIDEST) for width in stored["widths"]), stored["activation"]
    )


def as_float32(name: str, array: np.ndarray) -> np.ndarray:
    """Floating-point weights as float32. A module's counters stay whole numbers, and its masks may be infinite."""
    with np.errstate(over="ignore"):
        narrow = array.astype(np.float32) if array.dtype.kind == "f" else array
    if np.isnan(narrow).any() or (np.isinf(narrow) != np.isinf(array)).any():
        raise TrickgymError(f"the tensor {name} must hold finite floating-point numbers, within the range of float32")
    return narrow


def check_weights(weights: Weights, wanted: dict[str, tuple[int, ...]]) -> None:
    for name in sorted(wanted.keys() | weights.keys()):
        if name not in weights or name not in wanted:
            raise TrickgymError(f"the tensor {name} is {'missing' if name in wanted else 'not of this network'}")
        if weights[name].shape != wanted[name]:
            raise TrickgymError(f"the tensor {name} has shape {weights[name].shape}, not {wanted[name]}")
