"""A model plays as it was trained or is refused, and the VecEnv honours what it is given."""

import base64
import json
import zipfile

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.wrappers import ActionMasker
from stable_baselines3.common import vec_env
from stable_baselines3.common.callbacks import ConvertCallback

import trickgym
from trickgym_training import train
from trickgym_training.sb3 import SuitPolicy, TrickVecEnv, as_agent, export

POTS = "okinawa_pots"


class Flipped(vec_env.VecEnvWrapper):
    def reset(self):
        return self.change(self.venv.reset())

    def step_wait(self):
        observations, *rest = self.venv.step_wait()
        return self.change(observations), *rest

    def change(self, observations):
        return 1 - observations


class Watched(Flipped):
    def change(self, observations):
        return observations


class Halved(gymnasium.RewardWrapper):
    def reward(self, reward):
        return reward / 2


class Remapped(gymnasium.ActionWrapper):
    def action(self, action):
        return action


def without_the_last_call(env):
    mask = env.unwrapped.action_masks().copy()
    mask[-1] &= not mask[:-1].any()
    return mask


def tables():
    return TrickVecEnv(POTS, 4, max_deals=1)


def single():
    return gymnasium.make(f"trickgym/{POTS}-v0")


def trained(env, policy=SuitPolicy, **settings):
    return MaskablePPO(policy, env, n_steps=8, batch_size=8, n_epochs=1, seed=0, **settings).learn(32)


def ways(model, folder):
    model.save(folder / "model.zip")
    return {
        "as_agent": lambda: as_agent(model),
        "zip": lambda: trickgym.load_agent(folder / "model.zip", POTS, trusted=True),
        "export": lambda: (
            export(model, folder / "p.safetensors", POTS) or trickgym.load_agent(folder / "p.safetensors", POTS)
        ),
    }


def assert_plays_as(agent, model, change=lambda rows: rows):
    observations, masks = trickgym.make_batch(POTS, 16, 0).reset()[:2]
    expected = model.policy.get_distribution(torch.tensor(change(observations)), masks).distribution.probs
    np.testing.assert_allclose(agent.probabilities_batch(observations, masks), expected.detach(), atol=1e-5)


@pytest.mark.parametrize(
    "make",
    [
        lambda: vec_env.VecNormalize(vec_env.VecMonitor(tables()), norm_obs=False),
        lambda: Watched(tables()),
        lambda: Halved(single()),
        lambda: ActionMasker(single(), lambda env: env.unwrapped.action_masks()),
        lambda: ActionMasker(single(), without_the_last_call),
    ],
    ids=["rewards normalised", "a user's VecEnvWrapper", "a reward wrapper", "ActionMasker", "a narrower mask"],
)
def test_harmless_wrappers_are_not_refused(make, tmp_path):
    model = trained(make(), learning_rate=lambda left: 0.01 * left + 0.001, clip_range=lambda left: 0.2)
    for way in ways(model, tmp_path).values():
        assert_plays_as(way(), model)


@pytest.mark.parametrize("policy", [SuitPolicy, "MlpPolicy"])
def test_normalised_observations_play_only_where_the_statistics_are(policy, tmp_path):
    model = trained(env := vec_env.VecNormalize(tables()), policy)
    own = ways(model, tmp_path)
    assert_plays_as(own.pop("as_agent")(), model, env.normalize_obs)
    for way in own.values():
        with pytest.raises(trickgym.TrickgymError, match="VecNormalize"):
            way()


@pytest.mark.parametrize(
    "make",
    [
        lambda: Flipped(tables()),
        lambda: Flipped(vec_env.VecNormalize(tables())),
        lambda: vec_env.VecFrameStack(tables(), 2),
        lambda: gymnasium.wrappers.NormalizeObservation(single()),
    ],
)
def test_a_model_that_saw_other_observations_than_the_games_is_refused(make, tmp_path):
    for load in ways(trained(make(), "MlpPolicy"), tmp_path).values():
        with pytest.raises(trickgym.TrickgymError, match="behind a wrapper"):
            load()


def test_a_model_behind_an_action_wrapper_is_refused():
    with pytest.raises(trickgym.TrickgymError, match="ActionWrapper"):
        as_agent(trained(Remapped(single()), "MlpPolicy"))


@pytest.mark.slow
def test_a_model_plays_after_its_other_processes_have_closed(tmp_path):
    model = trained(env := vec_env.SubprocVecEnv([lambda: Halved(single())] * 2, "spawn"))
    assert_plays_as(as_agent(model), model)
    env.close()
    assert_plays_as(as_agent(model), model)


def test_a_model_plays_only_under_the_rules_that_it_was_trained_for(tmp_path):
    model = MaskablePPO("MlpPolicy", TrickVecEnv(POTS, 4, players=2, pot_cap=7), n_steps=8, batch_size=8)
    for steps in (0, 32):
        (model.learn(steps) if steps else model).save(path := tmp_path / "MODEL.ZIP")
        for agent in (as_agent(model), path):
            trickgym.load_agent(agent, POTS, players=2, pot_cap=7, trusted=True)
            trickgym.load_agent(agent, POTS, players=7, any_options=True, trusted=True)
            with pytest.raises(trickgym.TrickgymError, match="trained with players=2, not with players=7"):
                trickgym.load_agent(agent, POTS, players=7, pot_cap=7, trusted=True)
    assert type(MaskablePPO.load(path).observation_space) is gymnasium.spaces.Box  # so it loads without trickgym


def test_a_model_can_be_frozen_in_the_middle_of_a_rollout():
    agents = []
    model = trained(vec_env.VecNormalize(tables()))
    model.learn(32, callback=ConvertCallback(lambda *_: agents.append(as_agent(model)) is None))
    assert len(agents) == 8


