"""Inline PTX, as a small language of its own.

`syntax` reads the text into statements. `integers`, `floats` and `conversions` say what an opcode
computes, and `warps` and `effects` what the others do. `routine` puts them together, and runs them
in many threads at once (`lanes`). `ops/inline_asm` deals the elements of tiles out to those.
`cta` runs the PTX of a whole kernel with the same arithmetic, for `comparison.roundings`.
"""
