"""A setting that is given is honoured or refused."""

import random
import sys

import numpy as np
import pytest
import torch
from torch import nn

import nets
import stubs
import trickgym
from helpers import GOLDEN
from nets import TINY
from trickgym.evaluation.curves import stored_config
from trickgym_training import load_config, masked, train, train_seeds
from trickgym_training.algorithms.ppo import PPO
from trickgym_training.common.ranks import Ranks
from trickgym_training.runs.building import build, starting_point

QUICK = {"steps": 1_024, "threads": 1, "checks": 1, "score_against": [], "progress": False}


def logged(name, tmp_path, **changes):
    events = []
    train("okinawa_pots", out=tmp_path, callback=events.append, overwrite=True, **QUICK | changes)
    return [event.metrics[name] for event in events]


def test_a_schedules_end_follows_its_start_unless_it_is_given(tmp_path):
    recipe = load_config("okinawa").ppo
    low = load_config("okinawa", ppo={"learning_rate": recipe.learning_rate / 1_000, "entropy": 0}).ppo
    assert (low.final_learning_rate, low.final_entropy) == (pytest.approx(recipe.final_learning_rate / 1_000), 0)
    assert load_config("okinawa", **{"ppo.entropy": 0, "ppo.final_entropy": 0.5}).ppo.final_entropy == 0.5
    assert load_config(load_config("okinawa", ppo={"entropy": 0.5}), ppo={"entropy": 0}).ppo.final_entropy == 0
    assert PPO.Settings(learning_rate=1e-6).final_learning_rate < 1e-6

    class Slow(PPO.Settings):
        learning_rate: float = 1e-6

    assert Slow().final_learning_rate < 1e-6
    for own in (
        {"ppo": TINY | {"learning_rate": 1e-5}},
        {"algo": nets.Reinforce, "algorithm": TINY | {"learning_rate": 1e-5}},
    ):
        assert 0 < max(logged("schedule/learning_rate", tmp_path, steps=8_192, network="mlp", **own)) <= 1e-5


def test_a_file_builds_on_its_games_recipe_and_may_quote_its_numbers(tmp_path):
    (path := tmp_path / "mine.toml").write_text(
        'game = "okinawa"\nsteps = " 1e3"\ngentle = "False"\n[options]\ntarget = "50"\n[against]\nrule = "0.5"\n'
        '[ppo]\nclip = "0.1"\n[network]\nmodule = "nets:Net"\nargs = {width = "8"}'
    )
    network = {"module": "nets:Net", "args": {"width": "8"}}
    wanted = {"steps": 1_000, "gentle": False, "target": 50, "against": {"rule": 0.5}, "network": network}
    assert load_config(path) == load_config("okinawa", ppo={"clip": 0.1}, **wanted)
    path.write_text('game = "okinawa"\nalgo = "ppo"')
    assert load_config(path, algo="dqn") == load_config("okinawa", algo="dqn") != load_config("kuhn", algo="dqn")


@pytest.mark.parametrize("game", ["okinawa", "chamberlain", "okinawa_pots"])
def test_the_default_recipes_never_meet_their_judge(game):
    assert load_config(game).against == {}


def test_opponents_are_names_paths_objects_and_weights_alike(tmp_path):
    first = train("okinawa_pots", ppo=TINY, out=tmp_path / "first", **QUICK)
    assert load_config("okinawa_pots", against={"rule": 3, first.folder: 1}).against == {
        "rule": 0.75,
        str(first.folder): 0.25,
    }
    assert load_config("okinawa_pots", against=["rule", "random"]) == load_config(
        "okinawa_pots", against=[("rule", 2), ("random", 2)]
    )
    pools = first.folder, str(first.policy), first.agent, {first.agent: 5}
    runs = [train("okinawa_pots", ppo=TINY, against=own, out=tmp_path / str(n), **QUICK) for n, own in enumerate(pools)]
    assert len({run.agent.fingerprint for run in runs} - {first.agent.fingerprint}) == 1
    with pytest.raises(trickgym.TrickgymError, match=r"given as an object.*give it again"):
        train(runs[2].folder, resume=True, steps=2_048)
    assert train(runs[2].folder, resume=True, steps=2_048, against=first.agent, progress=False).steps == 2_048
    judged = train("okinawa_pots", ppo=TINY, out=tmp_path / "judged", **QUICK | {"score_against": stubs.AlwaysFold})
    assert list(judged.curves) == ["<AlwaysFold>"]


def test_fine_tuning_is_gentle_only_with_what_was_not_given():
    def schedule(**changes):
        config, start = starting_point(load_config("okinawa_pots", start_from="champion", **changes), False)
        setup = build(config, Ranks(), [], start)[1]
        setup.begin_rollout(0, 0.2)
        return setup.schedule.learning_rate(), setup.settings.entropy

    usual, given = load_config("okinawa_pots").ppo, {"learning_rate": 0.01, "final_learning_rate": 0.01, "entropy": 0.3}
    assert schedule() == pytest.approx((0.08 * usual.learning_rate, usual.final_entropy), rel=0.01)
    assert schedule(ppo=given) == pytest.approx((0.01, 0.3))
    assert schedule(ppo=given, gentle=True) == pytest.approx((0.001, 0.3 * usual.final_entropy / usual.entropy))


@pytest.mark.parametrize("network", [{"depth": 1}, {"suit_width": 8}, "mlp"])
def test_fine_tuning_refuses_another_network(network, tmp_path):
    with pytest.raises(trickgym.TrickgymError, match=r"champion(-v2)? does not"):
        train("okinawa", start_from="champion", network=network, out=tmp_path, **QUICK)


