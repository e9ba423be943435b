import os

import pytest

# Test processes share the cores, and these libraries' idle threads would spin on them.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ.setdefault(variable, "1")


@pytest.fixture(scope="session")
def run(tmp_path_factory):
    """A short training run that several tests look at."""
    from trickgym_training import train

    ppo = {"tables": 128, "rollout_steps": 32, "minibatch": 256}
    return train("okinawa_pots", steps=250_000, seed=0, out=tmp_path_factory.mktemp("run"), ppo=ppo, progress=False)


@pytest.fixture(scope="session")
def policy(run):
    return run.policy
