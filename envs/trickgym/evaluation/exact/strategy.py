"""An agent as the solver sees it: how likely its own moves make each of its sequences."""

import numpy as np

from trickgym.agents.loading import AgentError, AgentLike, Factory, resolve
from trickgym.agents.players import Player
from trickgym.core.game import Game
from trickgym.evaluation.exact.subgame import Subgame, positions, reach_of
from trickgym.support.arrays import Floats, Ints

POSITIONS_ASKED_TWICE = 128  # at each depth; where there are fewer, they are asked more often
OTHER_AGENTS, OTHER_BATCH_AGENTS = 64, 8  # that a factory is made to show


class Strategy:
    """The agent must play by its observation alone, and all agents of a factory must play alike."""

    def __init__(self, agent: AgentLike, game: Game, **loading: bool) -> None:
        found = resolve(agent, game, 0, **loading)
        self.player = Player(found, game, 0, threads=1)
        self.name, self.history = self.player.name, self.player.history
        self.treats_suits_alike = self.player.treats_suits_alike
        self.others = []
        if isinstance(found, Factory):
            others = OTHER_BATCH_AGENTS if hasattr(found(0), "act_batch") else OTHER_AGENTS
            self.others = [Player(found, game, seed, threads=1) for seed in range(1, others + 1)]

    def reach(self, subgame: Subgame, seat: int) -> Floats:
        def ask(decisions: Ints) -> Floats:
            answers = _ask(self.player, subgame, seat, decisions)
            self._check(subgame, seat, decisions, answers)
            return answers

        return reach_of(subgame, seat, ask, subgame.twins(seat) if self.player.is_symmetric else None)

    def _check(self, subgame: Subgame, seat: int, decisions: Ints, answers: Floats) -> None:
        rows = np.resize(np.random.default_rng(0).permutation(len(decisions)), POSITIONS_ASKED_TWICE)
        if not np.allclose(answers[rows], _ask(self.player, subgame, seat, decisions[rows]), atol=1e-3):
            raise AgentError(
                f"the agent {self.name} gave two answers in one position, so it is not deterministic, or it keeps a "
                "memory. To measure an agent that mixes its moves, give it probabilities_batch(observations, masks), "
                "which must not vary. For the deal's earlier moves, give it history = True"
            )
        for other, own in zip(self.others, np.array_split(rows, len(self.others) or 1), strict=False):
            if not np.allclose(answers[own], _ask(other, subgame, seat, decisions[own]), atol=1e-3):
                raise AgentError(
                    f"the factory {self.name} makes agents that play differently, and only one of them would be "
                    "measured. To draw a policy for each game, use trickgym.mixture"
                )


def _ask(player: Player, subgame: Subgame, seat: int, decisions: Ints) -> Floats:
    return np.concatenate([player.weigh(*seen) for seen in positions(subgame, seat, decisions, player.history)])
