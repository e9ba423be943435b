"""The games on a GPU, held to the CPU engine step for step. These tests are skipped on a machine that has none."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

import trickgym
from devices import assert_equal, assert_same_steps
from helpers import ALL_SETTINGS, as_params
from trickgym_training import TensorBatch

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")

TABLES = 333  # several blocks of threads, of which the last is not full


def pair(**options):
    ours = TensorBatch("okinawa", TABLES, seed=1, device="cuda", max_deals=1, **options)
    theirs = trickgym.make_batch("okinawa", TABLES, seed=1, max_deals=1, **options)
    return ours, ours.reset(), theirs, theirs.reset()


def first_legal(out):
    return out.action_mask.argmax(1)


def play(batch, out, steps):
    for _ in range(steps):
        out = batch.step(first_legal(out))
    return out


@pytest.mark.parametrize("name", trickgym.GAMES)
@pytest.mark.parametrize("options", [{}, {"history": True, "skip_forced": True}, {"autoreset": False, "reward": "win"}])
def test_every_game_gives_the_steps_of_the_cpu(name, options):
    assert assert_same_steps(name, TABLES, 200, "cuda", max_deals=2, **options) >= TABLES


@pytest.mark.parametrize(("name", "options"), as_params(ALL_SETTINGS))
def test_every_option_gives_the_steps_of_the_cpu(name, options):
    assert assert_same_steps(name, 70, 200, "cuda", max_deals=3, reward="raw", **options) >= 70


def test_forks_chosen_tables_and_worlds():
    ours, _, theirs, out = pair(history=True)
    rows, worlds = torch.tensor([7, 0, 7], device="cuda"), theirs.game.sample_worlds(out.observation, 2, seed=0)
    for fork, twin in [
        (ours.take(rows), theirs.take(rows)),
        (ours.copy(), theirs.copy()),
        (TensorBatch.from_batch(worlds, "cuda"), worlds),
    ]:
        assert_equal(play(fork, fork.observe(), 70), play(twin, twin.observe(), 70))
    assert_equal(ours.step([52, 52], tables=[1, 4]), theirs.step([52, 52], tables=[1, 4]))
    assert_equal(ours.reset(9, {"dealer": 1}, tables=[0, 4]), theirs.reset(9, {"dealer": 1}, tables=[0, 4]))
    assert_equal([ours.observe_seats([1, 2], [0, 3])], [theirs.observe_seats([1, 2], [0, 3])])


def test_a_step_waits_for_nothing():
    ours, out, theirs, expected = pair()
    out = play(ours, out, 1)
    torch.cuda.set_sync_debug_mode("error")
    try:
        out = play(ours, out, 69)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert_equal(out, play(theirs, expected, 70))


def test_a_step_can_be_replayed_as_a_graph():
    ours, out, theirs, expected = pair(reuse_buffers=True)
    play(ours, out, 1)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        play(ours, out, 1)
    for _ in range(69):
        graph.replay()
    assert_equal(out, play(theirs, expected, 70))


def test_another_thread_and_stream_can_step():
    ours, out, theirs, expected = pair()

    def work():
        with torch.cuda.stream(torch.cuda.Stream()):
            return play(ours, out, 70)

    ours.check()
    with ThreadPoolExecutor(1) as pool:
        last = pool.submit(work).result()
    ours.check()
    assert_equal(last, play(theirs, expected, 70))


@pytest.mark.parametrize("wrong", [0, -1, 10**12])
def test_an_illegal_action_names_its_table_and_moves_none(wrong):
    ours, out, theirs, expected = pair()
    out, expected = play(ours, out, 1), play(theirs, expected, 1)
    actions = first_legal(out)
    actions[200] = wrong
    with pytest.raises(trickgym.IllegalActionError, match="at table 200 was illegal"):
        play(ours, ours.step(actions), 3)
        ours.check()
    assert_equal(play(ours, out, 70), play(theirs, expected, 70))


def test_a_rule_that_raises_is_not_lost():
    ours, out, _, _ = pair()
    ours.states["moves"][100] = ours.game.most_moves
    with pytest.raises(ValueError, match="more moves than its rules allow"):
        play(ours, out, 1)
        ours.check()
