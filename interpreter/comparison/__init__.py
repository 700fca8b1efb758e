"""Tells whether two kernels compute the same, by running both on the same made-up inputs.

Take a matmul, and a copy whose loop stops after the last whole tile.

1. `cases` asks `inputs` for a launch whose depth is ragged, say 100, and mends it until the first
   kernel's assumptions hold.
2. `outcomes` runs each kernel on it, and notes which op wrote which byte.
3. `differences` finds bytes that differ. It runs the first kernel again with `noise`, and sees that
   rounding cannot move those elements so far.
4. `search` shrinks the depth while the difference stays, and gives the verdict.
"""
