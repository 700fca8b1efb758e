"""The laws of the layout algebra, against brute force."""

import itertools
import math

import numpy as np
import pytest
from encoding_strategies import split_bits
from hypothesis import given
from hypothesis import strategies as st

from warploom.layouts import LinearLayout, NoLayout
from warploom.layouts.core_matrices import as_transpose, contiguous_axis


@st.composite
def layouts(draw, ins=("a", "b"), outs=("x", "y"), in_sizes=None):
    out_dims = {name: 1 << draw(st.integers(0, 3)) for name in outs}
    image = st.tuples(*(st.integers(0, size - 1) for size in out_dims.values()))
    counts = {n: in_sizes[n].bit_length() - 1 if in_sizes else draw(st.integers(0, 3)) for n in ins}
    bases = {n: draw(st.lists(image, min_size=c, max_size=c)) for n, c in counts.items()}
    return LinearLayout(bases, out_dims)


@st.composite
def bijections(draw, swizzled=True):
    """`offset` to a matrix: a permutation of the bits, then XORs of one into another."""
    shape = draw(split_bits(bits := draw(st.integers(1, 6)), 2))
    columns = draw(st.permutations([1 << bit for bit in range(bits)]))
    pairs = st.tuples(st.integers(0, bits - 1), st.integers(0, bits - 1))
    for source, target in draw(st.lists(pairs, max_size=4 * swizzled)):
        columns[target] ^= columns[source] * (source != target)
    return LinearLayout({"offset": [divmod(column, shape[1]) for column in columns]}, shape)


def points(layout):
    sizes = layout.in_dims
    for values in itertools.product(*map(range, sizes.values())):
        yield dict(zip(sizes, values, strict=True))


def named(layout, point):
    return dict(zip(layout.out_dims, layout.apply(**point), strict=True))


@given(layouts(), st.data())
def test_a_layout_is_linear(layout, data):
    p, q = (data.draw(st.sampled_from(list(points(layout)))) for _ in range(2))
    both = layout.apply(**{name: p[name] ^ q[name] for name in p})
    assert both == tuple(np.bitwise_xor(layout.apply(**p), layout.apply(**q)))


@given(layouts())
def test_injective_and_surjective_count_the_images(layout):
    images = [layout.apply(**point) for point in points(layout)]
    assert layout.is_injective() == (len(set(images)) == len(images))
    assert layout.is_surjective() == (len(set(images)) == math.prod(layout.shape))
    masks = layout.free_masks()
    owners = [p for p in points(layout) if not any(p[name] & masks[name] for name in p)]
    assert sorted(layout.apply(**p) for p in owners) == sorted(set(images))


@given(layouts(), layouts(("b", "c"), ("y", "z")), layouts(("c", "a"), ("z", "x")))
def test_the_product_is_associative_and_has_a_unit(a, b, c):
    assert (a * b) * c == a * (b * c)
    assert a * LinearLayout.empty() == a == LinearLayout.empty() * a


@given(layouts(("a",), ("x",)), layouts(("a",), ("x",)))
def test_the_product_repeats_the_tile(tile, outer):
    for inner, step in itertools.product(points(tile), points(outer)):
        index = inner["a"] + tile.in_size("a") * step["a"]
        expected = tile.apply(**inner)[0] + tile.shape[0] * outer.apply(**step)[0]
        assert (tile * outer).apply(a=index) == (expected,)


@given(layouts(), layouts(("b", "c"), ("y", "z")))
def test_division_undoes_the_product(tile, outer):
    assert (tile * outer).divide_left(tile).is_equivalent(outer)


def test_division_fails_where_there_is_no_such_tile():
    swizzled = LinearLayout({"offset": [(0, 1), (1, 1)]}, (2, 2))
    assert not swizzled.divide_left(LinearLayout.identity(2, "offset", "dim1"))
    assert not swizzled.divide_left(LinearLayout.identity(4, "offset", "dim1"))


@given(layouts(), st.data())
def test_composition_applies_one_after_the_other(inner, data):
    outer = data.draw(layouts(("y", "x"), ("u", "v"), inner.out_dims))
    composed = inner.compose(outer)
    for point in points(inner):
        assert composed.apply(**point) == outer.apply(**named(inner, point))


