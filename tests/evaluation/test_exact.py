"""The exact tools in Kuhn, Leduc and a user's own poker, held to OpenSpiel's solver, and to play."""

import itertools
import pickle
from collections import defaultdict

import numpy as np
import pyspiel
import pytest
from open_spiel.python import policy as spiel_policy
from open_spiel.python.algorithms import expected_game_score
from open_spiel.python.algorithms import exploitability as spiel
from open_spiel.python.algorithms.policy_aggregator import PolicyAggregator

import poker
import trickgym
from stubs import Quirky
from trickgym.core import registry
from trickgym.core.table import Table
from trickgym.evaluation.exact.solvable import is_solvable
from trickgym.evaluation.exact.tree import tree_of
from trickgym.kit import CARDS, cards_in
from trickgym_app.cli import main

PASS, BET = CARDS, CARDS + 1


@pytest.fixture
def own_poker(monkeypatch):
    monkeypatch.setattr(registry, "_specs", registry.specs())
    monkeypatch.setattr(registry, "_listeners", [])
    trickgym.register(poker.SPEC)
    return lambda twist="none", **options: trickgym.game("own_poker", twist=twist, **options)


def in_openspiel(name, agent):
    """OpenSpiel's own game, and the agent as a policy of it."""
    rules, game = trickgym.game(name), pyspiel.load_game(f"{name}_poker")
    pack = sorted(cards_in(rules.pack), key=lambda card: card % 13)  # as its chance outcomes are ordered
    policy, table = spiel_policy.TabularPolicy(game), Table(rules, history=agent.history)
    for row, state in enumerate(policy.states):
        top = [pack[move.action] for move in state.full_history() if move.player < 0]
        table.reset(0, {"deck": top + [card for card in pack if card not in top], "dealer": 1})
        for move in state.full_history():
            if move.player >= 0:
                table.step(CARDS + move.action)
        seen, mask = table.observe(table.turn).values()
        policy.action_probability_array[row] = agent.probabilities_batch(seen[None], mask[None])[0, CARDS:]
    return game, policy


@pytest.mark.parametrize(("name", "history"), [("kuhn", False), ("leduc", True)])
def test_the_values_are_those_of_openspiels_solver_in_its_own_games(name, history):
    agent, other = Quirky(trickgym.game(name), history), trickgym.load_agent("rule", name)
    (game, ours), (_, theirs) = in_openspiel(name, agent), in_openspiel(name, other)
    assert trickgym.exploitability(name, agent).value == pytest.approx(spiel.exploitability(game, ours), abs=1e-5)
    first, second = (
        expected_game_score.policy_value(game.new_initial_state(), pair) for pair in ([ours, theirs], [theirs, ours])
    )
    assert trickgym.expected_value(name, agent, other) == pytest.approx((first[0] + second[1]) / 2, abs=1e-5)


@pytest.mark.parametrize(
    ("name", "uniform", "value", "information_sets"), [("kuhn", 0.4583, -1 / 18, 12), ("leduc", 2.3736, -0.0856, 936)]
)
def test_the_published_values(name, uniform, value, information_sets):
    assert trickgym.exploitability(name, "random").value == pytest.approx(uniform, abs=5e-5)
    assert sum(len(seat.sizes) for seat in tree_of(trickgym.game(name)).treeplexes) == information_sets
    found = trickgym.exploitability(name, "nash")
    assert 0 <= found.value < 0.001
    assert found.by_seat == pytest.approx((value, -value), abs=0.001)


def test_a_match_estimates_the_expected_value_and_the_best_response_scores_the_exploitability():
    found = pickle.loads(pickle.dumps(trickgym.exploitability("leduc", "random")))
    assert not found.best_response.history
    assert trickgym.expected_value("leduc", found.best_response, "random") == pytest.approx(found.value)
    match = trickgym.evaluate("leduc", found.best_response, "random", games=2_000, max_deals=10)
    assert match.mean == pytest.approx(found.value, abs=match.high - match.low)


