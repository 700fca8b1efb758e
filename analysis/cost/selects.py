"""Which products a select keeps LLVM and `ptxas` from fusing into a sum.

In `where(m, a*b, -inf) - c` it is `a*b`. But LLVM first moves a select with a constant side past
arithmetic on constants, and past that on other selects with its mask. So in
`where(m, a, -inf) * 1.44 - c` it is the product *after* the select, and in
`where(m, a*b, 0) + 1` there is none.
"""

import math
from collections.abc import Callable, Iterator

from xdsl.ir import Operation, OpResult, SSAValue, Use

from ...dialects import arith, scf, tt
from ...dialects import math as functions
from ...dialects.arith.constant import constant_number
from ...ir.dataflow import alternatives
from ...ir.interfaces import Select
from ...ir.refusal import demand
from ...ir.structure import is_constant, is_elementwise, users
from ...ir.types import element_of, is_float
from ..scalars.masks import SPREADING

REARRANGING = (*SPREADING, arith.NegfOp)
"""LLVM sees through them."""
_Sum = arith.AddfOp | arith.SubfOp
_Arithmetic = _Sum | arith.MulfOp
_Cast = arith.ExtFOp | arith.TruncFOp
_Shuffle = tt.JoinOp | tt.SplitOp | tt.CatOp | tt.BitcastOp | arith.BitcastOp
"""LLVM sees through them too, but a rounded copy is not made through them."""
_IsFixed = Callable[[SSAValue], bool]
"""Whether a value is the same in each trip."""


def path_to(value: SSAValue) -> list[Operation]:
    """From the op that computes `value`, through those that only rearrange it."""
    path = list[Operation]()
    while isinstance(value, OpResult):
        path.insert(0, value.op)
        if not isinstance(value.op, REARRANGING):
            return path
        value = value.op.operands[0]
    return []


def computed_by(value: SSAValue) -> Operation | None:
    """The first op of `path_to`."""
    return next(iter(path_to(value)), None)


def products_behind(select: Operation, side: int, is_fixed: _IsFixed) -> list[list[Use]]:
    """For each, the uses that could take it in once `select` is replaced by that operand.

    Raises Refusal where LLVM's choices cannot be foreseen.
    """
    end, chosen = select.results[0], select.operands[side]
    if not is_float(element_of(end.type)):
        demand(not _reaches_floats(end), "LLVM may fold the floats that are made from it", select)
        return []
    _require_no_choice(end, chosen)
    moves, number = _has_moved(end, select.operands[0]), constant_number(chosen)
    while moves and (user := _sole_user(end)) and _has_moved(user, select.operands[0]):
        end = user
        is_same = number is None or isinstance(end.owner, _Cast)
        demand(is_same, "LLVM may fold the arithmetic after it away", select)
    later = list(_rearranged(end, through_selects=number is not None))
    # It may pass a view, and a select before it may move once this one is gone.
    is_nested = isinstance(computed_by(chosen), Select)
    passed = later[1:] if moves else later if is_nested else []
    for op in (user for value in passed for user in users(value)):
        is_unsure = isinstance(op, _Arithmetic) and any(is_constant(v.owner) for v in op.operands)
        demand(not is_unsure, "LLVM may move a select past this arithmetic", op)
    if is_fixed(chosen):
        _require_no_folding(later, is_fixed, is_number=number is not None)
    if number is None:
        groups = [[Use(select, side)] if end is select.results[0] else list(end.uses)]
    else:  # An op that the constant makes vanish lays bare its other operand.
        uses = (use for value in later for use in value.uses if _vanishes(use, number))
        groups = [[Use(use.operation, 1 - use.index)] for use in uses]
        later = [each for (use,) in groups for each in _rearranged(use.operation.results[0])]
    groups = [uses for uses in groups if uses]
    # LLVM drops a select for the elements whose mask it knows, as with `arange(0, 128) < 96`.
    for uses in groups:
        inner = computed_by(uses[0].operation.operands[uses[0].index])
        if isinstance(inner, Select) and [Use(inner, 1)] not in groups:
            is_own = inner.results[0].has_one_use() or not _hidden_products(inner.results[0])
            demand(is_own, "another select hides a product from several ops", inner)
            groups += ([Use(inner, index)] for index in (1, 2))
    return [uses for uses in groups if _is_product(uses[0], later)]


def crossing_product(loop: scf.ForOp) -> Operation | None:
    """One that a sum could take in once a loop of a trip or two is no loop any more."""
    sums = (op for op in loop.walk() if isinstance(op, _Sum))
    added = (value for op in sums for value in op.operands)
    carried = (value for each in loop.carried() for value in (each.initial, each.yielded))
    outer = (op for value in added for op in _hidden_products(value) if not loop.is_ancestor(op))
    return next((op for value in carried for op in _hidden_products(value)), next(outer, None))


