"""The suit-sharing network, written once for NumPy and for torch.

One layer encodes each suit, and one decodes each suit's logits, so what is learnt in one suit holds in all.
Between them, the suits are pooled into a summary of the table, which then informs each suit.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from trickgym.adapters.game import Game
from trickgym.engine.cards import CARDS, RANKS, SUITS

Array = Any  # of NumPy or of torch

WIDEST, DEEPEST = 2_048, 16


class Shape(NamedTuple):
    suit_width: int = 64
    table_width: int = 128
    depth: int = 1


class Backend(NamedTuple):
    """The operations that differ between array libraries. `relu` may work in place."""

    layer: Callable[[str, Array], Array]
    relu: Callable[[Array], Array]
    join: Callable[[list[Array]], Array]  # along the last axis


def layer_sizes(game: Game, shape: Shape) -> dict[str, tuple[int, int]]:
    """Each linear layer's inputs and outputs."""
    blocks, (suit, table, depth) = game.layout.blocks, shape
    sizes = {"suit_in": (blocks.suit, suit), "table_in": (blocks.table, suit + table)}
    for block in range(depth):
        sizes |= {
            f"pool_{block}": (suit, table),
            f"table_{block}": (table, table),
            f"spread_{block}": (table, suit),
            f"suit_{block}": (suit, suit),
        }
    by_suit = game.spec.suit_calls is not None
    calls = game.num_actions - CARDS - SUITS * by_suit
    return sizes | {"suit_out": (suit, RANKS + by_suit), "table_out": (table, calls)}


def split(game: Game, observations: Array) -> tuple[Array, Array]:
    """The suit blocks (rows × 4 × features) and the table block. The network reads nothing else."""
    suit, table, _ = game.layout.blocks
    return observations[:, : SUITS * suit].reshape(-1, SUITS, suit), observations[:, SUITS * suit :][:, :table]


def encode(backend: Backend, shape: Shape, suit_blocks: Array, table_block: Array) -> tuple[Array, Array]:
    """Features of each suit and of the table."""
    layer, relu, _ = backend
    context = layer("table_in", table_block)
    suits = relu(layer("suit_in", suit_blocks) + context[:, None, : shape.suit_width])
    table = context[:, shape.suit_width :]
    for block in range(shape.depth):
        mixed = relu(layer(f"table_{block}", relu(table + layer(f"pool_{block}", suits.sum(1)))))
        table = table + mixed if block else mixed
        informed = relu(layer(f"suit_{block}", suits) + layer(f"spread_{block}", table)[:, None])
        suits = suits + informed if block else informed
    return suits, table


def logits(backend: Backend, game: Game, suits: Array, table: Array) -> Array:
    """A logit for every action, legal or not."""
    by_suit, calls = backend.layer("suit_out", suits), backend.layer("table_out", table)
    cards, first = by_suit[:, :, :RANKS].reshape(-1, CARDS), game.spec.suit_calls
    if first is None:
        return backend.join([cards, calls])
    return backend.join([cards, calls[:, :first], by_suit[:, :, RANKS], calls[:, first:]])


def numpy_backend(weights: dict[str, NDArray[np.float32]]) -> Backend:
    """`weights` holds `NAME.weight` (outputs × inputs) and `NAME.bias` for each layer."""

    def layer(name: str, inputs: Array) -> Array:
        outputs = inputs.reshape(-1, inputs.shape[-1]) @ weights[f"{name}.weight"].T
        outputs += weights[f"{name}.bias"]
        return outputs.reshape(*inputs.shape[:-1], outputs.shape[-1])

    return Backend(layer, lambda x: np.maximum(x, 0, out=x), lambda parts: np.concatenate(parts, axis=-1))
