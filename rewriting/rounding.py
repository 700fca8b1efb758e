"""Keeps LLVM from fusing, after a rewrite, a product that it rounds in the kernel as it is.

`analysis.cost.contraction` says why it might. Such a product becomes `mul.rn`, which gives the same
value and is never fused.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cache

from xdsl.dialects.builtin import FileLineColLoc, IntAttr, ModuleOp, StringAttr, f16, f32, f64
from xdsl.ir import Attribute, Operation, OpResult, SSAValue

from ..analysis.cost.contraction import Sum
from ..dialects import arith, scf, tt, ttg
from ..ir.interfaces import ControlFlow, Loop
from ..ir.structure import ancestors
from ..ir.types import element_of
from .builder import Builder
from .editing import clone_with, erase_unused

REARRANGING = (
    *(tt.BroadcastOp, tt.ExpandDimsOp, tt.ReshapeOp, tt.TransOp, tt.SplatOp),
    *(ttg.ConvertLayoutOp, arith.NegfOp),
)
"""LLVM sees through them."""
_ROUNDED = "mul.rn.{} $0, $1, $2;"
_PTX: dict[Attribute, tuple[str, str]] = {f16: ("f16", "h"), f32: ("f32", "f"), f64: ("f64", "d")}


def numbered(module: ModuleOp) -> ModuleOp:
    """A copy in which each op's line is its place in `walk`, from 1."""
    copy = module.clone()
    for number, op in enumerate(copy.walk(), 1):
        op.location = FileLineColLoc(StringAttr("ops"), IntAttr(number), IntAttr(1))
    return copy


def line_of(op: Operation) -> int:
    """In a `numbered` module; 0 for an op that a pass has given no location."""
    return op.location.line.data if isinstance(op.location, FileLineColLoc) else 0


def is_product(op: Operation) -> bool:
    if isinstance(op, tt.ElementwiseInlineAsmOp):
        return op.asm_string.data in {_ROUNDED.format(suffix) for suffix, _ in _PTX.values()}
    return isinstance(op, arith.MulfOp)


def _path_to_product(value: SSAValue) -> list[Operation]:
    """From the product on; empty if the value is none."""
    path: list[Operation] = []
    while isinstance(value, OpResult) and isinstance(value.op, REARRANGING):
        path.append(value.op)
        value = value.op.operands[0]
    return [value.owner, *reversed(path)] if isinstance(value.owner, arith.MulfOp) else []


def sums_of_products(module: ModuleOp) -> Iterator[Operation]:
    """Those in loops, but for the steps of reductions."""
    for op in module.walk():
        if isinstance(op, arith.AddfOp | arith.SubfOp) and isinstance(op.parent_op(), ControlFlow):
            is_in_loop = any(isinstance(outer, Loop) for outer in ancestors(op))
            if is_in_loop and any(map(_path_to_product, op.operands)):
                yield op


def rounded_otherwise(
    modules: Sequence[ModuleOp], fusions: Sequence[Mapping[int, set[Sum]]]
) -> Iterator[Operation]:
    """Of a `numbered` module and its rewrite, with their contractions: the sums that differ."""
    own = {line_of(op): op for op in modules[0].walk()}
    for line in dict.fromkeys(line_of(op) for each in modules for op in sums_of_products(each)):
        paths = filter(None, map(_path_to_product, own[line].operands if line in own else ()))
        products = {line_of(path[0]) for path in paths}
        kinds = [
            {(each.is_fused, each.beside in products and each.beside) for each in fusion[line]}
            for fusion in fusions
            if line in fusion
        ]
        if kinds and kinds[0] != kinds[-1]:
            yield own.get(line, modules[0])


def keep_rounding(
    module: ModuleOp, loops: Collection[Operation], stock: Callable[[], Mapping[int, set[Sum]]]
) -> list[Operation]:
    """In these loops. `stock` gives the contractions of the `numbered` module, and is called only
    where a sum has two products. Gives the new ops."""
    lines, stock = {op: number for number, op in enumerate(module.walk(), 1)}, cache(stock)
    uses: list[tuple[Operation, int]] = []
    for op in sums_of_products(module):
        paths = list(map(_path_to_product, op.operands))
        if all(paths) and paths[0][0] is not paths[1][0] and any(e in loops for e in ancestors(op)):
            for index, (product, *_) in enumerate(paths):
                if stock().get(lines[op]) == {Sum(True, lines[product])}:
                    uses.append((op, index))
    # Once the loop is unrolled, the next trip could take in a product that is handed on to it.
    for end in (loop.regions[-1].block.last_op for loop in loops):
        if isinstance(end, scf.YieldOp):
            uses += ((end, index) for index in range(len(end.operands)))
    return [new for op, index in uses if (new := _round(op, index)) is not None]


def _round(user: Operation, index: int) -> Operation | None:
    if not (path := _path_to_product(old := user.operands[index])):
        return None
    if (found := _PTX.get(element_of(old.type))) is None:
        return None
    (suffix, register), (product, *views) = found, path
    constraints = f"={register},{register},{register}"
    rounded = tt.ElementwiseInlineAsmOp(
        _ROUNDED.format(suffix), constraints, product.operands, product.result_types, pure=True
    )
    value = Builder.before(product).emit(rounded)
    for view in views:
        value = Builder.before(view).insert(clone_with(view, [value])).results[0]
    user.operands[index] = value
    erase_unused(path)
    return rounded
