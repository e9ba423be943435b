"""A user's own MLP: its training speed beside MaskablePPO's, and whether its ONNX file plays as it does."""

import statistics
import tempfile
import time

import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import nn

import trickgym
from timing import machine
from trickgym_app.tables import print_table
from trickgym_training import export_onnx, train
from trickgym_training.sb3 import TrickVecEnv

GAME, WIDTH, THREADS, ROUNDS = "okinawa", 256, 2, 3
TABLES, MOVES, MINIBATCH, EPOCHS, STEPS = 1_024, 16, 1_024, 1, 8 * 16_384


def body(features: int) -> nn.Module:
    return nn.Sequential(nn.Linear(features, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH), nn.ReLU())


class Net(nn.Module):
    def __init__(self, game):
        super().__init__()
        self.body, self.logits, self.value = (
            body(game.observation_size),
            nn.Linear(WIDTH, game.num_actions),
            nn.Linear(WIDTH, 1),
        )

    def forward(self, observation):
        hidden = self.body(observation)
        return self.logits(hidden), self.value(hidden)[:, 0]


class Body(BaseFeaturesExtractor):
    """The same layers for SB3, shared by the policy and the value in the same way."""

    def __init__(self, space):
        super().__init__(space, WIDTH)
        self.body = body(space.shape[0])

    def forward(self, observation):
        return self.body(observation)


def ours(folder: str, **changes):
    ppo = {"tables": TABLES, "rollout_steps": MOVES, "minibatch": MINIBATCH, "epochs": EPOCHS, "learning_rate": 1e-3}
    settings = {
        "against": {"rule": 1},
        "max_deals": 1,
        "steps": STEPS,
        "threads": THREADS,
        "score_against": [],
        "checks": 1,
    }
    return train(GAME, network=Net, ppo=ppo | changes, out=folder, overwrite=True, progress=False, **settings)


def theirs() -> float:
    env = TrickVecEnv(GAME, TABLES, "rule", seed=0, max_deals=1, skip_forced=True)
    layers = {"features_extractor_class": Body, "net_arch": []}
    model = MaskablePPO("MlpPolicy", env, 1e-3, MOVES, MINIBATCH, EPOCHS, gamma=1.0, policy_kwargs=layers, seed=0)
    start = time.perf_counter()
    model.learn(STEPS)
    return STEPS / (time.perf_counter() - start)


def same_moves(policy, folder: str) -> str:
    export_onnx(policy, path := f"{folder}/policy.onnx", trusted=True)
    agents = [trickgym.load_agent(own, GAME, deterministic=True, trusted=True) for own in (policy, path)]
    batch, same = trickgym.make_batch(GAME, 1_000, 0, skip_forced=True), []
    out = batch.reset()
    for _ in range(100):
        one, other = (agent.act_batch(out.observation, out.action_mask) for agent in agents)
        same, out = [*same, *(one == other)], batch.step(one)
    return f"The network and its ONNX file pick the same greedy move in {sum(same):,} of {len(same):,} positions."


def main() -> None:
    torch.set_num_threads(THREADS)
    variants = {
        "ours, with Adam and no thinning": {"optimizer": "adam", "thinning": 0},
        "ours, with Adam": {"optimizer": "adam"},
        "ours, with SOAP": {},
    }
    speeds = {label: [] for label in ("MaskablePPO", *variants)}
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(1 + ROUNDS):
            speeds["MaskablePPO"].append(theirs())
            for label, changes in variants.items():
                run = ours(folder, **changes)
                speeds[label].append(run.steps / run.seconds)
        medians = {label: statistics.median(own[1:]) for label, own in speeds.items()}  # the first round compiles
        rows = [[label, f"{speed:,.0f}", f"{speed / medians['MaskablePPO']:.2f}"] for label, speed in medians.items()]
        print_table(
            f"A 2 × {WIDTH} MLP in {GAME}, against rule ({machine()})", ("", "decisions a second", "times"), rows
        )
        print(same_moves(run.policy, folder))


if __name__ == "__main__":
    main()
