"""A config that states its version keeps its meaning, and stored work outlasts new recipes and agents."""

import hashlib
import json
import re
import shutil
import tomllib

import pytest

import trickgym
from helpers import GOLDEN
from trickgym.support import files
from trickgym_training import Settings, load_config, protocol_config, train, train_seeds
from trickgym_training.runs.config import VERSION
from trickgym_training.runs.recipes import VERSIONS
from trickgym_training.runs.resuming import differences, read_config

RELEASED = {
    1: "99cfa5f06366798fc7be1f175185a7c3d35b47f2deaad89250f6a8f777fbc6a8",
    2: "70d3c26fd33ed819186f7d0abe877f3668bd7929dbf9eb8cae8a063b9d50f3cd",
}
MEANINGS = json.loads((GOLDEN / "config-1-meanings.json").read_text())
SMALL = {"steps": 1, "threads": 1, "checks": 1, "score_against": ["random"], "ppo.tables": 2, "progress": False}


def pinned(version):
    return json.loads((VERSIONS / f"{version}.json").read_text())


@pytest.fixture
def retune(tmp_path, monkeypatch):
    """Stands in for a later release, in which the shipped configs differ and Kuhn poker has a recipe."""

    def retune():
        configs, shipped = shutil.copytree(files.shipped("configs"), tmp_path / "retuned"), files.shipped
        for path in configs.glob("*.toml"):
            path.write_text(f"snapshots = 7\n{path.read_text()}")
        (configs / "kuhn.toml").write_text('game = "kuhn"\n[network]\ndepth = 2\n[ppo]\nrollout_steps = 50')
        monkeypatch.setattr(files, "shipped", lambda folder: configs if folder == "configs" else shipped(folder))
        monkeypatch.chdir(tmp_path)

    return retune


def test_the_newest_version_is_what_ships_and_a_released_one_never_changes(tmp_path):
    paths = list(files.shipped("configs").glob("*.toml"))
    shipped = {path.stem: tomllib.loads(path.read_text()) for path in paths}
    assert shipped == pinned(VERSION), "raise VERSION if it is released, and run benchmarks/versions.py"
    for version, digest in RELEASED.items():
        assert hashlib.sha256(json.dumps(pinned(version)).encode()).hexdigest() == digest
    for path in [path for path in paths if "game" in shipped[path.stem]]:
        copy = load_config(shutil.copy(path, tmp_path), steps=1)
        assert copy == load_config(path, steps=1), f"{path.name} states an old version, or leans on another recipe"


@pytest.mark.parametrize("name", [name for name in pinned(VERSION) if name.endswith("_by_hand")])
def test_settings_by_hand_are_the_recipe_but_not_the_protocols_nor_version_1s(name):
    searched, (game, algo) = name.removesuffix("_by_hand"), (pinned(VERSION)[name][key] for key in ("game", "algo"))

    def has(config, version, file):
        values = pinned(version)[file]
        return all(dict(getattr(config, key)).items() >= values[key].items() for key in ("network", algo))

    assert has(load_config(game, algo=algo), VERSION, name)
    if searched in pinned(VERSION):
        assert has(protocol_config(game, algo=algo), VERSION, searched)
        assert has(named := load_config(f"configs/{searched}.toml"), VERSION, searched) and not named.chosen
    if searched in pinned(1):
        assert has(load_config(game, algo=algo, version=1), 1, searched)


def test_a_file_that_states_its_version_keeps_its_meaning(retune, tmp_path, caplog):
    """The defaults are pinned too. New ones belong in a recipe, and a new key's default must train as before."""
    retune()
    for text, meaning in MEANINGS.items():
        (tmp_path / "mine.toml").write_text(text)
        now = load_config(tmp_path / "mine.toml").model_dump()
        for key, value in meaning.items():
            assert now[key].items() >= value.items() if value and isinstance(value, dict) else now[key] == value, text
    shared = {"tables": 1024, "rollout_steps": 16, "minibatch": 1024, "learning_rate": 0.003, "optimizer": "soap"}
    assert dict(Settings()).items() >= (shared | {"final_learning_rate": 0.0001}).items()
    assert not caplog.text


@pytest.mark.parametrize("algo", ["ppo", "mmd", "rnad", "psro", "nfsp", "dqn", "dmc", "sb3"])
def test_the_defaults_go_by_the_games_size_since_version_2(algo):
    def settings(game, version=None):
        config = load_config(game, algo=algo, version=version)
        return getattr(config, config.section)

    assert settings("spades", 1) == settings("kuhn", 1) != settings("spades") != settings("kuhn")
    assert load_config("spades", algo=algo, version=1).network == load_config("kuhn", algo=algo).network


@pytest.mark.parametrize(("game", "size"), [("kuhn", "small"), ("euchre", "large"), ("chamberlain", None)])
def test_a_run_with_no_recipe_says_which_defaults_it_took(game, size, tmp_path, capsys):
    train(game, algo="mmd", steps=1, threads=1, score_against=[], mmd={"tables": 2}, out=tmp_path)
    assert re.findall(r"defaults for a (\w+) game", capsys.readouterr().err) == [size] * bool(size)


