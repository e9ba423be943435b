"""The tables that a run plays at: their games, who holds which seat, and what each episode pays."""

import hashlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from trickgym import Batch, Game
from trickgym.core import kernels
from trickgym.core.winning import race_of
from trickgym.engine import flow, game_api
from trickgym.engine.cards import CARDS, NONE, SUITS
from trickgym.engine.extras import write_hands, write_history, write_true_state
from trickgym.engine.jit import RowKernel, compiled
from trickgym.engine.rng import Rng, Stream, generator, seeds, uniform
from trickgym.engine.state import GameState
from trickgym.support.arrays import Flags, Floats, Ints, Rows, States
from trickgym_training.device.launch import launch
from trickgym_training.device.states import TensorStates
from trickgym_training.rollouts.rollout import Rollout
from trickgym_training.rollouts.win_rewards import win_rewards

ONE_DEAL_SHARE = 0.25  # of tables play one-deal games, so that a game's last deal is familiar
FEW_DEALS = 3  # on average, between rule bots
LEARNER = 0  # its group in a `Lineup`


class Lineup(NamedTuple):
    """Who plays, as numbered behaviours in groups: the learner's, those for its chosen seats, and each opponent's.

    Each seat draws a number from 0 to 1, which picks a member of its group: the learner's seats for each episode, and
    others for each game.
    """

    seating: Tensor  # tables × seats: the group that holds the seat
    bounds: Tensor  # groups × behaviours: a seat takes the first behaviour whose bound is above its draw
    is_rule_bot: Tensor  # for each behaviour, whether it is an opponent that moves within the kernel
    learners: int  # how many of the behaviours are the learner's


class Tables:
    """The `games` take turns at the tables. Forced moves are made without asking, and finished games start again.

    A deal is an episode: later deals would only add noise to its returns. Its rewards are divided by its stake, which
    leaves the best play as it is and keeps large pots from drowning out the rest. Under `reward="win"` they are
    `win_rewards`, and the tables start at all stages of a game. But a policy that `is_trained` ends some games in a
    deal or two. Such a game is one episode, whose own result is more exact than any estimate.
    """

    def __init__(self, games: Sequence[Game], count: int, seed: int, is_trained: bool, device: torch.device) -> None:
        self.games, self.game, self.count, self.seed, self.device = games, games[0], count, seed, device
        self.reward = self.game.options["reward"]
        self.by_deal = not (self.reward == "win" and is_trained and race_of(self.game).deals_a_game < FEW_DEALS)
        self.pays_chances = self.reward == "win" and self.by_deal
        self.reshapes_rewards = self.by_deal and (self.reward != "points" or self.game.spec.stake is not None)
        self.players = torch.tensor(np.resize([game.players for game in games], count)).to(device)
        self.start(0)

    def start(self, steps: int) -> None:
        """Deal new games at all tables, as they are for a run that has made that many steps."""
        games, count, seed, seats = self.games, self.count, self.seed + steps, self.game.layout.seats
        states, random = self.game.new_states(count, seed), generator(seed, Stream.TRAINING)
        for first, game in enumerate(games):
            states[first :: len(games)] = game.new_states(count, seed)[first :: len(games)]
        if self.reward != "win":
            states["max_deals"][random.random(count) < ONE_DEAL_SHARE] = 1
        Batch(self.game, states).deal()
        for first, game in enumerate(games if self.pays_chances else ()):
            _start_anywhere(game, states[first :: len(games)], random)
        self.scale = np.resize([game.scale for game in games], count) if self.reward == "raw" else np.ones(count)
        self.states, self.deal_starts = TensorStates(states, self.device), TensorStates(states.copy(), "cpu")
        self.rngs = torch.tensor(seeds(seed, Stream.SEATING, count)[:, None]).to(self.device)  # for seats and moves
        self.draws = torch.tensor(random.random((count, seats))).to(self.device)
        self.episodes = torch.zeros(count, dtype=torch.int64, device=self.device)
        self.games_ended = torch.zeros_like(self.episodes)
        self.final_scores = torch.zeros_like(self.draws, dtype=torch.int64)  # of the latest game
        self._unclaimed = torch.zeros_like(self.draws)  # rewards of episodes in which the learner had no decision

    def play_on(self, lineup: Lineup, rollout: Rollout, step: int, moves: int) -> None:
        """Make the moves that are noted at the step `moves`, play on to the next choices, and note those at `step`.

        If the two steps are one, only the opponents' moves are made. If `moves` is `NONE`, none are.
        """
        arguments: list[Any] = [step, moves, self.by_deal, self.game.observation_size, *lineup]
        arguments += [self.states, self.rngs, self.draws, self.episodes, self.games_ended, self.final_scores]
        arguments += [self._unclaimed, rollout.action, rollout.paid, rollout.ended, rollout.observation]
        arguments += [rollout.mask, rollout.hands, rollout.true_state, rollout.seat, rollout.behaviour, rollout.episode]
        launch(_play_on, self.game.spec, self.count, *arguments)

    def reshape_rewards(self, rollout: Rollout, step: int) -> None:
        """Turn what the game paid on the way to `step` into the learner's rewards. This is done on the host."""
        ended = rollout.ended[step].cpu().numpy().nonzero()[0]
        if not len(ended):
            return
        rows, starts = torch.from_numpy(ended), self.deal_starts
        before, after = starts.take(rows).numpy(), self.states.take(rows.to(self.device)).numpy()
        starts.bytes[rows] = self.states.bytes[rows].cpu()
        if self.pays_chances:
            rewards, scores = np.empty((len(ended), self.draws.shape[1])), self.final_scores[rows].cpu().numpy()
            for first, game in enumerate(self.games):
                if (own := ended % len(self.games) == first).any():
                    rewards[own] = win_rewards(game, before[own], after[own], scores[own])
        else:
            stakes = self.game.spec.stake(before) if self.game.spec.stake else 1
            rewards = rollout.paid[step, rows].cpu().numpy() / (self.scale[ended] * stakes)[:, None]
        rollout.paid[step, rows] = torch.from_numpy(rewards).to(rollout.paid)

    def _changing(self) -> dict[str, Tensor]:
        """By their names in a stored run."""
        counts = {"luck": self.rngs.view(torch.int64), "lots": self.draws, "episodes": self.episodes}
        return counts | {"states": self.states.bytes, "deal_starts": self.deal_starts.bytes}

    def _digest(self, state: dict[str, Any]) -> str:
        digest = hashlib.sha256(f"{self.seed} {self.states.dtype.descr}".encode())
        for name in self._changing():
            digest.update(state[name].cpu().numpy())
        return digest.hexdigest()

    def state_dict(self) -> dict[str, Any]:
        return self._changing() | {"digest": self._digest(self._changing())}

    def can_load(self, state: dict[str, Any]) -> bool:
        """Compiled code trusts a game's state, so it must be whole, this rank's own, and of the game as it is today."""
        return len(state["episodes"]) == self.count and state["digest"] == self._digest(state)

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for name, tensor in self._changing().items():
            tensor.copy_(state[name])
        _check_indexes(self.states.numpy(), self.game)


