"""What `accelerate` does, as far as it can be held to the CPU's results without a GPU."""

import copy

import numpy as np
import pytest
import torch

import trickgym
from devices import assemble, simulated_gpu
from nets import TINY
from trickgym_training import Collector, EpsilonGreedy, load_config
from trickgym_training.common.ranks import Ranks
from trickgym_training.networks.acceleration import accelerated
from trickgym_training.networks.network import make_network
from trickgym_training.networks.registry import NetworkSettings
from trickgym_training.runs.building import build, sized_for_a_gpu, starting_point
from trickgym_training.runs.run import fit
from trickgym_training.runs.state import RunState


def rollouts(name, **options):
    """Two tables, one of them against the rule bot, with two behaviours."""
    config = load_config(name, threads=1, ppo={"tables": 2, "rollout_steps": 4}, **options)
    algorithm, _ = build(config, Ranks(), [("rule", 0.5)], None)
    behaviours = algorithm.policy, EpsilonGreedy(algorithm.policy, 0.5)
    batches = [algorithm.collector.collect(*behaviours) for _ in range(3)]
    names = "table", "observation", "hands", "action", "log_prob", "reward", "next_mask", "behaviour"
    sums = [batch.sum_ahead(batch.reward + batch.next_value - batch.value, 0.5) for batch in batches]
    return sums, [[getattr(batch, name) for name in names] for batch in batches]


@pytest.mark.parametrize(
    "name", ["kuhn", *(pytest.param(own, marks=pytest.mark.slow) for own in ("okinawa", "chamberlain", "okinawa_pots"))]
)
def test_the_collectors_kernels_assemble_and_their_ptx_gives_the_cpus_transitions(name, tmp_path):
    expected = rollouts(name)
    with simulated_gpu() as driver:
        torch.testing.assert_close(rollouts(name), expected)
    assert len(driver.loaded) == 4
    for ptx in driver.loaded:
        assert "registers" in assemble(ptx, tmp_path)


@pytest.mark.slow
@pytest.mark.learning
@pytest.mark.parametrize("algo", ["ppo", "nfsp"])
def test_compiled_networks_in_bfloat16_learn_against_a_checkpoint_in_torch(algo, seed, tmp_path):
    changes = {algo: TINY | {"tables": 128, "minibatch": 256}, "threads": 1, "checks": 1, "seed": seed}
    changes["steps"] = 80_000 if algo == "nfsp" else 40_000  # an average of responses lags
    config = starting_point(load_config("okinawa_pots", algo=algo, against={"champion": 0.5}, **changes), False)[0]
    with torch.compiler.set_stance(force_backend="aot_eager"):
        run = fit(RunState(config), Ranks(is_accelerated=True), None, tmp_path, False, False)
    assert run.curve[-1][1] > run.curve[0][1] + 1
    assert all(own.dtype == np.float32 for own in run.agent.checkpoint.weights.values())


@pytest.mark.slow
def test_networks_of_one_shape_share_their_graph_and_many_shapes_are_all_compiled():
    game, graphs = trickgym.game("kuhn"), []
    rows = torch.ones(5, game.observation_size, dtype=torch.int8)

    def compiler(graph, inputs):
        graphs.append(graph)
        return graph.forward

    def made(width):
        return accelerated(make_network(NetworkSettings(module="mlp", args={"widths": [width]}), game))

    torch.compiler.reset()
    with torch.compiler.set_stance(force_backend=compiler), torch.no_grad():
        first, second = made(8), made(8)
        twin = copy.deepcopy(first)
        twin.load_state_dict(second.state_dict())
        logits = [network(rows)[0] for network in (first, second, twin)]
        assert len(graphs) == 1
        assert torch.equal(logits[2], logits[1]) and not torch.equal(logits[2], logits[0])
        assert torch.equal(logits[2], logits[2].bfloat16().float())
        for width in range(9, 18):
            made(width)(rows)
    assert len(graphs) == 10


def test_the_members_of_a_resumed_psro_run_are_accelerated(tmp_path, monkeypatch):
    psro = {"tables": 32, "rollout_steps": 4, "minibatch": 64, "responses": 6}
    quick = {"steps": 2_000, "threads": 1, "checks": 1, "score_against": [], "network": {"module": "mlp"}}
    config, ranks = load_config("kuhn", algo="psro", psro=psro, **quick), Ranks(is_accelerated=True)
    rows, collect, seated = torch.ones(2, config.rules.observation_size), Collector.collect, []

    def noting(collector, *behaviours, against):
        seated.append([member(rows)[0].detach() for member, _ in against if member not in behaviours])
        return collect(collector, *behaviours, against=against)

    monkeypatch.setattr(Collector, "collect", noting)
    with torch.compiler.set_stance("force_eager"):
        fit(RunState(config), ranks, None, tmp_path, False, False, lambda event: event.steps < 1_200)
        stop = len(seated)
        fit(RunState.load(tmp_path / "state.safetensors"), ranks, None, tmp_path, True, False)
    assert not torch.equal(seated[stop][-1], seated[0][0])  # it is not the one member that a new run has
    assert all(torch.equal(logits, logits.bfloat16().float()) for logits in seated[stop])


def test_a_recipe_grows_for_a_gpu_except_where_the_user_has_chosen_or_the_run_is_short():
    usual, sized = load_config("okinawa").ppo, sized_for_a_gpu(load_config("okinawa")).ppo
    assert (sized.tables, sized.minibatch, sized.rollout_steps) == (65_536, 16 * usual.minibatch, usual.rollout_steps)
    assert sized_for_a_gpu(load_config("okinawa", ppo={"minibatch": 64})).ppo.minibatch == 64
    assert sized_for_a_gpu(load_config("okinawa", ppo={"tables": 64})).ppo == usual.model_copy(update={"tables": 64})
    assert sized_for_a_gpu(load_config("okinawa", steps=10**6)).ppo == usual
