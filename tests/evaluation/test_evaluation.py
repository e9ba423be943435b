import numpy as np
import pytest
import scipy.stats

import trickgym
from helpers import every_game, every_setting, every_table
from stubs import Variant
from trickgym.engine.rng import Stream, seeds


class Lowest:
    def act(self, observation):
        return observation["action_mask"].argmax()


@every_table
@pytest.mark.parametrize("length", [{"deals": 50}, {"games": 5}])
def test_a_deterministic_agent_against_itself_scores_exactly_zero(name, options, length):
    result = trickgym.evaluate(name, "rule", "rule", **length, **options)
    assert (result.mean, result.low, result.high) == (0, 0, 0)
    assert not result.values.any()
    assert result.win_rate == (
        pytest.approx(1 / len(trickgym.game(name, **options).sides)) if "games" in length else None
    )


@every_table
def test_the_figure_matches_a_plain_loop(name, options):
    result = trickgym.evaluate(name, Lowest(), "rule", deals=3, seed=1, **options)
    env, rule = trickgym.make(name, max_deals=1, **options), trickgym.load_agent("rule", name)
    for value, stream in zip(result.values, seeds(1, Stream.EVALUATION, 3), strict=True):
        margins = []
        for side in env.game.sides:
            env.table.states["rng"] = stream
            env.reset()
            while not env.table.over:
                env.step((Lowest() if env.table.turn in side else rule).act(env.last()[0]))
            scores = env.table.scores
            margins.append(scores[side[0]] - np.mean([scores[other[0]] for other in env.game.sides if other != side]))
        assert value == pytest.approx(np.mean(margins))
    assert (result.game, result.agent, result.opponent) == (f"{name}-v0", "Lowest", "rule-v0")


def test_the_interval_is_students_over_shuffles():
    result = trickgym.evaluate("okinawa_pots", "random", "rule", deals=30)
    expected = scipy.stats.ttest_1samp(result.values, 0).confidence_interval(0.95)
    assert (result.mean, result.low, result.high) == pytest.approx((result.values.mean(), *expected))


def test_points_a_deal_have_no_error_when_margins_follow_the_games_lengths():
    lengths = np.array([[1, 1], [2, 2], [5, 5]])
    result = trickgym.Result(
        "okinawa-v0", {}, "a", "b", 0, "games", 2 * lengths[:, :, None] * np.eye(2, dtype=int), lengths, {}
    )
    assert result.interval == pytest.approx((2, 2, 2))


@every_game
def test_whole_games_give_points_a_deal_and_a_win_rate(name):
    result = trickgym.evaluate(name, "rule", "random", games=30)
    assert result.deals_per_game > 1
    assert result.mean == pytest.approx(result.margins.sum() / result.lengths.sum())
    assert result.mean == pytest.approx(result.values.mean())
    assert (
        1 / len(trickgym.game(name).sides) < result.win_interval.low < result.win_rate <= result.win_interval.high <= 1
    )


@every_game
def test_a_seed_gives_the_same_cards_whoever_plays(name):
    def first_hands(opponent, seed):
        hands = set()

        class Spy(Lowest):
            fresh = True

            def act(self, observation):
                if self.fresh:
                    hands.add(tuple(trickgym.game(name).decode(observation)["hand"]))
                self.fresh = False
                return super().act(observation)

        trickgym.evaluate(name, Spy, opponent, deals=5, seed=seed)
        return hands

    assert first_hands("rule", 0) == first_hands("random", 0) != first_hands("rule", 1)
    assert len(first_hands("rule", 0)) == 5 * 4


def test_results_repeat_and_leave_the_users_agent_alone():
    agent = trickgym.load_agent("random", "okinawa")
    before = agent.rng.copy()
    one, other = (trickgym.evaluate("okinawa", agent, "random", deals=20, seed=3) for _ in range(2))
    assert one.values.tolist() == other.values.tolist()
    assert one.values.any()  # the two agents do not share random numbers
    assert agent.rng == before


