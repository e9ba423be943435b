"""OpenSpiel's own games and bots, beside ours."""

import pickle
import random

import numpy as np
import pyspiel
import pytest
from fastapi.testclient import TestClient
from open_spiel.python.algorithms import ismcts, mcts
from pettingzoo.utils import wrappers

import trickgym
from helpers import CLASSICS, every_classic, positions, python
from trickgym import AgentError, TrickgymError
from trickgym.kit import CARDS
from trickgym.openspiel import native_actions, native_bot, native_seats, native_state
from trickgym_app.cli import main
from trickgym_app.web.menu import Menu
from trickgym_app.web.routes import make_app

every_game = pytest.mark.parametrize("name", [*CLASSICS, "kuhn", "leduc"])


def random_options(name, rng):
    if name == "spades":
        thresholds = {"mercy_threshold": rng.choice([0, -60, -350]), "win_threshold": rng.choice([1, 60, 500])}
        return thresholds | {"win_or_loss_bonus": rng.choice([0, 75, 200])}
    options = {key: rng.random() < 0.5 for key, value in trickgym.game(name).options.items() if type(value) is bool}
    if name == "oh_hell":
        players, suits = rng.randint(3, 7), rng.randint(1, 4)
        ranks = rng.randint(max(2, players // suits + 1), 13)
        options |= {"players": players, "num_suits": suits, "num_cards_per_suit": ranks}
        options["num_tricks_fixed"] = rng.choice([-1, rng.randint(1, (suits * ranks - 1) // players)])
        options["points_per_trick"] = rng.randint(0, 3)
    return options


def compare_a_deal(env, rng):
    """Play a deal in both games, and return its rewards. Low calls in half the deals make bags, nils and passes."""
    state, seats, numbers, bids_low = native_state(env), native_seats(env), native_actions(env), rng.random() < 0.5
    while not state.is_terminal():
        seen, _, is_over, _, _ = env.last()
        legal = seen["action_mask"].nonzero()[0].tolist()
        assert not is_over
        assert state.current_player() == seats[env.possible_agents.index(env.agent_selection)]
        assert state.legal_actions() == sorted(numbers[action] for action in legal)
        action = rng.choice(legal[: rng.choice([1, 1, 4])] if bids_low and legal[0] >= CARDS else legal)
        state.apply_action(numbers[action])
        env.step(action)
        if state.is_chance_node():  # Leduc's public card
            state = native_state(env)
    rewards = list(env.rewards.values())
    assert rewards == [state.returns()[seat] - 26 * (env.game.name == "hearts") for seat in seats]
    return rewards


def compare_deals(name, deals):
    rng, rewards = random.Random(0), set()
    for first in range(0, deals, 10):
        env = trickgym.make(name, reward="raw", **random_options(name, rng))
        for seed in range(first, first + 10):
            env.reset(seed=seed)
            rewards.update(compare_a_deal(env, rng))
            assert all(env.terminations.values())
    assert len(rewards) >= 4


@every_game
def test_legal_moves_turns_and_returns_are_openspiels(name):
    compare_deals(name, 200)


@every_classic
@pytest.mark.slow
def test_they_are_openspiels_over_ten_thousand_deals(name):
    compare_deals(name, 10_000)


@every_game
def test_later_deals_agree_with_their_bags_passes_and_sizes(name):
    env, rng = trickgym.make(name, reward="raw", max_deals=12), random.Random(0)
    for seed in range(4):
        env.reset(seed=seed)
        while not any(env.terminations.values()):
            rewards = compare_a_deal(env, rng)
        state = native_state(env)
        assert [state.returns()[seat] - 26 * (name == "hearts") for seat in native_seats(env)] == rewards


@every_game
def test_the_native_state_follows_a_wrapped_environment(name):
    env, rng = wrappers.OrderEnforcingWrapper(trickgym.make(name)), random.Random(0)
    env.reset(seed=1)
    state = native_state(env)
    while not state.is_terminal():
        action = rng.choice(env.last()[0]["action_mask"].nonzero()[0].tolist())
        if action < CARDS:
            assert set(state.action_to_string(native_actions(env)[action])) == set(env.game.action_names[action])
        state.apply_action(native_actions(env)[action])
        env.step(action)
        assert native_state(env).history() == state.history() or name == "leduc"  # there we draw the public card
        state = native_state(env)
    assert all(env.terminations.values())


class Witness(pyspiel.Bot):
    """It keeps a state of its own from the moves that it is told of, and checks that each of them is legal."""

    def __init__(self, game, shown):
        pyspiel.Bot.__init__(self)
        self.game, self.shown = game, shown

    def restart(self):
        self.own = self.game.new_initial_state()

    def inform_action(self, state, player, action):
        assert (state.history(), player) == (self.own.history(), self.own.current_player())
        assert action in self.own.legal_actions()
        self.own.apply_action(action)

    def step(self, state):
        assert self.own.history() == state.history()
        self.shown.append(state)
        return state.legal_actions()[-1]


def hands_in(state):
    """Every card that was dealt, in order."""
    return tuple(step.action for step in state.full_history() if step.player == pyspiel.PlayerId.CHANCE)


@every_game
def test_a_bot_is_shown_legal_worlds_with_the_options_of_the_observation(name):
    shown, rng = [], random.Random(0)
    agent = native_bot(lambda game, seed: Witness(game, shown), name, 0)
    for seed in range(6):
        options = {} if name == "spades" else random_options(name, rng)
        env = trickgym.make(name, history=True, max_deals=2, **options)
        for _ in positions(env, seed):
            if (seen := env.last()[0])["action_mask"].sum() > 1:
                assert native_actions(env)[agent.act(seen)] == native_state(env).legal_actions()[-1]
                assert str(shown[-1].get_game()) == str(native_state(env).get_game())
    assert len(shown) > 6


@every_classic
def test_the_worlds_depend_on_the_seed_and_the_observation_alone(name):
    def worlds(deck, seed):
        shown, env = [], trickgym.make(name, history=True, **options)
        env.reset(
            seed=0, options={"deck": deck, "dealer": 0} | ({"pass_direction": "left"} if name == "hearts" else {})
        )
        agent = native_bot(lambda game, seed: Witness(game, shown), env.game, seed)
        for _ in range(3):
            agent.act(env.last()[0])
        return [hands_in(state) for state in shown]

    options = {"num_tricks_fixed": 5} if name == "oh_hell" else {}
    deck = trickgym.kit.cards_in(trickgym.game(name).pack)
    swapped = [deck[0], deck[2], deck[1], *deck[3:]]
    assert worlds(deck, 0) == worlds(swapped, 0) != worlds(deck, 1)
    assert len(set(worlds(deck, 0))) == 3


class Restarting:
    def restart_at(self, state):
        self.move = state.legal_actions()[0]

    def step(self, state):
        return self.move


def python_ismcts(game, seed):
    rng = np.random.RandomState(seed)
    return ismcts.ISMCTSBot(game, mcts.RandomRolloutEvaluator(1, rng), 4.0, 3, random_state=rng)


def compiled_ismcts(game, seed):
    return pyspiel.ISMCTSBot(seed, pyspiel.RandomRolloutEvaluator(1, seed), 4.0, 9)


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("hearts", lambda game, seed: Restarting()),
        ("spades", lambda game, seed, player: pyspiel.make_stateful_random_bot(game, player, seed)),
        (
            "spades",
            lambda game, seed: pyspiel.MCTSBot(
                game, pyspiel.RandomRolloutEvaluator(1, seed), 100, 9, 9, False, seed, False
            ),
        ),
        ("oh_hell", lambda game, seed: pyspiel.make_uniform_random_bot(0, seed)),
        ("euchre", python_ismcts),
    ],
)
def test_bots_of_every_kind_play_a_match_that_repeats(name, make):
    first, again = (trickgym.evaluate(name, native_bot(make, name), deals=2, threads=threads) for threads in (1, 2))
    assert first.scores.tolist() == again.scores.tolist()


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: trickgym.load_agent("ismcts:10", "okinawa"), "okinawa.*no counterpart"),
        (lambda: trickgym.load_agent("ismcts:1", "euchre"), "simulations"),
        (lambda: trickgym.load_agent("ismcts", "spades", break_spades=True), "break_spades"),
        (lambda: native_bot(python_ismcts, "chamberlain"), "chamberlain.*no counterpart"),
        (lambda: native_bot(lambda game, seed: None, "euchre"), "step"),
        (lambda: native_bot(lambda: None, "euchre"), "makes the bot"),
        (lambda: native_bot(compiled_ismcts, "spades"), "resample"),
        (lambda: native_bot(compiled_ismcts, "euchre", allow_lone_defender=True), "lone_defender"),
        (lambda: native_state(trickgym.make("hearts")), "reset"),
        (lambda: native_state("hearts"), "AEC"),
    ],
)
def test_what_cannot_be_played_is_refused(call, cause):
    with pytest.raises(TrickgymError, match=cause):
        call()


