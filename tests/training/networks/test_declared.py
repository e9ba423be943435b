"""The default network tells suits apart and reads digits, unless its game or its stored weights say otherwise."""

import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from torch import nn

import trickgym
from helpers import GOLDEN, every_game
from trickgym_training import SuitNetwork, export_onnx, load_network, save_agent, train
from trickgym_training.sb3 import SuitPolicy, TrickVecEnv, as_agent, export

QUICK = {"steps": 1, "threads": 1, "checks": 1, "score_against": [], "progress": False, "ppo.tables": 2}
PLAIN = {"suits_apart": False, "digits": False}
OLD_SPADES = GOLDEN / "policy-3-spades.safetensors"


class Wrapping(nn.Module):
    def __init__(self, game):
        super().__init__()
        self.inner = SuitNetwork(game, 8, 8)

    def forward(self, observation):
        return self.inner(observation)


def first_rows(name, count=64):
    return trickgym.make_batch(name, count, seed=0).reset().observation.copy()


def logits_of(policy, name, rows):
    return trickgym.load_agent(policy, name, trusted=True).runner.logits(rows, 1)


@pytest.mark.parametrize(("version", "are_apart"), [(None, True), (1, False)])
def test_the_queen_of_spades_is_not_the_queen_of_diamonds(version, are_apart, tmp_path):
    run, game, rows = (
        train("hearts", version=version, out=tmp_path, **QUICK),
        trickgym.game("hearts"),
        first_rows("hearts"),
    )
    mirrored, width = rows.copy(), game.layout.blocks.suit
    mirrored[:, : 4 * width] = rows[:, : 4 * width].reshape(-1, 4, width)[:, [0, 3, 2, 1]].reshape(len(rows), -1)
    spade, diamond = logits_of(run.policy, game, rows)[:, 49], logits_of(run.policy, game, mirrored)[:, 23]
    assert (abs(spade - diamond).mean() > 1e-4) == are_apart
    assert run.agent.suit_symmetry == ("none" if are_apart else "full")


@every_game
def test_the_first_games_keep_their_network(name):
    assert SuitNetwork(trickgym.game(name)).shape.is_symmetric


@pytest.mark.parametrize("field", ["points_per_trick", "shown"])
def test_it_fits_a_target_that_only_the_exact_block_shows(field):
    game, rows = trickgym.game("oh_hell"), torch.tensor(first_rows("oh_hell", 1)).repeat(8, 1)
    rows[:, game.layout.positions(field)[0, 0, :3]] = (torch.arange(8)[:, None] >> torch.arange(3) & 1).to(rows)
    torch.manual_seed(0)
    optimizer = torch.optim.Adam((model := SuitNetwork(game, digits=True)).parameters(), 0.003)
    for _ in range(150):
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(rows)[0], torch.arange(8)).backward()
        optimizer.step()
    assert model(rows)[0].argmax(1).tolist() == list(range(8))


def test_a_game_that_declares_nothing_has_its_digits_read():
    assert [SuitNetwork(trickgym.game(name)).shape.digits for name in ("whist", "hearts")] == [True, False]


def test_gaining_standings_leaves_a_policy_as_it_was(tmp_path):
    game, rows = trickgym.game("hearts"), first_rows("hearts")
    save_agent(SuitNetwork(game), first := tmp_path / "first.safetensors", game)
    still = {"ppo.learning_rate": 1e-12, "reward": "win", "max_deals": 2}
    run = train("hearts", start_from=first, out=tmp_path / "run", **QUICK | still)
    assert run.config.network.standings
    np.testing.assert_allclose(logits_of(run.policy, game, rows), logits_of(first, game, rows), atol=1e-6)


def test_a_policy_of_the_spades_example_plays_as_it_did_and_trains_on(tmp_path):
    stored = np.load(OLD_SPADES.with_suffix(".npz"))
    rows, module = stored["rows"], load_network(OLD_SPADES).double()
    np.testing.assert_allclose(logits_of(OLD_SPADES, "spades", rows), stored["logits"], atol=1e-6)
    np.testing.assert_allclose(module(torch.tensor(rows))[0].detach(), stored["logits"], atol=1e-5)
    run = train("spades", start_from=OLD_SPADES, out=tmp_path, **QUICK | {"ppo.learning_rate": 1e-12})
    np.testing.assert_allclose(logits_of(run.policy, "spades", rows), stored["logits"], atol=1e-5)
    with pytest.raises(trickgym.TrickgymError, match=r"network\.digits"):
        train("spades", start_from=OLD_SPADES, network={"digits": True}, out=tmp_path / "other", **QUICK)


@pytest.mark.slow
def test_onnx_plays_old_and_new_networks(tmp_path):
    save_agent(SuitNetwork(trickgym.game("hearts"), standings=True), new := tmp_path / "new.safetensors", "hearts")
    for name, policy in (("spades", OLD_SPADES), ("hearts", new)):
        export_onnx(policy, path := tmp_path / f"{name}.onnx")
        rows = first_rows(name)
        np.testing.assert_allclose(logits_of(path, name, rows), logits_of(policy, name, rows), atol=1e-5)


def test_a_users_module_around_an_earlier_network_plays_and_resumes(tmp_path, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr("trickgym_training.networks.suit.declared_inputs", lambda game: PLAIN)
        run = train("hearts", network=Wrapping, out=tmp_path, **QUICK)
        before = logits_of(run.policy, "hearts", rows := first_rows("hearts"))
    assert (logits_of(run.policy, "hearts", rows) == before).all()
    assert train(tmp_path, resume=True, trusted=True, steps=run.steps + 1, progress=False).steps == 2 * run.steps


def test_an_earlier_sb3_model_loads_and_learns_on(tmp_path):
    env, rows = TrickVecEnv("hearts", 2, "random"), first_rows("hearts")
    export(MaskablePPO(SuitPolicy, env), tmp_path / "new.safetensors")
    assert trickgym.load_agent(tmp_path / "new.safetensors", "hearts").suit_symmetry == "none"
    model = MaskablePPO(SuitPolicy, env, n_steps=4, batch_size=8, n_epochs=1, policy_kwargs=PLAIN).learn(8)
    model.policy_kwargs = {}
    model.save(tmp_path / "model.zip")
    loaded = MaskablePPO.load(tmp_path / "model.zip", env)
    assert (as_agent(loaded).runner.logits(rows, 1) == as_agent(model).runner.logits(rows, 1)).all()
    export(loaded.learn(8), tmp_path / "old.safetensors")
    assert trickgym.load_agent(tmp_path / "old.safetensors", "hearts").suit_symmetry == "full"
