"""What MLIR's function ops share: `private @name(%a: A {...}) -> B attributes {...} {...}`."""

from collections.abc import Sequence
from typing import ClassVar, Self, cast

from xdsl.dialects.builtin import (
    ArrayAttr,
    DenseArrayBase,
    DictionaryAttr,
    FunctionType,
    IntegerType,
    StringAttr,
    SymbolNameConstraint,
)
from xdsl.ir import Attribute, Block, BlockArgument, Operation, Region
from xdsl.irdl import opt_prop_def, prop_def, region_def, traits_def
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import CallableOpInterface, IsolatedFromAbove, SymbolOpInterface

from ...ir import interfaces
from ...ir.structure import name_of
from . import syntax
from .checks import require, require_types
from .op import Op

_Entries = dict[str, Attribute]
_IN_SIGNATURE = ("sym_name", "sym_visibility", "function_type", "arg_attrs", "res_attrs")


def launch_bounds(op: Operation, *names: str) -> tuple[int, ...] | None:
    """The first of these `array<i32: x, y, z>` that `op` has, padded to three dimensions."""
    for name in names:
        sizes = op.properties.get(name) or op.attributes.get(name)
        if isinstance(sizes, DenseArrayBase):
            return (*map(int, cast(DenseArrayBase[IntegerType], sizes).get_values()), 1, 1, 1)[:3]
    return None


class _Callable(CallableOpInterface):
    @classmethod
    def get_callable_region(cls, op: Operation) -> Region:
        return op.regions[0]

    @classmethod
    def get_argument_types(cls, op: Operation) -> tuple[Attribute, ...]:
        return cast(FunctionLike, op).function_type.inputs.data

    @classmethod
    def get_result_types(cls, op: Operation) -> tuple[Attribute, ...]:
        return cast(FunctionLike, op).function_type.outputs.data


def dictionaries(entries: Sequence[_Entries]) -> ArrayAttr[DictionaryAttr] | None:
    return ArrayAttr(map(DictionaryAttr, entries)) if any(entries) else None


def _entries_at(array: ArrayAttr[DictionaryAttr] | None, index: int) -> _Entries:
    return {} if array is None else dict(array.data[index].data)


def parse_input(parser: Parser) -> tuple[Parser.Argument | None, Attribute, _Entries]:
    argument = parser.parse_optional_argument()
    type_ = parser.parse_type() if argument is None else argument.type
    entries = parser.parse_optional_attr_dict()
    location = parser.parse_optional_location()
    if argument is not None:
        argument.location = location
    return argument, type_, entries


def parse_outputs(parser: Parser) -> Sequence[tuple[Attribute, _Entries]]:
    if parser.parse_optional_punctuation("->") is None:
        return []
    outputs = parser.parse_optional_comma_separated_list(
        parser.Delimiter.PAREN, lambda: (parser.parse_type(), parser.parse_optional_attr_dict())
    )
    return [(parser.parse_type(), {})] if outputs is None else outputs


_AT_A_DISPATCH = ("hal.", "iree_codegen.dispatch_config")


