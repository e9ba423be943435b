"""Starting and resuming a training run."""

import os
import shlex
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from trickgym.agents.loading import POLICY_FILE, AgentLike
from trickgym.support import files
from trickgym.support.errors import TrickgymError, check_flag
from trickgym_training.runs.config import Config
from trickgym_training.runs.loop import RunWriter, Algorithm, run_loop
from trickgym_training.runs.folder import STATE_FILE, claim, new_folder, read_state
from trickgym_training.algorithms.ppo import Learner
from trickgym_training.common.ranks import Ranks, join
from trickgym_training.runs.recipes import Recipe, load_config, resumed_config, starting_checkpoint, with_starting_shape
from trickgym_training.runs.state import RunState


@dataclass(frozen=True)
class Run:
    """A finished run. `steps` counts the decisions that the network made, which leaves out forced moves."""

    folder: Path
    config: Config
    steps: int
    seconds: float
    curve: list[tuple[int, float]]  # steps, and points a deal against rule or the exploited agent

    @property
    def policy(self) -> Path:
        return self.folder / POLICY_FILE


def train(
    recipe: Recipe,
    *,
    out: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    resume: bool = False,
    device: str = "cpu",
    progress: bool = True,
    **changes: Any,
) -> Run:
    """Train a policy by self-play, and leave `policy.safetensors` and TensorBoard logs in the folder `out`.

    `recipe` is a game's name, a TOML file or a `Config`. `changes` are keys of the config, such as `minutes`,
    `steps` and `seed`, or rule options. The clock starts once the engine is compiled.

    With `resume`, the run in `out` carries on from its last save; `recipe` may then be that folder itself.
    """
    if check_flag("resume", resume) & check_flag("overwrite", overwrite):
        raise TrickgymError("give resume or overwrite, not both")
    with join(device) as ranks:
        if not resume:
            state = RunState(with_starting_shape(load_config(recipe, **changes)))
            return fit(state, _make_learner(state, ranks), ranks, out, overwrite, progress)
        if out is None and not isinstance(recipe, Config) and ranks.number(files.as_path(recipe).is_dir()):
            out, recipe = recipe, ""
        if out is None:
            given = "" if isinstance(recipe, Config) else f" ({recipe} is not a folder)"
            raise TrickgymError(f"say which run to resume: give its folder, as --out or in place of the game{given}")
        folder = files.as_path(out)
        state = RunState.from_bytes(ranks.data(read_state(folder) if ranks.leads else b""), folder / STATE_FILE)
        state.config = resumed_config(state.config, recipe, changes)
        return fit(state, _make_learner(state, ranks), ranks, folder, True, progress)


def _make_learner(state: RunState, ranks: Ranks) -> Algorithm:
    config = state.config
    weights = starting_checkpoint(config).weights if config.start_from and not state.tensors else None
    if config.algo == "sb3":
        from trickgym_training.sb3.self_play import SelfPlay  # an optional extra

        return SelfPlay(config, ranks, weights)
    return Learner(config, ranks, weights)


def fit(
    state: RunState,
    learner: Algorithm,
    ranks: Ranks,
    out: str | os.PathLike[str] | None,
    may_hold_a_run: bool,
    progress: bool,
    frozen: AgentLike | None = None,
) -> Run:
    """Run a learner from `state` to its config's limit, scoring it against `rule` on the way.

    An exploiter is scored against its `frozen` agent instead. No config names that, so its run keeps no state.
    """
    if state.tensors:
        state.restore(learner.tensors())
    name = os.fsencode(files.as_path(new_folder(state.config.rules.name) if out is None and ranks.leads else out or ""))
    folder = Path(os.fsdecode(ranks.data(name)))
    with claim(folder, may_hold_a_run) if ranks.leads else nullcontext():
        writer = RunWriter(folder, learner, state, frozen) if ranks.leads else None
        try:
            run_loop(learner, state, ranks, writer, progress and ranks.leads)
        except KeyboardInterrupt as interrupt:
            if ranks.leads and frozen is None and (folder / STATE_FILE).exists():
                command = f"trickgym train {shlex.quote(str(folder))} --resume"
                command += "" if ranks.device.type == "cpu" else f" --device {ranks.device.type}"
                interrupt.add_note(f"Carry on{' under torchrun' if ranks.size > 1 else ''} with: {command}")
            raise
    return Run(folder, state.config, state.steps, state.seconds, state.curve)
