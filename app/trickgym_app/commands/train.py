"""Train a policy by self-play, and see how it does against the bots."""

import argparse
from collections import Counter

import trickgym
from trickgym_app import flags
from trickgym_app.tables import print_results

FINAL_DEALS = 4_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_recipe(parser)
    flags.add_algo(parser)
    flags.add_run(parser)
    parser.add_argument("--resume", action="store_true", help="carry on the run in --out, or in a folder given as GAME")
    parser.add_argument(
        "--against", action="append", metavar="AGENT", help="train against this fixed opponent; may be repeated"
    )
    parser.add_argument("--device", metavar="cpu|cuda|cuda:N", help="where the network runs (default: cpu)")


def run(arguments: argparse.Namespace) -> None:
    from trickgym_training import train  # torch is optional, and slow to import
    from trickgym_training.common.ranks import is_leader

    settings = flags.given(arguments, "algo", "resume", "device", *flags.RECIPE, *flags.RUN)
    if arguments.against:
        settings["against"] = {
            agent: times / len(arguments.against) for agent, times in Counter(arguments.against).items()
        }
    done = train(arguments.recipe, **settings, **flags.rule_options(arguments))
    if not is_leader():
        return
    print(f"Trained for {done.steps:,} decisions in {done.seconds:,.0f} s ({done.steps / done.seconds:,.0f} a second).")
    print(f"Learning curves: tensorboard --logdir {done.folder}\n")
    print_results(
        [trickgym.evaluate(done.config.rules, done.policy, bot, deals=FINAL_DEALS) for bot in ("random", "rule")]
    )
