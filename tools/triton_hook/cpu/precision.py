"""Gives PyTorch's ops on the CPU the result types that they have on a GPU."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

torch: Any = import_module("torch")

_AUTOCAST_TO_FLOAT32 = frozenset(
    """
    __pow__ __rdiv__ __rpow__ __rtruediv__ acos asin binary_cross_entropy_with_logits cdist cosh
    cosine_embedding_loss cosine_similarity cross_entropy cumprod cumsum dist erfinv exp expm1
    group_norm hinge_embedding_loss huber_loss kl_div l1_loss layer_norm log log10 log1p log2
    log_softmax logsumexp margin_ranking_loss mse_loss multi_margin_loss multilabel_margin_loss
    nll_loss norm normalize pdist poisson_nll_loss pow prod reciprocal renorm rsqrt sinh
    smooth_l1_loss soft_margin_loss softmax softmin softplus sum tan triplet_margin_loss
    """.split()  # noqa: SIM905
)
"""CUDA's autocast runs these in float32. The CPU's agrees with it on which to run in 16 bits."""
_PRODUCTS = {torch.mm: 2, torch.bmm: 2, torch.addmm: 3, torch.baddbmm: 3}
"""With the number of their tensors. Only on a GPU do they take an `out_dtype`."""


def call_as_on_gpu(
    function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    if count := _PRODUCTS.get(function):
        dtype = args[-1] if args and isinstance(args[-1], torch.dtype) else None
        if (dtype := kwargs.pop("out_dtype", dtype)) is not None:
            return function(*(tensor.to(dtype) for tensor in args[:count]), **kwargs)
    if not torch.is_autocast_enabled("cuda") or "out" in kwargs or function is torch.autograd.grad:
        return function(*args, **kwargs)
    if getattr(function, "__name__", None) in _AUTOCAST_TO_FLOAT32:
        return function(*map(_widened, args), **{k: _widened(v) for k, v in kwargs.items()})
    with torch.autocast("cpu", torch.get_autocast_dtype("cuda")):
        return function(*args, **kwargs)


def _widened(given: Any) -> Any:
    is_narrow = isinstance(given, torch.Tensor) and given.dtype in (torch.float16, torch.bfloat16)
    return given.float() if is_narrow else given
