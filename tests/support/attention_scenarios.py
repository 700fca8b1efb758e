"""Runs attention on the CPU under `-O`, against the stock kernel's bits and against NumPy.

It is a script, since the older releases' environments have no pytest. Each argument is the name of
a variant and a configuration, as `masked:128,64,8,3`. It prints what `-O` has made of each.
"""

import sys

import attention_kernels as kernels

from warploom.tools.triton_hook import on_cpu, rewriting

SIGNS = {"specialised": "warp_specialize", "overlapped": "pendings = 1", "peeled": "masks_peeled"}

for case in sys.argv[1:]:
    name, config = case.split(":")
    config, variant = tuple(map(int, config.split(","))), kernels.VARIANTS[name]
    variant = variant._replace(window=100 * bool(variant.window))
    # A length of 1 or a multiple of 16 would make Triton compile the kernel again.
    lengths = (9, 65, 333) if variant.is_ragged else (128, 384)
    cases = [kernels.inputs(variant, length=length) for length in lengths]
    with on_cpu():
        stock = [kernels.launch(variant, each, config) for each in cases]
        with rewriting(optimize=True, check=True) as hook:
            ours = [kernels.launch(variant, each, config) for each in cases]
    for given, before, after in zip(cases, stock, ours, strict=True):
        assert kernels.error(after, kernels.reference(variant, given)) < 1e-2, case
        assert all(before[key].tobytes() == after[key].tobytes() for key in before), case
    text = "".join(each.after for each in hook.kernels)
    print(case, *(word for word, sign in SIGNS.items() if sign in text))
