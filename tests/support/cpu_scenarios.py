"""Launches on the CPU with the installed Triton and NumPy. test_run_on_cpu.py runs each release.

It is a script, since the older releases' environments have no pytest. It works in the current
folder, and prints the name of each scenario that passes.
"""

import contextlib
import ctypes
import io
import json
import re
from pathlib import Path

import absent_gpu
import numpy as np
import triton
import triton.language as tl
from racy_kernels import increment, tuned
from triton.tools.tensor_descriptor import TensorDescriptor

from warploom.interpreter.launch import Kernel
from warploom.tools import api, progress
from warploom.tools.interpreting import read_launch
from warploom.tools.patching import Patches
from warploom.tools.triton_hook import LaunchError, dumping, launches, on_cpu, rewriting

SCENARIOS = []
scenario = SCENARIOS.append


@triton.jit
def triple(x, out, n, step):
    i = tl.program_id(0) * step + tl.arange(0, 128)
    tl.store(out + i, tl.load(x + i, i < n) * 3, i < n)


@triton.jit
def count_to(out, n):
    total = 0
    for i in range(n):
        total ^= i
    tl.store(out, total)


@triton.jit
def square(tiles, out, SIZE: tl.constexpr):
    tile, i = tiles.load([0, 0]), tl.arange(0, SIZE)
    tl.store(out + i[:, None] * SIZE + i, tl.dot(tile, tile))


def tripled(programs=2, n=208, step=128):
    x = np.arange(208, dtype=np.float32)
    triple[(programs,)](x, out := np.zeros_like(x), n, step)
    return out


def fault_of(launch):
    try:
        launch()
    except LaunchError as error:
        return error
    raise AssertionError("it did not fail")


@scenario
def a_fault_names_its_line_and_the_next_launch_runs():
    with on_cpu():
        fault = fault_of(lambda: tripled(n=224))
        assert np.array_equal(tripled(), np.arange(208) * 3)
    assert fault.kind == "out-of-bounds"
    assert "reads element 208 of 'x'" in str(fault) and "in program (1, 0, 0)" in str(fault)
    assert "tl.load(x + i, i < n)" in str(fault) and "note: launched from here" in str(fault)


@triton.jit
def second(x, out, stride):
    tl.store(out, tl.load(x + stride))


@scenario
def an_array_may_run_backwards():
    with on_cpu():
        second[(1,)](np.float32([7, 8])[::-1], out := np.zeros(1, np.float32), -1)
    assert out == 7


@triton.jit
def flipped(x, out, n, first):
    i = tl.arange(0, 8)
    tl.store(out + i, tl.flip(tl.load(x + i, i < n), 0), i >= first)


@scenario
def a_flip_moves_undefined_lanes_and_spoils_no_others():
    x, out = np.float32([1, 2, 3]), np.zeros(8, np.float32)
    with on_cpu():
        flipped[(1,)](x, out, 3, 5)
        assert out[5:].tolist() == [3, 2, 1]
        assert fault_of(lambda: flipped[(1,)](x, out, 3, 4)).kind == "undefined"


@scenario
def a_race_is_found_only_with_checks():
    x = np.ones(208, np.float32)
    with on_cpu():
        assert fault_of(lambda: triple[(2,)](x, x, 208, 64)).kind == "race"
    with on_cpu(checks=False):
        triple[(2,)](x, x, 208, 64)


@scenario
def a_long_loop_shows_progress_and_meets_the_budget():
    with Patches() as patches, contextlib.redirect_stderr(io.StringIO()) as shown:
        patches.set(progress, "_FIRST_AFTER", 0)
        with on_cpu(budget=1000):
            fault = fault_of(lambda: count_to[(1,)](np.zeros(1, np.int32), 10**9))
    assert fault.kind == "budget"
    assert shown.getvalue().startswith("warploom: running 'count_to': 0% after ")


@scenario
def passes_run_first():
    Path("plugin.py").write_text(
        "from xdsl.passes import ModulePass\n"
        "class Mute(ModulePass):\n"
        "    name = 'mute'\n"
        "    def apply(self, ctx, op):\n"
        "        store = next(each for each in op.walk() if each.name == 'tt.store')\n"
        "        store.parent.erase_op(store)\n"
    )
    with on_cpu():
        with rewriting("mute", load="plugin.py"):
            assert not tripled().any()
        assert tripled().any()


