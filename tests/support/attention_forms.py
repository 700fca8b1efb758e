"""Attention with one unusual part each, to be compared with itself before and after a rewrite."""

import functools

import triton
import triton.language as tl
from kernel_sources import ttgir_of
from triton.compiler import ASTSource


@triton.jit
def attend(q, k, v, out, extra, N, scale, top, FORM: tl.constexpr, BN: tl.constexpr):
    rows, cols, lanes = top + tl.arange(0, 128), tl.arange(0, BN), tl.arange(0, 128)[None, :]
    few = tl.arange(0, 64)[None, :]
    x = q.load([top, 0]) if FORM == "persistent" else tl.load(q + rows[:, None] * 128 + lanes)
    if FORM == "rotated":
        even, odd = tl.split(tl.reshape(x, (128, 64, 2)))
        turn = tl.load(extra + rows[:, None] * 64 + few)
        x = tl.reshape(tl.join(even * turn - odd, odd * turn + even), (128, 128)).to(x.dtype)
    if FORM == "two-part":
        position = tl.load(q + rows[:, None] * 64 + few)
    peak, mass = tl.full((128,), float("-inf"), tl.float32), tl.full((128,), 0.3, tl.float32)
    mix = tl.zeros((128, 128), tl.float32)
    for at in tl.range(0, N, BN, disable_licm=FORM == "unhoisted"):
        place = (at + cols)[:, None]
        if FORM == "persistent":
            key, value = k.load([at, 0]), v.load([at, 0])
        else:
            key, value = tl.load(k + place * 128 + lanes), tl.load(v + place * 128 + lanes)
        s = tl.dot(x, key.T)
        if FORM == "two-part":
            s = tl.dot(position, tl.load(k + place * 64 + few).T, s)
        if FORM == "block-scaled":
            s *= tl.load(extra + at // BN)
        higher = tl.maximum(peak, tl.max(s, 1) * scale)
        p, fade = tl.exp2(s * scale - higher[:, None]), tl.exp2(peak - higher)
        mix = tl.dot(p.to(x.dtype), value, mix * fade[:, None])
        mass, peak = mass * (0.9 if FORM == "decaying" else fade) + tl.sum(p, 1), higher
    result = (mix / mass[:, None]).to(x.dtype)
    if FORM == "persistent":
        out.store([top, 0], result)
    else:
        tl.store(out + rows[:, None] * 128 + lanes, result)
    if FORM == "natural-log":
        tl.store(extra + rows, peak * 0.693 + tl.log(mass))


@triton.jit
def unusual(q, k, v, out, extra, N, scale, FORM: tl.constexpr):
    if FORM == "persistent":
        q = tl.make_tensor_descriptor(q, [N, 128], [128, 1], [128, 128])
        k = tl.make_tensor_descriptor(k, [N, 128], [128, 1], [128, 128])
        v = tl.make_tensor_descriptor(v, [N, 128], [128, 1], [128, 128])
        out = tl.make_tensor_descriptor(out, [N, 128], [128, 1], [128, 128])
        for tile in range(tl.program_id(0), tl.cdiv(N, 128), tl.num_programs(0)):
            attend(q, k, v, out, extra, N, scale, tile * 128, FORM, 128)
    else:
        attend(q, k, v, out, extra, N, scale, tl.program_id(0) * 128, FORM, 64)


def options(form):
    stages = 2 if form in ("persistent", "block-scaled") else 3
    return {"num_warps": 8, "num_stages": stages, "enable_fp_fusion": True}


@functools.cache
def ttgir(form):
    kinds = [*["*fp16"] * 4, "*fp32", "i32", "fp32", "constexpr"]
    hints = {(index,): [["tt.divisibility", 16]] for index in range(6)}
    signature = dict(zip(unusual.arg_names, kinds, strict=True))
    return ttgir_of(ASTSource(unusual, signature, {"FORM": form}, hints), 90, options(form))
