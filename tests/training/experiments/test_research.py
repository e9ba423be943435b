"""Exploiters, and results over seeds."""

import json
import shutil
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from unittest.mock import Mock

import pytest

import trickgym
from helpers import GOLDEN
from trickgym import Curve
from trickgym_app.cli import main
from trickgym_training import exploit, train, train_seeds

SMALL = {"tables": 128, "rollout_steps": 16, "minibatch": 128}


def test_an_exploiter_also_starts_from_the_agents_weights_and_is_chosen_on_other_deals(tmp_path):
    found = exploit(
        "okinawa_pots", "champion", steps=4_000, deals=500, checks=1, ppo=SMALL, out=tmp_path, progress=False
    )
    assert (found.start, found.run.folder) == ("champion-v2", tmp_path / "warm-start")
    assert found.trials["champion-v2"].low > found.trials["nothing"].high
    assert found.gain.seed != found.trials["nothing"].seed == found.trials["champion-v2"].seed


def test_the_exploit_command(tmp_path, capsys):
    assert (
        main(["exploit", "okinawa_pots", "random", "--steps", "1", "--deals", "10", "--out", str(tmp_path), "--json"])
        == 0
    )
    printed = json.loads(capsys.readouterr().out)
    assert (printed["opponent"], printed["shuffles"]) == ("random-v0", 10)
    assert printed["low"] < printed["mean"] < printed["high"]


def test_our_runs_and_a_users_join_one_report(tmp_path, capsys):
    recipe, ours = tmp_path / "small.toml", tmp_path / "ours"
    recipe.write_text('game = "okinawa_pots"\nsteps = 20000\n[ppo]\ntables = 128\nrollout_steps = 16\n')
    assert main(["seeds", str(recipe), "--seeds", "2", "--deals", "100", "--out", str(ours)]) == 0
    written = (ours / "seed-1/policy.safetensors").stat().st_mtime_ns
    again = train_seeds(recipe, 3, ours, deals=100, progress=False)
    assert (ours / "seed-1/policy.safetensors").stat().st_mtime_ns == written
    for seed, curve in enumerate(again):  # each has deals of its own
        assert curve.scores[-1] == trickgym.evaluate("okinawa_pots", ours / f"seed-{seed}", deals=100, seed=seed).mean
    with pytest.raises(trickgym.TrickgymError, match="another config"):
        train_seeds(recipe, 2, ours, steps=5)
    with pytest.raises(trickgym.TrickgymError, match="fixed number of steps"):
        train_seeds("okinawa_pots", 2, ours)

    for seed, result in enumerate([1, 3]):
        Curve("$my_{method$", "okinawa_pots", seed, [0, 100], [-10, result]).save(tmp_path / f"mine/{seed}/curve.json")
    assert main(["report", str(ours), str(tmp_path / "mine"), "--out", str(tmp_path / "report")]) == 0
    methods = json.loads((tmp_path / "report/seeds.json").read_text())["methods"]
    assert [(method["method"], method["seeds"]) for method in methods] == [("ppo", 3), ("$my_{method$", 2)]
    assert (methods[1]["mean"], methods[1]["low"], methods[1]["high"]) == pytest.approx((2, -10.706, 14.706), abs=1e-3)
    assert (tmp_path / "report/seeds.png").read_bytes().startswith(b"\x89PNG")


def test_a_report_tells_two_configs_apart_and_picks_the_opponent(tmp_path, capsys):
    command = ["seeds", "okinawa_pots", "--seeds", "2", "--deals", "10", "--steps", "1", "--set", "ppo.tables=8"]
    command += ["--score-against", "rule", "--score-against", "random"]
    assert main([*command, "--out", str(tmp_path / "plain")]) == 0
    assert main([*command, "--against", "random", "--seed", "2", "--out", str(tmp_path / "spoilt")]) == 0
    for against, familiar in (([], False), (["--against", "random"], True)):
        assert main(["report", str(tmp_path), *against, "--out", str(tmp_path / "report")]) == 0
        report = json.loads((tmp_path / "report/seeds.json").read_text())
        assert [(own["method"], own["familiar"]) for own in report["methods"]] == [
            ("ppo (plain)", False),
            ("ppo (spoilt)", familiar),
        ]
        assert report["differences"][0]["mean"] == pytest.approx(
            report["methods"][0]["mean"] - report["methods"][1]["mean"]
        )
    assert "'ppo (spoilt)' trained against random-v0" in capsys.readouterr().out


