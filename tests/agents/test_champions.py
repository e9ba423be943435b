"""The shipped policies."""

import shlex

import pytest

import trickgym
from champions import calls_by_strength
from helpers import as_params, combinations, every_game
from trickgym.support.files import shipped
from trickgym_app import flags
from trickgym_app.cli import make_parser
from trickgym_training import load_config

COVERED = [
    ("okinawa", {}),
    *combinations("chamberlain", players=(3, 4), trick_points=(0, 1)),
    *combinations("okinawa_pots", players=range(2, 9)),
]


@pytest.mark.parametrize(("name", "options"), as_params(COVERED))
def test_every_champion_is_ahead_of_the_rule_bot(name, options):
    deals = {"okinawa": 500, "chamberlain": 200, "okinawa_pots": 5_000}[name]
    result = trickgym.evaluate(name, "champion", "rule", deals=deals, **options)
    assert (result.agent, result.low > 0) == ("champion-v0", True)


@every_game
def test_a_champion_is_small_and_is_what_its_config_makes(name):
    path, config = (
        shipped("checkpoints") / f"champion-v0/{name}.safetensors",
        load_config(f"configs/{name}_champion.toml"),
    )
    notes = trickgym.load_agent("champion-v0", name).checkpoint.training
    assert notes["config"] == config.model_dump()
    assert notes["steps"] >= config.steps
    assert path.stat().st_size < 3_000_000


@every_game
def test_calls_follow_the_cards(name):
    for means in calls_by_strength(name, 3_000).values():
        assert means[0] < means[-1]


def test_a_setting_with_no_champion_gives_the_command_that_trains_one():
    options = {"players": 3, "fold": "any_trick", "ante_every_deal": False}
    with pytest.raises(trickgym.TrickgymError, match="there is no champion") as refusal:
        trickgym.load_agent("champion", "okinawa_pots", **options)
    command = make_parser().parse_args(shlex.split(str(refusal.value).splitlines()[0].split("with: trickgym")[1]))
    assert (command.recipe, command.start_from, flags.rule_options(command)) == ("okinawa_pots", "champion", options)
    assert trickgym.load_agent("champion", "okinawa_pots", any_options=True, **options).name == "champion-v0"
