"""Encodings of tensors in registers."""

from functools import cached_property
from typing import Any

from xdsl.dialects.builtin import UnregisteredAttr

from ...ir import assembly
from ...layouts import registers
from ...layouts.gf2 import is_power_of_two
from ...layouts.linear import Bases, LinearLayout, NoLayout
from ...layouts.tiling import axis_order, block_steps, clip, extent, repeat, without_axis
from .._definitions.lazy import irdl_attr_definition
from .base import DistributedEncoding, to_linear_layout
from .parameters import attribute, bases, integer, integers


@irdl_attr_definition(init=False)
class BlockedEncodingAttr(DistributedEncoding, assembly.Aliased):
    """Each thread holds a box of adjacent elements; `order` lists the axes, fastest first."""

    name = "ttg.blocked"
    ALIAS = "blocked"

    size_per_thread = integers("sizePerThread")
    threads_per_warp = integers("threadsPerWarp")
    warps_per_cta = integers("warpsPerCTA")
    order = integers("order")
    cga_layout = bases("CGALayout", ())

    @property
    def rank(self) -> int:
        return len(self.order)

    @property
    def cga(self) -> Bases:
        return self.cga_layout

    def verify(self) -> None:
        for key in ("sizePerThread", "threadsPerWarp", "warpsPerCTA"):
            counts = self.entries()[key]
            self.require_rank(key, [counts])
            self.require(all(map(is_power_of_two, counts)), f"{key} must hold powers of two")
        self.require_order(self.order)
        self.require_cga(self.cga)

    def linear_form(self, shape: tuple[int, ...]) -> LinearLayout:
        counts = self.size_per_thread, self.threads_per_warp, self.warps_per_cta
        return registers.blocked(*counts, self.order, self.cga, shape).without_broadcast("register")


@irdl_attr_definition(init=False)
class NvidiaMmaEncodingAttr(DistributedEncoding, assembly.Aliased):
    """The accumulator of `mma.sync` (version 2) or `wgmma` (version 3)."""

    name = "ttg.nvidia_mma"
    ALIAS = "mma"

    version_major = integer("versionMajor")
    version_minor = integer("versionMinor", 0)
    warps_per_cta = integers("warpsPerCTA")
    cga_layout = bases("CGALayout", ())
    instr_shape = integers("instrShape")

    @property
    def rank(self) -> int:
        return len(self.warps_per_cta)

    @property
    def cga(self) -> Bases:
        return self.cga_layout

    @property
    def instruction(self) -> tuple[int, ...]:
        """The M and N of one warp's share of an instruction."""
        return self.instr_shape[:2] if self.version_major == 3 else self.instr_shape[-2:]

    def entries(self) -> dict[str, Any]:
        return {"versionMajor": 0, "versionMinor": 0} | super().entries()

    def verify(self) -> None:
        version = self.version_major
        self.require(version in (2, 3), f"versionMajor must be 2 or 3, not {version}")
        self.require_cga(self.cga)

    def unsupported(self) -> NoLayout | None:
        """Why no instruction has this accumulator, if none has."""
        if self.rank < 2 or not all(map(is_power_of_two, self.warps_per_cta)):
            return NoLayout("warpsPerCTA must hold two or more powers of two")
        sizes = self.instruction
        if len(sizes) < 2 or not all(size >= 8 and is_power_of_two(size) for size in sizes):
            return NoLayout("the M and N of instrShape must be powers of two, at least 8")
        return None

    def linear_form(self, shape: tuple[int, ...]) -> LinearLayout | NoLayout:
        if (refusal := self.unsupported()) is not None:
            return refusal
        return registers.mma_accumulator(
            self.version_major, self.warps_per_cta, self.instruction, self.cga, shape
        )


@irdl_attr_definition(init=False)
class SliceEncodingAttr(DistributedEncoding):
    """The encoding `parent` without its axis `dim`, as a reduction leaves it."""

    name = "ttg.slice"

    dim = integer("dim")
    parent = attribute("parent")

    @property
    def rank(self) -> int:
        # Another vendor's parent is opaque here; its matrices have two axes.
        return self.parent.rank - 1 if isinstance(self.parent, DistributedEncoding) else 1

    @property
    def cga(self) -> Bases:
        parent = self.parent
        return without_axis(parent.cga, self.dim) if isinstance(parent, DistributedEncoding) else ()

    def verify(self) -> None:
        if isinstance(self.parent, UnregisteredAttr):
            return
        self.require(isinstance(self.parent, DistributedEncoding), "parent must be distributed")
        self.require(self.rank >= 1, "the parent layout must have rank 2 or more")
        self.require(
            self.dim <= self.rank,
            f"dim = {self.dim} must be less than the parent's rank, {self.rank + 1}",
        )

    def linear_form(self, shape: tuple[int, ...]) -> LinearLayout | NoLayout:
        whole = to_linear_layout((*shape[: self.dim], 1, *shape[self.dim :]), self.parent)
        if isinstance(whole, NoLayout):
            return whole
        return whole.reshape(shape).without_broadcast("register")


