"""Values and further outputs, from training to checkpoints, agents, ONNX files and back to torch."""

import numpy as np
import pytest
import torch
from torch import nn

import nets
import trickgym
from helpers import ROOT
from nets import TINY
from trickgym_training import MLP, SuitNetwork, export_onnx, load_network, save_agent, train
from trickgym_training.networks.network import make_network
from trickgym_training.networks.registry import NetworkSettings

POTS, QUIET = "okinawa_pots", {"checks": 1, "score_against": [], "threads": 1, "progress": False}
GAME = trickgym.game(POTS)


class Guessing(nets.Net):
    """It has a head for the hidden cards, and a critic that sees them."""

    def __init__(self, game, rows=-1, name="cards"):
        super().__init__(game, 32)
        self.cards, self.critic = nn.Linear(32, game.hands_size), nn.Linear(32 + game.hands_size, 1)
        self.rows, self.name = rows, name

    def forward(self, observation):
        cards = self.cards(self.body(observation))
        return *super().forward(observation), {self.name: cards if self.rows < 0 else cards[: self.rows]}

    def value_with_hands(self, observation, hands):
        return self.critic(torch.cat([self.body(observation), hands], 1))[:, 0]


def positions(tables=400):
    batch, agent = trickgym.make_batch(GAME, tables, 0, skip_forced=True), trickgym.load_agent("rule", GAME)
    out = batch.reset()
    for _ in range(17):
        out = batch.step(agent.act_batch(*out[:2]))
    return out.observation, out.action_mask, batch.state()[:, GAME.observation_size :][:, : GAME.hands_size]


@pytest.mark.parametrize("module", ["suit", "mlp", Guessing])
def test_a_checkpoint_keeps_the_values_that_need_no_hands(module, tmp_path):
    torch.manual_seed(0)
    settings = NetworkSettings(module=module, args={"widths": [32]} if module == "mlp" else {})
    network = make_network(settings, GAME, sees_hands=True)
    observation, _, hands = map(torch.tensor, positions(256))
    cards = GAME.split_hands(hands).float()
    target = cards[:, 0].view(-1, 4, 13)[..., 7:].sum((1, 2)) - 2 + cards[:, 1, 0]  # its high cards, and a hidden one
    optimizer = torch.optim.Adam(network.parameters(), 0.01)
    for _ in range(10):
        rows = torch.randperm(256)
        optimizer.zero_grad()
        _, values, errors = network(observation[rows], hands[rows], return_errors=True)
        ((values - target[rows]).square().mean() + errors.square().mean()).backward()
        optimizer.step()
    logits, values = network(observation, hands)
    assert torch.equal(network(observation, 1 - hands)[0], logits)
    assert not torch.equal(network(observation, 1 - hands)[1], values)

    network.checkpoint([GAME], False).save(path := tmp_path / "policy.safetensors")
    own = torch.tensor(trickgym.load_agent(path, GAME, trusted=True).values_batch(observation)).float()
    torch.testing.assert_close(network(observation), (logits, own), atol=1e-4, rtol=0)
    loaded = load_network(path, trusted=True)
    torch.testing.assert_close(loaded(observation.float())[:2], (logits, own), atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    ("algo", "network"),
    [("nfsp", "suit"), (nets.Reinforce, "suit"), (nets.Reinforce, nets.Net), (nets.SeesHands, "suit")],
)
def test_a_head_that_was_never_trained_is_not_shipped(algo, network, tmp_path):
    sizes = {"nfsp" if algo == "nfsp" else "algorithm": TINY}
    agent = train(POTS, algo=algo, network=network, steps=512, out=tmp_path, **sizes, **QUIET).agent
    with pytest.raises(trickgym.TrickgymError, match=r"has no values.*its algorithm trained none"):
        agent.values_batch(positions()[0])
    assert list(agent.outputs_batch(positions()[0])) == ["logits"]


def test_the_value_of_action_values_is_the_best_legal_one(tmp_path):
    agent = train(POTS, algo="dqn", dqn=TINY, steps=512, out=tmp_path, **QUIET).agent
    observations, masks, _ = positions()
    logits = agent.outputs_batch(observations)["logits"]
    assert np.array_equal(agent.values_batch(observations), np.where(masks, logits, -np.inf).max(axis=1))
    assert agent.values_batch(observations[:0]).shape == (0,)


@pytest.mark.parametrize("agent", ["champion-v1", "rule", "expert", "policy-1.onnx", "run-1", "run-2"])
def test_older_files_and_other_agents_say_that_they_have_no_values(agent):
    source = path if (path := ROOT / "tests/golden" / agent).exists() else agent
    with pytest.raises(trickgym.TrickgymError, match="has no values"):
        trickgym.load_agent(source, POTS, trusted=True, any_options=True).values_batch(positions(2)[0])


@pytest.mark.parametrize("reward", ["raw", "win"])
@pytest.mark.parametrize(("name", "values"), [("champion-v1", False), ("champion-v2", True)])
def test_a_champion_comes_back_as_a_module_that_plays_the_same(name, values, reward, tmp_path):
    module, (observations, masks, _) = load_network(name, POTS, reward=reward), positions()
    champion = trickgym.load_agent(name, POTS, reward=reward)
    assert type(module) is SuitNetwork and not module.training
    found = module(torch.tensor(observations).float())[0].masked_fill(torch.tensor(masks) == 0, -torch.inf).softmax(1)
    np.testing.assert_allclose(found.detach(), champion.probabilities_batch(observations, masks), atol=1e-5)
    save_agent(module, path := tmp_path / "again.safetensors", POTS, values=values)
    assert trickgym.load_agent(path, POTS).fingerprint == champion.fingerprint


