"""What the analyses know of integers and buffers."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from warploom.analysis.memory.accesses import accesses_of
from warploom.analysis.memory.alias import Aliases, may_alias
from warploom.analysis.memory.frame import Frame
from warploom.analysis.scalars.numbers import are_apart
from warploom.dialects import effects
from warploom.ir.program import Program
from warploom.syntax.text import parse

BINARY = ("addi", "subi", "muli", "remsi", "remui", "andi", "xori", "shli", "divsi", "divui")
PREDICATES = ("eq", "ne", "sge", "slt", "uge", "sgt")


@st.composite
def loops(draw):
    """A loop whose carried counters and body are random integer arithmetic."""
    constants = [f"%c{n}" for n in range(5)]
    values, lines = ["%i", "%a", "%b"], []

    def define(text):
        values.append(f"%v{len(lines)}")
        lines.append(f"{values[-1]} = {text} : i32")
        return values[-1]

    def step(value):
        size = draw(st.sampled_from(constants))
        if draw(st.booleans()):
            other = draw(st.sampled_from(constants * 2 + values))
            return define(f"arith.{draw(st.sampled_from(BINARY))} {value}, {other}")
        after = define(f"arith.addi {value}, {draw(st.sampled_from(constants[1:3]))}")
        predicate = draw(st.sampled_from(PREDICATES))
        wraps = define(f"arith.cmpi {predicate}, {after}, {size}")
        values.pop()
        arms = f"{after}, %c0" if predicate in ("ne", "slt") else f"%c0, {after}"
        return define(f"arith.select {wraps}, {arms}")

    carried = step("%a"), step("%b")
    for _ in range(draw(st.integers(1, 5))):
        step(draw(st.sampled_from(values)))
    first = [draw(st.sampled_from([*constants, "%minus"])) for _ in range(3)]
    return "\n".join(
        [
            "tt.func public @k(%n: i32) {",
            *(f"%c{n} = arith.constant {n} : i32" for n in range(5)),
            "%minus = arith.constant -1 : i32",
            f"%r:2 = scf.for %i = {first[0]} to %n step {draw(st.sampled_from(constants[1:]))}",
            f"iter_args(%a = {first[1]}, %b = {first[2]}) -> (i32, i32) : i32 {{",
            *lines,
            f"scf.yield {', '.join(carried)} : i32, i32\n}}\ntt.return\n}}",
        ]
    )


def run_trips(function, loop, count):
    """The values of each trip, until one is undefined or nears an overflow."""
    known = {
        op.result: op.value.value.data for op in function.walk() if op.name == "arith.constant"
    }
    arguments = [known[value] for value in (loop.lb, *loop.iter_args)]
    for _ in range(count):
        known.update(zip(loop.body.block.args, arguments, strict=True))
        *ops, end = loop.body.block.ops
        for op in ops:
            result = op.evaluate(*(known[operand] for operand in op.operands))
            if result is None or abs(result) > 2**14:
                return
            known[op.results[0]] = result
        yield dict(known)
        arguments = [arguments[0] + known[loop.step], *(known[value] for value in end.operands)]


@settings(max_examples=250)
@given(loops())
def test_integers_found_apart_are_never_equal(text):
    function, loop = (op for op in parse(text).walk() if op.name in ("tt.func", "scf.for"))
    frame = Frame(Program(), function)
    trips = list(run_trips(function, loop, 9))
    values = [value for value in trips[0] if value.type.bitwidth == 32] if trips else []
    numbers = {value: frame.counters.of(value) for value in values}
    for value, number in numbers.items():
        assert all(number.low <= trip[value] <= number.high for trip in trips)
        for lag in range(4):
            for other in values:
                if are_apart(number, 1, numbers[other], 1):
                    pairs = zip(trips, trips[lag:], strict=False)
                    assert all(then[value] != now[other] for then, now in pairs)
            number = number.next_trip((frame, loop))


KERNEL = """
#tile = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
#rows = #ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
!tile = !ttg.memdesc<64x64xf16, #tile, #ttg.shared_memory, mutable>
!half = !ttg.memdesc<32x64xf16, #tile, #ttg.shared_memory, mutable, 64x64>
!ring = !ttg.memdesc<3x64x64xf16, #tile, #ttg.shared_memory, mutable>
module attributes {"ttg.num-warps" = 4 : i32} {
tt.func public @k(%n: i32, %flag: i1, %given: !tile, %also: !tile, %data: tensor<64x64xf16, #rows>) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %three = arith.constant 3 : i32
  %minus = arith.constant -1 : i32
  %ring = ttg.local_alloc {allocation.offset = 0 : i32} : () -> !ring
  %over = ttg.local_alloc {allocation.offset = 16384 : i32} : () -> !tile
  %past = ttg.local_alloc {allocation.offset = 24576 : i32} : () -> !tile
  %top = ttg.memdesc_subslice %past[0, 0] : !tile -> !half
  %bottom = ttg.memdesc_subslice %past[32, 0] : !tile -> !half
  %either = arith.select %flag, %past, %over : !tile
  %last:2 = scf.for %i = %zero to %n step %one iter_args(%get = %minus, %kept = %past) -> (i32, !tile) : i32 {
    %after = arith.addi %get, %one : i32
    %wraps = arith.cmpi sge, %after, %three : i32
    %now = arith.select %wraps, %zero, %after : i32
    %j = arith.addi %i, %one : i32
    %level = arith.remsi %i, %three : i32
    %ahead = arith.remsi %j, %three : i32
    %wrapped = ttg.memdesc_index %ring[%now] : !ring -> !tile
    %same = ttg.memdesc_index %ring[%level] : !ring -> !tile
    %next = ttg.memdesc_index %ring[%ahead] : !ring -> !tile
    ttg.local_store %data, %next : tensor<64x64xf16, #rows> -> !tile
    scf.yield %now, %same : i32, !tile
  }
  tt.return
}
}
"""  # noqa: E501


@pytest.fixture(scope="module")
def values():
    module = parse(KERNEL)
    blocks = (block for op in module.walk() for region in op.regions for block in region.blocks)
    found = [*(r for op in module.walk() for r in op.results), *(a for b in blocks for a in b.args)]
    return {value.name_hint: value for value in found}


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("ring", "over", True),
        ("ring", "past", False),
        ("top", "bottom", False),
        ("top", "past", True),
        ("either", "ring", True),
        ("either", "bottom", True),
        ("wrapped", "same", True),
        ("wrapped", "next", False),
        ("kept", "next", True),
        ("kept", "top", True),
        ("given", "also", True),
        ("given", "ring", False),
    ],
)
def test_may_alias(values, first, second, expected):
    assert may_alias(values[first], values[second]) == expected
    assert may_alias(values[second], values[first]) == expected


def test_allocations(values):
    found = Aliases(values["ring"].owner).allocations(values["kept"])
    assert set(found) == {values["ring"], values["past"]}


def test_accesses_include_nested_ops(values):
    loop = values["i"].owner.parent_op()
    assert [access.buffer for access in accesses_of(loop)] == [values["next"]]
    aliases, accesses = Aliases(loop), accesses_of(loop)
    assert all(isinstance(access, effects.Write) for access in accesses)
    assert any(aliases.may_reach(access, values["ring"]) for access in accesses)
    assert not any(aliases.may_reach(access, values["past"]) for access in accesses)
