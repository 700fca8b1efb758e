"""IREE's `iree_encoding` dialect is kept as text. A dispatch holds these ops until tiling."""

from typing import ClassVar

from ._definitions.text_ops import DeclaringTextOp


class _Pure(DeclaringTextOp):
    MNEMONICS: ClassVar = ("set_encoding", "unset_encoding")


TEXT_OPS = (_Pure,)
