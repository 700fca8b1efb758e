"""IREE's `flow` dialect is kept as text. A dispatch holds these ops until tiling."""

from typing import ClassVar

from ._definitions.text_ops import DeclaringTextOp


class _Pure(DeclaringTextOp):
    MNEMONICS: ClassVar = ("dispatch.tie_shape",)


TEXT_OPS = (_Pure,)