def may_hide_once_pipelined(load: tt.LoadOp) -> bool:
    """Triton's pipeliner puts a select behind a load whose `other` is not 0, which LLVM moves."""
    if load.other is None or not constant_number(load.other):
        return False
    end = _sole_user(load.results[0])
    while end is not None and isinstance(end.owner, _Cast):
        end = _sole_user(end)
    if end is None or not isinstance(op := end.owner, _Arithmetic):
        return False
    return all(is_constant(v.owner) or isinstance(v.owner, tt.LoadOp | _Cast) for v in op.operands)


def _hidden_products(value: SSAValue) -> list[Operation]:
    """Those that it may be, after ops that only move or pick elements."""
    values = [value]
    for op in (each.owner for each in values):
        if isinstance(op, scf.IfOp):
            values += (v for each in op.results for v in alternatives(each) if v not in values)
        elif isinstance(op, Operation) and isinstance(op, (*REARRANGING, _Shuffle, Select)):
            values += (each for each in op.operands if each not in values)
    return [each.owner for each in values if isinstance(each.owner, arith.MulfOp)]


def _reaches_floats(value: SSAValue) -> bool:
    values = [value]
    for op in (user for each in values for user in users(each)):
        if is_elementwise(op) or isinstance(op, (*REARRANGING, _Shuffle)):
            values += (each for each in op.results if each not in values)
    return any(is_float(element_of(each.type)) for each in values)


def _require_no_folding(values: list[SSAValue], is_fixed: _IsFixed, is_number: bool) -> None:
    """Once they are the same in each trip, so may be what uses them: it is folded or hoisted."""

    def may_be_fixed(value: SSAValue) -> bool:
        op = computed_by(value)
        return is_fixed(value) or (isinstance(op, Select) and any(map(is_fixed, op.operands[1:])))

    for op in (user for value in values for user in users(value)):
        if is_elementwise(op) and not isinstance(op, (*REARRANGING, Select)):
            is_all = all(each in values or may_be_fixed(each) for each in op.operands)
            is_unsure = is_all or (is_number and not isinstance(op, _Arithmetic))
            demand(not is_unsure, "LLVM may fold or hoist this arithmetic", op)


def _sole_user(value: SSAValue) -> SSAValue | None:
    user = value.get_user_of_unique_use()
    return user.results[0] if user is not None and is_elementwise(user) else None


def _has_moved(value: SSAValue, mask: SSAValue) -> bool:
    """Whether LLVM makes `value` a select on `mask` with a constant side."""
    if isinstance(op := value.owner, Select):
        return op.operands[0] is mask and any(is_constant(v.owner) for v in op.operands[1:])
    if not isinstance(op, _Arithmetic | _Cast):
        return False
    inputs = [each for each in op.operands if not is_constant(each.owner)]
    return bool(inputs) and all(v.has_one_use() and _has_moved(v, mask) for v in inputs)


def _rearranged(value: SSAValue, through_selects: bool = False) -> Iterator[SSAValue]:
    yield value
    for user in users(value):
        if isinstance(user, REARRANGING) or (through_selects and isinstance(user, Select)):
            yield from _rearranged(user.results[0], through_selects)


def _vanishes(use: Use, number: float) -> bool:
    if isinstance(use.operation, _Sum):
        is_negative = math.copysign(1, number) < 0
        return number == 0 and is_negative == isinstance(use.operation, arith.AddfOp)
    return abs(number) == 1 and isinstance(use.operation, arith.MulfOp)


def _is_product(use: Use, later: list[SSAValue]) -> bool:
    """Whether it uses one that can be kept rounded. One inside a function cannot."""
    op = computed_by(value := use.operation.operands[use.index])
    if op is None or isinstance(op, arith.MulfOp):
        return op is not None
    is_function = op.dialect_name() == functions.DIALECT.name and not isinstance(
        op, functions.ExpOp | functions.Exp2Op | functions.AbsFOp | functions.FmaOp
    )
    is_hidden = not isinstance(op, Select) and _hidden_products(value)
    if is_hidden or is_function or isinstance(op, arith.DivfOp | tt.ExternElementwiseOp):
        takers = (user for each in later for user in users(each))
        is_summed = any(isinstance(user, _Sum | Select) or user.regions for user in takers)
        demand(not is_summed, "a sum could take in the last product of this function", op)
    return False


def _require_no_choice(result: SSAValue, chosen: SSAValue) -> None:
    """Of `a*b + c*d` LLVM fuses one, by how deep its operands lie and how many uses it has."""
    found = users(result)
    for op in found:
        found += {user: None for each in op.results for user in users(each) if user not in found}
    sums: list[Operation] = [op for op in found if isinstance(op, arith.AddfOp)]
    if isinstance(product := computed_by(chosen), arith.MulfOp):
        takers = (user for value in _rearranged(product.result) for user in users(value))
        sums += (op for op in takers if isinstance(op, _Sum))
    for op in sums:
        has_two = all(isinstance(computed_by(each), arith.MulfOp) for each in op.operands)
        demand(not has_two, "a sum could fuse its other product: run keep-rounding first", op)