def by_brute_force(rules, agent):
    """The exploitability, from every order of the deck. A seat knows what it was shown at its turns, and its moves."""

    def value(seat, nodes):
        """`nodes` are tables, each with its weight and what the responder has been shown."""
        total, known = 0.0, defaultdict(list)
        while nodes:
            table, weight, shown = nodes.pop()
            responder = table.state.dealer ^ 1 ^ seat
            seen, mask = table.observe(table.turn).values()
            if table.over:
                total += weight * table.scores[responder]
            elif table.turn == responder:
                known[*shown, seen.tobytes(), tuple(np.flatnonzero(mask))].append((table, weight))
            else:
                odds = agent.probabilities_batch(seen[None], mask[None])[0]
                nodes += [(child(table, move), weight * odds[move], shown) for move in np.flatnonzero(mask)]
        for key, group in known.items():
            total += max(value(seat, [(child(own, move), weight, key) for own, weight in group]) for move in key[-1])
        return total

    def child(table, move):
        (twin := table.at(table.states)).step(move)
        return twin

    def dealt(deck, dealer):
        (table := Table(rules.replace(max_deals=1), history=True)).reset(0, {"deck": deck, "dealer": dealer})
        return table

    deals = [dealt(deck, dealer) for deck in itertools.permutations(cards_in(rules.pack)) for dealer in range(2)]
    return np.mean([value(seat, [(table, 1 / len(deals), ()) for table in deals]) for seat in range(2)])


@pytest.mark.parametrize("twist", ["seat 0 wins ties", "peek", "no betting shown", "card hidden"])
def test_a_users_poker_needs_no_extra_code(own_poker, twist):
    rules = own_poker(twist)
    agent = Quirky(rules, history=True)
    assert trickgym.exploitability(rules, agent).value == pytest.approx(by_brute_force(rules, agent), abs=1e-5)


def test_cards_that_are_dealt_together_may_come_in_any_order(own_poker):
    rules = own_poker("two cards", ranks=3)
    found = trickgym.exploitability(rules, "random")
    match = trickgym.evaluate(rules, found.best_response, "random", deals=20_000)
    assert match.mean == pytest.approx(found.value, abs=match.high - match.low)
    assert tree_of(rules.replace(max_deals=1)).treeplexes[0].levels[0] == slice(0, 15)  # hands of two from six


def test_agents_read_the_history_if_the_observation_forgets_the_betting(own_poker):
    rules = own_poker("no betting shown", ranks=3)
    found = trickgym.exploitability(rules, nash := trickgym.load_agent("nash", rules))
    assert found.by_seat == pytest.approx((-0.0856, 0.0856), abs=0.001)  # with the history, the game is Leduc
    assert (nash.history, found.best_response.history) == (True, True)
    assert trickgym.expected_value(rules, found.best_response, nash) == pytest.approx(found.value)
    with pytest.raises(trickgym.TrickgymError, match="needs history=True"):
        found.best_response.act_batch(*trickgym.make_batch(rules, 1).reset()[:2])


def test_no_agent_is_given_that_would_need_a_memory(own_poker):
    rules = own_poker("card hidden")
    found = trickgym.exploitability(rules, "random")
    for attempt in (lambda: found.best_response, lambda: trickgym.load_agent("nash", rules)):
        with pytest.raises(trickgym.TrickgymError, match="would have to remember"):
            attempt()


