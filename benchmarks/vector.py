"""The native vector environment beside Gymnasium's SyncVectorEnv over the single one. Run it on a quiet machine."""

import gymnasium

import trickgym
from timing import BUILT_IN, Work, machine, rates
from trickgym_app.tables import print_table

TABLES = 1_024
NATIVE, SYNC = (
    {},
    {"vectorization_mode": "sync", "vector_kwargs": {"autoreset_mode": gymnasium.vector.AutoresetMode.SAME_STEP}},
)


def learner_steps(name: str, mode: dict) -> Work:
    envs = gymnasium.make_vec(f"trickgym/{name}-v0", TABLES, opponents="rule", **mode)
    agent = trickgym.load_agent("random", name, seed=0)
    observations, info = envs.reset(seed=0)

    def step() -> int:
        nonlocal observations, info
        observations, _, _, _, info = envs.step(agent.act_batch(observations, info["action_mask"]))
        return TABLES

    return step


def main() -> None:
    rows = []
    for name in BUILT_IN:
        native, sync = rates(
            {"native": learner_steps(name, NATIVE), "sync": learner_steps(name, SYNC)}, rounds=5
        ).values()
        rows.append([name, f"{native:,.0f}", f"{sync:,.0f}", f"{native / sync:.0f}"])
    title = f"Learner steps a second against rule, {TABLES:,} tables ({machine()})"
    print_table(title, ("", "native", "SyncVectorEnv", "ratio"), rows)


if __name__ == "__main__":
    main()
