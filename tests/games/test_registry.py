"""Registering games, and checking them."""

import dataclasses
import os
import sys
from types import SimpleNamespace

import gymnasium
import pyspiel
import pytest

import trickgym
import trickgym.openspiel
import view_by_hand as view
from helpers import GAMES, python
from trickgym import kit
from trickgym.core import registry
from trickgym.games import spades
from trickgym.games.spades import bot, rules
from trickgym_app.cli import main

BUILT_IN = (*GAMES, "hearts", "spades", "euchre", "oh_hell", "kuhn", "leduc")
SPEC = dataclasses.replace(spades.SPEC, view=view)


@pytest.fixture(autouse=True)
def own_registry(monkeypatch):
    monkeypatch.setattr(registry, "_specs", registry.specs())


def variant(name, **changes):
    """Spades with some members replaced, or removed if they are None."""
    parts = {}
    for part in ("rules", "view", "bot", "text"):
        members = vars(getattr(SPEC, part))
        members = members | {key: value for key, value in changes.items() if key in members}
        parts[part] = SimpleNamespace(**{key: value for key, value in members.items() if value is not None})
    return dataclasses.replace(SPEC, name=name, **parts)


@pytest.mark.parametrize("name", [*GAMES, "kuhn", "leduc", "whist"])
def test_the_games_pass_their_check(name):
    assert kit.check_game(name, games=4) is None


@kit.compiled
def deal_with_hearts(state):
    rules.deal(state)
    state.trump = 2


def test_games_with_equal_dtypes_keep_their_own_rules():
    twin = variant("hearts_are_trumps", deal=deal_with_hearts)
    assert twin.rules.DTYPE == SPEC.rules.DTYPE
    trickgym.register(twin)
    trickgym.register(twin)
    assert [trickgym.make(name).table.state.trump for name in ("spades", twin.name, "spades")] == [3, 2, 3]
    assert trickgym.GAMES[-1] == twin.name
    assert gymnasium.spec("trickgym/hearts_are_trumps-v0")
    assert pyspiel.load_game("trickgym_hearts_are_trumps").num_players() == 4


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: variant("okinawa"), "the name okinawa is taken"),
        (lambda: variant("mine", legal=None), "mine is broken: its rules must define legal"),
        (lambda: variant("mine", LAYOUT=None), "its view must define LAYOUT"),
        (lambda: variant("mine", advise=3), "advise must be a function"),
        (lambda: variant("mine", CALL_NAMES=["x"] * 49), "CALL_NAMES must be .* to 48"),
        (lambda: variant("mine", OPTIONS=rules.OPTIONS[:3]), "must include reward"),
        (lambda: variant("mine", OPTIONS=[*rules.OPTIONS, kit.Option("joker", 0, "")]), "member for the option joker"),
        (lambda: variant("mine", DTYPE=kit.state_dtype(3, 9, [])), "LAYOUT must have 3 seats"),
        (lambda: variant("My Game"), "lower-case"),
        (lambda: "spades", "registered by its trickgym.kit.Spec"),
    ],
)
def test_a_game_that_cannot_be_registered_is_named(make, message):
    with pytest.raises(trickgym.TrickgymError, match=message):
        trickgym.register(make())


def test_an_option_whose_flag_is_taken_leaves_the_commands_alone(capsys):
    dtype = kit.state_dtype(4, 56, [("json", "i8")])
    options = [kit.Option("json", 0, "100%"), kit.max_deals(1), kit.REWARD]
    trickgym.register(variant("clash", DTYPE=dtype, OPTIONS=options, check_options=None, most_points=lambda _: 530))
    assert main(["eval", "okinawa_pots", "rule", "--deals", "2", "--json", "--option", "players=3"]) == 0
    assert '"players": 3' in capsys.readouterr().out


@kit.compiled
def peeking_observe(state, seat, observation):
    view.observe(state, seat, observation)
    observation[0] = state.hand[seat ^ 1] & 1


@kit.compiled
def peeking_advise(state):
    return kit.CARDS if state.phase == rules.BIDDING and state.hand[state.turn ^ 1] & 1 else bot.advise(state)


@kit.compiled
def forgetful(observation, state):
    view.state_from_observation(observation, state)
    state.target = 1


@kit.compiled
def losing_deal(state):
    rules.deal(state)
    state.hand[0] &= state.hand[0] - 1


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"observe": peeking_observe}, "hides the cards that its seat cannot see: see hand"),
        ({"advise": peeking_advise}, "rule bot uses only what the seat to move can see"),
        ({"state_from_observation": forgetful}, "restores all that it shows: see target"),
        ({"deal": losing_deal}, "every card is in one place"),
        ({"pack": lambda state: state.no_such_member}, "does not compile"),
    ],
    ids=["leak", "cheat", "round trip", "lost card", "typing"],
)
@pytest.mark.slow
def test_check_game_finds_a_planted_fault(changes, message):
    with pytest.raises(trickgym.TrickgymError, match=message):
        kit.check_game(variant(f"bad_{next(iter(changes))}", **changes))


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("raise RuntimeError('no cards')", "RuntimeError: no cards"),
        ("import sys; sys.exit(1)", "SystemExit"),
        ("SPEC = 1", "not by 1"),
        ("import dataclasses, trickgym_whist as s; SPEC = dataclasses.replace(s.SPEC, name='okinawa')", "is taken"),
    ],
)
def test_a_broken_plug_in_is_named_and_stops_no_other_game(tmp_path, code, cause):
    (tmp_path / "skat.py").write_text(code)
    (about := tmp_path / "skat-1.dist-info").mkdir()
    (about / "METADATA").write_text("Name: skat\nVersion: 1\n")
    (about / "entry_points.txt").write_text("[trickgym.games]\nskat = skat:SPEC\n")
    program = """
        import sys, trickgym
        print(trickgym.game("okinawa").spec.title, "skat" in sys.modules, *trickgym.GAMES)
        try:
            trickgym.make("skat")
        except trickgym.TrickgymError as error:
            print(error)
    """
    games, message = python(program, PYTHONPATH=os.pathsep.join([str(tmp_path), *sys.path])).splitlines()
    assert games == "Partnership Okinawa False " + " ".join([*BUILT_IN, "whist"])
    assert message.startswith("the game skat (skat:SPEC) did not load")
    assert cause in message
