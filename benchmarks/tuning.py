"""Tune each algorithm for each game with the same budget, and write its recipe into configs/.

Every algorithm gets one run of the protocol from its starting point, and then one for each of its changes in turn. A
change is kept if it scores better. Tuning has its own training seed and cards, and is judged by `rule` alone, so
`champion-v0` takes no part in it.
"""

import argparse
import itertools
import tempfile

import trickgym
from protocol import ALGORITHMS, on_all_cores
from release import CHECKOUT

SEED, DEALS = 1_000, 10_000

# What the default recipes had already shown of each game, for the algorithms that have such keys.
KNOWN = {"okinawa": (0.65, 25.0), "chamberlain": (0.8, 10.0), "okinawa_pots": (0.9, 1.0)}


def starting_point(algo: str, game: str) -> dict:
    gae_lambda, calls = KNOWN[game]
    return {
        "ppo": {
            "rollout_steps": 16,
            "minibatch": 1024,
            "learning_rate": 0.008,
            "gae_lambda": gae_lambda,
            "call_entropy": calls,
        },
        "mmd": {"gae_lambda": gae_lambda, "call_temperature": calls},
        "rnad": {"gae_lambda": gae_lambda},
    }.get(algo, {})


# Each change multiplies some settings. The first two are the same for all, and the last three are the method's own.
SHARED = [{"learning_rate": 2}, {"minibatch": 0.5, "rollout_steps": 0.5}]
CHANGES = {
    "ppo": [{"entropy": 3}, {"final_entropy": 4}, {"epochs": 2}],
    "mmd": [{"temperature": 0.3}, {"step_size": 0.3}, {"epochs": 2}],
    "rnad": [{"eta": 0.3}, {"iterations": 3}, {"epochs": 2}],
    "nfsp": [{"anticipation": 2}, {"epsilon": 3}, {"target_every": 0.25}],
    "dqn": [{"epsilon": 0.25}, {"buffer": 0.25}, {"target_every": 0.25}],
    "dmc": [{"epsilon": 3}, {"final_epsilon": 4}, {"epochs": 2}],
}


def score(game: str, algo: str, section: dict) -> float:
    from trickgym_training import Config, protocol_config, train

    config = protocol_config(Config(game=game), algo=algo, seed=SEED, **{algo: section})
    with tempfile.TemporaryDirectory() as folder:
        agent = train(config, score_against=[], checks=1, out=folder, progress=False).agent
    return trickgym.evaluate(config.rules, agent, "rule-v0", deals=DEALS, seed=SEED).mean


def tune(game: str, algo: str) -> str:
    from trickgym_training import Config

    defaults, best = getattr(Config(game="okinawa"), algo).model_dump(), starting_point(algo, game)
    scores = [score(game, algo, best)]
    for change in SHARED + CHANGES[algo]:
        trial = best | {
            key: type(defaults[key])(round((defaults | best)[key] * times, 6)) for key, times in change.items()
        }
        scores.append(score(game, algo, trial))
        best = trial if scores[-1] > max(scores[:-1]) else best
    lines = [f"# The recipe of {algo} for {game}, as benchmarks/tuning.py left it.", "version = 1"]
    lines += [f'game = "{game}"', f'algo = "{algo}"']
    lines += ["", f"[{algo}]", *(f"{key} = {value}" for key, value in best.items())] if best else []
    (CHECKOUT / "configs" / f"{game}_{algo}.toml").write_text("\n".join(lines) + "\n", encoding="utf-8")
    return f"{game}, {algo}: {' '.join(f'{own:+.3f}' for own in scores)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", nargs="+", choices=KNOWN, default=KNOWN)
    parser.add_argument("--algorithms", nargs="+", choices=ALGORITHMS, default=ALGORITHMS)
    arguments = parser.parse_args()
    for line in on_all_cores(tune, list(itertools.product(arguments.games, arguments.algorithms))):
        print(line, flush=True)


if __name__ == "__main__":
    main()
