"""Silences the reports that a team knows of: by a comment in the source, or by a baseline file.

    tile.store(x)  # warploom: ignore[missing-barrier] the caller has one

It works on diagnostics, not on ops, so that one check can serve equal kernels from other files.
"""

from .baseline import Baseline, Identity
from .reports import Reported, Silence, Silencer

__all__ = ["Baseline", "Identity", "Reported", "Silence", "Silencer"]
