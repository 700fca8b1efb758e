"""Finds races and deadlocks by executing a kernel's control flow and scalars.

`slicing` picks the ops that matter, `search` picks inputs, `tracing` runs them into a trace of
steps, and `machine` plays the trace with a happens-before relation. Before that, `late_passes` adds
what Triton has yet to add, and `screening` finds the branches that need no runs of their own.
The checker shares the ops' declarations with the analysis behind the
rewrites, and nothing else, so each can judge the other.

    scf.for %i = 0 to %n { local_store %buffer; barrier; local_load %buffer }

The slice is the loop, `%n` and the three ops. With `%n` = 0 the loop's test fails, so the search
tries 1, then 2. That trace has the load of trip 0 and the store of trip 1 with no barrier between:
a race, whose witness is `%n` = 2.
"""

from .checking import check
from .findings import Event, Finding, Kind, Report, Stage

__all__ = ["Event", "Finding", "Kind", "Report", "Stage", "check"]
