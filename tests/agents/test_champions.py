"""The shipped policies."""

import itertools
import shlex

import numpy as np
import pytest

import trickgym
from helpers import CLASSICS, GAMES, as_params, every_game, every_setting
from trickgym.agents import registry
from trickgym.evaluation.intervals import difference_interval
from trickgym.networks.checkpoint import Checkpoint
from trickgym.support.files import shipped
from trickgym_app import flags
from trickgym_app.cli import make_parser
from trickgym_training import load_config, train
from trickgym_training.runs.building import opponents, starting_point
from trickgym_training.runs.resuming import differences, read_config, resumed_config

SHIPPED = sorted(shipped("checkpoints").glob("*/*.safetensors"))
DEALS = {"chamberlain": 500, "hearts": 500, "spades": 1_000}
UNUSUAL = [
    ("hearts", {"pass_cards": False, "jd_bonus": True, "must_break_hearts": False, "target": 31}),
    ("spades", {"break_spades": True, "target": 1_023}),
    ("euchre", {"stick_the_dealer": False, "allow_lone_defender": True, "target": 63}),
    ("oh_hell", {"players": 6, "num_tricks_fixed": 8, "points_per_trick": 7}),
    ("oh_hell", {"off_bid_penalty": True, "points_per_trick": 50}),
    ("oh_hell", {"players": 5, "off_bid_penalty": True, "points_per_trick": 10}),
]