def test_faults_at_a_move_are_named():
    class Stubborn:
        def step(self, state):
            return 0

    with pytest.raises(AgentError, match=r"Stubborn chose 0.*legal"):
        trickgym.evaluate("euchre", native_bot(lambda game, seed: Stubborn(), "euchre"), deals=2)
    with pytest.raises(AgentError, match="not made for player"):
        trickgym.evaluate("spades", native_bot(lambda game, seed: pyspiel.make_uniform_random_bot(0, seed), "spades"))
    env = trickgym.make("euchre")
    env.reset(seed=0)
    with pytest.raises(TrickgymError, match="history=True"):
        trickgym.load_agent("ismcts:9", "euchre").act(env.last()[0])


@every_classic
def test_a_history_that_is_against_the_rules_never_reaches_openspiel(name):
    env = trickgym.make(name, history=True, **({"num_tricks_fixed": 5} if name == "oh_hell" else {}))
    agent, refused = native_bot(lambda game, seed: Witness(game, []), env.game, 0), 0
    for made, _ in enumerate(positions(env, seed=1)):
        if made > 12 and env.last()[0]["action_mask"].sum() > 1:
            seen = env.last()[0]
            moves = seen["observation"][env.game.observation_size :].reshape(env.game.most_moves, -1)
            moves[:made] = moves[:made][::-1].copy()
            with pytest.raises(TrickgymError, match="no position"):
                agent.act(seen)
            refused += 1
    assert refused