class FunctionLike(Op, interfaces.Function):
    """A function, or the declaration of one if `body` has no block."""

    IN_ATTR_DICT: ClassVar[tuple[str, ...]] = ()
    """The subclass's own properties, which are written after `attributes`."""
    sym_name = prop_def(SymbolNameConstraint())
    function_type = prop_def(FunctionType)
    sym_visibility = opt_prop_def(StringAttr)
    arg_attrs = opt_prop_def(ArrayAttr[DictionaryAttr])
    res_attrs = opt_prop_def(ArrayAttr[DictionaryAttr])
    body = region_def()
    traits = traits_def(IsolatedFromAbove(), SymbolOpInterface(), _Callable())

    def __init__(
        self,
        name: str,
        function_type: FunctionType | tuple[Sequence[Attribute], Sequence[Attribute]],
        region: Region | None = None,
        visibility: str | None = None,
        *,
        arg_attrs: ArrayAttr[DictionaryAttr] | None = None,
        res_attrs: ArrayAttr[DictionaryAttr] | None = None,
    ):
        if isinstance(function_type, tuple):
            function_type = FunctionType.from_lists(*function_type)
        super().__init__(
            properties={
                "sym_name": StringAttr(name),
                "function_type": function_type,
                "sym_visibility": None if visibility is None else StringAttr(visibility),
                "arg_attrs": arg_attrs,
                "res_attrs": res_attrs,
            },
            regions=[Region(Block(arg_types=function_type.inputs)) if region is None else region],
        )

    @property
    def is_declaration(self) -> bool:
        return self.body.first_block is None

    @property
    def args(self) -> tuple[BlockArgument, ...]:
        return () if self.body.first_block is None else self.body.first_block.args

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        visibility = parser.parse_optional_keyword_in(("public", "private", "nested"))
        name = parser.parse_symbol_name().data
        start = parser.pos
        inputs = parser.parse_comma_separated_list(
            parser.Delimiter.PAREN, lambda: parse_input(parser)
        )
        named = [argument for argument, _, _ in inputs if argument is not None]
        if named and len(named) != len(inputs):
            parser.raise_error("expected a name for every argument, or for none", start)
        outputs = parse_outputs(parser)
        entries = parser.parse_optional_attr_dict_with_keyword(_IN_SIGNATURE)
        body = parser.parse_optional_region(named or None)
        op = cls(
            name,
            ([type_ for _, type_, _ in inputs], [type_ for type_, _ in outputs]),
            Region() if body is None else body,
            visibility,
            arg_attrs=dictionaries([entries for _, _, entries in inputs]),
            res_attrs=dictionaries([entries for _, entries in outputs]),
        )
        return syntax.with_attr_dict(op, {} if entries is None else dict(entries.data))

    def print(self, printer: Printer) -> None:
        printer.print_string(f" {self.sym_visibility.data} " if self.sym_visibility else " ")
        self.print_signature(printer)
        syntax.print_attr_dict(printer, self, self.IN_ATTR_DICT, keyword=True)
        if not self.is_declaration:
            printer.print_string(" ")
            printer.print_region(self.body, print_entry_block_args=False, print_empty_block=False)

    @property
    def is_dispatch(self) -> bool:
        """IREE's kernels say how they are to be compiled, and later on only their block size."""
        if "translation_info" in self.attributes:
            return True
        if "gpu.known_block_size" not in self.attributes or self.is_private:
            return False
        module, entry = self.parent_op(), self.body.first_block
        near = (self.next_op, module and module.parent_op(), *(entry.ops if entry else ()))
        return any(op and name_of(op).startswith(_AT_A_DISPATCH) for op in near)

    def print_signature(self, printer: Printer) -> None:
        """From `@name` to the result types."""
        printer.print_symbol_name(self.sym_name)
        with printer.in_parens():
            positions = range(len(self.function_type.inputs))
            printer.print_list(positions, lambda index: self._print_input(printer, index))
        outputs = self.function_type.outputs.data
        if self.res_attrs is not None and any(entries.data for entries in self.res_attrs):
            printer.print_string(" -> ")
            with printer.in_parens():
                printer.print_list(range(len(outputs)), lambda i: self._print_output(printer, i))
        else:
            syntax.print_arrow_types(printer, outputs)

    def _print_input(self, printer: Printer, index: int) -> None:
        if self.args:
            syntax.print_values(printer, (self.args[index],), after=": ")
        printer.print_attribute(self.function_type.inputs.data[index])
        printer.print_op_attributes(_entries_at(self.arg_attrs, index))
        if self.args and printer.print_debuginfo:
            printer.print_string(" ")
            printer.print_attribute(self.args[index].location)

    def _print_output(self, printer: Printer, index: int) -> None:
        printer.print_attribute(self.function_type.outputs.data[index])
        printer.print_op_attributes(_entries_at(self.res_attrs, index))

    def verify_(self) -> None:
        signature = self.function_type
        for array, types in (
            (self.arg_attrs, signature.inputs),
            (self.res_attrs, signature.outputs),
        ):
            require(
                array is None or len(array) == len(types),
                "it needs one attribute dictionary for each argument or result",
            )
        if self.sym_visibility is not None:
            known = self.sym_visibility.data in ("public", "private", "nested")
            require(known, "its visibility must be public, private or nested")
        if not self.is_declaration:
            found = [argument.type for argument in self.args]
            require_types(found, signature.inputs.data, "the entry block's arguments")
