"""Sequential loops and branches."""

from collections.abc import Sequence
from typing import Self

from xdsl.dialects.builtin import DenseArrayBase, UnitAttr, i1, i64
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.irdl import (
    lazy_traits_def,
    operand_def,
    opt_prop_def,
    prop_def,
    region_def,
    traits_def,
    var_operand_def,
    var_region_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import (
    HasParent,
    IsTerminator,
    Pure,
    RecursivelySpeculatable,
    RecursiveMemoryEffect,
    ReturnLike,
)

from ...ir import interfaces
from ...ir.types import INDEX, is_integer_or_index
from .._definitions import syntax
from .._definitions.checks import require, require_types, terminator_of
from .._definitions.constraints import I64_ARRAY
from .._definitions.index_lists import parse_i64
from .._definitions.lazy import irdl_op_definition
from .._definitions.op import Op

Values = Sequence[SSAValue | Operation]
Body = Region | Sequence[Block] | Sequence[Operation]


@irdl_op_definition
class YieldOp(syntax.YieldLike):
    name = "scf.yield"
    arguments = var_operand_def()
    traits = lazy_traits_def(
        lambda: (
            IsTerminator(),
            ReturnLike(),
            Pure(),
            HasParent(ForOp, IfOp, WhileOp, ExecuteRegionOp, IndexSwitchOp),
        )
    )


def _verify_yield(block: Block, expected: Sequence[Attribute]) -> None:
    require_types(terminator_of(block, YieldOp).operand_types, expected, "the yielded values")


def _verify_branch(op: Operation, region: Region) -> None:
    require(len(region.blocks) == 1, "each of its regions must have one block")
    require(not region.block.args, "its regions take no arguments")
    _verify_yield(region.block, op.result_types)


def _parse_branch(parser: Parser) -> Region:
    return syntax.ensure_terminator(parser.parse_region(), YieldOp)


@irdl_op_definition
class ForOp(Op, interfaces.CountedLoop):
    """Runs `body` for `lb`, `lb + step`, ... while that is below `ub`."""

    name = "scf.for"
    lb = operand_def()
    ub = operand_def()
    step = operand_def()
    iter_args = var_operand_def()
    res = var_result_def()
    unsigned_cmp = opt_prop_def(UnitAttr, prop_name="unsignedCmp")
    body = region_def("single_block")
    traits = traits_def(RecursiveMemoryEffect())

    def __init__(
        self,
        lb: SSAValue | Operation,
        ub: SSAValue | Operation,
        step: SSAValue | Operation,
        iter_args: Values,
        body: Body | Block,
    ):
        super().__init__(
            operands=[lb, ub, step, iter_args],
            result_types=[[SSAValue.get(value).type for value in iter_args]],
            regions=[[body] if isinstance(body, Block) else body],
        )

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        is_unsigned = parser.parse_optional_keyword("unsigned")
        counter = parser.parse_argument(expect_type=False)
        parser.parse_punctuation("=")
        bounds = [parser.parse_unresolved_operand()]
        for keyword in ("to", "step"):
            parser.parse_keyword(keyword)
            bounds.append(parser.parse_unresolved_operand())
        carried = []
        if parser.parse_optional_keyword("iter_args"):
            carried = syntax.parse_assignments(parser)
        arguments, inits = syntax.resolve_assignments(
            parser, carried, syntax.parse_arrow_types(parser)
        )
        type_ = parser.parse_type() if parser.parse_optional_punctuation(":") else INDEX
        lb, ub, step = (parser.resolve_operand(bound, type_) for bound in bounds)
        body = parser.parse_region([counter.resolve(type_), *arguments])
        op = cls(lb, ub, step, inits, syntax.ensure_terminator(body, YieldOp))
        if is_unsigned:
            op.unsigned_cmp = UnitAttr()
        return syntax.with_attr_dict(op, parser.parse_optional_attr_dict())

    def print(self, printer: Printer) -> None:
        counter, *arguments = self.body.block.args
        words = (" unsigned " if self.unsigned_cmp else " ", " = ", " to ", " step ")
        for word, value in zip(words, (counter, self.lb, self.ub, self.step), strict=True):
            syntax.print_values(printer, (value,), word)
        if arguments:
            syntax.print_assignments(printer, " iter_args", arguments, self.iter_args)
            syntax.print_types(printer, self.result_types, " -> (", ")")
        if counter.type != INDEX:
            syntax.print_types(printer, (counter.type,), "  : ")
        syntax.print_body(printer, self.body)
        syntax.print_attr_dict(printer, self)

    def verify_(self) -> None:
        counter, carried = self.lb.type, self.iter_args.types
        require(is_integer_or_index(counter), "its bounds must be signless integers or indices")
        require_types((self.ub.type, self.step.type), (counter, counter), "the bound and the step")
        require_types(self.body.block.arg_types, (counter, *carried), "the block arguments")
        require_types(self.result_types, carried, "the results")
        _verify_yield(self.body.block, carried)


@irdl_op_definition
class IfOp(Op, interfaces.Choice):
    """Runs one of two regions. `false_region` has no block if there is no `else`."""

    name = "scf.if"
    cond = operand_def(i1)
    output = var_result_def()
    true_region = region_def("single_block")
    false_region = region_def()
    traits = traits_def(RecursiveMemoryEffect(), RecursivelySpeculatable())

    def __init__(
        self,
        cond: SSAValue | Operation,
        return_types: Sequence[Attribute],
        true_region: Body,
        false_region: Body | None = None,
    ):
        super().__init__(
            operands=[cond],
            result_types=[return_types],
            regions=[true_region, Region() if false_region is None else false_region],
        )

    @property
    def selector(self) -> SSAValue:
        return self.cond

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        cond = parser.parse_operand(i1)
        result_types = syntax.parse_arrow_types(parser)
        then = _parse_branch(parser)
        otherwise = _parse_branch(parser) if parser.parse_optional_keyword("else") else None
        op = cls(cond, result_types, then, otherwise)
        return syntax.with_attr_dict(op, parser.parse_optional_attr_dict())

    def print(self, printer: Printer) -> None:
        syntax.print_values(printer, (self.cond,), " ")
        if self.results:
            syntax.print_types(printer, self.result_types, " -> (", ")")
        syntax.print_body(printer, self.true_region)
        if self.false_region.blocks:
            printer.print_string(" else")
            syntax.print_body(printer, self.false_region)
        syntax.print_attr_dict(printer, self)

    def verify_(self) -> None:
        _verify_branch(self, self.true_region)
        if self.false_region.blocks:
            _verify_branch(self, self.false_region)
        else:
            require(not self.results, "it needs an 'else' region, since it has results")


@irdl_op_definition
class WhileOp(Op, interfaces.WhileLoop):
    """Runs `before_region`, then `after_region` and round again if the condition holds."""

    name = "scf.while"
    arguments = var_operand_def()
    res = var_result_def()
    before_region = region_def("single_block")
    after_region = region_def("single_block")
    traits = traits_def(RecursiveMemoryEffect())

    def __init__(
        self,
        arguments: Values,
        result_types: Sequence[Attribute],
        before_region: Body,
        after_region: Body,
    ):
        super().__init__(
            operands=[arguments], result_types=[result_types], regions=[before_region, after_region]
        )

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        carried = []
        if not parser.parse_optional_punctuation(":"):
            carried = syntax.parse_assignments(parser)
            parser.parse_punctuation(":")
        signature = parser.parse_function_type()
        arguments, inits = syntax.resolve_assignments(parser, carried, signature.inputs.data)
        before = parser.parse_region(arguments or None)
        parser.parse_keyword("do")
        op = cls(inits, signature.outputs.data, before, parser.parse_region())
        return syntax.with_attr_dict(op, syntax.parse_keyword_attr_dict(parser))

    def print(self, printer: Printer) -> None:
        if self.arguments:
            syntax.print_assignments(printer, " ", self.before_region.block.args, self.arguments)
        printer.print_string(" : ")
        printer.print_function_type(self.operand_types, self.result_types)
        printer.print_string(" ")
        printer.print_region(self.before_region, print_entry_block_args=False)
        printer.print_string(" do ")
        printer.print_region(self.after_region)
        syntax.print_attr_dict(printer, self, keyword=True)

    def verify_(self) -> None:
        before, after = self.before_region.block, self.after_region.block
        require_types(before.arg_types, self.operand_types, "the first region's arguments")
        passed = terminator_of(before, ConditionOp).operand_types[1:]
        require_types(passed, self.result_types, "the values that the condition passes on")
        require_types(after.arg_types, self.result_types, "the second region's arguments")
        _verify_yield(after, self.operand_types)


@irdl_op_definition
class ConditionOp(Op):
    name = "scf.condition"
    condition = operand_def(i1)
    args = var_operand_def()
    traits = traits_def(IsTerminator(), Pure(), HasParent(WhileOp))
    assembly_format = "`(` $condition `)` attr-dict ($args^ `:` type($args))?"

    def __init__(self, condition: SSAValue | Operation, *args: SSAValue | Operation):
        super().__init__(operands=[condition, args])


@irdl_op_definition
class ExecuteRegionOp(Op, interfaces.Choice):
    """Runs a region, which may have several blocks, once."""

    name = "scf.execute_region"
    outs = var_result_def()
    no_inline = opt_prop_def(UnitAttr)
    region = region_def()
    traits = traits_def(RecursiveMemoryEffect())

    def __init__(self, result_types: Sequence[Attribute], region: Region):
        super().__init__(result_types=[result_types], regions=[region])

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        result_types = syntax.parse_arrow_types(parser)
        no_inline = parser.parse_optional_keyword("no_inline")
        op = cls(result_types, parser.parse_region())
        if no_inline:
            op.no_inline = UnitAttr()
        return syntax.with_attr_dict(op, parser.parse_optional_attr_dict())

    def print(self, printer: Printer) -> None:
        syntax.print_arrow_types(printer, self.result_types)
        printer.print_string(" no_inline " if self.no_inline else " ")
        printer.print_region(self.region)
        syntax.print_attr_dict(printer, self)

    def verify_(self) -> None:
        entry = self.region.first_block
        require(entry is not None and not entry.args, "it needs an entry block with no arguments")
        for block in self.region.blocks:
            if isinstance(block.last_op, YieldOp):
                _verify_yield(block, self.result_types)


@irdl_op_definition
class IndexSwitchOp(Op, interfaces.Choice):
    """Runs the region whose case equals `arg`, or else `default_region`."""

    name = "scf.index_switch"
    arg = operand_def(INDEX)
    output = var_result_def()
    cases = prop_def(I64_ARRAY)
    default_region = region_def("single_block")
    case_regions = var_region_def("single_block")
    traits = traits_def(RecursiveMemoryEffect())

    def __init__(
        self,
        arg: SSAValue | Operation,
        cases: DenseArrayBase,
        default_region: Region,
        case_regions: Sequence[Region],
        result_types: Sequence[Attribute],
    ):
        super().__init__(
            operands=[arg],
            result_types=[result_types],
            properties={"cases": cases},
            regions=[default_region, case_regions],
        )

    @property
    def selector(self) -> SSAValue:
        return self.arg

    @property
    def case_numbers(self) -> Sequence[int]:
        return self.cases.get_values()

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        arg = parser.parse_operand(INDEX)
        attributes = parser.parse_optional_attr_dict()
        result_types = syntax.parse_types(parser) if parser.parse_optional_punctuation("->") else []
        cases: list[int] = []
        regions: list[Region] = []
        while parser.parse_optional_keyword("case"):
            cases.append(parse_i64(parser))
            regions.append(_parse_branch(parser))
        parser.parse_keyword("default")
        values = DenseArrayBase.from_list(i64, cases)
        op = cls(arg, values, _parse_branch(parser), regions, result_types)
        return syntax.with_attr_dict(op, attributes)

    def print(self, printer: Printer) -> None:
        syntax.print_values(printer, (self.arg,), " ")
        syntax.print_attr_dict(printer, self)
        if self.results:
            syntax.print_types(printer, self.result_types, " -> ")
        printer.print_string(" ")
        for value, region in zip(self.cases.get_values(), self.case_regions, strict=False):
            printer.print_string(f"\ncase {value} ")
            printer.print_region(region)
        printer.print_string("\ndefault")
        syntax.print_body(printer, self.default_region)

    def verify_(self) -> None:
        values = self.cases.get_values()
        require(len(values) == len(self.case_regions), "it needs one region for each case")
        require(len(set(values)) == len(values), "it has a case twice")
        for region in self.regions:
            _verify_branch(self, region)