def test_a_factory_gets_an_instance_for_each_seat_and_game():
    instances = []

    class Counter(Lowest):
        def __init__(self):
            self.cards = 0
            instances.append(self)

        def act(self, observation):
            self.cards += super().act(observation) < 52
            return super().act(observation)

    trickgym.evaluate("okinawa", Counter, "rule", deals=3)
    assert [agent.cards for agent in instances if agent.cards] == [13] * (3 * 2 * 2)


class Raises:
    def act(self, observation):
        raise KeyError("oops")


class RaisesInBatch(Raises):
    def act_batch(self, observations, masks):
        raise KeyError("oops")


class Cheats:
    def act(self, observation):
        return 0


class CheatsInBatch(Cheats):
    def act_batch(self, observations, masks):
        return np.full(len(masks), 999)


@pytest.mark.parametrize(
    ("agent", "cause"),
    [
        (Raises, "KeyError: 'oops'"),
        (RaisesInBatch, "KeyError"),
        (Cheats, r"0 \(2C\) is illegal"),
        (CheatsInBatch, "999 is illegal"),
    ],
)
def test_a_failing_agent_stops_the_match_with_its_name_the_seed_and_the_position(agent, cause):
    with pytest.raises(
        trickgym.AgentError, match=rf"(?s){agent.__name__} failed \(seed 42, seat \d.*{cause}.*♠.*to move"
    ):
        trickgym.evaluate("okinawa", "rule", agent(), deals=4, seed=42)


@pytest.mark.parametrize(("length", "message"), [({"deals": 1}, "from 2"), ({"deals": 5, "games": 5}, "not both")])
def test_bad_lengths(length, message):
    with pytest.raises(trickgym.TrickgymError, match=message):
        trickgym.evaluate("okinawa", "rule", **length)


def test_a_factorys_agent_is_held_to_the_rules(policy):
    with pytest.raises(trickgym.TrickgymError, match="plays okinawa_pots-v0, not okinawa-v0"):
        trickgym.evaluate("okinawa", lambda: trickgym.load_agent("rule", "okinawa_pots"), deals=2)
    with pytest.raises(trickgym.TrickgymError, match="not with players=6"):
        trickgym.evaluate("okinawa_pots", lambda: trickgym.load_agent(policy, "okinawa_pots"), deals=2, players=6)


def test_every_instance_is_reseeded():
    class Dice:
        rng = np.random.default_rng()

        def reseed(self, seed):
            self.rng = np.random.default_rng(seed)

        def act(self, observation):
            return self.rng.choice(observation["action_mask"].nonzero()[0])

    one, other = (trickgym.evaluate("okinawa_pots", Dice, deals=20).values.tolist() for _ in range(2))
    assert one == other
    Dice.reseed = None
    with pytest.raises(trickgym.AgentError, match="Dice raised TypeError in reseed"):
        trickgym.evaluate("okinawa_pots", Dice, deals=2)


@every_setting
def test_the_rule_bot_plays_from_records_just_as_from_observations(name, options):
    class ByObservation(Variant):
        def change(self, actions, observations, masks):
            return actions

    class Erratic(Variant):
        """Its moves look random, but do not depend on the order in which tables are asked."""

        def change(self, actions, observations, masks):
            return (masks * (1 + (observations.sum(axis=1, keepdims=True) * np.arange(masks.shape[1])) % 97)).argmax(
                axis=1
            )

    options = {"games": 25, "max_deals": 2, **options}
    direct, observed = (trickgym.evaluate(name, Erratic, rule, **options) for rule in ("rule", ByObservation))
    assert (direct.scores == observed.scores).all()


def test_heads_up_figures_are_the_seats_own_points(tmp_path):
    result = trickgym.evaluate("kuhn", "rule", "random", deals=200)
    assert result.mean == pytest.approx(result.scores[:, [0, 1], [0, 1]].mean()) != 0
    result.save(tmp_path / "result.json")
    assert trickgym.Result.load(tmp_path / "result.json").mean == result.mean