def test_nash_plays_later_deals_only_if_they_start_as_the_first_does(own_poker):
    match = trickgym.evaluate(own_poker(), "nash", "random", games=2_000)
    exact = trickgym.expected_value(own_poker(), "nash", "random")
    assert (match.deals_per_game, match.mean) == (5, pytest.approx(exact, abs=match.high - match.low))
    with pytest.raises(trickgym.TrickgymError, match="later deals start differently"):
        trickgym.evaluate(own_poker("carried chips"), "nash", "random", games=2)


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda own: trickgym.game("okinawa"), "it has 4 players"),
        (lambda own: trickgym.game("okinawa_pots", players=3, ranks=3), "it has 3 players"),
        (lambda own: trickgym.game("okinawa_pots", players=2), "exactly: it is too large, with over 1,000,000"),
        (lambda own: own("peek", ranks=6), "other than by kit.draw"),
        (lambda own: own("dice"), "random numbers of their own"),
        (lambda own: own("two cards"), "draw more than the 4 cards"),
    ],
)
def test_a_game_is_refused_by_its_true_reason(own_poker, make, reason):
    rules = make(own_poker)
    assert not is_solvable(rules)
    for attempt in (lambda: trickgym.exploitability(rules, "rule"), lambda: trickgym.load_agent("nash", rules)):
        with pytest.raises(trickgym.TrickgymError, match=reason):
            attempt()


def test_only_one_deals_points_are_measured():
    for game, options in (("kuhn", {"max_deals": 2}), (trickgym.game("kuhn", reward="win"), {})):
        with pytest.raises(trickgym.TrickgymError, match="of one deal's points"):
            trickgym.expected_value(game, "rule", "rule", **options)


class Always:
    def __init__(self, action=BET):
        self.action = action

    def act(self, observation):
        return self.action


class Reseeded(Always):
    def reseed(self, seed):
        self.action = [PASS, BET][seed % 2]


class SeldomBluffs:
    rng = np.random.default_rng(0)

    def act(self, observation):
        return BET if self.rng.random() < 0.03 else PASS


class Stubborn:
    """It repeats its first move, which depends on its first card."""

    action = None

    def act(self, observation):
        self.action = self.action or (BET if "KC" in trickgym.game("kuhn").decode(observation)["hand"] else PASS)
        return self.action


@pytest.mark.parametrize(
    ("agent", "reason"),
    [
        (lambda seed: Always(BET if np.random.default_rng(seed).random() < 0.9 else PASS), "use trickgym.mixture"),
        (lambda seed: trickgym.load_agent(["rule", "nash"][seed % 2], "kuhn"), "use trickgym.mixture"),
        (Reseeded(), "use trickgym.mixture"),
        (Stubborn, "plays differently|keeps a memory"),
        (lambda: trickgym.mixture(["rule", "random"], "kuhn"), "makes mixtures"),
        (SeldomBluffs(), "not deterministic"),
    ],
)
def test_an_agent_that_is_not_one_policy_is_refused(agent, reason):
    with pytest.raises(trickgym.AgentError, match=reason):
        trickgym.exploitability("kuhn", agent)


def test_a_factory_of_one_policy_is_measured():
    assert trickgym.exploitability("kuhn", Always).value == pytest.approx(1 / 3)


def test_a_mixtures_members_count_by_their_reach():
    """The mean of the members' probabilities would be another policy: it forgets which of them got that far."""
    weights = {Quirky(trickgym.game("leduc"), history=True): 1, trickgym.load_agent("rule", "leduc"): 3}
    games, policies = zip(*(in_openspiel("leduc", member) for member in weights), strict=True)
    joint = PolicyAggregator(games[0]).aggregate([0, 1], [policies] * 2, [[0.25, 0.75]] * 2)
    found = trickgym.exploitability("leduc", mixed := trickgym.mixture(weights, "leduc"))
    assert found.value == pytest.approx(spiel.exploitability(games[0], joint), abs=1e-5)
    assert trickgym.expected_value("leduc", found.best_response, mixed) == pytest.approx(found.value)
    match = trickgym.evaluate("leduc", found.best_response, mixed, deals=20_000)
    assert match.mean == pytest.approx(found.value, abs=match.high - match.low)


def test_the_command(capsys):
    assert main(["exploit", "kuhn", "random", "--exact"]) == 0
    assert "+0.4583" in capsys.readouterr().out
