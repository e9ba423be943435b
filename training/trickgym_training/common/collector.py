"""Playing the policy at a batch of tables, to gather decisions to learn from."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from trickgym import Batch
from trickgym.agents.loading import AgentLike
from trickgym.agents.opponents import CALLER, OpponentStepper
from trickgym.agents.players import Player
from trickgym.agents.policy import sample
from trickgym.core.batch import all_hands
from trickgym.engine.rng import Stream, generator, seeds
from trickgym_training.common.advantages import advantages_by_seat
from trickgym_training.networks.suit import ActorCritic
from trickgym_training.runs.config import Config

ONE_DEAL_SHARE = 0.25  # of tables play one-deal games, so that a game's last deal is familiar
LEAST_CHANCE = 0.125  # that thinning keeps a decision

Opponents = Sequence[tuple[AgentLike, float]]


class Decisions(NamedTuple):
    features: Tensor  # the observation, then all hands
    masks: Tensor
    actions: Tensor
    log_probs: Tensor
    advantages: Tensor
    returns: Tensor
    weights: Tensor  # in the loss; 0 for a decision that is not learnt from

    def take(self, rows: Tensor, device: torch.device) -> "Decisions":
        return Decisions(*(column.index_select(0, rows).to(device) for column in self))


class Collector:
    """Tables that carry on from one rollout to the next. Forced moves are made without asking the policy.

    `against` gives agents, each with its share of the tables. There the policy holds one side and the agent all
    others. At the remaining tables the policy holds every seat.

    With rewards after each deal, a deal is an episode: later deals would only add noise to its advantages.
    Its rewards are divided by its stake, which leaves the best play as it is and keeps large pots from
    drowning out the rest.
    """

    def __init__(self, config: Config, tables: int, seed: int, against: Opponents) -> None:
        self.ppo, self.game, self.rng = config.ppo, config.rules, generator(seed, Stream.TRAINING)
        self.spread = 1.0  # of the last rollout's advantages, which are divided by it
        self.by_deal = self.game.options["reward"] != "win"
        states = self._records(config, tables, seed)
        self.scale = np.ones((tables, 1))
        if self.game.options["reward"] == "raw":
            self.scale[:, 0] = [self.game.spec.rules.scale(state) for state in states.view(np.recarray)]
        self.moves_rng, agent_seeds = np.split(seeds(seed, Stream.AGENTS, 1 + len(against)), [1])
        players = [Player(who, self.game, int(own >> 32)) for (who, _), own in zip(against, agent_seeds, strict=True)]
        batch = Batch(self.game, states, autoreset=False, skip_forced=True)
        self.stepper = OpponentStepper(batch, players, on_end=lambda tables: None)
        ends = np.cumsum([share for _, share in against]) * tables
        opponents = np.searchsorted(ends, np.arange(tables) + 0.5)  # for each table; past the last is self-play
        others = np.setdiff1d(range(self.game.layout.seats), self.game.sides[0])  # the dealer is by lot
        self.stepper.seating[:, others] = np.where(opponents < len(players), opponents, CALLER)[:, None]
        self.stepper.reset()
        shape = self.ppo.rollout_steps, tables
        self._features = np.empty((*shape, self.game.observation_size + self.game.hands_size), np.int8)
        self._masks = np.empty((*shape, self.game.num_actions), np.int8)

    def _records(self, config: Config, tables: int, seed: int) -> np.ndarray:
        """The config's settings take turns at the tables."""
        states = self.game.new_states(tables, seed)
        for first, game in enumerate(config.games):
            states[first :: len(config.games)] = game.new_states(tables, seed)[first :: len(config.games)]
        states["max_deals"][self.rng.random(tables) < ONE_DEAL_SHARE * self.by_deal] = 1
        return states

    @torch.no_grad()
    def collect(self, model: ActorCritic) -> Decisions:
        """One rollout, valid until the next."""
        batch, stake = self.stepper.batch, self.game.spec.stake
        features, masks, shape = self._features, self._masks, self._masks.shape[:2]
        seats, actions, ends = np.empty(shape, np.int64), np.empty(shape, np.int64), np.empty(shape, bool)
        values, log_probs = np.empty(shape, np.float32), np.empty(shape, np.float32)
        out = batch.observe()
        rewards = np.empty((*shape, out.rewards.shape[1]))
        for step in range(len(masks)):
            np.concatenate([out.observation, all_hands(self.game, batch.states)], 1, out=features[step])
            masks[step], seats[step] = out.action_mask, out.player
            logits, values[step] = (part.cpu().numpy() for part in model(torch.from_numpy(features[step])))
            actions[step], log_probs[step] = sample(logits, masks[step], self.moves_rng)
            scale = self.scale * stake(batch.states)[:, None] if stake and self.by_deal else self.scale
            out = self.stepper.step(actions[step])
            rewards[step], ends[step] = out.rewards / scale, out.deal_done if self.by_deal else out.done
        advantages, known = advantages_by_seat(seats, values, rewards, ends, self.ppo.gae_lambda)
        self.spread = max(float(advantages[known].std()), 1e-3)
        weights = self.thin_out(advantages, known)
        columns = (
            features,
            masks.view(bool),
            actions,
            log_probs,
            advantages / self.spread,
            advantages + values,
            weights,
        )
        return Decisions(*(torch.from_numpy(column).flatten(0, 1) for column in columns))

    def thin_out(self, advantages: np.ndarray, known: np.ndarray) -> np.ndarray:
        """Weights that skip most decisions whose advantage is small, and count the rest for more, without bias."""
        size = np.abs(advantages)
        probabilities = (
            (size / (self.ppo.thinning * size[known].mean() + 1e-8)).clip(LEAST_CHANCE, 1) if self.ppo.thinning else 1
        )
        return (known * (self.rng.random(size.shape) < probabilities) / probabilities).astype(np.float32)
