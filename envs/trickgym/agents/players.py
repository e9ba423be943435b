"""Any agent, seated at many tables."""

from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from trickgym.agents.base import Agent, BatchAgent
from trickgym.agents.baselines import RuleAgent
from trickgym.agents.loading import AgentError, AgentLike, Factory, name_of, resolve
from trickgym.core.batch import Batch
from trickgym.core.game import Game
from trickgym.core.table import Table
from trickgym.engine.rng import Stream, generator
from trickgym.render.text import render_position
from trickgym.support.arrays import Floats, Ints, Rows, States, as_array
from trickgym.support.errors import as_action, blaming
from trickgym.support.threads import lock_for

_ONLY = np.zeros(1, np.int64)


def _position(table: Table) -> tuple[Rows, Rows]:
    seen = table.observe(table.turn)
    return seen["observation"][None], seen["action_mask"][None]


class _MoveError(Exception):
    """An agent failed at `row` of a call."""

    def __init__(self, row: int, cause: str) -> None:
        super().__init__(cause)
        self.row = row


class Player:
    """Asks an agent for moves in whichever way it offers them, and checks them.

    A factory's agents may keep memory, so each seat of each game gets its own. If they have `act_batch`,
    they serve many tables by design, and one is enough.
    """

    def __init__(
        self, agent: AgentLike, game: Game, seed: int | None, *, threads: int | None = None, **loading: bool
    ) -> None:
        self.game = game
        found = resolve(agent, game, seed, **loading)
        self.name = agent if isinstance(agent, str) and ":" in agent and not hasattr(found, "name") else name_of(found)
        self._agent: Any = found(seed) if isinstance(found, Factory) else found
        self._factory = found if isinstance(found, Factory) and not hasattr(self._agent, "act_batch") else None
        # What tells this agent from all others, in this process or a later one; None if nothing does.
        self.fingerprint: str | None = getattr(self._agent, "fingerprint", None)
        marks = [agent if isinstance(agent, str) else None, self.fingerprint]
        self.identity = marks if any(marks) else None
        self.is_rule_bot = type(self._agent) is RuleAgent
        symmetry = self._agent.suit_symmetry if isinstance(self._agent, BatchAgent) else "none"
        self.treats_suits_alike, self.is_symmetric = symmetry != "none", symmetry == "full"
        self.history = bool(getattr(self._agent, "history", False))
        if threads and isinstance(self._agent, BatchAgent):
            self._agent.threads = threads
        self.runs_alone = False
        self._instances: dict[int, dict[int, Agent]] = {}
        self.reseed(seed)

    def _lock(self) -> AbstractContextManager[object]:
        """A user's agent may not expect threads. One that `runs_alone` also waits for others that do."""
        return lock_for(Player if self.runs_alone else self._agent)

    def reseed(self, seed: int | None) -> None:
        self._rng = generator(seed, Stream.AGENTS)
        if seed is not None:
            self._reseed(self._agent, seed)

    def _reseed(self, agent: Any, seed: int) -> Agent:
        try:
            if hasattr(agent, "reseed"):
                agent.reseed(seed)
        except Exception as error:
            raise AgentError(
                f"the agent {self.name} raised {type(error).__name__} in reseed({seed}): {error}"
            ) from error
        return agent

    def forget(self, tables: Ints) -> None:
        """New games start at `tables`."""
        for table in tables.tolist() if self._instances else ():
            self._instances.pop(table, None)

    def move(self, table: Table) -> int:
        """A legal action at a single table."""
        return int(self.choose(table.states, _ONLY, *_position(table), None)[0])

    def probabilities(self, table: Table) -> Floats:
        """How likely each action is at a single table. An agent that does not say gets 1 for its move."""
        if isinstance(self._agent, BatchAgent):
            observations, masks = _position(table)
            return self._agent.prefer(self._seen(table.states, _ONLY, observations), masks)[0]
        return np.eye(self.game.num_actions)[self.move(table)]

    def weigh(self, states: States, observations: Rows, masks: Rows) -> Floats:
        """How likely each action is in some unrelated positions. An agent that does not say gets 1 for its move."""
        if isinstance(self._agent, BatchAgent):
            return self._agent.probabilities_batch(observations, masks)
        if not hasattr(self._agent, "probabilities_batch"):
            self._factory = None  # the positions are of no one game, so one instance serves them all
            return np.eye(masks.shape[1])[self.choose(states, np.arange(len(states)), observations, masks, None)]
        with self._lock(), blaming(f"probabilities_batch of the agent {self.name}"):
            found = as_array("its result", self._agent.probabilities_batch(observations.copy(), masks.copy())).astype(
                float
            )
        is_sound = found.shape == masks.shape and (found >= 0).all()
        if not is_sound or not np.allclose([found.sum(axis=1), (found * masks).sum(axis=1)], 1, atol=1e-4):
            raise AgentError(
                f"probabilities_batch of the agent {self.name} must return an array of shape {masks.shape}, "
                "whose rows add up to 1 over the legal actions and are 0 elsewhere"
            )
        return found * masks / (found * masks).sum(axis=1, keepdims=True)

    def _seen(self, states: States, tables: Ints, observations: Rows) -> Rows:
        """The observations with a history, or without, as the agent wants them."""
        if not self.history:
            return np.ascontiguousarray(observations[:, : self.game.observation_size])
        if observations.shape[1] == self.game.observation_size:
            return Batch(self.game, states[tables], history=True).observe().observation
        return observations

    def choose(self, states: States, tables: Ints, observations: Rows, masks: Rows, seed: int | None) -> Ints:
        """A legal action at each of `tables`. The states and the match's `seed` are not shown to the agent."""
        observations = self._seen(states, tables, observations)
        if isinstance(self._agent, BatchAgent):  # always legal, and safe on any thread
            return self._agent.choose(observations, masks)
        try:
            with self._lock():
                return self._choose(states, tables, observations, masks)
        except _MoveError as error:
            state = states.view(np.recarray)[tables[error.row]]
            where = f"seed {seed}, " * (seed is not None) + f"seat {state.turn}, move {state.moves + 1}"
            message = f"the agent {self.name} failed ({where}): {error}\n\n{render_position(self.game, state)}"
            raise AgentError(message) from error.__cause__

    def _choose(self, states: States, tables: Ints, observations: Rows, masks: Rows) -> Ints:
        if not hasattr(self._agent, "act_batch"):
            agents = map(self._instance, tables.tolist(), states["turn"][tables].tolist())
            return np.array([self._act(agent, observations, masks, row) for row, agent in enumerate(agents)])
        actions = self._act_batch(observations, masks)
        legal = (actions >= 0) & (actions < masks.shape[1])
        legal &= masks[np.arange(len(masks)), actions * legal] != 0
        if not legal.all():
            row = int(legal.argmin())
            raise self._illegal(actions[row].item(), masks, row)
        return actions

    def _instance(self, table: int, seat: int) -> Agent:
        if self._factory is None:
            return self._agent
        seats = self._instances.setdefault(table, {})
        if seat not in seats:
            seed = int(self._rng.integers(2**31))
            seats[seat] = self._reseed(self._factory(seed), seed)
        return seats[seat]

    def _act(self, agent: Agent, observations: Rows, masks: Rows, row: int) -> int:
        try:
            action = agent.act({"observation": observations[row].copy(), "action_mask": masks[row].copy()})
        except Exception as error:
            raise _MoveError(row, f"it raised {type(error).__name__}: {error}") from error
        number = as_action(action)
        if not 0 <= number < masks.shape[1] or not masks[row, number]:
            raise self._illegal(action, masks, row)
        return number

    def _act_batch(self, observations: Rows, masks: Rows) -> Ints:
        try:
            actions = as_array("its result", self._agent.act_batch(observations, masks.copy()))
        except Exception as error:
            row = next((row for row in range(len(masks)) if self._fails(observations[[row]], masks[[row]])), 0)
            raise _MoveError(row, f"it raised {type(error).__name__}: {error}") from error
        if actions.shape != (len(masks),) or actions.dtype.kind not in "iu":
            raise _MoveError(
                0, f"act_batch must return {len(masks)} whole numbers, not {actions.dtype} {actions.shape}"
            )
        return actions.astype(np.int64, copy=False)

    def _fails(self, observations: Rows, masks: Rows) -> bool:
        try:
            self._agent.act_batch(observations, masks)
        except Exception:
            return True
        return False

    def _illegal(self, action: object, masks: Rows, row: int) -> _MoveError:
        return _MoveError(row, str(self.game.illegal(action, masks[row], "it")))
