"""Spades on chosen deals, and what was stored when it was the example of a game from outside."""

import dataclasses
import json
import random
import shutil

import numpy as np
import pyspiel
import pytest

import trickgym
import view_by_hand
from helpers import GOLDEN, Script, positions, python, round_of, suit
from test_frozen import choices, transcript
from trickgym import kit
from trickgym.core import registry
from trickgym.games.spades import SPEC
from trickgym_training import train

EXAMPLE = GOLDEN / "spades-example"
SUIT_EACH = round_of([suit(letter) for letter in "SHDC"], 3)  # seat 0 takes every trick
ONE_HEART = [suit("C"), suit("S", "23456789TJQK") + " 2H", suit("D"), suit("H", "3456789TJQKA") + " AS"]


def bid(game, *bids):
    return game.play(*(f"bid {tricks}" if tricks else "nil" for tricks in bids))


def scored(bids, scores=(0, 0), **options):
    game = Script("spades", SUIT_EACH, 3, **options)
    game.env.table.state.score[:] = scores * 2
    return bid(game, *bids).finish_deal()


@pytest.mark.parametrize(
    ("bids", "points"),
    [
        ((10, 1, 3, 2), [130, -30]),
        ((4, 1, 1, 0), [58, 90]),
        ((2, 0, 1, 0), [30 + 10 - 100, 200]),
        ((0, 1, 6, 1), [-100 + 67, -20]),
        ((0, 1, 0, 1), [-100 + 100 + 13 - 100, -20]),
    ],
    ids=["made", "bags and a nil", "ten bags", "a failed nil's tricks count", "two nils"],
)
def test_the_scoring(bids, points):
    assert scored(bids).rewards == points * 2


def test_partners_bid_at_most_13_together():
    assert bid(Script("spades", SUIT_EACH, 3), 11, 13).legal == ["nil", "bid 1", "bid 2"]


@pytest.mark.parametrize(("score", "points"), [(56, 103), (57, 3), (-44, 103), (-43, 3), (-1, 3)])
def test_bags_carry_over_above_and_below_zero(score, points):
    game = scored((9, 1, 1, 1), (score, 0), max_deals=2)
    assert game.rewards[0] == points
    told = "made 10 with 13 tricks +100, 3 bags +3" + ", too many bags −100" * (points == 3)
    assert SPEC.text.account(game.env.table.deals[-1], 0) == told


@pytest.mark.parametrize(
    ("scores", "over"), [((369, 0), False), ((370, 0), True), ((370, 520), False), ((0, 520), True), ((0, -900), False)]
)
def test_a_longer_game_ends_when_a_pair_leads_with_500_and_has_no_bonus(scores, over):
    game = scored((12, 1, 1, 1), scores, max_deals=1_000)
    assert (game.rewards, game.over) == ([130, -20] * 2, over)


@pytest.mark.parametrize(("broken", "legal"), [(False, ["2H"]), (True, ["2H", *suit("S", "3456789TJQK").split()])])
def test_breaking_spades(broken, legal):
    game = bid(Script("spades", round_of(ONE_HEART, 3), 3, break_spades=broken), 0, 0, 0, 0)
    assert game.play("2C 2S 2D 3H").legal == legal


@pytest.mark.parametrize(
    "options",
    [{}, {"win_threshold": 51, "mercy_threshold": -60, "win_or_loss_bonus": 999}, {"mercy_threshold": 0}],
)
def test_its_bonus_is_openspiels(options):
    theirs, ours = pyspiel.load_game("spades", options), trickgym.make("spades", reward="raw", **options)
    rng, returns = random.Random(0), set()
    for _ in range(60):
        state, deck = theirs.new_initial_state(), rng.sample(range(52), 52)
        for card in deck:
            state.apply_action(card)
        ours.reset(options={"deck": deck, "dealer": 3})
        while not state.is_terminal():
            legal = state.legal_actions()
            state.apply_action(action := rng.choice(legal[:6] if legal[0] >= 52 else legal))
            ours.step(action)
        assert list(ours.rewards.values()) == state.returns()
        returns.update(state.returns())
    assert (min(returns) < -999) == (max(returns) > 999) == ("win_threshold" in options)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"use_mercy_rule": False, "mercy_threshold": -50}, "use_mercy_rule"),
        ({"max_deals": 2, "win_threshold": 300}, "win_threshold.*target"),
        ({"max_deals": 2, "mercy_threshold": -200}, "mercy_threshold.*max_deals=1"),
        ({"max_deals": 2, "win_or_loss_bonus": 50}, "win_or_loss_bonus.*max_deals=1"),
        ({"num_tricks": 3}, "num_tricks"),
    ],
)
def test_an_option_that_could_have_no_effect_is_refused(options, cause):
    with pytest.raises(trickgym.TrickgymError, match=cause):
        trickgym.game("spades", **options)


