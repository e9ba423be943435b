"""Write a trained policy as an ONNX file, which plays without torch and without its network's code."""

import argparse

from trickgym_app import flags
from trickgym_app.tables import print_written


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("policy", metavar="RUN", help="a run's folder, a checkpoint, or champion")
    parser.add_argument("path", metavar="FILE.onnx", help="the file to write")
    parser.add_argument("--game", help="whose champion to export")
    flags.add_trust(parser)
    flags.add_rule_options(parser)


def run(arguments: argparse.Namespace) -> None:
    from trickgym_training import export_onnx  # torch is optional, and slow to import

    export_onnx(
        arguments.policy, arguments.path, arguments.game, trusted=arguments.trusted, **flags.rule_options(arguments)
    )
    print_written([arguments.path])
