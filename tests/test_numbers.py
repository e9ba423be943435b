"""Numbers as users give them: each kind is read rightly, or refused."""

import json

import gymnasium
import numpy as np
import pytest
import safetensors.torch
import torch

import trickgym
from helpers import GOLDEN, unpack_tensors
from trickgym_training import load_config

every_agent = pytest.mark.parametrize("name", ["random", "rule", "search:2", "champion"])
GAME = trickgym.game("okinawa_pots")


@pytest.fixture(scope="module")
def seen():
    return trickgym.make_batch(GAME, 8, 0).reset()[:2]


@every_agent
def test_masks_and_features_must_be_zeros_and_ones(name, seen):
    agent, (observations, masks) = trickgym.load_agent(name, GAME), seen
    for odd in (masks.astype("uint8") * 255, np.where(masks, 0, -np.inf), masks * 2, masks.astype(int) * 256, -masks):
        for ask in (agent.act_batch, agent.probabilities_batch):
            with pytest.raises(trickgym.TrickgymError, match="masks must be zeros and ones"):
                ask(observations, odd)
    for odd in (np.where(observations, np.nan, 0), observations * 0.99, observations.astype(int) * 257):
        with pytest.raises(trickgym.TrickgymError, match="features must be zeros and ones"):
            agent.act({"observation": odd[0], "action_mask": masks[0]})


def test_the_games_own_readers_refuse_other_features(seen):
    history = trickgym.make_batch(GAME, 1, 0, history=True).reset().observation[0]
    for read, odd in [
        (GAME.decode, seen[0][0] * 2),
        (lambda row: GAME.sample_worlds(row, 1), seen[0][0] * 0.99),
        (GAME.history, history + 0.5),
    ]:
        with pytest.raises(trickgym.TrickgymError, match="zeros and ones"):
            read(odd)


@every_agent
@pytest.mark.parametrize(
    "change",
    [
        lambda own: torch.tensor(own).float().requires_grad_(),
        lambda own: torch.tensor(own).bfloat16(),
        np.ndarray.tolist,
        np.asfortranarray,
    ],
    ids=["gradients", "bfloat16", "lists", "fortran"],
)
def test_other_kinds_of_array_give_the_same_moves(name, change, seen):
    plain, other = (trickgym.load_agent(name, GAME, 0).act_batch(*given) for given in (seen, map(change, seen)))
    assert plain.tolist() == other.tolist()


def test_ragged_lists_and_floating_actions_are_refused(seen):
    batch, env = trickgym.make_batch(GAME, 2, 0), gymnasium.make_vec("trickgym/okinawa-v0", 2, on_illegal="random")
    batch.reset(), env.reset(seed=0)
    for attempt in (
        lambda: trickgym.load_agent("rule", GAME).act_batch([[0], [0, 1]], seen[1]),
        lambda: trickgym.load_agent("rule", GAME).act({"observation": seen[0][0], "action_mask": [[0], [0, 1]]}),
        lambda: GAME.history([[0], [0, 1]]),
        lambda: batch.step([[52], [52, 52]]),
        lambda: env.step([[52], [52, 52]]),
        lambda: batch.step(torch.full((2,), 52.0, requires_grad=True)),
    ):
        with pytest.raises(trickgym.TrickgymError, match=r"rows of equal length|whole numbers"):
            attempt()


def saved_as(path, change):
    tensors, notes = unpack_tensors((GOLDEN / "run-1/policy.safetensors").read_bytes())
    changed = {name: change(torch.tensor(own)) for name, own in tensors.items()}
    safetensors.torch.save_file(changed, path, {"trickgym": json.dumps(notes)})
    return trickgym.load_agent(path, GAME)


def test_weights_of_other_types(seen, tmp_path):
    path = tmp_path / "policy.safetensors"
    for kind in (torch.bfloat16, torch.float16, torch.float64):
        rounded = saved_as(path, lambda own, kind=kind: own.to(kind).float()).probabilities_batch(*seen)
        assert np.array_equal(saved_as(path, lambda own, kind=kind: own.to(kind)).probabilities_batch(*seen), rounded)
    for change, message in [
        (lambda own: own.double() * 1e300, "range of float32"),
        (lambda own: own.to(torch.float8_e4m3fn), "of type float8_e4m3fn"),
        (lambda own: own * 1e20, "not a finite number"),
    ]:
        with pytest.raises(trickgym.TrickgymError, match=message):
            saved_as(path, change).probabilities_batch(*seen)


def test_a_results_numbers(tmp_path):
    stored, path = json.loads((GOLDEN / "result-1.json").read_text()), tmp_path / "result.json"

    def load(key, times):
        path.write_text(json.dumps(stored | {key: (np.array(stored[key] or 1) * times).tolist()}))
        return trickgym.Result.load(path)

    assert load("scores", 1.0).mean == stored["mean"]
    for key, times in (
        ("lengths", 0),
        ("lengths", 7),
        ("seed", 0.5),
        ("seed", -1),
        ("scores", 0.5),
        ("scores", np.nan),
    ):
        with pytest.raises(trickgym.TrickgymError, match=f"its {key}"):
            load(key, times)


@pytest.mark.parametrize(
    ("kind", "name"), [(trickgym.Record, "record-1"), (trickgym.Curve, "curve-2"), (trickgym.Result, "result-2")]
)
def test_every_whole_number_of_a_file_may_have_a_point(kind, name, tmp_path):
    (tmp_path / "floats").write_text(json.dumps(json.loads((GOLDEN / f"{name}.json").read_text(), parse_int=float)))
    kind.load(tmp_path / "floats").save(tmp_path / "read")
    kind.load(GOLDEN / f"{name}.json").save(tmp_path / "clean")
    assert (tmp_path / "read").read_text() == (tmp_path / "clean").read_text()


def test_a_config_may_write_a_million_as_a_float(tmp_path):
    (tmp_path / "mine.toml").write_text('game = "okinawa"\nsteps = 1e6\n[options]\ntarget = 1e2\n[ppo]\ntables = 64.0')
    config = load_config(tmp_path / "mine.toml")
    assert (config.steps, config.rules.options["target"], config.ppo.tables) == (1_000_000, 100, 64)
    with pytest.raises(trickgym.TrickgymError, match="valid integer"):
        load_config("okinawa", steps=1.5)


def test_the_loading_flags_hold_for_a_policy_that_is_already_loaded(seen):
    champion = trickgym.load_agent("champion", GAME)
    greedy = trickgym.load_agent(champion, GAME, deterministic=True)
    assert (
        greedy.fingerprint
        == trickgym.load_agent("champion", GAME, deterministic=True).fingerprint
        != champion.fingerprint
    )
    assert set(greedy.probabilities_batch(*seen).flat) == {0, 1}
    assert trickgym.load_agent(champion, GAME, any_options=True, pot_cap=3).name == "champion-v2"
