"""Compiling a row kernel to PTX, the assembly language that NVIDIA's driver takes. It needs no GPU.

Numba compiles the kernel's function to LLVM's intermediate code, as it does a helper, so that its loops are not widened
to the host's vectors: those of AVX-512 would overflow a thread's registers. That code is joined to an entry point which
gives each thread one row, and LLVM optimises and emits the whole for the GPU.
"""

import re
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import Any

import numba
from llvmlite import binding as llvm
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.errors import NumbaError

from trickgym.engine.fingerprint import fingerprint
from trickgym.engine.jit import INLINED_OPTIONS, Compilable, RowKernel
from trickgym.support.errors import TrickgymError, require
from trickgym_training.device.arguments import Argument, numba_type

ENTRY = "run_rows"
TRIPLE = "nvptx64-nvidia-cuda"
OLDEST_GPU, PTX_VERSION = "sm_70", "+ptx70"  # the driver translates PTX for any later GPU

# The report of an exception, in words: the row, the size of Numba's pickle of the exception, and that pickle.
REPORT_ROW, REPORT_SIZE, REPORT_PICKLE, REPORT_WORDS = 0, 1, 2, 2_048

# LLVM's functions of floats that PTX has instructions for. The others come from NVIDIA's libdevice.
INSTRUCTIONS = {"fabs", "copysign", "sqrt", "fma", "fmuladd", "minnum", "maxnum", "minimum", "maximum"}
INSTRUCTIONS |= {"floor", "ceil", "trunc", "rint", "nearbyint", "round", "roundeven"}

INT32, INT64 = ir.IntType(32), ir.IntType(64)


def compile_kernel(kernel: RowKernel, game: Compilable | None, *arguments: Argument) -> str:
    """The PTX of `kernel` for arguments like these, which may be on any device. It is cached on disk."""
    signature = tuple(map(numba_type, arguments))
    key = ("ptx", signature, _own_fingerprint(), llvm.llvm_version_info)
    return kernel.cached(game, key, lambda: _compile(kernel, game, signature))


@cache
def _own_fingerprint() -> str:
    return fingerprint(_compile)


def _compile(kernel: RowKernel, game: Compilable | None, signature: Sequence[types.Type]) -> str:
    refusal = f"{game.name if game else kernel.function.__name__} cannot be compiled for a GPU"
    one_row = numba.njit(**INLINED_OPTIONS, no_cpython_wrapper=True)(kernel.function)
    try:
        one_row.compile((types.int64, *signature))
    except NumbaError as error:
        raise TrickgymError(f"{refusal}: {error}") from error
    (result,) = one_row.overloads.values()
    if result.library.has_dynamic_globals:
        raise TrickgymError(f"{refusal}: it uses an address on the host, as for a global array of over a megabyte")
    module = _parse(str(_entry_point(result)))
    module.link_in(_parse(result.library.get_llvm_str()))
    _optimise(module)
    _link_maths(module)
    if needs := _host_symbols(module):
        raise TrickgymError(
            f"{refusal}: it needs {', '.join(needs)} from the host. "
            "Code for a GPU cannot print, allocate arrays, use NumPy's random numbers, or call Python or C"
        )
    # LLVM may read a constant in wider words than the alignment that it declares, and a GPU faults on that.
    code = re.sub(r"\.global \.align [1248] ", ".global .align 16 ", _machine().emit_assembly(module))
    # The last such word may reach past the constant's end, so that is padded.
    return re.sub(r"(?m)^(\.global .* \.b8 \S+\[)(\d+)", lambda own: f"{own[1]}{-(-int(own[2]) // 16) * 16}", code)


def _entry_point(result: Any) -> ir.Module:
    """`run_rows(rows, halted, report, *words)`, where the words are those that `arguments.words` gives.

    The first row that raises an exception sets `halted` and writes `report`. While that is set, no row starts.
    """
    context, kinds, module = result.target_context, result.signature.args, ir.Module()
    parameters = [INT64, INT32.as_pointer(), INT64.as_pointer()]
    for kind in kinds[1:]:
        if isinstance(kind, types.Array):
            parameters += [context.get_data_type(kind.dtype).as_pointer(), *[INT64] * kind.ndim]
        else:
            parameters.append(ir.DoubleType() if kind == types.float64 else INT64)
    entry = ir.Function(module, ir.FunctionType(ir.VoidType(), parameters), ENTRY)
    entry.calling_convention = "ptx_kernel"
    builder = ir.IRBuilder(entry.append_basic_block())
    rows, halted, report, *words = entry.args

    row = builder.add(builder.mul(_register(builder, "ctaid"), _register(builder, "ntid")), _register(builder, "tid"))
    is_running = cgutils.is_null(builder, builder.load(halted))
    with builder.if_then(builder.and_(builder.icmp_signed("<", row, rows), is_running)):
        values = [row, *(_take_value(context, builder, kind, words) for kind in kinds[1:])]
        one_row = context.declare_function(module, result.fndesc)
        status, _ = context.call_conv.call_function(builder, one_row, result.signature.return_type, kinds, values)
        with builder.if_then(status.is_error, likely=False):
            was_halted = builder.atomic_rmw("xchg", halted, INT32(1), "monotonic")
            with builder.if_then(cgutils.is_null(builder, was_halted)):
                _write_report(builder, report, row, builder.load(status.excinfoptr))
    builder.ret_void()
    return module


