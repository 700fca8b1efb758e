"""Ops, types and attributes: their syntax, verifiers and declared effects.

When the parser first meets

    ttg.local_store %tile, %buffer : tensor<...> -> !ttg.memdesc<...>

`registry` imports `ttg` by that name. Its class `LocalStoreOp` is all that warploom knows of the
op's form: two operands, a format, a verifier that wants a mutable buffer, and the effect "writes
`%buffer`". Fence insertion and the checker read that effect, and never the class. The layouts in
the two types are `encodings`, and what all definitions are made of is in `_definitions`.
"""
