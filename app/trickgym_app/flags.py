"""Arguments that several commands share."""

import argparse
import sys
import tomllib
from collections import Counter
from contextlib import AbstractContextManager, nullcontext, redirect_stdout, suppress
from typing import Any

import trickgym
from trickgym.agents import registry
from trickgym.core.registry import specs
from trickgym.engine.options import Option
from trickgym.support.errors import unknown

AGENTS = f"{', '.join(registry.choices())}, a checkpoint, an ONNX file or module:factory"
ALGORITHMS = "ppo (default), mmd, rnad, nfsp, psro, dqn, dmc, dcfr, sb3 or module:class"

# The names that each group of arguments defines.
LOADING = ("deterministic", "any_options", "trusted")
MATCH = ("deals", "games", "seed", "threads", *LOADING)
RECIPE = ("steps", "seed", "threads", "start_from")
SERVER = ("host", "port", "allow_host", "open_browser")
TRAINING = ("algo", "against", "score_against", "exploitability", "snapshots")
RUN = ("minutes", "out", "overwrite")


def _options() -> dict[str, dict[str, Option]]:
    """Every rule option, by name and then by game."""
    options: dict[str, dict[str, Option]] = {}
    for game, spec in specs().items():
        for option in spec.rules.OPTIONS:
            options.setdefault(option.name, {})[game] = option
    return options


