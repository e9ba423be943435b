"""Train a policy by self-play, and see how it does against the bots."""

import argparse

import trickgym
from trickgym_app import flags
from trickgym_app.tables import print_results

FINAL_DEALS = 4_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recipe", metavar="GAME|CONFIG", help=f"{', '.join(trickgym.GAMES)} or a TOML file")
    parser.add_argument("--minutes", type=float, metavar="M", help="stop after this long")
    parser.add_argument("--steps", type=int, metavar="N", help="stop after this many decisions")
    parser.add_argument("--seed", type=int, help="decides the first weights and the cards")
    parser.add_argument("--threads", type=int, metavar="N", help="threads that play and learn")
    parser.add_argument("--out", metavar="DIR", help="the run's folder (default: runs/GAME-DATE-TIME)")
    parser.add_argument("--overwrite", action="store_true", help="replace a run that is already there")
    flags.add_rule_options(parser)


def run(arguments: argparse.Namespace) -> None:
    from trickgym_training import train  # torch is optional, and slow to import

    settings = {name: getattr(arguments, name) for name in ("minutes", "steps", "seed", "threads", "out", "overwrite")}
    done = train(arguments.recipe, **settings, **flags.rule_options(arguments))
    print(f"Trained for {done.steps:,} decisions in {done.seconds:,.0f} s ({done.steps / done.seconds:,.0f} a second).")
    print(f"Learning curves: tensorboard --logdir {done.folder}\n")
    print_results(
        [trickgym.evaluate(done.config.rules, done.policy, bot, deals=FINAL_DEALS) for bot in ("random", "rule")]
    )
