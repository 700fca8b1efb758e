"""What host code does with a device: allocation, copies, launches and waits."""

from collections.abc import Iterator, Sequence
from typing import Any, Self, cast

from xdsl.dialects.builtin import (
    IndexType,
    MemRefType,
    SymbolRefAttr,
    UnitAttr,
    UnrankedMemRefType,
    i32,
)
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    operand_def,
    opt_prop_def,
    opt_result_def,
    prop_def,
    result_def,
    var_operand_def,
)
from xdsl.irdl.declarative_assembly_format import (
    CustomDirective,
    ParsingState,
    PrintingState,
    TypeDirective,
    VariadicOperandVariable,
    irdl_custom_directive,
)
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.printer import Printer

from ...ir import effects as fx
from ...ir import interfaces
from ...ir.types import element_of
from .._definitions import syntax
from .._definitions.attributes import next_is, parse_stripped
from .._definitions.checks import require, require_dynamic_sizes
from .._definitions.formats import FormattedOp, carries
from .._definitions.lazy import irdl_op_definition
from .._definitions.segments import Segmented
from .._definitions.syntax import print_inherent_dict
from ..llvm.constants import constant_int
from .attributes import AsyncTokenType

_INDEX = IndexType()
_ASYNC = "custom<Async>(type($async_token), $async_dependencies)"


def _parse_dependencies(parser: Parser) -> tuple[Attribute | None, list[UnresolvedOperand]]:
    token = AsyncTokenType() if parser.parse_optional_keyword("async") else None
    dependencies = parser.parse_optional_comma_separated_list(
        parser.Delimiter.SQUARE, parser.parse_unresolved_operand
    )
    return token, dependencies or []


def constant_sizes(values: Sequence[SSAValue]) -> tuple[int, ...] | None:
    sizes = [constant_int(value) for value in values]
    return None if None in sizes else cast(tuple[int, ...], tuple(sizes))


def parse_async(parser: Parser) -> tuple[Attribute | None, list[SSAValue]]:
    """`async [%a, %b]`: the type of the token, if there is one, and those waited for."""
    token, dependencies = _parse_dependencies(parser)
    return token, [parser.resolve_operand(each, AsyncTokenType()) for each in dependencies]


def print_async(printer: Printer, token: SSAValue | None, dependencies: Sequence[SSAValue]) -> None:
    printer.print_string("" if token is None else " async")
    if dependencies:
        syntax.print_values(printer, dependencies, " [", "]")


@irdl_custom_directive
class Async(CustomDirective):
    token: TypeDirective
    dependencies: VariadicOperandVariable

    def parse(self, parser: Parser, state: ParsingState) -> None:
        token, dependencies = _parse_dependencies(parser)
        self.token.set(state, () if token is None else (token,))
        self.dependencies.set(state, dependencies)

    def print(self, printer: Printer, state: PrintingState, op: IRDLOperation) -> None:
        print_async(printer, cast(Any, op).async_token, self.dependencies.get(op))


class _HostOp(FormattedOp):
    custom_directives = (Async,)


@irdl_op_definition
class WaitOp(_HostOp):
    name = "gpu.wait"

    async_dependencies = var_operand_def(AsyncTokenType())
    async_token = opt_result_def(AsyncTokenType)

    FORMAT = f"{_ASYNC} attr-dict"


@irdl_op_definition
class AllocOp(_HostOp):
    name = "gpu.alloc"

    async_dependencies = var_operand_def(AsyncTokenType())
    dynamic_sizes = var_operand_def(_INDEX)
    symbol_operands = var_operand_def(_INDEX)
    memref = result_def(MemRefType)
    async_token = opt_result_def(AsyncTokenType)
    host_shared = opt_prop_def(UnitAttr, prop_name="hostShared")

    irdl_options = (AttrSizedOperandSegments(as_property=True),)

    FORMAT = (
        f"{_ASYNC} (`host_shared` $hostShared^)? ` ` `(` $dynamic_sizes `)`"
        " (`` `[` $symbol_operands^ `]`)? attr-dict `:` type($memref)"
    )

    def verify_(self) -> None:
        require_dynamic_sizes(self.memref.type, len(self.dynamic_sizes))


@irdl_op_definition
class DeallocOp(_HostOp):
    name = "gpu.dealloc"

    async_dependencies = var_operand_def(AsyncTokenType())
    memref = operand_def(MemRefType)
    async_token = opt_result_def(AsyncTokenType)

    FORMAT = f"{_ASYNC} $memref attr-dict `:` type($memref)"