def test_curves_and_reports_of_exploitability(tmp_path):
    short = ["okinawa_pots", "--players", "2", "--ranks", "2", "--protocol", "--steps", "1", "--seeds", "2"]
    assert main(["seeds", *short, "--algo", "dmc", "--out", str(tmp_path)]) == 0
    exact = trickgym.exploitability("okinawa_pots", tmp_path / "seed-1", players=2, ranks=2).value
    report = json.loads((tmp_path / "seeds.json").read_text())
    assert (report["measure"], report["methods"][0]["results"]["1"]) == ("exploitability", exact)


ON_WINS = ["--reward", "win", "--steps", "2048", "--deals", "50", "--set", "ppo.tables=64", "--set", "checks=1"]


def test_an_exploiter_on_wins_is_judged_by_whole_games(tmp_path, capsys):
    assert main(["exploit", "okinawa_pots", "random", "--from", "champion", *ON_WINS, "--out", str(tmp_path)]) == 0
    assert "of the wins, where 25.0% is even" in capsys.readouterr().out
    with pytest.raises(trickgym.TrickgymError, match="callback is a keyword of train"):
        exploit("okinawa_pots", "random", callback=print)


def test_seeds_on_wins_give_shares_of_wins_and_an_older_folder_keeps_to_points(tmp_path, capsys):
    command = ["seeds", "okinawa_pots", *ON_WINS, "--out", str(tmp_path)]
    for _ in range(2):
        assert main([*command, "--seeds", "2"]) == 0
        assert "share of wins against rule-v0" in capsys.readouterr().out
    curves = [Curve.load(path) for path in sorted(tmp_path.glob("seed-*/curve.json"))]
    assert [(curve.measure, len(curve.steps)) for curve in curves] == [("wins", 2)] * 2
    for curve in curves:
        replace(curve, measure="points").save(tmp_path / f"seed-{curve.seed}/curve.json")
    assert main([*command, "--seeds", "3"]) == 0
    assert "points a deal against rule-v0" in capsys.readouterr().out


def test_seeds_carry_on_from_a_finished_run_that_noted_no_wins(tmp_path, monkeypatch):
    command = ["seeds", "okinawa_pots", *ON_WINS, "--seeds", "2", "--out", str(tmp_path)]
    with monkeypatch.context() as first_release:
        first_release.setattr("trickgym_training.runs.checks.wins_against", lambda name: "unread")
        first_release.setattr(Curve, "save", Mock(side_effect=KeyboardInterrupt))
        assert main(command) == 130
    assert main(command) == 0
    older, newer = (Curve.load(tmp_path / f"seed-{seed}/curve.json") for seed in range(2))
    assert (older.measure, older.steps) == ("wins", newer.steps[-1:])


TINY = {"ppo": {"tables": 8, "rollout_steps": 4}, "steps": 1, "checks": 1, "threads": 1, "progress": False}
USERS_CODE = """
import nets, stubs
from trickgym_training.algorithms.ppo import PPO

SEEN = []

class Mine(PPO):
    def improve(self):
        SEEN.append("Mine")  # a global that fills as it runs is no edit
        return super().improve()

class Net(nets.Net):
    note = "Net"

class Bot(stubs.AlwaysFold):
    note = "Bot"
"""


@pytest.mark.parametrize(
    ("name", "given"),
    [
        ("Mine", {"algo": "edited:Mine", "algorithm": TINY["ppo"], "ppo": None}),
        ("Net", {"network": "edited:Net"}),
        ("Bot", {"against": {"edited:Bot": 1}}),
        ("Bot", {"score_against": ["edited:Bot"]}),
    ],
)
def test_seeds_are_not_reused_after_an_edit(name, given, tmp_path, edit):
    def run(seeds):
        return train_seeds("okinawa_pots", seeds, tmp_path / "out", deals=2, **TINY | given)

    edit(USERS_CODE)
    first = run(2)
    assert run(2) == first
    edit(USERS_CODE)
    assert run(2) == first
    edit(USERS_CODE.replace(f'"{name}"', '"another"'))
    with pytest.raises(trickgym.TrickgymError, match=f"edited:{name} has changed"):
        run(3)
    assert not (tmp_path / "out/seed-2").exists()


