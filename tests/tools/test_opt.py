"""warploom-opt as a user meets it: flags, files as people have them, and nothing lost."""

import codecs
import os
import re
import resource
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from warploom.passes.registry import PassRegistry
from warploom.rewriting.pass_options import options_of
from warploom.tools.opt import driver, main

COMMAND = [sys.executable, "-m", "warploom.tools.opt"]
ATTENTION = Path(__file__).parents[2] / "examples" / "attention.ttgir"
CLEAN = """\
#loc = loc("caf\\C3\\A9 noir/k.py":1:1)
module {
  func.func @f(%a: i32) -> i32 {
    %0 = arith.addi %a, %a : i32 loc(#loc)
    return %0 : i32
  }
}
"""
HEADER = "// -----// IR Dump After Inliner (inline) ('builtin.module' operation) //----- //\n"
ACCENTS = "// déjà vu\n" + CLEAN.replace("\\C3\\A9", "é")
VARIANTS = {
    "CRLF": CLEAN.replace("\n", "\r\n").encode(),
    "CR": ("// comment\n" + CLEAN).replace("\n", "\r").encode(),
    "BOM": codecs.BOM_UTF8 + CLEAN.encode(),
    "PowerShell": ACCENTS.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 big-endian": codecs.BOM_UTF16_BE + ACCENTS.encode("utf-16-be"),
    "UTF-16 with no mark": CLEAN.encode("utf-16-le"),
    "tabs": CLEAN.replace("  ", "\t").replace(" = ", "\t=\t").encode(),
    "no-break spaces": CLEAN.replace("  ", "\xa0\xa0").encode(),
    "colours": CLEAN.replace("arith.addi", "\x1b[1;32marith.addi\x1b[0m").encode(),
    "accents": ACCENTS.encode(),
    "Latin-1 comment": "// déjà vu\n".encode("latin-1") + CLEAN.encode(),
    "dump header": (HEADER + CLEAN + "\n\n").encode(),
    "one line": CLEAN.replace("\n", " ").encode(),
}


@pytest.fixture
def opt(tmp_path, monkeypatch, capsys):
    """Runs in this process on `my kernel.txt`, and gives the status, the output and the errors."""
    monkeypatch.chdir(tmp_path)

    def run(*flags, data=CLEAN):
        Path("my kernel.txt").write_bytes(data if isinstance(data, bytes) else data.encode())
        return main(["my kernel.txt", *flags]), *capsys.readouterr()

    return run


@pytest.mark.parametrize("name", VARIANTS)
def test_a_variant_gives_the_result_of_the_clean_file(opt, name):
    assert opt(data=VARIANTS[name]) == (0, CLEAN, "")


def test_a_log_is_read_dump_by_dump(opt):
    log = f"compiling kernel...\n{HEADER}{CLEAN}\n\n{HEADER}module {{ oops }}\n{HEADER}{CLEAN}"
    status, _, errors = opt(data=log)
    assert status == 1
    assert "log of 3 IR dumps" in errors and "--split-input-file" in errors
    status, output, errors = opt("-split-input-file", data=log)
    assert status == 1
    assert output.count(CLEAN) == 2
    assert errors.startswith("my kernel.txt:13:10: error: unknown op 'oops'")


def test_its_own_log_can_be_read_back(opt):
    flags = "--mlir-print-ir-before-all", "--mlir-print-ir-after-all"
    _, _, log = opt("--cse", "--pass-pipeline=builtin.module(canonicalize)", *flags)
    titles = re.findall(r"IR Dump (\w+) \w+ \((\w+)\)", log)
    assert titles == [(w, name) for name in ("cse", "canonicalize") for w in ("Before", "After")]
    assert opt("--split-input-file", data=log)[1].count(CLEAN) == 4


