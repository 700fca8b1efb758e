"""Linear layouts over GF(2), and the hardware's tiles in those terms.

A 4x4 tile in shared memory, with each row's columns XORed by the row number, is

    tile = LinearLayout({"offset": [(0, 1), (0, 2), (1, 1), (2, 2)]}, (4, 4))

Those are the elements at offsets 1, 2, 4 and 8, and XOR gives the rest: `tile.apply(offset=6)` is
(1, 3). `linear` has this algebra. `registers`, `shared` and `tensor_memory` build the hardware's
layouts in it, so that one `invert_and_compose` tells which offset each thread reads.
"""

from .linear import LinearLayout, NoLayout

__all__ = ["LinearLayout", "NoLayout"]
