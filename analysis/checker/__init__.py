"""Finds races and deadlocks by executing a kernel's control flow and scalars.

`slicing` picks the ops that matter, `search` picks inputs, `program` runs them into a trace of
steps, and `machine` plays the trace with a happens-before relation. Before that, `late_passes` adds
what Triton has yet to add. The checker shares the ops' declarations with the analysis behind the
rewrites, and nothing else, so each can judge the other.
"""

from .checking import check
from .findings import Event, Finding, Kind, Report, Stage

__all__ = ["Event", "Finding", "Kind", "Report", "Stage", "check"]
