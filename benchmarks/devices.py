"""Training on a GPU, beside the same machine's CPU, for small and large networks."""

import argparse
import platform
import tempfile

import torch

from trickgym_app.tables import print_table
from trickgym_training import train

SEED = 20_267
MANY_TABLES = {"tables": 8_192, "rollout_steps": 16, "minibatch": 16_384}
RECIPES = {
    "the default recipe": {},
    "8,192 tables": {"ppo": MANY_TABLES},
    "8,192 tables, suit network of 256 × 512 × 3": {
        "ppo": MANY_TABLES,
        "network": {"suit_width": 256, "table_width": 512, "depth": 3},
    },
    "8,192 tables, MLP of 3 × 1,024": {
        "ppo": MANY_TABLES,
        "network": {"module": "mlp", "args": {"widths": [1024] * 3}},
    },
}


def speed(name: str, device: str, threads: int, seconds: float, recipe: dict) -> str:
    settings = {"seed": SEED, "device": device, "threads": threads, "checks": 1, "score_against": []} | recipe
    with tempfile.TemporaryDirectory() as folder:
        for limit in ({"steps": 1}, {"minutes": seconds / 60}):  # the first run compiles
            run = train(name, out=folder, overwrite=True, progress=False, **settings | limit)
    return f"{run.steps / run.seconds:,.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("game", nargs="?", default="okinawa")
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--threads", type=int, default=8)
    given = parser.parse_args()
    rows = [
        [label, *(speed(given.game, device, given.threads, given.seconds, recipe) for device in ("cuda", "cpu"))]
        for label, recipe in RECIPES.items()
    ]
    header = "", torch.cuda.get_device_name(), f"{given.threads} threads of {platform.machine()}"
    print_table(f"Decisions a second in {given.game}, with torch {torch.__version__}", header, rows)


if __name__ == "__main__":
    main()