def test_a_new_environment_is_judged_by_what_it_shows(tmp_path):
    trained(Flipped(tables())).save(tmp_path / "flipped.zip")
    with pytest.raises(trickgym.TrickgymError, match="behind a wrapper"):
        as_agent(MaskablePPO.load(tmp_path / "flipped.zip", Flipped(tables())))
    trained(vec_env.VecNormalize(tables())).save(tmp_path / "normalised.zip")
    with pytest.raises(trickgym.TrickgymError, match="needs its VecNormalize"):
        as_agent(MaskablePPO.load(tmp_path / "normalised.zip", tables()))


def test_a_zip_from_another_python(tmp_path):
    def from_elsewhere(model, **pickles):
        model.save(tmp_path / "ours.zip")
        with zipfile.ZipFile(tmp_path / "ours.zip") as ours, zipfile.ZipFile(tmp_path / "theirs.zip", "w") as theirs:
            data = json.loads(ours.read("data")) | {
                key: {":serialized:": base64.b64encode(own).decode()} for key, own in pickles.items()
            }
            changed = {"data": json.dumps(data), "system_info.txt": "- Python: 3.8.1"}
            for name in ours.namelist():
                theirs.writestr(name, changed.get(name) or ours.read(name))
        return trickgym.load_agent(tmp_path / "theirs.zip", POTS, trusted=True)

    class Local(torch.nn.ReLU):
        def forward(self, values):
            return values.abs()

    model = trained(tables(), "MlpPolicy", policy_kwargs={"activation_fn": torch.nn.ReLU})
    assert_plays_as(
        from_elsewhere(model, learning_rate=b"foreign", lr_schedule=b"foreign", clip_range=b"foreign"), model
    )
    with pytest.raises(trickgym.TrickgymError, match="cannot load"):
        from_elsewhere(model, policy_kwargs=b"foreign")
    with pytest.raises(trickgym.TrickgymError, match=r"policy_kwargs holds code that was compiled by Python 3\.8"):
        from_elsewhere(trained(tables(), "MlpPolicy", policy_kwargs={"activation_fn": Local}))


def test_suit_policy_refuses_what_it_has_no_use_for_and_still_loads_alone(tmp_path):
    for unused in ({"net_arch": [8]}, {"activation_fn": torch.nn.ELU}):
        with pytest.raises(trickgym.TrickgymError, match=f"SuitPolicy has no {next(iter(unused))}"):
            MaskablePPO(SuitPolicy, tables(), policy_kwargs=unused)
    MaskablePPO(SuitPolicy, tables(), policy_kwargs={"suit_width": 8}).policy.save(tmp_path / "policy.pt")
    assert SuitPolicy.load(tmp_path / "policy.pt").mlp_extractor.network.layers.shape.suit_width == 8


@pytest.mark.parametrize(("key", "value"), [("thinning", 1), ("belief_weight", 0.1), ("whole_table", True)])
def test_sb3_refuses_a_setting_that_it_lacks(key, value, tmp_path):
    with pytest.raises(trickgym.TrickgymError, match=f"algo sb3 has no {key}"):
        train(POTS, algo="sb3", ppo={key: value}, steps=1, out=tmp_path / "run")


def test_each_table_gets_its_own_reset_options():
    env = TrickVecEnv(POTS, 4, seat=0, seed=0)
    env.set_options([{"dealer": dealer} for dealer in (3, 2, 1, 0)])
    assert [env.game.decode(row)["dealer"] for row in env.reset()] == [3, 2, 1, 0]
    assert [info["seat"] for info in env.reset_infos] == [0] * 4


def test_attributes_and_methods_are_honoured_or_refused():
    env = TrickVecEnv(POTS, 6, seed=0, render_mode="rgb_array")
    env.reset()
    assert env.get_attr("observation_space", 0) == [env.observation_space]
    assert (len(env.get_images()), env.render().shape) == (6, (2 * 720, 2 * 960, 3))
    for attempt in (
        lambda: env.set_attr("opponents", "random", indices=0),
        lambda: env.env_method("set_opponents", "random", indices=[1]),
        lambda: env.set_attr("max_deals", 1),
        lambda: env.set_attr("seat", 1),
        lambda: env.set_attr("opponent", "random"),
        lambda: setattr(env, "opponent", "random"),
        lambda: env.env_method("reset"),
        lambda: env.get_attr("game", 6),
        lambda: TrickVecEnv(POTS, 2, autoreset_mode="NextStep"),
    ):
        with pytest.raises(trickgym.TrickgymError):
            attempt()
    env.set_attr("opponents", "stubs:Broken")
    assert env.get_attr("opponents", 0) == ["stubs:Broken"]
    with pytest.raises(trickgym.AgentError, match="no idea"):
        env.reset()


def test_a_model_that_is_loaded_with_flatten_observation_plays(tmp_path):
    trained(gymnasium.wrappers.FlattenObservation(single())).save(tmp_path / "model.zip")
    model = MaskablePPO.load(tmp_path / "model.zip", gymnasium.wrappers.FlattenObservation(single()))
    assert_plays_as(as_agent(model), model)
    with pytest.raises(trickgym.TrickgymError, match="deterministic must be"):
        as_agent(model, deterministic="no")


def test_options_need_an_entry_for_each_table_and_opponents_may_be_assigned():
    env = tables()
    with pytest.raises(trickgym.TrickgymError, match="a list of 4, not of 1"):
        env.set_options([{"dealer": 2}])
    env.opponents = "random"
    assert env.env.opponents == env.opponents == "random"
