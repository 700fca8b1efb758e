"""`warploom report` and `warploom run --report`, and the page in a real browser."""

import json
import re
import sys

import pytest
from browser import MARKUP, Page, dom_of, needs_browser
from doc_examples import blocks_of
from judges import OLDER_TRITONS, ROOT, needs_triton, torch_python, triton_python
from processes import WARPLOOM, call_in

from warploom.tools.cli import main

SOURCE = "def total(x, n):\n    for i in range(n):\n        sum += tl.load(x + at)  # a < b\n"
SLOW = """
#l = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>
!values = tensor<128xf32, #l>
!pointers = tensor<128x!tt.ptr<f32>, #l>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  tt.func public @total(%x: !tt.ptr<f32> loc("x"), %n: i32) {
    %c0 = arith.constant 0 : i32
    %c128 = arith.constant 128 : i32
    %zeros = arith.constant dense<0.0> : !values
    %range = tt.make_range {start = 0 : i32, end = 128 : i32} : tensor<128xi32, #l>
    %xs = tt.splat %x : !tt.ptr<f32> -> !pointers
    %first = tt.addptr %xs, %range : !pointers, tensor<128xi32, #l>
    %sum = scf.for %i = %c0 to %n step %c128 iter_args(%old = %zeros) -> (!values) : i32 {
      %is = tt.splat %i : i32 -> tensor<128xi32, #l>
      %p = tt.addptr %first, %is : !pointers, tensor<128xi32, #l>
      %value = tt.load %p : !pointers loc("total.py":3:16)
      %new = arith.addf %old, %value : !values
      scf.yield %new : !values
    } loc("total.py":2:5)
    tt.store %first, %sum : !pointers
    tt.return
  }
}
"""
CLEAN = SLOW.replace("tt.load %p : !pointers", "arith.addf %old, %old : !values")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in (("slow.ttgir", SLOW), ("clean.ttgir", CLEAN), ("total.py", SOURCE)):
        (tmp_path / name).write_text(text)
    return tmp_path


@pytest.fixture
def report(capfd):
    def run(*arguments, status=0):
        assert main(["report", *arguments]) == status
        out, err = capfd.readouterr()
        return json.loads(out) if "--json" in arguments else out + err

    return run


def test_a_finding_has_its_line_its_cause_and_its_cure(report):
    title, resources, finding, line, caret, cure, _ = report("slow.ttgir").strip().splitlines()
    assert title == "total (sm90, slow.ttgir): 1 finding"
    assert "no spills" in resources and "16 CTAs of 4 warps (100%), limited by" in resources
    assert re.match(r"total.py:3:16: exposed-load \(\d+%\): the load from 'x' has nothing", finding)
    assert line[caret.index("^") :].startswith("tl.load")
    assert "prefetch-loads" in cure


def test_a_kernel_with_nothing_to_mend_gets_one_line(report):
    (line,) = report("clean.ttgir").splitlines()
    assert line.startswith("total (sm90, clean.ttgir): nothing to mend; ")


def test_without_triton_the_figures_are_marked_as_estimates(report, monkeypatch):
    monkeypatch.setitem(sys.modules, "triton", None)
    assert "nothing to mend; estimated: " in report("clean.ttgir")
    (kernel,) = report("slow.ttgir", "--json")["kernels"]
    assert kernel["estimated"] and kernel["instructions"] is None and kernel["findings"]


@needs_triton
def test_json(report):
    document = report(".", "--json")
    assert (document["version"], document["failures"]) == (1, [])
    clean, slow = document["kernels"]
    assert (clean["name"], clean["findings"], clean["estimated"]) == ("total", [], False)
    assert (slow["spill_store_bytes"], slow["shared_bytes"]) == (0, 0) and slow["registers"] > 4
    assert slow["instructions"]["LDG"] >= 1 and "LDG" not in clean["instructions"]
    (finding,) = slow["findings"]
    assert (finding["kind"], finding["location"]) == ("exposed-load", "total.py:3:16")
    assert "tt.load" in SLOW.splitlines()[finding["line"] - 1]


@needs_triton
def test_a_pipeline_and_two_files_give_the_same_comparison(report, folder):
    done = call_in(
        [WARPLOOM.with_name("warploom-opt"), "slow.ttgir", "-p", "prefetch-loads"], folder
    )
    (folder / "after.ttgir").write_text(done.stdout)
    by_pass = report("slow.ttgir", "-p", "prefetch-loads").splitlines()
    assert by_pass[1:] == report("slow.ttgir", "after.ttgir", "--diff").splitlines()[1:]
    (after,) = report("slow.ttgir", "after.ttgir", "--diff", "--json")["kernels"]
    rows = [line.split()[:3] for line in by_pass]
    assert ["registers", str(after["before"]["registers"]), str(after["registers"])] in rows
    totals = (str(sum(each["instructions"].values())) for each in (after["before"], after))
    assert ["instructions", *totals] in rows
    assert any(line.startswith("total.py:3:16: gone: exposed-load") for line in by_pass)
    assert ": new: exposed-load" in report("after.ttgir", "slow.ttgir", "--diff")


