"""A record beside an agent's opinion of each move."""

from collections.abc import Mapping
from typing import NamedTuple

from trickgym import Record
from trickgym.agents.loading import AgentLike
from trickgym.agents.players import Player
from trickgym.core.table import Table
from trickgym_app.play.coach import Advice, Ranking, rank_moves
from trickgym_app.play.history import first_number, positions
from trickgym_app.play.session import YOU


class Frame(NamedTuple):
    """A position, and the move that was made in it. A deal's last frame has none."""

    table: Table
    number: int  # of the move, in the whole record, from 1
    action: int | None
    agent: str
    ranking: Ranking

    @property
    def chance(self) -> float:
        """How likely the agent was to make the recorded move."""
        return next(chance for action, chance in self.ranking if action == self.action)

    @property
    def differs(self) -> bool:
        """Whether the agent prefers another move."""
        return self.action is not None and self.chance < self.ranking[0][1]

    def advice(self) -> Advice:
        """The ranking with the coach's values, which take a search."""
        return Advice.of(self.agent, self.ranking, self.table, self.action)


class Review:
    """An agent sees each position as its seat did. It is asked a deal at a time, because search is slow."""

    def __init__(self, record: Record, agent: AgentLike, loading: Mapping[str, bool]) -> None:
        self.record, self.chosen_agent, self._loading = record, agent, loading
        self._players: dict[AgentLike, Player] = {}
        self._latest: dict[tuple[int, Player], list[Frame]] = {}
        self.agent = self.player(agent)
        self.you = record.names.index(YOU) if record.names.count(YOU) == 1 else None
        self.table = Table(record.game)
        for action in record.play_at(self.table):
            self.table.step(action)

    def player(self, agent: AgentLike) -> Player:
        if agent not in self._players:
            self._players[agent] = Player(agent, self.record.game, 0, **self._loading)
        return self._players[agent]

    def frames(self, index: int, agent: AgentLike | None = None) -> list[Frame]:
        """The positions of the deal `index`, from 0, with the opinion of `agent`, or else of the review's first."""
        player = self.agent if agent is None else self.player(agent)
        if (index, player) not in self._latest:
            self._latest = {(index, player): self._ask(player, index)}
        return self._latest[index, player]

    def _ask(self, player: Player, index: int) -> list[Frame]:
        player.reseed(index)
        first, moves = first_number(self.table, index), [*self.record.deals[index].moves, None]
        return [
            Frame(table, first + place, action, player.name, [] if action is None else rank_moves(player, table))
            for place, (table, action) in enumerate(zip(positions(self.table, index), moves, strict=True))
        ]
