"""`prefetch-loads` on generated loops, whose tensors lie anywhere in one memory."""

from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from warploom.tools import api

TILE, MEMORY = 8, 640
INDICES, FLOATS, POINTERS = (
    f"tensor<{TILE}x{element}>" for element in ("i32", "f32", "!tt.ptr<f32>")
)
ROWS = {
    "counter": "arith.addi %i, %c0 : i32",
    "backwards": "arith.subi %n, %i : i32",
    "carried": "arith.addi %k, %c0 : i32",
    "halved": "arith.divsi %i, %c2 : i32",
    "padded": "arith.divsi %before, %c2 : i32",
    "wrapped": "arith.remsi %before, %c3 : i32",
    "ring": "arith.remsi %i, %c3 : i32",
    "hashed": "arith.xori %i, %c1 : i32",
    "paged": "tt.load %entry : !tt.ptr<i32>",
}


@dataclass(frozen=True)
class Access:
    is_store: bool
    tensor: str
    row: str = "counter"
    stride: str = "%s"
    is_masked: bool = False
    is_conditional: bool = False

    def text(self, n):
        mask, old, new = ", %mask" * self.is_masked, f"%sum{n}", f"%sum{n + 1}"
        body = f"""
        %row{n} = {ROWS[self.row]}
        %start{n} = arith.muli %row{n}, {self.stride} : i32
        %inside{n} = tt.addptr %{self.tensor}, %c24 : !tt.ptr<f32>, i32
        %first{n} = tt.addptr %inside{n}, %start{n} : !tt.ptr<f32>, i32
        %all{n} = tt.splat %first{n} : !tt.ptr<f32> -> {POINTERS}
        %at{n} = tt.addptr %all{n}, %column : {POINTERS}, {INDICES}
        """
        if self.is_store:
            body += f"tt.store %at{n}, {old}{mask} : {POINTERS}\n"
        else:
            body += f"%got{n} = tt.load %at{n}{mask}{mask and ', %one'} : {POINTERS}\n"
        result = f"arith.addf {old}, {'%one' if self.is_store else f'%got{n}'} : {FLOATS}"
        if not self.is_conditional:
            return f"{body}{new} = {result}"
        return f"""{new} = scf.if %is_late -> ({FLOATS}) {{ {body}
            %more{n} = {result}
            scf.yield %more{n} : {FLOATS}
        }} else {{ scf.yield {old} : {FLOATS} }}"""


def kernel(accesses, is_while):
    constants = "\n".join(f"%c{n} = arith.constant {n} : i32" for n in (0, 1, 2, 3, TILE, 24))
    body = """
        %entry = tt.addptr %table, %i : !tt.ptr<i32>, i32
        %is_late = arith.cmpi sgt, %i, %c1 : i32
        %before = arith.subi %i, %c3 : i32
        %later = arith.addi %k, %c2 : i32
    """ + "\n".join(each.text(n) for n, each in enumerate(accesses))
    last, types = f"%sum{len(accesses)}", f"i32, {FLOATS}"
    loop = f"""%end:2 = scf.for %i = %c0 to %n step %c1 iter_args(%k = %c0, %sum0 = %one)
        -> ({types}) : i32 {{ {body}\n scf.yield %later, {last} : {types} }}"""
    if is_while:
        types += ", i32"
        loop = f"""%end:3 = scf.while (%a = %c0, %b = %one, %c = %c0) : ({types}) -> ({types}) {{
            %goes_on = arith.cmpi slt, %c, %n : i32
            scf.condition(%goes_on) %a, %b, %c : {types}
        }} do {{ ^bb0(%k: i32, %sum0: {FLOATS}, %i: i32): {body}
            %next = arith.addi %i, %c1 : i32
            scf.yield %later, {last}, %next : {types} }}"""
    return f"""tt.func public @f(%x: !tt.ptr<f32>, %y: !tt.ptr<f32>, %out: !tt.ptr<f32>,
        %table: !tt.ptr<i32>, %n: i32, %s: i32, %t: i32, %width: i32) {{ {constants}
        %one = arith.constant dense<1.0> : {FLOATS}
        %column = tt.make_range {{start = 0 : i32, end = {TILE} : i32}} : {INDICES}
        %widths = tt.splat %width : i32 -> {INDICES}
        %mask = arith.cmpi slt, %column, %widths : {INDICES}
        {loop}
        %outs = tt.splat %out : !tt.ptr<f32> -> {POINTERS}
        %places = tt.addptr %outs, %column : {POINTERS}, {INDICES}
        tt.store %places, %end#1 : {POINTERS}
        tt.return }}"""


