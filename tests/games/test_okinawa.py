import pytest

from helpers import Script, fill, round_of, suit

FIRST, SECOND = "23456", "789TJQKA"
ONE_SUIT_EACH = round_of([suit(s, FIRST) for s in "CDHS"], 3) + round_of([suit(s, SECOND) for s in "CDHS"], 3)


def start(**options):
    """Seat 3 deals, and each seat gets one whole suit: seat 0 the clubs."""
    return Script("okinawa", ONE_SUIT_EACH, 3, **options)


def contract(bid, **options):
    return start(**options).play(f"bid {bid}", *["pass"] * 3, "trump clubs", *["pass"] * 3)


def test_five_cards_are_dealt_singly_from_the_dealers_left():
    game = Script("okinawa", fill([]), 1)
    assert game.turn == 2
    assert game.seen(2)["hand"] == ["2C", "6C", "TC", "AC", "5D"]
    assert game.seen(1)["hand"] == ["5C", "9C", "KC", "4D", "8D"]


def test_a_bid_must_beat_the_standing_bid():
    assert start().play("bid 11").legal == ["pass", "bid 12", "bid 13", "Okinawa"]


def test_the_dealer_must_bid_after_three_passes():
    game = start().play(*["pass"] * 3)
    assert game.turn == 3
    assert game.legal == [*(f"bid {n}" for n in range(1, 14)), "Okinawa"]


def test_a_player_who_passed_may_bid_later_and_outbid_partner():
    game = start().play("pass", "pass", "bid 5", "pass", "bid 6", *["pass"] * 3)
    assert game.turn == 0
    assert game.legal == ["trump clubs", "trump diamonds", "trump hearts", "trump spades"]


def test_three_passes_end_the_second_auction_and_the_bidder_leads():
    game = start().play("pass", "bid 5", *["pass"] * 3, "trump hearts")
    assert game.turn == 2
    game.play(*["pass"] * 3)
    assert (game.turn, game.legal) == (1, suit("D", FIRST).split())


def test_the_other_pair_can_take_the_contract_but_not_change_trump():
    game = start().play("bid 5", *["pass"] * 3, "trump clubs", "pass", "pass", "bid 6", "pass", "pass")
    assert game.legal[0] == "pass"
    game.play("pass")
    assert (game.turn, game.seen()["trump"], game.seen()["bid"]) == (3, ["clubs"], 6)
    assert game.finish_deal().rewards == [13, -30, 13, -30]


def test_okinawa_ends_the_first_auction_and_skips_the_second():
    game = start().play("bid 13", "Okinawa")
    assert (game.turn, game.legal[0]) == (1, "trump clubs")
    assert (game.play("trump diamonds").turn, game.legal[0]) == (1, "2D")


def test_okinawa_ends_the_second_auction_at_once():
    game = start().play("bid 5", *["pass"] * 3, "trump clubs", "Okinawa")
    assert (game.turn, game.legal[0]) == (1, "2D")


def test_the_longest_possible_deal_fits():
    game = start().play(*["pass"] * 3)
    for bid in range(1, 14):
        game.play(f"bid {bid}", "pass", "pass")
    game.play("pass", "trump clubs", "pass", "pass", "Okinawa").finish_deal()
    assert game.env.table.deals[0].moves == 99


def test_following_suit_and_trumping():
    game = Script(
        "okinawa", fill(round_of(["KH 2D 3D 4D 5D", "AH 2H 6D 7D 8D", "2C 9D TD JD QD", "AS KS QS 3C 4C"], 3)), 3
    )
    game.play("bid 5", *["pass"] * 3, "trump clubs", *["pass"] * 3, "KH")
    assert game.legal == ["2H", "AH"]
    assert game.play("AH").legal == ["2C", "9D", "TD", "JD", "QD"]  # nobody is forced to trump
    assert game.play("2C AS").turn == 2