def test_a_file_without_a_version_gets_the_newest_recipe_and_says_which(retune, tmp_path, caplog):
    retune()
    (tmp_path / "base.toml").write_text('game = "kuhn"')
    (tmp_path / "mine.toml").write_text('version = 1\nextends = "base.toml"')
    assert load_config(tmp_path / "mine.toml").ppo == load_config("kuhn", version=1).ppo != load_config("kuhn").ppo
    assert not caplog.text
    assert train(tmp_path / "base.toml", out=tmp_path / "run", **SMALL).steps == 100
    assert caplog.text.count("configs/kuhn.toml") == 1 and f"version = {VERSION}" in caplog.text


def test_a_run_and_a_folder_of_seeds_keep_what_they_stored(retune, tmp_path):
    (recipe := tmp_path / "mine.toml").write_text('game = "kuhn"')
    first = train(recipe, out=tmp_path / "seeds/seed-0", **SMALL)
    retune()
    assert train(recipe, out=first.folder, resume=True, **SMALL).config == first.config
    assert [curve.steps[-1] for curve in train_seeds("kuhn", 2, tmp_path / "seeds", deals=2, **SMALL)] == [8, 8]
    assert train(tmp_path / "seeds/seed-1", resume=True, progress=False).config.network == first.config.network
    with pytest.raises(trickgym.TrickgymError, match=r"network\.depth was 1, and is now 2"):
        train_seeds("kuhn", 2, tmp_path / "seeds", deals=2, network={"depth": 2}, **SMALL)


@pytest.mark.parametrize("recipe", ["leduc", "configs/leduc_mmd.toml", "configs/leduc_mmd_by_hand.toml"])
def test_a_folder_of_seeds_outlasts_the_version_of_its_shipped_config(recipe, tmp_path):
    small = SMALL | {"algo": "mmd", "mmd.tables": 2, "exploitability": False}
    del small["ppo.tables"]
    train(recipe, version=1, out=tmp_path / "seed-0", **small)
    train_seeds(recipe, 2, tmp_path, deals=2, **small)
    assert train(tmp_path / "seed-1", resume=True, progress=False).config.version == 1


@pytest.mark.parametrize("algo", ["ppo", "mmd"])
def test_stored_work_outlasts_a_new_search_of_its_recipe(algo, tmp_path):
    recipe = f"configs/okinawa_{algo}.toml"
    small = {key.replace("ppo", algo): own for key, own in SMALL.items()}
    first = train(recipe, version=1, out=tmp_path / "seed-0", **small).config
    assert differences(first, load_config(recipe), free=("steps", "threads", "checks", "score_against"))
    again = train(recipe, out=tmp_path / "seed-0", resume=True, **small).config
    assert (getattr(again, algo), again.network) == (getattr(first, algo), first.network)
    with pytest.raises(trickgym.TrickgymError, match="relative_ranks was False"):
        train("okinawa", algo=algo, out=tmp_path / "seed-0", resume=True, network={"relative_ranks": True}, **small)
    assert len(train_seeds(recipe, 2, tmp_path, deals=2, **small)) == 2


def test_stored_work_outlasts_a_key_that_its_shipped_file_has_gained(tmp_path, monkeypatch):
    stored = read_config(load_config("configs/okinawa_ppo.toml", version=1).stored())
    same = read_config(load_config("configs/chamberlain_ppo.toml", version=1).stored())
    assert not differences(same, load_config("configs/chamberlain_ppo.toml"))
    gained = pinned(1)["okinawa_ppo"]["ppo"] | {"whole_table": True}
    versions = shutil.copytree(VERSIONS, tmp_path / "versions")
    (versions / f"{VERSION}.json").write_text(json.dumps(pinned(VERSION) | {"okinawa_ppo": {"ppo": gained}}))
    monkeypatch.setattr("trickgym_training.runs.recipes.VERSIONS", versions)
    assert not differences(stored, load_config("okinawa", ppo=gained))
    plain = read_config(load_config("okinawa", version=1).stored())
    assert "whole_table" in differences(plain, load_config("okinawa", ppo={"whole_table": True}))


@pytest.mark.parametrize("network", [{"depth": 2}, "mlp"])
def test_a_folder_of_seeds_refuses_a_network_that_was_taken_away(network, tmp_path):
    train("kuhn", out=tmp_path / "seed-0", network=network, **SMALL)
    with pytest.raises(trickgym.TrickgymError, match=r"another config \(network"):
        train_seeds("kuhn", 2, tmp_path, deals=2, **SMALL)


def test_a_run_against_a_withdrawn_agent_carries_on_with_its_successor(tmp_path, caplog):
    folder = shutil.copytree(GOLDEN / "run-3-search", tmp_path / "run")
    run = train(folder, resume=True, steps=128, progress=False)
    assert "search-v1 plays in its place" in caplog.text
    assert run.config.pinned("search:1") == "search-v1:1"
    steps = {name: [at for at, _ in curve] for name, curve in run.curves.items()}
    assert steps == {"random": [0, 64, 128], "search-v0:1": [64, 128]}, "the old agent's scores go"
    assert train(folder, resume=True, progress=False).curves == run.curves
