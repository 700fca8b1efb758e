"""`peel-masks` on generated masks, judged by the interpreter and by Python's integers."""

from itertools import groupby
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from warploom import rewriting as rw
from warploom.dialects import arith, tt
from warploom.tools import api

MOST_TRIPS, SIDE = 9, 4
KERNEL = """
!tile = tensor<4x4x{int}>
!mask = tensor<4x4xi1>
!places = tensor<4x4x!tt.ptr<i32>>
tt.func @k(%out: !tt.ptr<i32>, %tags: !tt.ptr<i32>, %lb: {int}, %ub: {int}, %any: {int},
           %m: {int}, %n: {int}) {{
  %one = arith.constant 1 : i32
  %zero = arith.constant 0 : i32
  %size = arith.constant dense<16> : tensor<4x4xi32>
  %fill = arith.constant dense<-1> : tensor<4x4xi32>
  %true = arith.constant dense<true> : !mask
  %fixed = arith.constant {step} : {int}
  %range = tt.make_range {{start = 0 : i32, end = 4 : i32}} : tensor<4xi32>
  %column = tt.expand_dims %range {{axis = 1 : i32}} : tensor<4xi32> -> tensor<4x1xi32>
  %row = tt.expand_dims %range {{axis = 0 : i32}} : tensor<4xi32> -> tensor<1x4xi32>
  %r = tt.broadcast %column : tensor<4x1xi32> -> tensor<4x4xi32>
  %c = tt.broadcast %row : tensor<1x4xi32> -> tensor<4x4xi32>
  %rows = arith.{cast} %r : tensor<4x4xi32> to !tile
  %cols = arith.{cast} %c : tensor<4x4xi32> to !tile
  %M = tt.splat %m : {int} -> !tile
  %N = tt.splat %n : {int} -> !tile
  %Lb = tt.splat %lb : {int} -> !tile
  %Step = tt.splat %{by} : {int} -> !tile
  %first = arith.addi %Lb, %cols : !tile
  %flat = tt.make_range {{start = 0 : i32, end = 16 : i32}} : tensor<16xi32>
  %each = tt.reshape %flat : tensor<16xi32> -> tensor<4x4xi32>
  %base = tt.splat %out : !tt.ptr<i32> -> !places
  %start = tt.addptr %base, %each : !places, tensor<4x4xi32>
  %all:6 = scf.for %i = %lb to %ub step %{by} iter_args(%to = %start, %trip = %zero, %left = %n,
      %offs = %first, %late = %{late}, %held = %true)
      -> (!places, i32, {int}, !tile, {int}, !mask) : {int} {{
    %At = tt.splat %i : {int} -> !tile
    %Left = tt.splat %left : {int} -> !tile
    %Late = tt.splat %late : {int} -> !tile
    {lines}
    %data = tt.splat %trip : i32 -> tensor<4x4xi32>
    %value = arith.select {mask}, %data, %fill : !mask, tensor<4x4xi32>
    tt.store %to, %value : !places
    %tag = tt.addptr %tags, %trip : !tt.ptr<i32>, i32
    tt.store %tag, %zero : !tt.ptr<i32>
    %further = tt.addptr %to, %size : !places, tensor<4x4xi32>
    %next = arith.addi %trip, %one : i32
    %less = arith.subi %left, %{by} : {int}
    %more = arith.addi %offs, %Step : !tile
    %ahead = arith.addi %i, %{by} : {int}
    scf.yield %further, %next, %less, %more, %ahead, {last}
      : !places, i32, {int}, !tile, {int}, !mask
  }}
  tt.return
}}
"""


