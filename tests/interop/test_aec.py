import copy
import pickle
import random

import numpy as np
import pettingzoo
import pytest
from pettingzoo.test import api_test, seed_test

import trickgym
from helpers import CARDS, every_game, every_table, positions, random_action, transcript
from trickgym.render import text


@every_table
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_pettingzoos_own_checks(name, options):
    api_test(trickgym.make(name, max_deals=2, **options), num_cycles=200)
    seed_test(lambda: trickgym.make(name, max_deals=2, **options))


@every_game
def test_the_registry(name):
    env = pettingzoo.make("aec", f"trickgym/{name}-v0", max_deals=1)
    assert (env.game.name, env.game.options["max_deals"]) == (name, 1)


@every_table
@pytest.mark.parametrize("reward", ["points", "win", "raw"])
def test_all_ways_to_sum_rewards_agree_and_seats_leave_together(name, options, reward):
    env, rng = trickgym.make(name, max_deals=3, reward=reward, **options), np.random.default_rng(0)
    for seed in range(3):
        env.reset(seed=seed)
        from_last, from_steps, left = dict.fromkeys(env.agents, 0.0), dict.fromkeys(env.agents, 0.0), []
        for agent in env.agent_iter():
            observation, paid, terminated, truncated, info = env.last()
            assert set(env.terminations.values()) == {terminated}
            assert (type(terminated), truncated) == (bool, False)
            from_last[agent] += paid
            left += [(agent, info["score"])] if terminated else []
            env.step(None if terminated else random_action(observation, rng))
            for other, value in env.rewards.items():
                from_steps[other] += value
        assert [agent for agent, _ in sorted(left)] == env.possible_agents
        assert from_last == pytest.approx(from_steps)
        scores, scale = (
            np.array([score for _, score in sorted(left)]),
            {"okinawa": 20, "chamberlain": 5}.get(name, len(left)),
        )
        if reward != "win":
            assert list(from_last.values()) == pytest.approx(
                scores if reward == "raw" else (scores - scores.mean()) / scale
            )


@every_table
def test_a_seed_gives_the_same_game_on_a_used_environment(name, options):
    fresh, used = (trickgym.make(name, max_deals=2, **options) for _ in range(2))
    for _ in positions(used, seed=5, most=70):
        pass
    fresh.reset(seed=1)
    used.reset(seed=1)
    first = transcript(fresh)
    assert first == transcript(used)
    fresh.reset()
    used.reset()
    assert first != transcript(fresh) == transcript(used)


@every_game
def test_no_global_random_state_is_touched(name):
    before = random.getstate(), pickle.dumps(np.random.get_state())  # noqa: NPY002
    env = trickgym.make(name, max_deals=1)
    env.reset()
    transcript(env)
    assert before == (random.getstate(), pickle.dumps(np.random.get_state()))  # noqa: NPY002


@every_table
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_copies_continue_identically_and_independently(name, options, clone):
    for move, env in enumerate(positions(trickgym.make(name, max_deals=2, **options), seed=2)):
        if move % 13 == 0:
            before, (one, other) = env.state(), (clone(env), clone(env))
            assert transcript(one) == transcript(other)
            assert (env.state() == before).all()
    env.reset(seed=3)
    assert transcript(clone(env)) == transcript(env)


@every_game
@pytest.mark.parametrize("action", ["illegal", -1, 500, 2**70, None, 1.0, "AS", True])
def test_an_illegal_action_names_the_legal_ones_and_changes_nothing(name, action):
    env = trickgym.make(name, max_deals=1)
    env.reset(seed=0)
    twin, mask = copy.deepcopy(env), env.last()[0]["action_mask"]
    legal = int(mask.argmax())
    with pytest.raises(
        trickgym.IllegalActionError, match=rf"legal actions: {legal} \({env.game.action_names[legal]}\)"
    ):
        env.step(int(mask.argmin()) if action == "illegal" else action)
    assert transcript(env) == transcript(twin)


def swap_hidden_cards(env, seat, rng):
    """Shuffle all that `seat` cannot see among the other hands, their discards and the deck."""
    state = env.table.state
    known = int(state.hand[seat] | state.discards[seat] | state.gone | state.shown)
    hidden = [card for card in range(52) if (int(state.pack) & ~known) >> card & 1]
    swap = dict(zip(hidden, rng.permutation(hidden).tolist(), strict=True))
    for cards in (state.hand, state.discards):
        cards[:] = [sum(1 << swap.get(card, card) for card in range(52) if int(held) >> card & 1) for held in cards]
    for cards in (state.deck, state.move_action):
        cards[:] = [swap.get(card, card) for card in cards.tolist()]


@every_table
def test_hidden_cards_change_nothing_that_a_seat_sees(name, options):
    rng, changed = np.random.default_rng(0), 0
    for env in positions(trickgym.make(name, max_deals=2, history=True, **options), seed=4):
        for seat, agent in enumerate(env.agents):
            twin = copy.copy(env)
            twin.table = copy.deepcopy(env.table)
            swap_hidden_cards(twin, seat, rng)
            seen, other = env.observe(agent), twin.observe(agent)
            assert all((seen[key] == other[key]).all() for key in seen)
            assert seen["action_mask"].any() == (agent == env.agent_selection)
            assert text.render(env.table, seat) == text.render(twin.table, seat)
            changed += (env.state() != twin.state()).any()
        assert env.state_space.contains(env.state())
    assert changed > 20


