"""`warploom check`, and its page in a real browser."""

import json

import pytest
from browser import MARKUP, Page, dom_of, needs_browser
from judges import ROOT

from warploom.tools.cli import main

RACY = (ROOT / "examples" / "shallow-ring.mlir").read_text()
SAFE = RACY.replace("pendings = 2", "pendings = 1")


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """Laid out as Triton's is: a folder for each kernel, with files of other stages beside it."""
    monkeypatch.chdir(tmp_path)
    for folder, text in (("AAAA", SAFE), ("BBBB", RACY)):
        (tmp_path / "cache" / folder).mkdir(parents=True)
        (tmp_path / "cache" / folder / "kernel.ttgir").write_text(text)
        (tmp_path / "cache" / folder / "kernel.cubin").write_bytes(b"\x7fELF")
    return tmp_path / "cache"


def test_checks_each_kernel_of_a_cache(cache, capsys):
    assert main(["check", "cache", "cache/AAAA/kernel.ttgir"]) == 1
    out, err = capsys.readouterr()
    assert out == "checked 2 kernels in 2 files: 1 clean, 1 error, 0 warnings\n"
    assert "[1/2] cache/AAAA/kernel.ttgir: clean (stage ttgir)" in err
    assert "[2/2] cache/BBBB/kernel.ttgir: 1 error (stage ttgir)" in err
    assert main(["check", "cache/AAAA"]) == 0


def test_json_has_both_places_the_witness_and_the_cure(cache, capsys):
    assert main(["check", "--json", "cache/BBBB"]) == 1
    result = json.loads(capsys.readouterr().out)
    assert result["summary"]["errors"] == 1
    (finding,) = result["files"][0]["kernels"][0]["findings"]
    lines = RACY.splitlines()
    assert (finding["severity"], finding["kind"]) == ("error", "in-flight")
    assert "ttg.local_store" in lines[finding["line"] - 1]
    assert "async_tma_copy_local_to_global" in lines[finding["notes"][0]["line"] - 1]
    assert finding["witness"] == "iteration 2 of 3 trips, slot 0; with %n = 3"
    assert finding["cure"].startswith("leave at most 1 group pending")


def test_shows_the_kernels_own_source_line(cache, capsys):
    (cache / "kernel.py").write_text("def kernel():\n    ring.index(i % 2).store(tile)\n")
    located = RACY.replace("!rows -> !tile", f'!rows -> !tile loc("{cache}/kernel.py":2:5)')
    (cache / "located.mlir").write_text(located)
    assert main(["check", "cache/located.mlir"]) == 1
    assert "ring.index(i % 2).store(tile)" in capsys.readouterr().err


def test_the_stage_can_be_chosen(cache):
    bare = "".join(line for line in SAFE.splitlines(True) if "ttg.barrier" not in line)
    (cache / "bare.mlir").write_text(bare)
    assert main(["check", "cache/bare.mlir"]) == 0
    assert main(["check", "cache/bare.mlir", "--stage", "synced"]) == 1


def test_goes_on_past_a_file_that_it_cannot_read(cache, capsys):
    (cache / "AAAA" / "cut.ttgir").write_text(SAFE[: len(SAFE) // 2])
    assert main(["check", "cache/AAAA", "absent.mlir"]) == 1
    out, err = capsys.readouterr()
    assert out.endswith("1 clean, 0 errors, 0 warnings; 2 files could not be read\n")
    assert "cannot read 'absent.mlir'" in err


def test_an_empty_folder_is_not_a_clean_result(cache, capsys):
    (cache / "empty").mkdir()
    assert main(["check", "cache/empty"]) == 1
    assert "holds no .ttgir or .mlir file" in capsys.readouterr().err


def test_the_page_never_replaces_ir(cache, capsys):
    assert main(["check", "--html", "cache/AAAA/kernel.ttgir", "cache/BBBB"]) == 1
    assert "names an IR file" in capsys.readouterr().err
    assert (cache / "AAAA" / "kernel.ttgir").read_text() == SAFE


def test_honours_the_effects_of_a_plug_ins_op(cache, capsys):
    store = "ttg.local_store %x, %slot : !rows -> !tile"
    (cache / "fill.mlir").write_text(RACY.replace(store, "demo.fill %slot, %n : !tile, i32"))
    assert main(["check", "cache/fill.mlir", "--load", str(ROOT / "examples/fill_op.py")]) == 1
    assert "overwritten while in use: 'demo.fill'" in capsys.readouterr().err


class MarkedPage(Page):
    def __init__(self, dom):
        self.marked, self._in_mark = [], False
        super().__init__(dom)

    def handle_starttag(self, tag, attributes):
        super().handle_starttag(tag, attributes)
        if tag == "td":
            self._in_mark = "marked" in dict(attributes).get("class", "")
            self.marked += [""] * self._in_mark

    def handle_data(self, data):
        super().handle_data(data)
        if self._in_mark:
            self.marked[-1] += data


@needs_browser
def test_in_a_browser_the_pair_is_marked_and_ir_stays_text(cache, tmp_path):
    hostile = RACY.replace("@stream", f'@"{MARKUP}"')
    hostile = hostile.replace("!rows -> !tile", '!rows -> !tile // "><i id=hit>')
    (cache / "<b id=hit>.mlir").write_text(hostile)
    assert main(["check", "cache/<b id=hit>.mlir", "cache/AAAA", "--html", "report.html"]) == 1
    page = MarkedPage(dom_of(tmp_path / "report.html"))
    page.assert_harmless("warploom check")
    earlier, later = page.marked
    assert earlier.startswith("note: read %ring (iteration 0 of 3 trips, slot 0)")
    assert later.startswith("error: write %ring (iteration 2 of 3 trips, slot 0)")
    assert "Timeline of one run" in page.text