@scenario
def each_arch_has_its_own_mma_and_takes_a_descriptor():
    for arch, mma in {80: "tt.dot", 90: "warp_group_dot", 100: "tc_gen5_mma"}.items():
        x = (np.arange(64 * 64).reshape(64, 64) % 7).astype(np.float16)
        base = x.view(type("Tensor", (np.ndarray,), {"data_ptr": lambda x: x.ctypes.data}))
        tiles, out = TensorDescriptor(base, [64, 64], [64, 1], [64, 64]), np.zeros((64, 64), "f")
        with on_cpu(arch), dumping(f"sm{arch}"):
            assert mma in square[(1,)](tiles, out, 64).asm["ttgir"]
        assert np.array_equal(out, x.astype("f") @ x.astype("f"))
        path = Path(f"sm{arch}/square.ttgir")
        kernel = Kernel(api.parse(path.read_text()))
        assert read_launch(f"sm{arch}/square.launch.json", kernel, str(path)).grid == (1, 1, 1)


@scenario
def the_autotuner_takes_the_first_configuration_that_fits():
    @triton.autotune([triton.Config({"SIZE": size}) for size in (1, 2, 4)], key=[])
    @triton.jit
    def fill(out, SIZE: tl.constexpr):
        tl.static_assert(SIZE > 1)
        tl.store(out, tl.load(out) + SIZE)

    with on_cpu() as hook:
        fill[(1,)](out := np.zeros(1, np.int32))
    assert (out[0], len(hook.kernels)) == (2, 1)


def left_out(launch):
    with contextlib.redirect_stderr(io.StringIO()) as shown:
        launch()
    return re.findall(r"leaves out the configuration \w+: (\d+)", shown.getvalue())


@scenario
def the_autotuner_names_and_leaves_out_what_races_and_undoes_its_trials():
    def launch(*steps):
        x = np.zeros(256, np.int32)
        tuned(increment, "STEP", steps, cache_results=True)[(2,)](x)
        assert (x == 1).all()

    with on_cpu() as hook:
        for _ in range(2):
            assert left_out(lambda: launch(32, 128, 64)) == ["32"]
        with rewriting(check=True):
            assert left_out(lambda: launch(32, 128, 64)) == ["32", "64"]
        assert hook.failures == []
        fault = fault_of(lambda: left_out(lambda: launch(32, 64)))
        assert "STEP: 32" in str(fault) and "every configuration" in str(fault)
        fault = fault_of(lambda: launch(256, 128))
        assert fault.kind == "out-of-bounds" and "STEP: 256" in str(fault)
        assert len(hook.failures) == 2


@scenario
def the_autotuner_restores_arrays_and_writes_to_no_input():
    @triton.jit
    def accumulate(x, out, UNUSED: tl.constexpr):
        tl.store(out, tl.load(out) + tl.load(x))

    np.ones(1, np.int32).tofile("weights")
    mapped = np.memmap("weights", np.int32, "r")
    # As PyTorch takes it: with no note that it is read-only.
    x = np.ctypeslib.as_array(mapped.ctypes.data_as(ctypes.POINTER(ctypes.c_int32)), (1,))
    with on_cpu():
        tuned(accumulate, "UNUSED", [1, 2], restore_value=["out"])[(1,)](x, out := x.copy())
    assert out[0] == 2


@scenario
def a_dump_has_the_first_launch_and_the_one_that_failed():
    with on_cpu(), dumping("dumps"):
        tripled()
        tripled(programs=3)
        fault_of(lambda: tripled(n=224))
    kept = [json.loads(Path(f"dumps/triple{n}.launch.json").read_text()) for n in ("", ".2")]
    assert [(each["version"], each["grid"], each["args"][2]) for each in kept] == [
        (1, [2, 1, 1], 208),
        (1, [2, 1, 1], 224),
    ]
    assert len(list(Path("dumps").iterdir())) == 4


@scenario
def a_watcher_sees_each_launch():
    seen = []
    with on_cpu(), Patches() as patches:
        launches.watch(patches, lambda launch, proceed: seen.append(launch))
        assert not tripled().any()
    assert [(each.name, each.grid, each.arguments()[2:]) for each in seen] == [
        ("triple", (2, 1, 1), [208, 128])
    ]


@scenario
def a_gpu_gets_no_kernel_that_was_compiled_for_the_cpu():
    def compiled():
        return count_to.warmup(triton.MockTensor(tl.int32), 5, grid=(1,))

    absent_gpu.install()
    with on_cpu():
        assert "ptx" not in compiled().asm
    assert compiled().asm["cubin"].startswith(b"\x7fELF")
    with rewriting():
        assert compiled().asm["cubin"].startswith(b"\x7fELF")
    with on_cpu():
        assert "ptx" not in compiled().asm


if __name__ == "__main__":
    for each in SCENARIOS:
        each()
        print("passed:", each.__name__)