@every_game
def test_a_chosen_deal_is_for_the_first_deal_only(name):
    by_name, by_id = trickgym.make(name), trickgym.make(name)
    by_name.reset(seed=1, options={"deck": [card.lower().replace("t", "10") for card in CARDS], "dealer": 2})
    by_id.reset(seed=1, options={"deck": np.arange(52), "dealer": 2, "unknown keys": "are ignored"})
    assert by_id.agent_selection == "player_3"
    assert transcript(by_name) == transcript(by_id)
    assert [deal.deck.tolist() == list(range(52)) for deal in by_id.table.deals[:2]] in ([True, False], [True])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"deck": CARDS[:-1]}, "missing: AS"),
        ({"deck": [*CARDS[:-1], "2C"]}, "missing: AS; given more than once: 2C"),
        ({"deck": [*CARDS[:-1], "1X"]}, "'1X' is not a card"),
        ({"deck": [*range(51), 52]}, "52 is not a card"),
        ({"deck": 7}, "a deck is a list"),
        ({"dealer": 4}, "dealer must be a whole number from 0 to 3, not 4"),
    ],
)
def test_a_wrong_deal_is_named_and_changes_nothing(options, message):
    env = trickgym.make("okinawa", max_deals=2)
    env.reset(seed=0)
    twin = copy.deepcopy(env)
    with pytest.raises(trickgym.TrickgymError, match=message):
        env.reset(seed=9, options=options)
    assert transcript(env) == transcript(twin)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("okinava", {}, "did you mean 'okinawa'.*chamberlain"),
        ("okinawa-v1", {}, "unknown game"),
        ("okinawa", {"players": 3}, "unknown okinawa option 'players'.*defender_points"),
        ("chamberlain", {"players": 5}, "players must be a whole number from 3 to 4, not 5"),
        ("chamberlain", {"exact_bid": "no"}, "exact_bid must be True or False"),
        ("okinawa", {"max_deals": 1001}, "from 1 to 1,000"),
        ("okinawa", {"max_deals": True}, "from 1 to 1,000"),
        ("okinawa", {"reward": "wins"}, '"points" or "win" or "raw"'),
        ("okinawa_pots", {"pot_cap": 0}, "from 1 to 1,000,000"),
        ("okinawa", {"render_mode": "window"}, "unknown render_mode.*ansi"),
    ],
)
def test_bad_options(name, options, message):
    with pytest.raises(trickgym.TrickgymError, match=message):
        trickgym.make(name, **options)


def test_use_before_reset():
    env = trickgym.make("okinawa")
    for call in (env.last, env.state, lambda: env.step(52), lambda: env.observe("player_0")):
        with pytest.raises(trickgym.TrickgymError, match="call reset"):
            call()


@every_table
def test_text_rendering_follows_the_game(name, options, capsys):
    env = trickgym.make(name, max_deals=2, render_mode="ansi", **options)
    for _ in positions(env, seed=0):
        assert f"Player {env.agent_selection[-1]} to move" in env.render()
    assert "Game over" in env.render()
    assert capsys.readouterr().out == ""
    trickgym.make(name, render_mode="human", **options).reset(seed=0)
    assert "(dealer)" in capsys.readouterr().out


def test_the_text_of_a_position():
    env = trickgym.make("okinawa_pots", players=2, render_mode="ansi")
    env.reset(options={"deck": CARDS[::-1], "dealer": 1})
    for action in (52, 52, 50, 49, 48):
        env.step(action)
    assert env.render().splitlines() == [
        "Three-pot Okinawa, deal 1 of at most 30",
        "Second trick. Trump: ♠ spades, shown by A♠",
        "Pot 1: 2 chips to player 0",
        "Pot 2: 2 chips",
        "Pot 3: 2 chips",
        "",
        "                    chips tricks            hand",
        "  player 0             -1      1  kept all  ♠ 9",
        "> player 1 (dealer)    -3      0  kept all  ♠ 10 8",
        "",
        "Last trick: K♠ by 0, Q♠ by 1",
        "This trick: J♠ by 0",
        "Player 1 to move",
    ]


def test_the_history_is_in_order_and_hides_others_discards():
    env = trickgym.make("okinawa_pots", players=2, history=True)
    env.reset(options={"deck": CARDS, "dealer": 1})
    for action in (1, 52, 2, 52, 3):
        env.step(action)
    history = [(1, None), (1, "draw"), (0, "4C"), (0, "draw"), (1, "5C")]
    assert env.game.decode(env.observe("player_1"))["history"] == history
    seats, actions = env.game.history(env.observe("player_0")["observation"])
    assert (seats[:6].tolist(), actions[:6].tolist()) == ([0, 0, 1, 1, 0, -1], [1, 52, 54, 52, 3, -1])