def test_seeds_are_not_reused_after_an_edit_to_a_built_in_algorithm(tmp_path, monkeypatch):
    def edit(module):
        own = sys.modules[f"trickgym_training.{module}"]
        (copy := tmp_path / f"{module}.py").write_bytes(Path(own.__file__).read_bytes() + b"EDITED = True")
        monkeypatch.setattr(own, "__file__", str(copy))

    def run():
        return train_seeds("kuhn", 2, tmp_path / "out", deals=2, **TINY)

    first = run()
    edit("algorithms.dqn")
    assert run() == first
    for module in ("algorithms.ppo", "learning.advantages"):
        edit(module)
        with pytest.raises(trickgym.TrickgymError, match="that ppo runs has changed"):
            run()
        monkeypatch.undo()
    edit("algorithms.ppo")
    monkeypatch.setattr(trickgym, "__version__", "9.0.0")  # an upgrade is no edit
    assert run() == first


def test_seeds_whose_fingerprints_are_of_the_first_version_carry_on(tmp_path):
    def run(place):
        return train_seeds("kuhn", 2, tmp_path, deals=2, score_against=[Picker(place)], **TINY)

    first = run(0)
    shutil.copy(GOLDEN / "fingerprints-1.json", tmp_path / "fingerprints.json")
    assert run(0) == first
    with pytest.raises(trickgym.TrickgymError, match="<Picker> has changed"):
        run(-1)


def test_an_opponent_is_known_by_its_weights_and_not_by_its_path(tmp_path):
    old = train("okinawa_pots", out=tmp_path / "old", score_against=[], **TINY)
    other = train("okinawa_pots", out=tmp_path / "other", score_against=[], seed=1, **TINY)
    copy = shutil.copy(old.policy, tmp_path / "copy.safetensors")
    met = {"against": {f"{old.folder}/": 1.0}, "score_against": [old.folder, copy, other.folder]}
    train_seeds("okinawa_pots", 2, tmp_path / "new", deals=2, **met, **TINY)
    found = {own.opponent: own.familiar for own in map(Curve.load, tmp_path.glob("new/seed-0/curve*.json"))}
    assert found == {str(old.folder): True, str(copy): True, str(other.folder): False}
    shutil.copy(other.policy, copy)
    with pytest.raises(trickgym.TrickgymError, match=r"copy\.safetensors has changed"):
        train_seeds("okinawa_pots", 2, tmp_path / "new", deals=2, **met, **TINY)


def test_a_mixtures_members_are_familiar_and_each_judge_keeps_its_own_curve(tmp_path):
    judges = [tmp_path / f"{name}.safetensors" for name in ("一", "二", "三")]
    for path, member in zip(judges, ("rule", "random", "rule"), strict=True):
        trickgym.mixture([member], "okinawa_pots").save(path)
    met = {"against": {str(judges[0]): 1}, "score_against": ["rule", *judges[1:]]}
    train_seeds("okinawa_pots", 2, tmp_path / "out", deals=2, **met, **TINY)
    found = {own.opponent: own.familiar for own in map(Curve.load, tmp_path.glob("out/seed-0/curve*.json"))}
    assert found == {"rule-v0": True, str(judges[1]): False, str(judges[2]): True}


def test_an_exploiter_takes_weights(tmp_path):
    found = exploit("okinawa_pots", {"rule": 3, "random": 1}, deals=4, out=tmp_path, **TINY)
    assert found.gain.opponent == "mixture(rule-v0 0.75, random-v0 0.25)"


def test_seeds_know_an_opponent_that_is_given_as_an_object(tmp_path):
    def run(bot):
        return train_seeds("okinawa_pots", 2, tmp_path, deals=2, against=bot, score_against=[bot], **TINY)

    first = run(Picker(0))
    assert first[0].familiar and run(Picker(0)) == first
    with pytest.raises(trickgym.TrickgymError, match="<Picker> has changed"):
        run(Picker(-1))


@dataclass
class Picker:
    place: int

    def act(self, observation):
        return observation["action_mask"].nonzero()[0][self.place]
