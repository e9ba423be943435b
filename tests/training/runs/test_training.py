import re

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import trickgym
from helpers import every_game
from trickgym.networks.checkpoint import Checkpoint
from trickgym.networks.graph import Shape
from trickgym.support.files import shipped
from trickgym_training import load_config, train
from trickgym_training.common.advantages import advantages_by_seat
from trickgym_training.networks.suit import ActorCritic
from trickgym_training.algorithms.ppo import Learner
from trickgym_training.common.ranks import Ranks
from trickgym_training.common.collector import Collector
from trickgym_training.common.soap import Soap

TINY = {"tables": 16, "rollout_steps": 32, "minibatch": 128}


def test_advantages_against_a_worked_example():
    # Seat 0 moves twice running. Seat 1's move ends the episode and pays both. Then a new one starts.
    seats = np.array([0, 0, 1, 0, 1, 1, 0, 1])[:, None]
    values = np.array([1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0])[:, None]
    rewards = np.zeros((8, 1, 2))
    rewards[2, 0], rewards[4, 0] = (10, 20), (100, -100)
    ends = np.arange(8)[:, None] == 4
    advantages, known = advantages_by_seat(seats, values, rewards, ends, gae_lambda=0.5)
    third = 100 - 4
    second = (10 + 4 - 2) + 0.5 * third
    expected = [(2 - 1) + 0.5 * second, second, (20 + 5 - 3) + 0.5 * (-100 - 5), third, -100 - 5, 8 - 6, 0, 0]
    assert advantages[:, 0].tolist() == expected
    assert known[:, 0].tolist() == [True] * 6 + [False] * 2


def model_and_features(name, shape):
    batch, agent = trickgym.make_batch(name, 70, seed=0), trickgym.load_agent("random", name, 0)
    out = batch.reset()
    for _ in range(25):
        out = batch.step(agent.act_batch(out.observation, out.action_mask))
    generator = torch.Generator().manual_seed(0)
    model = ActorCritic(batch.game, shape, generator)
    for weights in model.plan.weights(model.flat.detach()).values():
        weights += 0.05 * torch.randn(weights.shape, generator=generator)
    return model, torch.from_numpy(batch.state())


@every_game
@pytest.mark.parametrize("shape", [Shape(), Shape(20, 150, 2)])
def test_the_sparse_kernels_match_torchs_own_outputs_and_gradients(name, shape):
    model, features = model_and_features(name, shape)
    mix = torch.randn(70, model.game.num_actions, generator=torch.Generator().manual_seed(1))
    results = []
    for forward in (model, model.dense):
        logits, values = forward(features)
        results.append([logits, values, *torch.autograd.grad((logits * mix).sum() + values.square().sum(), model.flat)])
    torch.testing.assert_close(*results, atol=2e-3, rtol=1e-3)
    with torch.no_grad():
        assert torch.equal(model(features)[0], results[0][0])


@every_game
def test_a_saved_policy_matches_torchs_own_operations(name, tmp_path):
    model, features = model_and_features(name, Shape(48, 96, 2))
    Checkpoint((model.game,), model.shape, model.policy_weights()).save(tmp_path / "policy.safetensors")
    agent = trickgym.load_agent(tmp_path / "policy.safetensors", name)
    logits = agent.logits(features[:, : model.game.observation_size].numpy())
    np.testing.assert_allclose(logits, model.dense(features)[0].detach().numpy(), atol=1e-4)


def test_the_policy_treats_suits_alike_and_never_sees_hidden_cards():
    model, features = model_and_features("okinawa", Shape())
    width, changed = model.game.layout.blocks.suit, features.clone()
    changed[:, : 4 * width] = features[:, : 4 * width].roll(width, 1)
    changed[:, model.game.observation_size :] ^= 1
    before, after = model(features)[0], model(changed)[0]
    torch.testing.assert_close(after[:, :52], before[:, :52].roll(13, 1), atol=1e-4, rtol=0)
    torch.testing.assert_close(after[:, 67:], before[:, 67:].roll(1, 1), atol=1e-4, rtol=0)


def test_a_short_run_learns(run):
    untrained = Learner(run.config, Ranks()).checkpoint()
    untrained.save(run.folder / "untrained.safetensors")
    before, after = (
        trickgym.evaluate("okinawa_pots", path, deals=2_000)
        for path in (run.folder / "untrained.safetensors", run.policy)
    )
    assert after.low > before.high + 1.5
    assert trickgym.evaluate("okinawa_pots", run.policy, "stubs:AlwaysFold", deals=500).low > 0


def test_a_run_logs_to_tensorboard_and_records_its_recipe(run):
    log = EventAccumulator(str(run.folder)).Reload()
    tags = {"loss/policy", "loss/value", "policy/entropy", "speed/decisions_per_second", "score/against_rule"}
    assert tags <= set(log.Tags()["scalars"])
    assert log.Scalars("score/against_rule")[-1].step == run.steps >= 250_000
    notes = Checkpoint.load(run.policy).training
    assert (notes["steps"], notes["config"]["seed"]) == (run.steps, 0)


