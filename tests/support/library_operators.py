"""Operators of liger-kernel and fla-core, each beside plain PyTorch. Their inputs are on "cuda".

An operator is a function of `Draw` that gives its inputs, the library's function and the plain one.
"""

import functools
import importlib
import math

import torch
from torch.nn import functional as F

ROWS, HIDDEN, EPSILON = 6, 32, 1e-6
BATCH, TIME, HEADS = 1, 80, 2
"""The time is more than one chunk of 64, and no whole number of them."""
BOUNDS = {torch.float32: 1e-4, torch.bfloat16: 3e-2}
"""On the norm of a difference, over the norm of the float64 result."""

LIGER, FLA = {}, {}


class Draw:
    def __init__(self, dtype, width):
        self.dtype, self.width = dtype, width

    def __call__(self, *shape, through=lambda x: x, dtype=None, learned=True):
        drawn = through(torch.randn(shape or (ROWS, self.width), device="cuda"))
        return drawn.to(dtype or self.dtype).requires_grad_(learned)

    def weight(self):
        return self(self.width)

    def projection(self, learned=True):
        weight = self(self.width, HIDDEN, through=lambda w: w / math.sqrt(HIDDEN), learned=learned)
        return self(ROWS, HIDDEN, learned=learned), weight

    def labels(self):
        labels = torch.randint(self.width, (ROWS,), device="cuda")
        labels[1] = -100
        return labels

    def distribution(self, *, log=False, learned=True):
        return self(through=lambda x: x.log_softmax(-1) if log else x.softmax(-1), learned=learned)

    def heads(self):
        """Queries, keys and values."""
        shape, unit = (BATCH, TIME, HEADS, self.width), functools.partial(F.normalize, dim=-1)
        return self(*shape, through=unit), self(*shape, through=unit), self(*shape)

    def log_decay(self, *more):
        return self(BATCH, TIME, HEADS, *more, through=_slow_decay, dtype=torch.float32)

    def rate(self):
        return self(BATCH, TIME, HEADS, through=torch.sigmoid)


def _slow_decay(x):
    return F.logsigmoid(x) / 8


def error_of(operator, dtype, width):
    """The worst among the results and the gradients."""
    torch.manual_seed(0)
    inputs, theirs, plain = operator(Draw(dtype, width))
    exact = [
        x.detach().to("cpu", torch.float64 if x.is_floating_point() else x.dtype, copy=True)
        for x in inputs
    ]
    exact = [x.requires_grad_(given.requires_grad) for x, given in zip(exact, inputs, strict=True)]
    # Some work in place, on their inputs or on the gradients that they are given.
    got, wanted = _tensors(theirs(*(x.clone() for x in inputs))), _tensors(plain(*exact))
    pairs = [(x.detach().clone(), y.detach()) for x, y in zip(got, wanted, strict=True)]
    seeds = [torch.randn_like(x) for x in got]
    torch.autograd.backward(wanted, [seed.to("cpu", torch.float64) for seed in seeds])
    torch.autograd.backward(got, seeds)
    pairs += [(x.grad, y.grad) for x, y in zip(inputs, exact, strict=True) if x.requires_grad]
    errors = [(x.cpu().double() - y).norm() / y.norm() for x, y in pairs]
    return torch.stack(errors).max().item()


def _tensors(results):
    return [x for x in results if x is not None] if isinstance(results, tuple) else [results]


def _in(library):
    return lambda operator: library.setdefault(operator.__name__, operator)


def _liger(name, *more, **options):
    function = getattr(importlib.import_module("liger_kernel.transformers.functional"), name)
    return lambda *inputs: function(*inputs, *more, **options)


def _fla(name, **options):
    return functools.partial(getattr(importlib.import_module("fla.ops"), name), **options)


def _rms(x):
    return x * torch.rsqrt(x.square().mean(-1, keepdim=True) + EPSILON)


@_in(LIGER)
def rms_norm(draw):
    return (draw(), draw.weight()), _liger("liger_rms_norm", EPSILON), lambda x, w: _rms(x) * w


