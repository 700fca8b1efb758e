"""Encodings of buffers in Blackwell's tensor memory."""

from typing import Any

from xdsl.parser import AttrParser
from xdsl.printer import Printer

from ...ir import assembly
from ...layouts import tensor_memory
from ...layouts.gf2 import is_power_of_two
from ...layouts.linear import Bases, LinearLayout, NoLayout
from ...layouts.tiling import grid
from .._definitions.lazy import irdl_attr_definition
from .base import Encoding
from .parameters import bases, flag, integer, keyword, parse_entries


class TensorMemoryLayoutEncoding(Encoding):
    """The encoding of a buffer in tensor memory.

    Triton 3.6 and 3.7 spell its split over CTAs as `CTASplitM` and `CTASplitN`, later releases as
    `CGALayout`. `cga` serves both.
    """

    cga_layout = bases("CGALayout", ())
    cta_split_m = integer("CTASplitM", 1)
    cta_split_n = integer("CTASplitN", 1)

    @property
    def rank(self) -> int:
        return 2

    @property
    def cga(self) -> Bases:
        splits = self.cta_split_m, self.cta_split_n
        return self.cga_layout or grid("block", splits, (0, 1)).bases["block"]

    def verify(self) -> None:
        splits = self.cta_split_m, self.cta_split_n
        self.require(all(map(is_power_of_two, splits)), "CTA splits must be powers of two")
        self.require(
            splits == (1, 1) or not self.cga_layout, "give CGALayout or CTA splits, not both"
        )
        self.require_cga(self.cga_layout)

    @classmethod
    def parse_fields(cls, parser: AttrParser) -> dict[str, Any]:
        return parse_entries(parser, cls.PARAMETERS, parser.Delimiter.ANGLE)

    def print_parameter(self, printer: Printer) -> None:
        with printer.in_angle_brackets():
            self.print_entries(printer)


@irdl_attr_definition(init=False)
class TensorMemoryEncodingAttr(TensorMemoryLayoutEncoding, assembly.Aliased):
    """A matrix in blocks of `block_m` by `block_n`, its elements `col_stride` apart."""

    name = "ttng.tensor_memory_encoding"
    ALIAS = "tmem"

    block_m = integer("blockM")
    block_n = integer("blockN")
    col_stride = integer("colStride")
    two_ctas = flag("twoCTAs", False)
    fp4_padded = flag("fp4Padded", False)

    def entries(self) -> dict[str, Any]:
        return dict.fromkeys(("blockM", "blockN", "colStride")) | super().entries()

    def verify(self) -> None:
        super().verify()
        if self.two_ctas:
            self.require(
                self.cga[:1] == ((1, 0),), "twoCTAs needs [1, 0] as the first CGALayout basis"
            )
        self.require(self.block_m in (64, 128), f"blockM must be 64 or 128, not {self.block_m}")
        self.require(
            is_power_of_two(self.block_n) and self.block_n <= 512,
            f"blockN must be a power of two up to 512, not {self.block_n}",
        )
        stride = self.col_stride
        self.require(stride in (1, 2, 4), f"colStride must be 1, 2 or 4, not {stride}")
        self.require(
            stride == 1 or not self.fp4_padded, f"fp4Padded needs colStride 1, not {stride}"
        )

    def linear_form(self, shape: tuple[int, ...]) -> LinearLayout | NoLayout:
        block = self.block_m, self.block_n, self.col_stride
        return tensor_memory.matrix(*block, self.two_ctas, self.fp4_padded, self.cga, shape)


@irdl_attr_definition(init=False)
class TensorMemoryScalesEncodingAttr(TensorMemoryLayoutEncoding, assembly.Aliased):
    """The scale factors of a block-scaled MMA."""

    name = "ttng.tensor_memory_scales_encoding"
    ALIAS = "tmem_scales"

    block_rep_order = keyword("blockRepOrder", "mnThenK")

    def verify(self) -> None:
        super().verify()
        self.require(
            self.block_rep_order in ("mnThenK", "kThenMn"),
            "blockRepOrder must be mnThenK or kThenMn",
        )

    def linear_form(self, shape: tuple[int, ...]) -> LinearLayout:
        return tensor_memory.scales(self.block_rep_order == "kThenMn", self.cga, shape)
