"""Behaviour that shows only in a process of its own."""

import copy
import multiprocessing
import os
import shutil
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import pytest

import trickgym
from helpers import GAMES, python, transcript


def test_playing_a_trained_policy_never_imports_torch():
    code = """
        import sys, trickgym
        trickgym.evaluate("okinawa_pots", "champion", "rule", deals=4)
        print("torch" in sys.modules)
    """
    assert python(code) == "False"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system has no fork")
def test_stepping_leaves_torchs_threads_alone_and_survives_a_fork():
    code = """
        import os, torch, trickgym
        torch.set_num_threads(3)
        batch = trickgym.make_batch("okinawa", 64, seed=0, threads=2)
        out = batch.step(batch.reset().action_mask.argmax(axis=1))
        if (child := os.fork()) == 0:
            batch.step(out.action_mask.argmax(axis=1))
            os._exit(7)
        print(torch.get_num_threads(), os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    """
    assert python(code) == "3 7"


@pytest.fixture
def install(tmp_path):
    """A copy of the package, with no compiled code."""
    shutil.copytree(Path(trickgym.__file__).parent, tmp_path / "trickgym", ignore=shutil.ignore_patterns("__pycache__"))
    return tmp_path


POTS = """
    import trickgym
    env = trickgym.make("okinawa_pots", players=2)
    print(trickgym.__file__, env.table.state.pots[0])
"""


def test_an_install_with_nowhere_to_write_works(install):
    # Files stand where the cache folders would go, which stops even root.
    for folder in [path.parent for path in install.rglob("__init__.py")]:
        (folder / "__pycache__").touch()
    (install / "home").touch()
    home = str(install / "home")
    output = python(POTS, PYTHONPATH=str(install), HOME=home, XDG_CACHE_HOME=home, NUMBA_CACHE_DIR="")
    assert output == f"{install / 'trickgym' / '__init__.py'} 2"


@pytest.mark.slow
def test_an_edit_to_another_file_is_never_hidden_by_the_cache(install):
    assert python(POTS, PYTHONPATH=str(install), NUMBA_CACHE_DIR="").endswith(" 2")
    assert list(install.rglob("*.nbc"))
    rules = install / "trickgym/games/okinawa_pots/rules.py"
    rules.write_text(rules.read_text().replace("return 1 if state.deals == 0", "return 10 if state.deals == 0"))
    assert python(POTS, PYTHONPATH=str(install), NUMBA_CACHE_DIR="").endswith(" 20")


def test_a_missing_extra_is_named():
    code = """
        import sys
        sys.modules["torch"] = None
        sys.stderr = sys.stdout
        from trickgym_app.cli import main
        print(main(["train", "okinawa"]))
    """
    assert python(code).splitlines() == [
        'trickgym: this needs the package torch; install the "train" extra, '
        'with pip install ".[train]" in trickgym\'s folder',
        "2",
    ]


@pytest.mark.slow
def test_two_processes_may_compile_at_the_same_time(tmp_path):
    with ThreadPoolExecutor(2) as pool:
        outputs = list(pool.map(lambda _: python(POTS, NUMBA_CACHE_DIR=str(tmp_path)), range(2)))
    assert list(tmp_path.rglob("*.nbc"))
    assert [output[-2:] for output in [*outputs, python(POTS, NUMBA_CACHE_DIR=str(tmp_path))]] == [" 2"] * 3


@pytest.mark.parametrize("method", ["threads", *multiprocessing.get_all_start_methods()[:2]])
def test_games_continue_alike_in_threads_and_in_other_processes(method):
    envs = [trickgym.make(name, max_deals=2) for name in GAMES]
    for env in envs:
        env.reset(seed=1)
    expected = [transcript(copy.deepcopy(env)) for env in envs]
    with (
        ThreadPoolExecutor(3)
        if method == "threads"
        else ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool
    ):
        assert list(pool.map(transcript, envs)) == expected
