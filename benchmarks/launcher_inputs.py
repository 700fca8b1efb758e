"""For each kernel of `benchmarks/kernels`, a function from a size to the fields of its `Case`."""

import math

import torch
from torch.nn import functional
from triton.experimental.gluon.language import NVMMASharedLayout
from triton.experimental.gluon.nvidia.hopper import TensorDescriptor as GluonDescriptor
from triton.tools.tensor_descriptor import TensorDescriptor

FP16, BF16, FP32 = torch.float16, torch.bfloat16, torch.float32
E4M3, E5M2 = torch.float8_e4m3fn, torch.float8_e5m2
# One rounding of the result, with room for the order of a sum.
TOLERANCE = {FP32: 1e-4, FP16: 2e-3, BF16: 1e-2, E4M3: 7e-2}


def _fields(grid, arguments, outputs, reference, **overrides):
    tolerance = max(TOLERANCE.get(output.dtype, 0) for output in outputs)
    fields = {"grid": grid, "arguments": arguments, "outputs": outputs, "reference": reference}
    return {**fields, "tolerance": tolerance, **overrides}


def _normal(*shape, dtype=FP16):
    return torch.randn(shape).to(dtype)


def _zeros(*shape, dtype=FP16):
    return torch.zeros(shape, dtype=dtype)


def _tiles(tensor, *block):
    return TensorDescriptor.from_tensor(tensor, list(block))


def _gluon_tiles(tensor, *block, swizzle=128, **layout):
    bits = 8 * tensor.element_size()
    shared = NVMMASharedLayout(swizzle, bits, rank=2, **layout)
    return GluonDescriptor.from_tensor(tensor, list(block), shared)


def _square(n):
    """The two operands and the result of a matmul."""
    return _normal(n, n), _normal(n, n), _zeros(n, n)


def _product(x, w):
    return x.float() @ w.float()