def outcome(module, accesses, shift, trips, strides, width, values=()):
    """The table has no entry to spare, so that a read for a trip too many is a fault."""
    memory, out = np.arange(MEMORY, dtype=np.float32) % 17, np.zeros(TILE, np.float32)
    table = (np.arange(max(trips, 0), dtype=np.int32) * 3 + 1) % 7
    arguments = [memory[100:], memory[100 + shift :], out, table, trips, *strides, width]
    seen = api.interpret(module, 1, arguments, values=values)
    return memory.tobytes(), out.tobytes(), seen


ACCESS = st.builds(
    Access,
    st.booleans(),
    st.sampled_from("xy"),
    st.sampled_from(["counter"] * 4 + list(ROWS)),
    st.sampled_from(["%s", "%s", "%t", f"%c{TILE}"]),
    st.booleans(),
    st.sampled_from([False, False, True]),
)
STRIDE = st.sampled_from([0, 1, 5, TILE, TILE, 11])
LAUNCH = st.tuples(
    st.sampled_from([0, 0, 1, -1, 4, 5, 7, 8, -8, 11, 16, 22, 24, 32, 40, 260]),
    st.integers(-1, 9),
    st.tuples(STRIDE, STRIDE),
    st.sampled_from([0, 5, TILE]),
)
OPTIONS = ["depth=1", "depth=2", "depth=3", "depth=1 batch=2", "depth=2 batch=2"]


@settings(max_examples=50)
@given(
    st.lists(ACCESS, min_size=1, max_size=4),
    st.booleans(),
    st.sampled_from(OPTIONS),
    st.lists(LAUNCH, min_size=4, max_size=4),
)
def test_any_overlap_gives_what_it_gave(accesses, is_while, options, launches):
    before = api.parse(kernel(accesses, is_while))
    api.run_pipeline(after := before.clone(), f"prefetch-loads{{{options}}}")
    for launch in launches:
        assert outcome(after, accesses, *launch) == outcome(before, accesses, *launch), launch


@pytest.mark.parametrize(
    ("row", "shift", "stride", "width", "is_fast"),
    [
        ("counter", 260, 8, 8, True),
        ("counter", 0, 8, 8, True),
        ("counter", 0, 5, 5, True),
        ("counter", -8, 8, 8, True),
        ("counter", 32, 8, 8, True),
        ("counter", 31, 8, 8, False),
        ("counter", 8, 8, 8, False),
        ("counter", 0, 5, 8, False),
        ("counter", 0, 0, 8, False),
        ("paged", 260, 8, 8, True),
        ("paged", 0, 8, 8, False),
        ("padded", 260, 8, 8, True),
    ],
)
def test_the_guard_passes_exactly_where_no_store_is_in_the_way(row, shift, stride, width, is_fast):
    accesses = [Access(False, "x", row, is_masked=True), Access(True, "y", is_masked=True)]
    before = api.parse(kernel(accesses, is_while=False))
    api.run_pipeline(after := before.clone(), "prefetch-loads{depth=2}")
    *_, branch = (
        op for op in after.walk() if op.name == "scf.if" and op.parent is after.ops.first.body.block
    )
    branch.cond.name_hint, launch = "is_fast", (shift, 9, (stride, 0), width)
    *memory, seen = outcome(api.parse(api.to_text(after)), accesses, *launch, ["%is_fast"])
    assert [bool(each) for (each,) in seen.values()] == [is_fast]
    assert tuple(memory) == outcome(before, accesses, *launch)[:2]


def test_compare_lays_tensors_over_each_other_to_find_a_guard_that_is_wrong(monkeypatch):
    before = api.parse(
        kernel([Access(False, "x"), Access(True, "y")], False).replace("to %n", "to %c8")
    )
    api.run_pipeline(right := before.clone(), "prefetch-loads")
    assert api.compare(before, right, exact=True).verdict == "same"
    monkeypatch.setattr(
        "warploom.passes.prefetch_loads.choice.range", lambda *_: range(-1, 0), raising=False
    )
    api.run_pipeline(wrong := before.clone(), "prefetch-loads")
    assert api.compare(before, wrong, exact=True).verdict == "different"
