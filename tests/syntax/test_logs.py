"""What people paste: logs, bug reports, and IR of a Triton that warploom does not know."""

import json
import os
import re
import subprocess
import sys
from itertools import zip_longest
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from judges import OLDER_TRITONS, ROOT, SUPPORT, triton_python

from warploom.syntax import chunks
from warploom.syntax.diagnostics import DiagnosticError, collect
from warploom.syntax.files import read_source
from warploom.syntax.source import Source
from warploom.syntax.text import parse, to_text
from warploom.tools import cli, opt

INPUTS = Path(__file__).with_name("inputs")
FAILURE = (INPUTS / "failure.log").read_text()
REPRODUCER = FAILURE[FAILURE.index("#blocked") : FAILURE.index("#-}\n") + 4]
MODULE = REPRODUCER.partition("\n{-#")[0]
LOCATED = """\
#loc = loc("k.py":1:1)
module {
  tt.func @f() {
    tt.return loc(#loc1)
  } loc(#loc)
} loc(#loc)
#loc1 = loc("k.py":2:5)
"""
BARE = "tt.func @f() {\n  tt.return\n}\n"
ASSERTING = 'tt.func @a(%c: i1) {\n  tt.assert %c, "k.py:3: error: bad" : i1\n  tt.return\n}\n'
HEADER = "// -----// IR Dump Before CSE (cse) ('builtin.module' operation) //----- //\n"

PREFIXES = {
    "none": lambda n: "",
    "indented": lambda n: "    ",
    "GitHub Actions": lambda n: f"2026-03-01T10:{n // 60:02}:{n % 60:02}.{n * 7919:07}Z ",
    "gh run view": lambda n: f"test (3.12)\tRun tests\t2026-03-01T10:00:{n % 60:02}.1234567Z ",
    "Jenkins": lambda n: f"[{9 + n // 20}:00:{n % 60:02}] ",
    "pytest": lambda n: "E           ",
    "torchrun": lambda n: "[rank3]: ",
    "torchrun --tee": lambda n: "[default0]:",
    "mpirun": lambda n: "[1,0]<stderr>:",
    "srun": lambda n: " 12: ",
    "docker build": lambda n: f"#14 {n * 0.7:.3f} ",
    "vLLM": lambda n: f"(Worker_TP0 pid=417) ERROR 03-01 10:00:{n % 60:02} [executor.py:58] ",
    "glog": lambda n: f"E0301 10:00:00.{n:06} 812 torch/_inductor/codecache.py:31] [0/0] ",
    "line numbers": lambda n: f"{n + 1:6}\t",
    "epoch": lambda n: f"{1772359200 + n // 9} ",
    "quoted": lambda n: "> ",
}


def prefixed(text, name):
    lines = enumerate(text.splitlines())
    return "".join(f"{PREFIXES[name](n)}{line}".rstrip() + "\n" for n, line in lines)


def modules(text):
    return [to_text(parse(chunk.source)) for chunk in chunks.split(Source("log", text))]


def error_in(text):
    with pytest.raises(DiagnosticError) as raised:
        parse(text, "log")
    return raised.value.diagnostics[0]


@pytest.mark.parametrize("name", PREFIXES)
def test_a_failure_log_gives_its_reproducer(name):
    assert to_text(parse(prefixed(FAILURE, name))) == to_text(parse(REPRODUCER))


@pytest.mark.parametrize("name", PREFIXES)
def test_an_error_is_at_the_log_s_own_line_and_column(name):
    log = prefixed(FAILURE.replace("tt.load", "tt.laod"), name)
    position = error_in(log).position
    assert log.splitlines()[position.line - 1][position.column - 1 :].startswith("tt.laod")


@pytest.mark.parametrize("name", PREFIXES)
def test_other_output_between_dumps_is_skipped(name):
    noise = 'step 3 {"loss": 0.5,\nk.py:1:1: remark: slow\ndef f():\n^\n'
    log = prefixed(f"hello\n{HEADER}{LOCATED}\n{noise}..{HEADER}{LOCATED}{FAILURE}", name)
    assert modules(log) == [LOCATED, LOCATED, to_text(parse(REPRODUCER))]
    assert [bool(chunk.title) for chunk in chunks.split(Source("log", log))] == [True, True, False]


def test_ranks_that_write_at_once_are_told_apart_and_equal_modules_are_read_once():
    texts = [FAILURE, FAILURE.replace("@pack", "@other"), FAILURE]
    ranks = [[f"[rank{n}]: {line}\n" for line in t.splitlines()] for n, t in enumerate(texts)]
    rows = zip_longest(*ranks, ["W0301 the launcher's own line\n"] * 9, fillvalue="")
    found = modules("".join(line for row in rows for line in row))
    assert [re.search(r"@\w+", text)[0] for text in found] == ["@pack", "@other"]