@pytest.mark.parametrize("kind", [SuitNetwork, MLP, Guessing])
def test_loading_a_network_is_the_inverse_of_saving_it(kind, tmp_path):
    model, path = kind(GAME), tmp_path / "mine.safetensors"
    save_agent(model, path, POTS, values=True)
    loaded = load_network(path, trusted=True)
    assert type(loaded) is kind and all(own.requires_grad for own in loaded.parameters())
    torch.testing.assert_close(loaded.state_dict(), model.state_dict(), atol=0, rtol=0)
    found = trickgym.load_agent(path, POTS, trusted=True).values_batch(observations := positions(2)[0])
    np.testing.assert_allclose(found, model(torch.tensor(observations).float())[1].detach(), atol=1e-5)


@pytest.mark.parametrize("kind", [SuitNetwork, MLP, Guessing])
def test_a_saved_model_has_no_values_unless_they_are_said_to_be_trained(kind, tmp_path):
    save_agent(kind(GAME), path := tmp_path / "mine.safetensors", POTS)
    agent = trickgym.load_agent(path, POTS, trusted=True)
    assert "values" not in agent.outputs_batch(positions(2)[0])
    with pytest.raises(trickgym.TrickgymError, match="has no values"):
        agent.values_batch(positions(2)[0])


class LearningToGuess:
    def __init__(self, setup):
        self.setup, self.policy = setup, setup.network(sees_hands=True)
        self.optimizer, self.collector = setup.optimizer(self.policy), setup.collector(hands=True)

    def improve(self):
        for minibatch in self.setup.minibatches(self.collector.collect(self.policy)):
            self.setup.minimize(self.optimizer, self.loss, minibatch)

    def loss(self, batch):
        outputs = self.policy.outputs(batch.observation)
        guess = nn.functional.binary_cross_entropy_with_logits(outputs["cards"], batch.hands.float())
        return guess + (outputs["values"] - batch.reward).square().mean()


def test_a_further_output_is_trained_kept_and_exported(tmp_path):
    sizes = TINY | {"learning_rate": 0.02, "minibatch": 64}
    run = train(POTS, algo=LearningToGuess, network=Guessing, algorithm=sizes, steps=8_000, out=tmp_path, **QUIET)
    export_onnx(run.policy, path := tmp_path / "policy.onnx", trusted=True)
    observations = positions()[0]
    outputs, exported = (own.outputs_batch(observations) for own in (run.agent, trickgym.load_agent(path, POTS)))
    assert list(outputs) == ["logits", "values", "cards"]
    assert outputs["cards"].mean() < -0.5  # it began at 0, and has learnt that a seat holds few of the cards
    torch.testing.assert_close(dict(exported), dict(outputs), atol=1e-4, rtol=1e-4)
    with pytest.raises(trickgym.TrickgymError, match="no output called 'card'; it has logits, values, cards"):
        outputs["card"]


@pytest.mark.slow
def test_an_onnx_file_gives_a_built_in_networks_values(run, tmp_path):
    export_onnx(run.policy, path := tmp_path / "policy.onnx")
    found, wanted = (trickgym.load_agent(own, POTS).values_batch(positions()[0]) for own in (path, run.policy))
    np.testing.assert_allclose(found, wanted, atol=1e-4)


class WideCritic(Guessing):
    def value_with_hands(self, observation, hands):
        return super().value_with_hands(observation, hands)[:, None]


@pytest.mark.parametrize(
    ("module", "args", "message"),
    [
        (Guessing, {"rows": 1}, r"output 'cards' .* shape \(rows, …\); for 7 rows it is \(1, 416\)"),
        (Guessing, {"name": "values"}, "calls a further output 'values'"),
        (WideCritic, {}, r"value_with_hands .* returned \(7, 1\)"),
        (nets.Net, {}, "no critic that can see all hands; give it the method value_with_hands"),
    ],
)
def test_a_wrong_head_is_named(module, args, message):
    with pytest.raises(trickgym.TrickgymError, match=message):
        make_network(NetworkSettings(module=module, args=args), GAME, sees_hands=True)


@pytest.mark.parametrize("module", ["suit", "mlp"])
def test_a_state_from_before_the_new_heads_still_loads(module):
    old, new = (make_network(NetworkSettings(module=module), GAME, sees_hands=own) for own in (module == "suit", True))
    state = {name: own for name, own in old.state_dict().items() if "own_value" not in name and name != "has_values"}
    new.load_state_dict(state)
    observation, _, hands = map(torch.tensor, positions(20))
    torch.testing.assert_close(new(observation, hands), old(observation, hands))
    assert [name for name, _ in new.named_parameters()][: len(state)] == list(state)


@pytest.mark.parametrize(
    ("name", "values"), [("policy-3", [-2.5021, -5.2323, -3.3238]), ("policy-3-own", [-0.0969, -0.0825, -0.0969])]
)
def test_stored_checkpoints_keep_their_values_and_pass_their_probes(name, values):
    agent = trickgym.load_agent(ROOT / f"tests/golden/{name}.safetensors", POTS, trusted=True)
    assert agent.values_batch(positions(3)[0]) == pytest.approx(values, abs=1e-3)
