"""Encodings: their text, their linear forms and their views, against brute force and Triton."""

import math
import re

import numpy as np
import pytest
from corpus import dumps
from encoding_strategies import distributed, laid_out, shared, split_bits, tensor_memory
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st
from judges import needs_triton
from xdsl.dialects.builtin import TensorType, f16
from xdsl.parser import Parser

from warploom.dialects import encodings
from warploom.dialects.encodings import to_linear_layout, views
from warploom.dialects.registry import new_context
from warploom.layouts import NoLayout

ANY = laid_out(distributed) | laid_out(shared) | laid_out(lambda _: tensor_memory())


@pytest.fixture(scope="module")
def oracle():
    from gluon_oracle import Oracle

    return Oracle()


def attribute(text):
    return Parser(new_context(), text).parse_attribute()


def nvmma(swizzle, transposed=False, bits=16):
    return encodings.NVMMASharedEncodingAttr(
        swizzling_byte_width=swizzle, transposed=transposed, element_bit_width=bits
    )


def assert_as_triton(oracle, shape, encoding):
    bases = dict(to_linear_layout(shape, encoding).bases)
    if "row" in bases:
        del bases["block"]  # The binding does not give it.
    assert bases == oracle.bases(shape, encoding), f"{shape} {encoding}"


def is_valid(shape, encoding):
    """Triton aborts on the others, and its bindings on a buffer of one element."""
    layout = to_linear_layout(shape, encoding)
    if not layout or isinstance(encoding, encodings.DistributedEncoding):
        return bool(layout) and math.prod(shape) < 2**24
    return layout.bases.get("offset") != () and not views.check_buffer(shape, shape, encoding, 8)


@given(ANY)
def test_text_round_trips(case):
    assert attribute(str(case[1])) == case[1]


@given(ANY)
def test_a_linear_form_covers_its_tensor(case):
    shape, encoding = case
    layout = to_linear_layout(shape, encoding)
    assert layout.reason if not layout else layout.shape == shape and layout.is_surjective()


@pytest.mark.parametrize(
    ("shape", "encoding", "reason"),
    [
        ((64, 8), nvmma(128), "needs at least 64 elements"),
        ((4, 64), nvmma(128), "at least 8 rows"),
        ((64, 48), nvmma(0), "powers of two"),
        ((2, 64, 64), nvmma(0), "rank"),
        (
            (8, 8),
            attribute("#ttg.padded_shared<[8:+2] {order = [1, 0], shape = [8, 8]}>"),
            "padding",
        ),
        (
            (64, 8),
            attribute("#ttng.tensor_memory_encoding<blockM=128, blockN=8, colStride=1>"),
            "128",
        ),
        ((8,), f16, "not a known layout"),
    ],
)
def test_a_conversion_that_does_not_exist_is_a_value(shape, encoding, reason):
    found = to_linear_layout(shape, encoding)
    assert isinstance(found, NoLayout)
    assert reason in found.reason


def test_a_padded_layout_has_a_linear_part_and_gaps():
    padded = attribute("#ttg.padded_shared<[2:+1, 4:+2] {order = [0], shape = [8]}>")
    assert views.linear_part((8,), padded).bases["offset"] == ((1,), (2,), (4,))
    assert [padded.padded_offset(index) for index in range(8)] == [0, 1, 3, 4, 8, 9, 11, 12]


def test_both_spellings_of_a_split_in_tensor_memory_mean_the_same():
    old, new = (
        attribute(
            f"#ttng.tensor_memory_encoding<blockM = 128, blockN = 64, colStride = 1, {split}>"
        )
        for split in ("CTASplitM = 2", "CGALayout = [[1, 0]]")
    )
    assert "CTASplitM = 2" in str(old)
    assert views.same_layout((256, 64), old, new)


@needs_triton
@settings(max_examples=300)
@given(case=ANY)
@example(case=((512, 512), nvmma(0)))
@example(case=((512, 512), nvmma(0, transposed=True)))
@example(case=((512, 512), nvmma(64)))
@example(case=((512, 512), nvmma(64, transposed=True)))
def test_linear_forms_equal_tritons(oracle, case):
    assume(is_valid(*case))
    assert_as_triton(oracle, *case)