@pytest.mark.parametrize(
    "text",
    [
        f"This fails:\n\n```python\nimport triton\nx = {{\n```\n\n```mlir\n{MODULE}```\nThanks!",
        f"<details>\n\n~~~\n{MODULE}~~~\n</details>\n",
        f"```\n{re.sub('(?m)^ +', '', MODULE)}```\n",
        f"test_k.py .F{MODULE}RuntimeError: PassManager::run failed\n",
        f"k.py:3:1: error: bad\nk.py:3:1: note: see current operation: \n"
        f'"tt.func"() ({{\n  "tt.oops"() : () -> ()\n}}) : () -> ()\n{MODULE}',
        f"k.ttgir:2:1: error: bad\nmodule attributes {{a.b}} {{\n^\n{MODULE}",
        f"{MODULE}Traceback (most recent call last):\n  File 'k.py'\nAborted\n",
    ],
    ids=["fences", "tildes", "not indented", "pytest -s", "note", "excerpt", "traceback after"],
)
def test_the_module_is_found_among_other_text(text):
    assert to_text(parse(text)) == MODULE


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (f"{MODULE}oops\n", "unknown op 'oops'"),
        (f"oops\n{MODULE}", "unknown op 'oops'"),
        (f"// k.py:1:1: error: once\n{MODULE}modul {{\n}}\n", "unknown op 'modul'"),
        (FAILURE.replace("  tt.func", "}\n  tt.func"), "expected"),
        (FAILURE.replace("    tt.store", "step 3\n    tt.store"), "unknown op 'step'"),
        (FAILURE[: FAILURE.index("    tt.store")] + FAILURE[FAILURE.index("Trace") :], "too early"),
        (FAILURE[FAILURE.index("Traceback") :], "a log with no module in it"),
        (prefixed(FAILURE[FAILURE.index("Traceback") :], "torchrun"), "a log with no module in it"),
        (BARE + re.sub("(?m)^(?=.)", "# ", ASSERTING), "expected a name after '#'"),
        (f"{ASSERTING}oops\n", "unknown op 'oops'"),
        (HEADER + ASSERTING + BARE.removeprefix("tt."), "unknown op 'func'"),
    ],
    ids=range(11),
)
def test_no_mistake_is_skipped(text, words):
    assert words in error_in(text).message


@pytest.mark.parametrize(
    "text",
    [
        "tt.func @f(\n  %a: i32,\n  %b: i32\n) {\n  tt.return\n}\n",
        "tt.func @f()\n{\n  tt.return\n}\n",
        "tt.func @f()\n  attributes {noinline = true} {\n  tt.return\n}\n",
        "#a = {a.b = 1,\n  a.c = 2}\nmodule attributes {a.d = #a} {\n}\n",
        f"!t=i1\n{BARE}!u = i32\n{ASSERTING.replace('i1', '!t')}",
        f"memref.global @g : memref<4xf32>\n{BARE}",
        f'module @"a b" {{\n{BARE}}}\n',
    ],
    ids=range(7),
)
def test_ir_that_is_laid_out_by_hand_is_read_whole(text):
    assert to_text(parse(f"It fails:\n```\n{text}```\ncc @someone\n")) == to_text(parse(text))


@pytest.mark.parametrize(
    ("text", "line"),
    [
        (FAILURE, ""),
        (HEADER + MODULE + HEADER + LOCATED, ":2"),
        (f"{HEADER}{BARE}  File train.py, line 3\n{HEADER}{BARE}", ""),
    ],
    ids=["log", "dump", "indented"],
)
def test_a_log_is_not_replaced_by_a_part_of_it(text, line, tmp_path, capsys):
    (log := tmp_path / "a.log").write_text(text)
    words = [f"{log}{line}", "-o", str(log)]
    assert opt.main(words) == cli.main(["reduce", *words, "--test", "true"]) == 1
    assert capsys.readouterr().err.count("-o names") == 2
    assert cli.main(["update-checks", words[0]]) == 1
    assert log.read_text() == text


