import gymnasium
import numpy as np
import pytest

import trickgym
from helpers import CARDS, Script, fill, round_of

HANDS = ["AS KS 2H", "2D 3D AH", "4D 5D 3H", "6D 7D 4H"]


def dealt(hands=HANDS, stock="", **options):
    """The last seat deals, and spades are trump."""
    dealer = len(hands) - 1
    deck = fill(["2S", *round_of(hands, dealer), *stock.split()])
    return Script("okinawa_pots", deck, dealer, players=len(hands), **options)


def start(hands=HANDS, **options):
    return dealt(hands, **options).play(*["draw"] * len(hands))


def example(**options):
    """A takes two tricks, B one, C stays and takes none, D folds."""
    return start(**options).play("AS 2D 4D", "fold", "KS 3D 5D", "2H AH 3H")


def pots(game):
    return [game.seen()[f"pot_{n}"] for n in (1, 2, 3)]


def test_the_cut_names_trump_and_stays_out():
    game = dealt()
    assert (game.seen()["shown"], game.seen()["trump"], pots(game)) == (["2S"], ["spades"], [4, 4, 4])
    assert [set(game.seen(seat)["hand"]) for seat in range(4)] == [set(hand.split()) for hand in HANDS]


def test_the_exchange_draws_from_the_top_and_only_its_size_is_public():
    game = dealt(stock="QS JS TS 9S").play("2H", "draw", "2D 3D AH")
    assert (game.turn, game.legal) == (1, ["draw"])
    game.play("draw")
    assert (game.seen(0)["hand"], game.seen(1)["hand"]) == (["QS", "KS", "AS"], ["9S", "TS", "JS"])
    assert (game.seen(0)["exchanged"], game.seen(0)["discards"]) == ([1, 3, 0, 0], ["2H"])
    assert game.seen(0)["out"] == ["2H", "2S"]


def test_eight_players_can_all_exchange_three_cards():
    game = Script("okinawa_pots", fill([]), 7, players=8)
    for _ in range(8 * 4):
        game.play(game.legal[0])
    assert game.seen(7)["hand"] == ["9S", "TS", "JS"]


def test_the_example():
    game = example()
    assert game.rewards == [5, 1, -15, -3]
    assert (game.over, pots(game), game.seen()["dealer"]) == (False, [8, 8, 8], 0)
    assert game.seen()["folded"] == [False] * 4


def test_the_points_reward_is_scaled_by_the_players():
    assert example(reward="points").rewards == [2, 1, -3, 0]


def test_a_player_who_could_follow_may_fold():
    assert start().play("2H").legal == ["AH", "fold"]


def test_if_the_leader_folds_the_next_player_leads():
    game = start().play("fold")
    assert (game.turn, game.legal) == (1, ["2D", "3D", "AH", "fold"])
    assert game.play("2D 4D 6D").turn == 3


@pytest.mark.parametrize(
    ("moves", "rewards"), [(["fold"] * 3, [-3, -3, -3, 9]), (["2H", *["fold"] * 3], [9, -3, -3, -3])]
)
def test_the_last_player_left_takes_all_and_the_game_is_over(moves, rewards):
    game = start().play(*moves)
    assert (game.rewards, game.over) == (rewards, True)


def test_the_game_is_over_when_nobody_matches():
    game = start().play("AS 2D", "fold", "fold", "KS 3D 2H AH")
    assert (game.rewards, game.over) == ([5, 1, -3, -3], True)


def test_the_cap_limits_one_players_payment_but_not_the_pot():
    game = start(pot_cap=3).play("AS 2D 4D 6D KS 3D 5D 7D 2H AH 3H 4H")
    assert (game.rewards, pots(game)) == ([5, 1, -12, -12], [10, 10, 10])


def test_lost_tricks_matches_each_pot_that_another_took():
    game = example(matching="lost_tricks")
    assert (game.rewards, pots(game)) == ([1, -7, -15, -3], [12, 12, 12])


def test_folding_is_decided_at_the_first_trick():
    assert "fold" not in start().play("AS 2D 4D 6D KS").legal


def test_any_trick_lets_a_player_with_no_trick_fold_later():
    game = start(fold="any_trick").play("AS 2D 4D 6D")
    assert "fold" not in game.legal
    game.play("KS", "fold", "5D 7D 2H", "fold", "fold")
    assert (game.rewards, game.over) == ([9, -3, -3, -3], True)


def test_antes_only_in_the_first_deal():
    game = example(ante_every_deal=False)
    assert pots(game) == [4, 4, 4]
    assert game.play(*["draw"] * 4, *["fold"] * 3).rewards == [12, 0, 0, 0]


def test_chips_left_at_the_deal_limit_belong_to_nobody():
    game = example(max_deals=1)
    assert (game.over, sum(info["score"] for info in game.env.infos.values())) == (True, -12)


@pytest.mark.parametrize(
    ("players", "ranks", "most"), [(2, 2, 0), (2, 3, 2), (2, 4, 3), (3, 3, 0), (5, 6, 1), (8, 13, 3)]
)
def test_a_short_pack_limits_the_discards_and_shows_what_is_absent(players, ranks, most):
    game = Script("okinawa_pots", players=players, ranks=ranks)
    absent = {card for card in CARDS if CARDS.index(card) % 13 < 13 - ranks}
    assert {*game.seen()["out"]} == absent | {*game.seen()["shown"]}
    for _ in range(players):
        for _ in range(most):
            assert game.legal[0] not in {"draw", *absent}
            game.play(game.legal[0])
        assert game.legal == ["draw"]
        game.play("draw")
    assert len(game.seen()["hand"]) == 3


def test_a_pack_must_hold_the_cut_and_every_hand():
    with pytest.raises(trickgym.TrickgymError, match=r"3 players need 10 cards.*choose ranks=3"):
        trickgym.game("okinawa_pots", players=3, ranks=2)


@pytest.mark.parametrize("opponent", ["rule", "random"])
def test_one_seat_is_paid_for_a_deal_that_ends_before_it_has_a_choice(opponent):
    short = {"players": 2, "ranks": 2, "reward": "raw", "opponents": opponent, "skip_forced": True}
    env, returns = gymnasium.make_vec("trickgym/okinawa_pots-v0", 64, **short), np.zeros(64)
    info = env.reset(seed=0)[1]
    for _ in range(40):
        _, rewards, ended, _, info = env.step(info["action_mask"].argmax(axis=1))
        returns += rewards
        assert not ended.any() or (returns[ended] == info["final_info"]["score"][ended]).all()
        assert info["action_mask"].any(axis=1).all()
        returns[ended] = 0