@irdl_attr_definition(init=False)
class DotOperandEncodingAttr(DistributedEncoding):
    """Operand A (`op_idx` 0) or B (1) of a dot whose result has the encoding `parent`."""

    name = "ttg.dot_op"

    op_idx = integer("opIdx")
    parent = attribute("parent")
    k_width = integer("kWidth", 0)

    @property
    def rank(self) -> int:
        return self.parent.rank if isinstance(self.parent, DistributedEncoding) else 2

    @property
    def k_axis(self) -> int:
        return self.rank - 1 - self.op_idx

    @property
    def cga(self) -> Bases:
        parent = self.parent.cga if isinstance(self.parent, DistributedEncoding) else ()
        k = self.k_axis
        return tuple(tuple(0 if a == k else step for a, step in enumerate(b)) for b in parent)

    def verify(self) -> None:
        parent = self.parent
        self.require(self.op_idx < 2, f"opIdx must be 0 or 1, not {self.op_idx}")
        if isinstance(parent, NvidiaMmaEncodingAttr):
            self.require(self.k_width, "kWidth is mandatory when the parent is an MMA layout")
            self.require(
                parent.version_major != 3 or self.op_idx == 0,
                "opIdx must be 0 when the parent is a Hopper MMA: only A can be in registers",
            )
        elif isinstance(parent, BlockedEncodingAttr):
            self.require(not self.k_width, "kWidth is not supported when the parent is blocked")
        else:
            self.require(
                isinstance(parent, UnregisteredAttr), "parent must be an MMA or a blocked layout"
            )

    def linear_form(self, shape: tuple[int, ...]) -> LinearLayout | NoLayout:
        parent, k = self.parent, self.k_axis
        if isinstance(parent, BlockedEncodingAttr) and self.rank >= 2:
            box = [shape[k] if a == k else size for a, size in enumerate(parent.size_per_thread)]
            counts = box, parent.threads_per_warp, parent.warps_per_cta
            return registers.blocked(*counts, parent.order, self.cga, shape, broadcast=k)
        if not isinstance(parent, NvidiaMmaEncodingAttr):
            return NoLayout(f"the operands of {parent} have no known layout")
        if (refusal := parent.unsupported()) is not None:
            return refusal
        if not is_power_of_two(self.k_width):
            return NoLayout("kWidth must be a power of two")
        operand = self.op_idx, self.k_width, parent.instruction[0]
        return registers.mma_operand(
            parent.version_major, parent.warps_per_cta, *operand, self.cga, shape
        )


class LinearDistributedEncoding(DistributedEncoding):
    """A register layout given by its bases."""

    register = bases("register")
    lane = bases("lane")
    warp = bases("warp")
    block = bases("block")

    @property
    def rank(self) -> int:
        return next((len(images[0]) for images in self.data if images), 0)

    @cached_property
    def layout(self) -> LinearLayout:
        shape = extent((image for images in self.data for image in images), self.rank)
        return LinearLayout(dict(zip(registers.IN_DIMS, self.data, strict=True)), shape)

    @property
    def cga(self) -> Bases:
        return block_steps(self.layout)

    def verify(self) -> None:
        self.require(self.rank, "an empty layout has no rank")
        for images in self.data:
            self.require_rank("the basis", images)

    def linear_form(self, shape: tuple[int, ...]) -> LinearLayout:
        grown = repeat(self.layout, "register", shape, axis_order(self.register, self.rank))
        clipped = clip(grown, shape)
        pairs = zip(grown.bases["register"], clipped.bases["register"], strict=True)
        return clipped.with_bases(register=[new for old, new in pairs if any(new) or not any(old)])


@irdl_attr_definition(init=False)
class LinearEncodingAttr(LinearDistributedEncoding, assembly.Aliased):
    """Bases that are zero or move one bit each."""

    name = "ttg.linear"
    ALIAS = "linear"

    def verify(self) -> None:
        super().verify()
        self.require(
            self.layout.is_permutation(),
            "without its broadcast (zero) bases, the layout must be a permutation matrix",
        )


@irdl_attr_definition(init=False)
class GenericLinearEncodingAttr(LinearDistributedEncoding, assembly.Aliased):
    """Bases that cover the tensor; those of warps may be swizzled."""

    name = "ttg.generic_linear"
    ALIAS = "generic_linear"

    def verify(self) -> None:
        super().verify()
        self.require(self.layout.is_surjective(), "the layout must be surjective")
        for image in (*self.register, *self.lane, *self.block):
            self.require(
                sum(map(bool, image)) <= 1,
                "register, lane and block bases must move in at most one dimension",
            )
