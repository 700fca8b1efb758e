"""The hook's behaviour with the installed Triton. test_triton_hook.py runs it under each release.

It is a script, since the older releases' environments have no pytest. It works in the current
folder, and prints the name of each scenario that passes.
"""

import contextlib
import io
import os
import re
import subprocess
import sys
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import absent_gpu
import kernel_sources
import racy_kernels
import triton
import triton.language as tl
from snippets import BROKEN_PASS

from warploom.tools.triton_hook import HookError, rewriting

PLUGIN = """
from xdsl.dialects.builtin import IntegerAttr, i32
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter
from warploom.dialects import arith, tt
from warploom.tools.api import remark

class Marker(ModulePass):
    name = "marker"
    def apply(self, ctx, op):
        for each in op.walk():
            if isinstance(each, arith.ConstantOp) and arith.constant_int(each.result) == 1111:
                each.value = IntegerAttr({marker}, i32)
                remark(each, "marked")
{broken}
class Unlaunchable(ModulePass):
    name = "unlaunchable"
    def apply(self, ctx, op):
        function = op.body.block.first_op
        function.body.block.insert_arg(i32, 0)
        types = function.body.block.arg_types
        function.function_type = function.function_type.from_lists(types, [])
        function.properties.pop("arg_attrs", None)

class Foreign(ModulePass):
    name = "foreign"
    def apply(self, ctx, op):
        block = op.body.block.first_op.body.block
        block.insert_op_before(ctx.get_op("test.op")(), block.last_op)

class Narrower(ModulePass):
    name = "narrower-swizzle"
    def apply(self, ctx, op):
        function = op.body.block.first_op
        argument = function.body.block.args[0]
        layout = argument.type.shared_layout.replace(swizzling_byte_width=32)
        Rewriter.replace_value_with_new_type(argument, argument.type.with_layout(layout))
        types = function.body.block.arg_types
        function.function_type = function.function_type.from_lists(types, [])
"""


def plugin(marker):
    path = Path(f"plugin_{threading.get_ident()}.py")
    path.write_text(PLUGIN.format(marker=marker, broken=BROKEN_PASS))
    return path


@triton.jit
def store_marker(out, SALT: tl.constexpr):
    tl.store(out + SALT, 1111)


@triton.jit
def take_descriptor(tiles):
    pass


def warm(salt):
    """Goes the way of a launch, through the JIT's own cache."""
    return store_marker.warmup(triton.MockTensor(tl.int32), salt, grid=(1,))


def marker_of(kernel):
    return next(marker for marker in range(1111, 9999, 1111) if f", {marker};" in kernel.asm["ptx"])


def failure_of(**settings):
    try:
        with rewriting(**settings):
            warm(99)
    except HookError as error:
        return str(error)
    raise AssertionError("it did not fail")


def stock_and_rewritten_kernels_stay_apart_in_memory_and_on_disk():
    for from_disk in (False, True):
        store_marker.device_caches.clear()
        assert marker_of(warm(0)) == 1111
        with rewriting("marker", load=plugin(2222)) as hook:
            assert marker_of(warm(0)) == 2222
            assert warm(0) is warm(0)
        assert [kernel.name for kernel in hook.kernels] == ([] if from_disk else ["store_marker"])
        assert marker_of(warm(0)) == 1111
        with rewriting("", load=plugin(2222)):
            assert marker_of(warm(0)) == 1111
    with rewriting("marker", load=plugin(2222)):
        assert marker_of(warm(1)) == 2222
    store_marker.device_caches.clear()
    assert marker_of(warm(1)) == 1111
    assert triton.knobs.runtime.add_stages_inspection_hook is None


def editing_a_plugin_recompiles():
    for marker in (2222, 3333):
        with rewriting("marker", load=plugin(marker)):
            assert marker_of(warm(0)) == marker


