"""A training run: its folder, its schedule and its logs."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch.utils.tensorboard import SummaryWriter

import trickgym
from trickgym.agents.loading import POLICY_FILE
from trickgym.agents.policy import PolicyAgent
from trickgym.support.errors import TrickgymError
from trickgym.support.progress import progress_bar
from trickgym_training.config import Config, load_config
from trickgym_training.ppo import Learner

CHECKS = 20  # how often in a run the policy is saved, and scored against `rule`
CHECK_DEALS = 500
CHECK_SEED = 2**40  # far from the seeds that people evaluate with


@dataclass(frozen=True)
class Run:
    """A finished run. `steps` counts the decisions that the network made, which leaves out forced moves."""

    folder: Path
    config: Config
    steps: int
    seconds: float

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
    folder = claim_folder(out, config.rules.name, overwrite)
    with (
        one_torch_thread(),
        SummaryWriter(str(folder)) as log,
        progress_bar("Training", 1, progress) as advance,
    ):
        learner = Learner(config)
        learner.warm_up()
        score = _check(learner, log)
        start, done, seconds = time.perf_counter(), 0.0, 0.0
        while done < 1:
            figures = learner.improve(done)
            seconds, before = time.perf_counter() - start, done
            done = config.progress(learner.steps, seconds)
            for name, value in {**figures, "speed/decisions_per_second": learner.steps / seconds}.items():
                log.add_scalar(name, value, learner.steps)
            if int(done * CHECKS) > int(before * CHECKS):
                learner.checkpoint().save(folder / POLICY_FILE)
                score = _check(learner, log)
            advance(
                done - before,
                f"{learner.steps:,} steps, {learner.steps / seconds:,.0f}/s, {score.mean:+.2f} against rule",
            )
    return Run(folder, config, learner.steps, seconds)


def _check(learner: Learner, log: SummaryWriter) -> trickgym.Result:
    agent = PolicyAgent("policy", learner.checkpoint(), learner.game)
    result = trickgym.evaluate(learner.game, agent, "rule", deals=CHECK_DEALS, seed=CHECK_SEED + learner.steps)
    log.add_scalar("score/against_rule", result.mean, learner.steps)
    for name, (total, number) in result.style.items():
        if number:
            log.add_scalar(f"style/{name.replace(' ', '_')}", total / number, learner.steps)
    return result


def claim_folder(out: str | os.PathLike[str] | None, name: str, overwrite: bool) -> Path:
    """A folder to write a run to, which holds no other run unless `overwrite`."""
    folder = Path("runs", f"{name}-{time.strftime('%Y%m%d-%H%M%S')}") if out is None else Path(out).expanduser()
    if (folder / POLICY_FILE).exists() and not overwrite:
        raise TrickgymError(
            f"{folder} already holds a run; choose another folder, or pass overwrite=True (--overwrite)"
        )
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for log in folder.glob("events.out.tfevents.*") if overwrite else ():
            log.unlink()
    except OSError as error:
        raise TrickgymError(f"cannot use the folder {folder}: {error.strerror}") from error
    if not os.access(folder, os.W_OK):
        raise TrickgymError(f"cannot write to the folder {folder}")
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
