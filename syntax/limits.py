"""Limits on the input. Each is far above real kernels, and keeps bad input from taking for ever."""

import sys

FILE_BYTES = 256 << 20
REGION_DEPTH = 256
ATTRIBUTE_DEPTH = 256
"""Of attributes, types, locations and affine expressions, counting what aliases stand for."""
NUMBER_LENGTH = 1000
INTEGER_WIDTH = 8192
RANK = 64
ALIAS_EXPANSION = 1 << 20
"""The characters that the aliases in one attribute, type or location may stand for."""

ORDINARY_DEPTH = 24
"""Nesting that fits Python's default stack with room to spare."""


def make_room_for_nesting() -> None:
    """xDSL recurses several frames for each level, so the depths above need a higher limit."""
    sys.setrecursionlimit(max(sys.getrecursionlimit(), 20 * (REGION_DEPTH + ATTRIBUTE_DEPTH)))