def add_game(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("game", help=", ".join(trickgym.GAMES))
    add_rule_options(parser)


def add_rule_options(parser: argparse.ArgumentParser) -> None:
    group = games_group(parser, "rule options")
    for name, by_game in _options().items():
        option = next(iter(by_game.values()))
        defaults = ", ".join(f"{game}: {own.default}" for game, own in by_game.items())
        add_games_flag(group, name, f"{option.meaning} ({defaults})", dest=f"option_{name}", **kind_of(option))
    about = "any rule option by its name, also one whose flag this command uses for something else"
    group.add_argument("--option", action="append", default=[], type=assignment, metavar="NAME=VALUE", help=about)


class _Switch(argparse.Action):
    """`--NAME` and `--no-NAME`. `BooleanOptionalAction` misreads a name that itself begins with "no"."""

    def __init__(self, option_strings: list[str], **rest: Any) -> None:
        super().__init__([*option_strings, option_strings[0].replace("--", "--no-", 1)], nargs=0, **rest)

    def __call__(self, parser: object, namespace: object, values: object, option_string: str | None = None) -> None:
        setattr(namespace, self.dest, option_string == self.option_strings[0])


def kind_of(option: Option) -> dict[str, Any]:
    """How argparse reads its values."""
    if isinstance(option.default, bool):
        return {"action": _Switch}
    return {"metavar": "|".join(option.words)} if option.words else {"type": int, "metavar": "N"}


def games_group(parser: argparse.ArgumentParser, title: str) -> Any:
    """For flags that games ask for. They give way to the command's own, so that no game can break a command."""
    return parser.add_argument_group(title, conflict_handler="error")


def add_games_flag(group: Any, name: str, meaning: str, **kind: Any) -> None:
    with suppress(argparse.ArgumentError):  # the flag is taken
        group.add_argument(f"--{name.replace('_', '-')}", help=meaning.replace("%", "%%"), **kind)


def assignment(text: str) -> tuple[str, Any]:
    """`key=value`, where the value is as in TOML, or else a plain word."""
    key, equals, value = text.partition("=")
    if not equals or not key.strip():
        raise argparse.ArgumentTypeError(f"expected KEY=VALUE, not {text!r}")
    written = value.strip().lower() if value.strip() in ("True", "False") else value
    with suppress(ValueError, RecursionError):
        return key.strip(), tomllib.loads(f"value = {written}")["value"]
    return key.strip(), value.strip()


def rule_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """The rule options that the user gave."""
    flags = {name: getattr(arguments, f"option_{name}", None) for name in _options()}
    return {name: value for name, value in flags.items() if value is not None} | dict(arguments.option)


def chosen_game(arguments: argparse.Namespace) -> trickgym.Game:
    return trickgym.Game(arguments.game, rule_options(arguments))


def add_match(parser: argparse.ArgumentParser) -> None:
    about = "By default a match has 1000 deals, which are in whole games under --reward win."
    length = parser.add_argument_group("length", about).add_mutually_exclusive_group()
    length.add_argument("--deals", type=int, metavar="N", help="play N shuffles as one-deal games")
    length.add_argument("--games", type=int, metavar="N", help="play N whole games")
    parser.add_argument("--seed", type=int, default=0, help="decides the cards (default: 0)")
    add_loading(parser)
    parser.add_argument("--threads", type=int, metavar="N", help="threads that share the games; the result is the same")


def add_loading(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--deterministic", action="store_true", help="policies take their likeliest move")
    parser.add_argument("--any-options", action="store_true", help="let policies play options they were not trained on")
    add_trust(parser)


def add_trust(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--trust",
        dest="trusted",
        action="store_true",
        help="load files that run code: SB3 zips, and those that name a user's module",
    )


def add_adviser(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--agent", help=f"whose opinion to show: {AGENTS} (default: the strongest but expert)")
    add_loading(parser)


def add_server(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the browser table")
    group.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: 127.0.0.1)")
    group.add_argument("--port", type=int, default=8000, help="0 takes any free one (default: 8000)")
    group.add_argument(
        "--allow-host", action="append", default=[], metavar="NAME", help="another name that browsers may reach it by"
    )
    group.add_argument("--no-open", dest="open_browser", action="store_false", help="only print the table's address")


def add_recipe(parser: argparse.ArgumentParser, fine_tunes: bool = True) -> None:
    parser.add_argument("recipe", metavar="GAME|CONFIG", help=f"{', '.join(trickgym.GAMES)} or a TOML file")
    parser.add_argument("--steps", type=int, metavar="N", help="stop after this many decisions")
    parser.add_argument("--seed", type=int, help="decides the first weights and the cards")
    about = "the most cores to use (default: all, but 1 under the protocol and in tune)"
    parser.add_argument("--threads", type=int, metavar="N", help=about)
    parser.set_defaults(start_from=None)
    if fine_tunes:
        parser.add_argument("--from", dest="start_from", metavar="POLICY", help="fine-tune champion or a checkpoint")
    add_rule_options(parser)
    about = "change any key of the config, such as ppo.entropy=0.1; may be repeated"
    parser.add_argument("--set", action="append", default=[], type=assignment, metavar="KEY=VALUE", help=about)


def recipe_changes(arguments: argparse.Namespace, *names: str) -> dict[str, Any]:
    """The keywords for `load_config`: the flags `names` and those of `add_recipe`, the rule options, and `--set`."""
    from trickgym_training import Config  # torch is optional, and slow to import

    changes = given(arguments, *RECIPE, *names)
    changes |= {f"options.{name}": value for name, value in rule_options(arguments).items()}
    if agents := changes.get("against"):
        changes["against"] = {agent: times / len(agents) for agent, times in Counter(agents).items()}
    for key, value in arguments.set:
        if key.partition(".")[0] not in (keys := [*Config.model_fields, *_options()]):
            raise unknown("key", key.partition(".")[0], keys)
        if key in changes or f"options.{key}" in changes:
            raise trickgym.TrickgymError(f"{key} is given twice")
        changes[key] = value
    return changes


def add_device(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", metavar="cpu|cuda|cuda:N", help="where the network runs (default: cpu)")


def add_training(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--algo", metavar="NAME", help=ALGORITHMS)
    agents: dict[str, Any] = {"action": "append", "metavar": "AGENT"}
    parser.add_argument("--against", **agents, help="train against this fixed opponent; may be repeated")
    add_device(parser)
    parser.add_argument(
        "--score-against", **agents, help="score the run against this agent (default: rule); may be repeated"
    )
    about = "log exact exploitability, in a game that is small enough"
    parser.add_argument("--exploitability", action="store_true", default=None, help=about)
    parser.add_argument("--snapshots", type=int, metavar="N", help="keep N policies from along the run")
    add_trust(parser)


def add_run(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--minutes", type=float, metavar="M", help="stop after this long")
    parser.add_argument("--out", metavar="DIR", help="the run's folder (default: runs/GAME-DATE-TIME)")
    parser.add_argument("--overwrite", action="store_true", help="replace a run that is already there")


def given(arguments: argparse.Namespace, *names: str) -> dict[str, Any]:
    """Those of `names` that have a value, as keywords."""
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}


def json_only(arguments: argparse.Namespace) -> AbstractContextManager[object]:
    """With `--json`, whatever a user's agent prints goes to standard error."""
    return redirect_stdout(sys.stderr) if arguments.json else nullcontext()
