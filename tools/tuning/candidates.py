"""The rewrites that are tried on every kernel. A pass that changes nothing is left out."""

_FIRST, _LAST = "merge-reductions", "merge-conversions"
_SCHEDULES = ("depth=1", "depth=1 batch=2", "depth=1 batch=4")
_DEEPER = ("depth=2", "depth=4", "depth=1 batch=8", "depth=2 batch=8")
_FOR_DOTS = (
    *("overlap-mma", "specialize-warps,overlap-mma"),
    *(f"specialize-warps{{slots={n}}},overlap-mma" for n in (2, 3)),
)
"""`hold` is left to `optimize`, which asks ptxas whether it is safe."""

MENDING = "keep-rounding,"
"""In front of one of these for the final TTGIR, it may give back the last bits."""
OWN = (
    "optimize",
    "merge-reductions",
    "limit-registers{registers=128}",
    "propagate-swizzle0",
    "narrow-tmem-messages",
    *(f"{_FIRST},prefetch-loads{{{each}}}" for each in (*_SCHEDULES, *_DEEPER)),
    *(f"{_FIRST},spread-loads,prefetch-loads{{{each}}},{_LAST}" for each in _SCHEDULES),
    "scale-maxima,peel-masks",
    *(f"scale-maxima,{each},peel-masks" for each in _FOR_DOTS),
    *(f"ttir: prefetch-loads{{depth={n} through=shared}}; merge-reductions" for n in (2, 4, 6)),
)