def gluon_kernels_pass_through_and_keep_their_cubin():
    stock = kernel_sources.compile_kernel("gluon_smem_views")
    with rewriting("marker", load=plugin(0)) as hook:
        rewritten = kernel_sources.compile_kernel("gluon_smem_views")
    assert "ttng.async_tma_copy_global_to_local" in hook.kernels[0].before
    assert rewritten.hash != stock.hash
    assert rewritten.asm["cubin"] == stock.asm["cubin"]


def a_ttgir_file_is_rewritten_too():
    Path("given.ttgir").write_text(warm(0).asm["ttgir"])
    with rewriting("marker", load=plugin(2222)):
        assert marker_of(triton.compile("given.ttgir")) == 2222


def the_launcher_follows_a_descriptors_new_type():
    source = triton.compiler.ASTSource(take_descriptor, {"tiles": "tensordesc<fp16[64,64]>"})
    assert triton.compile(source).metadata.tensordesc_meta[0]["swizzle"] == 3
    with rewriting("narrower-swizzle", load=plugin(0)):
        assert triton.compile(source).metadata.tensordesc_meta[0]["swizzle"] == 1


def a_pool_of_threads_follows_the_open_block():
    with rewriting("marker", load=plugin(2222)) as hook, ThreadPoolExecutor(4) as pool:
        assert [marker_of(kernel) for kernel in pool.map(warm, range(10, 16))] == [2222] * 6
    assert len(hook.kernels) == 6


def background_compiles_follow_the_open_block():
    with ThreadPoolExecutor(2) as pool, rewriting("marker", load=plugin(2222)):
        with triton.AsyncCompileMode(pool):
            warm(20)
        assert marker_of(warm(20)) == 2222
    assert marker_of(warm(20)) == 1111


def threads_with_blocks_of_their_own_do_not_mix():
    all_inside = threading.Barrier(3, timeout=60)

    def compile_with(marker):
        with rewriting("marker", load=plugin(marker)):
            all_inside.wait()
            return marker_of(warm(30))

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(compile_with, (2222, 3333, 4444))) == [2222, 3333, 4444]
    assert triton.knobs.runtime.add_stages_inspection_hook is None


def nested_blocks_and_an_earlier_hook_all_run():
    calls = []

    def earlier(*arguments):
        calls.append(len(arguments))
        return "earlier", "earlier"

    triton.knobs.runtime.add_stages_inspection_hook = earlier
    with rewriting("marker", load=plugin(2222)) as outer, rewriting() as inner:
        assert marker_of(warm(40)) == 2222
    assert triton.knobs.runtime.add_stages_inspection_hook is earlier
    triton.knobs.runtime.add_stages_inspection_hook = None
    assert calls.count(5) == 1
    assert "constant 1111" in outer.kernels[0].before and "constant 2222" in inner.kernels[0].before


def remarks_come_even_when_the_kernel_is_on_disk():
    for _ in range(2):
        store_marker.device_caches.clear()
        printed = io.StringIO()
        with (
            rewriting("marker", load=plugin(2222), remarks=True),
            contextlib.redirect_stderr(printed),
        ):
            warm(0)
        assert "remark: marked" in printed.getvalue()
    assert not triton.knobs.compilation.always_compile


def autotuners_keep_hooked_and_stock_timings_apart():
    def autotuner(cache_results):
        """The smaller SALT is the faster for stock kernels, and the slower for rewritten ones."""

        def timer(launch, quantiles):
            launch()
            timed.append(salt := launched[-1])
            return 3 * [salt if marker_of(warm(50)) == 1111 else -salt]

        kernel = triton.jit(store_marker.fn)
        kernel.run = lambda *arguments, SALT, **options: launched.append(SALT)
        configs = [triton.Config({"SALT": salt}) for salt in (1, 2)]
        return triton.autotune(configs, ["out"], do_bench=timer, cache_results=cache_results)(
            kernel
        )

    def choice_and_timings(tuned):
        timed.clear()
        tuned[(1,)](0)
        return launched[-1], len(timed)

    launched, timed = [], []
    with rewriting("marker", load=plugin(2222)):
        in_memory = autotuner(False)
    for count in (2, 0):
        for tuned in (lambda: in_memory, lambda: autotuner(True)):
            assert choice_and_timings(tuned()) == (1, count)
            with rewriting("marker", load=plugin(2222)):
                assert choice_and_timings(tuned()) == (2, count)


