"""`warploom reduce`, as its users call it."""

import json
import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from corpus import dump
from judges import ROOT
from sync_mutants import mutants

from warploom.tools import api
from warploom.tools.cli import main

RACY = (ROOT / "examples/shallow-ring.mlir").read_text()
SCALE = (ROOT / "examples/scale.ttir").read_text()
PASSES = """
from xdsl.dialects.builtin import i32
from xdsl.passes import ModulePass
from warploom import rewriting as rw
from warploom.dialects import arith, tt
from warploom.tools import api

def each(module, kind):
    return [op for op in module.walk() if isinstance(op, kind)]

class Wrong(ModulePass):
    name = "wrong"
    def apply(self, ctx, module):
        print("chatter")
        for op in each(module, arith.MulfOp):
            rw.replace(op, rw.Builder.before(op).add(op.lhs, op.rhs))
        if not each(module, tt.LoadOp):
            for op in each(module, tt.StoreOp):
                at = rw.Builder.before(op).constant(1000, rw.with_element(op.ptr.type, i32))
                op.operands[0] = rw.Builder.before(op).emit(tt.AddPtrOp(op.ptr, at))

class Crash(ModulePass):
    name = "crash"
    def apply(self, ctx, module):
        if each(module, arith.CmpiOp):
            raise ValueError(f"among {len(list(module.walk()))} ops")
        raise ValueError("another fault")

class Refuse(ModulePass):
    name = "refuse"
    def apply(self, ctx, module):
        for op in each(module, arith.MuliOp):
            api.error(op, f"cannot handle %{op.lhs.name_hint}")
        api.error(module, "another error")

class Break(ModulePass):
    name = "break"
    def apply(self, ctx, module):
        for op in each(module, arith.MulfOp):
            op.operands = [op.lhs]

class Hang(ModulePass):
    name = "hang"
    def apply(self, ctx, module):
        while each(module, arith.MulfOp):
            pass
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in (("racy.mlir", RACY), ("scale.ttir", SCALE), ("faulty.py", PASSES)):
        Path(name).write_text(text)


def reduce(line):
    return main(["reduce", *shlex.split(line)])


def ops_in(path):
    return [op.name for op in api.parse(Path(path).read_text()).walk()][1:]


def findings(arguments, capsys):
    capsys.readouterr()
    main([*arguments, "--json"])
    (kernel,) = json.loads(capsys.readouterr().out)["files"][0]["kernels"]
    lines = Path(arguments[1]).read_text().splitlines()

    def op_at(place):
        return lines[place["line"] - 1][place["column"] - 1 :].split()[0]

    return [
        (each["severity"], each["kind"], op_at(each), *map(op_at, each["notes"]))
        for each in kernel["findings"]
    ]


def last_command(capsys):
    return shlex.split(capsys.readouterr().err.rpartition("to see it: ")[2])


def test_a_race_in_400_ops_is_kept_in_under_40(capsys):
    module = api.parse(dump("triton-3.9/attention_forward.sm100.ttgir.mlir").read_text())
    mutant = next(each for each in mutants(module) if each.kind == "drop a wait")
    Path("big.mlir").write_text(api.to_text(mutant.apply_to_copy(module)))
    first, *_ = findings(["check", "big.mlir"], capsys)
    assert reduce("big.mlir --check") == 0
    again = last_command(capsys)
    assert again[-4:] == ["--stage", "ttgir", "--triton-release", "3.9"]
    assert len(ops_in("big.mlir")) >= 400 > 40 > len(ops_in("big.reduced.mlir"))
    assert first[0] == "error" and first in findings(again[1:], capsys)


def test_the_race_on_the_named_line_is_kept(capsys):
    Path("two.mlir").write_text(RACY.replace("ttng.fence_async_shared {bCluster = false}", ""))
    _, second = findings(["check", "two.mlir", "--stage=synced"], capsys)
    assert reduce("two.mlir --check --stage synced --line 1") == 1
    assert "reports nothing on line 1, only on line 18, 21" in capsys.readouterr().err
    assert reduce("two.mlir --check --stage synced --line 21") == 0
    assert second in findings(last_command(capsys)[1:], capsys)
    assert "scf.for" not in ops_in("two.reduced.mlir")


def test_a_module_with_no_ops_is_left_as_it_is(capsys):
    Path("empty.mlir").write_text("")
    assert reduce("empty.mlir --test true") == 0
    assert "reduced 0 ops to 0" in capsys.readouterr().err


def test_the_stage_stays_the_same(capsys):
    Path("bare.mlir").write_text(RACY.replace("= 2 :", "= 1 :").replace("ttg.barrier local", ""))
    assert reduce("bare.mlir --check") == 1
    assert reduce("bare.mlir --check --stage synced") == 0
    assert findings(last_command(capsys)[1:], capsys)[0][0] == "error"


def test_a_command_decides_and_the_path_stays_text():
    name = "a b; touch $(touch x) y.mlir"
    Path(name).write_bytes(b"\xef\xbb\xbf" + SCALE.replace("\n", "\r\n").encode())
    before = Path(name).read_bytes()
    command = """sh -c 'grep -q arith.mulf "$0"' {} unused"""
    assert main(["reduce", name, "--test", command, "-o", "out.mlir"]) == 0
    assert ops_in("out.mlir") == ["tt.func", "arith.constant", "arith.mulf", "tt.return"]
    assert Path(name).read_bytes() == before and not Path("x").exists()


@pytest.mark.parametrize(
    ("script", "flags"),
    [
        ('grep -q mulf "$1" && kill -ABRT $$; exit 0', "--status SIGABRT"),
        ('grep -q mulf "$1" && echo "so [bad]" >&2; exit 3', "--status 3 --match 'so [bad]'"),
        ('grep -q mulf "$1" || sleep 600', "--timeout 0.5"),
    ],
)
def test_a_status_a_text_and_a_time_limit(script, flags, capsys):
    Path("my test").write_text(f"#!/bin/sh\nulimit -c 0\n{script}\n")
    Path("my test").chmod(0o755)
    Path("one.mlir").write_text(
        "func.func @f(%x: f32) {\n%a = arith.mulf %x, %x : f32\n%b = math.exp %x : f32\nreturn\n}"
    )
    assert reduce(f"one.mlir --test './my test' {flags} -o -") == 0
    text = capsys.readouterr().out
    assert "arith.mulf" in text and "math.exp" not in text and text.count("func.func") == 1


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_keeps_the_best_so_far_and_ends_the_command(number):
    """Once a smaller candidate has passed, the next test interrupts."""
    Path("test.sh").write_text(
        f"test -e smaller && {{ echo $$ > pid; kill -{number.name[3:]} $PPID; exec sleep 600; }}\n"
        'grep -q mulf "$1" || exit 1\ngrep -q tt.store "$1" || cp "$1" smaller\n'
    )
    line = [Path(sys.executable).with_name("warploom"), "reduce", "scale.ttir", "--test=sh test.sh"]
    done = subprocess.run(
        line,
        capture_output=True,
        text=True,
        timeout=300,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert done.returncode == 128 + number and "so far reduced 18 ops to" in done.stderr
    assert Path("scale.reduced.ttir").read_text() == Path("smaller").read_text()
    with pytest.raises(ProcessLookupError):
        os.kill(int(Path("pid").read_text()), 0)


def test_a_budget_ends_it_with_the_best_so_far(capsys):
    assert reduce("scale.ttir --test 'grep -q mulf' --budget 1e-9") == 0
    assert "the budget is spent; so far reduced 18 ops to" in capsys.readouterr().err
    assert 4 < len(ops_in("scale.reduced.ttir")) <= 18


def test_wrong_values_stay_wrong_values(capsys):
    """Without a load, the pass has another bug: it stores elsewhere."""
    assert reduce("scale.ttir -p wrong --load faulty.py") == 0
    out, err = capsys.readouterr()
    left = ops_in("scale.reduced.ttir")
    assert len(left) <= 8 and {"arith.mulf", "tt.load", "tt.store"} <= set(left) and not out
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    Path("faulty.py").write_text(PASSES.replace('print("chatter")', ""))
    line = err.rpartition("to see it: ")[2]
    again = subprocess.run(line, shell=True, capture_output=True, env={**os.environ, "PATH": path})
    assert again.returncode == 1 and b"in the first kernel and" in again.stderr


@pytest.mark.parametrize(
    ("flags", "culprit"),
    [("crash", "cmpi"), ("refuse", "muli"), ("break", "mulf"), ("hang --timeout 0.2", "mulf")],
)
def test_a_pass_fails_in_the_same_way(flags, culprit):
    assert reduce(f"scale.ttir --load faulty.py -p {flags}") == 0
    left = [name for name in ops_in("scale.reduced.ttir") if name != "arith.constant"]
    assert left == ["tt.func", f"arith.{culprit}", "tt.return"]


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("scale.ttir --check", "not interesting: the checker reports nothing"),
        ("scale.ttir --test 'sh -c \"echo why; exit 2\"'", "status 2 (--status 2 keeps that)"),
        ("scale.ttir --test true --match boom", "the command does not print 'boom'"),
        ("scale.ttir --test 'sh -c \"sleep 600\"' --timeout 0.1", "runs for more than 0.1 s"),
        ("scale.ttir -p cse", "not interesting: the pipeline changes nothing"),
        ("scale.ttir -p wrong --load faulty.py --arg n=0", "not interesting: cannot tell"),
        ("scale.ttir -p wrong --load faulty.py --arg m=0", "'m'"),
        ("scale.ttir -p ''", "-p names no pass"),
        ("scale.ttir --test no-such-program", "cannot run 'no-such-program'"),
        ("scale.ttir --test '\"'", "no closing quotation"),
        ("scale.ttir --test ''", "names no command"),
        ("scale.ttir --test true --status 256", "--status takes"),
        ("scale.ttir --test true --line 3", "--line goes with --check"),
        ("faulty.py --test true", "faulty.py:2:1: error:"),
        ("absent.mlir --test true", "cannot read 'absent.mlir'"),
        ("racy.mlir --check -o ./racy.mlir", "-o names an input"),
        ("racy.mlir --check -o link.mlir", "-o names an input"),
        ("racy.mlir --test 'sh faulty.py' -o faulty.py", "-o names an input"),
        ("racy.mlir --check -o absent/out.mlir", "cannot write 'absent/out.mlir'"),
        ("link.mlir --check", "'link.reduced.mlir' exists"),
    ],
)
def test_bad_input_is_one_error_and_changes_no_file(line, said, capsys):
    os.link("racy.mlir", "link.mlir")
    Path("link.reduced.mlir").write_text("an earlier result")

    def files():
        return {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}

    before = files()
    assert reduce(line) == 1
    assert said in (err := capsys.readouterr().err) and err.count("error:") == 1
    assert files() == before