def test_a_history_that_stops_at_another_seats_turn_is_refused():
    env = trickgym.make("hearts", history=True)
    env.reset(seed=0, options={"pass_direction": "left"})
    for _ in range(30):
        env.step(env.last()[0]["action_mask"].argmax())
    seen = env.last()[0]
    seen["action_mask"][:] = 1
    seen["observation"][env.game.observation_size :].reshape(env.game.most_moves, -1)[29:] = 0
    with pytest.raises(TrickgymError, match="no position"):
        native_bot(lambda game, seed: Witness(game, []), "hearts", 0).act(seen)


@every_game
def test_ismcts_plays_and_repeats_from_its_seed(name):
    agent = pickle.loads(pickle.dumps(trickgym.load_agent("ismcts:4", name)))
    first, again = (trickgym.evaluate(name, own, deals=2) for own in (agent, "ismcts-v0:4"))
    assert first.scores.tolist() == again.scores.tolist()
    assert first.agent == "ismcts-v0:4"


def test_ismcts_tells_a_defenders_choice_from_its_lead():
    env = trickgym.make("euchre", history=True, allow_lone_defender=True)
    env.reset(seed=0, options={"dealer": 0})
    for _ in range(5):
        env.step(env.game.action_names.index("pass"))
    for _ in range(2):
        env.step(env.last()[0]["action_mask"].nonzero()[0][-1])  # a suit, and then with partner
    assert env.agent_selection == "player_1"
    choice = trickgym.load_agent("ismcts:200", env.game, 0).act(env.last()[0])
    assert env.game.action_names[choice] in ("alone", "with partner")


def test_ismcts_tells_apart_the_suits_that_are_named_in_euchres_second_round():
    env = trickgym.make("euchre", history=True)
    env.reset(seed=0)
    for _ in range(4):
        env.step(env.game.action_names.index("pass"))
    seen = env.last()[0]
    assert seen["action_mask"][trickgym.load_agent("ismcts:20000", env.game, 0).act(seen)]


def test_one_bot_may_serve_every_move():
    bot = python_ismcts(pyspiel.load_game("euchre"), 0)
    assert trickgym.evaluate("euchre", native_bot(lambda game, seed: bot, "euchre"), deals=2).agent == "ISMCTSBot"


@every_classic
@pytest.mark.slow
def test_ismcts_beats_random(name):
    assert trickgym.evaluate(name, "ismcts:30", "random", deals=30).low > 0


@pytest.mark.slow
def test_openspiels_own_samplers_do_not_crash_the_process():
    code = """
import pyspiel, trickgym
def make(game, seed):
    return pyspiel.ISMCTSBot(seed, pyspiel.RandomRolloutEvaluator(1, seed), 10.0, 20)
for name in ("hearts", "euchre", "oh_hell"):
    print(trickgym.evaluate(name, trickgym.openspiel.native_bot(make, name), "random", deals=20).agent)
"""
    assert python(code).split() == ["ISMCTSBot"] * 3


@pytest.mark.slow
def test_openspiel_is_neither_imported_unasked_nor_offered_if_it_is_missing():
    code = """
import sys, trickgym
from trickgym_app.cli import main
from trickgym_app.web.menu import Menu
def is_offered():
    return "ismcts" in [agent["key"] for agent in Menu([], {}).agents(trickgym.game("hearts"))]
print(is_offered(), "pyspiel" in sys.modules)
sys.modules["pyspiel"], sys.stderr = None, sys.stdout
print(is_offered())
main(["eval", "hearts", "ismcts:9"])
"""
    with_it, without, error = python(code).splitlines()
    assert (with_it, without) == ("True False", "False")
    assert '"openspiel" extra' in error


def test_ismcts_in_a_league_the_command_line_and_the_browser(capsys):
    assert "ismcts-v0:3" in trickgym.league("euchre", ["ismcts:3", "random"], deals=2).names
    assert main(["eval", "euchre", "ismcts:3", "--deals", "2"]) == 0
    assert "ismcts-v0:3" in capsys.readouterr().out
    client = TestClient(make_app(Menu([], {}), seed=0), "http://localhost")
    offers = {game["name"]: [agent["key"] for agent in game["agents"]] for game in client.get("/api/games").json()}
    assert {name for name, keys in offers.items() if "ismcts" in keys[1:]} == {*CLASSICS, "kuhn", "leduc"}
    broken = client.get("/api/games/spades/agents", params={"options": '{"break_spades": true}'}).json()
    assert "ismcts" not in [agent["key"] for agent in broken]
    assert client.post("/api/tables", json={"game": "euchre", "seats": ["you", *["ismcts"] * 3]}).is_success
