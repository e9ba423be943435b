"""RLlib's PPO with action masks and two env runners, on the single-seat environment."""

import gymnasium
import numpy as np
import ray
import torch
from gymnasium import spaces
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.examples.rl_modules.classes.action_masking_rlm import ActionMaskingTorchRLModule

import trickgym


class Masked(gymnasium.ObservationWrapper):
    """RLlib's masking module takes floats, under the keys `observations` and `action_mask`."""

    def __init__(self, config=None):
        super().__init__(gymnasium.make("trickgym:trickgym/okinawa_pots-v0", opponents="rule", max_deals=1))
        sizes = {"observations": self.observation_space.shape, "action_mask": (self.action_space.n,)}
        self.observation_space = spaces.Dict({key: spaces.Box(0, 1, size, np.float32) for key, size in sizes.items()})

    def observation(self, observation):
        return {"observations": np.float32(observation), "action_mask": np.float32(self.env.action_masks())}


class Contestant:
    def act(self, observation):
        seen = {"observations": observation["observation"], "action_mask": observation["action_mask"]}
        batch = {"obs": {key: torch.tensor(row[None], dtype=torch.float32) for key, row in seen.items()}}
        logits = algorithm.get_module().forward_inference(batch)["action_dist_inputs"][0]
        return torch.distributions.Categorical(logits=logits).sample().item()


ray.init(num_cpus=2, include_dashboard=False, _node_ip_address="127.0.0.1")
algorithm = (
    PPOConfig()
    .environment(Masked, disable_env_checking=True)  # the check plays illegal actions
    .env_runners(num_env_runners=2, num_envs_per_env_runner=8)
    .rl_module(rl_module_spec=RLModuleSpec(ActionMaskingTorchRLModule, model_config={"fcnet_hiddens": [64]}))
    .training(gamma=1.0, lr=2e-3, train_batch_size_per_learner=2_048, minibatch_size=256, num_epochs=2)
    .debugging(seed=0)
    .build_algo()
)
print("Before:", trickgym.evaluate("okinawa_pots", Contestant(), "rule", deals=300))
for _ in range(6):
    algorithm.train()
print("After: ", trickgym.evaluate("okinawa_pots", Contestant(), "rule", deals=300))
ray.shutdown()
