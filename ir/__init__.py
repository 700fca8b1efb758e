"""What holds for the IR of any dialect. Nothing here names an op.

An op tells what it *is* through `interfaces`, and what it *does* through `effects`. All else is
derived from those. For

    %slot = ttg.memdesc_index %ring[%i]
    %last = scf.for ... iter_args(%tile = %slot) { ... scf.yield %next }

the loop's interface gives `dataflow` that `%tile` is `%slot` or `%next`, and the first op's `View`
effect gives that `%slot` lies in `%ring`.
"""
