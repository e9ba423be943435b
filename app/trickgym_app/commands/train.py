"""Train a policy by self-play, and see how it does against the bots."""

import argparse

import trickgym
from trickgym_app import flags
from trickgym_app.tables import print_results

FINAL_DEALS = 4_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_recipe(parser)
    flags.add_algo(parser)
    flags.add_run(parser)


def run(arguments: argparse.Namespace) -> None:
    from trickgym_training import train  # torch is optional, and slow to import

    settings = flags.given(arguments, "algo", *flags.RECIPE, *flags.RUN)
    done = train(arguments.recipe, **settings, **flags.rule_options(arguments))
    print(f"Trained for {done.steps:,} decisions in {done.seconds:,.0f} s ({done.steps / done.seconds:,.0f} a second).")
    print(f"Learning curves: tensorboard --logdir {done.folder}\n")
    print_results(
        [trickgym.evaluate(done.config.rules, done.policy, bot, deals=FINAL_DEALS) for bot in ("random", "rule")]
    )