def test_the_second_deal_comes_after_five_tricks_and_voids_lapse():
    deck = round_of([suit(s, FIRST) for s in "DCHS"], 3) + round_of([suit(s, SECOND) for s in "CDHS"], 3)
    game = Script("okinawa", deck, 3).play("bid 5", *["pass"] * 3, "trump hearts", *["pass"] * 3, "2D 2C 2H 2S")
    assert game.seen()["voids"] == [[], ["diamonds"], ["diamonds"], ["diamonds"]]
    for _ in range(16):
        game.play(game.legal[0])
    assert game.turn == 2
    assert game.seen()["voids"] == [[], [], [], []]
    assert game.seen(1)["hand"] == suit("D", SECOND).split()


def play_for(call, taken, **options):
    """Seat 0 makes `call`, and its pair takes exactly `taken` tricks, which must be 4 or more. Clubs are trump."""
    if taken == 4:  # four trumps win, and then a spade goes to seat 3, and its pair keeps the lead
        first = ["2C 3C 4C 5C 2S", "2D 3D 4D 5D 6D", "2H 3H 4H 5H 6H", "7H 8H 9H TH 3S"]
        second = [
            "7D 8D 9D TD JD QD KD AD",
            "6C 7C 8C 9C TC JC QC KC",
            "JH QH KH AH 4S 5S 6S 7S",
            "AC 8S 9S TS JS QS KS AS",
        ]
    else:  # seat 0 wins the first five, and then as many as it has top trumps
        clubs, diamonds, late = suit("C", SECOND).split(), suit("D", SECOND).split(), taken - 5
        first = [suit(s, FIRST) for s in "CDHS"]
        own, theirs = clubs[8 - late :] + diamonds[: 8 - late], clubs[: 8 - late] + diamonds[8 - late :]
        second = [" ".join(own), " ".join(theirs), suit("H", SECOND), suit("S", SECOND)]
    game = Script("okinawa", round_of(first, 3) + round_of(second, 3), 3, **options)
    game.play(*([call, "trump clubs"] if call == "Okinawa" else [call, *["pass"] * 3, "trump clubs", *["pass"] * 3]))
    return game.finish_deal()


@pytest.mark.parametrize(
    ("call", "taken", "bidders", "defenders"),
    [
        ("bid 5", 4, -25, 9),
        ("bid 7", 9, 37, 4),
        ("bid 9", 9, 45, 4),
        ("bid 13", 13, 65, 0),
        ("Okinawa", 12, -115, 1),
        ("Okinawa", 13, 115, 0),
    ],
)
def test_scores(call, taken, bidders, defenders):
    assert play_for(call, taken).rewards == [bidders, defenders] * 2
    assert play_for(call, taken, defender_points=0).rewards == [bidders, 0] * 2


def test_the_points_reward_is_centred_and_scaled():
    assert play_for("bid 7", 9, reward="points").rewards == [16.5 / 20, -16.5 / 20] * 2


def test_the_pair_that_scored_less_deals_next():
    assert play_for("bid 5", 4).seen()["dealer"] == 0
    assert play_for("bid 7", 9).seen()["dealer"] == 1


def test_the_game_ends_at_the_target():
    assert not play_for("bid 7", 9, target=38).over
    game = play_for("bid 7", 9, target=37, reward="win")
    assert (game.over, game.rewards) == (True, [1, -1, 1, -1])


@pytest.mark.parametrize(("max_deals", "over"), [(3, False), (2, True)])
def test_a_tie_at_the_target_plays_on_until_the_deal_limit(max_deals, over):
    game = contract(5, target=100, max_deals=max_deals, reward="win")
    game.env.table.states["score"], game.env.table.states["deals"] = [100, 133, 100, 133], 1
    game.finish_deal()
    assert [info["score"] for info in game.env.infos.values()] == [133] * 4
    assert (game.over, game.rewards) == (over, [0] * 4)
