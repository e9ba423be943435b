"""The shipped policies."""

import shlex

import numpy as np
import pytest

import trickgym
from helpers import as_params, combinations, every_game
from trickgym.evaluation.intervals import difference_interval
from trickgym.support.files import shipped
from trickgym_app import flags
from trickgym_app.cli import make_parser
from trickgym_training import load_config
from trickgym_training.runs.recipes import read_config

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
    assert read_config(notes["config"]) == config
    assert notes["steps"] >= config.steps
    assert path.stat().st_size < 3_000_000


@every_game
def test_calls_follow_the_cards(name):
    """Seats with more trumps, or in `okinawa` more high cards, take the contract or stay in more often."""
    batch, champion = (
        trickgym.make_batch(name, 3_000, 0, autoreset=False, max_deals=1),
        trickgym.load_agent("champion", name, 0),
    )
    out, states = batch.reset(), batch.states
    hands = batch.hands().reshape(3_000, 4, 4, 13)
    while not out.done.all():
        out = batch.step(champion.act_batch(out.observation, out.action_mask))
    trumps = hands.sum(axis=3)[np.arange(3_000), :, states["trump"]]
    strength = hands[..., -2:].sum(axis=(2, 3)) if name == "okinawa" else trumps
    if name == "okinawa_pots":
        is_bold = states["folded"][:, :4] == 0
    else:
        is_bold = np.arange(4) == states["bidder" if name == "okinawa" else "holder"][:, None]
    strong, weak = is_bold[strength > strength.mean() + 1], is_bold[strength < strength.mean()]
    assert difference_interval(strong, weak).low > 0.02


def test_a_setting_with_no_champion_gives_the_command_that_trains_one():
    options = {"players": 3, "fold": "any_trick", "ante_every_deal": False}
    with pytest.raises(trickgym.TrickgymError, match="there is no champion") as refusal:
        trickgym.load_agent("champion", "okinawa_pots", **options)
    command = make_parser().parse_args(shlex.split(str(refusal.value).splitlines()[0].split("with: trickgym")[1]))
    assert (command.recipe, command.start_from, flags.rule_options(command)) == ("okinawa_pots", "champion", options)
    assert trickgym.load_agent("champion", "okinawa_pots", any_options=True, **options).name == "champion-v0"
