"""Odd and wrong arguments: the toolkit makes valid IR, or says no and leaves the IR as it was."""

import numpy as np
import pytest
from xdsl.dialects.builtin import IndexType, UnrankedMemRefType, f16, f32, i32, i64

from warploom import rewriting as rw
from warploom.dialects import scf
from warploom.tools import api

TEXT = """
func.func @f(%n: i32, %d: i32, %ok: i1, %x: f32, %v: vector<4xf32>, %p: !tt.ptr<f32>, %at: index) {
  %one = arith.constant 1 : i32
  %four = arith.constant 4 : i32
  %half = arith.constant dense<0.5> : vector<4xf32>
  %ramp = arith.constant dense<[0.0, 1.0, 2.0, 3.0]> : vector<4xf32>
  %scaled = arith.mulf %v, %half : vector<4xf32>
  %more = arith.addi %n, %one : i32
  %last = scf.for %i = %one to %four step %one iter_args(%sum = %n) -> (i32) : i32 {
    %twice = arith.addi %d, %d : i32
    %nonzero = arith.cmpi ne, %twice, %one : i32
    cf.assert %nonzero, "d is 0"
    %share = arith.divsi %n, %d : i32
    %offset = arith.addi %i, %more : i32
    scf.yield %n : i32
  }
  scf.while : () -> () {
    scf.condition(%ok)
  } do {
    scf.yield
  }
  return
}
"""


class Kernel:
    """Values by their names in TEXT."""

    def __init__(self, text=TEXT):
        self.module = api.parse(text)
        ops = list(self.module.walk())
        values = [v for op in ops for v in op.results]
        values += [a for op in ops for r in op.regions for b in r.blocks for a in b.args]
        vars(self).update({value.name_hint: value for value in values})
        self.loop = next(iter(rw.loops_in(self.module)), None)
        self.other = next((op for op in ops if isinstance(op, scf.WhileOp)), None)
        self.builder = rw.Builder.before(ops[-1])

    def uses(self):
        return {name: len(list(v.uses)) for name, v in vars(self).items() if hasattr(v, "uses")}

    def verified(self):
        return api.rewrite(api.to_text(self.module))


@pytest.fixture
def k():
    return Kernel()


def longer(value):
    return rw.with_shape(value.type, [8])


REFUSED = {
    "hoist the terminator": lambda k: rw.hoist(k.loop, [k.loop.body.block.last_op]),
    "hoist past an assertion": lambda k: rw.hoist(k.loop, [k.share.owner], guarded=True),
    "peel a while": lambda k: rw.peel(k.other),
    "carry in a while": lambda k: rw.add_carried(k.other, [k.n], list),
    "version by a value of the body": lambda k: rw.version(k.loop, k.nonzero),
    "refuse in advance": lambda k: rw.add_carried(k.loop, [k.d], lambda _: rw.demand(0, "no")),
    "look too far": lambda k: rw.value_after(rw.Builder.before(k.loop), k.loop, k.i, 10**9),
    "look from too early": lambda k: rw.value_after(
        rw.Builder.before(k.more.owner), k.loop, k.offset, 1
    ),
    "stretch a ramp": lambda k: rw.clone_slice(
        k.builder, [k.half.owner, k.scaled.owner, k.ramp.owner], retype=longer
    ),
}
WRONG = {
    "too few next values": lambda k: rw.add_carried(k.loop, [k.n, k.d], lambda args: args[:1]),
    "too many next values": lambda k: rw.add_carried(k.loop, [k.n], lambda args: args * 2),
    "a next value of another type": lambda k: rw.add_carried(k.loop, [k.n], lambda _: [k.x]),
    "version by an integer": lambda k: rw.version(k.loop, k.n),
    "unroll by a fraction": lambda k: rw.unroll(k.loop, 2.5),
    "look back": lambda k: rw.value_after(rw.Builder.before(k.loop), k.loop, k.offset, -1),
    "too many replacements": lambda k: rw.replace(k.more.owner, k.n, k.d),
    "mixed types": lambda k: k.builder.add(k.v, k.n),
    "bits of floats": lambda k: k.builder.and_(k.x, k.x),
    "a sum of pointers": lambda k: k.builder.add(k.p, k.p),
    "a cast of a pointer": lambda k: k.builder.cast(k.p, i64),
}


@pytest.mark.parametrize("name", REFUSED | WRONG)
def test_saying_no_changes_nothing(k, name):
    uses = k.uses()
    with pytest.raises(rw.Refusal if name in REFUSED else (ValueError, TypeError)):
        (REFUSED | WRONG)[name](k)
    assert api.to_text(k.module) == api.rewrite(TEXT) and k.uses() == uses


def test_a_replaced_loop_is_not_changed_again(k):
    rw.unroll(k.loop, np.int64(3))
    with pytest.raises(ValueError, match="has been replaced"):
        rw.peel(k.loop)
    k.verified()


def test_any_iterable_is_hoisted_once_each(k):
    rw.hoist(k.loop, (value.owner for value in (k.twice, k.nonzero, k.twice)))
    assert k.loop.prev_op is k.nonzero.owner
    k.verified()


def test_a_division_leaves_together_with_its_assertion(k):
    rw.hoist(k.loop, list(k.loop.body.ops)[:4])
    assert k.loop.prev_op is k.share.owner


def test_hoisting_nothing_adds_no_guard(k):
    k.loop.operands[1] = k.n
    rw.hoist(k.loop, [], guarded=True)
    assert "scf.if" not in k.verified()


def test_constants_follow_a_new_element_type(k):
    for value, element in ((k.scaled, f16), (k.more, i64)):
        source = value.owner.operands[0]
        mapping = {source: k.builder.cast(source, element)}
        type_ = rw.with_element(value.type, element)
        rw.clone_slice(k.builder, rw.backward_slice(value), mapping, lambda _, t=type_: t)
    k.builder.place(rw.clone_with(k.four.owner, [], [f32]))
    for constant in ("dense<5.000000e-01> : vector<4xf16>", "1 : i64", "4.000000e+00 : f32"):
        assert f"arith.constant {constant}" in k.verified()


def test_the_builder_takes_vectors_and_indices(k):
    builder = k.builder
    chosen = builder.select(builder.compare("olt", k.v, k.x), k.x, 0)
    assert chosen.type == k.v.type
    assert builder.cast(builder.cast(k.at, f32), IndexType()).type == IndexType()
    builder.constant(1e10, rw.with_element(k.v.type, f16))
    assert "dense<0x7C00> : vector<4xf16>" in k.verified()


def test_an_unranked_memref_keeps_its_kind():
    assert rw.with_element(UnrankedMemRefType.from_type(f32), i32) == (
        UnrankedMemRefType.from_type(i32)
    )


def test_a_forward_slice_leaves_a_parallel_loop():
    k = Kernel("""
func.func @f(%part: tensor<1xf32>, %empty: tensor<4xf32>) -> tensor<4xf32> {
  %whole = scf.forall (%i) in (4) shared_outs(%out = %empty) -> (tensor<4xf32>) {
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %part into %out[%i] [1] [1] : tensor<1xf32> into tensor<4xf32>
    }
  }
  return %whole : tensor<4xf32>
}""")
    assert rw.forward_slice(k.part)[-2:] == [k.whole.owner, k.whole.owner.next_op]
