"""Checks xDSL's rules and each op's own, and that definitions dominate their uses.

It walks the IR itself because xDSL's `verify` has no dominance check, is quadratic in the number
of blocks, and prints the whole module into each error.
"""

from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from operator import methodcaller
from typing import NamedTuple, NoReturn

from xdsl.dialects.builtin import ModuleOp, StringAttr, UnregisteredOp
from xdsl.ir import Attribute, Block, ErasedSSAValue, Operation, OpResult, Region, SSAValue
from xdsl.irdl import IRDLOperation, traits_def
from xdsl.parser import ForwardDeclaredValue
from xdsl.traits import IsolatedFromAbove, IsTerminator, NoTerminator, SymbolTable
from xdsl.utils.exceptions import VerifyException

from ..dialects._definitions.lazy import own_verifier
from ..ir.cfg import ControlFlowGraph
from ..ir.interfaces import SymbolUser
from ..ir.structure import name_of
from .diagnostics import DiagnosticError, Notes, about
from .faults import explain
from .signature import signature_of
from .source import surroundings_of

_Check = Callable[[Operation], None]


class _Rules(NamedTuple):
    constraints: _Check | None
    """On types and attributes alone, so that one op can answer for all with its signature."""
    others: tuple[_Check, ...]


def _rules_of(op_class: type[Operation]) -> _Rules:
    own = Operation.verify_ if op_class is ModuleOp else own_verifier(op_class)
    if own is None or not issubclass(op_class, IRDLOperation):
        return _Rules(None, (methodcaller("verify_"),))
    definition = op_class.get_irdl_definition()
    # Traits are a set: sorted, the first error is the same in every run.
    traits = sorted(definition.traits, key=lambda trait: type(trait).__name__)
    checks = [trait.verify for trait in traits if type(trait) is not IsolatedFromAbove]
    return _Rules(replace(definition, traits=traits_def()).verify, (*checks, own))


def verify(root: Operation) -> None:
    """Raises DiagnosticError at the first op that is wrong."""
    _Verifier(root).verify(root)


def _fail(
    op: Operation, problem: str, notes: Notes = (), cause: Exception | None = None
) -> NoReturn:
    raise DiagnosticError(about(op, "error", f"'{name_of(op)}' op {problem}", notes)) from cause


