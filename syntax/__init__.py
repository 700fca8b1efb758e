"""Text to IR and back: aliases, locations, release spellings, diagnostics and limits.

`text` is the way in and out. For

    #blocked = #ttg.blocked<{...}>
    %sum = arith.addf %a, %b : tensor<64xf32, #blocked> loc(#loc3)

`parser` makes the op, and notes as `source` describes where it stood and what its result was
called. `verifier` checks it, and `diagnostics` uses the note to point at this line. If a pass now
replaces the op, `names` gives the new result the name `%sum`, `locations` gives it `#loc3`, and
`aliases` keeps `#blocked`. So `printer` writes a text that differs in this one line.
"""