@pytest.mark.parametrize("command", ["check", "report"])
@pytest.mark.parametrize("name", ["a.log:2", "b.log"], ids=["its own dump", "name forgotten"])
def test_a_log_is_not_replaced_by_a_page(command, name, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for each in "a.log", "b.log":
        Path(each).write_text(HEADER + MODULE)
    assert cli.main([command, "--html", "a.log", name]) == 1
    assert re.search("error: --html .*'a.log'", capsys.readouterr().err)
    assert Path("a.log").read_text() == HEADER + MODULE


@given(st.lists(st.sampled_from([*FAILURE.splitlines(), HEADER.strip(), "```", "}"]), max_size=40))
def test_any_jumble_is_read_or_refused_at_one_of_its_lines(lines):
    for chunk in chunks.split(Source("log", prefixed("\n".join(lines), "torchrun"))):
        try:
            parse(chunk.source)
        except DiagnosticError as error:
            assert 1 <= error.diagnostics[0].position.line <= len(lines) + 1


def test_a_plain_file_does_not_load_the_reader_of_logs():
    script = (
        "import sys; from warploom.tools import opt; opt.main([sys.argv[1], '-o', '/dev/null'])\n"
        "print('warploom.syntax.logs' in sys.modules)"
    )
    for path, loads in ((ROOT / "examples/attention.ttgir", False), (INPUTS / "failure.log", True)):
        printed = subprocess.check_output([sys.executable, "-c", script, path], text=True)
        assert printed == f"{loads}\n"


def test_a_line_names_one_dump_of_a_log(tmp_path, capsys):
    (log := tmp_path / "a.log").write_text(f"hello\n{HEADER}{LOCATED}done\n{HEADER}{MODULE}")
    assert cli.main(["layout", str(log)]) == 1
    assert f"'{log}:12' names the one at this line" in capsys.readouterr().err
    assert [to_text(parse(read_source(f"{log}:{n}"))) for n in (2, 9, 11, 14)] == [
        *[LOCATED] * 2,
        *[MODULE] * 2,
    ]
    assert cli.main(["layout", f"{log}:12"]) == 0
    assert cli.main(["layout", f"{log}:99"]) == 1
    assert "has no IR at line 99" in capsys.readouterr().err


@pytest.mark.parametrize("release", ["3.9", *OLDER_TRITONS])
def test_real_logs(release, tmp_path, capsys):
    def log_with(name, **variables):
        environment = os.environ | variables | {"TRITON_CACHE_DIR": str(tmp_path / "cache")}
        with open(tmp_path / name, "w") as log:
            command = [triton_python(release), SUPPORT / "failing_compile.py"]
            assert subprocess.run(command, env=environment, stdout=log, stderr=log).returncode
        return str(tmp_path / name)

    log = log_with("dumps.log", MLIR_ENABLE_DUMP="1")
    assert opt.main([log]) == 0
    output, errors = capsys.readouterr()
    assert errors == ""
    assert output.count("@pack(") == Path(log).read_text().count("IR Dump") + 1
    assert output.rstrip().endswith("#-}")
    assert cli.main(["check", log]) == 0

    log_with("failure.log", TRITON_REPRODUCER_PATH=str(tmp_path / "saved"))
    reproducers = list(tmp_path.glob("saved*"))
    assert reproducers
    for path in reproducers:
        assert "mlir_reproducer" in to_text(parse(read_source(path)))


OLDER, AMD = "from a Triton older than 3.6", "Triton IR for AMD GPUs"


@pytest.mark.parametrize(
    ("name", "status", "words"),
    [
        ("triton-3.2", 1, f"error: this IR is {OLDER}"),
        ("triton-3.3", 1, f"error: this IR is {OLDER}"),
        ("triton-3.4", 1, f"error: this IR is {OLDER}"),
        ("triton-3.5", 0, f"warning: this IR is {OLDER}"),
        ("triton-3.9.gfx942", 1, f"error: this is {AMD}"),
        ("triton-3.5.gfx942", 0, f"warning: this is {AMD}"),
    ],
)
def test_ir_of_another_triton_is_named(name, status, words, capsys):
    path = str(INPUTS / f"{name}.ttgir")
    for command in (lambda: opt.main([path]), lambda: cli.main(["check", path])):
        assert command() == status
        assert words in capsys.readouterr().err.partition("\n")[0]


def test_the_cache_tells_of_an_old_release_but_a_comment_does_not(tmp_path):
    comment = '// triton_gpu.blocked, ttg.target = "hip:gfx942"\n'
    assert error_in(f"{comment}oops").message == "unknown op 'oops'"
    (tmp_path / "k.ttgir").write_text(comment + MODULE)
    for version, count in (("3.4.0", 1), ("3.10.0", 0)):
        (tmp_path / "k.json").write_text(json.dumps({"triton_version": version}))
        with collect() as warnings:
            parse(read_source(tmp_path / "k.ttgir"))
        assert [OLDER in warning.message for warning in warnings] == [True] * count
