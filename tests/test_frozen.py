"""What released versions promise. The files in `golden` never change: a new version adds files of its own.

`python tests/test_frozen.py` writes those that are missing.
"""

import json
import shutil

import numpy as np
import pytest

import trickgym
import trickgym_training
from helpers import CLASSICS, GAMES, GOLDEN, every_game, unpack_tensors
from trickgym.support import files
from trickgym_app.cli import main
from trickgym_training import load_config, protocol_config, train, train_seeds

AGENTS = ("random-v0", "rule-v0", "search-v1:64", "champion-v0")
LADDER = ("beginner-v0", "casual-v0", "champion-v1", "expert-v0:8")
NEWER = dict.fromkeys(GAMES, ("champion-v2", "expert-v1:8"))
NEWER |= dict.fromkeys(CLASSICS, ("rule-v0", "search-v1:8", *LADDER))
MATCH = {"game": "okinawa_pots-v0", "agent": "rule-v0", "opponent": "random-v0", "deals": 4, "seed": 1}
PARTNERS = MATCH | {"game": "okinawa-v0", "partner": "random-v0"}
HEADS_UP = MATCH | {"game": "kuhn-v0", "deals": 8}
CURVE_OF_WINS = trickgym.Curve("mine", "okinawa-v0", 3, [0, 9], [0, 0.5], "rule", {"target": 100}, "wins", True, 3)


def seeded_game(name):
    """The seat, what `last` gives and the action, for each move. Every fifth is random, and the rest the rule bot's."""
    env, moves = trickgym.make(f"{name}-v0", max_deals=2), []
    agents = [trickgym.load_agent(agent, env.game, 0) for agent in ("rule-v0", "random-v0")]
    env.reset(seed=4)
    for seat in env.agent_iter():
        last = env.last()
        moves.append((seat, *last, None if last[2] else agents[len(moves) % 5 == 4].act(last[0])))
        env.step(moves[-1][-1])
    return env, moves


def transcript(name):
    """A line a move: the seat, its reward, its info, its action, and in hexadecimal its mask and its observation."""
    env, moves = seeded_game(name)
    return "".join(
        f"{seat} {reward:+.4f} {json.dumps(info)} {'over' if over else env.game.action_names[action]}: "
        f"{' '.join(np.packbits(seen[key]).tobytes().hex() for key in ('action_mask', 'observation'))}\n"
        for seat, seen, reward, over, _, info, action in moves
    )


def choices(agent, name, **options):
    """What an agent does in the transcript's positions."""
    seen, player = (
        trickgym.imitation_arrays(seeded_game(name)[0].record()),
        trickgym.load_agent(agent, f"{name}-v0", 0, trusted=True, **options),
    )
    return " ".join(map(str, player.act_batch(seen.observation, seen.action_mask)))