def _register(builder: ir.IRBuilder, name: str) -> ir.Value:
    read = ir.Function(builder.module, ir.FunctionType(INT32, []), f"llvm.nvvm.read.ptx.sreg.{name}.x")
    return builder.zext(builder.call(read, []), INT64)


def _take_value(context: Any, builder: ir.IRBuilder, kind: types.Type, words: list[ir.Value]) -> ir.Value:
    """Make the next argument from the first of `words`, and remove those."""
    first = words.pop(0)
    if kind == types.none:
        return context.get_dummy_value()
    if not isinstance(kind, types.Array):
        return cgutils.is_not_null(builder, first) if kind == types.boolean else first
    shape = [words.pop(0) for _ in range(kind.ndim)]
    strides = [INT64(context.get_abi_sizeof(context.get_data_type(kind.dtype)))]
    for size in reversed(shape):
        strides.insert(0, builder.mul(size, strides[0]))
    array = context.make_array(kind)(context, builder)
    context.populate_array(array, data=first, shape=shape, strides=strides[1:], itemsize=strides[-1], meminfo=None)
    return array._getvalue()


def _write_report(builder: ir.IRBuilder, report: ir.Value, row: ir.Value, exception: ir.Value) -> None:
    pickled, size = builder.extract_value(exception, 0), builder.zext(builder.extract_value(exception, 1), INT64)
    room = INT64(8 * (REPORT_WORDS - REPORT_PICKLE))
    size = builder.select(builder.icmp_unsigned("<", size, room), size, room)
    cgutils.memcpy(builder, builder.bitcast(builder.gep(report, [INT64(REPORT_PICKLE)]), pickled.type), pickled, size)
    builder.store(row, builder.gep(report, [INT64(REPORT_ROW)]))
    builder.store(size, builder.gep(report, [INT64(REPORT_SIZE)]))


@cache
def _machine() -> Any:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    return llvm.Target.from_triple(TRIPLE).create_target_machine(cpu=OLDEST_GPU, features=PTX_VERSION, opt=3)


def _for_gpu(module: Any) -> Any:
    module.triple, module.data_layout = TRIPLE, str(_machine().target_data)
    return module


def _parse(code: str) -> Any:
    return _for_gpu(llvm.parse_assembly(re.sub(r'"target-(cpu|features)"="[^"]*"', "", code)))


def _optimise(module: Any) -> None:
    """Everything but the entry point is made private, so that it is inlined or dropped."""
    for value in (*module.functions, *module.global_variables):
        if not value.is_declaration and value.name != ENTRY and not value.name.startswith("llvm."):
            value.linkage = "internal"
    module.verify()
    passes = llvm.create_pass_builder(_machine(), llvm.create_pipeline_tuning_options(speed_level=2))
    passes.getModulePassManager().run(module, passes)


def _link_maths(module: Any) -> None:
    """Give the module libdevice's version of each function of floats that it calls, such as `pow` and `log`."""
    wrappers = ir.Module()
    for function in [function for function in module.functions if function.is_declaration]:
        kind = function.global_value_type.as_ir(wrappers.context)
        if name := _name_in_libdevice(function.name, kind):
            function.name = f"lane_by_lane.{function.name}"
            _call_lane_by_lane(ir.Function(wrappers, kind, function.name), name)
    if wrappers.functions:
        module.link_in(_parse(str(wrappers)))
        module.link_in(_libdevice())
        _optimise(module)


def _name_in_libdevice(name: str, kind: ir.FunctionType) -> str | None:
    if found := re.fullmatch(r"llvm\.(\w+)\.(?:v\d+)?(f32|f64)(?:\.\w*i32)?", name):
        suffix = "f" if found[2] == "f32" else ""
        return None if found[1] in INSTRUCTIONS else f"__nv_{found[1]}{suffix}"
    is_from_c = not name.startswith("llvm.") and isinstance(kind.return_type, ir.FloatType | ir.DoubleType)
    return f"__nv_{name}" if is_from_c else None


def _call_lane_by_lane(wrapper: ir.Function, name: str) -> None:
    """The host's optimiser may have made a call for a whole vector, and libdevice takes single numbers."""
    builder, result = ir.IRBuilder(wrapper.append_basic_block()), wrapper.return_value.type

    def call(values: Sequence[ir.Value]) -> ir.Value:
        kind = ir.FunctionType(getattr(result, "element", result), [value.type for value in values])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)

    if not isinstance(result, ir.VectorType):
        builder.ret(call(wrapper.args))
        return
    lanes = result(None)
    for lane in map(INT32, range(result.count)):
        values = [builder.extract_element(v, lane) if isinstance(v.type, ir.VectorType) else v for v in wrapper.args]
        lanes = builder.insert_element(lanes, call(values), lane)
    builder.ret(lanes)


def _libdevice() -> Any:
    require("cuda", "nvidia", "nvidia.cuda_nvcc")
    return _for_gpu(llvm.parse_bitcode((files("nvidia.cuda_nvcc") / "nvvm/libdevice/libdevice.10.bc").read_bytes()))


def _host_symbols(module: Any) -> list[str]:
    """What is left that only the host has. LLVM would end the process on some of these, and not raise an error."""
    names = []
    for value in (*module.functions, *module.global_variables):
        is_portable = value.name.startswith("llvm.") and not re.search(r"\.(x86|aarch64|vscale|nxv\w+)\b", value.name)
        if value.is_declaration and not is_portable:
            names.append(value.name.removeprefix("__nv_"))
    return names
