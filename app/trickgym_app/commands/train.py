"""Train a policy by self-play, and see how it does against the bots."""

import argparse
from typing import Any

import trickgym
from trickgym.agents import registry
from trickgym.core.winning import match_size
from trickgym.support.console import say
from trickgym_app import flags
from trickgym_app.tables import print_results

FINAL_DEALS = 4_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_recipe(parser)
    flags.add_run(parser)
    parser.add_argument("--resume", action="store_true", help="carry on the run in --out, or in a folder given as GAME")
    flags.add_training(parser)
    about = "with --device cuda, run the games on the GPU too; this has not yet been tried on one"
    parser.add_argument("--accelerate", action="store_true", help=about)


def run(arguments: argparse.Namespace) -> None:
    from trickgym_training import train  # torch is optional, and slow to import
    from trickgym_training.common.ranks import is_leader
    from trickgym_training.experiments.seeds import is_familiar

    done = train(
        arguments.recipe,
        **flags.recipe_changes(arguments, "resume", "device", "accelerate", "trusted", *flags.TRAINING, *flags.RUN),
    )
    if not is_leader():
        return
    say(f"Trained for {done.steps:,} decisions in {done.seconds:,.0f} s ({done.steps / done.seconds:,.0f} a second).")
    say(f"Learning curves: tensorboard --logdir {done.folder}\n")
    config = done.config
    names = ["random", *map(config.pinned, config.score_against)]
    if config.score_against == ["rule"] and "champion" in registry.names(config.rules):
        names.append("champion")
    opponents = dict.fromkeys(registry.versioned(name, config.rules) for name in names)
    size = match_size(config.rules, FINAL_DEALS)
    match: dict[str, Any] = {**size, "threads": config.threads, "trusted": True}  # the run has loaded them all already
    print_results([trickgym.evaluate(config.rules, done.policy, opponent, **match) for opponent in opponents])
    for opponent in opponents:
        if is_familiar(opponent, config, trusted=True):
            say(f"The run trained against {opponent}, so that score flatters it. Judge it by a stranger.")
    if config.exploitability:
        say(f"Exact exploitability: {done.curve[-1][1]:.4f} points a deal.")