def stored(name):
    return json.loads((GOLDEN / name).read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", GAMES + CLASSICS)
def test_the_transcripts(name):
    assert transcript(name) == (GOLDEN / f"{name}-v0.txt").read_text()


@every_game
@pytest.mark.parametrize("agent", AGENTS)
def test_the_agents_moves(name, agent):
    assert choices(agent, name) == (stored("agents-v0.json") | stored("agents-v1.json"))[f"{agent} in {name}-v0"]


def test_work_that_names_the_withdrawn_search_carries_on_with_its_successor(tmp_path, caplog):
    mixed = trickgym.load_agent(GOLDEN / "search-v0/mixture.safetensors", "kuhn")
    assert [member.name for member in mixed.members] == ["search-v1:2", "rule-v0"]
    assert "search-v0:2 is withdrawn" in caplog.text

    old = trickgym.Result.load(GOLDEN / "search-v0/result.json")
    new = trickgym.evaluate("kuhn", "rule", old.opponent, deals=4)
    assert (old.opponent, new.opponent) == ("search-v0:2", "search-v1:2")
    with pytest.raises(trickgym.TrickgymError, match="share their opponent"):
        trickgym.compare(old, new)

    folder = shutil.copytree(GOLDEN / "search-v0/league", tmp_path / "league")
    league = trickgym.league("kuhn", {"S": "search-v0:2", "R": "rule", "X": "random"}, deals=4, out=folder)
    assert len(list(folder.glob("matches/*"))) == 6 + 4  # only the matches without it were kept
    assert league.results["R", "S"].opponent_fingerprint == new.opponent_fingerprint


def test_seeds_that_were_scored_against_the_withdrawn_search_keep_none_of_those_scores(tmp_path, caplog):
    folder = shutil.copytree(GOLDEN / "search-v0/seeds", tmp_path / "seeds")
    small = {"network": {"suit_width": 4, "table_width": 4}, "ppo": {"tables": 8, "rollout_steps": 8}}
    met = {"score_against": ["search:2"], "against": {"search:2": 0.5}}
    curves = train_seeds("kuhn", 3, folder, deals=4, steps=128, checks=2, threads=1, progress=False, **met, **small)
    assert [list(curve.steps) for curve in curves] == [[128], [128], [0, 64, 128]]
    assert {curve.opponent for curve in curves} == {"search-v1:2"}
    assert "search-v0 is withdrawn" in caplog.text


def ladder_choices(name, agents=LADDER):
    return {
        f"{agent} in {name}-v0, for {reward}": choices(agent, name, reward=reward)
        for agent in agents
        for reward in ("points", "win")
    }


@every_game
def test_the_ladders_moves(name):
    """The later file replaces those entries of the earlier one that no release has played."""
    assert ladder_choices(name).items() <= (stored("agents-v0c.json") | stored("agents-v0d.json")).items()


@pytest.mark.parametrize("name", NEWER)
def test_the_moves_of_the_classics_agents_and_of_the_second_champion(name):
    assert ladder_choices(name, NEWER[name]).items() <= stored("agents-v2.json").items()


def test_a_record_a_result_and_a_curve():
    assert trickgym.Record.load(GOLDEN / "record-1.json") == seeded_game("okinawa_pots")[0].record()
    result, again = trickgym.Result.load(GOLDEN / "result-1.json"), trickgym.evaluate(**MATCH)
    assert (result.scores.tolist(), result.habits, result.mean) == (again.scores.tolist(), again.habits, again.mean)
    curve = trickgym.Curve.load(GOLDEN / "curve-1.json")
    assert (curve.method, list(curve.steps), list(curve.scores)) == ("mine", [0, 100], [-1.5, 0.25])


def test_a_league_carries_on_from_its_kept_matches(tmp_path):
    folder = shutil.copytree(GOLDEN / "league-1", tmp_path / "league")
    before = {path: path.stat().st_mtime_ns for path in folder.rglob("*.json")}
    assert next(iter(small_league(folder).ranking)) == "rule-v0"
    assert {path: path.stat().st_mtime_ns for path in folder.rglob("*.json")} == before


def test_a_config_a_checkpoint_and_a_run(tmp_path):
    assert choices(GOLDEN / "run-1", "okinawa_pots") == stored("agents-v0.json")["run-1"]
    folder = shutil.copytree(GOLDEN / "run-1", tmp_path / "run")
    assert train(GOLDEN / "config-1.toml", out=folder, resume=True, steps=2_048, progress=False).steps == 2_048
    assert load_config(GOLDEN / "config-1.toml").ppo.call_entropy == 2


def test_a_version_1_run_keeps_its_weights_and_its_optimizer(tmp_path):
    folder = shutil.copytree(GOLDEN / "run-1", tmp_path / "run")
    train(folder, resume=True, progress=False)  # it is finished, so this only saves it again
    old, new = (unpack_tensors((own / "state.safetensors").read_bytes()) for own in (GOLDEN / "run-1", folder))
    assert (new[1]["version"] >= 3, new[1]["curves"]["rule"]) == (True, old[1]["curve"])
    kept = {array.tobytes() for array in new[0].values()}
    assert all(array.tobytes() in kept for name, array in old[0].items() if name != "steps")
    assert new[0]["0/attributes/optimizer/state/state/0/step"] == old[0]["steps"]


def test_a_users_network_its_run_and_its_onnx_file(tmp_path):
    moves = stored("agents-v0b.json")
    assert (
        choices(GOLDEN / "run-2", "okinawa_pots") == choices(GOLDEN / "policy-1.onnx", "okinawa_pots") == moves["run-2"]
    )
    folder = shutil.copytree(GOLDEN / "run-2", tmp_path / "run")
    assert train(folder, resume=True, trusted=True, steps=256, progress=False).steps == 256


def test_the_short_pack_nash_and_the_newer_result_and_curve():
    assert short_match() == stored("agents-v0b.json")["nash-v0 against rule-v0"]
    result, curve = trickgym.Result.load(GOLDEN / "result-2.json"), trickgym.Curve.load(GOLDEN / "curve-2.json")
    assert (result.partner, result.scores.tolist()) == ("random-v0", trickgym.evaluate(**PARTNERS).scores.tolist())
    assert (curve.measure, curve.options["ranks"], curve.scores) == ("exploitability", 2, [3.5, 0.25])


def test_a_heads_up_result_and_a_curve_of_wins():
    result, again = trickgym.Result.load(GOLDEN / "result-3.json"), trickgym.evaluate(**HEADS_UP)
    assert (result.is_heads_up, result.scores.tolist(), result.mean) == (True, again.scores.tolist(), again.mean)
    assert trickgym.Curve.load(GOLDEN / "curve-3.json") == CURVE_OF_WINS


def short_match():
    return (
        trickgym.evaluate("okinawa_pots-v0", "nash-v0", "rule-v0", deals=40, players=2, ranks=2)
        .scores[..., 0]
        .ravel()
        .tolist()
    )


def test_a_folder_of_seeds_carries_on(tmp_path):
    folder = shutil.copytree(GOLDEN / "seeds-1", tmp_path / "seeds")
    small = {"network": {"suit_width": 4, "table_width": 4}, "ppo": {"tables": 32, "rollout_steps": 16}}
    curves = train_seeds("okinawa_pots", 3, folder, deals=20, steps=512, threads=1, progress=False, **small)
    assert curves[:2] == [trickgym.Curve.load(GOLDEN / f"seeds-1/seed-{seed}/curve.json") for seed in range(2)]
    assert curves[2].seed == 2


def test_a_folder_of_the_first_protocol_keeps_to_it_and_is_never_ranked_among_the_second(tmp_path, capsys):
    old, new = shutil.copytree(GOLDEN / "seeds-1", tmp_path / "old"), tmp_path / "new"
    small = {"network": {"suit_width": 4, "table_width": 4}, "ppo": {"tables": 32, "rollout_steps": 16}}
    with pytest.raises(trickgym.TrickgymError, match="steps was 512, and is now 10000000"):
        train_seeds(protocol_config("okinawa_pots", steps=10**7, **small), 3, old)
    curves = train_seeds(protocol_config("okinawa_pots", **small), 3, old, deals=20, progress=False)
    assert [(curve.protocol, curve.steps[-1]) for curve in curves] == [(1, 512)] * 3
    curves = train_seeds(
        protocol_config("okinawa_pots", steps=512, checks=1, **small), 2, new, deals=20, progress=False
    )
    assert [curve.protocol for curve in curves] == [2, 2]
    out = ["--out", str(tmp_path / "report")]
    assert main(["report", str(old), *out]) == main(["report", str(new), *out]) == 0
    assert main(["report", str(old), str(new), *out]) != 0
    assert "stored under the first protocol" in capsys.readouterr().err


def test_folders_of_a_recipe_that_has_been_retuned_carry_on(tmp_path, monkeypatch):
    small, shipped = {"steps": 1, "ppo.tables": 2, "progress": False}, files.shipped
    (tmp_path / "okinawa.toml").write_text('game = "okinawa"\n[against]\nrule = 0.25\n[ppo]\nrollout_steps = 50')
    with monkeypatch.context() as earlier:
        earlier.setattr(files, "shipped", lambda folder: tmp_path if folder == "configs" else shipped(folder))
        train("okinawa", out=tmp_path / "seed-0", **small)
    assert train("configs/okinawa.toml", out=tmp_path / "seed-0", resume=True, **small).steps == 100
    curves = train_seeds("okinawa", 2, tmp_path, deals=2, **small)
    assert [(curve.steps[-1], curve.familiar) for curve in curves] == [(100, True)] * 2


@pytest.mark.parametrize("name", ["run-2", "run-2-mlp", "run-2-rnad", "run-2-own", "run-3", "run-4"])
def test_a_run_keeps_its_weights_and_its_optimizer_and_carries_on(name, tmp_path):
    folder = shutil.copytree(GOLDEN / name, tmp_path / "run")
    old, notes = unpack_tensors((folder / "state.safetensors").read_bytes())
    train(folder, resume=True, trusted=True, steps=notes["steps"], progress=False)  # this only saves it again
    kept = {array.tobytes() for array in unpack_tensors((folder / "state.safetensors").read_bytes())[0].values()}
    assert [key for key, array in old.items() if array.tobytes() not in kept and "collector" not in key] == []
    assert train(folder, resume=True, trusted=True, steps=512, progress=False).steps == 512


@pytest.mark.parametrize("name", ["run-2-state-suit", "run-2-state-own"])
def test_a_run_whose_own_state_left_its_policy_out_carries_on_from_its_checkpoint(name, tmp_path):
    folder = shutil.copytree(GOLDEN / name, tmp_path / "run")
    before = unpack_tensors((folder / "policy.safetensors").read_bytes())[0]
    train(folder, resume=True, trusted=True, steps=128, progress=False)
    after = unpack_tensors((folder / "policy.safetensors").read_bytes())[0]
    assert all((after[key] == before[key]).all() for key in before)
    assert train(folder, resume=True, trusted=True, progress=False, steps=256).steps == 256


def test_an_sb3_zip_and_its_run(tmp_path):
    assert choices(GOLDEN / "sb3-1/model.zip", "okinawa_pots") == choices(GOLDEN / "sb3-1", "okinawa_pots")
    folder = shutil.copytree(GOLDEN / "sb3-1", tmp_path / "run")
    assert train(folder, resume=True, steps=1_024, progress=False).steps == 1_024


def small_league(folder):
    return trickgym.league("okinawa_pots-v0", ["rule-v0", "random-v0"], deals=4, out=folder)


def write_missing():
    def small_run(folder, config="config-1.toml"):
        train(GOLDEN / config, out=folder)
        for extra in {*folder.iterdir()} - {*folder.glob("*.safetensors")}:
            extra.unlink()

    def all_choices():
        moves = {f"{agent} in {name}-v0": choices(agent, name) for agent in AGENTS for name in GAMES}
        return moves | {"run-1": choices(GOLDEN / "run-1", "okinawa_pots")}

    def lines(table):
        return "{\n" + ",\n".join(f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in table.items()) + "\n}\n"

    writers = {
        **{f"{name}-v0.txt": lambda path, name=name: path.write_text(transcript(name)) for name in GAMES + CLASSICS},
        "record-1.json": lambda path: seeded_game("okinawa_pots")[0].record().save(path),
        "result-1.json": lambda path: trickgym.evaluate(**MATCH).save(path),
        "curve-1.json": trickgym.Curve("mine", "okinawa-v0", 0, [0, 100], [-1.5, 0.25]).save,
        "league-1": small_league,
        "run-1": small_run,
        "agents-v0.json": lambda path: path.write_text(lines(all_choices())),
        "agents-v1.json": lambda path: path.write_text(
            lines({f"search-v1:64 in {name}-v0": choices("search-v1:64", name) for name in GAMES})
        ),
        "run-2": lambda path: small_run(path, "config-1b.toml"),
        "run-3": lambda path: small_run(path, "config-1b.toml"),
        "run-4": lambda path: small_run(path, "config-2.toml"),
        "agents-v2.json": lambda path: path.write_text(
            lines({key: moves for name in NEWER for key, moves in ladder_choices(name, NEWER[name]).items()})
        ),
        "policy-1.onnx": lambda path: trickgym_training.export_onnx(GOLDEN / "run-2", path, trusted=True),
        "result-2.json": lambda path: trickgym.evaluate(**PARTNERS).save(path),
        "curve-2.json": trickgym.Curve(
            "mine", "okinawa_pots-v0", 0, [0, 100], [3.5, 0.25], "", {"players": 2, "ranks": 2}, "exploitability"
        ).save,
        "result-3.json": lambda path: trickgym.evaluate(**HEADS_UP).save(path),
        "curve-3.json": CURVE_OF_WINS.save,
        "agents-v0b.json": lambda path: path.write_text(
            lines({"run-2": choices(GOLDEN / "run-2", "okinawa_pots"), "nash-v0 against rule-v0": short_match()})
        ),
        "agents-v0c.json": lambda path: path.write_text(
            lines({key: moves for name in GAMES for key, moves in ladder_choices(name).items()})
        ),
        "agents-v0d.json": lambda path: path.write_text(
            lines(
                {
                    key: moves
                    for name in GAMES
                    for key, moves in ladder_choices(name).items()
                    if moves != stored("agents-v0c.json")[key]
                }
            )
        ),
    }
    for name, write in writers.items():
        if not (GOLDEN / name).exists():
            write(GOLDEN / name)


if __name__ == "__main__":
    write_missing()
