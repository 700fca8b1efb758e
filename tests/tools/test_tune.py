"""`warploom run -O`, `warploom tune` and plans, with the interpreter in the place of a GPU."""

import json

import pytest
from judges import needs_triton, torch_python
from processes import WARPLOOM, call_in

from warploom.syntax.diagnostics import DiagnosticError, collect
from warploom.tools import api
from warploom.tools.plans import Entry, add_to_plan, nearest, read_plan
from warploom.tools.triton_hook.devices import gpu_names
from warploom.tools.tuning.trials import steady

ENTRY = Entry("scan", "0" * 32, "NVIDIA H200", "3.9.0", [1, 40], "prefetch-loads", 2.0, 1.0, {})
KERNEL = """
import triton, triton.language as tl

@triton.jit
def scan(x, y, rows, stride):
    column, total = tl.arange(0, 128), tl.zeros([128], tl.float32)
    for row in range(rows):
        total = total * 0.5 + tl.load(x + row * stride + column)
        tl.store(y + row * stride + column, total)
"""
OVERLAPPING = """
import hashlib, numpy as np

for shift, stride in [(40, 128), (0, 128), (1, 128), (0, 0)]:
    x = np.random.default_rng(0).random((80, 128), np.float32)
    scan[(1,)](x, x[shift:], 37, stride)
    print(hashlib.sha256(x).hexdigest())
"""
SPREADS = """
import sys, numpy as np, triton, triton.language as tl

@triton.jit
def spreads(x, y, rows):
    for row in range(tl.program_id(0), rows, tl.num_programs(0)):
        values = tl.load(x + row * 512 + tl.arange(0, 512))
        tl.store(y + row, tl.max(values) - tl.min(values))

for programs in (2, 500):
    print("launch", file=sys.stderr, flush=True)
    spreads[(programs,)](np.ones((4, 512), np.float32), np.zeros(4, np.float32), 4)
"""
PLUGIN = """
import time
from xdsl.passes import ModulePass
from warploom import rewriting as rw
from warploom.dialects import arith

class Subtract(ModulePass):
    name = "subtract"
    def apply(self, ctx, op):
        for each in [each for each in op.walk() if isinstance(each, arith.AddfOp)]:
            rw.replace(each, rw.Builder.before(each).sub(each.lhs, each.rhs))

class Hang(ModulePass):
    name = "hang"
    def apply(self, ctx, op):
        time.sleep(1000)
"""
# The interpreter's times say nothing, so the test makes them up: long loops like the deeper queue.
TUNING = """
import json, torch
from warploom.tools import triton_hook
from warploom.tools.tuning import trials, tuner, tuning

tuner.OWN = ("merge-reductions,prefetch-loads{depth=1}", "merge-reductions")

def time(self, kernels):
    loads = [each.kernel.count(b"tt.load") for each in kernels]
    best = 1 if self._launch.given[2] < 8 else max(loads)
    return [trials.Timing(10 if count == best else 20, 1) for count in loads]

trials.Trials.time = time
tuned = triton.autotune([triton.Config({}, num_warps=n) for n in (4, 2)], key=[])(scan)

@triton.jit
def indirect(table):
    tl.store(tl.load(table).to(tl.pointer_type(tl.float32)), 1.0)

def launch(rows):
    x = torch.arange(40 * 128.0, device="cuda").reshape(40, 128)
    tuned[(1,)](x, x, rows, 128)
    return x

with triton_hook.on_cpu():
    expected = [launch(rows) for rows in (37, 3)]
    for candidates in (["peel-loops", "subtract", "hang"], []):
        with tuning("plan.json", candidates=candidates, load="passes.py", time_limit=6):
            assert torch.equal(launch(37), expected[0])
            launch(38)  # of the same class
            assert candidates or torch.equal(launch(3), expected[1])
    with tuning("plan.json"):
        target = torch.zeros(1, device="cuda")
        indirect[(1,)](torch.tensor([target.data_ptr()], device="cuda"))
    with triton_hook.rewriting(plan="plan.json"), triton_hook.dumping("launched"):
        assert all(map(torch.equal, map(launch, (37, 3)), expected))
"""


@needs_triton
def test_optimised_kernels_give_the_same_results_however_their_tensors_overlap(tmp_path):
    (tmp_path / "script.py").write_text(KERNEL + OVERLAPPING)
    stock, optimised = (
        call_in([WARPLOOM, "run", "--cpu", *flags, "script.py"], tmp_path)
        for flags in ([], ["-O", "--remarks", "--check"])
    )
    assert optimised.returncode == 0, optimised.stderr
    assert len(set(stock.stdout.split())) == 4 and optimised.stdout == stock.stdout
    assert "remark: chose prefetch-loads" in optimised.stderr


@needs_triton
def test_reductions_are_merged_only_on_a_grid_that_leaves_a_cta_alone(tmp_path):
    (tmp_path / "script.py").write_text(SPREADS)
    done = call_in([WARPLOOM, "run", "--cpu", "-O", "--remarks", "script.py"], tmp_path)
    _, small, large = done.stderr.split("launch\n")
    assert "remark: chose merge-reductions" in small and "hide each other's" not in small
    assert "hide each other's barriers" in large and "chose merge-reductions" not in large


@needs_triton
def test_optimising_is_silent_unless_remarks_are_asked_for(monkeypatch):
    from looping_kernels import stages_of

    monkeypatch.setenv("TRITON_DEFAULT_FP_FUSION", "1")
    with collect(remarks=False) as diagnostics:
        assert "tt.ptr_to_int" in api.rewrite(stages_of("paged")["ttgir"], "optimize")
    assert not diagnostics


