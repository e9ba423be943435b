"""The compile cache's key covers all that a kernel can reach."""

import shutil

import numba
import numpy as np
import pytest

from helpers import ROOT, python
from trickgym.engine.fingerprint import fingerprint
from trickgym.kit import compiled

NOTEBOOK = """
import types
TABLE, LIMITS = np.array([1, 2]), (3, (4, 5))
other = types.ModuleType("other")
other.SHIFT = 6

@compiled
def helper(x, step=7):
    return x + step + LIMITS[1][0] + other.SHIFT

@numba.njit
def jitted(x):
    return TABLE[x] * 8

def make(factor):
    return compiled(lambda x: factor * x)

scaled = make(9)

@compiled
def root(x):
    return sum([helper(n) for n in range(x)]) + jitted(x) + scaled(x)
"""


def key_of(code):
    exec(code, cell := {"np": np, "numba": numba, "compiled": compiled, "__name__": "notebook"})
    return fingerprint(cell["root"])


@pytest.mark.parametrize(
    "edit", ["[1, 2]>[1, 0]", "(4, 5)>(0, 5)", "= 6>= 0", "=7>=0", "* 8>* 0", "(9)>(0)", "x + step>x - step"]
)
def test_every_edit_changes_the_key(edit):
    assert key_of(NOTEBOOK) == key_of(f"# a comment\n{NOTEBOOK}") != key_of(NOTEBOOK.replace(*edit.split(">")))


@pytest.mark.slow
def test_an_outside_game_that_borrows_anothers_helper_never_gets_stale_code(tmp_path):
    shutil.copytree(ROOT / "examples/spades/trickgym_spades", tmp_path / "lender")
    for path in (tmp_path / "lender").glob("*.py"):
        path.write_text(path.read_text(encoding="utf-8").replace("trickgym_spades", "lender"), encoding="utf-8")
    program = """
        import dataclasses, types, lender, trickgym

        @trickgym.kit.compiled
        def deal(state):
            lender.rules.deal(state)

        rules = types.SimpleNamespace(**vars(lender.rules) | {"deal": deal})
        trickgym.register(dataclasses.replace(lender.SPEC, name="borrower", rules=rules))
        table = trickgym.make("borrower").table
        print(table.state.trump, len(trickgym.core.kernels.next_deal[table.game.spec].stats.cache_hits))
    """
    places = {"PYTHONPATH": str(tmp_path), "NUMBA_CACHE_DIR": str(tmp_path / "cache"), "PYTHONDONTWRITEBYTECODE": "1"}
    assert [python(program, **places) for _ in range(2)] == ["3 0", "3 1"]
    rules = tmp_path / "lender/rules.py"
    rules.write_text(rules.read_text(encoding="utf-8").replace("= BIDDING, SPADES", "= BIDDING, 1"), encoding="utf-8")
    assert python(program, **places) == "1 0"
