"""A fingerprint of a user's code changes with all that the code reaches, and with nothing else."""

import pytest

from helpers import python
from trickgym.support.sources import code_fingerprint

NOTEBOOK = """
import dataclasses, functools, logging, numpy as np, trickgym
LIMITS, SUITS, LOG = {"bid": [1]}, {"clubs", "hearts", "spades"}, logging.getLogger("bot")
LIMITS["all"] = LIMITS

@dataclasses.dataclass
class Style:
    daring: float = 0.5

STYLE = Style(2)

def doubled(function):
    @functools.wraps(function)
    def wrapper(*given):
        return function(*given) + 10
    return wrapper

@doubled
def helper(x, *, step=3):
    return x + step + LIMITS["bid"][0] + STYLE.daring

class Base:
    level = 4

    @property
    def mood(self):
        return 5

    @staticmethod
    def count():
        return 6

    @classmethod
    def make(cls):
        return 7

class Bot(Base):
    def __init__(self, shift=8):
        super().__init__()

    def act(self, observation):
        LOG.debug(trickgym.GAMES, SUITS)
        return np.argmax([helper(x) for x in observation])

def unrelated():
    return 9
"""


def cell_of(code):
    exec(code, cell := {"__name__": "__main__"})
    return cell


@pytest.mark.parametrize(
    "edit",
    ["[1]>[0]", "(2)>(0)", "=3>=0", "= 4>= 0", "n 5>n 0", "n 6>n 0", "n 7>n 0", "=8>=0", "10>0", "argmax>argmin"],
)
def test_every_edit_that_the_code_reaches_changes_its_fingerprint(edit):
    edited = NOTEBOOK.replace(*edit.split(">"))
    assert code_fingerprint(cell_of(NOTEBOOK)["Bot"]) != code_fingerprint(cell_of(edited)["Bot"])


def test_other_edits_and_other_processes_leave_it_as_it_is():
    wanted = code_fingerprint(cell_of(NOTEBOOK)["Bot"])
    assert code_fingerprint(cell_of("# a comment\n" + NOTEBOOK.replace("n 9", "n 0"))["Bot"]()) == wanted
    program = f"{NOTEBOOK}\nfrom trickgym.support.sources import code_fingerprint\nprint(code_fingerprint(Bot))"
    assert python(program).strip() == wanted


def test_a_module_that_is_imported_only_when_the_code_runs_counts(tmp_path, monkeypatch):
    def act(observation):
        import late_helper

        return late_helper.MOVE

    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "late_helper.py").write_text("MOVE = 1")
    before = code_fingerprint(act)
    (tmp_path / "late_helper.py").write_text("MOVE = 2")
    assert code_fingerprint(act) != before
