"""Computes what Triton's IR computes, on NumPy arrays, and finds faults on the way.

Take `tt.store(out + offsets, tt.load(x + offsets) * 2)` on a grid of 1,000 programs.

1. `translation` turns the kernel into a flat list of steps, once. The function of each op comes
   from `ops/`, by way of `semantics`; `control` makes jumps of loops, branches and calls, and
   `sync` carries out the barriers and waits that an op declares.
2. `machine` starts a batch of programs. Each value is one array with an axis for the programs
   (`values`), so the multiplication is one NumPy call for all of them. Where programs take
   different branches the batch is forked (`state`).
3. The load and the store go through `accesses`. A pointer knows its argument (`memory`), which
   gives the bounds; the layout names each element's thread (`threads`), which `races` needs.
4. A kernel with copies, MMAs or partitions runs twice, under opposite schedules (`launch`).

Importing this package does not import NumPy, so a plug-in can give its ops a meaning for free.
"""

from .faults import Fault, NoMeaning, WrongArguments
from .semantics import Flow, computes

__all__ = ["Fault", "Flow", "NoMeaning", "WrongArguments", "computes"]
