"""What `mmd` learns from a number of decisions, with one thing changed at a time, and what each change costs."""

import argparse
import copy
import math
import tempfile
import time
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import torch

import trickgym
from protocol import on_all_cores
from timing import machine
from trickgym import kit
from trickgym.games.okinawa import SPEC, rules, view
from trickgym_app.tables import print_table
from trickgym_training import load_config, masked, train
from trickgym_training.algorithms.mmd import MMD
from trickgym_training.learning.advantages import thin_out

DEALS, SEEDS, JUDGE = 20_000, (1, 2, 3), "champion-v1"


class QCritic:
    """`mmd` with a Q-critic on the true state, fitted by Expected SARSA(λ) (Fan and Farina, arXiv 2605.19235)."""

    class Settings(MMD.Settings):
        all_actions: bool = False  # whether the gradient is summed over them, with the sampled one as a correction

    def __init__(self, setup):
        self.setup, self.settings, self.policy = setup, setup.settings, setup.network(q_head="true_state")
        self.optimizer = setup.optimizer(self.policy)
        self.collector = setup.collector(true_state=True, whole_table=True)

    def judge(self, observation, mask, true_state):
        logits, _, q = self.policy.with_q(observation, true_state)
        log_probs = masked.log_softmax(logits, mask)
        return log_probs, q[:, 0], (q[:, 0] * masked.probabilities(log_probs)).sum(1)

    def improve(self):
        batch = self.collector.collect(self.policy)
        with torch.no_grad():
            _, q, values = self.judge(batch.observation, batch.mask, batch.true_state)
            later = batch.following(values, unfinished=math.nan)
            cut = batch[later.isnan()]
            later[later.isnan()] = self.judge(cut.next_observation, cut.next_mask, cut.next_true_state)[2]
        signs, taken = 1.0 - 2 * ((batch.next_seat - batch.seat) % 2), masked.pick(q, batch.action)
        surprise = batch.sum_ahead(batch.reward + signs * later - taken, signs * self.settings.gae_lambda**0.25)
        advantage = taken + surprise - values
        weight, self.spread = thin_out(advantage, self.settings.thinning), advantage.std()
        batch = batch.having(q=q, surprise=surprise, advantage=advantage, target=taken + surprise, weight=weight)
        for minibatch in self.setup.minibatches(batch[weight > 0]):
            self.setup.minimize(self.optimizer, self.loss, minibatch)

    def loss(self, batch):
        settings, (log_probs, q, _) = self.settings, self.judge(batch.observation, batch.mask, batch.true_state)
        log_ratio = masked.pick(log_probs, batch.action) - batch.log_prob
        ratio = log_ratio.exp()
        gain = ratio * batch.advantage
        if settings.all_actions:
            gain = (masked.probabilities(log_probs) * batch.q).sum(1) + ratio * batch.surprise
        heat = math.exp(self.setup.between(math.log(settings.temperature), math.log(settings.final_temperature)))
        heat = heat * torch.where(batch.mask[:, kit.CARDS :].any(-1), settings.call_temperature, 1.0)
        loss = (0.5 * (masked.pick(q, batch.action) - batch.target).square() - gain) / self.spread
        loss += (ratio * (log_ratio - 1) + 1) / settings.step_size - heat * masked.entropy(log_probs)
        return loss @ batch.weight / batch.weight.sum()


@kit.compiled
def cards_by_order(state, seat):
    """Those with which the seat has led, and those of the last finished trick."""
    leads = last = current = played = 0
    for move in range(state.moves):
        if state.move_action[move] < kit.CARDS:
            card = 1 << int(state.move_action[move])
            leads |= card if played % rules.PLAYERS == 0 and state.move_seat[move] == seat else 0
            current, played = current | card, played + 1
            if played % rules.PLAYERS == 0:
                last, current = current, 0
    return leads, last


@kit.compiled
def leads(state, seat):
    return cards_by_order(state, seat)[0]


