"""Whether a model met the game as an agent will, or through wrappers that changed it."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import gymnasium
import numpy as np
from sb3_contrib import MaskablePPO
from stable_baselines3.common import vec_env

from trickgym import Game, TrickgymError
from trickgym_training.sb3.policy import game_of

HARMLESS = (
    vec_env.VecMonitor,
    vec_env.VecCheckNan,
    vec_env.VecVideoRecorder,
    vec_env.VecNormalize,
    gymnasium.wrappers.FlattenObservation,
)
CHECKED_TABLES = 16


def layers_of(model: MaskablePPO) -> Iterator[Any]:
    """The model's environment and all that it wraps, outermost first."""
    env: Any = model.get_env()
    while isinstance(env, vec_env.VecEnvWrapper):
        yield env
        env = env.venv
    for own in getattr(env, "envs", ()):
        while isinstance(own, gymnasium.Wrapper):
            yield own
            own = own.env


def how_it_sees(model: MaskablePPO) -> tuple[Game, bool, vec_env.VecNormalize | None]:
    """The model's game, whether it reads the history, and what normalises its observations. Other changes are refused.

    Wrappers are judged by what the model saw last, which a saved model keeps too. Without that, they go by their kind.
    """
    layers = list(layers_of(model))
    normalisers = [own for own in layers if isinstance(own, vec_env.VecNormalize) and own.norm_obs]
    unknown = [
        own
        for own in layers
        if isinstance(own, vec_env.VecEnvWrapper | gymnasium.ObservationWrapper) and not isinstance(own, HARMLESS)
    ]
    if changing := [own for own in layers if _changes_actions(own)] + normalisers[1:]:
        raise _refusal(changing, "changes its actions, or normalises a second time")
    try:
        game, history = game_of(model.observation_space, model.action_space)
    except TrickgymError as error:
        raise _refusal(unknown, f"changes the spaces: {error}") from error
    last: Any = model._last_original_obs if normalisers else model._last_obs
    was_normalised = model._last_original_obs is not None and not any(
        isinstance(own, vec_env.VecNormalize) for own in layers
    )
    if was_normalised and (last is None or not _are_real(game, last)):
        raise TrickgymError(
            "the model was trained under VecNormalize, whose statistics are not saved with it. Load it with its "
            "VecNormalize environment, and use as_agent"
            + ". If only its rewards were normalised, you may also load it with no environment"
            * (last is None)
        )
    outer = [own for own in unknown if normalisers and layers.index(own) < layers.index(normalisers[0])]
    if outer and (last is None or not np.array_equal(normalisers[0].normalize_obs(last), model._last_obs)):  # type: ignore[arg-type]
        raise _refusal(outer, "may change its observations")
    if unknown if last is None else not _are_real(game, last):
        raise _refusal(
            unknown or layers, "changes its observations" if last is not None else "may change its observations"
        )
    return game, history, normalisers[0] if normalisers else None


def _changes_actions(layer: Any) -> bool:
    """A wrapper that moves the actions about has to move their masks too."""
    if isinstance(layer, gymnasium.ActionWrapper):
        return True
    if isinstance(layer, HARMLESS):
        return False
    with suppress(TrickgymError, AttributeError):  # there are no masks before the first reset, or in other games
        if isinstance(layer, gymnasium.Wrapper):
            return not np.array_equal(*(own.get_wrapper_attr("action_masks")() for own in (layer, layer.env)))
        return not np.array_equal(layer.env_method("action_masks"), layer.venv.env_method("action_masks"))
    return False


def _are_real(game: Game, observations: np.ndarray) -> bool:
    try:
        return all(game.sample_worlds(row, 1, 0) for row in observations[:CHECKED_TABLES])
    except TrickgymError:
        return False


def _refusal(suspects: list[Any], cause: str) -> TrickgymError:
    names = " or ".join(dict.fromkeys(type(own).__name__ for own in suspects)) or "a wrapper"
    return TrickgymError(f"the model would not play as it was trained, because {names} {cause}")
