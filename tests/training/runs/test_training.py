import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import nets
import trickgym
from nets import TINY
from trickgym.networks.checkpoint import Checkpoint
from trickgym.support.files import shipped
from trickgym_app.cli import main
from trickgym_training import load_config, protocol_config, train
from trickgym_training.common import memory

QUICK = {"ppo": TINY, "steps": 1_024, "checks": 2, "progress": False}


def test_a_run_logs_to_tensorboard_and_records_its_recipe(run):
    log = EventAccumulator(str(run.folder)).Reload()
    tags = {"loss/policy", "loss/value", "policy/entropy", "speed/decisions_per_second", "score/against_rule"}
    assert tags <= set(log.Tags()["scalars"])
    assert log.Scalars("score/against_rule")[-1].step == run.steps > 0
    notes = Checkpoint.load(run.policy).training
    assert (notes["steps"], notes["config"]["seed"]) == (run.steps, 0)


@pytest.mark.parametrize(("name", "reward"), [("okinawa", "win"), ("chamberlain", "raw"), ("okinawa_pots", "points")])
def test_the_same_seed_and_steps_give_the_same_weights(name, reward, tmp_path):
    def weights(seed):
        changes = {"seed": seed, "reward": reward, "against": {"rule": 0.5}, "score_against": [], **QUICK}
        return train(name, out=tmp_path, overwrite=True, **changes).agent.fingerprint

    state = torch.get_rng_state()
    assert weights(1) == weights(1) != weights(2)
    assert torch.equal(state, torch.get_rng_state())


def test_a_run_never_overwrites_another_unless_told_to(tmp_path):
    threads = torch.get_num_threads()
    first = train("okinawa_pots", steps=1, out=tmp_path, ppo=TINY).policy.read_bytes()
    with pytest.raises(trickgym.TrickgymError, match="already holds a run"):
        train("okinawa_pots", steps=1, out=tmp_path, ppo=TINY, seed=1)
    assert (tmp_path / "policy.safetensors").read_bytes() == first
    assert train("okinawa_pots", steps=1, out=tmp_path, ppo=TINY, seed=1, overwrite=True).policy.read_bytes() != first
    assert torch.get_num_threads() == threads


def test_a_callback_sees_each_rollout_and_may_end_the_run(tmp_path):
    events = []

    def watch(event):
        events.append((event.steps, event.metrics, event.agent.fingerprint))
        return False if event.steps == 768 else None

    run = train("okinawa_pots", out=tmp_path, callback=watch, score_against=["random", "champion"], **QUICK)
    steps, metrics, weights = zip(*events, strict=True)
    assert (steps, run.steps, Checkpoint.load(run.policy).training["steps"]) == ((256, 512, 768), 768, 768)
    assert ["score/against_champion" in own for own in metrics] == [False, True, False]
    assert (len(set(weights)), weights[-1]) == (3, run.agent.fingerprint)
    assert run.curve == run.curves["random"] != run.curves["champion"]
    assert run.curves["champion"][1] == (512, metrics[1]["score/against_champion"])


def test_snapshots_make_a_league_and_go_with_their_run(tmp_path, capsys):
    run = train("okinawa_pots", out=tmp_path, snapshots=2, **QUICK)
    assert [Checkpoint.load(path).training["steps"] for path in run.snapshots] == [512, 1_024]
    assert run.snapshots[-1].read_bytes() == run.policy.read_bytes()
    folder = run.snapshots[0].parent
    assert trickgym.league("okinawa_pots", [folder, "rule"], deals=4).names == (*map(str, run.snapshots), "rule-v0")
    assert (
        main(
            ["league", "okinawa_pots", str(folder), "--deals", "4", "--threads", "2", "--out", str(tmp_path / "league")]
        )
        == 0
    )
    assert train("okinawa_pots", out=tmp_path, overwrite=True, **QUICK).snapshots == []


def test_set_changes_any_key_and_a_familiar_opponent_is_named(tmp_path, capsys):
    command = ["train", "okinawa_pots", "--steps", "1", "--out", str(tmp_path), "--set", "ppo.tables=16"]
    assert main([*command, "--set", "ppo.entropy=0.1", "--set", "against.rule=0.5", "--set", "pot_cap=20"]) == 0
    config = Checkpoint.load(tmp_path / "policy.safetensors").training["config"]
    assert (config["ppo"]["entropy"], config["ppo"]["gae_lambda"], config["against"]) == (0.1, 0.9, {"rule": 0.5})
    assert "trained against rule-v0" in capsys.readouterr().out
    for change, message in [
        ("ppo.entrpy=1", "'entropy'"),
        ("out=x", "unknown key 'out'"),
        ("seed.x=1", "not a section"),
        ("steps=2", "twice"),
    ]:
        assert main([*command, "--set", change]) == 2
        assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("keyword", "message"),
    [
        ("stpes", "unknown keyword 'stpes'.*'steps'"),
        ("calback", "'callback'"),
        ("targt", "'target'"),
        ("players", "okinawa option"),
    ],
)
def test_a_misspelt_keyword(keyword, message):
    with pytest.raises(trickgym.TrickgymError, match=message):
        train("okinawa", **{keyword: 3})


