"""The toolkit's questions, builders and driver. test_loops.py judges what its loops compute."""

import re

import pytest
from judges import ROOT
from xdsl.dialects.builtin import f16, f32, i1, i8, i32, i64

from warploom import rewriting as rw
from warploom.dialects import arith, scf, ttg
from warploom.tools import api

TEXT = """
#b = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>
#s = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
!slot = !ttg.memdesc<128xf32, #s, #ttg.shared_memory, mutable>
!ring = !ttg.memdesc<2x128xf32, #s, #ttg.shared_memory, mutable>
tt.func @f(%p: !tt.ptr<f32>, %n: i32, %x: tensor<128xf32, #b>, %ring: !ring, %flag: i1) {
  %one = arith.constant 1 : i32
  %half = arith.constant dense<0.5> : tensor<128xf32, #b>
  %scaled = arith.mulf %x, %half : tensor<128xf32, #b>
  %quotient = arith.divsi %n, %n : i32
  %slot = ttg.memdesc_index %ring[%one] : !ring -> !slot
  %last:2 = scf.for %i = %one to %n step %one iter_args(%at = %p, %idle = %n) -> (!tt.ptr<f32>, i32) : i32 {
    %loaded = tt.load %at : !tt.ptr<f32>
    %next = tt.addptr %at, %quotient : !tt.ptr<f32>, i32
    scf.yield %next, %idle : !tt.ptr<f32>, i32
  }
  cf.cond_br %flag, ^then, ^end
^then:
  %late = arith.addi %last#1, %one : i32
  cf.br ^end
^end:
  ttg.local_store %scaled, %slot : tensor<128xf32, #b> -> !slot
  tt.return
}
"""  # noqa: E501


class Kernel:
    """Values by their names in TEXT."""

    def __init__(self):
        self.module = api.parse(TEXT)
        blocks = [b for op in self.module.walk() for r in op.regions for b in r.blocks]
        values = [v for op in self.module.walk() for v in op.results]
        vars(self).update({v.name_hint: v for v in values + [a for b in blocks for a in b.args]})
        (self.loop,) = rw.loops_in(self.module)
        self.store = next(op for op in self.module.walk() if isinstance(op, ttg.LocalStoreOp))

    def verified(self):
        return api.rewrite(api.to_text(self.module))


@pytest.fixture
def k():
    return Kernel()


def test_the_page_lists_every_name():
    page = (ROOT / "docs/toolkit.md").read_text(encoding="utf-8")
    assert [name for name in rw.__all__ if not re.search(rf"`(with )?{name}\b", page)] == []


@pytest.mark.parametrize("name", ["x", "slot"])
def test_a_type_changes_in_one_thing(k, name):
    old = getattr(k, name).type
    for new, expected in (
        (rw.with_shape(old, [256]), ((256,), f32, rw.encoding_of(old))),
        (rw.with_element(old, f16), ((128,), f16, rw.encoding_of(old))),
    ):
        assert (rw.shape_of(new), rw.element_of(new), rw.encoding_of(new)) == expected
        assert type(new) is type(old)
    assert rw.with_encoding(old, rw.encoding_of(old)) == old


def test_a_scalar_is_its_own_element(k):
    assert (rw.shape_of(i32), rw.element_of(i32), rw.encoding_of(i32)) == ((), i32, None)
    assert rw.with_shape(rw.with_shape(i32, [4]), []) == rw.with_encoding(i32, None) == i32
    assert rw.bit_width(k.p.type) == 64


def test_kinds_of_op(k):
    def kinds(value):
        asks = (rw.is_elementwise, rw.is_view, rw.is_pure, rw.is_speculatable)
        return [ask.__name__[3:] for ask in asks if ask(value.owner)]

    assert kinds(k.scaled) == ["elementwise", "pure", "speculatable"]
    assert kinds(k.quotient) == ["elementwise", "pure"]
    assert kinds(k.slot) == ["view", "pure", "speculatable"]
    assert kinds(k.loaded) == []
    assert rw.may_write(k.store) and not rw.may_write(k.loop)


def test_slices_cross_regions(k):
    assert set(rw.backward_slice(k.late)) == {v.owner for v in (k.one, k.quotient, k.last, k.late)}
    end = k.loop.body.block.last_op
    assert rw.forward_slice(k.quotient) == [k.next.owner, end, k.loop, k.late.owner]
    assert rw.forward_slice(k.quotient, through=lambda op: op is not end) == [k.next.owner]