def _start_anywhere(game: Game, states: States, random: np.random.Generator) -> None:
    """Move newly dealt tables to standings from other games. They keep their own decks."""
    chosen = random.choice(race_of(game).standings, len(states))
    for member in ("rng", "deck", "max_deals"):
        chosen[member] = states[member]
    kernels.redeal[game.spec](chosen, np.arange(len(chosen)))
    states[:] = chosen


def _check_indexes(states: States, game: Game) -> None:
    seats = game.layout.seats
    spans = dict.fromkeys(("dealer", "turn", "move_seat"), (0, seats - 1)) | {"winner": (NONE, seats - 1)}
    spans |= dict.fromkeys(("trump", "led"), (NONE, SUITS - 1)) | {"players": (2, seats), "over": (0, 0)}
    spans |= {"deck": (0, CARDS - 1), "dealt": (0, CARDS), "moves": (0, game.most_moves), "pack": (1, 2**CARDS - 1)}
    for member, (low, high) in spans.items():
        if not ((low <= states[member]) & (states[member] <= high)).all():
            raise ValueError(f"a table's {member} is not from {low} to {high}")


@RowKernel
def _play_on(
    table: int,
    step: int,
    moves: int,
    by_deal: bool,
    features: int,
    seating: Ints,
    bounds: Floats,
    is_rule_bot: Flags,
    learners: int,
    states: States,
    rngs: Rng,
    draws: Floats,
    episodes: Ints,
    games_ended: Ints,
    final_scores: Ints,
    unclaimed: Floats,
    actions: Ints,
    paid: Floats,
    ended: Flags,
    observations: Rows,
    masks: Rows,
    hands: Rows,
    true_states: Rows,
    seats: Ints,
    behaviours: Ints,
    noted_episodes: Ints,
) -> None:
    if moves == step and behaviours[step, table] < learners:
        return
    state, action = states[table], NONE if moves == NONE else actions[moves, table]
    while True:
        bots = 0
        for seat in range(state.players):
            if seating[table, seat] != LEARNER:
                bots |= is_rule_bot[_drawn(bounds[seating[table, seat]], draws[table, seat])] << seat
        rewards = unclaimed[table] if ended[step, table] else paid[step, table]
        if not kernels.play_on(state, action, bots, flow.SKIP_FORCED, rewards, final_scores[table]):
            break
        action = NONE
        if by_deal or state.over:
            ended[step, table] = True
            episodes[table] += 1
            games_ended[table] += state.over
            _begin_episode(state, seating[table], draws[table], rngs[table])
    seats[step, table], noted_episodes[step, table] = state.turn, episodes[table]
    behaviours[step, table] = _drawn(bounds[seating[table, state.turn]], draws[table, state.turn])
    game_api.observe(state, state.turn, observations[step, table])
    flow.write_mask(state, state.turn, masks[step, table])
    if observations.shape[2] > features:
        write_history(state, state.turn, observations[step, table][features:])
    if hands.shape[2]:
        write_hands(state, state.turn, hands[step, table])
    if true_states.shape[2]:
        write_true_state(state, state.turn, true_states[step, table])


@compiled
def _begin_episode(state: GameState, groups: Ints, draws: Floats, rng: Rng) -> None:
    for seat in range(len(draws)):
        if state.over or groups[seat] == LEARNER:
            draws[seat] = uniform(rng)
    if state.over:
        flow.next_deal(state, state.over)


@compiled
def _drawn(bounds: Floats, draw: float) -> int:
    behaviour = 0
    while behaviour < len(bounds) - 1 and bounds[behaviour] <= draw:
        behaviour += 1
    return behaviour