@_in(LIGER)
def fused_add_rms_norm(draw):
    theirs = _liger("liger_fused_add_rms_norm", EPSILON)
    return (draw(), draw(), draw.weight()), theirs, lambda x, r, w: (_rms(x + r) * w, x + r)


@_in(LIGER)
def modulated_rms_norm(draw):
    def plain(x, w, scale, shift):
        return _rms(x) * w * (1 + scale) + shift

    return (draw(), draw.weight(), draw(), draw()), _liger("liger_modulated_rms_norm"), plain


@_in(LIGER)
def layer_norm(draw):
    def plain(x, w, b):
        return F.layer_norm(x, w.shape, w, b, EPSILON)

    return (draw(), draw.weight(), draw.weight()), _liger("liger_layer_norm", EPSILON), plain


@_in(LIGER)
def group_norm(draw):
    inputs, theirs = (
        (draw(2, 6, draw.width), draw(6), draw(6)),
        _liger("liger_group_norm", 6, 3, EPSILON),
    )
    return inputs, theirs, lambda x, w, b: F.group_norm(x, 3, w, b, EPSILON)


@_in(LIGER)
def poly_norm(draw):
    def plain(x, w, b):
        return w[0] * _rms(x**3) + w[1] * _rms(x**2) + w[2] * _rms(x) + b

    return (draw(), draw(3), draw(1, through=torch.squeeze)), _liger("liger_poly_norm"), plain


@_in(LIGER)
def dyt(draw):
    inputs = draw(), draw(1), draw.weight(), draw.weight()
    return inputs, _liger("liger_dyt"), lambda x, alpha, w, b: torch.tanh(alpha * x) * w + b


@_in(LIGER)
def swiglu(draw):
    return (draw(), draw()), _liger("liger_swiglu"), lambda a, b: F.silu(a) * b


@_in(LIGER)
def geglu(draw):
    return (draw(), draw()), _liger("liger_geglu"), lambda a, b: F.gelu(a, approximate="tanh") * b


@_in(LIGER)
def relu_squared(draw):
    return (draw(),), _liger("liger_relu_squared"), lambda x: x.relu().square()


@_in(LIGER)
def softmax(draw):
    return (draw(),), _liger("liger_softmax"), lambda x: x.softmax(-1)


@_in(LIGER)
def sparsemax(draw):
    def plain(x):
        means = (x.sort(descending=True).values.cumsum(-1) - 1) / torch.arange(1, draw.width + 1)
        return (x - means.amax(-1, keepdim=True)).relu()

    return (draw(),), _liger("liger_sparsemax"), plain


@_in(LIGER)
def cross_entropy(draw):
    return (draw(), draw.labels()), _liger("liger_cross_entropy"), F.cross_entropy


@_in(LIGER)
def smoothed_cross_entropy(draw):
    def plain(x, labels):
        return F.cross_entropy(3 * torch.tanh(x / 3), labels, label_smoothing=0.1)

    theirs = _liger("liger_cross_entropy", label_smoothing=0.1, softcap=3.0)
    return (draw(), draw.labels()), theirs, plain


@_in(LIGER)
def fused_linear_cross_entropy(draw):
    inputs, theirs = (*draw.projection(), draw.labels()), _liger("liger_fused_linear_cross_entropy")
    return inputs, theirs, lambda x, w, labels: F.cross_entropy(x @ w.T, labels)


def _divergence(log_q, p):
    return F.kl_div(log_q, p, reduction="batchmean")


@_in(LIGER)
def kl_div(draw):
    inputs = draw.distribution(log=True), draw.distribution(learned=False)
    return inputs, _liger("liger_kl_div", reduction="batchmean"), _divergence


@_in(LIGER)
def fused_linear_kl_div(draw):
    inputs = *draw.projection(), draw.distribution(learned=False)
    theirs = _liger("liger_fused_linear_kl_div")
    return inputs, theirs, lambda x, w, p: _divergence((x @ w.T).log_softmax(-1), p)


