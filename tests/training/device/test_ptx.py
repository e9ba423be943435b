"""The code for a GPU, with none at hand: it is assembled, and it is run by a stand-in for the driver."""

import math
import re
import sys

import numba
import numpy as np
import pytest
import torch
from llvmlite import binding as llvm
from numba.core.codegen import CPUCodeLibrary

import trickgym
from devices import assemble, assert_equal, assert_same_steps, simulated_gpu
from helpers import ALL_SETTINGS, as_params
from trickgym.engine.jit import RowKernel
from trickgym_training import TensorBatch
from trickgym_training.device import ptx
from trickgym_training.device.launch import check, launch

pytestmark = pytest.mark.skipif(sys.platform == "darwin", reason="NVIDIA has no tools for macOS")

TOO_LARGE = np.arange(200_000)
ARM = "aarch64-unknown-linux-gnu"


@RowKernel
def mix(row, cube, scale, offset, negate, flags, out):
    value = cube[row, 1, 2] * scale + offset
    out[row, -1], flags[row] = -value if negate else value, cube.shape[1] == 4


@RowKernel
def maths(row, inputs, outputs):
    for column in range(inputs.shape[1]):
        value = inputs[row, column]
        outputs[row, column] = math.exp(value) + math.log(value) + value**value + math.log1p(value)


@RowKernel
def mark_unless_negative(row, numbers, marks):
    if numbers[row] < 0:
        raise KeyError("row {row} is negative")
    marks[row] += 1


@RowKernel
def prints(row, numbers):
    print(numbers[row])


@RowKernel
def allocates(row, numbers):
    numbers[row] = np.zeros(row + 1).sum()


@RowKernel
def draws(row, numbers):
    numbers[row] = np.random.random()  # noqa: NPY002


@RowKernel
def looks_up(row, numbers):
    numbers[row] = TOO_LARGE[row]


@pytest.mark.parametrize(
    "name",
    [
        *("okinawa", "kuhn", "leduc"),
        *(pytest.param(name, marks=pytest.mark.slow) for name in ("chamberlain", "okinawa_pots", "spades")),
        *(pytest.param(name, marks=pytest.mark.slow) for name in ("hearts", "euchre", "oh_hell")),
    ],
)
def test_every_game_assembles_and_its_ptx_gives_the_steps_of_the_cpu(name, tmp_path):
    with simulated_gpu() as driver:
        assert assert_same_steps(name, 1, 60, max_deals=1, history=True, skip_forced=True) >= 1
    assert len(driver.loaded) == 6
    for code in driver.loaded:
        assert " 0 bytes spill stores" in assemble(code, tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "options"), as_params(ALL_SETTINGS))
def test_the_ptx_gives_the_steps_of_the_cpu_under_every_option(name, options):
    with simulated_gpu():
        assert assert_same_steps(name, 1, 140, max_deals=2, reward="win", **options) >= 1


def test_every_kind_of_argument_reaches_every_row_of_several_blocks():
    cube, out = torch.arange(70 * 4 * 3, dtype=torch.int16).view(70, 4, 3), torch.zeros(70, 2)
    flags = torch.zeros(70, dtype=torch.bool)
    with simulated_gpu():
        launch(mix, None, 0, cube, 0.5, 2**40, False, flags, out)
        launch(mix, None, 69, cube, 0.5, -3, True, flags, out)
    assert torch.equal(out[:69, 1], 3 - 0.5 * cube[:69, 1, 2])
    assert not out[69].any()
    assert flags.tolist() == [True] * 69 + [False]


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_maths_comes_from_libdevice(dtype, tmp_path):
    inputs = torch.linspace(0.1, 3, 38, dtype=dtype).view(2, 19)
    outputs = torch.zeros_like(inputs)
    with simulated_gpu() as driver:
        launch(maths, None, 2, inputs, outputs)
    torch.testing.assert_close(outputs, inputs.exp() + inputs.log() + inputs**inputs + inputs.log1p())
    assemble(driver.loaded[0], tmp_path)


@pytest.mark.skipif(llvm.llvm_version_info < (20,), reason="this LLVM leaves the stand-in's loop as it is")
def test_code_that_was_optimised_for_an_arm_host_with_sve_assembles(monkeypatch, tmp_path):
    """LLVM's own vectoriser, aimed at an Arm processor with wide vectors, stands in for the host's.

    The host's optimiser still sees the functions that come with Numba, such as an array's `sum`.
    """
    llvm.initialize_all_targets()
    machine = llvm.Target.from_triple(ARM).create_target_machine(cpu="neoverse-v1", opt=3)
    unvectorised, codes = CPUCodeLibrary.get_llvm_str, []

    def on_arm(library):
        of_the_host = r'"target-(cpu|features)"="[^"]*"|available_externally'
        module = llvm.parse_assembly(re.sub(of_the_host, "", unvectorised(library)))
        module.triple, module.data_layout = ARM, str(machine.target_data)
        passes = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=3))
        passes.getModulePassManager().run(module, passes)
        codes.append(str(module))
        return codes[-1]

    def halve(row, numbers):
        for column in range(numbers.shape[1]):
            numbers[row, column] /= 2

    monkeypatch.setattr(numba.config, "LOOP_VECTORIZE", 0)
    monkeypatch.setattr(CPUCodeLibrary, "get_llvm_str", on_arm)
    monkeypatch.setattr(RowKernel, "cached", lambda kernel, game, key, make: make())
    assemble(ptx.compile_kernel(RowKernel(halve), None, torch.zeros(1, 1)), tmp_path)
    assert " x float>" in codes[-1]


