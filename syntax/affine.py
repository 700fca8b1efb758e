"""Affine maps and sets, read without simplifying them and printed as MLIR prints them."""

from collections.abc import Callable, Sequence

from xdsl.ir.affine import (
    AffineBinaryOpExpr,
    AffineConstantExpr,
    AffineExpr,
    AffineMap,
    AffineSet,
)
from xdsl.ir.affine import AffineBinaryOpKind as Op
from xdsl.parser import AffineParser
from xdsl.utils.lexer import Span
from xdsl.utils.mlir_lexer import MLIRToken, MLIRTokenKind

from ..ir.affine import scaled, spell
from . import limits

_OPERATORS = {
    "+": Op.Add,
    "*": Op.Mul,
    "mod": Op.Mod,
    "floordiv": Op.FloorDiv,
    "ceildiv": Op.CeilDiv,
}


def _negated(expr: AffineExpr) -> AffineExpr:
    if isinstance(expr, AffineConstantExpr):
        return AffineConstantExpr(-expr.value)
    term, factor = scaled(expr) or (expr, 1)
    return term if factor == -1 else AffineBinaryOpExpr(Op.Mul, term, AffineConstantExpr(-factor))


class FaithfulAffineParser(AffineParser):
    """xDSL's refuses semi-affine expressions, such as `d0 * s0` and `d0 mod s0`."""

    _nodes = 0
    _open = 0

    def parse_affine_map_of_ssa_ids(self) -> tuple[AffineMap, Sequence[Span]]:
        """`[%i + symbol(%n)]`. xDSL's takes each value for a symbol, and knows no `symbol(...)`."""
        dims: dict[str, tuple[int, Span]] = {}
        symbols: dict[str, tuple[int, Span]] = {}

        def number_in(known: dict[str, tuple[int, Span]]) -> int:
            span = self._parse_token(MLIRTokenKind.PERCENT_IDENT, "expected a value").span
            return known.setdefault(span.text, (len(known), span))[0]

        def parse_optional_value() -> AffineExpr | None:
            if self.parse_optional_keyword("symbol"):
                with self.in_parens():
                    return AffineExpr.symbol(number_in(symbols))
            is_value = self._current_token.kind is MLIRTokenKind.PERCENT_IDENT
            return AffineExpr.dimension(number_in(dims)) if is_value else None

        results = self.parse_comma_separated_list(
            self.Delimiter.SQUARE, lambda: self._parse_affine_expr(parse_optional_value)
        )
        spans = [span for _, span in (*dims.values(), *symbols.values())]
        return AffineMap(len(dims), len(symbols), tuple(results)), spans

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


def _spell_space(space: AffineMap | AffineSet) -> str:
    dims = ", ".join(f"d{index}" for index in range(space.num_dims))
    symbols = ", ".join(f"s{index}" for index in range(space.num_symbols))
    return f"({dims})[{symbols}]" if symbols else f"({dims})"


def spell_map(map: AffineMap) -> str:
    return f"affine_map<{_spell_space(map)} -> ({', '.join(spell(e) for e in map.results)})>"


def spell_set(set: AffineSet) -> str:
    constraints = (f"{spell(c.lhs)} {c.kind.value} {spell(c.rhs)}" for c in set.constraints)
    return f"affine_set<{_spell_space(set)} : ({', '.join(constraints)})>"
