"""A PettingZoo loop: you hold one seat, and a loaded opponent holds the others.

Pass a checkpoint's path to play against a trained policy.
"""

import sys

import trickgym

env = trickgym.make("chamberlain", max_deals=2, render_mode="ansi")
opponent = trickgym.load_agent(sys.argv[1] if len(sys.argv) > 1 else "rule", "chamberlain", seed=0)
env.reset(seed=0)
env.action_space("player_0").seed(0)

for seat in env.agent_iter():
    observation, reward, terminated, truncated, info = env.last()
    if terminated:
        action = None
    elif seat == "player_0":
        action = env.action_space(seat).sample(observation["action_mask"])  # your policy goes here
    else:
        action = opponent.act(observation)
    env.step(action)

print(env.render())
