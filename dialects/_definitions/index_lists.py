"""Lists such as `[0, %i, 4]`: an array attribute, with an operand for each dynamic entry."""

from collections.abc import Iterable, Sequence

from xdsl.dialects.builtin import DYNAMIC_INDEX, DenseArrayBase, IntegerType, i64
from xdsl.ir import SSAValue
from xdsl.parser import Parser
from xdsl.printer import Printer

from ...ir.types import INDEX
from .checks import require

Index = SSAValue | int
IndexArray = DenseArrayBase[IntegerType]


def split_indices(indices: Sequence[Index]) -> tuple[IndexArray, list[SSAValue]]:
    static = [index if isinstance(index, int) else DYNAMIC_INDEX for index in indices]
    dynamic = [index for index in indices if not isinstance(index, int)]
    return DenseArrayBase.from_list(i64, static), dynamic


def join_indices(static: IndexArray, dynamic: Iterable[SSAValue]) -> tuple[Index, ...]:
    values = iter(dynamic)
    return tuple(next(values, n) if n == DYNAMIC_INDEX else n for n in static.get_values())


def verify_indices(static: IndexArray, dynamic: Sequence[SSAValue], what: str) -> None:
    wanted = static.get_values().count(DYNAMIC_INDEX)
    require(len(dynamic) == wanted, f"expected {wanted} dynamic {what}, but got {len(dynamic)}")


def parse_i64(parser: Parser) -> int:
    start = parser.pos
    value = parser.parse_integer(allow_boolean=False)
    if not DYNAMIC_INDEX < value < 2**63:
        parser.raise_error("integer does not fit in 64 bits", start)
    return value


def parse_indices(parser: Parser, delimiter: Parser.Delimiter) -> list[Index]:
    def index() -> Index:
        value = parser.parse_optional_operand(INDEX)
        return parse_i64(parser) if value is None else value

    return parser.parse_comma_separated_list(delimiter, index)


def print_indices(printer: Printer, indices: Sequence[Index], before: str, after: str) -> None:
    def index(value: Index) -> None:
        if isinstance(value, int):
            printer.print_string(str(value))
        else:
            printer.print_ssa_value(value)

    printer.print_string(before)
    printer.print_list(indices, index)
    printer.print_string(after)
