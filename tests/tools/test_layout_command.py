import re
from xml.etree import ElementTree

import pytest
from judges import ROOT

from warploom.tools import cli

KERNEL = str(ROOT / "examples/attention.ttgir")
BLOCKED = (
    "#ttg.blocked<{sizePerThread = [1, 2], threadsPerWarp = [8, 4], warpsPerCTA = [2, 1], "
    "order = [1, 0]}>"
)
CORE_MATRICES = (
    "#ttg.shared_linear<{offset = [[0, 1], [0, 2], [0, 4], [1, 0], [2, 0], [4, 0], [0, 8], "
    "[8, 0]]}, alignment = 16>"
)


@pytest.fixture
def show(capsys):
    def show(*arguments):
        assert cli.main(["layout", *arguments]) == 0
        return capsys.readouterr().out

    return show


def cells(text):
    """By row and column, as the picture's margins number them."""
    lines = [line.replace("|", " ").split() for line in text.splitlines() if line[-1] not in ".-"]
    return {
        (int(row), int(column)): label
        for row, *labels in lines[1:]
        for column, label in zip(lines[0], labels, strict=True)
    }


def everywhere(rows, columns, label):
    return {(row, column): label(row, column) for row in rows for column in columns}


def in_bank(byte):
    return f"{byte}/{byte // 4 % 32}"


def test_an_accumulator_is_laid_out_as_the_ptx_isa_says(show):
    def holder(row, column):
        thread = row // 16 * 32 + row % 8 * 4 + column % 8 // 2
        return f"T{thread}:{column // 8 * 4 + row // 8 % 2 * 2 + column % 2}"

    shown = show(KERNEL, "#mma", "--shape", "64x64", "--window", ":,:")
    assert cells(shown) == everywhere(range(64), range(64), holder)


def test_a_swizzle_moves_16_byte_pieces_by_the_row_number(show):
    shown = show(KERNEL, "%queries_28", "--window", "4:20,:")
    place = lambda row, column: in_bank(row * 128 + (column * 2 ^ row % 8 * 16))  # noqa: E731
    assert cells(shown) == everywhere(range(4, 20), range(64), place)
    assert "8x8 core matrices; their rows are not contiguous" in shown


def test_core_matrices_are_marked(show):
    shown = show(CORE_MATRICES, "--shape", "16x16xf16", "--window", ":,:")
    assert "each is 128 contiguous bytes" in shown
    assert re.search(r"(?m)^ 7 .* 126/31 \| +240/28 .*\n +-+\+-+\n 8 +256/0 ", shown)


def test_core_matrices_follow_the_element_size_and_the_major_order(show):
    encoding = (
        "#ttg.nvmma_shared<{{swizzlingByteWidth = 64, transposed = {}, elementBitWidth = 8}}>"
    )
    assert "8x16 core" in show(encoding.format("false"), "--shape", "64x64")
    assert "16x8 core" in show(encoding.format("true"), "--shape", "64x64")


def test_padding_and_copies_show(show):
    padded = "#ttg.padded_shared<[8:+2] {order = [1, 0], shape = [4, 8]}>"
    place = lambda row, column: in_bank((row * 10 + column) * 4)  # noqa: E731
    assert cells(show(padded, "--shape", "4x8xf32")) == everywhere(range(4), range(8), place)
    assert "held 4 times" in show(f"tensor<4x8xf16, {BLOCKED}>")


def test_a_ring_shows_one_slot(show):
    assert show(KERNEL, "%logits_37") == show(KERNEL, "%logits_38")


def test_the_svg_has_the_same_cells(show, tmp_path):
    subject = [f"tensor<16x8xf16, {BLOCKED}>"]
    show(*subject, "--svg", str(tmp_path / "out.svg"))
    texts = [node.text for node in ElementTree.parse(tmp_path / "out.svg").iter() if node.text]
    assert subject[0] in texts
    assert [text for text in texts if text[0] == "T"] == list(cells(show(*subject)).values())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "give a file"),
        (["missing.ttgir"], "cannot read"),
        ([KERNEL, "%nothing"], "no value is named %nothing"),
        ([KERNEL, "%first"], "i32 is not a tensor"),
        ([KERNEL, "%logits_73"], "choose one with --line"),
        ([KERNEL, "#mma"], "needs a --shape"),
        ([KERNEL, "#mma", "--shape", "64"], "has rank 2"),
        ([KERNEL, "#mma", "--shape", "64x48"], "powers of two"),
        ([KERNEL, "#mma", "--shape", "64x64xnone"], "not an integer"),
        ([KERNEL, "%cst_0", "--window", "128:,0"], "inside each of 128x64"),
        ([KERNEL, "%cst_0", "--svg", "missing/out.svg"], "cannot write"),
        (["tensor<4xf16>"], "has no layout encoding"),
        (["#ttg.blocked<{order}>"], "<argument>:1:"),
    ],
)
def test_what_cannot_be_shown_gets_a_message(arguments, message, capsys):
    assert cli.main(["layout", *arguments]) == 1
    assert message in capsys.readouterr().err
