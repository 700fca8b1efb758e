"""A copy of a module under edit, and what every kind of edit needs of it."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from enum import Enum, auto
from functools import cached_property
from typing import Any, cast

from xdsl.dialects.builtin import (
    ArrayAttr,
    DenseArrayBase,
    DictionaryAttr,
    FunctionType,
    ModuleOp,
    SymbolRefAttr,
)
from xdsl.ir import Attribute, Block, BlockArgument, Operation, OpResult, SSAValue, SSAValues
from xdsl.rewriter import InsertPoint
from xdsl.traits import IsolatedFromAbove, IsTerminator

from ...dialects import ub
from ...ir import types
from ...ir.interfaces import Function
from ...ir.structure import is_constant
from ...syntax.source import clone_as_read, origin_of
from ..builder import Builder
from ..editing import erase_unused
from ..queries import is_pure, used_values
from .counters import Counters, counters_in

Edit = Callable[[], object]
"""Several are made in one draft, the last first, so each must expect that its op is gone."""
Slot = tuple[Operation, int]
"""The place of an operand."""


class Filler(Enum):
    """What stands in for a value. A token, or anything else with no shape, becomes poison."""

    ZERO = auto()
    ONE = auto()
    """With these two, a pointer or a buffer has no stand-in."""
    ARGUMENT = auto()
    """A new argument of the function, or poison where there can be none."""


def is_terminator(op: Operation) -> bool:
    if op.next_op is not None:
        return False
    return bool(op.successors) or op.has_trait(IsTerminator, value_if_unregistered=False)


def signature_of(op: Operation | None) -> FunctionType | None:
    signature = op.properties.get("function_type") if isinstance(op, Function) else None
    return signature if isinstance(signature, FunctionType) else None


def _is_unused(op: Operation) -> bool:
    return all(result.first_use is None for result in op.results)


def _scope_of(op: Operation) -> Block:
    """The entry block of the outermost region whose values `op` sees."""
    while (outer := op.parent_op()) is not None and outer.parent is not None:
        if outer.has_trait(IsolatedFromAbove) or isinstance(outer, Function):
            break
        op = outer
    region = op.parent_region()
    assert region is not None
    return region.blocks[0]


def _edit_list(op: Operation, name: str, edit: Callable[[list[Any]], object]) -> None:
    if isinstance(array := op.properties.get(name), ArrayAttr):
        edit(entries := list(cast(ArrayAttr[Attribute], array).data))
        op.properties[name] = ArrayAttr(entries)


class Draft:
    def __init__(self, module: ModuleOp, pinned: Collection[int], has_locations: bool) -> None:
        """`pinned` has the offsets in the input of the ops that must stay."""
        self.module = clone_as_read(module)
        self.has_locations = has_locations
        self.ops = list(self.module.walk())[1:]
        self._kept: set[Operation] = set()
        for op in self.ops:
            if (origin := origin_of(op)) is not None and origin.offset in pinned:
                outer: Operation | None = op
                while outer is not None:
                    self._kept.add(outer)
                    outer = outer.parent_op()
        self._dead_already = set(filter(_is_unused, self.ops))
        self._constants: dict[tuple[Block, Attribute, int | None], SSAValue] = {}
        self._dropped: dict[Operation, set[int]] = defaultdict(set)

    def holds(self, op: Operation | Block) -> bool:
        return self.module.is_ancestor(op)

    def must_keep(self, op: Operation) -> bool:
        """Whether it is pinned, or has such an op inside."""
        return op in self._kept

    @cached_property
    def counters(self) -> Counters:
        return counters_in(self.ops)

    @cached_property
    def _references(self) -> dict[str, list[Operation]]:
        found: dict[str, list[Operation]] = defaultdict(list)
        for op in self.ops:
            for entry in (*op.properties.values(), *op.attributes.values()):
                if isinstance(entry, SymbolRefAttr):
                    for name in (entry.root_reference, *entry.nested_references):
                        found[name.data].append(op)
        return found

    def referrers(self, op: Operation) -> list[Operation]:
        """The ops that call, launch or otherwise name the symbol `op`."""
        name: Any = op.get_attr_or_prop("sym_name")
        found = self._references.get(getattr(name, "data", ""), ()) if name is not None else ()
        return [other for other in found if self.holds(other)]

    def is_needed(self, value: SSAValue) -> bool:
        return any(use.index not in self._dropped.get(use.operation, ()) for use in value.uses)

    def stand_in(self, type_: Attribute, user: Operation, filler: Filler) -> SSAValue | None:
        """A value of that type which `user` can see."""
        scope = _scope_of(user)
        element = types.element_of(type_)
        is_number = types.is_float(element) or types.is_integer_or_index(element)
        is_opaque = not (
            is_number or types.is_shaped(type_) or isinstance(type_, types.AddressType)
        )
        if is_opaque:
            return self._constant(scope, type_, None)
        if filler is Filler.ARGUMENT:
            return self._argument(scope, type_) or self._constant(scope, type_, None)
        with suppress(ValueError):
            return self._constant(scope, type_, int(filler is Filler.ONE))
        return None

    def _constant(self, scope: Block, type_: Attribute, number: int | None) -> SSAValue:
        known = self._constants.get(key := (scope, type_, number))
        if known is not None and self.holds(known.owner):
            return known
        builder = Builder(InsertPoint.at_start(scope))
        made = (
            builder.emit(ub.PoisonOp(type_)) if number is None else builder.constant(number, type_)
        )
        self._constants[key] = made
        return made

    def _argument(self, scope: Block, type_: Attribute) -> SSAValue | None:
        function = scope.parent_op()
        if function is None or not (old := signature_of(function)) or self.referrers(function):
            return None
        inputs = (*old.inputs, type_)
        function.properties["function_type"] = FunctionType.from_lists(inputs, old.outputs.data)
        _edit_list(function, "arg_attrs", lambda entries: entries.append(DictionaryAttr({})))
        return scope.insert_arg(type_, len(old.inputs))

    def replace(self, op: Operation, given: Iterable[SSAValue | None], filler: Filler) -> bool:
        """Erases `op`, for the `given` values or else stand-ins, unless some result has neither."""
        pairs = [pair for pair in zip(op.results, given, strict=True) if pair[0].first_use]
        found = [new or self.stand_in(old.type, op, filler) for old, new in pairs]
        if None in found or any(new and new.owner is op for new in found):
            return False
        for (old, _), new in zip(pairs, found, strict=True):
            substitute(old, cast(SSAValue, new))
        op.detach()
        op.erase(safe_erase=False)
        return True

    def drop_operand(self, slot: Slot) -> None:
        """It goes in `finish`, so that other slots stay where they are."""
        self._dropped[slot[0]].add(slot[1])

    def drop_definition(self, value: SSAValue) -> None:
        """Takes a result from its op, or an argument from its block. Only dropped slots use it."""
        if isinstance(value, OpResult):
            op = value.op
            _shrink_segments(op, "resultSegmentSizes", value.index, len(op.results))
            op.results = SSAValues(tuple(other for other in op.results if other is not value))
            for index, result in enumerate(op.results):
                result.index = index
            return
        assert isinstance(value, BlockArgument)
        block, function = value.block, value.block.parent_op()
        if function and (old := signature_of(function)) and block.prev_block is None:
            inputs = [type_ for index, type_ in enumerate(old.inputs) if index != value.index]
            function.properties["function_type"] = FunctionType.from_lists(inputs, old.outputs.data)
            _edit_list(function, "arg_attrs", lambda entries: entries.pop(value.index))
        block.erase_arg(value, safe_erase=False)

    def finish(self) -> None:
        for op, indices in self._dropped.items():
            if self.holds(op):
                _drop_operands(op, indices)
        self._merge_constants()
        erase_unused(set(filter(is_constant, self.module.walk())).difference(self.ops))

    def sweep(self) -> None:
        """Erases the pure ops whose last user has gone. Only ops that verify know their effects."""
        pending = list(self.module.walk())[1:]
        while pending:
            op = pending.pop()
            if not (op.results and _is_unused(op)) or op in self._dead_already:
                continue
            if self.holds(op) and not self.must_keep(op) and is_pure(op):
                pending += (value.op for value in used_values(op) if isinstance(value, OpResult))
                self.replace(op, op.results, Filler.ZERO)

    def _merge_constants(self) -> None:
        for (scope, _, _), made in self._constants.items():
            new = cast(Operation, made.owner)
            for op in list(scope.ops) if self.holds(new) else ():
                is_twin = (
                    type(op) is type(new) and op is not new and op.properties == new.properties
                )
                if is_twin and op.result_types == new.result_types and not self.must_keep(op):
                    # The old one has its name, and takes the place of the new.
                    op.detach()
                    scope.insert_op_before(op, new)
                    substitute(made, op.results[0])
                    break


def substitute(old: SSAValue, new: SSAValue) -> None:
    """Unlike xDSL's own, it does not hand the name on."""
    for use in tuple(old.uses):
        use.operation.operands[use.index] = new


def _shrink_segments(op: Operation, name: str, index: int, total: int) -> None:
    """The segments cover the last of `total` values, of which the one at `index` goes."""
    for entries in (op.properties, op.attributes):
        if isinstance(array := entries.get(name), DenseArrayBase):
            array = cast(Any, array)
            sizes = list(array.get_values())
            start = total - sum(sizes)
            for position, size in enumerate(sizes):
                sizes[position] -= start <= index < start + size
                start += size
            entries[name] = DenseArrayBase.from_list(array.elt_type, sizes)


def _drop_operands(op: Operation, indices: set[int]) -> None:
    names = [name for name in {*op.properties, *op.attributes} if "operandsegment" in _plain(name)]
    operands, function = list(op.operands), op.parent_op()
    for index in sorted(indices, reverse=True):
        for name in names:
            _shrink_segments(op, name, index, len(operands))
        del operands[index]
    is_return = is_terminator(op) and not op.successors
    if is_return and function and (old := signature_of(function)):
        outputs = [value.type for value in operands]
        function.properties["function_type"] = FunctionType.from_lists(old.inputs.data, outputs)
        function.properties.pop("res_attrs", None)
    op.operands = operands


def _plain(name: str) -> str:
    return name.lower().replace("_", "")
