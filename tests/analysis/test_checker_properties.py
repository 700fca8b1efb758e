"""The checker against brute force: thread by thread, input by input, and element by element."""

import itertools

from hypothesis import given
from hypothesis import strategies as st
from xdsl.dialects.builtin import f16

from warploom.analysis.checker import check
from warploom.analysis.checker.geometry import box_units
from warploom.dialects import encodings, ttg
from warploom.syntax.text import parse

THREADS = 8
INDICES = {
    "%tid": lambda thread: thread,
    "%next": lambda thread: thread ^ 1,
    "%far": lambda thread: thread + THREADS,
}
CONDITIONS = {
    "%low": lambda thread, n, p: thread < 4,
    "%big": lambda thread, n, p: n > 2,
    "%p": lambda thread, n, p: p,
}
KERNEL = """
!row = memref<16xf32, #gpu.address_space<workgroup>>
gpu.module @m {
  gpu.func @k(%v: f32, %n: index, %p: i1) workgroup(%buf : !row) kernel
      attributes {known_block_size = array<i32: 8, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c4 = arith.constant 4 : index
    %c8 = arith.constant 8 : index
    %tid = gpu.thread_id x
    %next = arith.xori %tid, %c1 : index
    %far = arith.addi %tid, %c8 : index
    %low = arith.cmpi ult, %tid, %c4 : index
    %big = arith.cmpi sgt, %n, %c2 : index
    BODY
    gpu.return
  }
}"""

accesses = st.tuples(st.sampled_from(["load", "store"]), st.sampled_from(list(INDICES)))
simple = accesses | st.just(("barrier", None))
programs = st.lists(
    st.recursive(
        simple | st.tuples(st.just("%low"), st.lists(accesses, min_size=1, max_size=2)),
        lambda inner: st.tuples(
            st.sampled_from(["for", "%big", "%p"]), st.lists(inner, min_size=1, max_size=3)
        ),
        max_leaves=5,
    ),
    min_size=1,
    max_size=5,
)


def spell(program, names):
    for kind, argument in program:
        if kind == "barrier":
            yield "gpu.barrier"
        elif kind == "load":
            yield f"%x{next(names)} = memref.load %buf[{argument}] : !row"
        elif kind == "store":
            yield f"memref.store %v, %buf[{argument}] : !row"
        else:
            loop = f"scf.for %i{next(names)} = %c0 to %n step %c1 {{"
            yield from (
                loop if kind == "for" else f"scf.if {kind} {{",
                *spell(argument, names),
                "}",
            )


def execute(program, thread, n, p):
    for kind, argument in program:
        if kind in ("barrier", "load", "store"):
            yield kind, argument and INDICES[argument](thread)
        else:
            for _ in range(n if kind == "for" else int(CONDITIONS[kind](thread, n, p))):
                yield from execute(argument, thread, n, p)


def races(program, n, p):
    """Two threads touch one element between the same two barriers, and one of them writes."""
    touched = {}
    for thread in range(THREADS):
        epoch = 0
        for kind, element in execute(program, thread, n, p):
            epoch += kind == "barrier"
            if element is not None:
                touched.setdefault((epoch, element), set()).add((thread, kind))
    return any(
        a != b and kind == "store"
        for users in touched.values()
        for a, kind in users
        for b, _ in users
    )


@given(programs)
def test_reports_a_race_exactly_where_some_input_has_one(program):
    module = parse(KERNEL.replace("BODY", "\n".join(spell(program, itertools.count()))))
    (report,) = check(module)
    has_race = any(races(program, n, p) for n in range(5) for p in (False, True))
    assert {finding.severity for finding in report.findings} == ({"error"} if has_race else set())


@st.composite
def boxes(draw):
    sizes = [draw(st.sampled_from([4, 8, 16])), draw(st.sampled_from([8, 32, 128]))]
    return tuple(
        draw(st.integers(0, n // s - 1)) * s for n, s in zip((16, 128), sizes, strict=True)
    ), tuple(sizes)


@given(boxes(), st.sampled_from([0, 32, 64, 128]))
def test_a_slice_covers_the_bytes_of_its_elements(box, swizzle):
    encoding = encodings.NVMMASharedEncodingAttr(
        swizzling_byte_width=swizzle, transposed=False, element_bit_width=16
    )
    frame = ttg.MemDescType((16, 128), f16, encoding, ttg.SharedMemorySpaceAttr())
    origin, shape = box
    layout, expected = frame.layout, 0
    for offset in range(16 * 128):
        point = layout.apply(offset=offset)
        if all(0 <= x - start < size for x, start, size in zip(point, origin, shape, strict=True)):
            expected |= 0b11 << 2 * offset
    assert box_units(frame, origin, shape) == expected
