"""Search on top of a policy: its worlds, its values and its moves."""

import copy
import pickle

import numpy as np
import pytest

import trickgym
from helpers import every_game, every_table
from trickgym.agents.search.beliefs import likely_worlds
from trickgym.agents.search.expert import mean_and_error
from trickgym.agents.search.playouts import play_out

every_expert = pytest.mark.parametrize("agent", ["expert-v0:4", "expert:4"])


def decisions(agent, n, seed=0):
    """Observations with a choice, from games between copies of `agent`, with the batch that they are from."""
    batch = trickgym.make_batch(agent.game, 1, seed, history=True, skip_forced=True)
    out = batch.reset()
    for _ in range(n):
        yield {"observation": out.observation[0], "action_mask": out.action_mask[0]}, batch
        out = batch.step(agent.act_batch(out.observation, out.action_mask))


def worlds_for(searcher, observation, n=32):
    view = searcher._view(observation["observation"], observation["action_mask"])
    return likely_worlds(searcher.policy, view, observation["observation"], n, np.random.default_rng(0))


@every_table
def test_worlds_agree_with_the_observation_and_hold_each_card_once(name, options):
    searcher = trickgym.with_search("champion", name, any_options=True, **options)
    game = searcher.game
    for observation, _ in decisions(trickgym.load_agent("random", game, 0), 50):
        worlds = worlds_for(searcher, observation, 8)
        seen = trickgym.Batch(game, worlds).observe().observation
        assert (seen == observation["observation"][: game.observation_size]).all()
        for world in worlds:
            undealt = [1 << int(card) for card in world["deck"][world["dealt"] : game.pack.bit_count()]]
            sets = [*map(int, world["hand"]), *map(int, world["discards"]), int(world["gone"]), *undealt]
            assert sum(sets) == np.bitwise_or.reduce(sets)
            assert sum(sets) | int(world["shown"]) == game.pack


@every_game
@pytest.mark.slow
def test_worlds_are_nearer_the_truth_than_uniform_ones(name):
    searcher, hits = trickgym.with_search("champion", name), np.zeros(2)
    for observation, batch in decisions(searcher.policy, 600 if name == "okinawa_pots" else 150):
        truth = np.roll(batch.states["hand"][0, :4], -batch.states["turn"][0])[1:]
        both = worlds_for(searcher, observation), searcher.game.sample_worlds(observation, 32, 0).states
        hits += [np.bitwise_count(worlds["hand"][:, 1:4] & truth).sum() for worlds in both]
    assert hits[0] > 1.05 * hits[1]


@pytest.mark.slow
def test_values_are_what_the_deal_then_pays():
    searcher, found = trickgym.with_search("champion", "okinawa_pots", 32, 0, max_deals=1), []
    greedy = trickgym.load_agent("champion", searcher.game, deterministic=True)
    for observation, batch in decisions(greedy, 400):
        values, action, seat = searcher.move_values(observation), greedy.act(observation), batch.states["turn"][0]
        assert (np.isnan(values) == (observation["action_mask"] == 0)).all()
        assert values.gap_errors[np.nanargmax(values)] == 0 <= np.nanmin(values.errors)
        rest = batch.copy()
        out = rest.observe()
        while not out.done[0]:
            out = rest.step(greedy.act_batch(out.observation, out.action_mask))
        points = out.final_scores[0]
        found.append((values[action], points[seat] - np.delete(points, seat).mean()))
    expected, paid = np.transpose(found)
    assert np.polyfit(expected, paid, 1)[0] == pytest.approx(1, abs=0.25)


