"""Trying a network on real observations, which leaves it and torch's random state as they were."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

import trickgym
from trickgym import Game, TrickgymError
from trickgym.agents.sampling import are_probabilities
from trickgym.support.arrays import as_array

SAMPLE_ROWS = 7  # no game has that many actions or features, so no wrong shape passes by chance
MOVES_APART = 9
EXACT, ROUNDED = 1e-4, 0.01  # how far the same outputs may differ: in float32 on the CPU, and otherwise
HALVES = torch.float16, torch.bfloat16

Answers = Mapping[str, Tensor]


def sample_observations(game: Game, history: bool, rows: int = SAMPLE_ROWS) -> Tensor:
    """Observations from random play. Checkpoints hold their networks' logits for these, so they must never change."""
    batch, agent = trickgym.make_batch(game, 1, 0, history=history), trickgym.load_agent("random-v0", game, 0)
    steps = [batch.reset()]
    while len(steps) <= (rows - 1) * MOVES_APART:
        steps.append(batch.step(agent.act_batch(*steps[-1][:2])))
    return torch.from_numpy(np.concatenate([step.observation for step in steps[::MOVES_APART]]))


@contextmanager
def evaluating(network: nn.Module) -> Iterator[None]:
    """Afterwards, each part of a user's module is in the mode in which the user left it."""
    modes = [(part, part.training) for part in network.modules()]
    network.eval()
    try:
        yield
    finally:
        for part, was_training in modes:  # outermost first, and through `train`, which a user's class may extend
            if part.training != was_training:
                part.train(was_training)


def eagerly() -> AbstractContextManager[object]:
    """What is run only once is not worth compiling. Importing the compiler to say so would take seconds."""
    return torch.compiler.set_stance("force_eager") if "torch._dynamo" in sys.modules else nullcontext()


@contextmanager
def trying(device: torch.device, seed: int = 0) -> Iterator[None]:
    """With no gradients, and with random numbers of its own."""
    gpus = [device.index] if device.type == "cuda" else []
    with torch.no_grad(), eagerly(), torch.random.fork_rng(gpus):
        for generator in (torch.default_generator, *(torch.cuda.default_generators[gpu] for gpu in gpus)):
            generator.manual_seed(seed)
        yield


def answers(network: Any, observations: Tensor, seed: int = 0) -> Answers:
    """A `Network`'s outputs when it plays."""
    with evaluating(network), trying(network.device, seed):
        return network.outputs(observations)


def tolerance(logits: Tensor) -> float:
    """Logits that lose nothing in half precision were computed in it. A GPU may round within its products."""
    is_halved = any(torch.equal(logits.to(kind).float(), logits) for kind in HALVES)
    return EXACT if logits.is_cpu and not is_halved else ROUNDED


def differing(first: Answers, second: Answers) -> str | None:
    """The name of an output that is not the same in both."""
    most = tolerance(first["logits"])
    for name, own in first.items():
        if name not in second or not torch.allclose(own.double(), second[name].double(), most, most, equal_nan=True):
            return name
    return None


def check_shapes(name: str, returned: Any, actions: int) -> None:
    """Refuse what a module `returned` for the sample, unless it is finite logits and values, and any named outputs."""
    parts = list(returned) if isinstance(returned, tuple | list) else [returned]
    further = parts.pop() if len(parts) == 3 and isinstance(parts[2], Mapping) else {}
    if [*map(_shape, parts)] != [(SAMPLE_ROWS, actions), (SAMPLE_ROWS,)]:
        raise TrickgymError(
            f"the network {name} must return logits of shape (rows, {actions}), values of shape (rows,), and perhaps a "
            f"dict of further outputs; for {SAMPLE_ROWS} rows it returned {' and '.join(str(_shape(p)) for p in parts)}"
        )
    for what, part in zip(("logits", "values"), parts, strict=True):
        if not part.is_floating_point() or not part.isfinite().all():
            raise TrickgymError(f"the network {name} returned {what} that are not finite numbers (NaN or infinite)")
    for key, part in further.items():
        if not isinstance(key, str) or key in ("logits", "values", "observation"):
            raise TrickgymError(f"the network {name} calls a further output {key!r}; give it another name, as text")
        if _shape(part)[:1] != (SAMPLE_ROWS,):
            raise TrickgymError(
                f"the output {key!r} of the network {name} must be a tensor of shape (rows, …); "
                f"for {SAMPLE_ROWS} rows it is {_shape(part)}"
            )


def check_critic(name: str, values: Any) -> None:
    if _shape(values) != (SAMPLE_ROWS,) or not values.isfinite().all():
        raise TrickgymError(
            f"value_with_hands of the network {name} must return finite values of shape (rows,); "
            f"for {SAMPLE_ROWS} rows it returned {_shape(values)}"
        )


def _shape(part: object) -> tuple[int, ...] | str:
    return tuple(part.shape) if isinstance(part, Tensor) else type(part).__name__


def check_meaning(network: Any) -> None:
    """Refuse a `Network` that gives probabilities, or whose outputs for a row depend on more than that row."""
    name, rows = network.settings.module, sample_observations(network.game, network.history)
    first = answers(network, rows)
    if are_probabilities(first["logits"].cpu().numpy()):
        raise TrickgymError(f"the network {name} returns probabilities; leave its softmax out, so that it gives logits")
    if output := differing(first, answers(network, rows)):
        raise TrickgymError(
            f"the network {name} gives other {output} for the same batch when it is asked again, so it keeps a memory "
            "in eval mode. Its rows are of unrelated tables; for the past moves, set history = True"
        )
    mixed = rows.clone()
    mixed[1::2] = rows[:-1:2]
    output = differing(_of_rows(first, slice(None, None, 2)), _of_rows(answers(network, mixed), slice(None, None, 2)))
    if not output and not differing(first, answers(network, rows, seed=1)):  # or its noise would move with the rows
        output = differing(first, _of_rows(answers(network, rows.flip(0)), [*reversed(range(len(rows)))]))
    if output:
        raise TrickgymError(
            f"the {output} of the network {name} for one row depend on the other rows of the batch, which are of "
            "unrelated tables. A recurrent or attention layer takes rows × features for one sequence; give it "
            "rows × steps × features, with batch_first=True"
        )


def _of_rows(outputs: Answers, rows: slice | list[int]) -> Answers:
    return {name: own[rows] for name, own in outputs.items()}


def attributes_apart(module: nn.Module, twin: nn.Module) -> Iterator[str]:
    """The numbers and arrays that are outside two modules' `state_dict`, and differ between them."""
    for (path, part), other in zip(module.named_modules(), twin.modules(), strict=False):
        for name, own in vars(part).items():
            if name == "training" or not isinstance(own, Tensor | np.ndarray | float | int):
                continue
            if not np.array_equal(as_array(name, own), as_array(name, getattr(other, name, None))):
                yield f"{path}.{name}".lstrip(".")
