"""Records of a match's games. They are rebuilt from the agents' moves afterwards, so keeping them changes no result."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from trickgym.agents.opponents import OpponentStepper
from trickgym.core.table import Table
from trickgym.records.record import Record
from trickgym.support.arrays import Ints


class Recorder:
    """Make it before the stepper deals."""

    def __init__(self, stepper: OpponentStepper) -> None:
        self.stepper, self.undealt = stepper, stepper.batch.states.copy()
        self.moves: dict[int, list[int]] = defaultdict(list)
        stepper.on_moves = self._note

    def _note(self, tables: Ints, actions: Ints) -> None:
        for table, action in zip(tables.tolist(), actions.tolist(), strict=True):
            self.moves[table].append(action)

    def records(self) -> Iterator[Record]:
        """The rule bot's moves never pass through the stepper's hands, so it is asked again."""
        game, table = self.stepper.batch.game, Table(self.stepper.batch.game)
        for index, seating in enumerate(self.stepper.seating):
            players, moves = [self.stepper.players[n] for n in seating[: game.players]], iter(self.moves[index])
            np.copyto(table.states, self.undealt[index])
            table.reset()
            while not table.over:
                table.step(players[table.turn].move(table) if players[table.turn].is_rule_bot else next(moves))
            yield Record.of(table, [player.name for player in players])
