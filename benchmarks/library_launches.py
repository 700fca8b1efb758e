"""Calls of unchanged libraries whose kernels load in a loop, at sizes that fill a GPU.

A case makes its inputs, and gives a function that runs on copies of them and returns every result.
`kernels` picks, by a part of their names, the launches that are timed.
"""

import importlib
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch.nn import functional as F

ROWS, EPSILON = 16384, 1e-6
SEQUENCES = (2, 1024, 16)


class Case(NamedTuple):
    prepare: Callable
    kernels: tuple[str, ...]


def rand(*shape):
    return torch.randn(shape, device="cuda", dtype=torch.bfloat16)


def unit():
    return F.normalize(rand(*SEQUENCES, 128), dim=-1)


def decay(*shape):
    return -torch.rand(shape, device="cuda")


def rate():
    return rand(*SEQUENCES).sigmoid()


def log_shares(*shape):
    return rand(*shape).float().log_softmax(-1)


def call(function, *inputs, backward=True, **options):
    def run():
        fresh = [
            x.clone().requires_grad_(backward)
            if torch.is_tensor(x) and x.is_floating_point()
            else x
            for x in inputs
        ]
        outputs = function(*fresh, **options)
        outputs = [
            x for x in (outputs if isinstance(outputs, tuple) else [outputs]) if x is not None
        ]
        if backward:
            gradient = torch.linspace(-1, 2, outputs[0].shape[-1] if outputs[0].ndim else 1)
            gradient = gradient.to(outputs[0]).squeeze().expand_as(outputs[0]).contiguous()
            outputs[0].backward(gradient)
        gradients = [x.grad for x in fresh if getattr(x, "grad", None) is not None]
        return [x.detach() for x in outputs] + gradients

    return run


def liger(name):
    return getattr(importlib.import_module("liger_kernel.transformers.functional"), f"liger_{name}")


def fla(module, name):
    return getattr(importlib.import_module(f"fla.{module}"), name)


def recurrent(name):
    return fla(f"ops.{name}", f"fused_recurrent_{name}")


def compiled(function, *inputs):
    return call(torch.compile(function, dynamic=False), *inputs, backward=False)


def norms(width):
    def x():
        return rand(ROWS, width)

    def w():
        return rand(width)

    backward = ("backward",)
    return {
        f"rms {width}": Case(lambda: call(liger("rms_norm"), x(), w(), EPSILON), backward),
        f"layer {width}": Case(lambda: call(liger("layer_norm"), x(), w(), w(), EPSILON), backward),
        f"add {width}": Case(
            lambda: call(liger("fused_add_rms_norm"), x(), x(), w(), EPSILON), backward
        ),
    }


BOTH = ("fwd_kernel", "bwd_kernel")
TWENTY = {
    "delta": Case(lambda: call(recurrent("delta_rule"), unit(), unit(), unit(), rate()), BOTH),
    "gla": Case(
        lambda: call(recurrent("gla"), unit(), unit(), unit(), decay(*SEQUENCES, 128)), BOTH
    ),
    "hgrn": Case(
        lambda: call(recurrent("hgrn"), rand(8, 2048, 2048), decay(8, 2048, 2048).bfloat16()), BOTH
    ),
    "gated delta": Case(
        lambda: call(
            recurrent("gated_delta_rule"),
            *(unit(), unit(), unit()),
            backward=False,
            g=decay(*SEQUENCES),
            beta=rate(),
        ),
        ("fwd_kernel",),
    ),
    "gated norm": Case(
        lambda: call(
            fla("modules.norm.fused_norm_gate", "rms_norm_gated"),
            *(rand(262144, 128), rand(262144, 128), rand(128), None),
        ),
        ("bwd_kernel",),
    ),
    "groups": Case(
        lambda: call(
            liger("group_norm"), rand(64, 128, 4096), rand(128), rand(128), 128, 32, EPSILON
        ),
        ("forward", "backward"),
    ),
    "vocabulary": Case(
        lambda: call(
            liger("cross_entropy"), rand(2048, 128256), torch.arange(2048, device="cuda") * 7
        ),
        ("cross_entropy",),
    ),
    **norms(8192),
    **norms(4096),
    **norms(1024),
}

REDUCTION = ("triton_red",)
CALIBRATION = {
    "softmax": Case(lambda: compiled(lambda x: x.softmax(-1), rand(4096, 32768)), REDUCTION),
    "row sum": Case(lambda: compiled(lambda x: x.square().sum(-1), rand(8192, 16384)), REDUCTION),
    "jsd": Case(
        lambda: call(liger("jsd"), log_shares(1024, 65536), log_shares(1024, 65536)), ("jsd",)
    ),
    "rms 5120": norms(5120)["rms 5120"],
}
"""With `TWENTY`, those that the cost model was fitted to."""

