"""Running the same code on this checkout and on a released commit."""

import io
import json
import os
import subprocess
import sys
import tarfile
from pathlib import Path

RELEASE = "8f80599"
CHECKOUT = Path(__file__).resolve().parent.parent


def released_tree(commit: str) -> Path:
    """The commit's files. The folder is kept, and with it what has been compiled. A folder stands for itself."""
    if Path(commit).is_dir():
        return Path(commit).resolve()
    folder = CHECKOUT / "runs" / f"release-{commit}"
    if not folder.exists():
        archive = subprocess.run(["git", "archive", commit], cwd=CHECKOUT, check=True, capture_output=True).stdout
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(folder, filter="data")
    return folder


class Worker:
    """A process that has run `setup` on the sources in `tree`, and evaluates expressions on request."""

    def __init__(self, tree: Path, setup: str) -> None:
        roots = [*(tree / root for root in ("envs", "training", "app")), CHECKOUT / "benchmarks"]
        program = f"import json, sys\n{setup}\nfor line in sys.stdin: print(json.dumps(eval(line)), flush=True)"
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, roots))}
        self.process = subprocess.Popen(
            [sys.executable, "-c", program], stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment, text=True
        )
        if not Path(self.ask("__import__('trickgym').__file__")).is_relative_to(tree):
            sys.exit(f"the worker did not import trickgym from {tree}")

    def ask(self, expression: str):
        print(expression, file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())