def _jensen_shannon(log_q, log_p):
    log_mean = ((log_q.exp() + log_p.exp()) / 2).log()
    return (_divergence(log_mean, log_q.exp()) + _divergence(log_mean, log_p.exp())) / 2


@_in(LIGER)
def jsd(draw):
    inputs = draw.distribution(log=True), draw.distribution(log=True, learned=False)
    return inputs, _liger("liger_jsd"), _jensen_shannon


@_in(LIGER)
def fused_linear_jsd(draw):
    def plain(x, w, y, v):
        return _jensen_shannon((x @ w.T).log_softmax(-1), (y @ v.T).log_softmax(-1))

    inputs = *draw.projection(), *draw.projection(learned=False)
    return inputs, _liger("liger_fused_linear_jsd"), plain


@_in(LIGER)
def tvd(draw):
    inputs = draw.distribution(), draw.distribution(learned=False)
    return inputs, _liger("liger_tvd"), lambda p, q: (p - q).abs().mean() / 2


@_in(LIGER)
def fused_ce_tvd(draw):
    def plain(x, y, labels):
        distance = (x.softmax(-1) - y.softmax(-1)).abs().sum(-1) / 2
        return F.cross_entropy(x, labels, reduction="none"), distance * (labels >= 0)

    theirs = importlib.import_module("liger_kernel.transformers").LigerFusedCETVDLoss()
    return (draw(), draw(learned=False), draw.labels()), theirs, plain


def _log_chances(logits, tokens):
    return logits.log_softmax(-1).gather(-1, tokens[..., None])[..., 0]


@_in(LIGER)
def grpo_loss(draw):
    def theirs(*inputs):
        loss = importlib.import_module("liger_kernel.transformers.grpo_loss").triton_grpo_loss
        return loss(*inputs, temperature=1.0)[0]

    def plain(logits, old, reference, tokens, advantages):
        new = _log_chances(logits[:, :-1], tokens)
        ratio, gap, gain = (new - old).exp(), reference - new, advantages[:, None]
        return 0.04 * (gap.exp() - gap - 1) - (ratio * gain).minimum(ratio.clamp(0.8, 1.4) * gain)

    def fixed(*shape, around=0.0):
        return draw(*shape, through=lambda x: x + around, dtype=torch.float32, learned=False)

    old, reference = (fixed(2, ROWS, around=-math.log(draw.width)) for _ in range(2))
    tokens = torch.randint(draw.width, (2, ROWS), device="cuda")
    return (draw(2, ROWS + 1, draw.width), old, reference, tokens, fixed(2)), theirs, plain