def the_autotuner_names_and_leaves_out_what_the_checker_refuses():
    def timer(launch, quantiles):
        launch()
        return 3 * [1.0]

    def autotuner(*missing):
        return racy_kernels.tuned(racy_kernels.waits, "MISSING", missing, do_bench=timer)

    with rewriting(check=True) as hook, contextlib.redirect_stderr(io.StringIO()) as printed:
        (kernel := autotuner(1, 0)).run(grid=(1,), warmup=True)
        assert kernel.best_config.kwargs == {"MISSING": 0}
        assert len(autotuner(0, 2).warmup(grid=(1,))) == 1
        assert hook.failures == []
        for missing in (1, 2):
            assert f"leaves out the configuration MISSING: {missing}," in printed.getvalue()
        with contextlib.suppress(HookError):
            autotuner(1, 2).run(grid=(1,), warmup=True)
        with contextlib.suppress(HookError):
            autotuner(2, 1).warmup(grid=(1,))
    assert [re.findall(r"configuration MISSING: (.)", each) for each in hook.failures] == [
        ["1"],
        ["2"],
    ]


def a_new_python_follows_the_block_that_started_it():
    def marker_in_child():
        program = (
            "import hook_scenarios as s; s.absent_gpu.install(); print(s.marker_of(s.warm(60)))"
        )
        environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
        return int(subprocess.check_output([sys.executable, "-c", program], env=environment))

    with rewriting("marker", load=plugin(2222)) as hook:
        assert marker_in_child() == 2222
    assert [kernel.name for kernel in hook.kernels] == ["store_marker"]
    assert marker_in_child() == 1111
    with rewriting(after={"sccp": "marker,symbol-dce"}, load=plugin(3333)):
        assert marker_in_child() == 3333


def a_failure_names_the_kernel_and_the_pass():
    message = failure_of(pipeline="marker,broken,marker", load=plugin(2222))
    assert message.startswith("kernel 'store_marker' failed in pass 'broken'"), message
    assert f"{plugin(2222)}:19:" in message
    assert "@store_marker" in Path(message.rpartition("kept in ")[2]).read_text()
    message = failure_of(pipeline="foreign", load=plugin(2222))
    assert "failed after the passes 'foreign':\nTriton refuses" in message, message
    message = failure_of(pipeline="unlaunchable", load=plugin(2222))
    assert "kernel 'store_marker' failed after the passes 'unlaunchable'" in message, message


def the_synced_stage_works_or_says_why_not():
    if kernel_sources.TRITON_RELEASE < (3, 9):
        assert "the synced stage needs Triton 3.9" in failure_of(synced="marker", load=plugin(0))
        return
    with rewriting(synced="marker", load=plugin(2222)) as hook:
        assert marker_of(warm(0)) == 2222
        rewritten = kernel_sources.compile_kernel("transpose")
    ttgir, synced = hook.kernels[-2:]
    assert (ttgir.stage, synced.stage) == ("ttgir", "synced")
    assert "ttg.barrier" in synced.before and "ttg.barrier" not in ttgir.before
    assert rewritten.asm["cubin"] == kernel_sources.compile_kernel("transpose").asm["cubin"]


def each_early_place_has_kernels_of_its_own():
    for settings, marker in (
        ({"at": {"ttir": "marker"}}, 2222),
        ({"at": {"ttir": ""}}, 1111),
        ({"after": {"triton-combine": "marker"}}, 2222),
        ({"after": {"triton-combine": "triton:cse"}}, 1111),
        ({"after": {"triton:canonicalize": "marker"}}, 2222),
    ):
        with rewriting(load=plugin(2222), **settings):
            assert marker_of(warm(70)) == marker, settings
    Path("given.ttir").write_text(warm(70).asm["ttir"])
    with rewriting(at={"ttir": "marker"}, load=plugin(2222)):
        assert marker_of(triton.compile("given.ttir")) == 2222


