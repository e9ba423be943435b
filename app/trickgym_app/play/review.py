"""A record beside an agent's opinion of each move."""

from collections.abc import Mapping
from typing import NamedTuple

from trickgym import Record
from trickgym.agents.loading import AgentLike
from trickgym.agents.players import Player
from trickgym.core.table import Table
from trickgym.engine.state import GameState
from trickgym_app.play.session import Ranking, rank_moves


class Frame(NamedTuple):
    """A position, and the move that was made in it. A deal's last frame has none."""

    state: GameState
    number: int  # of the move, in the whole record, from 1
    action: int | None
    ranking: Ranking

    @property
    def chance(self) -> float:
        """How likely the agent was to make the recorded move."""
        return next(chance for action, chance in self.ranking if action == self.action)

    @property
    def differs(self) -> bool:
        """Whether the agent prefers another move."""
        return self.action is not None and self.chance < self.ranking[0][1]


class Review:
    """The agent sees each position as its seat did. It is asked a deal at a time, because search is slow."""

    def __init__(self, record: Record, agent: AgentLike, loading: Mapping[str, bool]) -> None:
        self.record, self.agent = record, Player(agent, record.game, 0, **loading)
        self.table = Table(record.game)
        for action in record.play_at(self.table):
            self.table.step(action)

    def frames(self, index: int) -> list[Frame]:
        """The positions of the deal `index`, from 0."""
        deal, earlier = self.record.deals[index], self.record.deals[:index]
        table, number = Table(self.record.game), sum(len(done.moves) for done in earlier) + 1
        if index:
            table = table.at(self.table.finished[index - 1 : index])
        table.redeal({"deck": deal.deck, "dealer": deal.dealer})
        self.agent.reseed(index)
        frames = []
        for place, action in enumerate(deal.moves):
            frames.append(Frame(table.at(table.states).state, number + place, action, rank_moves(self.agent, table)))
            table.step(action)
        last = table.deals[-1] if len(table.finished) else table.state
        return [*frames, Frame(last, number + len(frames), None, [])]
