"""Other libraries' card games, each stepped at random with an observation and the legal moves for every decision."""

import random

import numpy as np

from timing import Work

PGX_TABLES = 4_096


def rlcard_bridge() -> tuple[Work, int]:
    import rlcard

    env, rng = rlcard.make("bridge", {"seed": 0}), random.Random(0)

    def deal() -> int:
        (state, _), decisions = env.reset(), 0
        while not env.is_over():
            state, _ = env.step(rng.choice(list(state["legal_actions"])))
            decisions += 1
        return decisions

    return deal, env.reset()[0]["obs"].size


def pettingzoo_leduc():
    import pettingzoo

    return pettingzoo.make("aec", "classic/leduc_holdem-v4")


def pgx_leduc(tables: int = PGX_TABLES) -> tuple[Work, int]:
    """The choice, the step and the restart are compiled together. JAX uses all cores."""
    import jax
    import pgx
    from pgx.experimental import act_randomly, auto_reset

    env = pgx.make("leduc_holdem")

    @jax.jit
    def advance(state, key):
        key, to_choose, to_step = jax.random.split(key, 3)
        actions = act_randomly(to_choose, state.legal_action_mask)
        return jax.vmap(auto_reset(env.step, env.init))(state, actions, jax.random.split(to_step, tables)), key

    position = jax.vmap(env.init)(jax.random.split(jax.random.PRNGKey(0), tables)), jax.random.PRNGKey(1)

    def step() -> int:
        nonlocal position
        position = jax.block_until_ready(advance(*position))
        return tables

    return step, int(np.prod(env.observation_shape))
