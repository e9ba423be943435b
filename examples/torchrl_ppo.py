"""TorchRL's PPO on the single-seat environment, with the action mask taken from `info`."""

import gymnasium
import numpy as np
import torch
from tensordict.nn import TensorDictModule, TensorDictSequential
from torchrl.data import Binary, Composite
from torchrl.envs import GymWrapper, default_info_dict_reader
from torchrl.modules import MLP, MaskedCategorical, ProbabilisticActor, ValueOperator
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

import trickgym

game = trickgym.game("okinawa_pots")
torch.manual_seed(0)
torch.set_num_threads(1)

solo = gymnasium.make("trickgym/okinawa_pots-v0", opponents="rule", max_deals=1)
env = GymWrapper(gymnasium.wrappers.DtypeObservation(solo, np.float32), categorical_action_encoding=True)
mask = Composite(action_mask=Binary(game.num_actions, dtype=torch.int8))
env.set_info_dict_reader(default_info_dict_reader(["action_mask"], spec=mask))
env.set_seed(0)

network = MLP(game.observation_size, game.num_actions, num_cells=[64])
actor = ProbabilisticActor(
    TensorDictSequential(
        TensorDictModule(network, ["observation"], ["logits"]),
        TensorDictModule(lambda mask: mask.bool(), ["action_mask"], ["legal"]),
    ),
    in_keys={"logits": "logits", "mask": "legal"},
    distribution_class=MaskedCategorical,
    default_interaction_type="random",
    return_log_prob=True,
)
critic = ValueOperator(MLP(game.observation_size, 1, num_cells=[64]))
advantage, loss = GAE(gamma=1.0, lmbda=0.9, value_network=critic), ClipPPOLoss(actor, critic)
optimiser = torch.optim.Adam(loss.parameters(), 2e-3)


class Contestant:
    def act(self, observation):
        logits = network(torch.tensor(observation["observation"], dtype=torch.float32))
        return MaskedCategorical(logits, mask=torch.tensor(observation["action_mask"]).bool()).sample().item()


print("Before:", trickgym.evaluate(game, Contestant(), "rule", deals=300))
for _ in range(16):
    with torch.no_grad():
        steps = advantage(env.rollout(512, actor, break_when_any_done=False))
    for _ in range(4):
        parts = loss(steps)
        optimiser.zero_grad()
        (parts["loss_objective"] + parts["loss_critic"] + parts["loss_entropy"]).backward()
        optimiser.step()
print("After: ", trickgym.evaluate(game, Contestant(), "rule", deals=300))
