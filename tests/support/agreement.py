"""Runs a recorded launch in the interpreter, and holds its results to the GPU's.

docs/interpreter-accuracy.md states the bounds, and why some operands are left out.
"""

import re
from typing import NamedTuple

import ml_dtypes
import numpy as np
from recordings import Described

from warploom.interpreter.arguments import Descriptor
from warploom.tools import api


class Bound(NamedTuple):
    """The distance allowed is the sum of these."""

    ulps: float = 0
    """Units in the last place of the GPU's result. With any, subnormal results count as zero."""
    absolute: float = 0
    epsilons: float = 0
    """Times the type's epsilon (1 for a byte) and, for a float, the largest result of the array."""
    share: float = 0
    """Of the largest result of the array."""


EXACT = Bound()
# The first pattern that matches the start of a launch's name counts. With none, it is exact.
BOUNDS = {
    r"kernel gluon_(ping_pong|smem_views)|tt.dot i8": EXACT,
    r"tt.dot f64": Bound(epsilons=4),
    r"kernel attention_backward": Bound(epsilons=1, share=2e-4),
    r"kernel matmul_fp8|tt.dot f8\w+ f32 on 4": Bound(epsilons=1, share=1e-3),
    r"kernel|tt.dot": Bound(epsilons=1, share=1e-6),
    r"tt.(reduce|scan) addf": Bound(epsilons=2),
    r"math.exp f32|__nv_fast_exp": Bound(ulps=128),
    r"__nv_fast_pow|ptx tanh.approx.f32": Bound(ulps=256),
    r"__nv_fast_log|ptx lg2": Bound(ulps=4, absolute=2**-22),
    r"__nv_fast_(sin|cos|tan)|ptx (sin|cos)": Bound(ulps=4, absolute=2**-20),
    r"__nv_rcp64h": Bound(ulps=2**32),
    r"__nv_[jy][01n]f": Bound(ulps=16, absolute=4e-6),
    r"__nv_[jy][01n]": Bound(ulps=16, absolute=1e-11),
    r"__nv_lgamma": Bound(ulps=16, absolute=2**-20),
    r"__nv_(cyl_bessel|tgamma|erfc?inv|normcdfinv|(erfcx?|normcdf|pow)f)": Bound(ulps=32),
    r"__nv_(erfc|normcdf)": Bound(ulps=2048),
    r"arith.divf f32|tt.approx_divf|__nv_fast_fdivide|ptx div.(approx|full)": Bound(ulps=2),
    r"ptx \w+\.approx.*16": Bound(ulps=1),
    r"ptx \w+\.approx": Bound(ulps=4),
    r"math.(exp|log|sin|cos|rsqrt|erf|sqrt f32)": Bound(ulps=8),
    r"__nv_(a?(sin|cos|tan)|exp|log(?!b)|r?(hypot|norm|cbrt)|rsqrt|sqrtf|erf|pow)": Bound(ulps=8),
}


def _is_subnormal(x):
    return x.dtype.kind == "f" and (x != 0) & (abs(x) < np.finfo(x.dtype).smallest_normal)


# For the single ops whose names start so, the operands at which nothing is compared.
LEFT_OUT = {
    r"arith.(div|rem)[su]i|ptx (div|rem)\.[su]": lambda x, y: y == 0,
    r"__nv_fast_(sin|cos)|ptx (sin|cos)": lambda x: np.isfinite(x) & (abs(x) > np.pi),
    r"__nv_remainderf": lambda x, y: (y != 0) & (abs(y) < 2.0**-100),
    r"__nv_fast_pow": lambda x, y: _is_subnormal(y) | np.isfinite(y) & (abs(y) > 128),
    r"__nv_fast_tan": lambda x: np.isfinite(x) & (abs(x) > 1),
    r"__nv_[jy]n": lambda n, x: (abs(x) < 1e-3) | np.isfinite(x) & (abs(x) > 1e9),
    r"__nv_[jy][01]": lambda x: _is_subnormal(x) | np.isfinite(x) & (abs(x) > 1e9),
    r"__nv_((r?cbrt|ldexp|scalbn|logb|pow|normcdfinv)f|erfcinv|lgamma)$": (
        lambda x, *others: np.any(np.broadcast_arrays(*map(_is_subnormal, (x, *others))), 0)
    ),
}


class Agreement(NamedTuple):
    bound: Bound
    used: float
    """The worst distance, as a share of what is allowed."""
    problem: str = ""


def _entry(table, name, default):
    return next((entry for pattern, entry in table.items() if re.match(pattern, name)), default)


def interpreted(launch):
    """What it leaves in the arrays that the GPU wrote. Whole kernels run with all checks."""
    arrays = [each.base if isinstance(each, Described) else each for each in launch.arguments]
    arrays = [each.copy() if isinstance(each, np.ndarray) else each for each in arrays]
    arguments = [
        Descriptor(own) if isinstance(given, Described) else own
        for own, given in zip(arrays, launch.arguments, strict=True)
    ]
    module = api.parse(launch.ttgir, name=launch.name)
    api.interpret(module, launch.grid, arguments, checks=launch.is_kernel)
    return {position: arrays[position] for position in launch.results}


def _distances(ours, theirs, bound):
    """For each element, as a share of what is allowed. Any NaN is as good as another."""
    bits, x, y = f"u{ours.itemsize}", ours.astype("f8"), theirs.astype("f8")
    is_same = (ours.view(bits) == theirs.view(bits)) | (np.isnan(x) & np.isnan(y))
    if bound == EXACT:
        return np.where(is_same, 0, np.inf)
    if ours.dtype.kind in "iu":
        allowed = bound.epsilons * (ours.itemsize == 1)
    else:
        limits, largest = ml_dtypes.finfo(ours.dtype), abs(y[np.isfinite(y)]).max(initial=0)
        eps, normal = float(limits.eps), float(limits.smallest_normal)
        if bound.ulps:  # an approximation may overflow a little early, or late
            x, y = (np.clip(each, -float(limits.max), float(limits.max)) for each in (x, y))
        allowed = bound.ulps * np.ldexp(eps / 2, np.frexp(np.maximum(abs(y), normal))[1])
        allowed += bound.absolute + (bound.epsilons * eps + bound.share) * largest
        if bound.ulps and ours.itemsize >= 4:
            is_same |= (abs(x) < normal) & (abs(y) < normal)
    return np.where(is_same, 0, np.nan_to_num(abs(x - y) / allowed, nan=np.inf, posinf=np.inf))


def agreement(launch):
    bound, used = _entry(BOUNDS, launch.name, EXACT), 0.0
    try:
        results = interpreted(launch)
    except api.Fault as fault:
        return Agreement(bound, np.inf, str(fault))
    for position, ours in results.items():
        theirs = launch.results[position]
        with np.errstate(all="ignore"):
            distances = _distances(ours, theirs, bound)
            if is_left_out := _entry(LEFT_OUT, launch.name, None):
                distances[is_left_out(*launch.arguments[:-1])] = 0
        used, at = max(used, distances.max()), distances.argmax()
        if used > 1:
            operands = [str(x.flat[at]) for x in launch.arrays()[:-1] if x.shape == ours.shape]
            problem = (
                f"{(distances > 1).sum()} elements of argument {position} are off: element {at} is "
                f"{ours.flat[at]!s}, and on the GPU {theirs.flat[at]!s}, from {', '.join(operands)}"
            )
            return Agreement(bound, used, problem)
    return Agreement(bound, used)