@pytest.mark.parametrize(("name", "reward"), [("okinawa", "win"), ("chamberlain", "raw"), ("okinawa_pots", "points")])
def test_the_same_seed_and_steps_give_the_same_weights(name, reward):
    def weights(seed):
        learner = Learner(load_config(name, seed=seed, reward=reward, ppo=TINY, against={"rule": 0.5}), Ranks())
        learner.begin_stage(seed)
        for _ in range(3):
            learner.improve(0.5)
        return learner.model.flat

    state = torch.get_rng_state()
    assert torch.equal(weights(1), weights(1))
    assert not torch.equal(weights(1), weights(2))
    assert torch.equal(state, torch.get_rng_state())


def test_a_run_never_overwrites_another_unless_told_to(tmp_path):
    threads = torch.get_num_threads()
    first = train("okinawa_pots", steps=1, out=tmp_path, ppo=TINY).policy.read_bytes()
    with pytest.raises(trickgym.TrickgymError, match="already holds a run"):
        train("okinawa_pots", steps=1, out=tmp_path, ppo=TINY, seed=1)
    assert (tmp_path / "policy.safetensors").read_bytes() == first
    assert train("okinawa_pots", steps=1, out=tmp_path, ppo=TINY, seed=1, overwrite=True).policy.read_bytes() != first
    assert torch.get_num_threads() == threads


def test_thinning_skips_decisions_and_biases_nothing():
    collector = Collector(load_config("okinawa_pots", ppo=TINY), 16, 0, [])
    advantages = np.random.default_rng(0).exponential(size=400_000) - 0.5
    weights = collector.thin_out(advantages, advantages < 5)
    assert 0.3 < (weights > 0).mean() < 0.6
    assert not weights[advantages >= 5].any()
    for figure in (advantages, advantages**2, advantages < 0):
        assert np.average(figure, weights=weights) == pytest.approx(figure[advantages < 5].mean(), rel=0.01)


def test_soap_solves_a_badly_scaled_problem_that_adam_does_not():
    generator = torch.Generator().manual_seed(0)
    inputs = (
        torch.randn(256, 16, generator=generator) * torch.logspace(0, -2, 16) @ torch.randn(16, 16, generator=generator)
    )
    targets = inputs @ torch.randn(16, 4, generator=generator)
    ours, adams = torch.zeros(16, 4), torch.zeros(16, 4)
    soap, adam = Soap({"layer": ours}), torch.optim.Adam([adams])
    for rate in np.linspace(0.1, 0, 200):
        soap.update("layer", inputs.T @ (inputs @ ours - targets), rate)
        soap.count_step()
        adams.grad, adam.param_groups[0]["lr"] = inputs.T @ (inputs @ adams - targets), rate
        adam.step()
    assert (inputs @ ours - targets).norm() < 0.1 * (inputs @ adams - targets).norm()


@pytest.mark.parametrize("path", sorted(shipped("configs").glob("*.toml")), ids=lambda path: path.name)
def test_the_shipped_configs_load(path):
    assert path.stem.startswith(load_config(path).rules.name)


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
    assert [game.players for game in load_config(recipe, players=3).games] == [3, 3]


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
        ("minutes = 1", "it has no game"),
        ('game = "bridge"', "unknown game 'bridge'"),
        ('game = "okinawa"\nminuts = 1', "did you mean 'minutes'"),
        ('game = "okinawa"\nminutes = -1', "minutes should be greater than 0, not -1"),
        ('game = "okinawa"\nminutes = nan', "minutes should be a finite number"),
        ('game = "okinawa"\nversion = 2', "version should be 1, not 2"),
        ('game = "okinawa"\nppo = 3', "ppo should be a table"),
        ('game = "okinawa"\n[ppo]\nlearning_rat = 0.1', r"key in \[ppo\].*did you mean 'learning_rate'"),
        ('game = "okinawa"\n[ppo]\ntables = "many"', "ppo.tables should be a valid integer, not 'many'"),
        ('game = "okinawa"\n[ppo]\ntables = 100000', "at most 4,194,304"),
        ('game = "okinawa"\n[options]\nplayers = 3', "unknown okinawa option 'players'"),
        ('game = "chamberlain"\nsettings = [{players = 3}, {players = 5}]', "from 3 to 4, not 5"),
        ('game = "okinawa"\nsettings = [{}, {reward = "win"}]', "the same reward"),
        ('game = "okinawa"\n[against]\nrule = 0.7\nrandom = 0.7', "add up to 1 or less"),
    ],
)
def test_a_broken_config_is_named_and_leaves_no_folder(tmp_path, text, message):
    (tmp_path / "bad.toml").write_text(text)
    with pytest.raises(trickgym.TrickgymError, match=f"bad.toml.*{message}"):
        train(tmp_path / "bad.toml", out=tmp_path / "out")
    assert not (tmp_path / "out").exists()