@irdl_op_definition
class MemcpyOp(_HostOp):
    name = "gpu.memcpy"

    async_dependencies = var_operand_def(AsyncTokenType())
    dst = operand_def(MemRefType)
    src = operand_def(MemRefType)
    async_token = opt_result_def(AsyncTokenType)

    FORMAT = f"{_ASYNC} $dst `,` $src `:` type($dst) `,` type($src) attr-dict"

    def verify_(self) -> None:
        require(element_of(self.dst.type) == element_of(self.src.type), "cannot convert elements")


@irdl_op_definition
class MemsetOp(_HostOp):
    name = "gpu.memset"

    async_dependencies = var_operand_def(AsyncTokenType())
    dst = operand_def(MemRefType)
    value = operand_def()
    async_token = opt_result_def(AsyncTokenType)

    FORMAT = f"{_ASYNC} $dst `,` $value `:` type($dst) `,` type($value) attr-dict"


class _RegistrationOp(FormattedOp):
    value = operand_def(UnrankedMemRefType)

    FORMAT = "$value attr-dict `:` type($value)"


@irdl_op_definition
class HostRegisterOp(_RegistrationOp):
    name = "gpu.host_register"


@irdl_op_definition
class HostUnregisterOp(_RegistrationOp):
    name = "gpu.host_unregister"


@irdl_op_definition
class SetDefaultDeviceOp(FormattedOp):
    name = "gpu.set_default_device"

    dev_index = operand_def(i32)

    FORMAT = "attr-dict $dev_index"


_LEVELS = {"clusters": 7, "blocks": 1, "threads": 4}
_SHARED_SIZE, _KERNEL_OPERANDS, _STREAM = 10, 11, 12


@irdl_op_definition
@carries("cooperative")
class LaunchFuncOp(Segmented, interfaces.Launch):
    name = "gpu.launch_func"

    async_token = opt_result_def(AsyncTokenType)
    kernel = prop_def(SymbolRefAttr)

    @property
    def block_size(self) -> tuple[int, ...] | None:
        return constant_sizes(self.segments(_LEVELS["threads"], 3))

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        def parse_typed() -> SSAValue:
            operand = parser.parse_unresolved_operand()
            parser.parse_punctuation(":")
            return parser.resolve_operand(operand, parser.parse_type())

        token, dependencies = parse_async(parser)
        segments: list[Sequence[SSAValue]] = [dependencies, *[()] * _STREAM]
        if next_is(parser, "<"):
            with parser.in_angle_brackets():
                segments[_STREAM] = [parse_typed()]
        kernel = parse_stripped(parser, SymbolRefAttr)
        sizes: dict[int, UnresolvedOperand] = {}
        for keyword, first in _LEVELS.items():
            if keyword != "clusters" or next_is(parser, keyword):
                parser.parse_keyword(keyword)
                parser.parse_keyword("in")
                if len(level := parser.parse_op_args_list()) != 3:
                    parser.raise_error("expected three sizes")
                sizes.update(enumerate(level, first))
        size_type = parser.parse_type() if parser.parse_optional_punctuation(":") else _INDEX
        for position, size in sizes.items():
            segments[position] = [parser.resolve_operand(size, size_type)]
        if parser.parse_optional_keyword("dynamic_shared_memory_size"):
            segments[_SHARED_SIZE] = [parser.parse_operand(i32)]
        if parser.parse_optional_keyword("args"):
            segments[_KERNEL_OPERANDS] = parser.parse_comma_separated_list(
                parser.Delimiter.PAREN, parse_typed
            )
        attributes = parser.parse_optional_attr_dict()
        return cls.from_segments(segments, token, {"kernel": kernel}, attributes)

    def print(self, printer: Printer) -> None:
        print_async(printer, self.async_token, self.segments(0))
        syntax.print_typed_values(printer, self.segments(_STREAM), " <", ">")
        printer.print_string(f" {self.kernel}")
        for keyword, first in _LEVELS.items():
            if sizes := self.segments(first, 3):
                syntax.print_values(printer, sizes, f" {keyword} in (", ")")
        if (size_type := self.segments(1)[0].type) != _INDEX:
            syntax.print_types(printer, [size_type], " : ")
        if size := self.segments(_SHARED_SIZE):
            syntax.print_values(printer, size, " dynamic_shared_memory_size ")
        for index, value in enumerate(passed := self.segments(_KERNEL_OPERANDS)):
            syntax.print_typed_values(printer, [value], ", " if index else " args(")
        printer.print_string(")" if passed else "")
        print_inherent_dict(printer, self, ("kernel", "operandSegmentSizes"))

    def verify_(self) -> None:
        self.verify_segments(13)
        sizes = self.segments(1, 9)
        require(len(sizes) in (6, 9), "needs three sizes for each level")
        require(len({size.type for size in sizes}) == 1, "needs sizes of one type")

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Unknown()
