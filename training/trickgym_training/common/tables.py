"""One thread's tables: the games, the agents in the other seats, and what each move pays."""

from collections.abc import Sequence

import numpy as np

from trickgym import Batch, Game
from trickgym.agents.loading import AgentLike
from trickgym.agents.opponents import CALLER, OpponentStepper
from trickgym.agents.players import Player
from trickgym.core.kernels import redeal
from trickgym.core.winning import race_of
from trickgym.engine.rng import Stream, generator, seeds
from trickgym.support.arrays import Flags, Floats, Ints, States
from trickgym_training.common.win_rewards import WinRewards

ONE_DEAL_SHARE = 0.25  # of tables play one-deal games, so that a game's last deal is familiar
FEW_DEALS = 3  # on average, between rule bots

Opponents = Sequence[tuple[AgentLike, float]]


class Tables:
    """The `games` take turns at the tables. Forced moves are made without asking.

    `against` gives agents, each with its share of the tables. There the learner holds one side and the agent all
    others. At the remaining tables the learner holds every seat.

    A deal is an episode: later deals would only add noise to its returns. Its rewards are divided by its stake, which
    leaves the best play as it is and keeps large pots from drowning out the rest. Under `reward="win"` the rewards are
    `WinRewards`, and the tables start at all stages of a game. But a policy that `is_trained` ends some games in a
    deal or two. Such a game is one episode, whose own result is more exact than any estimate.

    The seed and the learner's `moves` decide everything, so they are all that a run has to save.
    """

    def __init__(
        self, games: Sequence[Game], against: Opponents, count: int, seed: int, history: bool, is_trained: bool = False
    ) -> None:
        self.game = game = games[0]
        to_win, random = game.options["reward"] == "win", generator(seed, Stream.TRAINING)
        self.by_deal = not (to_win and is_trained and race_of(game).deals_a_game < FEW_DEALS)
        states = game.new_states(count, seed)
        for first, own in enumerate(games):
            states[first :: len(games)] = own.new_states(count, seed)[first :: len(games)]
        states["max_deals"][random.random(count) < ONE_DEAL_SHARE * (not to_win)] = 1
        self.scale = np.ones((count, 1))
        if game.options["reward"] == "raw":
            self.scale[:, 0] = [game.spec.rules.scale(state) for state in states.view(np.recarray)]
        agent_seeds = (seeds(seed, Stream.AGENTS, len(against)) >> 32).tolist()
        players = [Player(who, game, own, threads=1) for (who, _), own in zip(against, agent_seeds, strict=True)]
        for player in players:  # each thread has its own instances of a user's class, which may share its state
            player.runs_alone = True
        self.batch = Batch(game, states, autoreset=False, skip_forced=True, history=history)
        self.stepper = OpponentStepper(self.batch, players, on_end=lambda tables: None)
        ends = np.cumsum([share for _, share in against]) * count
        opponents = np.searchsorted(ends, np.arange(count) + 0.5)  # for each table; past the last is self-play
        others = np.setdiff1d(range(game.layout.seats), game.sides[0])  # the dealer is by lot
        self.stepper.seating[:, others] = np.where(opponents < len(players), opponents, CALLER)[:, None]
        self.batch.reset()
        races = games if to_win and self.by_deal else []
        self.races = [_start_anywhere(own, states[first :: len(games)], random) for first, own in enumerate(races)]
        self.position = self.stepper.start(self.batch.observe(), np.arange(count))
        self.episodes = np.zeros(count, np.uint32)
        self.moves: list[np.ndarray] = []

    def step(self, actions: Ints) -> tuple[Floats, Flags]:
        """Move at every table. Returns each seat's reward, and whether the episode has ended."""
        stake = self.game.spec.stake
        scale = self.scale * stake(self.batch.states)[:, None] if stake and self.by_deal else self.scale
        self.position = out = self.stepper.step(actions)
        self.moves.append(actions.astype(np.uint8))
        ended = out.deal_done if self.by_deal else out.done
        self.episodes += ended
        return self._win_rewards() if self.races else out.rewards / scale, ended

    def _win_rewards(self) -> Floats:
        out, turns = self.position, len(self.races)
        rewards, ended = np.zeros_like(out.rewards), np.flatnonzero(out.deal_done)
        for first in np.unique(ended % turns):
            own = ended[ended % turns == first]
            paid = self.races[first].pay(own // turns, self.batch.states[own], out.done[own], out.final_scores[own])
            rewards[own] = paid[:, : rewards.shape[1]]
        return rewards


def _start_anywhere(game: Game, states: States, random: np.random.Generator) -> WinRewards:
    """Move newly dealt tables to standings from other games. They keep their own decks."""
    chosen = random.choice(race_of(game).standings, len(states))
    for member in ("rng", "deck", "max_deals"):
        chosen[member] = states[member]
    redeal[game.spec](chosen, np.arange(len(chosen)))
    states[:] = chosen
    return WinRewards(game, states)
