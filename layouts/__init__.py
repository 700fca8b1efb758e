"""Linear layouts over GF(2), and the hardware's tiles in those terms."""

from .linear import LinearLayout, NoLayout

__all__ = ["LinearLayout", "NoLayout"]