def test_dominance(k):
    assert rw.dominates(k.one, k.next.owner) and rw.dominates(k.last, k.store)
    assert rw.dominates(k.at, k.loaded.owner) and not rw.dominates(k.next, k.loaded.owner)
    assert not rw.dominates(k.late, k.store) and not rw.dominates(k.loaded, k.store)
    assert not rw.dominates(k.last, k.loaded.owner)


def test_the_builder_suits_the_types_and_keeps_the_location(k):
    builder = rw.Builder.before(k.store)
    total = builder.add(builder.mul(k.x, builder.cast(k.n, f32)), 2)
    chosen = builder.select(builder.compare("olt", total, 0), 0, total)
    assert chosen.type == k.x.type and isinstance(total.owner, arith.AddfOp)
    assert arith.constant_number(total.owner.rhs) == 2.0
    assert chosen.owner.location is k.store.location
    casts = [builder.cast(k.n, i64), builder.cast(k.flag, i8), builder.cast(k.x, f16)]
    assert [v.owner.name for v in casts] == ["arith.extsi", "arith.extui", "arith.truncf"]
    assert arith.constant_int(builder.constant(-1, i1)) == 1
    with pytest.raises(ValueError, match="has no constant"):
        builder.constant(0, k.p)
    k.verified()


def test_a_slice_is_cloned_with_other_types(k):
    builder = rw.Builder.before(k.store)
    wide = builder.constant(3, rw.with_shape(k.x.type, [512]))
    copies = rw.clone_slice(builder, rw.backward_slice(k.scaled), {k.x: wide}, lambda _: wide.type)
    assert copies[k.scaled].owner.operands[:] == (wide, copies[k.half])
    assert "dense<5.000000e-01> : tensor<512xf32" in k.verified()


def test_carried_values_come_and_go(k):
    step = lambda args: [rw.Builder.before(k.next.owner).add(args[0], k.i)]  # noqa: E731
    (total,) = rw.add_carried(k.loop, [k.one], step)
    k.late.owner.operands[1] = total
    loop = rw.drop_carried(k.loop, [k.loop.carried()[1]])
    assert k.late.owner.operands[:] == (k.n, loop.results[1])
    k.verified()


@pytest.mark.parametrize(
    "attempt",
    [
        lambda k: rw.hoist(k.loop, [k.next.owner]),
        lambda k: rw.value_after(rw.Builder.before(k.loop), k.loop, k.loaded, 1),
        lambda k: rw.software_pipeline(k.loop, {k.loaded.owner: 0}),
        lambda k: rw.software_pipeline(k.loop, {k.loaded.owner: 0, k.next.owner: 1}),
        lambda k: rw.unroll(k.loop, 10**6),
    ],
)
def test_a_refusal_changes_nothing(k, attempt):
    with pytest.raises(rw.Refusal):
        attempt(k)
    assert api.to_text(k.module) == api.rewrite(TEXT)


def test_the_driver_explains_each_refusal_once_and_skips_what_was_erased(k):
    seen = []

    def drop_loop(op):
        seen.append(op)
        rw.demand(not isinstance(op, arith.MulfOp), "it multiplies")
        if isinstance(op, scf.ForOp):
            rw.replace(op, *op.iter_args)
            return True

    with api.collect_diagnostics() as remarks:
        assert rw.apply_patterns(k.module, [drop_loop])
    assert [remark.message for remark in remarks] == ["'drop_loop' declined: it multiplies"]
    assert k.loaded.owner not in seen and not rw.apply_patterns(k.module, [drop_loop])


def test_the_driver_names_just_the_patterns_that_undo_each_other(k):
    def turn(old, new):
        def pattern(op):
            if isinstance(op, old):
                rw.replace(op, rw.Builder.before(op).emit(new(op.lhs, op.rhs)))
                return True

        pattern.__name__ = f"to_{new.name}"
        return pattern

    patterns = [
        turn(arith.DivSIOp, arith.RemSIOp),
        turn(arith.AddiOp, arith.SubiOp),
        turn(arith.SubiOp, arith.AddiOp),
    ]
    with pytest.raises(rw.NoConvergence, match="never stop matching") as raised:
        rw.apply_patterns(k.module, patterns)
    assert set(raised.value.patterns) == set(patterns[1:])


def test_the_driver_stops_a_pattern_that_doubles_the_ops(k):
    def double(op):
        return isinstance(op, arith.MulfOp) and bool(rw.Builder.after(op).insert(op.clone()))

    with pytest.raises(rw.NoConvergence, match="'double'"):
        rw.apply_patterns(k.module, [double])
    assert sum(1 for _ in k.module.walk()) < 1000