def matmul_pointer(n):
    x, w, out = _square(n)
    bias = _normal(n, dtype=FP32)
    arguments = [x, w, bias, out, n, n, n]
    return _fields(((n // 128) ** 2,), arguments, [out], lambda: [(_product(x, w) + bias).relu()])


def matmul_tma_host(n):
    x, w, out = _square(n)
    residual = _normal(n, n)
    arguments = [_tiles(x, 128, 64), _tiles(w, 128, 64), _tiles(residual, 128, 128)]
    arguments += [_tiles(out, 128, 128), 0.5, n]
    grid = (n // 128, n // 128)
    return _fields(grid, arguments, [out], lambda: [0.5 * _product(x, w.T) + residual])


def matmul_tma_device(n):
    n //= 2
    x, w, out = (
        _normal(4, n, n, dtype=BF16),
        _normal(4, n, n, dtype=BF16),
        _zeros(4, n, n, dtype=BF16),
    )
    return _fields((n // 64, n // 128, 4), [x, w, out, n, n, n], [out], lambda: [_product(x, w)])


def matmul_warp_specialized(n):
    x, w, out = _square(n)
    return _fields((n // 128, n // 128), [x, w, out, n, n, n], [out], lambda: [_product(x, w.T)])


def matmul_cluster(n):
    x, w, out = _square(n)
    arguments = [_tiles(x, 256, 64), _tiles(w, 64, 128), _tiles(out, 256, 128), n]
    return _fields((n // 256, n // 128), arguments, [out], lambda: [_product(x, w)])


def matmul_persistent(n):
    x, w, out = _square(n)
    arguments = [_tiles(x, 128, 64), _tiles(w, 256, 64), _tiles(out, 128, 128), n, n, n]
    programs = min(132, n // 128 * (n // 256) // 3)  # each gets several tiles
    return _fields((programs,), arguments, [out], lambda: [functional.silu(_product(x, w.T))])


def matmul_register_capped(n):
    x, w, out = _square(n)
    arguments = [_tiles(x, 128, 64), _tiles(w, 256, 64), _tiles(out, 128, 256), n]
    return _fields((n // 128, n // 256), arguments, [out], lambda: [_product(x, w.T)])


def matmul_core_matrices(n):
    x, w, out = _square(n)
    stored = w.reshape(n // 256, 32, 8, n // 64, 8, 8).permute(0, 3, 4, 1, 2, 5)
    stored = stored.contiguous().reshape(n // 256, n // 64, 64, 256)
    arguments = [_tiles(x, 128, 64), _tiles(stored, 1, 1, 64, 256), out, n, n]
    return _fields((n // 128 * (n // 256),), arguments, [out], lambda: [_product(x, w.T)])


def matmul_fp8(n):
    x, w, out = _normal(n, n, dtype=E4M3), _normal(n, n, dtype=E4M3), _zeros(n, n, dtype=E4M3)
    row_scale, col_scale, peak = torch.rand(n), torch.rand(n), _zeros(1, dtype=FP32)

    def reference():
        total = _product(x, w.T) * row_scale[:, None] * col_scale
        return [total.clamp(-448, 448), total.abs().max()]

    arguments = [x, w, row_scale, col_scale, out, peak, n, n]
    return _fields((n // 128, n // 64), arguments, [out, peak], reference)


def _scales(rows, depth):
    """Biased exponents, one for each 32 elements."""
    return torch.randint(125, 130, (rows, depth // 32), dtype=torch.uint8)


def _scaled(values, scales):
    return values.float() * torch.exp2(scales.float() - 127).repeat_interleave(32, 1)


def _tiled_scales(scales):
    """In tensor-core order: element [row % 32, row // 32, group] of each 512-byte tile."""
    rows, groups = scales.shape
    tiles = scales.reshape(rows // 128, 4, 32, groups // 4, 4).permute(0, 3, 2, 1, 4)
    return tiles.contiguous().reshape(rows // 128, groups // 4, 2, 256)


def _fp4(rows, depth):
    """E2M1 numbers packed two to a byte, low half first, and their values."""
    codes = torch.randint(16, (rows, depth))
    magnitudes = torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6])
    packed = (codes[:, ::2] + 16 * codes[:, 1::2]).to(torch.uint8)
    return packed, torch.cat([magnitudes, -magnitudes])[codes]


def matmul_block_scaled(n):
    x, w, out = _normal(n, n, dtype=E4M3), _normal(n, n, dtype=E4M3), _zeros(n, n, dtype=BF16)
    x_scale, w_scale = _scales(n, n), _scales(n, n)
    arguments = [_tiles(x, 128, 128), _tiles(w, 128, 128), x_scale, w_scale]
    arguments += [_tiles(out, 128, 128), n]
    grid = (n // 128, n // 128)
    return _fields(grid, arguments, [out], lambda: [_scaled(x, x_scale) @ _scaled(w, w_scale).T])


def matmul_tiled_scales(n):
    x, (packed, w), out = _normal(n, n, dtype=E5M2), _fp4(n, n), _zeros(n, n, dtype=BF16)
    x_scale, w_scale = _scales(n, n), _scales(n, n)
    arguments = [_tiles(x, 128, 128), _tiles(packed, 256, 64)]
    arguments += [_tiles(_tiled_scales(x_scale), 1, 1, 2, 256)]
    arguments += [_tiles(_tiled_scales(w_scale), 2, 1, 2, 256), _tiles(out, 128, 256), n]
    grid = (n // 128, n // 256)
    return _fields(grid, arguments, [out], lambda: [_scaled(x, x_scale) @ _scaled(w, w_scale).T])


def matmul_tiled_scales_5d(n):
    (x_packed, x), (w_packed, w), out = _fp4(n, n), _fp4(n, n), _zeros(n, n, dtype=FP32)
    x_scale, w_scale = _scales(n, n), _scales(n, n)
    arguments = [_tiles(x_packed, 128, 128), _tiles(w_packed, 128, 128)]
    arguments += [_tiles(_tiled_scales(s)[None], 1, 1, 2, 2, 256) for s in (x_scale, w_scale)]
    arguments += [_tiles(out, 128, 128), n]
    grid = (n // 128, n // 128)
    return _fields(grid, arguments, [out], lambda: [_scaled(x, x_scale) @ _scaled(w, w_scale).T])


def gluon_wgmma_matmul(n):
    x, w, out = _square(n)
    arguments = [_gluon_tiles(x, 128, 64), _gluon_tiles(w, 128, 64), _gluon_tiles(out, 128, 128), n]
    return _fields((n // 128, n // 128), arguments, [out], lambda: [_product(x, w.T)])


def gluon_tcgen05_matmul(n):
    x, w, out = _square(n)
    arguments = [_gluon_tiles(x, 128, 64), _gluon_tiles(w, 64, 128), _gluon_tiles(out, 128, 64)]
    programs = min(148, (n // 128) ** 2 // 3)
    return _fields((programs,), [*arguments, n, n, n], [out], lambda: [_product(x, w)])


def gluon_two_cta_matmul(n):
    x, w, out = _square(n)
    arguments = [_gluon_tiles(x, 256, 64, cga_layout=[[1, 0]])]
    arguments += [_gluon_tiles(w, 64, 128, cga_layout=[[0, 1]])]
    arguments += [_gluon_tiles(out, 256, 128, cga_layout=[[1, 0]]), n]
    return _fields((n // 256, n // 128), arguments, [out], lambda: [_product(x, w)])


def gluon_ping_pong(n):
    programs, tiles = n // 8, 17
    source, out = _normal(programs * tiles * 128, 64), _zeros(programs, dtype=FP32)
    arguments = [_gluon_tiles(source, 128, 64), out, tiles]
    return _fields((programs,), arguments, [out], lambda: [source.view(programs, -1).abs().amax(1)])


def gluon_smem_views(n):
    rows, cols = n // 2, 4 * n
    signal, bands = _normal(rows, cols, dtype=FP32), _zeros(rows, cols, dtype=FP32)
    detail_t = _zeros(cols, rows // 2, dtype=FP32)

    def reference():
        upper, lower = signal.view(-1, 2, 32, cols).unbind(1)
        mean, detail = (upper + lower) / 2, (upper - lower) / 2
        return [torch.stack([mean, detail], 1).view(rows, cols), detail.reshape(-1, cols).T]

    arguments = [_gluon_tiles(tensor, 64, 32, swizzle=0) for tensor in (signal, bands)]
    arguments += [detail_t, rows // 64, rows // 2]
    return _fields((cols // 32,), arguments, [bands, detail_t], reference)


def _heads(n):
    """Queries, keys and values."""
    return [_normal(n // 128, n // 2, 64) for _ in range(3)]


def attention_forward(n):
    q, k, v = _heads(n)
    heads, length, _ = q.shape
    out, lse = torch.zeros_like(q), _zeros(heads, length, dtype=FP32)

    def reference():
        logits = _product(q, k.mT) / 8
        logits += torch.full_like(logits[0], -math.inf).triu(1)
        return [_product(logits.softmax(2), v), logits.logsumexp(2) / math.log(2)]

    arguments = [q, k, v, out, lse, 1 / (8 * math.log(2)), length]
    return _fields((length // 128, heads), arguments, [out, lse], reference)


def attention_backward(n):
    q, k, v = _heads(n)
    heads, length, _ = q.shape
    dout = _normal(*q.shape)
    logits = _product(q, k.mT) / 8
    weights = logits.softmax(2)
    out_dot_dout = (_product(weights, v) * dout).sum(2)
    gradients = [_zeros(*q.shape, dtype=FP32), torch.zeros_like(k), torch.zeros_like(v)]

    def reference():
        logit_grad = weights * (_product(dout, v.mT) - out_dot_dout[..., None]) / 8
        return [_product(logit_grad, k), _product(logit_grad.mT, q), _product(weights.mT, dout)]

    arguments = [q, k, v, dout, logits.logsumexp(2), out_dot_dout, *gradients, 1 / 8, length]
    return _fields((length // 128, heads), arguments, gradients, reference, exact=False)


def softmax(n):
    width = 4 * n + 16
    logits = _normal(n, width, dtype=BF16)
    logits[torch.arange(n), torch.randint(width, (n,))] = 8  # no ties for the largest
    probs, best = _zeros(n, width, dtype=FP32), _zeros(n, dtype=torch.int32)

    def reference():
        return [(logits.float() / 1.5).softmax(1), logits.argmax(1)]

    return _fields((n,), [logits, probs, best, 1.5, width], [probs, best], reference)


def layernorm(n):
    rows, width = 8 * n - 3, 1008
    x, skip, out = _normal(rows, width), _normal(rows, width), _zeros(rows, width)
    gain, shift = _normal(width, dtype=FP32), _normal(width, dtype=FP32)
    inv_std = _zeros(rows, dtype=FP32)

    def reference():
        h = x.float() + skip.float()
        y = functional.layer_norm(h, [width], gain, shift, 1e-5)
        return [functional.gelu(y, approximate="tanh"), (h.var(1, correction=0) + 1e-5).rsqrt()]

    arguments = [x, skip, gain, shift, out, inv_std, rows, width, 1e-5]
    return _fields((2 * n,), arguments, [out, inv_std], reference)


def histogram_equalize(n):
    tiles, clip = 4 * n, 6
    image = torch.randint(256, (tiles, 1024), dtype=torch.uint8)
    out, overall = torch.zeros_like(image), _zeros(256, dtype=torch.int32)

    def reference():
        levels = image.long()
        counts = _zeros(tiles, 256, dtype=torch.int64).scatter_add(
            1, levels, torch.ones_like(levels)
        )
        clipped = counts.clamp(max=clip)
        clipped += (counts - clipped).sum(1, keepdim=True) // 256
        curve = clipped.cumsum(1) * (255 / clipped.sum(1, keepdim=True))
        return [(curve.gather(1, levels) + 0.5).floor(), counts.sum(0)]

    arguments = [image, out, overall, image.numel(), clip]
    return _fields((tiles,), arguments, [out, overall], reference, tolerance=1.01 / 255)


def transpose(n):
    rows, cols = 2 * n, n // 2
    real, imag = _normal(rows, cols, dtype=FP32), _normal(rows, cols, dtype=FP32)
    packed, power = _zeros(cols, rows, 2, dtype=FP32), _zeros(cols, rows, dtype=FP32)

    def reference():
        return [torch.stack([real.T, imag.T], 2), (real * real + imag * imag).T]

    arguments = [real, imag, packed, _tiles(power, 32, 32), rows, cols]
    return _fields((rows // 32,), arguments, [packed, power], reference)


def power_iteration(n):
    count = 2 * n - 1
    matrices = torch.rand(count, 64, 64)
    values, vectors = _zeros(count, dtype=FP32), _zeros(count, 64, dtype=FP32)

    def reference():
        vector = torch.ones(count, 64, 1)
        for _ in range(20):
            vector = functional.normalize(matrices @ vector, dim=1)
        return [(vector * (matrices @ vector)).sum((1, 2)), vector[..., 0]]

    arguments = [matrices, values, vectors, count, 1e-3, 50]
    return _fields((count + 1,), arguments, [values, vectors], reference, tolerance=1e-3)