def kernel(mask, width=32, step=4, is_fixed=True, late="lb", is_held=False):
    """`mask` is a name, a number, or a tuple of an op and its operands."""
    lines, tile = [], f"tensor<4x4xi{width}>"

    def emit(node):
        match node:
            case str():
                return f"%{node}"
            case int():
                text = f"arith.constant dense<{node}> : !tile"
            case ("not", x):
                text = f"arith.xori {emit(x)}, %true : !mask"
            case ("andi" | "ori" as op, a, b):
                text = f"arith.{op} {emit(a)}, {emit(b)} : !mask"
            case ("addi" | "subi" | "muli" as op, a, b):
                text = f"arith.{op} {emit(a)}, {emit(b)} : !tile"
            case ("narrow", x):
                text = f"arith.trunci {emit(x)} : {tile} to tensor<4x4xi{width // 2}>"
            case ("extsi" | "extui" as op, x):
                text = f"arith.{op} {emit(('narrow', x))} : tensor<4x4xi{width // 2}> to {tile}"
            case (predicate, a, b):
                text = f"arith.cmpi {predicate}, {emit(a)}, {emit(b)} : !tile"
        lines.append(f"%v{len(lines)} = {text}")
        return f"%v{len(lines) - 1}"

    last = emit(mask)
    return KERNEL.format(
        **{"int": f"i{width}", "cast": "extsi" if width == 64 else "bitcast", "late": late},
        **{"step": step, "by": "fixed" if is_fixed else "any", "lines": "\n".join(lines)},
        **{"mask": "%held" if is_held else last, "last": last},
    )


def run(module, *numbers):
    out, tags = np.full((MOST_TRIPS, SIDE * SIDE), -2, np.int32), np.full(MOST_TRIPS, -2, np.int32)
    api.interpret(module, 1, [out, tags, *numbers], checks=False)
    return out, tags


def peeled(text):
    """With a tag of 1 for each trip that has no select."""
    api.run_pipeline(module := api.parse(text), "peel-masks")
    for loop in rw.loops_in(module):
        if not any(isinstance(op, arith.SelectOp) for op in loop.body.ops):
            *_, tag = (op for op in loop.body.ops if isinstance(op, tt.StoreOp))
            tag.operands[1] = rw.Builder.before(tag).constant(1, tag.value)
    return api.parse(api.to_text(module))


KEYS, QUERIES = ("addi", "At", "cols"), ("addi", "M", "rows")
CAUSAL, WINDOW = ("sge", QUERIES, KEYS), ("slt", ("subi", QUERIES, KEYS), "N")
USUAL = {
    "bound": ("slt", KEYS, "N"),
    "rest": ("slt", "cols", ("subi", "N", "At")),
    "carried scalar": ("slt", "cols", "Left"),
    "carried tensor": ("ule", "offs", "N"),
    "handed on": ("slt", ("addi", "Late", "cols"), "N"),
    "narrow": ("slt", ("extsi", KEYS), "N"),
    "causal": CAUSAL,
    "backward": ("not", ("sgt", QUERIES, KEYS)),
    "window": ("andi", CAUSAL, WINDOW),
    "negated window": ("not", ("ori", ("slt", QUERIES, KEYS), ("not", WINDOW))),
}


@pytest.mark.parametrize("name", USUAL)
@pytest.mark.parametrize(("width", "is_fixed"), [(32, True), (64, False)])
def test_just_the_trips_that_need_no_mask_run_without(name, width, is_fixed):
    text = kernel(USUAL[name], width, is_fixed=is_fixed)
    before, after, seen = api.parse(text), peeled(text), set()
    for lb, ub, m, n in [
        (0, 33, 21, 18),
        (3, 35, 19, 40),
        (0, 3, 0, 3),
        (0, 4, 3, 4),
        (8, 2, 5, 5),
    ]:
        (wanted, _), (out, tags) = (run(each, lb, ub, 4, m, n) for each in (before, after))
        assert (out == wanted).all()
        assert ((tags == 1) == (wanted >= 0).all(1)).all()
        seen.add(tuple(tag for tag, _ in groupby(tags) if tag >= 0))
    assert len(rw.loops_in(after)) == max(map(len, seen)) == 2 + ("window" in name)


