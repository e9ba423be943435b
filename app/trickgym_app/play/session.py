"""A game between agents and at most one person, a move at a time."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

from trickgym import Game, IllegalActionError, Record, TrickgymError
from trickgym.agents import registry
from trickgym.agents.loading import AgentLike
from trickgym.agents.players import Player
from trickgym.core.table import Table
from trickgym.engine.rng import Stream, seeds
from trickgym.engine.state import GameState
from trickgym.records.notation import parse_move
from trickgym_app.play.coach import Advice, Ranking, rank_moves
from trickgym_app.play.history import deal_of, positions
from trickgym_app.play.words import tell_move

YOU = "you"
Waiting = Literal["you", "agent", "deal", "over"]


class Moment(NamedTuple):
    """A position, and what has been told of its deal up to there."""

    state: GameState
    scored: bool
    log: list[str]


def best_agent(game: Game) -> str:
    """The strongest built-in agent under these rules."""
    return registry.names(game)[0]


def usual_adviser(game: Game) -> str:
    """The strongest agent but `expert`, which takes a search for each move and says nothing of the others."""
    return next(name for name in registry.names(game) if name != "expert")


def _as_opponent(agent: AgentLike, game: Game) -> Game:
    """The game that an agent is loaded for. In a race to a target, a built-in one plays for first place."""
    races = "target" in game.options and isinstance(agent, str) and registry.find(agent)
    return game.replace(reward="win") if races else game


class Session:
    """`seats` has an agent for each seat, or None for the person's. Play stops after each deal, to show its result."""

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
            seat: Player(agent, _as_opponent(agent, game), own_seeds[seat], **loading)
            for seat, agent in enumerate(seats)
            if agent is not None
        }
        self.adviser, self.chosen_adviser = Player(adviser, game, adviser_seed, **loading), adviser
        self.names = [self.players[seat].name if seat in self.players else YOU for seat in range(game.players)]
        self.game, self.you = game, people[0] if people else None
        self.table = Table(game)
        self.table.reset(seed)
        self.version = 0  # counts every change, so that a stale or doubled request can be told
        self.paused = False  # whether those who watch have stopped the game
        self.log: list[str] = []  # of the deal on show
        self._scored = False
        self._ranking: Ranking | None = None

    @property
    def shown(self) -> GameState:
        """The position on show: after a deal's last move, the deal that has just ended."""
        return self.table.deals[-1] if self._scored else self.table.state

    @property
    def waiting(self) -> Waiting:
        if self._scored:
            return "over" if self.table.over else "deal"
        return "you" if self.table.turn == self.you else "agent"

    @property
    def steps(self) -> int:
        """How many positions were on show before this one."""
        finished = int(self.table.finished["moves"].sum()) + len(self.table.finished)
        return finished - 1 if self._scored else finished + int(self.table.state.moves)

    def moment(self, back: int = 0) -> Moment:
        """What is on show, or what was `back` steps ago."""
        if not back:
            return Moment(self.shown, self._scored, self.log)
        index, place = 0, self.steps - back
        while place > (moves := len(deal_of(self.table, index).moves)):
            index, place = index + 1, place - moves - 1
        states = [table.state for table in positions(self.table, index)[: place + 1]]
        log = [line for before, after in pairwise(states) for line in tell_move(self.game, before, after, self.you)]
        return Moment(states[-1], bool(states[-1].deals > index), log)

    def move(self, move: object) -> list[str]:
        """Make the person's move, and tell it."""
        self._expect("you")
        return self._make(parse_move(self.table, move))

    def advance(self) -> list[str]:
        """Let the agent to move make its move, and tell it; or go on to the next deal."""
        self._expect("agent", "deal")
        if not self._scored:
            return self._make(self.players[self.table.turn].move(self.table))
        self._scored, self.log, self.version = False, [], self.version + 1
        return []

    def pause(self, paused: bool) -> None:
        if self.you is not None:
            raise TrickgymError("only a game that you watch can be paused; this one waits for your moves")
        self.paused, self.version = paused, self.version + 1

    def ask_adviser(self) -> tuple[str, Ranking, Table]:
        """What `Advice.of` takes. The table is a copy, so the game may go on while the coach thinks."""
        self._expect("agent" if self.you is None else "you")
        self._ranking = self._ranking or rank_moves(self.adviser, self.table)
        return self.adviser.name, self._ranking, self.table.at(self.table.states)

    def hint(self) -> Advice:
        """What the adviser and the coach think of the person's moves, or in a game of agents, of anybody's."""
        return Advice.of(*self.ask_adviser())

    def record(self, finished_only: bool = False) -> Record:
        return Record.of(self.table, self.names, finished_only or self._scored)

    def _make(self, action: int) -> list[str]:
        before = self.table.at(self.table.states).state
        self._scored = self.table.step(action) is not None
        told = tell_move(self.game, before, self.shown, self.you)
        self.version, self.log, self._ranking = self.version + 1, self.log + told, None
        return told

    def _expect(self, *allowed: Waiting) -> None:
        if self.waiting not in allowed:
            now = {"you": "it is your turn", "agent": f"it is player {self.table.turn}'s turn"}
            raise IllegalActionError(
                now.get(self.waiting) or f"the {'game' if self.waiting == 'over' else 'deal'} is over"
            )