def a_pass_is_named_by_its_occurrence_and_stopping_changes_nothing():
    places = ["cse", "tritongpu-pipeline", "tritongpu-schedule-loops", "cse#1"]
    source = kernel_sources.source_of("matmul_tma_host")
    options = {"num_warps": 8, "maxnreg": 200}
    stock = kernel_sources.ttgir_of(source, 90, options)
    with rewriting(after=dict.fromkeys(places, ""), at={"ttir": ""}) as hook:
        assert kernel_sources.ttgir_of(source, 90, options) == stock
    seen = {kernel.stage: kernel.before for kernel in hook.kernels}
    assert list(seen) == ["cse#1", "ttir", places[2], places[1], "cse", "ttgir"]
    assert "#blocked" not in seen["cse#1"] and "ttng.wait_barrier" in seen["cse"]
    assert "loop.stage" in seen[places[2]] and "loop.stage" not in seen[places[1]]


def gluon_has_places_of_its_own_and_a_missed_one_is_told():
    stock, printed = kernel_sources.compile_kernel("gluon_smem_views"), io.StringIO()
    after = {"gluon-resolve-auto-encodings": "cse", "tritongpu-pipeline": "cse"}
    with rewriting(after=after) as hook, contextlib.redirect_stderr(printed):
        rewritten = kernel_sources.compile_kernel("gluon_smem_views")
    assert [kernel.stage for kernel in hook.kernels] == ["gluon-resolve-auto-encodings", "ttgir"]
    assert hook.kernels[0].after.count("arith.") < hook.kernels[0].before.count("arith.")
    assert "does not come by 'tritongpu-pipeline'" in printed.getvalue()
    assert rewritten.metadata.tensordesc_meta == stock.metadata.tensordesc_meta


def an_unknown_place_lists_the_known():
    message = failure_of(after={"tritongpu-pipelin": "cse"})
    assert "did you mean 'tritongpu-pipeline'" in message and "\n  cse (#1 to #" in message
    assert "once at most: no #2" in failure_of(after={"tritongpu-pipeline#2": "cse"})
    assert "the stages are ttir, ttgir, synced" in failure_of(at={"llir": "cse"})


SCENARIOS = [
    each_early_place_has_kernels_of_its_own,
    a_pass_is_named_by_its_occurrence_and_stopping_changes_nothing,
    gluon_has_places_of_its_own_and_a_missed_one_is_told,
    an_unknown_place_lists_the_known,
    stock_and_rewritten_kernels_stay_apart_in_memory_and_on_disk,
    editing_a_plugin_recompiles,
    gluon_kernels_pass_through_and_keep_their_cubin,
    a_ttgir_file_is_rewritten_too,
    the_launcher_follows_a_descriptors_new_type,
    a_pool_of_threads_follows_the_open_block,
    background_compiles_follow_the_open_block,
    threads_with_blocks_of_their_own_do_not_mix,
    nested_blocks_and_an_earlier_hook_all_run,
    remarks_come_even_when_the_kernel_is_on_disk,
    autotuners_keep_hooked_and_stock_timings_apart,
    the_autotuner_names_and_leaves_out_what_the_checker_refuses,
    a_new_python_follows_the_block_that_started_it,
    a_failure_names_the_kernel_and_the_pass,
    the_synced_stage_works_or_says_why_not,
]

if __name__ == "__main__":
    absent_gpu.install()
    failed = False
    for scenario in SCENARIOS:
        try:
            scenario()
            print("passed:", scenario.__name__)
        except Exception:
            traceback.print_exc()
            failed = True
    raise SystemExit(failed)