@every_setting
def test_the_champion_is_ahead_of_the_rule_bot_under_every_option(name, options):
    if "ranks" in options:
        assert registry.names(trickgym.game(name, **options)) in (
            ["search", "rule", "random"],
            ["nash", "search", "rule", "random"],
        )
        return
    deals = {"okinawa": 300, "chamberlain": 100, "okinawa_pots": 8_000 // options.get("players", 4)}[name]
    result = trickgym.evaluate(name, "champion", "rule", deals=deals, **options)
    assert (result.agent, result.low > 0) == ("champion-v2", True)


@pytest.mark.parametrize(("name", "options"), as_params(UNUSUAL))
def test_a_classics_champion_is_ahead_of_the_rule_bot_under_rules_that_it_never_met(name, options):
    assert trickgym.evaluate(name, "champion", "rule", deals=1_000 if name == "euchre" else 300, **options).low > 0


def test_the_spades_champion_bids_nil_and_mostly_makes_it():
    style = trickgym.evaluate("spades", "champion", "casual", deals=300).style
    (nils, bids), (made, _) = style["nil rate"], style["nils made"]
    assert 0.05 < nils / bids < 0.2
    assert made / nils > 0.7


@pytest.mark.parametrize("name", GAMES + CLASSICS)
def test_each_rung_of_the_ladder_is_above_the_last(name):
    for below, agent in itertools.pairwise(["random", "beginner", "casual", "champion"]):
        assert trickgym.evaluate(name, agent, below, deals=DEALS.get(name, 2_000)).low > 0


@pytest.mark.parametrize(
    ("name", "deals", "options"),
    [("okinawa", 15_000, {}), ("chamberlain", 5_000, {}), ("okinawa_pots", 10_000, {"fold": "any_trick"})],
)
def test_the_newest_champion_is_ahead_of_the_last(name, deals, options):
    assert trickgym.evaluate(name, "champion-v2", "champion-v1", deals=deals, deterministic=True, **options).low > 0


@pytest.mark.parametrize(
    ("name", "options", "champion", "expert"),
    [("chamberlain", {}, 2, 1), ("okinawa_pots", {"ranks": 8}, 2, 1), ("euchre", {}, 1, 0)],
)
def test_a_bare_name_is_the_newest_version_that_the_game_has(name, options, champion, expert):
    loaded = [trickgym.load_agent(agent, name, any_options=True, **options) for agent in ("champion", "expert:2")]
    assert [agent.name for agent in loaded] == [f"champion-v{champion}", f"expert-v{expert}:2"]
    assert trickgym.Curve("mine", name, 0, [0], [0], "champion", options).opponent == loaded[0].name
    config = load_config(name, score_against=["champion"])
    assert starting_point(config, False)[0].pinned("champion") == loaded[0].name


def test_a_version_that_the_game_lacks_is_refused_by_its_name():
    with pytest.raises(trickgym.TrickgymError, match="no champion-v2 for hearts"):
        trickgym.load_agent("champion-v2", "hearts")


@pytest.mark.parametrize("name", GAMES + CLASSICS)
def test_the_champion_has_values_and_a_belief(name):
    outputs = trickgym.load_agent("champion", name).outputs_batch(trickgym.make_batch(name, 2, 0).reset().observation)
    assert {*outputs} == {"logits", "values", "belief"}


@pytest.mark.parametrize(("name", "games"), [("chamberlain", 400), ("okinawa_pots", 1_000)])
@pytest.mark.slow
def test_under_the_win_reward_the_champion_wins_more_than_its_share(name, games):
    assert trickgym.evaluate(name, "champion", "champion-v0", games=games, reward="win").win_interval.low > 0.25


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_shipped_policy_is_what_its_recipe_makes(path):
    is_first = path.parent.name == "champion-v0"
    recipe = load_config(f"configs/{path.stem}_champion.toml" if is_first else path.with_suffix(".toml"))
    notes = Checkpoint.load(path).training
    stored = read_config(notes["config"])
    assert not differences(stored, recipe, free=("network", "protocol"))
    assert dict(stored.ppo) == dict(recipe.ppo)
    assert notes["steps"] >= recipe.steps


def test_all_shipped_policies_are_small_together():
    assert 0 < sum(path.stat().st_size for path in SHIPPED) < 20e6


def test_a_run_resumes_with_the_champion_that_it_began_with(tmp_path):
    """The first release noted no versions, and its bare name meant the first champion."""
    small = {"ppo": {"tables": 8, "rollout_steps": 16}, "threads": 1, "score_against": [], "progress": False}
    run = train("okinawa_pots", against={"champion": 1}, steps=1, out=tmp_path, **small)
    assert train(tmp_path, resume=True, steps=256, progress=False).config.pinned("champion") == "champion-v2"
    released = read_config({key: own for key, own in run.config.stored().items() if key != "agent_versions"})
    resumed = resumed_config(released, "okinawa_pots", {"against": "champion"}, False)
    assert opponents(resumed, "train", False)["champion"].name == "champion-v0"


@every_game
def test_calls_follow_the_cards(name):
    """Seats with more trumps, or in `okinawa` a longer suit to name, take the contract or stay in more often."""
    batch, champion = (
        trickgym.make_batch(name, 3_000, 0, autoreset=False, max_deals=1),
        trickgym.load_agent("champion", name, 0),
    )
    out, states = batch.reset(), batch.states
    hands = batch.hands().reshape(3_000, 4, 4, 13)
    while not out.done.all():
        out = batch.step(champion.act_batch(out.observation, out.action_mask))
    trumps = hands.sum(axis=3)[np.arange(3_000), :, states["trump"]]
    strength = hands.sum(axis=3).max(axis=2) if name == "okinawa" else trumps
    if name == "okinawa_pots":
        is_bold = states["folded"][:, :4] == 0
    else:
        is_bold = np.arange(4) == states["bidder" if name == "okinawa" else "holder"][:, None]
    strong, weak = is_bold[strength > strength.mean() + 1], is_bold[strength < strength.mean()]
    assert difference_interval(strong, weak).low > 0.02


def test_a_setting_with_no_champion_gives_the_command_that_trains_one():
    options = {"players": 3, "fold": "any_trick", "ante_every_deal": False}
    with pytest.raises(trickgym.TrickgymError, match="there is no champion-v0") as refusal:
        trickgym.load_agent("champion-v0", "okinawa_pots", **options)
    command = make_parser().parse_args(shlex.split(str(refusal.value).splitlines()[0].split("with: trickgym")[1]))
    assert (command.recipe, command.start_from, flags.rule_options(command)) == ("okinawa_pots", "champion-v0", options)
    assert trickgym.load_agent("champion-v0", "okinawa_pots", any_options=True, **options).name == "champion-v0"


@pytest.mark.parametrize("name", ["champion", "expert:2"])
def test_a_loaded_champion_takes_the_network_for_the_reward_of_the_game_that_it_joins(name):
    games = [trickgym.game("okinawa_pots", reward=reward) for reward in ("raw", "win")]
    for_points, for_wins = (trickgym.load_agent(name, game) for game in games)
    assert trickgym.load_agent(for_points, games[1]).fingerprint == for_wins.fingerprint != for_points.fingerprint
    assert trickgym.load_agent(for_wins, games[0]).fingerprint == for_points.fingerprint
