"""Stock MaskablePPO, with its own MlpPolicy, against the rule bot."""

from sb3_contrib import MaskablePPO

import trickgym
from trickgym_training.sb3 import TrickVecEnv, as_agent

env = TrickVecEnv("okinawa_pots", 128, opponents="rule", max_deals=1)
model = MaskablePPO("MlpPolicy", env, n_steps=32, batch_size=512, n_epochs=2, gamma=1.0, learning_rate=2e-3, seed=0)

print("Before:", trickgym.evaluate("okinawa_pots", as_agent(model), "rule", deals=1_000))
model.learn(80_000)
print("After: ", trickgym.evaluate("okinawa_pots", as_agent(model), "rule", deals=1_000))
