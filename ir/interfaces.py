"""What an op is. An op class derives from these, and analyses ask `isinstance`.

A view and a call need none: they are the effects `View` and `Call`.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from enum import Enum, auto
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from xdsl.dialects.builtin import StringAttr, UnitAttr
from xdsl.ir import Attribute, Operation, Region, SSAValue

# At run time they are plain classes, since `isinstance` is several times slower on xDSL's.
# Fields are declared to the type checker alone, since IRDL would take them for an op's own.
Interface = Operation if TYPE_CHECKING else object


class Function(Interface):
    """Its region runs when it is called or launched, not where it stands."""

    IS_TRITON: ClassVar[bool] = False
    """Then all threads agree on its scalars, and its memory is allocated by Triton."""

    @property
    def symbol(self) -> str | None:
        name = self.get_attr_or_prop("sym_name")
        return name.data if isinstance(name, StringAttr) else None

    @property
    def is_private(self) -> bool:
        return self.get_attr_or_prop("sym_visibility") == StringAttr("private")

    @property
    def is_kernel(self) -> bool:
        """Whether it is launched, so that nothing runs before or after it."""
        return False

    @property
    def block_size(self) -> tuple[int, ...] | None:
        return None


class Launch(Interface):
    """Starts a kernel: its own region, if it is a `Function` too."""

    @property
    def block_size(self) -> tuple[int, ...] | None:
        raise NotImplementedError

    @property
    def block_size_arguments(self) -> Sequence[SSAValue]:
        return ()


class Edge(NamedTuple):
    """The op `by` hands `sources` to `targets`, which are block arguments or results."""

    by: Operation
    sources: Sequence[SSAValue]
    targets: Sequence[SSAValue]


def exits(region: Region) -> list[Operation]:
    """The terminators that leave `region`."""
    last = (block.last_op for block in region.blocks)
    return [op for op in last if op is not None and not op.successors]


class ControlFlow(Interface):
    def edges(self) -> Iterator[Edge]:
        """Every way in which it passes values on."""
        raise NotImplementedError


class Branch(ControlFlow):
    """A terminator with successors. Its first operand picks one, if there are several."""

    @property
    def case_numbers(self) -> Sequence[int] | None:
        """What picks each successor after the default. None: the first if true, else the second."""
        return None

    def successor_operands(self, index: int) -> Sequence[SSAValue]:
        raise NotImplementedError

    def edges(self) -> Iterator[Edge]:
        for index, block in enumerate(self.successors):
            yield Edge(self, self.successor_operands(index), block.args)


class Choice(ControlFlow):
    """Runs one of its regions at most once. Its results are what that region yields."""

    @property
    def selector(self) -> SSAValue | None:
        """The value that alone picks the region."""
        return None

    @property
    def case_numbers(self) -> Sequence[int] | None:
        """As for a `Branch`."""
        return None

    def edges(self) -> Iterator[Edge]:
        for region in self.regions:
            yield from (Edge(end, end.operands, self.results) for end in exits(region))


class Loop(ControlFlow):
    """Repeats its regions. By default it has one, whose first argument counts the trips."""

    def edges(self) -> Iterator[Edge]:
        (body,) = self.regions
        first = self.operands[len(self.operands) - len(self.results) :]
        for targets in (body.blocks[0].args[1:], self.results):
            yield Edge(self, first, targets)
            yield from (Edge(end, end.operands, targets) for end in exits(body))


class CountedLoop(Loop):
    """Runs `body` for `lb`, `lb + step`, ... while that is below `ub`."""

    if TYPE_CHECKING:
        lb: SSAValue
        ub: SSAValue
        step: SSAValue
        body: Region
        unsigned_cmp: UnitAttr | None

    @property
    def counter(self) -> SSAValue:
        return self.body.block.args[0]

    def carried(self) -> list["Carried"]:
        body = self.body.block
        rows = self.operands[3:], body.args[1:], exits(self.body)[0].operands, self.results
        return list(map(Carried, *rows))


class Carried(NamedTuple):
    """A loop-carried value: before the loop, in a trip, for the next trip, and after the loop."""

    initial: SSAValue
    argument: SSAValue
    yielded: SSAValue
    result: SSAValue


class WhileLoop(Loop):
    """Runs its first region, which ends in a condition and the values to go on or leave with."""

    @property
    def condition(self) -> Operation:
        return exits(self.regions[0])[0]

    def edges(self) -> Iterator[Edge]:
        before, after = self.regions
        yield Edge(self, self.operands, before.block.args)
        yield from (Edge(end, end.operands, before.block.args) for end in exits(after))
        for targets in (after.block.args, self.results):
            yield Edge(self.condition, self.condition.operands[1:], targets)


class Elementwise(Interface):
    """Each element of a result depends only on the same element of each operand."""


class Select(Interface):
    """Its second operand where the first is true, and else its third."""


class Reduction(Interface):
    """Combines the elements of its operands along an axis, with its region."""


class Mma(Interface):
    """Multiplies its first two operands as matrices, and adds the product to an accumulator."""


class Predicable(Interface):
    """An access that leaves out the elements for which its optional `mask` is false."""

    if TYPE_CHECKING:
        mask: SSAValue | None

    @property
    def mask_type(self) -> Attribute | None:
        """None if this one can have no mask."""
        raise NotImplementedError

    def set_mask(self, mask: SSAValue) -> None:
        raise NotImplementedError


class TensorView(Interface):
    """Once tensors are buffers, its result is the buffer of its first operand, or a part of it."""


class Repacking(Interface):
    """Takes registers out of an aggregate or puts them in, which only renames them."""


class AddressOf(Interface):
    """Its result holds the address of its first operand, as a number or in a descriptor."""


class SymbolUser(Interface):
    """Names a symbol, such as a function, which the verifier looks up."""

    def verify_symbol_uses(self, symbols: Mapping[str, Operation]) -> None:
        """`symbols` are those of the nearest symbol table."""
        raise NotImplementedError


class Undefined(Interface):
    """Its result may be anything."""


class Assumption(Interface):
    """Promises that its first operand is true."""


class ValueBarrier(Interface):
    """Synchronises the workers through its values, although it declares no effect."""


class Masking(Interface):
    """The op in its region computes only some elements."""


class PlaceDependent(Interface):
    """Its result depends on the op around it."""


class Arithmetic(Enum):
    ADD = auto()
    SUBTRACT = auto()
    MULTIPLY = auto()
    SHIFT_LEFT = auto()
    DIVIDE = auto()
    SIGNED_REMAINDER = auto()
    UNSIGNED_REMAINDER = auto()
    AND = auto()
    XOR = auto()
    SIGNED_CAST = auto()
    UNSIGNED_CAST = auto()


class IntegerFunction(Interface):
    """Computes integers from integers, each signed but for an `i1`, which is 0 or 1."""

    ARITHMETIC: ClassVar[Arithmetic | None] = None
    if TYPE_CHECKING:
        evaluate: Callable[..., int | None]
        """The only result. None if it is undefined."""

    def evaluate_all(self, *operands: int) -> Sequence[int] | None:
        return None if (result := self.evaluate(*operands)) is None else (result,)


class IntegerComparison(IntegerFunction):
    @property
    def mnemonic(self) -> str:
        """As MLIR spells it: `eq`, `slt`, `uge`, ..."""
        raise NotImplementedError


class Quantity(Enum):
    PROGRAM_ID = auto()
    GRID_SIZE = auto()
    BLOCK_SIZE = auto()
    WARP_SIZE = auto()
    WARP_COUNT = auto()


class LaunchQuery(Interface):
    """Reads an id or a size of the launch."""

    QUANTITY: ClassVar[Quantity | None] = None
    """None for one that no analysis knows."""

    @property
    def grid_axis(self) -> int:
        return 0