@needs_triton
def test_barriers_that_a_pass_removes_are_not_put_back(report, folder):
    from judges import triton_opt

    twice = CLEAN.replace(
        "    tt.store", "    ttg.barrier local\n    ttg.barrier local\n    tt.store"
    )
    (folder / "synced.mlir").write_text(triton_opt.advanced(twice, "synced"))
    (after,) = report("synced.mlir", "-p", "minimize-sync", "--json")["kernels"]
    assert after["instructions"].get("BAR", 0) < after["before"]["instructions"]["BAR"]


def test_folders_are_compared_by_name(report, folder):
    for side, texts in (("a", [SLOW, SLOW.replace("@total", "@old")]), ("b", [CLEAN])):
        (folder / side).mkdir()
        for number, text in enumerate(texts):
            (folder / side / f"{number}.ttgir").write_text(text)
    text = report("a", "b", "--diff", "--estimate")
    assert "total (sm90, a/0.ttgir) -> b/0.ttgir" in text
    assert "old (sm90, a/1.ttgir) has no twin" in text


def test_specialisations_of_one_name_are_paired_by_their_likeness(report, folder):
    for side, text, sizes in (("a", SLOW, (128, 256, 512)), ("b", CLEAN, (512, 128, 256))):
        (folder / side).mkdir()
        for number, size in enumerate(sizes):
            (folder / side / f"{number}-{size}.ttgir").write_text(text.replace("128", str(size)))
    kernels = report("a", "b", "--diff", "--estimate", "--json")["kernels"]
    assert [each["before"]["path"][4:] for each in kernels] == [e["path"][4:] for e in kernels]


@needs_triton
def test_a_cached_kernel_is_compiled_with_its_own_options(report, folder):
    text = SLOW.replace(
        "%new = arith.addf %old,", "%m = arith.mulf %old, %old : !values\n%new = arith.addf %m,"
    )
    (folder / "slow.ttgir").write_text(text)
    for fuses in (True, False):
        options = {"triton_version": "3.9.0", "enable_fp_fusion": fuses}
        (folder / "slow.json").write_text(json.dumps(options))
        (kernel,) = report("slow.ttgir", "--json")["kernels"]
        assert ("FFMA" in kernel["instructions"]) == fuses


@needs_triton
def test_what_triton_cannot_compile_gets_estimates_and_a_warning(report, folder):
    (folder / "odd.ttgir").write_text(SLOW.replace("cuda:90", "cuda:13"))
    text = report("odd.ttgir")
    assert "odd.ttgir:6:3: warning: its figures are estimates: Triton " in text
    assert "exposed-load" in text and "Traceback" not in text


def test_bad_files_fail_and_the_others_are_reported(report, folder):
    (folder / "cut.ttgir").write_text(SLOW[:600])
    text = report("cut.ttgir", "absent.ttgir", "clean.ttgir", "--estimate", status=1)
    assert re.search(r"cut.ttgir:\d+:\d+: error: ", text) and "cannot read 'absent.ttgir'" in text
    assert "nothing to mend" in text


def test_ttir_is_passed_over_unless_there_is_nothing_else(report, folder):
    (folder / "early.mlir").write_text("tt.func public @early() { tt.return }")
    assert "early.mlir:1:1: warning: no report: this is TTIR" in report(".", "--estimate")
    assert "early.mlir:1:1: error: no report: this is TTIR" in report("early.mlir", status=1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["slow.ttgir", "--diff"], "--diff takes two paths"),
        (["--html", "slow.ttgir", "clean.ttgir"], "'slow.ttgir' names an IR file"),
        (["slow.ttgir", "-p", "no-such-pass"], "no-such-pass"),
    ],
)
def test_a_wrong_command_line(arguments, message, report, folder):
    assert message in report(*arguments, status=1)
    assert (folder / "slow.ttgir").read_text() == SLOW


MEASURE = """<script>
const box = (selector) => document.querySelector(selector).getBoundingClientRect();
const after = (row) => document.querySelector(row).nextElementSibling.className;
document.body.dataset.seen = JSON.stringify({
  beside: box(".source").right <= box(".ir").left && box(".source").top == box(".ir").top,
  chart: Math.min(box(".chart .live").width, box(".chart .live").height),
  dots: document.querySelectorAll(".chart circle").length,
  slow: [...document.querySelectorAll(".slow")].map((row) => row.textContent.trim()),
  advice: [after(".source .slow"), after(".ir .slow")],
  overflows: document.documentElement.scrollWidth > innerWidth,
});
</script>"""


