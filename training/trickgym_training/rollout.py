"""Playing the policy at a batch of tables, to gather decisions to learn from."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from trickgym import Batch, Game
from trickgym.adapters.batch import all_hands
from trickgym.agents.lineup import CALLER, Lineup
from trickgym.agents.loading import AgentLike
from trickgym.agents.players import Player
from trickgym.agents.policy import sample
from trickgym.engine.rng import Stream, seeds
from trickgym_training.advantages import advantages_by_seat
from trickgym_training.network import ActorCritic

ONE_DEAL_TABLES = 4  # every fourth table plays one-deal games, so that a game's last deal is familiar


class Decisions(NamedTuple):
    features: Tensor  # the observation, then all hands
    masks: Tensor
    actions: Tensor
    log_chances: Tensor
    advantages: Tensor
    returns: Tensor

    def take(self, rows: Tensor) -> "Decisions":
        return Decisions(*(column.index_select(0, rows) for column in self))


class Collector:
    """Tables that carry on from one rollout to the next. Forced moves are made without asking the policy.

    `against` gives agents, each with its share of the tables. There the policy holds one side and the agent all
    others. At the remaining tables the policy holds every seat.

    With rewards after each deal, a deal is an episode: later deals would only add noise to its advantages.
    Its rewards are divided by its stake, which leaves the best play as it is and keeps large pots from
    drowning out the rest.
    """

    def __init__(
        self, game: Game, tables: int, steps: int, seed: int, against: Sequence[tuple[AgentLike, float]]
    ) -> None:
        self.game, self.steps = game, steps
        self.by_deal = game.options["reward"] != "win"
        states = game.records(tables, seed)
        if self.by_deal:
            states["max_deals"][::ONE_DEAL_TABLES] = 1
        self.scale = game.spec.rules.scale(states.view(np.recarray)[0]) if game.options["reward"] == "raw" else 1
        self.rng, agent_seeds = np.split(seeds(seed, Stream.AGENTS, 1 + len(against)), [1])
        players = [Player(agent, game, int(own >> 32)) for (agent, _), own in zip(against, agent_seeds, strict=True)]
        self.lineup = Lineup(
            Batch(game, states, autoreset=False, skip_forced=True), players, on_end=lambda tables: None
        )
        ends = np.cumsum([share for _, share in against]) * tables
        opponents = np.searchsorted(ends, np.arange(tables) + 0.5)  # for each table; past the last is self-play
        others = [seat for side in game.sides[1:] for seat in side]  # any side will do, since the dealer is by lot
        self.lineup.seating[:, others] = np.where(opponents < len(players), opponents, CALLER)[:, None]
        self.lineup.reset()
        self._features = np.empty((steps, tables, game.observation_size + game.hands_size), np.int8)
        self._masks = np.empty((steps, tables, game.num_actions), np.int8)

    @torch.no_grad()
    def collect(self, model: ActorCritic, gae_lambda: float) -> tuple[Decisions, np.ndarray]:
        """One rollout, valid until the next, and the rows of it that can be learnt from."""
        batch, stake = self.lineup.batch, self.game.spec.stake
        features, masks = self._features, self._masks
        shape = self.steps, len(batch)
        seats, actions, ends = np.empty(shape, np.int64), np.empty(shape, np.int64), np.empty(shape, bool)
        values, log_chances = np.empty(shape, np.float32), np.empty(shape, np.float32)
        rewards = np.empty((*shape, self.game.players))
        out = batch.observe()
        for step in range(self.steps):
            np.concatenate([out.observation, all_hands(self.game, batch.states)], 1, out=features[step])
            masks[step], seats[step] = out.action_mask, out.player
            logits, value = model(torch.from_numpy(features[step]))
            actions[step], log_chances[step] = sample(logits.numpy(), masks[step], self.rng)
            values[step] = value.numpy()
            scale = self.scale * stake(batch.states)[:, None] if stake and self.by_deal else self.scale
            out = self.lineup.step(actions[step])
            rewards[step], ends[step] = out.rewards / scale, out.deal_done if self.by_deal else out.done
        advantages, known = advantages_by_seat(seats, values, rewards, ends, gae_lambda)
        columns = features, masks.view(bool), actions, log_chances, advantages, advantages + values
        return Decisions(*(torch.from_numpy(column).flatten(0, 1) for column in columns)), np.flatnonzero(known)
