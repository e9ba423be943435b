"""A training run: its folder and its course."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import torch

import trickgym
from trickgym.agents.checkpoint import Checkpoint
from trickgym.agents.loading import POLICY_FILE, AgentLike
from trickgym.agents.policy import PolicyAgent
from trickgym.support import files
from trickgym.support.errors import TrickgymError
from trickgym.support.progress import progress_bar
from trickgym_training.config import Config, load_config
from trickgym_training.log import Log
from trickgym_training.ppo import Learner

CHECKS = 20  # how often in a run the policy is saved, and scored against `rule`
CHECK_DEALS = 500
CHECK_SEED = 2**40  # far from the seeds that people evaluate with


class Learns(Protocol):
    """What a run needs of an algorithm."""

    game: trickgym.Game

    @property
    def steps(self) -> int: ...

    def warm_up(self) -> None: ...

    def improve(self, progress: float) -> dict[str, float]:
        """One rollout and its updates, `progress` of the way through the run. Returns figures to log."""

    def checkpoint(self) -> Checkpoint: ...

    def save_extras(self, folder: Path) -> None: ...


@dataclass(frozen=True)
class Run:
    """A finished run. `steps` counts the decisions that the network made, which leaves out forced moves."""

    folder: Path
    config: Config
    steps: int
    seconds: float
    curve: list[tuple[int, float]]  # steps, and points a deal against the yardstick

    @property
    def policy(self) -> Path:
        return self.folder / POLICY_FILE


def train(
    recipe: str | os.PathLike[str] | Config,
    *,
    out: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    progress: bool = True,
    **changes: Any,
) -> Run:
    """Train a policy by self-play, and leave `policy.safetensors` and TensorBoard logs in the folder `out`.

    `recipe` is a game's name, a TOML file or a `Config`. `changes` are keys of the config, such as `minutes`,
    `steps` and `seed`, or rule options. The clock starts once the engine is compiled.
    """
    config = load_config(recipe, **changes)
    return fit(config, _make_learner, "rule", out, overwrite, progress)


def _make_learner(config: Config) -> Learns:
    if config.algo == "sb3":
        from trickgym_training.sb3.self_play import SelfPlay  # an optional extra

        return SelfPlay(config)
    return Learner(config)


def fit(
    config: Config,
    make_learner: Callable[[Config], Learns],
    yardstick: AgentLike,
    out: str | os.PathLike[str] | None,
    overwrite: bool,
    progress: bool,
) -> Run:
    """Run a learner to the config's limit, scoring it against `yardstick` on the way."""
    folder = choose_folder(out, config.rules.name, overwrite)
    with one_torch_thread():
        with progress_bar("Compiling", None, progress):
            learner = make_learner(config)
            learner.warm_up()
            score = _score(learner, yardstick)
        with Log(folder) as log, progress_bar(f"Training seed {config.seed}", 1, progress) as advance:
            log.score(0, score)
            start, done, seconds = time.perf_counter(), 0.0, 0.0
            while done < 1:
                figures = learner.improve(done)
                seconds, before = time.perf_counter() - start, done
                done, speed = config.progress(learner.steps, seconds), learner.steps / seconds
                log.figures(learner.steps, figures | {"speed/decisions_per_second": speed})
                if int(done * CHECKS) > int(before * CHECKS):
                    learner.checkpoint().save(folder / POLICY_FILE)
                    learner.save_extras(folder)
                    log.score(learner.steps, score := _score(learner, yardstick))
                advance(
                    done - before,
                    f"{learner.steps:,} steps, {speed:,.0f}/s, {score.mean:+.2f} against {score.opponent}",
                )
    return Run(folder, config, learner.steps, seconds, log.curve)


def _score(learner: Learns, yardstick: AgentLike) -> trickgym.Result:
    agent = PolicyAgent("policy", learner.checkpoint(), learner.game)
    return trickgym.evaluate(learner.game, agent, yardstick, deals=CHECK_DEALS, seed=CHECK_SEED + learner.steps)


def choose_folder(out: str | os.PathLike[str] | None, name: str, overwrite: bool) -> Path:
    """A folder to write a run to, which holds no other run unless `overwrite`."""
    folder = Path("runs", f"{name}-{time.strftime('%Y%m%d-%H%M%S')}") if out is None else files.as_path(out)
    if (folder / POLICY_FILE).exists() and not overwrite:
        raise TrickgymError(
            f"{folder} already holds a run; choose another folder, or pass overwrite=True (--overwrite)"
        )
    return folder


@contextmanager
def one_torch_thread() -> Iterator[None]:
    """The learner has threads of its own, and torch's would only compete with them."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)
