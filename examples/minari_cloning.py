"""Write a Minari dataset of the champion's play, clone it, and train on. It needs: pip install "minari[hdf5]" """

import os
import tempfile
import warnings

import gymnasium
import minari
import numpy as np
import torch
from minari.data_collector import EpisodeBuffer

import trickgym
from trickgym_training import MLP, masked, save_agent, train

GAME, DATASET = "okinawa_pots", "trickgym/okinawa_pots/champion-v0"


def episode(env, champion, seed):
    """One seat's deal among champions. Minari wants one observation and one mask more than there are actions."""
    observation, info = env.reset(seed=seed)
    observations, masks, actions, rewards, over = [observation], [info["action_mask"]], [], [], False
    while not over:
        actions.append(champion.act({"observation": observation, "action_mask": info["action_mask"]}))
        observation, reward, over, _, info = env.step(actions[-1])
        observations, masks, rewards = [*observations, observation], [*masks, info["action_mask"]], [*rewards, reward]
    ends = np.arange(len(actions)) == len(actions) - 1
    played = {"observations": np.array(observations), "actions": np.array(actions), "rewards": rewards}
    return EpisodeBuffer(**played, terminations=ends, truncations=ends & False, infos={"mask": np.array(masks)})


def write_dataset():
    env = gymnasium.make(f"trickgym/{GAME}-v0", opponents="champion-v0", max_deals=1)
    champion = trickgym.load_agent("champion-v0", GAME, seed=0)
    episodes = [episode(env, champion, seed) for seed in range(800)]
    with warnings.catch_warnings(action="ignore"):  # Minari asks for an author, a link and more
        minari.create_dataset_from_buffers(DATASET, episodes, env, algorithm_name="champion-v0")


def clone(dataset):
    moves = [(own.observations[:-1], own.infos["mask"][:-1], own.actions) for own in dataset]
    observations, masks, actions = (torch.tensor(np.concatenate(column)) for column in zip(*moves, strict=True))
    torch.manual_seed(0)
    model = MLP(trickgym.game(GAME), widths=[128])
    optimizer = torch.optim.Adam(model.parameters(), 3e-3)
    for rows in torch.randint(len(actions), (300, 256)):
        log_probs = masked.log_softmax(model(observations[rows].float())[0], masks[rows].bool())
        optimizer.zero_grad()
        (-masked.pick(log_probs, actions[rows]).mean()).backward()
        optimizer.step()
    return model


with tempfile.TemporaryDirectory() as folder:
    os.environ["MINARI_DATASETS_PATH"] = folder  # leave this out to keep the dataset in Minari's own folder
    write_dataset()
    save_agent(clone(minari.load_dataset(DATASET)), f"{folder}/clone.safetensors", GAME, values=False)
    print("Before:", trickgym.evaluate(GAME, "random", "rule"))
    print("Cloned:", trickgym.evaluate(GAME, f"{folder}/clone.safetensors", "rule"))
    ppo = {"tables": 256, "rollout_steps": 8, "minibatch": 512, "optimizer": "adam", "learning_rate": 0.003}
    run = train(GAME, start_from=f"{folder}/clone.safetensors", ppo=ppo, steps=200_000, checks=2, out=f"{folder}/run")
    print("Tuned: ", trickgym.evaluate(GAME, run.agent, "rule"))