def test_tuning_resumes_and_its_plan_gives_each_class_of_launch_its_winner(tmp_path):
    (tmp_path / "script.py").write_text(KERNEL + TUNING)
    (tmp_path / "passes.py").write_text(PLUGIN)
    done = call_in([torch_python(), "script.py"], tmp_path)
    assert done.returncode == 0, done.stderr
    long, short = read_plan(str(tmp_path / "plan.json"))
    assert (long.sizes, long.passes) == ([1, 37, 128], "prefetch-loads{depth=1}")
    assert (short.sizes, short.passes) == ([1, 3, 128], "")
    assert long.candidates["merge-reductions"] == "it changes nothing"
    assert long.candidates["peel-loops"].startswith("20.0 us")
    assert long.candidates["subtract"].startswith("it computes something else")
    assert long.candidates["hang"] == "unfinished: it takes more than 6 s to compile"
    assert "2.00x  prefetch-loads{depth=1} (1 unfinished) (from the plan)" in done.stderr
    assert "not tuned: it makes pointers of its own" in done.stderr
    launched = sorted((tmp_path / "launched").glob("*.ttgir"), key=lambda path: len(path.name))
    assert [path.read_text().count("tt.load") for path in launched] == [3, 1]


@needs_triton
def test_entries_for_another_triton_or_source_are_skipped_with_a_warning(tmp_path):
    import triton

    (tmp_path / "script.py").write_text(KERNEL + OVERLAPPING)
    entries = ENTRY._replace(triton="3.5.1"), ENTRY._replace(triton=triton.__version__)
    add_to_plan(str(tmp_path / "plan.json"), *entries)
    done = call_in([WARPLOOM, "run", "--cpu", "--plan", "plan.json", "script.py"], tmp_path)
    assert done.returncode == 0 and len(done.stdout.split()) == 4
    old, edited = done.stderr.splitlines()
    assert "entry for 'scan' is skipped: it was tuned for Triton 3.5.1" in old
    assert "entry for 'scan' is skipped: it was tuned for another source" in edited


@needs_triton
def test_an_entry_for_another_gpu_is_skipped_and_an_unknown_pass_is_an_error(tmp_path):
    import triton

    from warploom.tools.toolchain import Toolchain
    from warploom.tools.triton_hook.following import Followed

    entry = ENTRY._replace(triton=triton.__version__, passes="ttir: cse; no-such-pass")
    add_to_plan(path := str(tmp_path / "plan.json"), entry)
    plan = Followed(Toolchain(), path, ["NVIDIA A100"])
    assert not plan.entries and plan.skipped[0].endswith("another GPU, NVIDIA H200")
    with pytest.raises(DiagnosticError, match=r"plan.json:5:7: error: entry 1 .*no-such-pass"):
        Followed(Toolchain(), path, ["NVIDIA H200"])


@needs_triton
def test_tune_says_that_it_needs_a_gpu_before_the_script_runs(tmp_path):
    (tmp_path / "script.py").write_text("print('ran')")
    done = call_in([WARPLOOM, "tune", "script.py"], tmp_path)
    if not gpu_names():
        assert (done.returncode, done.stdout) == (1, "")
        assert done.stderr.startswith("warploom tune: error: tuning needs an NVIDIA GPU")
    assert (tmp_path / "warploom-plan.json").exists() == (done.stdout == "ran\n")


def plan_with(**fields):
    return json.dumps({"version": 1, "entries": [ENTRY._asdict(), ENTRY._asdict() | fields]})


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("", "1:1: error: this is no JSON"),
        (plan_with()[:-20], "error: this is no JSON"),
        ("[" * 100_000, "error: this is no JSON"),
        ("[]", "1:1: error: this is no plan"),
        ('{"name": "package"}', "error: this is no plan"),
        ('{\n"version": 2}', "2:1: error: this warploom reads plans of version 1, not 2"),
        ('{"version": true, "entries": []}', "version 1, not true"),
        ('{"version": 1, "entries": [3]}', "entry 1 of the plan: 'kernel' must be a string"),
        (plan_with(sizes=[1.5]), "entry 2 of the plan: 'sizes' must be a list of integers"),
        (plan_with(tuned_us=0), "'tuned_us' must be a positive number"),
    ],
    ids=lambda value: value[:24],
)
def test_a_broken_plan_is_an_error_and_is_not_overwritten(tmp_path, text, error):
    (path := tmp_path / "plan.json").write_text(text)
    with pytest.raises(DiagnosticError, match=error):
        add_to_plan(str(path), ENTRY)
    assert path.read_text() == text


def test_a_plan_keeps_one_entry_for_each_class_as_an_editor_may_save_it(tmp_path):
    alike, longer = ENTRY._replace(sizes=[1, 63]), ENTRY._replace(sizes=[1, 4000])
    add_to_plan(path := str(file := tmp_path / "plan.json"), ENTRY, longer)
    file.write_bytes(file.read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    file.write_bytes(file.read_bytes().replace(b'"version"', b'"note": "ours", "version"'))
    add_to_plan(path, alike)
    assert json.loads(file.read_text())["note"] == "ours"
    assert read_plan(path) == [alike, longer]
    assert [nearest([alike, longer], [1, rows]) for rows in (2, 900)] == [alike, longer]


def test_times_that_another_process_scatters_are_taken_again():
    times = iter([[900, 600], [900, 2600]] * 4 + [[900, 600]] * 8)
    stock, other = steady(lambda: next(times), 8)
    assert other.beats(stock)


def test_the_steadiest_try_counts():
    times = iter([[900, 500], [900, 700]] * 16 + [[900, 600], [900, 2600]] * 4)
    stock, other = steady(lambda: next(times), 8)
    assert other.beats(stock)
