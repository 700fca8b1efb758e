"""Affine expressions, spelled as MLIR spells them."""

from xdsl.ir.affine import AffineBinaryOpExpr, AffineConstantExpr, AffineExpr
from xdsl.ir.affine import AffineBinaryOpKind as Op


def scaled(expr: AffineExpr) -> tuple[AffineExpr, int] | None:
    """`expr` as something times a constant."""
    match expr:
        case AffineBinaryOpExpr(kind=Op.Mul, rhs=AffineConstantExpr(value=factor)):
            return expr.lhs, factor
        case _:
            return None


def spell(expr: AffineExpr, tight: bool = False) -> str:
    """`tight`: as an operand of `*`, `mod` or a division, where any operation needs parentheses."""
    if not isinstance(expr, AffineBinaryOpExpr):
        return str(expr)
    if expr.kind is Op.Add:
        text = spell(expr.lhs) + _spell_addend(expr.rhs)
    elif scaled(expr) == (expr.lhs, -1):
        text = f"-{spell(expr.lhs, True)}"
    else:
        text = f"{spell(expr.lhs, True)} {expr.kind.get_token()} {spell(expr.rhs, True)}"
    return f"({text})" if tight else text


def _spell_addend(expr: AffineExpr) -> str:
    if isinstance(expr, AffineConstantExpr) and expr.value < 0:
        return f" - {-expr.value}"
    term, factor = scaled(expr) or (expr, 1)
    if factor == -1:
        return f" - {spell(term, isinstance(term, AffineBinaryOpExpr) and term.kind is Op.Add)}"
    if factor < -1:
        return f" - {spell(term, True)} * {-factor}"
    return f" + {spell(expr)}"