@given(bijections())
def test_the_inverse_gives_each_offset_back(layout):
    assert layout.compose(layout.invert()) == LinearLayout.identity(
        layout.in_size("offset"), "offset", "offset"
    )
    assert layout.invert().invert() == layout


@given(layouts())
def test_a_missing_inverse_is_a_value(layout):
    assert isinstance(layout.invert(), NoLayout) != layout.is_invertible()
    inverse = layout.pseudoinvert()
    assert bool(inverse) == layout.is_surjective()
    for element in points(inverse) if inverse else ():
        assert named(layout, named(inverse, element)) == element


@given(bijections(), st.data())
def test_invert_and_compose_finds_the_same_element(stored, data):
    image = st.tuples(*(st.integers(0, size - 1) for size in stored.shape))
    held = LinearLayout({"lane": data.draw(st.lists(image, max_size=4))}, stored.shape)
    where = held.invert_and_compose(stored)
    for point in points(held):
        assert stored.apply(**named(where, point)) == held.apply(**point)


def test_a_copy_is_sent_to_its_own_copy():
    layout = LinearLayout({"offset": [(1,)], "block": [(0,)]}, (2,))
    assert layout.invert_and_compose(layout).apply(block=1) == (0, 1)


@given(bijections(), st.data())
def test_reshape_and_transpose_follow_numpy(layout, data):
    tensor = np.arange(math.prod(layout.shape)).reshape(layout.shape)
    shape = data.draw(split_bits(len(layout.bases["offset"]), 3))
    order = data.draw(st.permutations(range(3)))
    view, viewed = layout.reshape(shape).transpose(order), tensor.reshape(shape).transpose(order)
    for point in points(layout):
        assert viewed[view.apply(**point)] == tensor[layout.apply(**point)]


@given(layouts())
def test_equivalence_ignores_order_and_unit_dimensions(layout):
    padded = layout * LinearLayout.identity(1, "c", "z")
    assert layout.is_equivalent(padded.transpose_ins("cba").transpose_outs("zyx"))
    assert not layout.is_equivalent(layout * LinearLayout.zeros(2, "a", "x"))
    flat = layout.reshape_ins({"all": math.prod(layout.in_dims.values())})
    assert flat.reshape_ins(layout.in_dims) == layout


@given(bijections(swizzled=False))
def test_any_bit_permutation_is_one_transpose(layout):
    shape, order = as_transpose(layout)
    tensor = np.arange(math.prod(shape)).reshape(shape).transpose(order).reshape(layout.shape)
    for point in points(layout):
        assert tensor[layout.apply(**point)] == point["offset"]


@given(st.permutations(range(4)), st.booleans(), st.sampled_from([8, 16, 32]))
def test_a_grid_is_regular_if_one_stride_serves_each_axis(order, is_transposed, bits):
    run = 128 // bits
    core = [(0, 1 << bit) for bit in range(run.bit_length() - 1)] + [(1, 0), (2, 0), (4, 0)]
    steps = [[(8, 0), (16, 0), (0, run), (0, 2 * run)][index] for index in order]
    layout = LinearLayout({"offset": core + steps}, (32, 4 * run))
    offset = layout.invert()
    starts = [[offset.apply(dim0=8 * i, dim1=run * j)[0] for j in range(4)] for i in range(4)]
    is_regular = all(len(np.unique(np.diff(starts, axis=axis))) == 1 for axis in (0, 1))
    found = contiguous_axis(layout.transpose((1, 0)) if is_transposed else layout, bits)
    assert found == 1 - is_transposed if is_regular else isinstance(found, NoLayout)


@pytest.mark.parametrize(
    "misuse",
    [
        lambda: LinearLayout({"a": [(4,)]}, (4,)),
        lambda: LinearLayout({"a": [(1, 0)]}, (4,)),
        lambda: LinearLayout({}, (3,)),
        lambda: LinearLayout.identity(4, "a", "x").apply(a=4),
        lambda: LinearLayout.identity(4, "a", "x").reshape((8,)),
        lambda: LinearLayout.identity(4, "a", "x").transpose((1,)),
        lambda: LinearLayout.identity(4, "a", "x").compose(LinearLayout.identity(2, "x", "y")),
    ],
)
def test_arguments_that_do_not_fit_raise(misuse):
    with pytest.raises(ValueError):
        misuse()
