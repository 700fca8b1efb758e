"""We reject what Triton rejects: on the same line, and for the same reason in our own words."""

import csv
import re

import pytest
from corpus import dump
from judges import ROOT

pytest.importorskip("triton", reason="Triton is not installed")
from judges import triton_opt
from triton_round_trip import chunks_of

from warploom.syntax.diagnostics import DiagnosticError
from warploom.syntax.text import parse

# For each file, and each of its chunks by number, our words for the reason that invalid.tsv gives.
# The pairing is model-labelled.
REASONS = {
    "Triton.invalid": """
        0 same rank | 1 32 bits into 16 | 2 dimension 0 can only grow | 3 packs of 3
        4 same number of elements | 5 is used as tensor<32xf32> | 6 must be [32, 2]
        7 must be [32, 32, 2] | 8 expected a tensor | 9 element type of its operand
        10 operands must have the same shape | 11 results must have the same shape
        12 element type of its operand | 13 both have a layout | 14 must have size 2
        15 same element type | 16 must be equivalent to | 17 must be equivalent to
        18 needs a distributed layout | 19 each of the 2 dimensions | 20 a permutation
        21 values must have the same shape | 22 values must have the same layout
        23 the rank of the table | 24 size in dimension 1 | 25 has 256 elements
        26 element type is f32 | 27 block must have two dimensions | 28 a single row
        29 tile must have two dimensions | 30 128 columns | 31 element type is bf16
        32 agree on K | 33 16 or 32 elements, not 1 | 34 exactly one element
        35 that the pointers point to | 36 region's arguments | 37 must return a pack
        38 inside a tt.map_elementwise""",
    "Triton.verify-make-range": """
        0 i32 elements | 1 expected a tensor | 2 start below its end | 3 range's 32 elements""",
    "TritonGPU.invalid-attributes": """
        0 opIdx must be 0 or 1 | 1 parent is blocked | 2 kWidth is mandatory
        3 kWidth is mandatory""",
    "TritonGPU.invalid": """
        0 whole bytes | 1 the result's layout must be | 2 permutation matrix
        3 permutation matrix | 4 expected ',' | 5 expected ',' | 6 one offset for each
        7 one offset for each | 9 rank must be one below | 11 immutable | 12 must be [16]
        14 mutability | 15 needs 256 bytes, but the source has only 16 | 17 both have a layout
        18 same kWidth | 21 partitions and nothing else | 22 not a power of two
        23 must match the 0 captures | 24 yields 0 values | 25 yields i64 | 26 for 1 warps
        27 for 8 warps | 28 nested | 29 start id | 30 not a terminator
        31 %invalid_mask is used as | 32 rank 2 or more | 33 less than the parent's rank
        34 got 2 and 4 | 35 got 2 and 1 | 36 in dimension 0 | 37 differ in rank
        38 outside the braces""",
    "TritonGPU.verify-blocked-layout": "3 rank 2 is on a tensor of rank 1 | 4 needs 4 registers",
    "TritonGPU.verify-padded-layouts": """
        0 intervals must be powers | 1 intervals must be powers | 2 paddings must be powers
        3 no duplicates | 4 0 or a power of two | 5 'block' | 6 'block' | 7 must not broadcast""",
    "TritonNvidiaGPU.invalid": """
        0 needs colStride 1 | 1 must be fp4Padded | 2 for 1 CTAs | 3 immutable
        4 32 adjacent bits | 5 immutable | 6 buffer of i64 | 7 immutable
        8 needs an nvmma_shared layout | 9 transposed | 10 must be [[1]], not [[0]]
        11 or [[0], [1]], not [[0], [0]] | 12 takes 2 offsets | 13 only an im2col copy
        14 bf16 and bf16 in f16 | 15 must be [[1]], not [[0]] | 16 synchronous
        17 scales of A need blockRepOrder | 18 scales of B need blockRepOrder
        19 must be [[1], [2]], not | 20 at least two CTAs | 24 at least two CTAs
        25 inside a ttg.warp_specialize | 26 permutation matrix | 27 registers of one thread
        28 'abs' needs a redOp | 29 'abs' needs f32 | 30 'NaN' needs f32 | 31 multicast needs
        32 split over the CTAs | 33 must have rank 2 | 34 CGA bases of an mbarrier
        35 source must be in tensor memory | 36 same element type | 37 alloc shape
        38 within the source | 39 32-bit column | 40 in each CTA | 41 at least 128x128
        42 power-of-2 | 43 power-of-2 | 46 runs of at least 4 | 47 no 'add' reduction for si64""",
}
CASES = [
    (file, int(number), words.strip())
    for file, table in REASONS.items()
    for number, words in re.findall(r"(?:^|\n|\|)\s*(\d+) ([^|\n]+)", table)
]


def lines_and_message(text):
    """The line of Triton's first error, the line of ours, and our message."""
    with pytest.raises(triton_opt.TritonError) as theirs:
        triton_opt.parse(text)
    with pytest.raises(DiagnosticError) as ours:
        parse(text)
    line = re.search(r'<input>"?:(\d+)', str(theirs.value))
    error = ours.value.diagnostics[0]
    return line and int(line[1]), error.position.line, error.message


def test_the_table_has_every_chunk_in_scope():
    with dump("upstream-triton/invalid.tsv").open() as table:
        rows = list(csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE))
    wanted = [row for row in rows if row["expected_message"] == row["in_scope"] == "yes"]
    assert len(wanted) == 133
    assert [(row["file"], int(row["chunk"])) for row in wanted] == [
        (f"{file}.mlir", number) for file, number, _ in CASES
    ]


@pytest.mark.parametrize(("file", "number", "words"), CASES)
def test_upstream_chunk(file, number, words):
    text = chunks_of(dump(f"upstream-triton/invalid/{file}.mlir"))[number]
    their_line, our_line, message = lines_and_message(text)
    assert words in message
    assert their_line in (our_line, None)


@pytest.mark.parametrize(
    "text",
    chunks_of(ROOT / "lit_tests/dialects/triton/invalid.mlir"),
    ids=lambda text: re.search(r"@(\w+)\(", text)[1],
)
def test_triton_rejects_our_own_cases_too(text):
    their_line, our_line, _ = lines_and_message(text)
    assert their_line == our_line