@needs_browser
def test_in_a_browser_the_source_is_beside_the_ir_with_the_finding_on_its_line(report, folder):
    report("slow.ttgir", "--estimate", "--html", "report.html")
    # The page forbids scripts, so a copy gets the one that measures it.
    text = (folder / "report.html").read_text().replace("default-src 'none';", "")
    (folder / "measured.html").write_text(text.replace("</body>", f"{MEASURE}</body>"))
    body = next(a for tag, a in Page(dom_of(folder / "measured.html")).elements if tag == "body")
    seen = json.loads(body["data-seen"])
    assert seen["beside"] and seen["chart"] > 20 and seen["dots"] == 1 and not seen["overflows"]
    in_source, in_ir = seen["slow"]
    assert in_source.endswith("tl.load(x + at)  # a < b") and "tt.load %p" in in_ir
    assert seen["advice"] == ["advice", "advice"]


@needs_browser
def test_in_a_browser_text_stays_text(report, folder):
    hostile = SLOW.replace("@total", f'@"{MARKUP}"').replace('"x"', f'"{MARKUP}"')
    hostile = hostile.replace("total.py", "<i id=hit>.py").replace("tt.return", "tt.return // <i>")
    (folder / "<i id=hit>.py").write_text(SOURCE.replace("a < b", MARKUP))
    (folder / "<b id=hit>.mlir").write_text(hostile)
    report("<b id=hit>.mlir", "-p", "canonicalize", "--estimate", "--html", "report.html")
    Page(dom_of(folder / "report.html")).assert_harmless("warploom report")


def test_a_terminal_gets_no_control_characters(report, folder):
    (folder / "odd.ttgir").write_text(CLEAN.replace("@total", r'@"a\1B[2Jb\0Ac"'))
    assert report("odd.ttgir", "--estimate").startswith("a?[2Jb?c (")


@pytest.mark.parametrize("release", [OLDER_TRITONS[0], "3.9"])
def test_run_reports_on_each_kernel_as_the_passes_leave_it(release, folder):
    command = [triton_python(release).with_name("warploom"), "run", "--cpu", "--report"]
    script = ROOT / "examples" / "running_sum.py"
    for _ in range(2):  # The second time, Triton has it in its cache.
        done = call_in([*command, script], folder)
        assert (done.returncode, done.stdout) == (0, "40.0\n"), done.stderr
        assert re.search(r"running_sum.py:\d+:\d+: exposed-load", done.stderr)
        assert "estimated" not in done.stderr
    assert "nothing to mend" in call_in([*command, "-p", "prefetch-loads", script], folder).stderr


TUNED = """
import numpy as np, triton, triton.language as tl

@triton.autotune([triton.Config({"BLOCK": 128}, 2), triton.Config({"BLOCK": 256}, 8, 1)], [])
@triton.jit
def fill(x, SCALES: tl.constexpr, BLOCK: tl.constexpr):
    tl.store(x + tl.arange(0, BLOCK), SCALES[0])

fill[(1,)](np.zeros(256, np.float32), (0.5, 2))
"""


@pytest.mark.parametrize("release", [OLDER_TRITONS[0], "3.9"])
def test_run_tells_the_reports_of_one_source_apart(release, folder):
    command = [triton_python(release).with_name("warploom"), "run", "--cpu", "--report"]
    (folder / "tuned.py").write_text(TUNED)
    done = call_in([*command, "--configs=2", "tuned.py"], folder)
    assert re.findall(r"(?m)^fill .*?, SCALES.*?0.5.*?, (BLOCK=.*?)\):", done.stderr) == [
        "BLOCK=128, num_warps=2, num_stages=3",
        "BLOCK=256, num_warps=8, num_stages=1",
    ], done.stderr
    done = call_in([*command, "-O", ROOT / "examples" / "running_sum.py"], folder)
    variants = re.findall(r"(?m)^scan .*num_stages=3(.*?)\):", done.stderr)
    assert variants == ["", ", variant optimize{ctas=1}"], done.stderr


def test_the_manuals_walk_through_ligers_norm(folder):
    script, shown, table = (e.text for e in blocks_of(ROOT / "docs/report.md")[1:4])
    (folder / "norm.py").write_text(script.replace("8192", "16"))
    command = [torch_python().with_name("warploom"), "run", "--cpu", "--report"]
    findings = re.compile(r"(?m)rms_norm.py:\d+:\d+: [a-z-]+(?= \()")
    done = call_in([*command, "norm.py"], folder)
    assert findings.findall(done.stderr) == findings.findall(shown) != [], done.stderr
    winner = table.rpartition("ttir: ")[2].strip()
    done = call_in([*command, "--at", "ttir", winner, "norm.py"], folder)
    assert done.returncode == 0 and "backward" in done.stderr and "exposed" not in done.stderr
