"""Affine maps and sets, read without simplifying them and printed as MLIR prints them."""

from collections.abc import Callable

from xdsl.ir.affine import (
    AffineBinaryOpExpr,
    AffineConstantExpr,
    AffineExpr,
    AffineMap,
    AffineSet,
)
from xdsl.ir.affine import AffineBinaryOpKind as Op
from xdsl.parser import AffineParser
from xdsl.utils.mlir_lexer import MLIRToken

from . import limits

_OPERATORS = {
    "+": Op.Add,
    "*": Op.Mul,
    "mod": Op.Mod,
    "floordiv": Op.FloorDiv,
    "ceildiv": Op.CeilDiv,
}


def _scaled(expr: AffineExpr) -> tuple[AffineExpr, int] | None:
    """`expr` as something times a constant."""
    match expr:
        case AffineBinaryOpExpr(kind=Op.Mul, rhs=AffineConstantExpr(value=factor)):
            return expr.lhs, factor
        case _:
            return None


def _negated(expr: AffineExpr) -> AffineExpr:
    if isinstance(expr, AffineConstantExpr):
        return AffineConstantExpr(-expr.value)
    term, factor = _scaled(expr) or (expr, 1)
    return term if factor == -1 else AffineBinaryOpExpr(Op.Mul, term, AffineConstantExpr(-factor))


class FaithfulAffineParser(AffineParser):
    """xDSL's refuses semi-affine expressions, such as `d0 * s0` and `d0 mod s0`."""

    _nodes = 0
    _open = 0

    def _parse_affine_space(self) -> tuple[list[str], list[str]]:
        position = self.pos
        dims, symbols = super()._parse_affine_space()
        if len(dims + symbols) > limits.ATTRIBUTE_DEPTH:
            limit = limits.ATTRIBUTE_DEPTH
            self.raise_error(f"more dimensions and symbols than the limit of {limit}", position)
        if len({*dims, *symbols}) < len(dims + symbols):
            self.raise_error("two dimensions or symbols have the same name", position)
        return dims, symbols

    def _parse_primary(self, parse_optional_bare_id: Callable[[], AffineExpr | None]) -> AffineExpr:
        self._nodes += 1
        if self._nodes > limits.ATTRIBUTE_DEPTH:
            self.raise_error(
                f"this affine expression has more than the limit of {limits.ATTRIBUTE_DEPTH} terms"
            )
        if self._nodes > limits.ORDINARY_DEPTH:
            limits.make_room_for_nesting()
        if self.parse_optional_punctuation("-"):
            return _negated(self._parse_primary(parse_optional_bare_id))
        return super()._parse_primary(parse_optional_bare_id)

    def _parse_affine_expr(
        self, parse_optional_bare_id: Callable[[], AffineExpr | None]
    ) -> AffineExpr:
        if not self._open:
            self._nodes = 0
        self._open += 1
        expr = super()._parse_affine_expr(parse_optional_bare_id)
        self._open -= 1
        return expr

    def _create_binop_expr(self, lhs: AffineExpr, rhs: AffineExpr, binop: MLIRToken) -> AffineExpr:
        if binop.text == "-":
            return AffineBinaryOpExpr(Op.Add, lhs, _negated(rhs))
        if binop.text == "*" and isinstance(lhs, AffineConstantExpr):
            if isinstance(rhs, AffineConstantExpr):
                return AffineConstantExpr(lhs.value * rhs.value)
            lhs, rhs = rhs, lhs
        return AffineBinaryOpExpr(_OPERATORS[binop.text], lhs, rhs)


def _spell(expr: AffineExpr, tight: bool = False) -> str:
    """`tight`: as an operand of `*`, `mod` or a division, where any operation needs parentheses."""
    if not isinstance(expr, AffineBinaryOpExpr):
        return str(expr)
    if expr.kind is Op.Add:
        text = _spell(expr.lhs) + _spell_addend(expr.rhs)
    elif _scaled(expr) == (expr.lhs, -1):
        text = f"-{_spell(expr.lhs, True)}"
    else:
        text = f"{_spell(expr.lhs, True)} {expr.kind.get_token()} {_spell(expr.rhs, True)}"
    return f"({text})" if tight else text


def _spell_addend(expr: AffineExpr) -> str:
    if isinstance(expr, AffineConstantExpr) and expr.value < 0:
        return f" - {-expr.value}"
    term, factor = _scaled(expr) or (expr, 1)
    if factor == -1:
        return f" - {_spell(term, isinstance(term, AffineBinaryOpExpr) and term.kind is Op.Add)}"
    if factor < -1:
        return f" - {_spell(term, True)} * {-factor}"
    return f" + {_spell(expr)}"


def _spell_space(space: AffineMap | AffineSet) -> str:
    dims = ", ".join(f"d{index}" for index in range(space.num_dims))
    symbols = ", ".join(f"s{index}" for index in range(space.num_symbols))
    return f"({dims})[{symbols}]" if symbols else f"({dims})"


def spell_map(map: AffineMap) -> str:
    return f"affine_map<{_spell_space(map)} -> ({', '.join(_spell(e) for e in map.results)})>"


def spell_set(set: AffineSet) -> str:
    constraints = (f"{_spell(c.lhs)} {c.kind.value} {_spell(c.rhs)}" for c in set.constraints)
    return f"affine_set<{_spell_space(set)} : ({', '.join(constraints)})>"
