"""Writing a run's files, so that its folder always holds one whole run."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from trickgym import TrickgymError
from trickgym.agents.loading import POLICY_FILE
from trickgym.networks.checkpoint import LARGEST_FILE, Checkpoint
from trickgym.support import files
from trickgym.support.errors import warn
from trickgym_training.runs.folder import SNAPSHOTS, STATE_FILE, WARM_START
from trickgym_training.runs.log import LOGS, Log
from trickgym_training.runs.state import RunState

OF_A_RUN = (
    LOGS,
    SNAPSHOTS,
    STATE_FILE,
    "model.zip",
    "curve.json",
    "curve-*.json",
    f"{WARM_START}/{POLICY_FILE}",
    f"{WARM_START}/{LOGS}",
)


class RunWriter:
    """The leading rank's. A new run leaves what the folder holds alone until its own first save is whole."""

    def __init__(self, folder: Path, state: RunState, is_resumable: bool) -> None:
        self.folder, self.state, self.is_resumable = folder, state, is_resumable
        self.has_saved, self._log = state.steps > 0, Log(folder, state.steps)
        patterns = (
            ()
            if self.has_saved
            else OF_A_RUN
            if any((folder / name).exists() for name in (POLICY_FILE, STATE_FILE))
            else (LOGS,)
        )
        self._outdated = {path for pattern in patterns for path in folder.glob(pattern)}

    def log(self, figures: Mapping[str, float]) -> None:
        self._log.figures(self.state.steps, figures)
        if self.has_saved:
            self._log.flush()

    def save(self, checkpoint: Checkpoint, extras: Mapping[str, bytes], is_snapshot: bool, is_last: bool) -> None:
        """The state takes its place first: resuming writes the policy again from it."""
        policy = checkpoint.to_bytes()
        contents = {STATE_FILE: self.state.to_bytes()} if self.is_resumable else {}
        contents |= {POLICY_FILE: policy, **extras}
        if is_snapshot:
            contents[SNAPSHOTS.replace("*", f"{self.state.steps:012}")] = policy
        if (size := len(contents.get(STATE_FILE, policy))) > LARGEST_FILE:
            raise TrickgymError(
                f"the run's state has grown to {size:,} bytes, and at most {LARGEST_FILE:,} can be read"
            )
        paths = {self.folder / name: data for name, data in contents.items()}
        try:
            files.write_together(paths)
        except TrickgymError as error:
            if is_last or not self.has_saved or not isinstance(error.__cause__, PermissionError):
                raise
            warn(f"{error}; the run goes on, and will save again later")
        for path in self._outdated - paths.keys():
            with suppress(FileNotFoundError, PermissionError):  # on Windows, TensorBoard may hold an old log
                path.unlink()
        self.has_saved, self._outdated = True, set()
        self._log.flush()
