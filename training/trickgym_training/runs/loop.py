"""The course of a run: stages of rollouts, with checks and saves on the way.

Each stage starts new tables and new random numbers, from the seed and the steps so far. So the state that is
saved between stages is small, and a resumed run does exactly what an unbroken one does.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

import trickgym
from trickgym.networks.checkpoint import Checkpoint
from trickgym.agents.loading import POLICY_FILE, AgentLike
from trickgym.agents.policy import PolicyAgent
from trickgym.support import files
from trickgym.support.errors import TrickgymError
from trickgym.support.progress import progress_bar
from trickgym_training.runs.folder import STATE_FILE
from trickgym_training.runs.log import Log
from trickgym_training.common.ranks import Ranks
from trickgym_training.runs.state import RunState

CHECKS = 20  # how often in a run the policy is saved and scored
CHECK_DEALS = 500
CHECK_SEED = 2**40  # far from the seeds that people evaluate with
SHORTEST_STAGE, LONGEST_STAGE = 192, 4_096  # moves at each table


class Algorithm(Protocol):
    """What a run needs of an algorithm."""

    def tensors(self) -> dict[str, Tensor]:
        """All that it carries from one stage to the next. Writing to them restores it."""

    def warm_up(self) -> None: ...

    def begin_stage(self, seed: int) -> None: ...

    def improve(self, progress: float) -> dict[str, float]:
        """One rollout and its updates, `progress` of the way through the run. Returns figures to log."""

    def checkpoint(self) -> Checkpoint: ...

    def extra_files(self) -> dict[str, bytes]: ...


class RunWriter:
    """The leading rank's work on the side: the files, the log and the scores."""

    def __init__(self, folder: Path, learner: Algorithm, state: RunState, frozen: AgentLike | None) -> None:
        self.folder, self.learner, self.state, self.frozen = folder, learner, state, frozen
        self.log, self.note = Log(folder, state.steps), ""
        self._unwritten: dict[str, bytes] = {}

    def pack(self) -> None:
        """Get the run's files ready, as it is now."""
        checkpoint = self.learner.checkpoint()
        checkpoint.training.update(config=self.state.config.model_dump(), steps=self.state.steps)
        self._unwritten = {POLICY_FILE: checkpoint.to_bytes(), **self.learner.extra_files()}
        if self.frozen is None:
            self.state.keep(self.learner.tensors())
            self._unwritten[STATE_FILE] = self.state.to_bytes()

    def write(self) -> None:
        """Write what is packed, if anything."""
        if not self._unwritten:
            return
        for name, data in self._unwritten.items():
            files.write(self.folder / name, data)
        for path in self.log.outdated + [self.folder / STATE_FILE] * (self.frozen is not None):
            path.unlink(missing_ok=True)
        self._unwritten = {}

    def score(self) -> None:
        game, steps = self.state.config.rules, self.state.steps
        agent = PolicyAgent("policy", self.learner.checkpoint(), game)
        opponent = "rule" if self.frozen is None else self.frozen
        result = trickgym.evaluate(game, agent, opponent, deals=CHECK_DEALS, seed=CHECK_SEED + steps)
        self.log.score(steps, result)
        self.state.curve.append((steps, result.mean))
        self.note = f", {result.mean:+.2f} against {result.opponent}"


def run_loop(learner: Algorithm, state: RunState, ranks: Ranks, writer: RunWriter | None, show: bool) -> None:
    """Train from `state` to its config's limit."""
    config = state.config
    with one_torch_thread():
        with progress_bar("Compiling", None, show):
            learner.warm_up()
            if writer and not state.curve:
                writer.score()
            if writer:
                writer.pack()  # it is written after the first rollout, so a run that cannot start replaces nothing
        with progress_bar(f"Training seed {config.seed}", 1, show) as advance:
            advance(config.progress(state.steps, state.seconds))
            start = time.perf_counter() - state.seconds
            while config.progress(state.steps, state.seconds) < 1:
                _stage(learner, state, ranks, writer, start, advance)
                if writer:
                    writer.pack()
                    writer.write()


def _stage(
    learner: Algorithm, state: RunState, ranks: Ranks, writer: RunWriter | None, start: float, advance: Callable[..., None]
) -> None:
    config, moves = state.config, 0
    for tensor in learner.tensors().values():  # ranks on unlike processors round differently
        tensor.detach().copy_(ranks.follow(tensor.detach().contiguous()))
    learner.begin_stage(stage_seed(config.seed, state.steps, ranks.rank))
    while True:
        before = config.progress(state.steps, state.seconds)
        figures = learner.improve(before)
        if not all(tensor.isfinite().all() for tensor in learner.tensors().values()):
            raise TrickgymError(
                f"the loss is not a number after {state.steps:,} steps. The run keeps its last good checkpoint; "
                "try a lower ppo.learning_rate"
            )
        moves += config.ppo.rollout_steps
        state.steps += config.ppo.tables * config.ppo.rollout_steps * ranks.size
        state.seconds = ranks.number(time.perf_counter() - start)
        done, speed = config.progress(state.steps, state.seconds), state.steps / state.seconds
        due = int(done * CHECKS) > int(before * CHECKS)
        if writer:
            writer.write()
            writer.log.figures(state.steps, figures | {"speed/decisions_per_second": speed})
            if due:
                writer.score()
            advance(done - before, f"{state.steps:,} steps, {speed:,.0f}/s{writer.note}")
        if done >= 1 or moves >= (SHORTEST_STAGE if due else LONGEST_STAGE):
            return


def stage_seed(seed: int, steps: int, rank: int) -> int:
    return int(np.random.SeedSequence(seed, spawn_key=(rank, steps)).generate_state(1, np.uint64)[0])


@contextmanager
def one_torch_thread() -> Iterator[None]:
    """The learner has threads of its own, and torch's would only compete with them."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)