@pytest.mark.parametrize(
    ("flags", "titles"),
    [
        ("before=cse", ["Before cse", "Before cse"]),
        ("after=licm,canonicalize", ["After canonicalize"]),
        ("before=canonicalize before=cse", ["Before canonicalize", "Before cse", "Before cse"]),
        ("after-change", ["After cse"]),
        ("after-change after=canonicalize", []),
        ("after-change after-all before=canonicalize", ["Before canonicalize", "After cse"]),
        ("after-failure after-all", []),
    ],
)
def test_the_ir_is_printed_around_the_chosen_passes(opt, flags, titles):
    twice = "%1 = arith.addi %a, %a : i32\n%2 = arith.muli %0, %1 : i32\nreturn %2"
    flags = [f"--mlir-print-ir-{flag}" for flag in flags.split()]
    status, _, log = opt(
        "-p", "canonicalize,cse,cse", *flags, data=CLEAN.replace("return %0", twice)
    )
    assert status == 0
    assert [" ".join(t) for t in re.findall(r"IR Dump (\w+) \w+ \((\w+)\)", log)] == titles


def test_printing_around_an_unknown_pass_is_refused(opt):
    status, _, errors = opt("--cse", "--mlir-print-ir-after=csee")
    assert status == 1
    assert "--mlir-print-ir-after: no pass is named 'csee': did you mean 'cse'?" in errors


BREAKS = """
from xdsl.passes import ModulePass

class Breaks(ModulePass):
    name = "breaks"

    def apply(self, ctx, op):
        next(each for each in op.walk() if each.name == "func.return").operands = []
"""


@pytest.mark.parametrize("flag", ["after-failure", "after=breaks"])
def test_the_ir_that_a_failed_pass_has_left_is_printed(opt, flag):
    Path("breaks.py").write_text(BREAKS)
    status, _, log = opt("--load=breaks.py", "-p", "cse,breaks", f"--mlir-print-ir-{flag}")
    assert status == 1
    assert re.findall(r"IR Dump (.*) //-", log) == ["After Breaks Failed (breaks)"]
    assert '"func.return"() : () -> ()' in log


def test_timing_lists_each_stage(opt):
    assert re.search(r"(?s)Parser.*cse.*Output.*Total", opt("-p", "cse", "--mlir-timing")[2])


def test_help_has_a_line_for_each_pass_and_option(opt):
    _, output, _ = opt("--help")
    registry = PassRegistry()
    for name in registry.names():
        assert re.search(rf"^  --{name}  +\w", output, re.MULTILINE)
        for option in options_of(registry.find(name)):
            assert re.search(rf"^      {option}=\S+  +\S", output, re.MULTILINE)
    assert re.fullmatch(r"warploom-opt \d+\.\d+\S*\n", opt("--version")[1])


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--canonicalise"], "did you mean --canonicalize?"),
        (["--cse=deep=1"], "has no option 'deep'"),
        (["--remarks=maybe"], "true or false"),
        (["-o"], "needs a FILE"),
        (["other.mlir"], "one input file"),
        (["--patterns", "absent.mlir"], "cannot read 'absent.mlir': No such file"),
        (["--patterns", "."], "cannot read '.': Is a directory"),
        (["-o", "absent/out.mlir"], "cannot write 'absent/out.mlir': No such file"),
        (["-o", "."], "cannot write '.': Is a directory"),
        (["-o", "/dev/full"], "No space left"),
    ],
)
def test_a_bad_command_line(opt, flags, words):
    status, output, errors = opt(*flags)
    assert (status, output) == (1, "")
    assert errors.startswith("warploom-opt: error: ") and words in errors


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("module {} // expected-error {{oops}}", 'expected error "oops" was not produced'),
        ("oops", "unexpected error: unknown op"),
        ("// expected-error {{unknown op}}\noops", "was not produced"),
        ("oops // expected-warning {{unknown op}}", "was not produced"),
        ("module {} // expected-error {{oops}", "malformed expectation"),
        ("module {} // expected-error-re {{{{(}}}}", "malformed expectation"),
    ],
)
def test_verify_diagnostics_can_fail(opt, text, words):
    status, _, errors = opt("--verify-diagnostics", data=text)
    assert status == 1 and words in errors


def test_a_file_cut_off_among_its_aliases_is_not_an_empty_module(opt):
    assert opt(data="") == (
        0,
        "module {\n}\n",
        "my kernel.txt:1:1: warning: the input has no ops\n",
    )
    assert "ends too early" in opt(data=CLEAN.partition("module")[0])[2]


