"""What people do to a torch module survives copying, saving, loading and export, or is refused with its cause."""

import pickle
import warnings

import numpy as np
import onnx
import pytest
import torch
from torch import nn
from torch.nn.utils import parametrizations, parametrize

import nets
import trickgym
from helpers import ROOT, python
from trickgym_training import MLP, export_onnx, load_network, save_agent
from trickgym_training.networks.network import check_rebuilding, frozen_copy, make_network
from trickgym_training.networks.probing import answers, sample_observations
from trickgym_training.networks.registry import NetworkSettings

POTS = "okinawa_pots"


class Usual(nets.Net):
    def __init__(self, game, habit):
        super().__init__(game)
        with warnings.catch_warnings(action="ignore"):  # torch has deprecated scripting and the first weight norm
            HABITS[habit](self)


def compile_forward(net):
    net.forward = torch.compile(net.forward, backend="eager")


def close_over_self(net):
    net.forward = lambda observation: nets.Net.forward(net, observation)


def parametrize_self(net):
    net.gain = nn.Parameter(torch.ones(()))
    parametrize.register_parametrization(net, "gain", nn.Softplus())


HABITS = {
    "compiled forward": compile_forward,
    "compiled part": lambda net: net.add_module("body", torch.compile(net.body, backend="eager")),
    "compiled in place": lambda net: net.compile(backend="eager"),
    "scripted part": lambda net: net.add_module("body", torch.jit.script(net.body)),
    "closure": close_over_self,
    "spectral norm": lambda net: parametrizations.spectral_norm(net.body[0]),
    "first weight norm": lambda net: nn.utils.weight_norm(net.logits),
    "parametrized self": parametrize_self,
    "part in eval mode": lambda net: net.body.append(nn.BatchNorm1d(16).eval()),
    "tied and lazy": lambda net: net.body.extend([tied := nn.Linear(16, 16), tied, nn.LazyLinear(16)]),
    "bfloat16": lambda net: net.bfloat16(),
    "float16": lambda net: net.half(),
}


def network_with(habit):
    torch.manual_seed(0)
    return make_network(NetworkSettings(module=Usual, args={"habit": habit}), trickgym.game(POTS))


def rows():
    return sample_observations(trickgym.game(POTS), False, 20)


def logits_of(agent):
    return torch.tensor(agent.outputs_batch(rows())["logits"])


@pytest.mark.parametrize("habit", HABITS)
def test_a_copy_stays_as_it_was_and_a_checkpoint_plays_as_the_network_does(habit, tmp_path):
    network = network_with(habit)
    target, before = frozen_copy(network), answers(network, rows())["logits"]
    with torch.compiler.set_stance("force_eager"):
        network(rows())[0].sin().sum().backward()
    torch.optim.SGD(network.parameters(), 0.01).step()
    after = answers(network, rows())["logits"]
    assert torch.equal(answers(target, rows())["logits"], before) and not torch.allclose(after, before, atol=0.01)
    target.load_state_dict(network.state_dict())
    assert torch.equal(answers(target, rows())["logits"], after)

    modes, random_state = [part.training for part in network.modules()], torch.get_rng_state()
    check_rebuilding(network)
    assert modes == [part.training for part in network.modules()] and torch.equal(random_state, torch.get_rng_state())
    network.checkpoint([network.game], False).save(path := tmp_path / "policy.safetensors")
    agent = pickle.loads(pickle.dumps(trickgym.load_agent(path, POTS, trusted=True)))
    with torch.compiler.set_stance("force_eager"):
        assert torch.equal(logits_of(agent), after)


@pytest.mark.slow
def test_a_scripted_part_is_exported_with_scripting_turned_off(tmp_path, monkeypatch):
    save_agent(network_with("scripted part"), saved := tmp_path / "policy.safetensors", POTS)
    with pytest.raises(trickgym.TrickgymError, match="PYTORCH_JIT=0"):
        export_onnx(saved, tmp_path / "policy.onnx", trusted=True)
    monkeypatch.setenv("PYTORCH_JIT", "0")
    python(f"""
        import sys, trickgym_training
        sys.path += [r"{ROOT / "tests"}", r"{ROOT / "tests/training/networks"}"]
        trickgym_training.export_onnx(r"{saved}", r"{tmp_path / "policy.onnx"}", trusted=True)
    """)
    agents = [trickgym.load_agent(own, POTS, trusted=True) for own in (saved, tmp_path / "policy.onnx")]
    torch.testing.assert_close(*map(logits_of, agents))


