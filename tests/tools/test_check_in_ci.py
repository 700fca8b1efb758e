"""What lets a team leave `warploom check` on: facts, known reports, SARIF and equal kernels."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from branchy_kernels import HEAD
from corpus import dump

from warploom.syntax.diagnostics import DiagnosticError, collect
from warploom.tools import api, batches
from warploom.tools.cli import main
from warploom.tools.commands import check as command

SOURCE = """\
def kernel(n):
    tile.store(x)
    y = tile.load(
        columns,
    )
    barrier()
    tile.store(x)
    z = helper(tile)

def helper(tile):
    return tile.load(columns)
"""
STORE = "ttg.local_store %x, %tile : !rows -> !tile"
LOAD = "ttg.local_load %tile : !tile -> !cols"


def write(source=SOURCE, ir="cache/A/kernel.ttgir", python="kernel.py"):
    """As Triton would compile `source`, whose two loads each race with a store."""
    Path(python).parent.mkdir(parents=True, exist_ok=True)
    Path(python).write_text(source)
    lines = list(enumerate(source.splitlines(), 1))

    def at(number):
        return f'"{Path(python).absolute()}":{number}:4'

    helper = next(number for number, line in lines if "return tile.load" in line)
    text = HEAD.replace("ARGUMENTS", "")
    text = text.replace("ttg.target", "ttg.shared = 8192 : i32, ttg.target")
    for number, line in lines:
        if "tile.store" in line:
            text += f"{STORE} loc({at(number)})\n"
        elif "barrier()" in line:
            text += "ttg.barrier local\n"
        elif "= tile.load" in line:
            text += f"%{number} = {LOAD} loc({at(number)})\n"
        elif "= helper" in line:
            text += f"%{number} = {LOAD} loc(callsite({at(helper)} at {at(number)}))\n"
    Path(ir).parent.mkdir(parents=True, exist_ok=True)
    Path(ir).write_text(text + "tt.return\n}\n}\n")
    return ir


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".git").mkdir()

    def run(*arguments):
        status = main(["check", *arguments])
        return status, *capsys.readouterr()

    return run


def counts(run, *arguments):
    status, out, _ = run("--json", *arguments)
    summary = json.loads(out)["summary"]
    assert status == bool(summary["errors"])
    return summary["errors"], summary["silenced"]


@pytest.mark.parametrize(
    ("old", "new", "silenced"),
    [
        ("y = tile.load(", "y = tile.load(  # warploom: ignore[missing-barrier]", 1),
        ("    )", "    )  # noqa # warploom: ignore[deadlock, missing-barrier] why", 1),
        ("    y =", "    # warploom: ignore\n    # since it is so\n    y =", 1),
        ("z = helper(tile)", "z = helper(tile)  # warploom: ignore", 1),
        ("load(columns)", "load(columns)  #warploom:ignore: known", 1),
        ("y = tile.load(", "y = tile.load(  # warploom: ignore[missing-fence]", 0),
        ("y = tile.load(", "y = tile.load(  # warploom: ignored", 0),
        ("y = tile.load(", "y = tile.load('# warploom: ignore',", 0),
        ("    y =", "    # old(tile)  # warploom: ignore\n    y =", 0),
        ("store(x)", "store(x)  # warploom: ignore", 0),
        ("def kernel(n):", "def kernel(n):  # warploom: ignore", 0),
    ],
)
def test_a_comment_silences_its_own_statement_and_kind(run, old, new, silenced):
    assert counts(run, write(SOURCE.replace(old, new))) == (2 - silenced, silenced)


def test_a_comment_of_another_kind_is_pointed_out(run):
    ir = write(SOURCE.replace("    )", "    )  # warploom: ignore[missing-barier]"))
    note = "a comment ignores missing-barier here, but this is missing-barrier"
    assert run(ir)[2].count(note) == 1


def test_a_comment_is_read_from_a_file_with_a_bom_and_crlf(run):
    ir = write(source := SOURCE.replace("    )", "    )  # warploom: ignore"))
    Path("kernel.py").write_text(source, encoding="utf-8-sig", newline="\r\n")
    assert counts(run, ir) == (1, 1)


def test_a_comment_may_be_in_the_ir(run):
    ir = Path(write())
    ir.write_text(ir.read_text().replace("%3 =", "// warploom: ignore[missing-barrier]\n%3 ="))
    status, out, err = run(str(ir), "--html", "page.html")
    assert (status, out) == (
        1,
        "checked 1 kernel in 1 file: 0 clean, 1 error, 0 warnings, 1 silenced\n",
    )
    assert "1 error, 1 silenced (stage synced)" in err
    assert "Silenced by a comment" in Path("page.html").read_text()


def test_the_pass_heeds_comments_and_a_baseline_and_counts_them(run):
    ir = write(SOURCE.replace("    )", "    )  # warploom: ignore"))
    with collect(remarks=False), pytest.raises(DiagnosticError) as raised:
        api.run_pipeline(api.parse(Path(ir).read_text()), "check-sync")
    assert len(raised.value.diagnostics) == 1
    assert run(ir, "--write-baseline", "known.json")[0] == 0
    with collect(remarks=False) as told:
        api.run_pipeline(api.parse(Path(ir).read_text()), "check-sync{baseline=known.json}")
    assert [each.message for each in told] == ["2 known reports on 'kernel' silenced"]


def test_a_baseline_outlives_moved_lines_and_folders(run):
    assert run(write(), "--write-baseline", "known.json")[0] == 0
    assert json.loads(Path("known.json").read_text())["version"] == 1
    moved = "import this\n\n" + SOURCE.replace("    barrier()", "\n    barrier()  # new")
    ir = write(moved, "elsewhere/B/kernel.ttgir", "clone/kernel.py")
    assert counts(run, ir, "--baseline", "known.json") == (0, 2)


@pytest.mark.parametrize("has_source", [True, False])
@pytest.mark.parametrize(
    "news",
    ["w = tile.load(rows)", "z = helper(tile)"],
    ids=["another statement", "the same statement again"],
)
def test_a_baseline_lets_a_new_report_through(run, news, has_source):
    for source, flag in ((SOURCE, "--write-baseline"), (None, "--baseline")):
        more = f"    barrier()\n    tile.store(x)\n    {news}\n\ndef helper"
        ir = write(source or SOURCE.replace("\ndef helper", more))
        if not has_source:
            os.remove("kernel.py")
        assert counts(run, ir, flag, "known.json") == (0 if source else 1, 2)


def test_a_known_report_does_not_hide_another_at_its_op(run):
    def kernel(first):
        sides = f'scf.if %if {{\n{STORE} loc("k.py":1:1)\n}} else {{\n{first}\n}}'
        body = f"%if = arith.cmpi sgt, %n, %c0 : i32\n{sides}\n%y = {LOAD}\ntt.return\n}}\n}}"
        Path("k.mlir").write_text(HEAD.replace("ARGUMENTS", "") + body)
        return "k.mlir", "--stage=synced"

    run(*kernel(""), "--write-baseline", "known.json")
    other = "%z = arith.addf %x, %x : !rows\n" + STORE.replace("%x", "%z")
    status, _, err = run(*kernel(other), "--baseline", "known.json")
    assert status == 1 and "local_store %z" in err
    run(*kernel(other), "--write-baseline", "known.json")
    assert counts(run, *kernel(other), "--baseline", "known.json") == (0, 1)


def test_a_known_race_in_global_memory_does_not_hide_the_next(run):
    text = dump("faults/global_store_then_load.racy.mlir").read_text()
    again = "%from = tt.addptr %outs, %mirrored : !ptrs, !ints\n%y = tt.load %from : !ptrs\n"
    Path("k.mlir").write_text(text)
    run("k.mlir", "--write-baseline", "known.json")
    Path("k.mlir").write_text(text.replace("tt.return", f"{again}tt.return"))
    status, _, err = run("k.mlir", "--baseline", "known.json")
    assert status == 1 and "%y = tt.load" in err
    run("k.mlir", "--write-baseline", "known.json")
    assert counts(run, "k.mlir", "--baseline", "known.json") == (0, 1)


def test_says_how_much_of_a_baseline_is_stale(run):
    run(write(), "--write-baseline", "known.json")
    ir = write(SOURCE.replace("    z =", "    barrier()\n    z ="))
    assert (
        "1 of the 2 reports in 'known.json' did not come up" in run(ir, "--baseline=known.json")[2]
    )


@pytest.mark.parametrize(
    "text",
    [
        SOURCE,
        '{"version": 1, "reports": []}',
        '{"torch": "2.1.0"}',
        '{"format": "warploom-baseline", "version": 2, "reports": []}',
        '{"format": "warploom-baseline", "version": 1, "reports": [{"kernel": 1}]}',
    ],
    ids=["python", "other JSON", "with SARIF's version", "newer", "damaged"],
)
def test_a_file_that_is_no_baseline_is_neither_read_nor_replaced(run, text):
    Path("precious").write_text(text)
    status, _, err = run(write(), "--baseline", "precious")
    assert status == 1 and err.startswith("precious:1:1: error: ")
    status, _, err = run(write(), "--write-baseline", "precious")
    assert status == 1 and "will not replace 'precious'" in err
    assert "will not replace 'precious'" in run("--sarif", "precious", write())[2]
    assert Path("precious").read_text() == text


@pytest.mark.parametrize("flag", ["--sarif", "--html"])
def test_a_report_replaces_one_of_its_kind(run, flag):
    for _ in range(2):
        assert run(write(), flag, "out")[1].startswith("checked 1 kernel")


def test_a_baseline_is_kept_if_the_check_was_partial(run):
    run(write(), "--write-baseline", "known.json")
    before = Path("known.json").read_text()
    assert run("absent.mlir", "--write-baseline", "known.json")[0] == 1
    assert run(write(), "--baseline", "known.json", "--sarif", "known.json")[0] == 1
    assert Path("known.json").read_text() == before
    Path("known.json").write_text(before, encoding="utf-16", newline="\r\n")
    assert counts(run, write(), "--baseline", "known.json") == (0, 2)


def test_a_fact_must_fit_some_kernel(run):
    safe = SOURCE.replace("store(x)", "store(x)\n    barrier()")
    other = Path(write(safe, "cache/B/other.ttgir"))
    other.write_text(other.read_text().replace("%m:", "%width:").replace("@kernel", "@other"))
    write(safe)
    assert run("cache", "--assume", "width > n", "--assume", "kernel: m == 4")[0] == 0
    for fact, why in [
        ("widht > 0", "none has an integer argument 'widht'; did you mean 'width'?"),
        ("p > 0", "none has an integer argument 'p'"),
        ("kernel: width > 0", "none has an integer argument 'width'"),
        ("width > m", "none has all of width and m"),
        ("nobody: n > 0", "none is named 'nobody'"),
        ("n > 1; other: n < 1", "'other' that satisfy 'n > 1' together with 'other: n < 1'"),
    ]:
        status, _, err = run("cache", "--assume", fact)
        assert status == 1 and why in err


def test_sarif_points_at_the_source_in_the_repository(run, monkeypatch):
    source = SOURCE.replace("    )", "    )  # warploom: ignore[missing-barrier] one warp")
    for folder in "AB":
        write(source, f"cache/{folder}/kernel.ttgir", "my kernels/kernel.py")
    monkeypatch.chdir("cache")
    assert run(".", "--sarif", "out.sarif")[0] == 1
    log = json.loads(Path("out.sarif").read_text())
    (only,) = log["runs"]
    assert (log["version"], only["invocations"][0]["executionSuccessful"]) == ("2.1.0", True)

    def place(location):
        physical = location["physicalLocation"]
        return physical["artifactLocation"]["uri"], physical["region"]["startLine"]

    shown, silenced = only["results"]
    assert place(shown["locations"][0]) == ("my%20kernels/kernel.py", 11)
    assert place(shown["relatedLocations"][0]) == ("my%20kernels/kernel.py", 7)
    assert only["tool"]["driver"]["rules"][shown["ruleIndex"]]["id"] == shown["ruleId"]
    assert (shown["level"], shown["suppressions"], shown["occurrenceCount"]) == ("error", [], 2)
    assert silenced["suppressions"] == [{"kind": "inSource", "justification": "one warp"}]
    assert shown["partialFingerprints"] != silenced["partialFingerprints"]

    moved = write("\n\n" + source, "C/kernel.ttgir", "kernel.py")
    run(moved, "--write-baseline", "known.json")
    later = json.loads(run(moved, "--baseline", "known.json", "--sarif")[1])["runs"][0]["results"]
    assert later[1]["partialFingerprints"] == shown["partialFingerprints"]
    assert later[1]["suppressions"] == [{"kind": "external"}]


def test_sarif_points_at_the_call_of_a_library_and_else_at_the_ir(run):
    def uris():
        log = json.loads(run(str(ir), "absent.mlir", "--sarif", "-")[1])["runs"][0]
        assert not log["invocations"][0]["executionSuccessful"]
        places = (result["locations"][0]["physicalLocation"] for result in log["results"])
        return [(each["artifactLocation"]["uri"], each["region"]["startLine"]) for each in places]

    write(ir="unused.mlir", python="venv/site-packages/kernel.py")
    ir = Path(write())
    ir.write_text(ir.read_text().replace('kernel.py":11', 'venv/site-packages/kernel.py":11'))
    assert uris() == [("kernel.py", 3), ("kernel.py", 8)]
    os.remove("kernel.py")
    line = ir.read_text().split("%3 =")[0].count("\n") + 1
    assert uris()[0] == ("cache/A/kernel.ttgir", line)


@pytest.fixture
def checked(monkeypatch):
    """The process and the name of each file that is really checked."""
    real = command._check_source

    def noting(*arguments):
        with open("checked", "a") as log:
            print(os.getpid(), arguments[-1].name, file=log)
        return real(*arguments)

    monkeypatch.setattr(command, "_check_source", noting)
    monkeypatch.setattr(batches, "_cores", lambda: 2)
    return lambda: [line.split() for line in Path("checked").read_text().splitlines()]


def test_equal_kernels_are_checked_once_and_each_is_told_as_if_alone(run, checked):
    paths = [write(ir=f"cache/{name}/kernel.ttgir") for name in "AB"]
    commented = "\n" * 120 + SOURCE.replace("    )", "    )  # warploom: ignore")
    paths.append(write(commented, "cache/C/kernel.ttgir", "another/folder/copy.py"))
    text = Path(paths[2]).read_text().replace("%123 =", "%3 =").replace("%128 =", "%8 =")
    Path(paths[2]).write_text(text)
    paths.append(
        write(SOURCE.replace("    z =", "    barrier()\n    z ="), "cache/D/kernel.ttgir", "d.py")
    )
    _, out, err = run("cache", "--json")
    assert sorted(name for _, name in checked()) == [paths[0], paths[3]]
    assert str(os.getpid()) not in [process for process, _ in checked()]
    for path, together in zip(paths, json.loads(out)["files"], strict=True):
        _, alone, told = run(path, "--json")
        assert json.loads(alone)["files"] == [together]
        assert told.partition("[1/1]")[0] in err


def test_the_release_in_the_cache_tells_equal_files_apart(run, checked):
    for name, release in (("A", "3.8.0"), ("B", "3.9.0"), ("C", "3.9.0")):
        Path(write(ir=f"cache/{name}/kernel.ttgir")).with_suffix(".json").write_text(
            json.dumps({"triton_version": release})
        )
    assert "[3/3] cache/C/kernel.ttgir: 2 errors" in run("cache")[2]
    assert len(checked()) == 2


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_disk_is_no_internal_error(run):
    command = [Path(sys.executable).with_name("warploom"), "check", write()]
    with open("/dev/full", "w") as full:
        result = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert result.returncode == 1
    assert result.stderr.endswith("error: cannot write standard output: No space left on device\n")


def test_the_slots_of_a_ring_from_triton_3_5_are_told_apart(run):
    text = (Path(__file__).parents[1] / "syntax/inputs/triton-3.5.ttgir").read_text()
    for pending, kinds in ((2, {"missing-fence"}), (4, {"in-flight"})):
        Path("k.ttgir").write_text(text.replace("num = 2", f"num = {pending}"))
        (kernel,) = json.loads(run("k.ttgir", "--json")[1])["files"][0]["kernels"]
        assert {finding["kind"] for finding in kernel["findings"]} == kinds
