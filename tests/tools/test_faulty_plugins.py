"""A fault in a plug-in's pass is an error that names the pass, wherever it runs."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from judges import SUPPORT, needs_triton
from processes import WARPLOOM, call_in

from warploom.rewriting import watchdog
from warploom.tools import api, opt

PLUGIN = str(SUPPORT / "faulty_passes.py")
FAULTS = {
    "not-an-attribute": "set 'a.count' of 'builtin.module' to 3: Python's int is not an attribute",
    "nested": "set 'a.all' of 'builtin.module' to a malformed ArrayAttr",
    "exits": "called sys.exit()",
    "raises": "raised KeyError: 'i32'",
    "swaps": "does not converge",
}
KERNEL = """
import triton, triton.language as tl

@triton.jit
def next_one(x, at):
    tl.store(x + (at + 1), 0.0)

source = triton.compiler.ASTSource(next_one, {"x": "*fp32", "at": "i32"})
triton.compile(source, target=triton.backends.compiler.GPUTarget("cuda", 90, 32))
"""


def function(adds=1, others=0):
    ops = ["arith.addi"] * adds + ["arith.subi"] * others
    body = "".join(f"  %{n} = {name} %a, %b : i32\n" for n, name in enumerate(ops))
    return f"func.func @f(%a: i32, %b: i32) {{\n{body}  return\n}}\n"


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setenv(watchdog.TIMEOUT, "0.3")
    monkeypatch.setattr(watchdog, "_TICK", 0.05)
    monkeypatch.setattr(watchdog, "_SLACK", 200)
    monkeypatch.setattr(sys, "path", list(sys.path))


def errors_of(name, tmp_path, capsys):
    (tmp_path / "in.mlir").write_text(function())
    assert opt.main([str(tmp_path / "in.mlir"), "--load", PLUGIN, f"--{name}"]) == 1
    output, errors = capsys.readouterr()
    assert not output and "Traceback" not in errors
    return errors


@pytest.mark.parametrize("name", FAULTS)
def test_the_error_names_the_pass(name, tmp_path, capsys):
    assert f"error: pass '{name}' {FAULTS[name]}" in errors_of(name, tmp_path, capsys)


@needs_triton
@pytest.mark.parametrize("name", ["not-an-attribute", "exits", "raises", "swaps"])
def test_the_same_under_the_hook(name, tmp_path):
    (tmp_path / "kernel.py").write_text(KERNEL)
    done = call_in([WARPLOOM, "run", "--load", PLUGIN, "-p", name, "kernel.py"], tmp_path)
    assert done.returncode == 1
    assert f"error: pass '{name}' {FAULTS[name]}" in done.stderr
    assert "a fault in warploom" not in done.stderr


def test_the_plug_in_s_own_frames_are_shown(tmp_path, capsys):
    lines = errors_of("raises", tmp_path, capsys).splitlines()
    assert [line.strip() for line in lines[1:8:3]] == [
        'return {"i64": 64}[name]',
        "return width_of(name) // 8",
        'Raises = plain("raises", lambda _: bytes_of("i32"))',
    ]
    assert "note: called from here" in lines[3]


@pytest.mark.parametrize("name", ["swaps", "claims", "grows", "counts", "own-loop"])
def test_a_pass_that_does_not_converge_is_stopped_in_its_own_thread(name):
    api.rewrite(function(), load=PLUGIN)
    with ThreadPoolExecutor() as pool:
        stuck = pool.submit(api.rewrite, function(3), name, load=PLUGIN)
        sound = pool.submit(api.rewrite, function(3), "replaces", load=PLUGIN)
    assert f"pass '{name}' does not converge" in str(stuck.exception())
    assert watchdog.TIMEOUT in str(stuck.exception())
    assert sound.result().count("arith.muli") == 3


def test_a_loop_that_touches_nothing_is_stopped_later(monkeypatch):
    monkeypatch.setenv(watchdog.TIMEOUT, "0.02")
    with pytest.raises(api.DiagnosticError, match=r"has computed for 0\.4 s with no progress"):
        api.rewrite(function(), "spins", load=PLUGIN)


@pytest.mark.parametrize(
    ("name", "text", "ending"),
    [
        ("replaces", function(60), "%59 = arith.muli %a, %b : i32\n  return"),
        ("counts-to-end", function(), "{a.n = 60 : i64} : i32\n  return"),
        ("takes-back", function(60), "%59 = arith.addi %a, %b : i32\n  return"),
        ("tries", function(), "a.n = 7"),
        ("waits", function(), "%0 = arith.addi %a, %b : i32\n  return"),
        (
            "sinks",
            function(1, 60).replace(
                "%0 = arith.addi %a", "%c = arith.xori %a, %b : i32\n%0 = arith.addi %c"
            ),
            "%0 = arith.addi %c, %b : i32\n  return",
        ),
    ],
    ids=lambda value: value if len(value) < 15 else "",
)
def test_a_slow_pass_that_makes_progress_may_take_longer(name, text, ending):
    assert ending in api.rewrite(text, name, load=PLUGIN)


def test_the_limit_can_be_lifted_and_must_be_a_number(monkeypatch):
    monkeypatch.setenv(watchdog.TIMEOUT, "0")
    monkeypatch.setattr(threading, "Thread", None)
    assert "arith.muli" in api.rewrite(function(), "replaces", load=PLUGIN)
    monkeypatch.setenv(watchdog.TIMEOUT, "soon")
    with pytest.raises(api.PipelineError, match="a number of seconds"):
        api.rewrite(function(), "replaces", load=PLUGIN)