@pytest.mark.slow
@pytest.mark.parametrize("habit", [habit for habit in HABITS if habit != "scripted part"])
def test_it_is_exported(habit, tmp_path):
    network = network_with(habit)
    save_agent(network.module, tmp_path / "policy.safetensors", POTS, args={"habit": habit})
    export_onnx(tmp_path / "policy.safetensors", path := tmp_path / "policy.onnx", trusted=True)
    found = logits_of(trickgym.load_agent(path, POTS))
    torch.testing.assert_close(found, answers(network, rows())["logits"], atol=0.01, rtol=0)


def compile_body(model):
    model.body = torch.compile(model.body)
    return model


@pytest.mark.parametrize("change", [torch.compile, compile_body, nn.DataParallel, nn.Module.bfloat16, nn.Module.double])
def test_a_model_is_saved_whatever_was_done_to_it_after_it_was_made(change, tmp_path):
    model = nets.Net(trickgym.game(POTS))
    wanted = model(rows().float())[0]
    save_agent(change(model), path := tmp_path / "mine.safetensors", POTS)
    torch.testing.assert_close(load_network(path, trusted=True)(rows().float())[0], wanted, atol=0.01, rtol=0)


def test_a_built_in_network_is_saved_with_its_parametrizations_worked_in(tmp_path):
    model = MLP(trickgym.game(POTS), [8]).eval()
    parametrizations.spectral_norm(model.hidden[0])
    save_agent(model, path := tmp_path / "mine.safetensors", POTS)
    torch.testing.assert_close(logits_of(trickgym.load_agent(path, POTS)), model(rows())[0])


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_a_scripted_model_is_refused_for_the_one_that_it_was_made_from(tmp_path):
    with pytest.raises(trickgym.TrickgymError, match="save the one that you scripted"):
        save_agent(torch.jit.script(nn.Linear(1, 1)), tmp_path / "mine.safetensors", POTS)


class Faulty(nets.Net):
    def __init__(self, game, fault):
        super().__init__(game)
        self.fault, self.mean, self.calls = fault, torch.zeros(16), 0
        self.lstm, self.attention = nn.LSTM(16, 16), nn.MultiheadAttention(16, 1)

    def forward(self, observation):
        hidden = self.body(observation)
        if self.fault == "running mean" and self.training:
            self.mean = self.mean.lerp(hidden.detach().mean(0), 0.01)
        elif self.fault == "memory":
            self.calls += 1
        elif self.fault == "lstm":
            hidden = self.lstm(hidden)[0]
        elif self.fault == "attention":
            hidden = hidden + self.attention(hidden, hidden, hidden)[0]
        elif self.fault == "position":
            hidden = hidden + torch.arange(len(hidden))[:, None]
        elif self.fault == "noisy lstm":
            hidden = self.lstm(hidden + torch.randn_like(hidden))[0]
        elif self.fault == "noise":
            hidden = hidden + torch.randn_like(hidden)
        return self.logits(hidden - self.mean + self.calls), self.value(hidden)[:, 0]


@pytest.mark.parametrize("fault", ["memory", "lstm", "attention", "position", "noisy lstm"])
def test_a_network_whose_rows_are_not_independent_is_refused_at_the_start(fault):
    torch.manual_seed(0)
    with pytest.raises(trickgym.TrickgymError, match="depend on the other rows of the batch or on earlier calls"):
        make_network(NetworkSettings(module=Faulty, args={"fault": fault}), trickgym.game(POTS))