def test_fine_tuning_refuses_a_mixture_and_takes_a_member(tmp_path):
    population = GOLDEN / "run-3-psro"
    game = stored_config(population)["game"]
    with pytest.raises(trickgym.TrickgymError, match=r"mixture.*members"):
        train(game, start_from=population, out=tmp_path / "run", **QUICK)
    (member := trickgym.load_agent(population, game).members[0].checkpoint).save(path := tmp_path / "one.safetensors")
    assert train(game, start_from=path, ppo=TINY, out=tmp_path / "run", **QUICK).agent.checkpoint.shape == member.shape


@pytest.mark.parametrize("answer", [torch.ones(()) < 0, torch.zeros(1, dtype=bool), np.zeros(1, bool), np.False_])
def test_any_false_flag_from_a_callback_ends_the_run(answer, tmp_path):
    assert train("okinawa_pots", ppo=TINY, out=tmp_path, callback=lambda _: answer, **QUICK).steps == 256


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"callback": lambda _: torch.ones(2) < 0}, "one flag"),
        ({"snapshots": 5}, "at most one snapshot, and this run has about 4"),
        ({"algo": "sb3", "ppo.optimizer": "soap"}, "no optimizer but 'adam'"),
        ({"algo": "sb3", "ppo.thinning": 2}, "leave ppo.thinning out"),
        ({"accelerate": True}, "--device cuda"),
    ],
)
def test_what_cannot_be_honoured(changes, message, tmp_path):
    with pytest.raises(trickgym.TrickgymError, match=message):
        train("okinawa_pots", ppo=TINY, out=tmp_path, **QUICK | changes)


def test_accelerate_is_refused_without_triton(tmp_path, monkeypatch):
    monkeypatch.setattr("trickgym_training.common.ranks.find_device", torch.device)
    monkeypatch.setitem(sys.modules, "triton", None)
    with pytest.raises(trickgym.TrickgymError, match="triton"):
        train("kuhn", device="cuda", accelerate=True, out=tmp_path)


class Layered(nets.Reinforce):
    class Settings(nets.Reinforce.Settings):
        sizes: tuple[int, ...] = (1,)
        clip: float | None = 0.2

    def improve(self):
        super().improve()
        return {"as given": (self.setup.settings.sizes, self.setup.settings.clip) == ((2, 3), None)}


def test_a_tuple_and_none_are_settings_that_resume(tmp_path):
    own = {"algo": Layered, "algorithm": TINY | {"sizes": (2, 3), "clip": "none"}, "out": tmp_path}
    train("kuhn", **QUICK | own | {"steps": 1})
    events = []
    train("kuhn", resume=True, callback=events.append, **QUICK | own)
    assert [event.metrics["as given"] for event in events] == [True] * 3


@pytest.mark.parametrize(
    ("reward", "deals"), [("points", 1), ("win", trickgym.game("okinawa_pots").options["max_deals"])]
)
def test_sb3_leaves_the_callers_random_numbers_alone_and_plays_whole_games_for_wins(reward, deals, tmp_path):
    before = random.getstate(), np.random.get_state()[1].tobytes()  # noqa: NPY002
    run = train("okinawa_pots", algo="sb3", reward=reward, ppo=TINY, out=tmp_path, **QUICK | {"steps": 1})
    assert (random.getstate(), np.random.get_state()[1].tobytes()) == before  # noqa: NPY002
    assert run.config.rules.options["max_deals"] == deals


def test_a_seeds_folder_refuses_a_setting_that_was_added_or_taken_away(tmp_path):
    small = QUICK | {"steps": 1, "deals": 2, "score_against": ["random"]}
    train_seeds("okinawa_pots", 2, tmp_path, ppo=TINY | {"clip": 0.3}, **small)
    for ppo in (TINY, TINY | {"clip": 0.3, "epochs": 2}):
        with pytest.raises(trickgym.TrickgymError, match="another config"):
            train_seeds("okinawa_pots", 2, tmp_path, ppo=ppo, **small)
    with pytest.raises(trickgym.TrickgymError, match="another config"):
        train_seeds("configs/okinawa_pots_ppo.toml", 2, tmp_path, ppo=TINY | {"clip": 0.3}, **small)


class Noisy(nets.Net):
    def __init__(self, game):
        super().__init__(game)
        self.body.extend([nn.LayerNorm(16), nn.Dropout(0.3)])


@pytest.mark.parametrize("algo", ["ppo", "mmd"])
def test_dropout_is_not_taken_for_a_change_of_policy(algo, tmp_path):
    still = {"algo": algo, algo: TINY | {"learning_rate": 1e-9}, "network": Noisy}
    assert max(map(abs, logged("policy/kl", tmp_path, **still))) < 1e-6


class Flipping:
    """Its body is frozen in the even rollouts."""

    def __init__(self, setup):
        self.setup, self.policy, self.rollouts = setup, setup.network(), 0
        self.policy.module.body.requires_grad_(False).eval()
        self.optimizer, self.collector = setup.optimizer(self.policy), setup.collector()

    def improve(self):
        body = self.policy.module.body.requires_grad_(self.rollouts % 2 == 1)
        before, batch = body[0].weight.detach().clone(), self.collector.collect(self.policy)
        self.setup.minimize(self.optimizer, self.loss, batch)
        self.rollouts += 1
        return {"moved": not torch.equal(before, body[0].weight), "modes": self.policy.training - body.training}

    def loss(self, batch):
        return masked.entropy(masked.log_softmax(self.policy(batch.observation)[0], batch.mask)).mean()


def test_a_layer_freezes_thaws_and_keeps_its_mode(tmp_path):
    own = {"algo": Flipping, "algorithm": TINY, "network": nets.Net}
    assert logged("moved", tmp_path, **own) == [False, True, False, True]
    assert logged("modes", tmp_path, **own) == [1] * 4