@_in(LIGER)
def fused_linear_score_centering(draw):
    def theirs(x, w, tokens, advantages, sampler):
        top = sampler.topk(4)
        loss = _liger("liger_fused_linear_score_centering")
        chosen, mask = _log_chances(sampler, tokens), torch.ones_like(tokens)
        return loss(x, w, tokens, mask, advantages, chosen, top.indices, top.values)[0]

    def plain(x, w, tokens, advantages, sampler):
        # The terms of this loss cancel, so it matters that the logits are held in the input's type.
        log_p, top = (x @ w.T).to(draw.dtype).double().log_softmax(-1), sampler.topk(4)
        p, q = log_p.detach().exp(), top.values.exp()
        tail = (1 - q.sum(-1, True)) / (1 - p.gather(-1, top.indices).sum(-1, True))
        expected = ((tail * p).scatter(-1, top.indices, q) * log_p).sum(-1)
        return (advantages[:, None] * (expected - _log_chances(log_p, tokens))).mean()

    x, w = draw.projection()
    fixed = functools.partial(draw, dtype=torch.float32, learned=False)
    sampler = fixed(2, ROWS // 2, draw.width, through=lambda x: x.log_softmax(-1))
    tokens = torch.randint(draw.width, (2, ROWS // 2), device="cuda")
    x = x.detach().view(2, ROWS // 2, HIDDEN).requires_grad_()
    return (x, w, tokens, fixed(2), sampler), theirs, plain


def _recurrence(q, k, v, log_decay=None, rate=None):
    """Linear attention, a step at a time. With a `rate`, the state follows the delta rule."""
    state, outputs = q.new_zeros(BATCH, HEADS, k.shape[-1], v.shape[-1]), []
    for t in range(TIME):
        if log_decay is not None:
            state = state * log_decay[:, t].exp().reshape(BATCH, HEADS, -1, 1)
        key, value = k[:, t, :, :, None], v[:, t, :, None]
        if rate is not None:
            value = rate[:, t, :, None, None] * (value - key.mT @ state)
        state = state + key * value
        outputs.append((q[:, t, :, None] @ state)[:, :, 0] / math.sqrt(k.shape[-1]))
    return torch.stack(outputs, 1), state


def _with_state(name, **options):
    return _fla(name, output_final_state=True, **options)


@_in(FLA)
def chunk_linear_attn(draw):
    return draw.heads(), _with_state("chunk_linear_attn", normalize=False), _recurrence


@_in(FLA)
def chunk_retention(draw):
    decay = (1 - 2 ** (-5.0 - torch.arange(HEADS))).log().expand(BATCH, TIME, HEADS)
    return draw.heads(), _with_state("chunk_retention"), lambda *qkv: _recurrence(*qkv, decay)


@_in(FLA)
def chunk_simple_gla(draw):
    return (*draw.heads(), draw.log_decay()), _with_state("chunk_simple_gla"), _recurrence


@_in(FLA)
def chunk_gla(draw):
    return (*draw.heads(), draw.log_decay(draw.width)), _with_state("chunk_gla"), _recurrence


@_in(FLA)
def fused_recurrent_gla(draw):
    inputs = *draw.heads(), draw.log_decay(draw.width)
    return inputs, _with_state("fused_recurrent_gla"), _recurrence


def _delta_rule(q, k, v, rate):
    return _recurrence(q, k, v, None, rate)


@_in(FLA)
def chunk_delta_rule(draw):
    return (*draw.heads(), draw.rate()), _with_state("chunk_delta_rule"), _delta_rule


@_in(FLA)
def fused_recurrent_delta_rule(draw):
    return (*draw.heads(), draw.rate()), _with_state("fused_recurrent_delta_rule"), _delta_rule


@_in(FLA)
def chunk_gated_delta_rule(draw):
    inputs = *draw.heads(), draw.log_decay(), draw.rate()
    return inputs, _with_state("chunk_gated_delta_rule"), _recurrence


@_in(FLA)
def chunk_kda(draw):
    inputs = *draw.heads(), draw.log_decay(draw.width), draw.rate()
    return inputs, _with_state("chunk_kda"), _recurrence


@_in(FLA)
def fused_recurrent_hgrn(draw):
    def plain(x, log_decay):
        states = [x[:, 0]]
        for t in range(1, TIME):
            states.append(states[-1] * log_decay[:, t].exp() + x[:, t])
        return torch.stack(states, 1), states[-1]

    inputs = draw(BATCH, TIME, draw.width), draw(BATCH, TIME, draw.width, through=_slow_decay)
    return inputs, _with_state("fused_recurrent_hgrn"), plain


def _attention(q, k, v, log_decay=None):
    scores = torch.einsum("bshd,bthd->bhst", q, k) / math.sqrt(k.shape[-1])
    if log_decay is not None:
        kept = log_decay.cumsum(1).mT
        scores = scores + kept[..., None] - kept[..., None, :]
    scores = scores.masked_fill(torch.ones(TIME, TIME).triu(1).bool(), -math.inf)
    return torch.einsum("bhst,bthd->bshd", scores.softmax(-1), v)


@_in(FLA)
def parallel_attn(draw):
    return draw.heads(), _fla("parallel_attn"), _attention


@_in(FLA)
def parallel_forgetting_attn(draw):
    return (*draw.heads(), draw.log_decay()), _fla("parallel_forgetting_attn"), _attention