@pytest.mark.parametrize(("name", "tries_them"), [("expert-v0:8", False), ("expert-v1:8", True)])
def test_only_an_expert_with_a_belief_tries_the_moves_that_its_champion_rules_out(monkeypatch, name, tries_them):
    expert, tried, least = trickgym.load_agent(name, "chamberlain", 0), [], 1

    def noting(policy, worlds, moves):
        tried.extend(moves)
        return play_out(policy, worlds, moves)

    monkeypatch.setattr("trickgym.agents.search.expert.play_out", noting)
    for seen, _ in decisions(expert.policy, 60):
        tried.clear()
        expert.act(seen)
        prior = expert.prefer(seen["observation"][None], seen["action_mask"][None])[0]
        least = prior[tried].min(initial=least)
    assert (least < 1e-6) == tries_them


@every_game
def test_the_expert_draws_its_worlds_by_the_belief_except_where_that_misleads_it(name):
    assert (trickgym.load_agent("expert", name).belief is None) == (name == "okinawa_pots")


def test_the_champions_belief_is_nearer_the_truth_than_uniform_worlds():
    expert, hits = trickgym.load_agent("expert:32", "euchre", 0), np.zeros(2)
    for seed, (observation, batch) in enumerate(decisions(expert.policy, 300)):
        truth = np.roll(batch.states["hand"][0], -batch.states["turn"][0])[1:]
        uniform = expert.game.sample_worlds(observation, 32, seed).states, np.ones(32)
        for place, (worlds, counts) in enumerate([expert.sample_worlds(observation), uniform]):
            hits[place] += counts @ np.bitwise_count(worlds["hand"][:, 1:] & truth).sum(axis=1)
    assert hits[0] > 1.03 * hits[1]


def test_under_the_win_reward_values_are_chances():
    searcher = trickgym.with_search("champion", "chamberlain", 8, 0, reward="win")
    values = searcher.move_values(next(decisions(searcher.policy, 1))[0])
    assert 0.1 < np.nanmin(values) < np.nanmax(values) < 0.5


def test_errors_count_a_repeated_world_once():
    results = np.array([[0.0], [2.0], [4.0]])
    for counts in ([1, 1, 1], [50, 50, 50]):
        np.testing.assert_allclose(mean_and_error(results, np.array(counts)), [[2], [2 / 3**0.5]])


@pytest.mark.slow
def test_search_improves_a_users_own_policy():
    class Lowest:
        def act_batch(self, observations, masks):
            return masks.argmax(axis=1)

        def act(self, observation):
            return observation["action_mask"].argmax()

    searcher = trickgym.with_search(Lowest(), "okinawa_pots", worlds=8)
    assert trickgym.evaluate("okinawa_pots", searcher, Lowest(), deals=40).low > 0


def test_the_expert_keeps_the_champions_exchange_and_changes_some_of_its_play():
    expert, champion = (
        trickgym.load_agent(own, "okinawa_pots", 0, deterministic=True) for own in ("expert:8", "champion")
    )
    draw = expert.game.action_names.index("draw")
    changed = [seen for seen, _ in decisions(champion, 300) if expert.act(seen) != champion.act(seen)]
    assert changed and not any(seen["action_mask"][draw] for seen in changed)


@every_game
def test_the_experts_moves_depend_on_its_seed_and_not_on_its_threads(name):
    rows = [observation for observation, _ in decisions(trickgym.load_agent("champion", name, 0), 24)]
    arrays, moves = [np.stack([row[key] for row in rows]) for key in ("observation", "action_mask")], []
    for threads in (1, 2):
        expert = trickgym.load_agent("expert:16", name, 5)
        expert.threads = threads
        moves.append(expert.act_batch(*arrays))
    assert expert.name == "expert-v1:16"
    assert (moves[0] == moves[1]).all()
    assert arrays[1][np.arange(24), moves[0]].all()


@every_expert
def test_the_expert_plays_without_a_history_too(agent):
    env, expert = trickgym.make("okinawa", max_deals=1), trickgym.load_agent(agent, "okinawa", 0)
    env.reset(seed=0)
    for _ in env.agent_iter():
        observation, _, ended, *_ = env.last()
        env.step(None if ended else expert.act(observation))
    assert not env.agents