@kit.compiled
def last_trick(state, seat):
    return cards_by_order(state, seat)[1]


def with_order():
    """Okinawa with more of the order of play in its observation, and the champion, who is shown the rest."""
    layout, game = copy.deepcopy(view.LAYOUT), trickgym.game("okinawa")
    layout.cards("leads", "Cards with which the seat has led", each=True, value=leads)
    layout.cards("last_trick", "The cards of the last finished trick", value=last_trick)
    layout.steps("raises", "The seat's highest bid in the second auction", 14, each=True, value="second_bids")
    wider = SimpleNamespace(LAYOUT=layout, holding=view.holding, to_come=view.to_come)
    if "okinawa_in_order" not in trickgym.GAMES:
        trickgym.register(replace(SPEC, name="okinawa_in_order", view=wider))
    columns, champion = np.zeros(game.observation_size, int), trickgym.load_agent(JUDGE, game, 0)
    for name in game.layout.entries:
        columns[game.layout.positions(name)] = layout.positions(name)
    judge = SimpleNamespace(stateless=True, act=None)
    judge.act_batch = lambda observations, masks: champion.act_batch(observations[:, columns], masks)
    return "okinawa_in_order", judge


BASE = {"version": 1}
TABLE, LONGER = {"mmd.whole_table": True}, {"mmd.tables": 512, "mmd.rollout_steps": 24}
CHANGES = {
    "base": BASE,
    "base, whole table": BASE | TABLE,
    "base, no thinning": BASE | {"mmd.thinning": 0},
    "base, one-deal games": BASE | {"max_deals": 1},
    "base, 512 tables of 24 steps": BASE | LONGER,
    "base, whole table, 512 tables of 24 steps": BASE | TABLE | LONGER,
    "recipe, no relative ranks": {"network.relative_ranks": False},
    "recipe": {},
    "recipe, belief": {"mmd.belief_weight": 0.3},
    "recipe, order of play": {},
    "recipe, Q-critic": {"all_actions": False},
    "recipe, Q-critic, all actions": {"all_actions": True},
}


def measure(label: str, game: str, steps: int, seed: int) -> tuple[float, float]:
    """The score against the champion, and the seconds of processor time that training took."""
    keys, judge, config = CHANGES[label], JUDGE, load_config(game, algo="mmd")
    if "Q-critic" in label:
        keys = {"algo": QCritic, "algorithm": dict(config.mmd) | keys}
    elif "order" in label:
        (game, judge), keys = with_order(), {"mmd": dict(config.mmd)}
    keys = {"algo": "mmd", "seed": seed, "threads": 1, "checks": 1, "score_against": [], "progress": False} | keys
    with tempfile.TemporaryDirectory() as folder:
        train(game, steps=50_000, out=folder, **keys)  # compile
        start = time.process_time()
        run = train(game, steps=steps, out=folder, overwrite=True, **keys)
        seconds = time.process_time() - start
        return trickgym.evaluate(game, run.agent, judge, deals=DEALS, seed=seed, threads=1).mean, seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", default=[*CHANGES], help=f"some of {[*CHANGES]}")
    parser.add_argument("--game", default="okinawa", help="the last three rows are for okinawa alone")
    parser.add_argument("--steps", type=int, default=3_000_000)
    given = parser.parse_args()
    jobs = [(label, given.game, given.steps, seed) for label in given.rows for seed in SEEDS]
    found, rows = np.reshape([*on_all_cores(measure, jobs)], (-1, len(SEEDS), 2)), []
    for label, (scores, seconds) in zip(given.rows, found.swapaxes(1, 2), strict=True):
        rows.append(
            [label, f"{scores.mean():+.2f}", " ".join(f"{own:+.2f}" for own in scores), f"{seconds.mean():.0f}"]
        )
    title = f"{given.game}, {given.steps:,} decisions on one core ({machine()}); {DEALS:,} deals against {JUDGE}"
    print_table(title, ("", "points a deal", "each seed", "seconds"), rows)


if __name__ == "__main__":
    main()