@needs_triton
@pytest.mark.parametrize(
    ("files", "least", "kinds"),
    [("triton-3.*/*.ttgir.mlir", 220, 10), ("upstream-triton/valid/*", 1000, 11)],
)
def test_linear_forms_in_the_corpus_equal_tritons(oracle, files, least, kinds):
    cases = {}
    for path in dumps(files):
        text = path.read_text()
        aliases = {}

        def expand(text, aliases=aliases):
            return re.sub(r"#\w+\b(?!\.)", lambda used: aliases.get(used[0], used[0]), text)

        for chunk in text.split("// -----"):
            for name, value in re.findall(r"(?m)^(#\w+) = (#ttn?g\..*>)\s*$", chunk):
                aliases[name] = expand(value)
            pattern = r"(?:tensor|memdesc)<([\dx]+)x[\w!.<>]+, (#\w+(?:\.\w+<\{.*?\}>+)?)(?=[,>])"
            cases |= {(s, expand(e)): None for s, e in set(re.findall(pattern, chunk))}
    compared = set()
    for sizes, text in sorted(cases):
        if text.count("<") != text.count(">") or re.search(r"#(?!ttn?g\.)|padded_sh", text):
            continue
        encoding = attribute(text)
        shape = tuple(map(int, sizes.split("x")))[-encoding.rank :]
        if is_valid(shape, encoding) and oracle.attribute(encoding) is not None:
            assert_as_triton(oracle, shape, encoding)
            compared.add((shape, encoding))
    assert len(compared) >= least
    assert len({encoding.name for _, encoding in compared}) == kinds


@st.composite
def viewed(draw, kind):
    """A shape and an encoding, a shape of as many elements, and an order of the first's axes."""
    shape, encoding = draw(laid_out(kind, largest=6))
    assume(is_valid(shape, encoding) and math.prod(shape) > 1)
    other = draw(split_bits(math.prod(shape).bit_length() - 1, draw(st.integers(1, 4))))
    return shape, encoding, other, draw(st.permutations(range(len(shape))))


def elements(shape, encoding, tensor):
    """What the places whose number has one bit set hold. Linearity fixes the others."""
    layout = to_linear_layout(shape, encoding)
    if "register" in layout.bases:
        layout = layout.without_broadcast("register")
    return {name: [tensor[image] for image in own] for name, own in layout.bases.items()}


@settings(max_examples=100)
@given(viewed(distributed) | viewed(shared))
def test_a_view_holds_the_same_element_in_each_place(case):
    shape, encoding, other, order = case
    tensor = np.arange(math.prod(shape)).reshape(shape)
    is_shared = isinstance(encoding, encodings.SharedEncoding)
    reshaped = (views.infer_memdesc_reshape if is_shared else views.infer_reshape)(
        encoding, shape, other
    )
    assert elements(other, reshaped, tensor.reshape(other)) == elements(shape, encoding, tensor)
    moved = tensor.transpose(order)
    transposed = views.infer_trans(encoding, shape, order)
    assert elements(moved.shape, transposed, moved) == elements(shape, encoding, tensor)


@given(viewed(distributed))
def test_split_undoes_join(case):
    shape, encoding, *_ = case
    joined = views.infer_join(encoding, shape)
    assert views.same_layout(shape, views.infer_split(joined, (*shape, 2)), encoding)


@needs_triton
@settings(max_examples=100)
@given(case=viewed(distributed))
def test_tensor_views_are_spelled_as_tritons(oracle, case):
    shape, encoding, other, order = case
    inferred = {
        "reshape": (other, other, views.infer_reshape(encoding, shape, other)),
        "trans": (order, [shape[a] for a in order], views.infer_trans(encoding, shape, order)),
        "join": (None, (*shape, 2), views.infer_join(encoding, shape)),
    }
    for kind, (argument, result, ours) in inferred.items():
        assert str(TensorType(f16, result, ours)) == oracle.view_type(
            kind, shape, encoding, argument
        )


@needs_triton
@settings(max_examples=100)
@given(case=viewed(shared))
def test_buffer_views_are_spelled_as_tritons(oracle, case):
    shape, encoding, other, order = case
    inferred = {
        "memdesc_reshape": (other, views.infer_memdesc_reshape(encoding, shape, other)),
        "memdesc_trans": (order, views.infer_trans(encoding, shape, order)),
    }
    for kind, (argument, ours) in inferred.items():
        assert f", {ours}, " in oracle.view_type(kind, shape, encoding, argument)
