import pytest

import trickgym
from helpers import CARDS, Script, fill, positions, round_of, suit

SHORT_PACK = [card for card in CARDS if card[0] not in "89T"]
ONE_SUIT_EACH = round_of([suit(s) for s in "CDHS"], 3)  # the dealer, seat 3, has all trumps


def start(*calls, **options):
    return Script("chamberlain", ONE_SUIT_EACH, 3, **options).play(*calls)


def first_trick(cards, ranking, **options):
    """Who wins `cards`, played by seats 0 to 3 with spades trump."""
    rest = [card for card in CARDS if card not in [*cards, "5S"]]
    hearts = [card for card in rest if card[1] == "H"]
    others = [card for card in rest if card[1] != "H"]
    pool = hearts + others + ["5S"]  # all other hearts go to seat 0, so the rest may play anything
    hands = [" ".join([card, *pool[12 * seat : 12 * seat + 12]]) for seat, card in enumerate(cards)]
    game = Script("chamberlain", round_of(hands, 3), 3, **options)
    return game.play(f"1 {ranking}", *["0 high"] * 3, *cards).turn


def test_the_dealers_last_card_is_shown_and_names_trump():
    game = start()
    assert [game.seen(seat)["shown"] for seat in range(4)] == [["AS"]] * 4
    assert game.seen()["trump"] == ["spades"]
    assert "AS" in game.seen(3)["hand"]


def test_three_players_use_forty_cards_and_leave_the_last_out():
    game = Script("chamberlain", SHORT_PACK, 2, players=3)
    hands = [game.seen(seat)["hand"] for seat in range(3)]
    assert sorted(sum(hands, [])) == sorted(SHORT_PACK[:39])  # noqa: RUF017
    assert game.seen()["shown"] == ["KS"]
    assert "KS" in hands[2]


def test_every_announcement_is_always_legal():
    assert len(start("13 high", "5 low").legal) == 28


def test_of_equal_numbers_the_earliest_wins_and_its_ranking_holds():
    seen = start("2 high", "4 low", "4 high", "3 high").seen()
    assert (seen["holder"], seen["bid"], seen["low"], seen["turn"]) == (1, 4, True, 0)
    assert (seen["announced"], seen["said_low"]) == ([3, 5, 5, 4], [False, True, False, False])


def test_if_all_announce_zero_the_first_holds_a_contract_of_zero():
    assert start(*["0 high"] * 4).finish_deal().rewards == [5, 0, 0, -10]


@pytest.mark.parametrize(
    ("cards", "ranking", "low_ace_best", "winner"),
    [
        ("KH AH 2H 3H", "high", False, 1),
        ("KH AH 2H 3H", "high", True, 1),
        ("KH AH 2H 3H", "low", False, 2),
        ("AH KH 2D 2C", "low", False, 1),
        ("KH AH 2H 3H", "low", True, 1),
        ("KH 3H 2H 2D", "low", True, 2),
        ("AH 2H KS 3S", "high", False, 2),
        ("AH 2H KS 3S", "low", False, 3),
        ("2H AS 3H 2D", "low", False, 1),
        ("AH 2S AS 3S", "low", True, 2),
    ],
)
def test_rankings(cards, ranking, low_ace_best, winner):
    assert first_trick(cards.split(), ranking, low_ace_best=low_ace_best) == winner


def six_tricks_with_two_jacks(**options):
    """Seat 0 announces 4, and takes six trump tricks that hold the jacks of spades and clubs."""
    hands = ["9S TS JS QS KS AS 2D 3D 4D 5D 6D 7D 8D", suit("C"), suit("H"), "9D TD JD QD KD AD 2S 3S 4S 5S 6S 7S 8S"]
    game = Script("chamberlain", round_of(hands, 3), 3, **options).play("4 high", *["0 high"] * 3)
    for trick in zip(
        *(suit(s, ranks).split() for s, ranks in zip("SCHS", ["9TJQKA", "J23456", "234567", "234567"], strict=True)),
        strict=True,
    ):
        game.play(*trick)
    return game.finish_deal()


def test_jacks_cost_the_player_who_takes_them():
    assert six_tricks_with_two_jacks().rewards == [5 - 4 - 1, 0, 0, -3 - 2]


def test_exact_bid_fails_with_extra_tricks():
    assert six_tricks_with_two_jacks(exact_bid=True).rewards == [-5 - 4 - 1, 0, 0, -5]
    assert start(*["0 high"] * 4, exact_bid=True).finish_deal().rewards[0] == 5


def test_trick_points():
    assert six_tricks_with_two_jacks(trick_points=1).rewards == [6, 0, 0, 2]


def test_a_failed_contract():
    assert start("1 high", *["0 high"] * 3).finish_deal().rewards == [-5, 0, 0, -10]


def test_thirteen_announced_and_taken_costs_every_opponent():
    assert start(*["0 high"] * 3, "13 high").finish_deal().rewards == [-5, -5, -5, -5]
    assert start(*["0 high"] * 3, "12 high").finish_deal().rewards == [0, 0, 0, -5]


def test_the_deal_passes_left():
    assert start(*["0 high"] * 4).finish_deal().seen()["dealer"] == 0


def test_one_player_alone_at_the_target_ends_the_game():
    game = start(*["0 high"] * 4, target=5, reward="win").finish_deal()
    assert (game.over, game.rewards) == (True, [1, -1 / 3, -1 / 3, -1 / 3])
    assert not start(*["0 high"] * 4, target=6).finish_deal().over


@pytest.mark.parametrize(("max_deals", "over", "rewards"), [(2, False, [0] * 4), (1, True, [1, 1, -1, -1])])
def test_a_tie_at_the_target_plays_on_and_at_the_limit_shares_the_win(max_deals, over, rewards):
    game = start(*["0 high"] * 4, target=5, reward="win", max_deals=max_deals)
    game.env.table.states["score"] = [0, 5, 0, 0]
    assert (game.finish_deal().over, game.rewards) == (over, rewards)


def test_a_three_player_deck_has_no_tens():
    with pytest.raises(ValueError, match=r"40 cards.*not in this game's pack: 8C 9C TC"):
        Script("chamberlain", fill([]), 0, players=3)


@pytest.mark.parametrize(("low", "low_ace_best"), [(False, False), (True, False), (True, True)])
def test_masters_are_the_cards_that_nothing_outstanding_beats(low, low_ace_best):
    order = "A23456789TJQK" if low_ace_best else "23456789TJQKA" if low else "AKQJT98765432"
    for env in positions(trickgym.make("chamberlain", low_ace_best=low_ace_best, max_deals=6), seed=1):
        seen = env.game.decode(env.last()[0])
        if seen["low"] == low:
            others = set(CARDS) - {*seen["hand"], *(card for cards in seen["played"] for card in cards)}
            unbeaten = [c for c in seen["hand"] if not others & {rank + c[1] for rank in order[: order.index(c[0])]}]
            assert seen["masters"] == unbeaten