def test_the_output_may_be_the_input_or_a_link_and_keeps_its_mode(opt):
    assert opt("-o", "my kernel.txt", data=VARIANTS["CRLF"]) == (0, "", "")
    assert Path("my kernel.txt").read_bytes() == CLEAN.encode()
    Path("real").touch(0o640)
    Path("link").symlink_to("real")
    assert opt("-o=link") == opt("-o", os.devnull) == (0, "", "")
    assert Path("link").is_symlink() and Path("real").read_text() == CLEAN
    assert Path("real").stat().st_mode & 0o777 == 0o640
    assert Path(os.devnull).is_char_device()


def test_an_error_in_any_chunk_leaves_the_output_alone(opt):
    Path("out").write_text("precious")
    assert opt("--split-input-file", "-o", "out", data=f"{CLEAN}// -----\noops")[0] == 1
    assert Path("out").read_text() == "precious"


def test_a_write_that_fails_halfway_leaves_the_output_alone(tmp_path):
    (tmp_path / "out").write_text("precious")
    done = subprocess.run(
        [sys.executable, "-B", *COMMAND[1:], ATTENTION, "-o", tmp_path / "out"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1 and "cannot write" in done.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["precious"]


def test_a_fault_of_ours_leaves_a_reproducer(opt, monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with monkeypatch.context() as broken:
        broken.setattr(driver, "to_text", lambda *_, **__: 1 / 0)
        status, _, errors = opt("-o", "out")
    assert status == 70 and not Path("out").exists()
    assert errors.startswith("warploom-opt: internal error: ZeroDivisionError")
    assert "Traceback" not in errors
    reproducer = Path(errors.split()[-1]).read_text()
    assert "// Traceback" in reproducer
    assert opt(data=reproducer) == (0, CLEAN, "")


def test_a_closed_pipe_ends_it_quietly():
    process = subprocess.Popen(
        [*COMMAND, ATTENTION], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_ctrl_c_ends_it_quietly():
    with subprocess.Popen(
        COMMAND,
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        bufsize=0,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stdin.write(
            b" " * 500_000
        )  # more than a pipe holds: it returns once we are reading
        process.send_signal(signal.SIGINT)
        assert process.communicate()[1] == b""
    assert process.returncode == 130


def test_the_output_does_not_depend_on_the_hash_seed_or_the_locale():
    command = [*COMMAND, ATTENTION, "--remarks", *(f"--{name}" for name in PassRegistry().names())]
    first, second = (
        subprocess.run(command, env=os.environ | settings, capture_output=True)
        for settings in ({"PYTHONHASHSEED": "1"}, {"PYTHONHASHSEED": "2", "LC_ALL": "C"})
    )
    assert first.returncode in (0, 1) and (first.stdout or first.stderr)
    assert (first.stdout, first.stderr) == (second.stdout, second.stderr)


def test_a_parse_error_shows_the_kernel_s_line_and_its_caller(opt):
    Path("k.py").write_text("def inner(): pass\n\tinner()\n")
    text = '"ub.oops"() : () -> () loc(#a)\n#a = loc(callsite("k.py":1:5 at "k.py":2:2))'
    assert opt(data=text)[2].splitlines()[3:] == [
        "k.py:1:5: note: in the kernel's source",
        "def inner(): pass",
        "    ^",
        "k.py:2:2: note: called from here",
        "\tinner()",
        "\t^",
    ]


def test_a_log_s_dumps_in_other_dialects_pass_through_with_a_warning(opt):
    lowered = "%0 = spirv.Undef\n"
    log = f"{HEADER}{CLEAN}// -----// SoftwarePipeliner internal IR Dump After: X\n{lowered}"
    status, output, errors = opt("--split-input-file", data=log)
    assert status == 0 and CLEAN in output and lowered in output
    assert ":10:6: warning: this dump is left as it is: unknown op 'spirv.Undef'" in errors
    assert opt("--split-input-file", data=log.replace("spirv.", "tt."))[0] == 1
    assert opt("--split-input-file", data=f"{CLEAN}// -----\n{lowered}")[0] == 1