def test_noise_is_no_fault_and_no_check_needs_float64(tmp_path):
    class NoDoubles(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            found = function(*args, **kwargs or {})
            assert not isinstance(found, torch.Tensor) or found.dtype != torch.float64
            return found

    with NoDoubles():
        save_agent(Faulty(trickgym.game(POTS), "noise"), tmp_path / "mine.safetensors", POTS, args={"fault": "noise"})
    assert load_network(tmp_path / "mine.safetensors", trusted=True).fault == "noise"


def test_what_a_checkpoint_would_lose_is_refused_at_the_start_or_once_it_changes():
    with pytest.raises(trickgym.TrickgymError, match="register_buffer"):
        make_network(NetworkSettings(module=Faulty, args={"fault": "running mean"}), trickgym.game(POTS))
    network = make_network(NetworkSettings(module=Faulty, args={"fault": None}), trickgym.game(POTS))
    network.module.mean += 1
    with pytest.raises(trickgym.TrickgymError, match="register_buffer"):
        check_rebuilding(network)


class Counting(nets.Net):
    def __init__(self, game, way):
        super().__init__(game)
        self.way = way

    def forward(self, observation):
        hidden = self.body(observation)
        if self.way == "len":
            hidden = hidden.view(len(observation), len([0] * 4), 4).flip(1).reshape(len(hidden), 16)
        elif self.way == "loop":
            hidden = torch.stack([row.tanh() for row in hidden])
        elif hidden.min() < 0:
            hidden = -hidden
        return self.logits(hidden), self.value(hidden)[:, 0]


def test_a_network_that_uses_len_is_exported_for_any_number_of_rows(tmp_path):
    save_agent(model := Counting(trickgym.game(POTS), "len"), tmp_path / "a.safetensors", POTS, args={"way": "len"})
    export_onnx(tmp_path / "a.safetensors", tmp_path / "a.onnx", trusted=True)
    for some in (rows()[:1], rows()):
        found = trickgym.load_agent(tmp_path / "a.onnx", POTS).outputs_batch(some)["logits"]
        np.testing.assert_allclose(found, model(some.float())[0].detach(), atol=1e-5)
    assert "len" not in globals()


@pytest.mark.parametrize(
    ("way", "cause"), [("loop", "number of rows"), ("branch", r"data-dependent.*hidden\.min\(\) < 0")]
)
def test_an_export_that_fails_gives_its_cause(way, cause, tmp_path):
    save_agent(Counting(trickgym.game(POTS), way), tmp_path / "a.safetensors", POTS, args={"way": way})
    with pytest.raises(trickgym.TrickgymError, match=cause) as refusal:
        export_onnx(tmp_path / "a.safetensors", tmp_path / "a.onnx", trusted=True)
    assert len(str(refusal.value)) < 600 and not (tmp_path / "a.onnx").exists()


def test_a_checkpoint_is_refused_once_its_class_computes_something_else(tmp_path):
    cell = "class Net(nets.Net):\n def forward(self, x):\n  h = self.body(x){}\n  return self.logits(h), h[:, 0]"

    def run_cell(edit):
        exec(cell.format(edit), notebook := {"nets": nets, "__name__": "__main__"})
        save_agent(notebook["Net"](trickgym.game(POTS)), path := tmp_path / f"{len(edit)}.safetensors", POTS)
        return path

    first = run_cell("")
    wanted = logits_of(trickgym.load_agent(first, POTS, trusted=True))
    run_cell(".tanh()")
    with pytest.raises(trickgym.TrickgymError, match="its class or its game has been changed"):
        trickgym.load_agent(first, POTS, trusted=True)
    run_cell(" * 1")
    assert torch.equal(logits_of(trickgym.load_agent(first, POTS, trusted=True)), wanted)


def test_an_onnx_file_that_gives_probabilities_plays_by_them(tmp_path):
    model = onnx.load(original := ROOT / "tests/golden/policy-1.onnx")
    next(node for node in model.graph.node if "logits" in node.output).output[0] = "raw"
    model.graph.node.append(onnx.helper.make_node("Softmax", ["raw"], ["logits"], axis=1))
    onnx.save(model, path := tmp_path / "probabilities.onnx")
    agents = [trickgym.load_agent(own, POTS, any_options=True) for own in (original, path)]
    seen = trickgym.make_batch(POTS, 20, 0, history=True).reset()[:2]
    np.testing.assert_allclose(*(agent.probabilities_batch(*seen) for agent in agents), atol=1e-6)


@pytest.mark.parametrize("settings", [{"standings": True}, {"module": "mlp", "args": {"widths": [8]}}], ids=str)
def test_a_built_in_network_compiles_as_one_graph_and_gives_float32_under_autocast(settings):
    batch = trickgym.make_batch("okinawa", 40, 0)
    batch.reset()
    batch.states["score"][:, :2] = np.arange(80).reshape(40, 2) * 7 + 300  # which bfloat16 would round
    observation, hands = torch.tensor(batch.observe().observation), torch.ones(40, batch.game.hands_size).char()
    network = make_network(NetworkSettings(**settings), batch.game, sees_hands=True)
    wanted = network(observation, hands)
    compiled = torch.compile(network, backend="aot_eager", fullgraph=True)
    with torch.autocast("cpu", torch.bfloat16):
        logits, values, errors = compiled(observation, hands, return_errors=True)
    torch.testing.assert_close((logits, values), wanted, atol=0.02, rtol=0)
    (logits.sum() + values.sum()).backward(retain_graph=True)
    assert not network.has_values and not network.module.own_value.weight.grad.any()
    if torch.__version__ < "2.11":  # which cannot go back twice through a compiled graph that writes to a buffer
        errors = compiled(observation, hands, return_errors=True)[2]
    errors.sum().backward()
    assert network.has_values and network.module.own_value.weight.grad.any()
