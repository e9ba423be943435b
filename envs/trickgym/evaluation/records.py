"""Records of a match's games. They are rebuilt from the agents' moves afterwards, so keeping them changes no result."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from trickgym.adapters.kernels import Ints
from trickgym.adapters.record import Record
from trickgym.adapters.table import Table
from trickgym.agents.lineup import Lineup


class Recorder:
    """Make it before the lineup deals."""

    def __init__(self, lineup: Lineup) -> None:
        self.lineup, self.undealt = lineup, lineup.batch.states.copy()
        self.moves: dict[int, list[int]] = defaultdict(list)
        lineup.on_moves = self._note

    def _note(self, tables: Ints, actions: Ints) -> None:
        for table, action in zip(tables.tolist(), actions.tolist(), strict=True):
            self.moves[table].append(action)

    def records(self) -> Iterator[Record]:
        """The rule bot's moves never pass through the lineup's hands, so it is asked again."""
        game, table = self.lineup.batch.game, Table(self.lineup.batch.game)
        for index, seating in enumerate(self.lineup.seating):
            players, moves = [self.lineup.players[n] for n in seating[: game.players]], iter(self.moves[index])
            np.copyto(table.states, self.undealt[index])
            table.reset()
            while not table.over:
                table.step(players[table.turn].move(table) if players[table.turn].is_rule_bot else next(moves))
            yield Record.of(table, [player.name for player in players])