class _Verifier:
    def __init__(self, root: Operation) -> None:
        self._root = root
        self._rules: dict[type[Operation], _Rules] = {}
        self._symbols: dict[Operation, dict[str, Operation]] = {}
        self._satisfied: set[Hashable] = set()
        self._types: dict[Attribute, int] = {}
        self._equals: dict[int, int] = {}
        self._visible: set[SSAValue] = set()

    def verify(self, op: Operation) -> None:
        operands = op._operands  # pyright: ignore[reportPrivateUsage]
        if not self._visible.issuperset(operands):
            self._check_operands(op)
        if op._successors:  # pyright: ignore[reportPrivateUsage]
            _check_successors(op)
        rules = self._rules.get(type(op)) or self._rules.setdefault(type(op), _rules_of(type(op)))
        if op.regions:
            self._run(op, filter(None, [rules.constraints]))
            self._verify_regions(op)
        elif rules.constraints is not None:
            signature = signature_of(op), len(op._successors)  # pyright: ignore[reportPrivateUsage]
            if signature not in self._satisfied:
                # Equal types are different objects where they are spelled with different aliases.
                by_value = signature_of(op, self._first_equal), signature[1]
                if by_value not in self._satisfied:
                    self._run(op, [rules.constraints])
                self._satisfied |= {signature, by_value}
        self._run(op, rules.others)
        if isinstance(op, SymbolUser) and not self._is_lone_dispatch:
            self._run(op, [lambda _: op.verify_symbol_uses(self._symbols_around(op))])

    @cached_property
    def _is_lone_dispatch(self) -> bool:
        """IREE's log prints a function with no module, and so without the symbols that it uses."""
        surroundings = surroundings_of(self._root)
        if surroundings is None or not surroundings.implicit_module:
            return False
        functions = [op for region in self._root.regions for op in region.ops]
        names = (name_of(op) for function in functions for op in function.walk())
        return len(functions) == 1 and any(name.startswith(("hal.", "rocdl.")) for name in names)

    def _first_equal(self, type: Attribute) -> int:
        """Its `id`."""
        if id(type) not in self._equals:
            self._equals[id(type)] = id(type)
            with suppress(TypeError):  # A plug-in's may have no hash.
                self._equals[id(type)] = self._types.setdefault(type, id(type))
        return self._equals[id(type)]

    def _symbols_around(self, op: Operation) -> dict[str, Operation]:
        """The nearest symbol table, built once: xDSL searches it anew for each use."""
        table = op.parent_op()
        while table is not None and not table.has_trait(SymbolTable, value_if_unregistered=False):
            table = table.parent_op()
        if table is None:
            return {}
        if table not in self._symbols:
            members = (member for block in table.regions[0].blocks for member in block.ops)
            named = ((member.get_attr_or_prop("sym_name"), member) for member in members)
            self._symbols[table] = {n.data: op for n, op in named if isinstance(n, StringAttr)}
        return self._symbols[table]

    def _run(self, op: Operation, checks: Iterable[_Check]) -> None:
        try:
            for check in checks:
                check(op)
        except DiagnosticError:
            raise
        except Exception as error:
            _fail(op, explain(error), cause=None if isinstance(error, VerifyException) else error)

    def _check_operands(self, op: Operation) -> None:
        for index, operand in enumerate(op.operands):
            if operand in self._visible:
                continue
            if isinstance(operand, ForwardDeclaredValue):  # It is defined in the op's own region.
                _fail(op, f"operand #{index} does not dominate this use")
            owner = operand.owner
            if isinstance(operand, ErasedSSAValue) or not self._root.is_ancestor(owner):
                if self._root.parent is not None and not isinstance(operand, ErasedSSAValue):
                    continue
                _fail(op, f"operand #{index} has been erased, or was never inserted")
            definer = operand.op if isinstance(operand, OpResult) else owner.parent_op()
            notes = [] if definer is None else [(definer, "operand defined here")]
            outer = op.parent_op()
            while outer is not None and (outer is owner or not outer.is_ancestor(owner)):
                if outer.has_trait(IsolatedFromAbove, value_if_unregistered=False):
                    _fail(op, f"uses a value defined outside the isolated '{outer.name}'", notes)
                outer = outer.parent_op()
            _fail(op, f"operand #{index} does not dominate this use", notes)

    def _verify_regions(self, op: Operation) -> None:
        outer = self._visible
        if op.has_trait(IsolatedFromAbove, value_if_unregistered=False):
            self._visible = set()
        for region in op.regions:
            blocks = list(region.blocks)
            for block in blocks:
                if problem := _bad_ending(op, block, may_fall_off=len(blocks) == 1):
                    self._fail_in_own_words(op)
                    self._fail_in_own_words(problem[0])
                    _fail(*problem)
            if blocks and blocks[0].first_use is not None:
                _fail(op, "has a branch to the entry block of its region")
            if isinstance(op, UnregisteredOp):
                self._verify_unordered(blocks, blocks, is_graph=True)
            elif len(blocks) == 1:
                self._verify_block(blocks[0])
                self._visible.difference_update(_values_of(blocks[0]))
            elif blocks:
                self._verify_control_flow(region, blocks)
        self._visible = outer

    def _fail_in_own_words(self, op: Operation) -> None:
        """An op's own complaint says more than one about terminators, unless it is a crash."""
        try:
            self._run(op, _rules_of(type(op)).others)
        except DiagnosticError as error:
            if error.__cause__ is None:
                raise

    def _verify_block(self, block: Block) -> None:
        visible = self._visible
        visible.update(block.args)
        op = block.first_op
        while op is not None:
            self.verify(op)
            visible.update(op.results)
            op = op.next_op

    def _verify_control_flow(self, region: Region, blocks: list[Block]) -> None:
        children = ControlFlowGraph(region).dominator_tree()
        pending = [(blocks[0], True)]
        while pending:
            block, is_entering = pending.pop()
            if is_entering:
                self._verify_block(block)
                pending.append((block, False))
                pending += ((child, True) for child in reversed(children[block]))
            else:
                self._visible.difference_update(_values_of(block))
        if unreachable := [block for block in blocks if block not in children]:
            self._verify_unordered(unreachable, blocks, is_graph=False)

    def _verify_unordered(self, blocks: list[Block], among: list[Block], is_graph: bool) -> None:
        """`blocks` may use any value of the others, and in a graph also their own later ones."""
        values = [value for block in among for value in _values_of(block)]
        self._visible.update(values)
        for block in blocks:
            if not is_graph:
                self._visible.difference_update(_values_of(block))
            self._verify_block(block)
        self._visible.difference_update(values)


def _values_of(block: Block) -> list[SSAValue]:
    values: list[SSAValue] = list(block.args)
    op = block.first_op
    while op is not None:
        values += op.results
        op = op.next_op
    return values


def _check_successors(op: Operation) -> None:
    if op.next_op is not None:
        _fail(op, "has successors, so it must be the last op of its block")
    if any(successor.parent is not op.parent_region() for successor in op.successors):
        _fail(op, "branches to a block of another region")


def _bad_ending(op: Operation, block: Block, *, may_fall_off: bool) -> tuple[Operation, str] | None:
    if may_fall_off and op.has_trait(NoTerminator):
        return None
    if block.last_op is None:
        return op, "has an empty block: expected at least a terminator"
    if not block.last_op.has_trait(IsTerminator):
        return block.last_op, "ends its block but is not a terminator"
    return None
