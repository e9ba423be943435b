"""OpenSpiel's bots as agents."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from trickgym.agents.base import BatchAgent
from trickgym.agents.native.games import NativeGame, native_game, openspiel
from trickgym.agents.sampling import one_hot
from trickgym.core.batch import Batch
from trickgym.core.game import Game
from trickgym.engine.rng import Stream, seeds
from trickgym.engine.state import Row
from trickgym.support.arrays import Floats, Ints, Rows
from trickgym.support.errors import AgentError, TrickgymError, as_action, blaming

WORLDS_AT_ONCE = 128


class NativeAgent(BatchAgent):
    """For each move it makes a new bot, and shows it a world that is sampled from the observation alone."""

    history = deterministic = True

    def __init__(self, make_bot: Callable[..., Any], game: Game, seed: int | None) -> None:
        native, self.make_bot = native_game(game), make_bot
        super().__init__(type(self._new_bot(native, 0, 0)).__name__, game, seed)

    def for_game(self, game: Game, seed: int | None) -> "NativeAgent":
        native_game(game)
        return super().for_game(game, seed)

    def prefer(self, observations: Rows, masks: Rows) -> Floats:
        return one_hot(self.choose(observations, masks), masks)

    def choose(self, observations: Rows, masks: Rows) -> Ints:
        self.check_history(observations)
        actions = masks.argmax(axis=1)
        for row in np.flatnonzero(masks.sum(axis=1) > 1):
            actions[row] = self._move(observations[row], masks[row])
        return actions

    def _move(self, observation: Row, mask: Row) -> int:
        world = self._worlds(observation, 1)
        if world.states["turn"][0] != 0 or world.states["over"][0]:
            raise TrickgymError("the action mask has moves, but this observation is not of the seat to move")
        native = native_game(world.game)
        state = next(native.states_for_bot(world.states))
        player = native.seats_for_bot(world.states)[0]
        legal = {native.actions[action]: action for action in np.flatnonzero(mask).tolist() if action in native.actions}
        if state.current_player() != player or not legal.keys() & state.legal_actions():
            raise self.game.impossible("this observation with its history and its mask")
        bot = self._new_bot(native, self._seed(), player)
        try:
            with _in_our_worlds(bot, native, self._endless_states(native, observation)):
                chosen = _ask(bot, state.clone())
        except Exception as error:
            raise AgentError(f"the bot {self.name} raised {type(error).__name__}: {error}\n\n{state}") from error
        if as_action(chosen) not in legal:
            raise AgentError(f"the bot {self.name} chose {chosen!r}; its legal actions are {sorted(legal)}\n\n{state}")
        return legal[as_action(chosen)]

    def _seed(self) -> int:
        self.rng = seeds(int(self.rng[0]), Stream.AGENTS)
        return int(self.rng[0]) >> 33  # C++ takes a signed 32-bit seed

    def _worlds(self, observation: Row, count: int) -> Batch[Game]:
        return self.game.sample_worlds(observation, count, self._seed())

    def _endless_states(self, native: NativeGame, observation: Row) -> Iterator[Any]:
        while True:
            yield from native.states_for_bot(self._worlds(observation, WORLDS_AT_ONCE).states)

    def _new_bot(self, native: NativeGame, seed: int, player: int) -> Any:
        with blaming("the function that makes the bot"):
            asked = {"player": player} if "player" in inspect.signature(self.make_bot).parameters else {}
            bot = self.make_bot(native.game, seed, **asked)
        if not hasattr(bot, "step"):
            raise TrickgymError(f"the function must return an OpenSpiel bot, which has a step method, not {bot!r}")
        if isinstance(bot, openspiel().ISMCTSBot):
            if native.counterpart.name == "spades":
                raise TrickgymError("pyspiel.ISMCTSBot must resample, which OpenSpiel's spades cannot; use ismcts:N")
            if native.game.get_parameters().get("allow_lone_defender"):
                raise TrickgymError("pyspiel.ISMCTSBot makes illegal moves with allow_lone_defender=True; use ismcts:N")
        return bot


@contextmanager
def _in_our_worlds(bot: Any, native: NativeGame, states: Iterator[Any]) -> Iterator[None]:
    """Let a Python `ISMCTSBot` that has no sampler of its own search `states`, with keys that tell them apart."""
    if getattr(bot, "_resampler_cb", True) is not None:
        yield
        return
    key, omitted = bot.get_state_key, native.counterpart.omitted
    bot.get_state_key = lambda state: (key(state), *(getattr(state, method)() for method in omitted))
    bot.set_resampler(lambda state, player: next(states))
    try:
        yield
    finally:
        del bot.get_state_key
        bot.set_resampler(None)


def _ask(bot: Any, state: Any) -> Any:
    """The bot's move. It first learns of the position by its own `restart_at`, or else by being told every move."""
    base = openspiel().Bot
    if getattr(type(bot), "restart_at", base.restart_at) is not base.restart_at:
        bot.restart_at(state.clone())
    elif hasattr(bot, "inform_action"):
        bot.restart()
        earlier = state.get_game().new_initial_state()
        for action in state.history():
            if earlier.current_player() == state.current_player() and bot.provides_force_action():
                bot.force_action(earlier, action)
            else:
                bot.inform_action(earlier, earlier.current_player(), action)
            earlier = earlier.child(action)
    if type(bot) is base and bot.provides_policy() and not bot.get_policy(state):  # its step would crash the process
        raise TrickgymError(f"it is not made for player {state.current_player()}; let its function take `player`")
    return bot.step(state)
