import json

import pytest

import trickgym
from trickgym_app.cli import main, make_parser
from trickgym_app.flags import rule_options


def test_train_leaves_a_policy_and_ends_with_a_table(tmp_path, capsys):
    assert main(["train", "okinawa_pots", "--steps", "1", "--players", "2", "--seed", "3", "--out", str(tmp_path)]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert [line.split()[0] for line in lines if " to " in line] == ["random-v0", "rule-v0", "champion-v2"]
    assert (
        trickgym.load_agent(tmp_path / "policy.safetensors", "okinawa_pots", players=2).checkpoint.training["steps"] > 0
    )


def test_eval_prints_the_librarys_figures(capsys):
    command = ["eval", "chamberlain", "rule", "--against", "random", "--deals", "40", "--players", "3", "--exact-bid"]
    result = trickgym.evaluate("chamberlain", "rule", "random", deals=40, players=3, exact_bid=True)
    assert main([*command, "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert (printed["mean"], printed["low"], printed["high"]) == (result.mean, result.low, result.high)
    assert main(command) == 0
    assert f"{result.low:+.2f} to {result.high:+.2f}" in capsys.readouterr().out


@pytest.mark.parametrize(("flag", "value"), [("--no-pts-on-first-trick", True), ("--no-no-pts-on-first-trick", False)])
def test_an_option_whose_name_begins_with_no_is_set_by_its_own_flag(flag, value):
    assert rule_options(make_parser().parse_args(["eval", "hearts", "rule", flag])) == {"no_pts_on_first_trick": value}


def test_json_stays_clean_when_an_agent_prints(tmp_path, monkeypatch, capsys):
    (tmp_path / "chatty.py").write_text(
        "import trickgym\ndef bot(game): return print('hi') or trickgym.load_agent('rule', game)"
    )
    monkeypatch.chdir(tmp_path)
    assert main(["eval", "okinawa_pots", "chatty:bot", "--deals", "2", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["mean"] == 0


def test_eval_by_games_shows_the_win_rate(capsys):
    assert main(["eval", "okinawa_pots", "rule", "--games", "10", "--no-ante-every-deal"]) == 0
    assert "25.0%" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("", "required"),
        ("eval bridge rule", "unknown game 'bridge'"),
        ("eval okinawa rulez", "did you mean 'rule'"),
        ("eval okinawa rule --players 3", "unknown okinawa option 'players'"),
        ("eval okinawa rule --deals many", "invalid int value: 'many'"),
        ("eval okinawa rule --deals 0", "deals must be"),
        ("eval okinawa rule --seed -1", "seed must be"),
        ("eval okinawa rule --colour", "unknown arguments: --colour"),
        ("eval okinawa gone/policy.safetensors", "cannot read the checkpoint"),
        ("eval okinawa ~nobody-at-all/x", "cannot read the checkpoint"),
        ("eval okinawa mine.py:Bot", "as module:name"),
        ("train gone.toml", "cannot read the config gone.toml"),
        ("train okinawa --minutes 0", "minutes should be greater than 0"),
        ("train chamberlain --players 9", "from 3 to 4"),
    ],
)
def test_bad_input_gets_one_line_and_a_failure(command, message, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    try:
        status = main(command.split())
    except SystemExit as stop:
        status = stop.code
    out, err = capsys.readouterr()
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err
    assert not list(tmp_path.iterdir())