def test_worlds_take_the_bonus_from_their_game():
    game = Script("spades", SUIT_EACH, 3, win_threshold=130, win_or_loss_bonus=7)
    bid(game, 12, 1, 1, 1)
    worlds = game.env.game.sample_worlds(game.env.last()[0], 2, 0)
    out = worlds.observe()
    while not out.done.all():
        out = worlds.step(out.action_mask.argmax(axis=1))
    assert out.rewards.tolist() == [[137, -20] * 2] * 2


@pytest.mark.parametrize(
    ("moves", "options", "is_known"),
    [
        ("", {"history": True}, False),
        ("3S", {}, True),
        ("3S", {"break_spades": True}, False),
        ("3S 3D AS 4C", {"history": True}, True),
        ("3S 3D AS 4C", {"history": True, "break_spades": True}, False),
    ],
)
def test_a_seat_that_leads_a_barred_spade_has_only_spades_in_every_world(moves, options, is_known):
    """Seat 1 trumps the first trick, and leads its only other card to the second."""
    hands = [suit("C"), suit("S", "23456789TJQK") + " AH", suit("D"), suit("H", "23456789TJQK") + " AS"]
    game = bid(Script("spades", round_of(hands, 3), 3, **options), 1, 1, 1, 1)
    game.play("2C 2S 2D 2H", "AH 4D 3H 3C", moves)
    worlds = game.env.game.sample_worlds(game.env.observe("player_0"), 20, 0)
    assert (worlds.states["hand"][:, 1] & ~kit.whole_suit(3) == 0).all() == is_known


def test_its_bot_beats_random_and_search_beats_its_bot():
    assert trickgym.evaluate("spades", "rule", "random", deals=200).low > 50
    assert trickgym.evaluate("spades", "search:16", "rule", deals=150).low > 0


def test_what_was_stored_with_the_example_loads():
    moves = json.loads((EXAMPLE / "moves.json").read_text())
    assert (choices("rule-v0", "spades"), choices(EXAMPLE / "run", "spades")) == (moves["rule"], moves["run"])

    env = trickgym.make("spades", break_spades=True, target=300, max_deals=5, reward="raw")
    assert sum(1 for _ in positions(env, 0)) == 5 * 56
    assert trickgym.Record.load(EXAMPLE / "record.json") == env.record()
    assert env.table.state.score.tolist() == [-750, -326] * 2

    old = trickgym.Result.load(EXAMPLE / "result.json")
    assert np.array_equal(old.scores, trickgym.evaluate("spades", "rule", "random", deals=40, seed=1).scores)


@pytest.mark.slow
def test_a_run_of_the_example_carries_on(tmp_path):
    assert train(shutil.copytree(EXAMPLE / "run", tmp_path / "run"), resume=True, steps=64, progress=False).steps == 64


def test_an_installed_copy_of_the_example_is_passed_over(tmp_path):
    (about := tmp_path / "trickgym_spades-0.1.0.dist-info").mkdir()
    (about / "METADATA").write_text("Name: trickgym-spades\nVersion: 0.1.0\n")
    (about / "entry_points.txt").write_text("[trickgym.games]\nspades = trickgym_spades:SPEC\n")
    program = """
        import logging, sys
        logging.basicConfig(stream=sys.stdout)
        sys.stderr = sys.stdout
        sys.path.insert(0, {!r})
        import trickgym
        print(trickgym.GAMES.count("spades"), trickgym.game("spades").spec.rules.__name__)
    """
    assert python(program.format(str(tmp_path))) == "1 trickgym.games.spades.rules"


@pytest.mark.slow
def test_a_view_that_is_written_by_hand_still_works(monkeypatch):
    monkeypatch.setattr(registry, "_specs", registry.specs())
    kit.check_game(dataclasses.replace(SPEC, name="by_hand", view=view_by_hand), games=2)
    assert transcript("by_hand") == (GOLDEN / "spades-v0.txt").read_text()