def test_an_exception_halts_the_device_until_it_is_raised():
    numbers, marks = torch.tensor([0, 0, -1, 0]), torch.zeros(4, dtype=torch.int64)
    with simulated_gpu():
        for notice in (
            lambda: check(marks.device),
            lambda: launch(mark_unless_negative, None, 4, numbers.abs(), marks),
        ):
            launch(mark_unless_negative, None, 4, numbers, marks)
            with pytest.raises(KeyError, match="row 2 is negative"):
                notice()
        assert marks.tolist() == [0, 0, 0, 2]  # the stand-in runs the last row first
        launch(mark_unless_negative, None, 4, numbers.abs(), marks)
        check(marks.device)
    assert marks.tolist() == [1, 1, 1, 3]


def test_an_illegal_action_moves_no_table_though_the_host_hears_of_it_late(monkeypatch):
    with simulated_gpu():
        batch = TensorBatch("okinawa", 3, seed=0)
        batch.reset()
        first, before = batch.step([52] * 3), batch.states.bytes.clone()
        with monkeypatch.context() as unheard:
            unheard.setattr(torch.cuda, "is_current_stream_capturing", lambda: True)
            late = [batch.step([52, 10**12, 52]), batch.step([52] * 3)]
        with pytest.raises(trickgym.IllegalActionError, match="at table 1 was illegal"):
            batch.check()
        assert torch.equal(batch.states.bytes, before)
        assert_equal(late[1], [tensor.numpy() for tensor in first])
        with pytest.raises(trickgym.IllegalActionError, match="at table 2; legal actions"):
            batch.step([52, 10**12], tables=[1, 2])
        assert torch.equal(batch.states.bytes, before)
        assert not torch.equal(batch.step([52] * 3).player, first.player)


def test_a_rule_that_raises_is_not_lost():
    with simulated_gpu():
        batch = TensorBatch("okinawa", 2, seed=0)
        batch.reset()
        batch.states["moves"][1] = batch.game.most_moves
        batch.step([52, 52])
        with pytest.raises(ValueError, match="more moves than its rules allow") as raised:
            batch.check()
    assert "Row 1 " in raised.value.__notes__[0]


@pytest.mark.parametrize(
    ("kernel", "cause"),
    [(prints, "numba_gil_ensure"), (allocates, "zeros"), (draws, "numba_get_np_random_state"), (looks_up, "address")],
)
def test_what_only_the_host_can_do_is_refused_with_the_cause(kernel, cause):
    with pytest.raises(trickgym.TrickgymError, match=f"(?s)cannot be compiled for a GPU.*{cause}"):
        ptx.compile_kernel(kernel, None, torch.zeros(1))


def test_failures_of_the_driver_and_misuse_are_named(monkeypatch):
    numbers = torch.zeros(1, dtype=torch.int64)
    with simulated_gpu() as driver:
        with pytest.raises(trickgym.TrickgymError, match="threads are for the CPU"):
            TensorBatch("okinawa", 2, threads=2)
        with pytest.raises(ValueError, match="cannot take a tensor on meta"):
            launch(mark_unless_negative, None, 1, numbers, numbers.to("meta"))
        driver.refuses = True
        with pytest.raises(RuntimeError, match=r"cuModuleLoadData failed .* error 218: bad PTX"):
            launch(mark_unless_negative, None, 1, numbers, numbers)
        with monkeypatch.context() as capturing:
            capturing.setattr(torch.cuda, "is_current_stream_capturing", lambda: True)
            with pytest.raises(trickgym.TrickgymError, match="run the step once before"):
                launch(mark_unless_negative, None, 1, numbers, numbers)


def test_ptx_is_compiled_once_for_each_signature(monkeypatch):
    codes = [ptx.compile_kernel(mark_unless_negative, None, *[torch.zeros(1, dtype=kind)] * 2) for kind in (int, float)]
    monkeypatch.setattr(ptx, "_compile", None)
    assert ptx.compile_kernel(mark_unless_negative, None, *[torch.zeros(9, dtype=int)] * 2) == codes[0] != codes[1]