MOVING = st.sampled_from([KEYS, "offs", ("addi", "Late", "cols"), ("subi", "Left", "cols")])
STILL = st.sampled_from(["M", "N", QUERIES, ("subi", "N", "rows"), 0, 17])
SIDES = st.one_of(
    MOVING,
    st.tuples(st.sampled_from(["addi", "subi"]), STILL, MOVING),
    st.tuples(st.just("muli"), MOVING, st.sampled_from([-1, 3, 1 << 29, "M", "At", "rows"])),
    st.tuples(st.sampled_from(["extsi", "extui"]), MOVING),
)
PREDICATES = st.sampled_from(["slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"])
MASKS = st.recursive(
    st.tuples(PREDICATES, SIDES, STILL) | st.tuples(PREDICATES, STILL, SIDES | STILL),
    lambda inner: (
        st.tuples(st.sampled_from(["andi", "ori"]), inner, inner) | st.tuples(st.just("not"), inner)
    ),
    max_leaves=3,
)


@settings(max_examples=30)
@given(
    MASKS | st.sampled_from(list(USUAL.values())),
    st.sampled_from([32, 64]),
    st.sampled_from([1, 3, 4, 1 << 27]),
    st.tuples(st.booleans(), st.sampled_from(["lb", "lb", "m"]), st.booleans()),
    st.integers().map(Random),
)
def test_any_mask_keeps_its_values_up_to_the_limits(mask, width, step, form, random):
    text, top = kernel(mask, width, step, *form), (1 << width - 1) - 1
    before, after = api.parse(text), peeled(text)
    for _ in range(5):
        places = [0, 0, top, -top, 1 << width // 2 - 1, top // 3]
        near, trips = random.choice(places), random.randrange(MOST_TRIPS + 1)
        lb = max(-top - 1, min(near - random.randrange(5) * step, top - max(trips, 1) * step))
        ub = max(-top - 1, lb + trips * step - random.randrange(step))
        m, n = (random.choice([lb, ub, *places]) + random.randint(-20, 20) for _ in "mn")
        numbers = lb, ub, step, *(max(-top - 1, min(each, top)) for each in (m, n))
        assert (run(after, *numbers)[0] == run(before, *numbers)[0]).all(), numbers


def test_a_mask_that_wraps_around_is_kept_in_every_trip():
    text, top = kernel(("sgt", ("addi", KEYS, "M"), "N")), (1 << 31) - 1
    for m, clear in ((top - 40, 8), (top - 20, 0)):
        (wanted, _), (out, tags) = (run(f(text), 0, 32, 4, m, 0) for f in (api.parse, peeled))
        assert (out == wanted).all() and (tags == 1).sum() == clear
        assert (wanted == -1).any() == (not clear)


def test_a_mask_that_is_also_stored_stays_the_value():
    text = kernel(USUAL["bound"]).replace("tt.store %to, %value : !places", "STORE")
    flags = "tensor<4x4x!tt.ptr<i1>>"
    store = f"%flags = tt.bitcast %to : !places -> {flags}\ntt.store %flags, %v1, %v1 : {flags}"
    clear, _ = rw.loops_in(api.parse(api.rewrite(text.replace("STORE", store), "peel-masks")))
    first = next(op for op in clear.walk() if isinstance(op, tt.StoreOp))
    assert first.mask is None and isinstance(first.value.owner, arith.CmpiOp)


def test_split_takes_only_cuts_that_count_trips():
    (loop,) = rw.loops_in(module := api.parse(text := kernel(CAUSAL)))
    with pytest.raises(ValueError, match="counter's type"):
        rw.split(loop, [loop.iter_args[0]])
    with pytest.raises(rw.Refusal, match="not yet computed"):
        rw.split(loop, [loop.counter])
    assert rw.split(loop, [1, 3], own=2) == rw.loops_in(module) and rw.loops_in(module)[2] is loop
    assert (run(module, 2, 21, 4, 9, 0)[0] == run(api.parse(text), 2, 21, 4, 9, 0)[0]).all()