OTHERS = {
    "wide layer norm": Case(
        lambda: compiled(lambda x, w: F.layer_norm(x, w.shape, w), rand(4096, 24576), rand(24576)),
        REDUCTION,
    ),
    "log loss": Case(
        lambda: compiled(
            lambda x, y: F.cross_entropy(x, y, reduction="none"),
            *(rand(2048, 50304), torch.arange(2048, device="cuda")),
        ),
        REDUCTION,
    ),
    "variance": Case(lambda: compiled(lambda x: x.var(-1), rand(2048, 65536)), REDUCTION),
    "bias gradient": Case(
        lambda: compiled(lambda x, y: (x * y).sum(0), rand(512, 131072), rand(512, 131072)),
        REDUCTION,
    ),
    "poly norm": Case(
        lambda: call(liger("poly_norm"), rand(ROWS, 2048), rand(3), rand(), EPSILON), ("backward",)
    ),
    "dynamic tanh": Case(
        lambda: call(liger("dyt"), rand(ROWS, 4096), rand(1), rand(4096), rand(4096)), ("bwd",)
    ),
    "rms of heads": Case(
        lambda: call(liger("rms_norm"), rand(262144, 128), rand(128), EPSILON), ("backward",)
    ),
    "total variation": Case(
        lambda: call(liger("tvd"), log_shares(1024, 65536).exp(), log_shares(1024, 65536).exp()),
        ("tv_distance",),
    ),
    "rwkv6": Case(
        lambda: call(
            recurrent("rwkv6"),
            *(unit(), unit(), unit(), decay(*SEQUENCES, 128), rand(16, 128)),
            backward=False,
        ),
        ("fwd_kernel",),
    ),
    "kda": Case(
        lambda: call(
            recurrent("kda"),
            *(unit(), unit(), unit(), decay(*SEQUENCES, 128), rate()),
            backward=False,
        ),
        ("fwd_kernel",),
    ),
    "sparsemax": Case(lambda: call(liger("sparsemax"), rand(ROWS, 4096)), ("backward",)),
}
"""The model's constants were not fitted to these, but four rules of `-O` come from them: on last
bits, part-filled waves, full occupancy and loops that run once."""


def wide_rows():
    return rand(4096, 28672)


UNSEEN = {
    "largest": Case(lambda: compiled(lambda x: x.abs().amax(-1), wide_rows()), REDUCTION),
    "log sum": Case(lambda: compiled(lambda x: x.logsumexp(-1), wide_rows()), REDUCTION),
    "softmax slope": Case(
        lambda: compiled(lambda y, g: y * (g - (g * y).sum(-1, True)), wide_rows(), wide_rows()),
        REDUCTION,
    ),
    "divergence": Case(
        lambda: call(liger("kl_div"), log_shares(1024, 65536), log_shares(1024, 65536).exp()),
        ("kldiv_kernel_forward",),
    ),
    "low rank": Case(
        lambda: call(
            fla("ops.generalized_delta_rule", "fused_recurrent_iplr_delta_rule"),
            *(unit(), unit(), unit(), unit() / 2, unit() / 2),
            backward=False,
        ),
        ("fwd_kernel",),
    ),
    "modulated rms": Case(
        lambda: call(liger("modulated_rms_norm"), rand(ROWS, 3072), rand(3072), rand(ROWS, 3072)),
        ("backward",),
    ),
    "fla layer norm": Case(
        lambda: call(
            fla("modules.norm.layernorm", "layer_norm"), rand(ROWS, 2048), rand(2048), rand(2048)
        ),
        ("bwd_kernel",),
    ),
    "running sum": Case(
        lambda: call(
            fla("ops.utils", "chunk_global_cumsum"), decay(*SEQUENCES, 128), backward=False
        ),
        ("cumsum",),
    ),
    "rwkv7": Case(
        lambda: call(
            fla("ops.rwkv7", "fused_mul_recurrent_rwkv7"),
            *(unit(), decay(*SEQUENCES, 128), unit(), unit(), unit(), unit().sigmoid()),
            backward=False,
        ),
        ("fwd_kernel",),
    ),
    "comba": Case(
        lambda: call(
            recurrent("comba"),
            *(unit(), unit(), unit(), unit(), decay(*SEQUENCES), rate()),
            backward=False,
        ),
        ("fwd_kernel",),
    ),
}
"""A case that leads to a change in a rewrite or in `-O` belongs in `OTHERS`."""

SETS = {"twenty": TWENTY, "calibration": CALIBRATION, "others": OTHERS, "unseen": UNSEEN}
