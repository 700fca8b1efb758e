"""Attention as users write it in Triton, forward and backward, in named variants.

`ttgir(name, config)` needs no GPU. `launch(name, inputs(name), config)` and `reference` work on
NumPy arrays, under `on_cpu`, and on PyTorch's tensors. An operand is a matrix that holds the rows
of one head after those of another. `scale` and the log-sum-exp are in units of bits.
"""

import functools
import math
import sys
from types import SimpleNamespace
from typing import NamedTuple

import ml_dtypes
import numpy as np
import triton
import triton.language as tl
from kernel_sources import ttgir_of
from triton.compiler import ASTSource
from triton.tools.tensor_descriptor import TensorDescriptor

LOG2E = tl.constexpr(math.log2(math.e))


@triton.jit
def attend(
    x, k, v, peak, mass, mix, rows, head, first, last, N, stride, scale, slope, bias, table,
    BN: tl.constexpr, D: tl.constexpr, FORM: tl.constexpr, CAUSAL: tl.constexpr,
    WINDOW: tl.constexpr, CAP: tl.constexpr, PAGE: tl.constexpr,
):  # fmt: skip
    """Takes in the keys from `first` to `last`."""
    lanes, cols = tl.arange(0, D)[None, :], tl.arange(0, BN)
    if FORM == "pointers" or FORM == "masked":
        keys = k + (head + first + cols)[:, None] * stride + lanes
        values = v + (head + first + cols)[:, None] * stride + lanes
    for at in range(first, last, BN):
        inside = at + cols < N
        if PAGE:
            if PAGE >= BN:
                place = tl.load(table + at // PAGE) * PAGE + at % PAGE + cols
            else:
                place = tl.load(table + (at + cols) // PAGE, inside, 0) * PAGE + (at + cols) % PAGE
            key = tl.load(k + place[:, None] * stride + lanes, inside[:, None], 0.0)
        elif FORM == "masked":
            key = tl.load(keys, inside[:, None], 0.0)
        elif FORM == "pointers":
            key = tl.load(keys)
        else:
            key = k.load([head + at, 0])
        s, factor = tl.dot(x, key.T), scale
        if CAP or slope is not None or bias is not None:
            s, factor = s * (scale / LOG2E), LOG2E
        if CAP:
            s = CAP * (2 * tl.sigmoid(s * (2 / CAP)) - 1)
        if slope is not None:
            s += slope * ((at + cols)[None, :] - rows[:, None])
        if bias is not None:
            s += tl.load(bias + rows[:, None] * N + (at + cols)[None, :])
        if CAUSAL:
            seen = rows[:, None] >= (at + cols)[None, :]
            if WINDOW:
                seen &= rows[:, None] - (at + cols)[None, :] < WINDOW
            s = tl.where(seen, s, float("-inf"))
        elif FORM == "masked" or FORM == "device":
            s = tl.where(inside[None, :], s, float("-inf"))
        higher = tl.maximum(peak, tl.max(s, 1) * factor)
        p = tl.exp2(s * factor - higher[:, None])
        fade = tl.exp2(peak - higher)
        if PAGE:
            value = tl.load(v + place[:, None] * stride + lanes, inside[:, None], 0.0)
        elif FORM == "pointers" or FORM == "masked":
            value = tl.load(values, inside[:, None], 0.0) if FORM == "masked" else tl.load(values)
            keys += BN * stride
            values += BN * stride
        else:
            value = v.load([head + at, 0])
        mix = tl.dot(p.to(x.dtype), value, mix * fade[:, None])
        mass, peak = mass * fade + tl.sum(p, 1), higher
    return peak, mass, mix


@triton.jit
def attention(
    q, k, v, out, lse, slopes, bias, starts, table, scale, N, stride,
    BM: tl.constexpr, BN: tl.constexpr, D: tl.constexpr, FORM: tl.constexpr, MASK: tl.constexpr,
    WINDOW: tl.constexpr, GROUP: tl.constexpr, CAP: tl.constexpr, PAGE: tl.constexpr,
    STORES_TILE: tl.constexpr,
):  # fmt: skip
    top = tl.program_id(0) * BM
    if starts is not None:
        own = tl.load(starts + tl.program_id(1))
        N = tl.load(starts + tl.program_id(1) + 1) - own
        if top >= N:
            return
        head = own
    else:
        own, head = tl.program_id(1) * N, tl.program_id(1) // GROUP * N
    step = D if stride is None else stride
    rows, lanes = top + tl.arange(0, BM), tl.arange(0, D)[None, :]
    if FORM == "device":
        x = tl.make_tensor_descriptor(q + own * step, [N, D], [step, 1], [BM, D]).load([top, 0])
        k = tl.make_tensor_descriptor(k + head * step, [N, D], [step, 1], [BN, D])
        v = tl.make_tensor_descriptor(v + head * step, [N, D], [step, 1], [BN, D])
        out = tl.make_tensor_descriptor(out + own * D, [N, D], [D, 1], [BM, D])
        head = 0
    elif FORM == "descriptors":
        x = q.load([own + top, 0])
    elif FORM == "masked":
        x = tl.load(q + (own + rows)[:, None] * step + lanes, (rows < N)[:, None], 0.0)
    else:
        x = tl.load(q + (own + rows)[:, None] * step + lanes)
    slope = tl.load(slopes + tl.program_id(1)) if slopes is not None else None
    pages = table + tl.program_id(1) // GROUP * tl.cdiv(N, PAGE) if PAGE else None
    peak, mass = tl.full((BM,), -1e30, tl.float32), tl.zeros((BM,), tl.float32)
    mix = tl.zeros((BM, D), tl.float32)
    first, last = 0, N
    if MASK != "none":
        last = tl.minimum(top + BM, N)
    if WINDOW:
        first = tl.maximum(top - WINDOW + 1, 0) // BN * BN
    if MASK == "two loops":
        first = top // BN * BN
        peak, mass, mix = attend(
            x, k, v, peak, mass, mix, rows, head, 0, first, N, step, scale, slope, bias, pages,
            BN, D, FORM, False, WINDOW, CAP, PAGE,
        )  # fmt: skip
    peak, mass, mix = attend(
        x, k, v, peak, mass, mix, rows, head, first, last, N, step, scale, slope, bias, pages,
        BN, D, FORM, MASK != "none", WINDOW, CAP, PAGE,
    )  # fmt: skip
    result = (mix / mass[:, None]).to(x.dtype)
    if FORM == "device":
        out.store([top, 0], result)
    elif STORES_TILE:
        out.store([own + top, 0], result)
    elif FORM == "masked":
        tl.store(out + (own + rows)[:, None] * D + lanes, result, (rows < N)[:, None])
    else:
        tl.store(out + (own + rows)[:, None] * D + lanes, result)
    if lse is not None:
        tl.store(lse + own + rows, peak + tl.log2(mass), rows < N)


@triton.jit
def tile(source, top, ROWS: tl.constexpr, D: tl.constexpr, FORM: tl.constexpr):
    if FORM == "descriptors":
        return source.load([top, 0])
    else:
        return tl.load(source + (top + tl.arange(0, ROWS))[:, None] * D + tl.arange(0, D)[None, :])


@triton.jit
def attention_dkdv(
    q, k, v, do, lse, delta, dk, dv, scale, N,
    BM: tl.constexpr, BN: tl.constexpr, D: tl.constexpr, FORM: tl.constexpr, MASK: tl.constexpr,
):  # fmt: skip
    """A program has BM keys, and goes through the queries BN at a time."""
    head, top = tl.program_id(1) * N, tl.program_id(0) * BM
    rows, cols = top + tl.arange(0, BM), tl.arange(0, BN)
    key, value = tile(k, head + top, BM, D, FORM), tile(v, head + top, BM, D, FORM)
    of_key, of_value = tl.zeros((BM, D), tl.float32), tl.zeros((BM, D), tl.float32)
    for at in range(0 if MASK == "none" else top // BN * BN, N, BN):
        x = tile(q, head + at, BN, D, FORM)
        p = tl.exp2(tl.dot(key, x.T) * scale - tl.load(lse + head + at + cols)[None, :])
        if MASK != "none":
            p = tl.where((at + cols)[None, :] >= rows[:, None], p, 0.0)
        slope = tile(do, head + at, BN, D, FORM)
        of_value = tl.dot(p.to(x.dtype), slope, of_value)
        ds = p * (tl.dot(value, slope.T) - tl.load(delta + head + at + cols)[None, :])
        of_key = tl.dot(ds.to(x.dtype), x, of_key)
    places = (head + rows)[:, None] * D + tl.arange(0, D)[None, :]
    tl.store(dk + places, (of_key * (scale / LOG2E)).to(key.dtype))
    tl.store(dv + places, of_value.to(key.dtype))


@triton.jit
def attention_dq(
    q, k, v, do, lse, delta, dq, scale, N,
    BM: tl.constexpr, BN: tl.constexpr, D: tl.constexpr, FORM: tl.constexpr, MASK: tl.constexpr,
):  # fmt: skip
    head, top = tl.program_id(1) * N, tl.program_id(0) * BM
    rows, cols = top + tl.arange(0, BM), tl.arange(0, BN)
    x, slope = tile(q, head + top, BM, D, FORM), tile(do, head + top, BM, D, FORM)
    level, shift = tl.load(lse + head + rows)[:, None], tl.load(delta + head + rows)[:, None]
    total = tl.zeros((BM, D), tl.float32)
    for at in range(0, N if MASK == "none" else top + BM, BN):
        key, value = tile(k, head + at, BN, D, FORM), tile(v, head + at, BN, D, FORM)
        p = tl.exp2(tl.dot(x, key.T) * scale - level)
        if MASK != "none":
            p = tl.where(rows[:, None] >= (at + cols)[None, :], p, 0.0)
        ds = p * (tl.dot(slope, value.T) - shift)
        total = tl.dot(ds.to(x.dtype), key, total)
    places = (head + rows)[:, None] * D + tl.arange(0, D)[None, :]
    tl.store(dq + places, (total * (scale / LOG2E)).to(x.dtype))


class Config(NamedTuple):
    rows: int = 128
    keys: int = 64
    warps: int = 8
    stages: int = 3


class Variant(NamedTuple):
    form: str = "pointers"
    """Or "masked", "descriptors" (the host's) or "device" (descriptors that the kernel makes)."""
    mask: str = "none"
    """Or "causal", or "two loops": causal, with a loop of its own for the diagonal."""
    head: int = 128
    dtype: str = "fp16"
    outputs: tuple[str, ...] = ("out",)
    """They decide which kernel it is."""
    extras: tuple[str, ...] = ()
    """Of "stride", "slopes" (ALiBi), "bias" and "starts" (heads of different lengths)."""
    window: int = 0
    group: int = 1
    cap: int = 0
    page: int = 0
    stores_tile: bool = False

    @property
    def kernel(self):
        return {"out": attention, "dk": attention_dkdv, "dq": attention_dq}[self.outputs[0]]

    @property
    def is_ragged(self):
        """Whether it takes a length that is no multiple of the tiles."""
        return self.form in ("masked", "device")


VARIANTS = {
    "descriptors": Variant("descriptors"),
    "pointers": Variant(),
    "masked": Variant("masked"),
    "descriptors-64": Variant("descriptors", head=64),
    "pointers-64": Variant(head=64),
    "masked-64": Variant("masked", head=64),
    "descriptors-256": Variant("descriptors", head=256),
    "strided": Variant("masked", extras=("stride",)),
    "descriptor-store": Variant("descriptors", stores_tile=True),
    "device-descriptors": Variant("device"),
    "causal-descriptors": Variant("descriptors", "causal"),
    "causal-pointers": Variant("pointers", "causal"),
    "two-loops-descriptors": Variant("descriptors", "two loops", outputs=("out", "lse")),
    "two-loops-masked": Variant("masked", "two loops", extras=("stride",)),
    "window": Variant("masked", "causal", window=1024),
    "grouped-bf16": Variant("descriptors", "causal", dtype="bf16", group=4),
    "soft-cap": Variant("descriptors", cap=30),
    "alibi": Variant("pointers", "causal", extras=("slopes",)),
    "bias": Variant(extras=("bias",)),
    "log-sum-exp": Variant(outputs=("out", "lse")),
    "variable-length": Variant("masked", "causal", extras=("starts", "stride")),
    "paged": Variant("masked", "causal", group=4, page=256),
    "small-pages": Variant("masked", "causal", group=4, page=16),
    "dkdv-pointers": Variant(outputs=("dk", "dv")),
    "dkdv-causal-descriptors": Variant("descriptors", "causal", outputs=("dk", "dv")),
    "dq-pointers": Variant(outputs=("dq",)),
    "dq-causal-descriptors": Variant("descriptors", "causal", outputs=("dq",)),
}

_TYPES = {"fp16": "float16", "bf16": "bfloat16", "fp32": "float32", "i32": "int32"}
_PADDING = 16
"""Between the rows of an operand that has a stride."""


def _variant(given):
    return VARIANTS[given] if isinstance(given, str) else given


def _library(array):
    return np if isinstance(array, np.ndarray) else sys.modules["torch"]


def _as(xp, array, kind):
    if xp is np:
        return np.asarray(array, ml_dtypes.bfloat16 if kind == "bf16" else _TYPES[kind])
    return xp.as_tensor(array).to("cuda", getattr(xp, _TYPES[kind]))


def inputs(variant, heads=None, length=None, xp=np):
    """By the kernel's names for them. `xp` is NumPy or PyTorch. By default they are tiny."""
    variant, numbers = _variant(variant), np.random.default_rng(0)
    heads, N = heads or max(variant.group, 2), length or (300 if variant.is_ragged else 384)
    width = variant.head + _PADDING * ("stride" in variant.extras)

    def normal(*shape):
        made = numbers.standard_normal(shape) if xp is np else xp.randn(shape, device="cuda")
        return _as(xp, made, variant.dtype)

    found, rows, shared = {"heads": heads, "N": N}, heads * N, heads // variant.group * N
    if "starts" in variant.extras:
        starts = np.cumsum([0, N, *numbers.integers(N // 8, N // 8 * 7, heads - 1)])
        found["starts"], rows, shared = _as(xp, starts, "i32"), int(starts[-1]), int(starts[-1])
    if variant.page:
        pages = heads // variant.group * -(-N // variant.page)
        found["table"], shared = _as(xp, numbers.permutation(pages), "i32"), pages * variant.page
    if "slopes" in variant.extras:
        found["slopes"] = _as(xp, 2 ** (-8 * np.arange(1, heads + 1) / heads), "fp32")
    if "bias" in variant.extras:
        found["bias"] = normal(N, N)
    found |= {"q": normal(rows, width), "k": normal(shared, width), "v": normal(shared, width)}
    if variant.kernel is not attention:
        found["do"] = normal(rows, width)
        found |= _computed(variant, found, ("lse", "delta"))
    return found


def reference(variant, given):
    """What `launch` should give, in float32."""
    return _computed(_variant(variant), given, _variant(variant).outputs)


def _computed(variant, given, names):
    xp, N, D = _library(given["q"]), given["N"], variant.head
    q, k, v = (_as(xp, given[name][:, :D], "fp32") for name in "qkv")
    starts = given["starts"].tolist() if "starts" in given else range(0, len(q) + 1, N)
    if variant.page:
        k, v = (x.reshape(-1, variant.page, D)[given["table"]] for x in (k, v))
    heads, places = [], _as(xp, np.arange(N), "fp32")
    for head in range(given["heads"]):
        own = slice(starts[head], starts[head + 1])
        if "starts" in given:
            key, value = k[own], v[own]
        else:
            shape = given["heads"] // variant.group, -1, D
            key, value = (x.reshape(shape)[head // variant.group, :N] for x in (k, v))
        s, ahead = q[own] @ key.T / D**0.5, places[None, : len(key)] - places[: len(key), None]
        if variant.cap:
            s = variant.cap * xp.tanh(s / variant.cap)
        if "slopes" in given:
            s = s + given["slopes"][head] * ahead
        if "bias" in given:
            s = s + _as(xp, given["bias"], "fp32")
        if variant.mask != "none":
            s = xp.where((ahead <= 0) & (ahead > -(variant.window or N)), s, -math.inf)
        peak = xp.amax(s, 1)
        level = peak + xp.log(xp.exp(s - peak[:, None]).sum(1))
        p = xp.exp(s - level[:, None])
        found = {"out": p @ value, "lse": level * LOG2E.value}
        if "do" in given:
            slope = _as(xp, given["do"][own], "fp32")
            found["delta"] = (found["out"] * slope).sum(1)
            if "delta" not in names:
                ds = p * (slope @ value.T - found["delta"][:, None]) / D**0.5
                found |= {"dq": ds @ key, "dk": ds.T @ q[own], "dv": p.T @ slope}
        heads.append(found)
    return {name: xp.concatenate([each[name] for each in heads]) for name in names}


def error(got, wanted):
    """The norm of the difference over that of `wanted`, for the worst output."""
    xp = _library(next(iter(wanted.values())))
    errors = [
        float(xp.linalg.norm(_as(xp, got[name], "fp32") - each) / xp.linalg.norm(each))
        for name, each in wanted.items()
    ]
    return max(math.inf if math.isnan(each) else each for each in errors)


def _outputs(variant, q):
    xp, shape = _library(q), (len(q), variant.head)
    full = np.full if xp is np else functools.partial(xp.full, device="cuda")
    return {
        name: _as(xp, full(shape[:1], math.nan), "fp32")
        if name == "lse"
        else full(shape, math.nan, dtype=q.dtype)
        for name in variant.outputs
    }


def _arguments(variant, arrays, config, describe):
    rows, keys, D = config.rows, config.keys, variant.head
    found = arrays | {
        "scale": LOG2E.value / D**0.5,
        "stride": D + _PADDING if "stride" in variant.extras else None,
        **{"BM": rows, "BN": keys, "D": D, "FORM": variant.form, "MASK": variant.mask},
        **{"WINDOW": variant.window, "GROUP": variant.group, "CAP": variant.cap},
        **{"PAGE": variant.page, "STORES_TILE": variant.stores_tile},
    }
    if variant.form == "descriptors":
        rows, keys = (keys, rows) if variant.kernel is attention_dkdv else (rows, keys)
        tiles = {"q": rows, "do": rows, "k": keys, "v": keys}
        for name, height in (tiles | ({"out": rows} if variant.stores_tile else {})).items():
            if (x := found.get(name)) is not None:
                found[name] = describe(x, list(x.shape), [x.shape[1], 1], [height, D])
    return {name: found.get(name) for name in variant.kernel.arg_names}


class _Addressed(np.ndarray):
    def data_ptr(self):
        return self.ctypes.data


def _descriptor(base, *layout):
    return TensorDescriptor(base.view(_Addressed) if _library(base) is np else base, *layout)


def launch(variant, given, config=()):
    """Gives the outputs by name. What the kernel does not write is NaN."""
    variant, config = _variant(variant), Config(*config)
    if not variant.is_ragged and given["N"] % max(config.rows, config.keys):
        raise ValueError(f"this variant needs whole tiles, not a length of {given['N']}")
    outputs = _outputs(variant, given["q"])
    if variant.form == "device":
        xp = _library(given["q"])
        empty = np.empty if xp is np else functools.partial(xp.empty, device="cuda")
        triton.set_allocator(lambda size, *_: empty(size, dtype=xp.int8))
    arguments = _arguments(variant, given | outputs, config, _descriptor)
    grid = triton.cdiv(given["N"], config.rows), given["heads"]
    variant.kernel[grid](**arguments, num_warps=config.warps, num_stages=config.stages)
    return outputs


def source(variant, config=(), aligned=True):
    """As a launch would specialise it. Unless `aligned`, the length is no multiple of 16."""
    variant, kinds, constants, hints = _variant(variant), {}, {}, {}
    given, spelled = inputs(variant, length=16), {long: short for short, long in _TYPES.items()}
    arguments = _arguments(
        variant,
        given | _outputs(variant, given["q"]),
        Config(*config),
        lambda *parts: SimpleNamespace(block=parts[-1]),
    )
    for index, (name, value) in enumerate(arguments.items()):
        if value is None or variant.kernel.params[index].is_constexpr:
            kinds[name], constants[name] = "constexpr", value
        elif isinstance(value, SimpleNamespace):
            kinds[name] = f"tensordesc<{variant.dtype}{value.block}>"
        elif isinstance(value, float):
            kinds[name] = "fp32"
        else:
            kinds[name] = "i32" if isinstance(value, int) else f"*{spelled[value.dtype.name]}"
            if aligned or name != "N":
                hints[(index,)] = [["tt.divisibility", 16]]
    return ASTSource(variant.kernel, kinds, constants, hints)


def options(config=()):
    config = Config(*config)
    return {"num_warps": config.warps, "num_stages": config.stages, "enable_fp_fusion": True}


@functools.cache
def ttgir(variant, config=(), aligned=True):
    """The final TTGIR for sm90."""
    return ttgir_of(source(variant, config, aligned), 90, options(config))