def test_a_rollout_that_cannot_fit_in_memory_is_refused_with_its_size(tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "free_memory", lambda device: 2**30)
    with pytest.raises(
        trickgym.TrickgymError, match=r"1,048,576 decisions would take \d\.\d GiB of memory, and 1\.0 GiB is free"
    ):
        train("okinawa_pots", ppo={"tables": 2**13, "rollout_steps": 128}, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_gpus_own_memory_counts_there(monkeypatch):
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (2**30, 2**34))
    monkeypatch.setattr(torch.cuda, "memory_reserved", lambda device: 2**31)
    monkeypatch.setattr(torch.cuda, "memory_allocated", lambda device: 2**30)
    with pytest.raises(trickgym.TrickgymError, match=r"2\.0 GiB is free"):
        memory.check_room("a rollout", 2**32, "choose less", torch.device("cuda", 0))


class Dropping(nets.Net):
    def __init__(self, game):
        super().__init__(game)
        self.body.append(torch.nn.Dropout(0.3))


@pytest.mark.parametrize("changes", [{}, {"network": Dropping}, {"algo": "sb3"}], ids=str)
def test_runs_in_two_threads_give_what_each_gives_alone(changes, tmp_path):
    def weights(seed, callback=None):
        own = {"seed": seed, "threads": 1, "score_against": [], "callback": callback, **QUICK, **changes}
        return train("kuhn", out=tmp_path / str(seed), overwrite=True, **own).agent.fingerprint

    in_step, state = threading.Barrier(2, timeout=300), torch.get_rng_state()
    with ThreadPoolExecutor(2) as pool:
        together = list(pool.map(weights, (1, 2), [lambda event: in_step.wait()] * 2))
    assert together == [weights(1), weights(2)]
    assert torch.equal(state, torch.get_rng_state())


class Compiled(nets.Net):
    """Each graph takes an hour to compile, by a clock that nothing else moves."""

    now = 0

    def __init__(self, game):
        super().__init__(game)
        self.forward = torch.compile(self.forward, backend=self.slow_compiler)

    @staticmethod
    def slow_compiler(graph, inputs):
        Compiled.now += 3_600
        return graph.forward


def test_the_clock_leaves_out_torchs_compiling(tmp_path, monkeypatch):
    monkeypatch.setattr(time, "perf_counter", lambda: Compiled.now)
    monkeypatch.setattr(time, "time_ns", lambda: Compiled.now * 10**9)
    own = QUICK | {"network": Compiled, "threads": 1, "score_against": []}
    times = []
    run = train("kuhn", out=tmp_path, callback=lambda event: times.append(Compiled.now), **own)
    assert times[0] >= 3_600 and run.seconds < 1


def test_extends_builds_on_a_recipe_or_a_file(tmp_path):
    (tmp_path / "base.toml").write_text('extends = " Okinawa "\nsteps = 5\n[ppo]\nclip = 0.1')
    (tmp_path / "mine.toml").write_text('extends = "base.toml"\n[ppo]\nepochs = 2')
    (tmp_path / "dqn.toml").write_text('extends = "okinawa"\nalgo = "dqn"')
    assert load_config(tmp_path / "mine.toml") == load_config("okinawa", steps=5, ppo={"clip": 0.1, "epochs": 2})
    assert load_config(tmp_path / "mine.toml").ppo.call_entropy == 25
    assert load_config(tmp_path / "dqn.toml") == load_config("okinawa", algo="dqn")


def test_the_protocol_is_pure_self_play_judged_by_strangers():
    config, short = protocol_config("okinawa"), protocol_config("okinawa_pots", algo="mmd", players=2, ranks=3)
    assert (config.against, config.score_against, config.steps, config.minutes) == (
        {},
        ["rule-v0", "champion-v1"],
        10**7,
        None,
    )
    assert (short.exploitability, short.score_against, short.mmd) == (
        True,
        [],
        load_config("configs/okinawa_pots_mmd.toml").mmd,
    )
    with pytest.raises(trickgym.TrickgymError, match="pure self-play"):
        protocol_config("okinawa", **{"against.rule": 0.5})
    with pytest.raises(trickgym.TrickgymError, match="from nothing"):
        load_config(config, start_from="champion")
    with pytest.raises(trickgym.TrickgymError, match="number of steps"):
        protocol_config("okinawa", minutes=1)


BY_SIZE = set(shipped("configs").glob("*-game.toml"))


