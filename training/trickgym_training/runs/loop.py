"""The loop of a run: rollouts, with checks, saves and the user's callback on the way."""

import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from numba.core.event import TimingListener, install_listener

from trickgym.agents.policy import PolicyAgent
from trickgym.networks.checkpoint import Checkpoint
from trickgym.support.errors import TrickgymError, warn
from trickgym.support.progress import progress_bar
from trickgym_training.algorithms.base import Algorithm, Setup
from trickgym_training.networks.agent import agent_of
from trickgym_training.runs.checks import Checks
from trickgym_training.runs.state import RunState
from trickgym_training.runs.stopping import Terminated, noting_sigterm
from trickgym_training.runs.writer import RunWriter

MOST_STEPS_UNSAVED = 2**22  # by each rank


@dataclass(frozen=True)
class Event:
    """What a callback gets after each rollout. `metrics` are the figures just logged, with scores after a check."""

    steps: int
    seconds: float
    progress: float
    metrics: dict[str, float]
    _make_agent: Callable[[], PolicyAgent] = field(repr=False)

    @cached_property
    def agent(self) -> PolicyAgent:
        """A frozen copy of the policy at this point."""
        return self._make_agent()


Callback = Callable[[Event], object]


class Loop:
    """Every rank runs one. Only the leader has a `writer`, and it alone checks the policy and calls the callback."""

    def __init__(self, algorithm: Algorithm, setup: Setup, state: RunState, checks: Checks) -> None:
        self.algorithm, self.setup, self.state, self.checks = algorithm, setup, state, checks
        self.config, self.ranks = state.config, setup.ranks
        self.writer: RunWriter | None = None
        self._saved_at, self._is_save_due = state.steps, not state.steps

    def checkpoint(self) -> Checkpoint:
        checkpoint = self.algorithm.policy.checkpoint(self.setup.games, getattr(self.algorithm, "greedy", False))
        checkpoint.training.update(config=self.config.stored(), steps=self.state.steps)
        return checkpoint

    def agent(self) -> PolicyAgent:
        return agent_of("policy", self.checkpoint(), self.setup.game)

    def run(self, writer: RunWriter | None, callback: Callback | None, show: bool) -> None:
        """Train from the state to its config's limit. The clock leaves out compiling."""
        self.writer, state, config = writer, self.state, self.config
        with noting_sigterm() as sigterm, install_listener("numba:compiler_lock", compiling := TimingListener()):
            with progress_bar("Starting", None, show):
                if writer and not state.steps:
                    writer.log(self.checks.measure(self.agent()))

            def clock() -> float:
                return time.perf_counter() - (compiling.duration if compiling.done else 0)

            start, done = clock() - state.seconds, config.progress(state.steps, state.seconds)
            if done >= 1:  # so that the policy is the state's, whatever stopped the last save
                self._save()
            with progress_bar(f"Training seed {config.seed}", 1, show) as advance:
                advance(done)
                while done < 1:
                    figures = self._improve(done)
                    state.seconds = self.ranks.number(max(clock() - start, state.seconds + 1e-6))
                    before, done = done, config.progress(state.steps, state.seconds)
                    figures["speed/decisions_per_second"] = speed = state.steps / state.seconds
                    goes_on = self._after_rollout(before, done, figures, callback)
                    advance(done - before, f"{state.steps:,} steps, {speed:,.0f}/s{self.checks.note}")
                    if self.ranks.any(sigterm.is_set()):
                        self._save()
                        raise Terminated
                    if not goes_on:
                        break
        if self.ranks.leads and self.setup.is_unpaid:
            warn("this run saw no reward, so it learnt nothing; train for longer, or at fewer tables")

    def _improve(self, progress: float) -> dict[str, float]:
        setup, state, name = self.setup, self.state, self.config.algo
        setup.begin_rollout(state.steps, progress)
        before = setup.steps
        with torch.enable_grad():
            own: Any = self.algorithm.improve()
        if not isinstance(own, Mapping | None):
            raise TrickgymError(f"improve of the algorithm {name} must return a dict of figures or None, not {own!r}")
        if setup.steps == before:
            raise TrickgymError(
                f"improve of the algorithm {name} made no decisions: it must call its collector's collect"
            )
        figures = setup.mean_figures() | {str(key): torch.as_tensor(value).item() for key, value in (own or {}).items()}
        weights = [own.detach() for network in [self.algorithm.policy, *setup.networks] for own in network.parameters()]
        if not math.isfinite(sum(own.sum(dtype=torch.float32) for own in weights)):
            raise TrickgymError(
                f"the loss is not a number after {state.steps:,} steps. The run keeps its last good checkpoint; "
                f"try a lower {self.config.section}.learning_rate"
            )
        state.steps += (setup.steps - before) * self.ranks.size
        return figures

    def _after_rollout(self, before: float, done: float, figures: dict[str, float], callback: Callback | None) -> bool:
        """Check, log and save, as each is due. Returns whether the callback lets the run go on."""
        state, writer = self.state, self.writer
        is_check, is_snapshot = (int(done * n) > int(before * n) for n in (self.config.checks, self.config.snapshots))
        for network in self.setup.networks if is_check and self.ranks.size > 1 else ():
            for tensor in network.state_dict().values():  # ranks on unlike processors round differently
                tensor.copy_(self.ranks.follow(tensor.contiguous()))
        if writer:
            figures |= self.checks.measure(self.agent()) if is_check else {}
            writer.log(figures)
        if writer and not before and self.config.snapshots > math.ceil(1 / done):
            warn(f"a rollout gives at most one snapshot, so this run will keep fewer than {self.config.snapshots}")
        is_first = not self._saved_at
        self._is_save_due |= is_check or state.steps - self._saved_at >= MOST_STEPS_UNSAVED * self.ranks.size
        if is_first or is_snapshot or done >= 1 or (self._is_save_due and getattr(self.algorithm, "can_save", True)):
            self._save(is_snapshot, is_last=done >= 1)
        answer = None
        if callback and writer:
            make_agent = partial(agent_of, "policy", self.checkpoint(), self.setup.game)
            answer = callback(Event(state.steps, state.seconds, done, figures, make_agent))
        if not self.ranks.any(isinstance(answer, bool | np.bool_) and not answer):
            return True
        if writer:
            writer.log(self.checks.measure(self.agent()))
        self._save()
        return False

    def _save(self, is_snapshot: bool = False, is_last: bool = True) -> None:
        self.state.keep(self.algorithm, self.ranks)
        if self.writer:
            self.writer.save(self.checkpoint(), getattr(self.algorithm, "extra_files", dict)(), is_snapshot, is_last)
        self._saved_at, self._is_save_due = self.state.steps, False
