"""What is known of scalars: their ranges, their steps in loops, and which threads agree on them.

For

    scf.for %i = %c0 to %n step %c1 { %slot = arith.remsi %i, %c3 }

`uniformity` finds that all threads have the same `%i`, so `counters` may give the trip a symbol
`t`, and `%slot` becomes the `numbers.Number` "t (mod 3), from 0 to 2". An `activation` ties the
arguments of a function to one of its calls. Where strides are known only at run time,
`polynomials` keeps them as symbols, and `terms` are the tests that are left for then.
"""
