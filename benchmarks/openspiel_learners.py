"""Our DQN and NFSP beside OpenSpiel's torch versions, on the same game, with the same layers and optimizer, and the
same samples learnt from for each decision. It needs: pip install dm-tree"""

import statistics
import tempfile
import time

import torch
from open_spiel.python import rl_environment
from open_spiel.python.pytorch import dqn, nfsp

import trickgym.openspiel  # noqa: F401 (it registers the games)
from timing import machine
from trickgym_app.tables import print_table
from trickgym_training import Config, train

OPTIONS, LAYERS, ROUNDS = {"players": 2, "max_deals": 1}, [128], 3
BATCH, LEARN_EVERY = 128, 64  # as in OpenSpiel's NFSP: each network learns from two samples a decision


def theirs(name: str) -> float:
    """Only decisions with a choice are counted, as in our trainer, and only once its buffers are learnt from."""
    kind = rl_environment.ObservationType.OBSERVATION
    env = rl_environment.Environment("trickgym_okinawa_pots", observation_type=kind, **OPTIONS)
    sizes = env.observation_spec()["info_state"][0], env.action_spec()["num_actions"], LAYERS
    settings = {
        "batch_size": BATCH,
        "learn_every": LEARN_EVERY,
        "optimizer_str": "adam",
        "min_buffer_size_to_learn": BATCH,
    }
    more = (nfsp.NFSP, [100_000, 0.25]) if name == "nfsp" else (dqn.DQN, [])
    agents = [more[0](seat, *sizes, *more[1], **settings) for seat in range(2)]
    for wanted in (1_500, 2_000):
        start, decisions = time.perf_counter(), 0
        while decisions < wanted:
            step = env.reset()
            while not step.last():
                seat = step.observations["current_player"]
                decisions += len(step.observations["legal_actions"][seat]) > 1
                step = env.step([agents[seat].step(step).action])
            for agent in agents:
                agent.step(step)
    return decisions / (time.perf_counter() - start)


def ours(name: str, minibatch: int) -> float:
    ratio = BATCH / LEARN_EVERY
    section = {"optimizer": "adam", "minibatch": minibatch, "replay_ratio": ratio} | (
        {"imitation_ratio": ratio} if name == "nfsp" else {}
    )
    settings = {
        "network": {"module": "mlp", "args": {"widths": LAYERS}},
        "threads": 1,
        "score_against": [],
        "checks": 1,
    }
    with tempfile.TemporaryDirectory() as folder:
        config = Config(game="okinawa_pots", options=OPTIONS)
        run = train(config, algo=name, steps=65_536, out=folder, progress=False, **settings, **{name: section})
    return run.steps / run.seconds


def main() -> None:
    torch.set_num_threads(1)
    rows = []
    for name in ("dqn", "nfsp"):
        ours(name, 1_024)  # compile
        rounds = [(theirs(name), ours(name, 1_024), ours(name, BATCH)) for _ in range(ROUNDS)]
        peer, *own = map(statistics.median, zip(*rounds, strict=True))
        rows.append([name, f"{peer:,.0f}", *(f"{speed:,.0f} ({speed / peer:.0f} times)" for speed in own)])
    header = "", "OpenSpiel", "ours, minibatches of 1,024", f"ours, minibatches of {BATCH}"
    print_table(f"Decisions a second in two-player okinawa_pots, on one thread ({machine()})", header, rows)


if __name__ == "__main__":
    main()
