"""All GPU tests and benchmarks, and a table of their results. It is meant to take under ten minutes on one H100.

With `--device cpu` it rehearses itself. `--minutes 5` is for the curve against time, and then takes longer.
"""

import argparse
import subprocess
import sys
import tempfile

import torch

import tensor_batch
from release import CHECKOUT, RELEASE, Worker, released_tree
from timing import figure, machine
from trickgym import evaluate
from trickgym_app.tables import print_table
from trickgym_training import train

GAME, JUDGE, DEALS, CHECKS = "okinawa", "champion-v1", 10_000, 5
TESTS = ("tests/training/test_device_gpu.py", "tests/training/test_gpu.py")
SPEED = f"""
import tempfile
from trickgym_training import train

def speed(minutes, **keywords):
    marks = []
    with tempfile.TemporaryDirectory() as folder:
        train({GAME!r}, minutes=minutes, against={{}}, score_against=[], checks=1, out=folder, progress=False,
              callback=lambda event: marks.append((event.steps, event.seconds)), **keywords)
    (first, start), (last, end) = marks[0], marks[-1]  # the first rollout compiles
    return (last - first) / (end - start) if end > start else first / start
"""


def run_tests() -> str:
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-n", "4", *TESTS], cwd=CHECKOUT, capture_output=True, text=True
    )
    print(done.stdout if done.returncode else "", end="")
    return done.stdout.strip().splitlines()[-1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--seconds", type=float, default=15, help="for each measure of PPO's speed")
    parser.add_argument("--minutes", type=float, default=2, help="for the run from nothing")
    parser.add_argument("--commit", default=RELEASE, help="or a folder that holds a release's files")
    arguments = parser.parse_args()
    device, minutes = arguments.device, arguments.seconds / 60
    fast = {"device": device, "accelerate": device != "cpu"}

    rows = [["tests", run_tests()]]
    rows += [[name, f"{rate:,.0f} steps a second"] for name, rate in tensor_batch.measure(device).items()]
    release = Worker(released_tree(arguments.commit), SPEED).ask(f"speed({minutes}, device={device!r})")
    rows.append([f"PPO at {arguments.commit}", f"{release:,.0f} decisions a second"])
    now = Worker(CHECKOUT, SPEED)
    for name, keywords in (("PPO", {"device": device}), ("PPO, accelerated", fast)):
        speed = now.ask(f"speed({minutes}, **{keywords})")
        rows.append([name, f"{speed:,.0f} decisions a second, {speed / release:.1f} times"])

    def note(event) -> None:
        if (score := event.metrics.get(f"score/against_{JUDGE}")) is not None:
            rows.append([f"after {event.seconds:.0f} s and {event.steps:,} decisions", f"{score:+.1f} against {JUDGE}"])

    with tempfile.TemporaryDirectory() as folder:
        checks = {"score_against": [JUDGE], "checks": CHECKS, "callback": note}
        run = train(GAME, minutes=arguments.minutes, out=folder, progress=False, **checks, **fast)
    rows.append([f"at the end, over {DEALS:,} deals", figure(evaluate(GAME, run.agent, JUDGE, deals=DEALS).interval)])
    where = machine() if device == "cpu" else torch.cuda.get_device_name(device)
    print_table(f"{GAME} on {where}, torch {torch.__version__}", ("", "result"), rows)


if __name__ == "__main__":
    main()