@pytest.mark.parametrize("path", sorted(set(shipped("configs").glob("*.toml")) - BY_SIZE), ids=lambda path: path.name)
def test_the_shipped_configs_load(path):
    assert path.stem.replace("short_pack", "okinawa_pots").startswith(load_config(path).rules.name)


def test_keywords_change_a_config(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_bytes(
        b'\xef\xbb\xbfgame = "chamberlain"\r\nminutes = 3\r\n[options]\r\nplayers = 3\r\n[ppo]\r\nepochs = 2\r\n'
    )
    config = load_config(path, steps=50, trick_points=1, ppo={"clip": 0.1})
    assert (config.minutes, config.steps, config.options) == (None, 50, {"players": 3, "trick_points": 1})
    assert (config.game, config.ppo.epochs, config.ppo.clip) == ("chamberlain-v0", 2, 0.1)


def test_an_option_holds_for_all_settings_and_leaves_their_mix_alone():
    recipe = "configs/chamberlain_champion.toml"
    assert load_config(recipe, exact_bid=True).settings == load_config(recipe).settings
    for change in ({"players": 3}, {"options": {"players": 3}}, {"options.players": 3}):
        assert [game.players for game in load_config(recipe, **change).games] == [3, 3]
    with pytest.raises(trickgym.TrickgymError, match="would have no effect"):
        load_config(recipe, algo="dqn")


def test_a_config_as_people_save_it(tmp_path):
    clean = 'game = "okinawa_pots"\nalgo = "ppo"\nstart_from = "champion"\nsettings = [{fold = "any_trick"}]\n'
    clean += "[options]\npot_cap = 5\n[against]\nrule = 0.5\n[ppo]\nepochs = 2\n"
    messy = re.sub(r'"(\w+)"', r'" \1 "', clean.upper()).replace("\n", " \xa0\r\n\t").replace("RULE", '" Rule"')
    (tmp_path / "clean.toml").write_text(clean)
    for encoding in ("utf-8-sig", "utf-16"):
        (tmp_path / "messy.TOML").write_bytes(messy.encode(encoding))
        assert load_config(tmp_path / "messy.TOML") == load_config(tmp_path / "clean.toml")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("game = okinawa", "not valid TOML.*line 1"),
        ('game = "okinawa"\nGame = "chamberlain"', "'game' is given twice"),
        ('game = "okinawa"\n[against]\nrule = 0.1\nRule = 0.2', "given twice in"),
        ("game = " + "[" * 20 + "]" * 20, "nested more than 16 deep"),
        pytest.param("game = " + "[" * 9_000, "nested more than 16 deep", id="very deep"),
        pytest.param("a" + ".a" * 20_000 + " = 1", "nested more than 16 deep", id="a very deep key"),
        ('extends = "bad.toml"', "extends itself"),
        ('extends = "bridge"', "unknown game 'bridge'"),
        ('game = "okinawa"\nexploitability = true', "cannot be solved exactly: it has 4 players"),
        ("minutes = 1", "it has no game"),
        ('game = "bridge"', "unknown game 'bridge'"),
        ('game = "okinawa"\nminuts = 1', "did you mean 'minutes'"),
        ('game = "okinawa"\nminutes = -1', "minutes should be greater than 0, not -1"),
        ('game = "okinawa"\nminutes = nan', "minutes should be a finite number"),
        ('game = "okinawa"\nversion = 99', "version should be .*, not 99"),
        ('game = "okinawa"\nppo = 3', "ppo should be a table"),
        ('game = "okinawa"\n[ppo]\nlearning_rat = 0.1', r"key in \[ppo\].*did you mean 'learning_rate'"),
        ('game = "okinawa"\n[ppo]\ntables = "many"', "ppo.tables should be a valid integer, not 'many'"),
        ('game = "okinawa"\n[ppo]\ntables = 100000\nrollout_steps = 100', "at most 4,194,304"),
        ('game = "okinawa"\n[options]\nplayers = 3', "unknown okinawa option 'players'"),
        ('game = "chamberlain"\nsettings = [{players = 3}, {players = 5}]', "from 3 to 4, not 5"),
        ('game = "okinawa"\nsettings = [{}, {reward = "win"}]', "the same reward"),
        (f'game = "okinawa"\nsettings = [{"{}, " * 129}]', "settings should have at most 128 items, not 129$"),
        ('game = "okinawa"\n[against]\nrule = 0.7\nrandom = -1', "against.random should be greater than or equal to 0"),
    ],
)
def test_a_broken_config_is_named_and_leaves_no_folder(tmp_path, text, message):
    (tmp_path / "bad.toml").write_text(text)
    with pytest.raises(trickgym.TrickgymError, match=f"bad.toml.*{message}"):
        train(tmp_path / "bad.toml", out=tmp_path / "out")
    assert not (tmp_path / "out").exists()
