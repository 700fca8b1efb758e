"""Hypothesis strategies for shapes and for the encodings that suit them."""

from hypothesis import strategies as st

from warploom.dialects import encodings


def powers(low, high):
    return st.integers(low, high).map(lambda bits: 1 << bits)


@st.composite
def split_bits(draw, bits, rank):
    """`rank` powers of two whose product is 2**bits."""
    axes = draw(st.lists(st.integers(0, rank - 1), min_size=bits, max_size=bits))
    return tuple(1 << axes.count(axis) for axis in range(rank))


@st.composite
def cgas(draw, rank):
    counts, bases = [1] * rank, []
    for axis in draw(st.lists(st.integers(-1, rank - 1), max_size=2)):
        bases.append([counts[a] * (a == axis) for a in range(rank)])
        if axis >= 0:
            counts[axis] *= 2
    return draw(st.permutations(bases))


@st.composite
def blocked(draw, rank):
    return encodings.BlockedEncodingAttr(
        size_per_thread=draw(split_bits(draw(st.integers(0, 3)), rank)),
        threads_per_warp=draw(split_bits(5, rank)),
        warps_per_cta=draw(split_bits(draw(st.integers(0, 3)), rank)),
        order=draw(st.permutations(range(rank))),
        cga_layout=draw(cgas(rank)),
    )


@st.composite
def mma(draw, rank):
    hopper = rank == 2 and draw(st.booleans())
    return encodings.NvidiaMmaEncodingAttr(
        version_major=3 if hopper else 2,
        warps_per_cta=draw(split_bits(3, rank)),
        cga_layout=draw(cgas(rank)),
        instr_shape=(16, draw(powers(3, 7)), 16) if hopper else (1, 16, 8)[-rank:],
    )


@st.composite
def dot_operand(draw, rank):
    parent = draw(mma(rank) | blocked(rank))
    if isinstance(parent, encodings.BlockedEncodingAttr):
        return encodings.DotOperandEncodingAttr(op_idx=draw(st.integers(0, 1)), parent=parent)
    op_idx = draw(st.integers(0, 1)) if parent.version_major == 2 else 0
    k_width = draw(powers(0, 3))
    return encodings.DotOperandEncodingAttr(op_idx=op_idx, parent=parent, k_width=k_width)


@st.composite
def sliced(draw, rank):
    parent = draw(distributed(rank + 1))
    return encodings.SliceEncodingAttr(dim=draw(st.integers(0, rank)), parent=parent)


@st.composite
def linear(draw, rank):
    shape = draw(split_bits(draw(st.integers(1, 9)), rank))
    layout = encodings.to_linear_layout(shape, draw(blocked(rank)).replace(cga_layout=()))
    shuffled = draw(st.permutations(layout.bases["register"]))
    return encodings.LinearEncodingAttr(**layout.with_bases(register=shuffled).bases)


def distributed(rank):
    kinds = [blocked, linear] + [mma, dot_operand] * (rank in (2, 3)) + [sliced] * (rank < 3)
    return st.one_of(kind(rank) for kind in kinds)


def shared(rank):
    swizzled = st.builds(
        lambda **fields: encodings.SwizzledSharedEncodingAttr(**fields),
        vec=powers(0, 3),
        per_phase=powers(0, 2),
        max_phase=powers(0, 3),
        order=st.permutations(range(rank)),
        cga_layout=cgas(rank),
    )
    nvmma = st.builds(
        lambda kind, **fields: encodings.NVMMASharedEncodingAttr(
            element_bit_width=kind[0], fp4_padded=kind[1], rank=rank, **fields
        ),
        kind=st.sampled_from([(16, False), (8, False), (32, False), (64, False), (8, True)]),
        swizzling_byte_width=st.sampled_from([0, 32, 64, 128]),
        transposed=st.booleans(),
        cga_layout=cgas(rank),
    )
    return swizzled | nvmma


@st.composite
def tensor_memory(draw):
    cga = draw(cgas(2))
    if draw(st.booleans()):
        return encodings.TensorMemoryScalesEncodingAttr(cga_layout=cga)
    stride = draw(powers(0, 2))
    return encodings.TensorMemoryEncodingAttr(
        block_m=draw(powers(6, 7)),
        block_n=draw(powers(0, 8)),
        col_stride=stride,
        cga_layout=cga,
        two_ctas=cga[:1] == [[1, 0]] and draw(st.booleans()),
        fp4_padded=stride == 1 and draw(st.booleans()),
    )


@st.composite
def laid_out(draw, kind, largest=9):
    """A shape with an encoding from `kind(rank)`."""
    encoding = draw(kind(draw(st.integers(1, 4))))
    return tuple(
        draw(powers(0, largest if encoding.rank < 4 else 6)) for _ in range(encoding.rank)
    ), encoding
