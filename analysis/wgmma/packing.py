"""How values divide into registers, and the ops that only rearrange those."""

from collections.abc import Callable, Sequence
from itertools import chain

from xdsl.dialects.builtin import FixedBitwidthType, UnrealizedConversionCastOp, VectorType
from xdsl.ir import Attribute, Operation, SSAValue

from ...dialects import llvm, vector
from ...ir.interfaces import Repacking, Undefined
from ...ir.structure import is_constant
from ...ir.types import element_of, is_vector, shape_of
from .steps import Registers

# No thread has this many registers, so a larger value is no accumulator and counts as one.
_MOST_REGISTERS = 1024
_REGISTER_BYTES = 4
_FREE = (Repacking, Undefined, llvm.ZeroOp)


class Packing:
    def __init__(self) -> None:
        self._starts: dict[int, tuple[Attribute, list[int]]] = {}

    def count(self, of_type: Attribute) -> int:
        return self._member_starts(of_type)[-1]

    def _member_starts(self, of_type: Attribute) -> list[int]:
        """The first register of each member, then the total. Just `[1]` for what is not divided."""
        # Hashing a struct of 128 fields costs more than all else that is done for an op.
        if (known := self._starts.get(id(of_type))) is None:
            starts = [0]
            for member in _members(of_type):
                starts.append(starts[-1] + self.count(member))
            known = of_type, starts if 0 < starts[-1] <= _MOST_REGISTERS else [1]
            self._starts[id(of_type)] = known
        return known[1]

    def _part(self, of_type: Attribute, position: Sequence[int | None]) -> slice | None:
        first = 0
        for index in position:
            starts = self._member_starts(of_type)
            if index is None or not 0 <= index < len(starts) - 1:
                return None
            first, of_type = first + starts[index], _members(of_type)[index]
        return slice(first, first + self.count(of_type))

    def rearranged(self, op: Operation, read: Callable[[SSAValue], Registers]) -> Registers | None:
        """The registers of all results of `op`, if it only picks them from its operands."""
        match op:
            case llvm.ExtractValueOp():
                whole, new, position = op.container, None, op.position.get_values()
            case llvm.InsertValueOp():
                whole, new, position = op.container, op.value, op.position.get_values()
            case llvm.ExtractElementOp():
                whole, new, position = op.vector, None, [llvm.constant_int(op.position)]
            case llvm.InsertElementOp():
                whole, new, position = op.vector, op.value, [llvm.constant_int(op.position)]
            case vector.ExtractOp():
                whole, new, position = op.operands[0], None, op.static_position.get_values()
            case vector.InsertOp():
                whole, new, position = (
                    op.operands[1],
                    op.operands[0],
                    op.static_position.get_values(),
                )
            case UnrealizedConversionCastOp() | vector.FromElementsOp() | vector.ToElementsOp():
                registers = tuple(chain.from_iterable(map(read, op.operands)))
                return (
                    registers if len(registers) == sum(map(self.count, op.result_types)) else None
                )
            case _:
                return None
        if (part := self._part(whole.type, position)) is None:
            return None
        registers = read(whole)
        if new is None:
            return registers[part]
        return registers[: part.start] + read(new) + registers[part.stop :]


def register_fields(of_type: Attribute) -> list[tuple[int, ...]] | None:
    """Where `llvm.extractvalue` finds each register, if the type is all 32-bit registers."""
    members = _members(of_type)
    if not isinstance(of_type, llvm.StructType | llvm.ArrayType):
        is_number = not members and not isinstance(of_type, llvm.PointerType)
        return [()] if is_number and llvm.size_of(of_type) == _REGISTER_BYTES else None
    found: list[tuple[int, ...]] = []
    for index, member in enumerate(members):
        if (inner := register_fields(member)) is None or len(found) > _MOST_REGISTERS:
            return None
        found += [(index, *position) for position in inner]
    return found or None


def is_free(op: Operation) -> bool:
    """Whether `op` becomes no instruction where it stands, and so may stand anywhere."""
    return isinstance(op, _FREE) or is_constant(op)


def _members(of_type: Attribute) -> Sequence[Attribute]:
    if isinstance(of_type, llvm.StructType):
        return of_type.fields
    if isinstance(of_type, llvm.ArrayType):
        length, member = of_type.data
    elif is_vector(of_type) and (shape := shape_of(of_type)):
        length, element = shape[0], element_of(of_type)
        if len(shape) > 1:
            member = VectorType(element, shape[1:])
        elif isinstance(element, FixedBitwidthType) and element.bitwidth >= 32:
            member = element
        else:
            return ()
    else:
        return ()
    return [member] * length if length <= _MOST_REGISTERS else ()