@pytest.mark.parametrize("effort", ["0", "1", "many", "10001", ""])
def test_a_bad_effort_is_refused(effort):
    with pytest.raises(trickgym.TrickgymError, match="number of worlds"):
        trickgym.load_agent(f"expert:{effort}", "okinawa")


@every_game
@every_expert
def test_a_damaged_observation_gets_a_legal_move_or_a_clear_error(agent, name):
    expert, random, refused = trickgym.load_agent(agent, name, 0), np.random.default_rng(0), 0
    for observation, _ in decisions(expert.policy, 200):
        row = observation["observation"].copy()
        row[random.integers(random.choice([0, expert.game.observation_size]), len(row), 2)] ^= 1
        try:
            assert observation["action_mask"][expert.act(observation | {"observation": row})]
        except trickgym.TrickgymError:
            refused += 1
    assert 0 < refused < 200


def test_a_policy_that_fails_in_a_search_is_named():
    class Broken:
        def act(self, observation):
            raise KeyError("oops")

    searcher = trickgym.with_search(Broken(), "chamberlain", worlds=2)
    *_, (observation, _) = decisions(trickgym.load_agent("rule", "chamberlain"), 6)
    with pytest.raises(trickgym.AgentError, match="Broken failed"):
        searcher.act(observation)


class Erratic:
    """A user's policy that draws random numbers, and refuses a position that cannot arise."""

    def __init__(self, game, seed):
        self.game, self.rng = game, np.random.default_rng(seed)

    def act(self, observation):
        self.game.sample_worlds(observation, 1, 0)
        return self.rng.choice(np.flatnonzero(observation["action_mask"]))


@pytest.mark.parametrize("policy", [Erratic, "search:2"])
def test_a_random_policy_meets_only_real_positions_and_its_matches_repeat(policy):
    searcher = trickgym.with_search(policy, "okinawa_pots", 4)
    first, *others = (trickgym.evaluate("okinawa_pots", searcher, deals=3, threads=threads) for threads in (1, 1, 2))
    assert [other.scores.tolist() for other in others] == [first.scores.tolist()] * 2


def test_a_users_policy_with_a_history_needs_one():
    searcher = trickgym.with_search(type("Remembering", (Erratic,), {"history": True}), "okinawa_pots", 4)
    env = trickgym.make("okinawa_pots")
    env.reset(seed=0)
    for ask in (searcher.act, searcher.move_values):
        with pytest.raises(trickgym.TrickgymError, match="history=True"):
            ask(env.last()[0])


def test_a_policy_with_a_history_keeps_one_that_cannot_be_replayed():
    searcher = trickgym.with_search(type("Remembering", (Erratic,), {"history": True}), "okinawa", 4)
    game, batch = searcher.game, trickgym.make_batch("okinawa", 1, seed=0)
    batch.reset()
    worlds = game.sample_worlds(batch.step([52]).observation, 1, seed=0)
    worlds = trickgym.Batch(game, worlds.states, history=True)
    out = worlds.step([52])  # the second move of the deal, and the first of its history
    found = worlds_for(searcher, {"observation": out.observation[0], "action_mask": out.action_mask[0]}, 3)
    assert (trickgym.Batch(game, found, history=True).observe().observation == out.observation).all()
    assert found["moves"].tolist() == [1, 1, 1]


def test_move_values_travel_with_their_errors_and_reduce_to_plain_numbers():
    searcher = trickgym.with_search("champion", "okinawa_pots", 8, 0)
    values = searcher.move_values(next(decisions(searcher, 1))[0])
    for twin in (copy.deepcopy(values), pickle.loads(pickle.dumps(values))):
        np.testing.assert_equal([twin, twin.errors, twin.gap_errors], [values, values.errors, values.gap_errors])
    assert (type(np.nanmax(values)), type(values * 2)) == (np.float64, np.ndarray)
