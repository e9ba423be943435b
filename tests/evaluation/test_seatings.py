"""Partners, mixed fields, cross-play and paired comparisons."""

import json

import numpy as np
import pytest

import trickgym
from trickgym_app.cli import main


def seated(name, *agents, **settings):
    records = []
    result = trickgym.evaluate(name, *agents, deals=2, on_record=records.append, **settings)
    return result, ["".join(agent[1] for agent in record.names) for record in records]  # rUle, rAndom, cHampion, sEarch


def test_a_partner_sits_opposite_and_the_agent_takes_every_seat(tmp_path):
    result, seatings = seated("okinawa", "champion", "rule", partner="random")
    assert seatings == ["huau", "uhua", "auhu", "uauh"] * 2
    result.save(tmp_path / "result.json")
    again = trickgym.Result.load(tmp_path / "result.json")
    assert (again.partner, again.interval, again.scores.shape) == ("random-v0", result.interval, (2, 4, 2))
    assert result.mean == pytest.approx(((result.scores[..., 0] - result.scores[..., 1]) * [1, -1, 1, -1]).mean())


def test_a_copy_as_partner_changes_nothing():
    plain, paired = (
        trickgym.evaluate("okinawa", "champion", games=6, max_deals=3, deterministic=True, partner=partner)
        for partner in (None, "champion")
    )
    assert (*paired.interval, paired.win_rate) == pytest.approx((*plain.interval, plain.win_rate))


def test_a_mixed_field_sits_leftwards_from_the_agent():
    result, seatings = seated("chamberlain", "random", ["rule", "champion", "search:2"])
    assert (seatings[:4], result.opponent) == (["auhe", "eauh", "heau", "uhea"], "rule-v0 + champion-v2 + search-v1:2")
    assert seated("okinawa", "random", ["rule", "champion"])[1][:4] == ["auah", "haua", "ahau", "uaha"]
    with pytest.raises(trickgym.TrickgymError, match="each of the 3 opposing seats"):
        trickgym.evaluate("chamberlain", "rule", ["rule", "random"])
    with pytest.raises(trickgym.TrickgymError, match="no partners"):
        trickgym.evaluate("chamberlain", "rule", partner="rule")


def test_threads_change_no_result():
    one, two = (trickgym.evaluate("okinawa", "champion", "rule", deals=300, threads=threads) for threads in (1, 2))
    assert np.array_equal(one.scores, two.scores)


def test_a_league_gives_the_cross_play_matrix(tmp_path, capsys):
    assert (
        main(["league", "okinawa", "champion", "random", "--cross-play", "--deals", "20", "--out", str(tmp_path)]) == 0
    )
    teams = json.loads((tmp_path / "league.json").read_text())["cross_play"]
    assert [own["agent"][0] + own["partner"][0] for own in teams] == ["cc", "cr", "rc", "rr"]
    assert teams[1]["mean"] == trickgym.evaluate("okinawa", "champion", "rule", partner="random", deals=20).mean
    assert "Cross-play" in capsys.readouterr().out and "Cross-play" in (tmp_path / "league.html").read_text()


def test_a_comparison_is_paired_and_refuses_unlike_results(tmp_path, capsys):
    def match(**changes):
        return trickgym.evaluate(**{"game": "okinawa_pots", "agent": "champion", "deals": 1_000} | changes)

    one, other = match(), match(deterministic=True)
    difference = trickgym.compare(one, other)
    assert difference.mean == pytest.approx(one.mean - other.mean)
    assert 0 < difference.high - difference.low < 0.7 * (one.high - one.low)
    unlike = {
        "seed": {"seed": 1},
        "shuffles": {"deals": 9},
        "opponent": {"opponent": "random"},
        "options": {"players": 3},
    }
    for key, change in unlike.items():
        with pytest.raises(trickgym.TrickgymError, match=f"must share their {key}"):
            trickgym.compare(one, match(**change))
    with pytest.raises(trickgym.TrickgymError, match="deterministic in only one"):
        trickgym.compare(match(opponent="champion"), match(opponent="champion", deterministic=True))
    other.save(tmp_path / "b.json")
    assert main(["eval", "okinawa_pots", "champion", "--save", str(tmp_path / "a.json")]) == 0
    capsys.readouterr()
    assert main(["compare", str(tmp_path / "a.json"), str(tmp_path / "b.json"), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["low"] == difference.low


def test_weights_stand_for_a_mixture_in_matches_and_leagues(tmp_path):
    weights = {"rule": 3, "random": 1}
    forms = weights, list(weights.items()), trickgym.mixture({"rule": 0.75, "random": 0.25}, "okinawa_pots")
    means = {trickgym.evaluate("okinawa_pots", "rule", form, deals=200).mean for form in forms}
    assert len(means) == 1 and 0 < min(means) < trickgym.evaluate("okinawa_pots", "rule", "random", deals=200).low
    for mixed, kept in ((weights, 2), (weights, 2), (weights | {"random": 2}, 4)):
        league = trickgym.league("okinawa_pots", {"alone": "rule", "mixed": mixed}, deals=200, out=tmp_path)
        assert (league.first.mean in means, len(list(tmp_path.glob("matches/*")))) == (kept == 2, kept)
