"""A game between agents and at most one person, a move at a time."""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np

from trickgym import Game, IllegalActionError, Record, TrickgymError
from trickgym.agents import registry
from trickgym.agents.loading import AgentLike
from trickgym.agents.players import Player
from trickgym.core.table import Table
from trickgym.engine.rng import Stream, seeds
from trickgym.engine.state import GameState
from trickgym.records.notation import parse_move

YOU = "you"
Ranking = list[tuple[int, float]]  # legal actions and their probabilities, likeliest first
Waiting = Literal["you", "agent", "deal", "over"]


def best_agent(game: Game) -> str:
    """The strongest built-in agent under these rules."""
    return registry.names(game)[0]


def rank_moves(player: Player, table: Table) -> Ranking:
    probabilities, legal = player.probabilities(table), np.flatnonzero(table.observe(table.turn)["action_mask"])
    return sorted(((action, float(probabilities[action])) for action in legal.tolist()), key=lambda pair: -pair[1])


class Session:
    """`seats` has an agent for each seat, or None for the person's. Play pauses after each deal."""

    def __init__(
        self,
        game: Game,
        seats: Sequence[AgentLike | None],
        adviser: AgentLike,
        seed: int | None,
        loading: Mapping[str, bool],
    ) -> None:
        if len(seats) != game.players:
            raise TrickgymError(f"this table has {game.players} seats, not {len(seats)}")
        people = [seat for seat, agent in enumerate(seats) if agent is None]
        if len(people) > 1:
            raise TrickgymError("a table takes at most one person; agents hold the other seats")
        *own_seeds, adviser_seed = (seeds(seed, Stream.AGENTS, game.players + 1) >> 32).tolist()
        self.players = {
            seat: Player(agent, game, own_seeds[seat], **loading)
            for seat, agent in enumerate(seats)
            if agent is not None
        }
        self.adviser = Player(adviser, game, adviser_seed, **loading)
        self.names = [self.players[seat].name if seat in self.players else YOU for seat in range(game.players)]
        self.game, self.you = game, people[0] if people else None
        self.table = Table(game)
        self.table.reset(seed)
        self.version = 0  # counts every change, so that a stale or doubled request can be told
        self._paused = False
        self._hint: Ranking = []

    @property
    def shown(self) -> GameState:
        """The position on show: while play pauses, the deal that has just ended."""
        return self.table.deals[-1] if self._paused else self.table.state

    @property
    def waiting(self) -> Waiting:
        if self._paused:
            return "over" if self.table.over else "deal"
        return "you" if self.table.turn == self.you else "agent"

    def move(self, move: object) -> int:
        """Make the person's move, and return it as an action."""
        self._expect("you")
        return self._make(parse_move(self.table, move))

    def advance(self) -> int | None:
        """Let the agent to move make its move, and return it; or go on to the next deal."""
        self._expect("agent", "deal")
        if not self._paused:
            return self._make(self.players[self.table.turn].move(self.table))
        self._paused, self.version = False, self.version + 1
        return None

    def hint(self) -> Ranking:
        """What the adviser thinks of the person's moves, or in a game of agents, of anybody's."""
        self._expect("agent" if self.you is None else "you")
        self._hint = self._hint or rank_moves(self.adviser, self.table)
        return self._hint

    def record(self, finished_only: bool = False) -> Record:
        return Record.of(self.table, self.names, finished_only or self._paused)

    def _make(self, action: int) -> int:
        self._paused = self.table.step(action) is not None
        self.version, self._hint = self.version + 1, []
        return action

    def _expect(self, *allowed: Waiting) -> None:
        if self.waiting not in allowed:
            now = {"you": "it is your turn", "agent": f"it is player {self.table.turn}'s turn"}
            raise IllegalActionError(
                now.get(self.waiting) or f"the {'game' if self.waiting == 'over' else 'deal'} is over"
            )
