"""Whether a folder of runs was made by the code and the agents that its config's names stand for now."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from trickgym import TrickgymError
from trickgym.agents import registry
from trickgym.evaluation.identity import agent_identity, game_identity
from trickgym.networks.checkpoint import Checkpoint
from trickgym.support import files, imports
from trickgym.support.sources import Reach, code_fingerprint
from trickgym_training.runs.config import Config

FILE, FORMAT, FORMAT_VERSION, LARGEST_FILE = "fingerprints.json", "fingerprints", 1, 2**24


@contextmanager
def same_code(folder: Path, has_runs: bool, config: Config, start: Checkpoint | None, trusted: bool) -> Iterator[None]:
    """Refuse a folder whose runs were made by something else. One that has no notes yet is taken at its word."""
    known: dict[str, list[str]] = {}
    if (folder / FILE).exists() and has_runs:
        known = files.read_json(folder / FILE, FORMAT, FORMAT_VERSION, LARGEST_FILE, _read)

    def note(marks: dict[str, str]) -> None:
        known.update({name: sorted({*known.get(name, ()), mark}) for name, mark in marks.items()})
        if known:
            files.write(folder / FILE, json.dumps({"format": FORMAT, "version": FORMAT_VERSION, "known": known}))

    now = _fingerprints(config, start, trusted)
    if changed := [name for name, mark in now.items() if mark not in known.get(name, [mark])]:
        raise TrickgymError(f"{changed[0]} has changed since the runs in {folder} were made; choose another folder")
    note(now)
    try:
        yield
    finally:  # running may fill a global, such as a cache, and that is no edit
        after = _fingerprints(config, start, trusted)
        note({name: mark for name, mark in after.items() if not files.as_path(name).exists()})


def _fingerprints(config: Config, start: Checkpoint | None, trusted: bool) -> dict[str, str]:
    """Of all that is the user's own. What is built in has a version."""
    marks: dict[str, Any] = {}
    for what, name in (("algorithm", config.algo), ("network", config.network.module)):
        if imports.is_import(name):
            marks[name] = code_fingerprint(imports.find(name, what))
    for name in [*config.against, *config.score_against]:
        if not registry.find(name):
            agent = config.agent(name)
            marks[name] = agent_identity(agent, config.rules, trusted=trusted) or _object_fingerprint(agent)
    if start:
        marks[f"the first policy, {config.start_from},"] = sorted(start.weights.items())
    if game := game_identity(config.rules):
        marks[f"the game {config.rules.name}"] = game
    return {name: Reach().digest(mark) for name, mark in marks.items()}


def _object_fingerprint(agent: Any) -> str:
    """Of its code and of what it holds, or of a mixture's members."""
    kind: Any = type(agent)
    return code_fingerprint(partial(kind, getattr(agent, "members", agent)))


def _read(stored: dict[str, Any]) -> dict[str, list[str]]:
    return {name: [str(mark) for mark in marks] for name, marks in stored["known"].items()}
