"""Encodings of buffers in shared memory."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from xdsl.parser import AttrParser
from xdsl.printer import Printer

from ...layouts import shared
from ...layouts.gf2 import is_power_of_two
from ...layouts.linear import Bases, LinearLayout, NoLayout
from ...layouts.tiling import axis_order, block_steps, extent, fit, grid, shape_per_cta, unit
from .._definitions.lazy import irdl_attr_definition
from .base import SharedEncoding, to_linear_layout
from .parameters import attribute, bases, flag, integer, integers, parse_entries, parse_unsigned


@irdl_attr_definition(init=False)
class SwizzledSharedEncodingAttr(SharedEncoding):
    """Rows whose groups of `vec` columns are XORed by `row // per_phase % max_phase`."""

    name = "ttg.swizzled_shared"

    vec = integer("vec")
    per_phase = integer("perPhase")
    max_phase = integer("maxPhase")
    order = integers("order")
    cga_layout = bases("CGALayout", ())

    @property
    def rank(self) -> int:
        return len(self.order)

    @property
    def cga(self) -> Bases:
        return self.cga_layout

    def verify(self) -> None:
        self.require_order(self.order)
        self.require_cga(self.cga)

    def linear_form(self, shape: tuple[int, ...]) -> LinearLayout | NoLayout:
        if self.rank > 1 and not (self.per_phase and self.max_phase):
            return NoLayout("perPhase and maxPhase must not be 0")
        phases = self.per_phase, self.max_phase
        return shared.swizzled(self.vec, *phases, self.order, self.cga, shape)


@irdl_attr_definition(init=False)
class NVMMASharedEncodingAttr(SharedEncoding):
    """A tile as TMA writes it and, if it is swizzled, as the tensor cores read it."""

    name = "ttg.nvmma_shared"

    swizzling_byte_width = integer("swizzlingByteWidth")
    transposed = flag("transposed")
    element_bit_width = integer("elementBitWidth")
    fp4_padded = flag("fp4Padded", False)
    rank = integer("rank", 2)  # pyright: ignore[reportAssignmentType, reportIncompatibleMethodOverride]
    cga_layout = bases("CGALayout", ())

    @classmethod
    def _pack(cls, fields: dict[str, Any]) -> tuple[Any, ...]:
        cga = fields.get("cga_layout")
        return super()._pack({"rank": len(cga[0])} | fields if cga else fields)

    @property
    def cga(self) -> Bases:
        return self.cga_layout

    @property
    def alignment(self) -> int:
        return 8 * max(16, self.swizzling_byte_width)

    def entries(self) -> dict[str, Any]:
        entries = super().entries()
        if self.cga:
            entries.pop("rank", None)
        return entries

    def verify(self) -> None:
        self.require(self.element_bit_width, "elementBitWidth must not be 0")
        self.require(
            self.swizzling_byte_width in shared.SWIZZLE_WIDTHS,
            "swizzlingByteWidth must be 0, 32, 64 or 128",
        )
        self.require_cga(self.cga)

    def linear_form(self, shape: tuple[int, ...]) -> LinearLayout | NoLayout:
        swizzle, bits = self.swizzling_byte_width, self.element_bit_width
        if not shape:
            return NoLayout("a tile needs at least one dimension")
        if swizzle and (not is_power_of_two(bits) or bits > (8 if self.fp4_padded else 128)):
            return NoLayout(f"{bits}-bit elements cannot be swizzled")
        return shared.nvmma(swizzle, bits, self.transposed, self.fp4_padded, self.cga, shape)


class OffsetBasesEncoding(SharedEncoding):
    """A shared layout given by its bases, which fix its shape too."""

    offset = bases("offset")
    block = bases("block", ())

    @property
    def rank(self) -> int:
        return next(map(len, (*self.offset, *self.block)), 0)

    @cached_property
    def layout(self) -> LinearLayout:
        shape = extent((*self.offset, *self.block), self.rank)
        return LinearLayout({"offset": self.offset, "block": self.block}, shape)

    @property
    def cga(self) -> Bases:
        return block_steps(self.layout)

    @property
    def order(self) -> list[int]:
        return axis_order(self.offset, self.rank)

    def verify(self) -> None:
        self.require(self.rank, "an empty layout has no rank")
        self.require_rank("the basis", (*self.offset, *self.block))

    def layout_for(self, shape: tuple[int, ...]) -> LinearLayout | NoLayout:
        for axis, (size, own) in enumerate(zip(shape, self.layout.shape, strict=True)):
            if size != own:
                return NoLayout(f"the layout expects size {own} in dimension {axis}, not {size}")
        return self.layout


@irdl_attr_definition(init=False)
class SharedLinearEncodingAttr(OffsetBasesEncoding):
    """Any arrangement that is linear over GF(2)."""

    name = "ttg.shared_linear"

    layout_alignment = integer("alignment")

    @property
    def alignment(self) -> int:
        return self.layout_alignment

    def verify(self) -> None:
        super().verify()
        self.require(self.layout.is_surjective(), "the layout must be surjective")
        self.require(
            self.layout.without_broadcast("offset").without_broadcast("block").is_injective(),
            "without its zero bases, the layout must be bijective",
        )
        self.require(is_power_of_two(self.alignment), "alignment must be a power of two")

    def linear_form(self, shape: tuple[int, ...]) -> LinearLayout | NoLayout:
        return self.layout_for(shape)

    @classmethod
    def parse_fields(cls, parser: AttrParser) -> dict[str, Any]:
        with parser.in_angle_brackets():
            fields = parse_entries(parser, cls.PARAMETERS, parser.Delimiter.BRACES)
            if "layout_alignment" in fields:
                parser.raise_error("alignment must be given outside the braces of the layout")
            parser.parse_punctuation(",")
            parser.parse_keyword("alignment")
            parser.parse_punctuation("=")
            return fields | {"layout_alignment": parse_unsigned(parser)}

    def entries(self) -> dict[str, Any]:
        return {key: value for key, value in super().entries().items() if key != "alignment"}

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string("<{")
        self.print_entries(printer)
        printer.print_string(f"}}, alignment = {self.alignment}>")


@irdl_attr_definition(init=False)
class PaddedSharedEncodingAttr(OffsetBasesEncoding):
    """A linear `layout`, with `paddings[i]` unused elements after every `intervals[i]`."""

    name = "ttg.padded_shared"

    intervals = integers("intervals")
    paddings = integers("paddings")
    unit_rank = integer("rank", 0)
    """The rank of a layout of one element, which has no basis to show it."""

    @property
    def rank(self) -> int:
        return super().rank or self.unit_rank

    def padded_offset(self, offset: int) -> int:
        """Where the element at `offset` of the linear part really lies."""
        pairs = zip(self.intervals, self.paddings, strict=True)
        return offset + sum(offset // interval * padding for interval, padding in pairs)

    def padded_size(self, shape: Sequence[int]) -> int:
        """The elements that `shape` takes up. No padding follows the last one."""
        return self.padded_offset(math.prod(shape) - 1) + 1

    def verify(self) -> None:
        self.require(
            0 < len(self.intervals) == len(self.paddings), "each interval needs one padding"
        )
        self.require(all(map(is_power_of_two, self.intervals)), "intervals must be powers of two")
        self.require(all(map(is_power_of_two, self.paddings)), "paddings must be powers of two")
        self.require(
            len(set(self.intervals)) == len(self.intervals), "intervals must have no duplicates"
        )
        super().verify()
        self.require(all(map(any, self.offset)), "offset bases must not broadcast (be zero)")
        for image in self.offset:
            self.require(
                all(step & (step - 1) == 0 for step in image),
                "each step of an offset basis must be 0 or a power of two",
            )
            self.require(
                sum(map(bool, image)) == 1, "each offset basis must move in one dimension only"
            )
        self.require(self.layout.is_permutation(), "the layout must be bijective")

    def linear_form(self, shape: tuple[int, ...]) -> NoLayout:
        return NoLayout("padding is not linear over GF(2)")

    @classmethod
    def parse_fields(cls, parser: AttrParser) -> dict[str, Any]:
        def parse_pair() -> tuple[int, int]:
            interval = parse_unsigned(parser)
            parser.parse_punctuation(":")
            parser.parse_punctuation("+")
            return interval, parse_unsigned(parser)

        with parser.in_angle_brackets():
            pairs = parser.parse_comma_separated_list(parser.Delimiter.SQUARE, parse_pair)
            start = parser.pos
            keys = {key: bases(key) for key in ("offset", "block", "CGALayout")}
            lists = {key: integers(key) for key in ("order", "shape")}
            found = parse_entries(parser, keys | lists, parser.Delimiter.BRACES)
        if "offset" in found:
            if found.keys() != {"offset", "block"}:
                parser.raise_error("expected the bases of 'offset' and 'block', no more", start)
        else:
            found = _plain_bases(found, parser, start)
        return found | {"intervals": [p[0] for p in pairs], "paddings": [p[1] for p in pairs]}

    def entries(self) -> dict[str, Any]:
        shape, order, cga = self.layout.shape, self.order, self.cga
        if _plain_layout(order, shape, cga) != self.layout:
            return {"offset": self.offset, "block": self.block}
        return {"order": order, "shape": shape} | ({"CGALayout": cga} if cga else {})

    def print_parameter(self, printer: Printer) -> None:
        pairs = zip(self.intervals, self.paddings, strict=True)
        printer.print_string(f"<[{', '.join(f'{size}:+{pad}' for size, pad in pairs)}] {{")
        self.print_entries(printer)
        printer.print_string("}>")


def _plain_layout(order: Sequence[int], shape: Sequence[int], cga: Bases) -> LinearLayout:
    return fit(grid("offset", shape_per_cta(shape, cga), order), order, cga, shape)


def _plain_bases(found: dict[str, Any], parser: AttrParser, start: int) -> dict[str, Any]:
    """The fields of a padded layout that is spelled by its order and shape."""
    if found.keys() - {"CGALayout"} != {"order", "shape"}:
        parser.raise_error("expected 'offset' and 'block', or 'order' and 'shape'", start)
    order, shape = found["order"], found["shape"]
    if len(order) != len(shape):
        parser.raise_error("the shape and the order of a padded layout differ in rank", start)
    if not all(map(is_power_of_two, shape)):
        parser.raise_error("the shape of a padded layout must hold powers of two", start)
    cga = found.get("CGALayout", ())
    plain = SwizzledSharedEncodingAttr(vec=1, per_phase=1, max_phase=1, order=order, cga_layout=cga)
    layout = _plain_layout(plain.order, shape, plain.cga)
    return {**layout.bases, "unit_rank": 0 if any(layout.bases.values()) else len(shape)}


@irdl_attr_definition(init=False)
class PartitionedSharedEncodingAttr(SharedEncoding):
    """A tensor cut along one axis into pieces that are dealt out to separate buffers."""

    name = "ttg.partitioned_shared"

    num_partitions = integer("numPartitions")
    num_groups = integer("numGroups")
    partition_dim = integer("partitionDim")
    partition_layout = attribute("partitionLayout")

    @property
    def piece(self) -> SharedEncoding:
        assert isinstance(self.partition_layout, SharedEncoding)
        return self.partition_layout

    @property
    def rank(self) -> int:
        return self.piece.rank

    @property
    def cga(self) -> Bases:
        return self.piece.cga

    def piece_shape(self, shape: Sequence[int]) -> list[int]:
        pieces, cut = self.num_partitions * self.num_groups, self.partition_dim
        return [size // pieces if axis == cut else size for axis, size in enumerate(shape)]

    def verify(self) -> None:
        self.require(
            isinstance(self.partition_layout, SharedEncoding),
            "partitionLayout must be a shared encoding",
        )
        self.require(
            self.num_partitions > 1 and is_power_of_two(self.num_partitions),
            "numPartitions must be a power of two, at least 2",
        )
        self.require(is_power_of_two(self.num_groups), "numGroups must be a power of two")
        self.require(self.partition_dim < self.rank, "partitionDim must be less than the rank")

    def linear_form(self, shape: tuple[int, ...]) -> LinearLayout | NoLayout:
        axis = self.partition_dim
        piece = to_linear_layout(self.piece_shape(shape), self.piece)
        if isinstance(piece, NoLayout):
            return piece
        return (
            unit(("offset", "partition", "block"), self.rank)
            * piece
            * LinearLayout.identity(self.num_partitions, "partition", f"dim{axis}")
            * LinearLayout.identity(self.num_groups, "offset", f"dim{axis}")
        )
