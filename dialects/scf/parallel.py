"""Loops whose iterations run in no order."""

from collections.abc import Sequence
from typing import Self, cast

from xdsl.dialects.builtin import ArrayAttr, UnitAttr
from xdsl.ir import Attribute, Block, BlockArgument, Operation, Region, SSAValue
from xdsl.irdl import (
    AttrSizedOperandSegments,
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
from xdsl.traits import HasParent, IsTerminator, NoTerminator, Pure, RecursiveMemoryEffect

from ...ir.types import INDEX, is_tensor
from .._definitions import index_lists, syntax
from .._definitions.checks import require, require_types, terminator_of
from .._definitions.constraints import I64_ARRAY
from .._definitions.index_lists import Index, join_indices, split_indices
from .._definitions.lazy import irdl_op_definition
from .._definitions.op import Op

_PARENS = Parser.Delimiter.PAREN


def _parse_counters(parser: Parser) -> list[Parser.Argument]:
    return parser.parse_comma_separated_list(
        _PARENS, lambda: parser.parse_argument(expect_type=False).resolve(INDEX)
    )


def _parse_ranges(parser: Parser) -> tuple[list[Index], list[Index], list[Index]]:
    parser.parse_punctuation("=")
    lower = index_lists.parse_indices(parser, _PARENS)
    parser.parse_keyword("to")
    upper = index_lists.parse_indices(parser, _PARENS)
    parser.parse_keyword("step")
    return lower, upper, index_lists.parse_indices(parser, _PARENS)


def _print_ranges(printer: Printer, *ranges: Sequence[Index]) -> None:
    for word, indices in zip(("=", "to", "step"), ranges, strict=True):
        index_lists.print_indices(printer, indices, f" {word} (", ")")


@irdl_op_definition
class ForallOp(Op):
    """Runs `body` once for each point of a grid, on the workers that `mapping` names.

    The block's arguments are the coordinates, then the `outputs`, into which the terminator
    writes each worker's slices.
    """

    name = "scf.forall"
    dynamic_lower_bound = var_operand_def(INDEX)
    dynamic_upper_bound = var_operand_def(INDEX)
    dynamic_step = var_operand_def(INDEX)
    outputs = var_operand_def()
    res = var_result_def()
    static_lower_bound = prop_def(I64_ARRAY, prop_name="staticLowerBound")
    static_upper_bound = prop_def(I64_ARRAY, prop_name="staticUpperBound")
    static_step = prop_def(I64_ARRAY, prop_name="staticStep")
    mapping = opt_prop_def(ArrayAttr)
    body = region_def("single_block")
    irdl_options = (AttrSizedOperandSegments(as_property=True),)
    traits = traits_def(RecursiveMemoryEffect())

    def __init__(
        self,
        lower_bounds: Sequence[Index],
        upper_bounds: Sequence[Index],
        steps: Sequence[Index],
        outputs: Sequence[SSAValue],
        body: Region,
        mapping: ArrayAttr | None = None,
    ):
        lower, upper, step = map(split_indices, (lower_bounds, upper_bounds, steps))
        super().__init__(
            operands=[lower[1], upper[1], step[1], outputs],
            result_types=[[value.type for value in outputs]],
            properties={
                "staticLowerBound": lower[0],
                "staticUpperBound": upper[0],
                "staticStep": step[0],
                "mapping": mapping,
            },
            regions=[body],
        )

    @property
    def rank(self) -> int:
        return len(self.static_upper_bound)

    @property
    def lower_bounds(self) -> tuple[Index, ...]:
        return join_indices(self.static_lower_bound, self.dynamic_lower_bound)

    @property
    def upper_bounds(self) -> tuple[Index, ...]:
        return join_indices(self.static_upper_bound, self.dynamic_upper_bound)

    @property
    def steps(self) -> tuple[Index, ...]:
        return join_indices(self.static_step, self.dynamic_step)

    @property
    def is_normalized(self) -> bool:
        """Every coordinate counts from 0 in steps of 1."""
        return self.lower_bounds == (0,) * self.rank and self.steps == (1,) * self.rank

    @property
    def coordinates(self) -> Sequence[BlockArgument]:
        return self.body.block.args[: self.rank]

    @property
    def shared_outs(self) -> Sequence[BlockArgument]:
        return self.body.block.args[self.rank :]

    @property
    def terminator(self) -> "InParallelOp":
        return cast(InParallelOp, self.body.block.last_op)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        counters = _parse_counters(parser)
        if parser.parse_optional_keyword("in"):
            upper = index_lists.parse_indices(parser, _PARENS)
            lower, steps = [0] * len(upper), [1] * len(upper)
        else:
            lower, upper, steps = _parse_ranges(parser)
        shared = []
        if parser.parse_optional_keyword("shared_outs"):
            shared = syntax.parse_assignments(parser)
        arguments, outputs = syntax.resolve_assignments(
            parser, shared, syntax.parse_arrow_types(parser)
        )
        body = parser.parse_region([*counters, *arguments])
        if body.last_block and not isinstance(body.last_block.last_op, InParallelOp):
            body.last_block.add_op(InParallelOp())
        op = cls(lower, upper, steps, outputs, body)
        return syntax.with_attr_dict(op, parser.parse_optional_attr_dict())

    def print(self, printer: Printer) -> None:
        syntax.print_values(printer, self.coordinates, " (", ")")
        if self.is_normalized:
            index_lists.print_indices(printer, self.upper_bounds, " in (", ")")
        else:
            _print_ranges(printer, self.lower_bounds, self.upper_bounds, self.steps)
        if self.outputs:
            syntax.print_assignments(printer, " shared_outs", self.shared_outs, self.outputs)
            syntax.print_types(printer, self.result_types, " -> (", ") ")
            printer.print_region(self.body, print_entry_block_args=False)
        else:
            syntax.print_body(printer, self.body)
        syntax.print_attr_dict(printer, self, ("mapping",))

    def verify_(self) -> None:
        for static, dynamic, what in (
            (self.static_lower_bound, self.dynamic_lower_bound, "lower bounds"),
            (self.static_upper_bound, self.dynamic_upper_bound, "upper bounds"),
            (self.static_step, self.dynamic_step, "steps"),
        ):
            require(len(static) == self.rank, f"expected {self.rank} {what}")
            index_lists.verify_indices(static, dynamic, what)
        outputs = self.outputs.types
        require(all(map(is_tensor, outputs)), "its shared outputs must be tensors")
        require_types(self.result_types, outputs, "the results")
        arguments = (INDEX,) * self.rank + outputs
        require_types(self.body.block.arg_types, arguments, "the block arguments")
        terminator_of(self.body.block, InParallelOp)
        shared_outs = set(self.shared_outs)
        for write in self.terminator.region.block.ops:
            require(
                not shared_outs.isdisjoint(write.operands),
                f"'{write.name}' in its terminator must write to one of its shared outputs",
            )


@irdl_op_definition
class InParallelOp(Op):
    """Ends an `scf.forall` with the writes of one worker to the shared outputs."""

    name = "scf.forall.in_parallel"
    region = region_def("single_block")
    traits = traits_def(IsTerminator(), NoTerminator(), Pure(), HasParent(ForallOp))

    def __init__(self, writes: Sequence[Operation] = ()):
        super().__init__(regions=[Region(Block(writes))])

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        region = parser.parse_region(())
        return cls.create(regions=[region], attributes=parser.parse_optional_attr_dict())

    def print(self, printer: Printer) -> None:
        printer.print_string(" ")
        printer.print_region(self.region, print_empty_block=False)
        syntax.print_attr_dict(printer, self)


@irdl_op_definition
class ParallelOp(Op):
    """Runs `body` once for each point of a grid, and reduces what its terminator is given."""

    name = "scf.parallel"
    lower_bound = var_operand_def(INDEX)
    upper_bound = var_operand_def(INDEX)
    step = var_operand_def(INDEX)
    init_vals = var_operand_def()
    res = var_result_def()
    unsigned_cmp = opt_prop_def(UnitAttr, prop_name="unsignedCmp")
    body = region_def("single_block")
    irdl_options = (AttrSizedOperandSegments(as_property=True),)
    traits = traits_def(RecursiveMemoryEffect())

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        is_unsigned = parser.parse_optional_keyword("unsigned")
        counters = _parse_counters(parser)
        start = parser.pos
        ranges = _parse_ranges(parser)
        if any(isinstance(bound, int) for bounds in ranges for bound in bounds):
            parser.raise_error("expected bounds and steps that are SSA values", start)
        inits = []
        if parser.parse_optional_keyword("init"):
            inits = parser.parse_comma_separated_list(_PARENS, parser.parse_unresolved_operand)
        result_types = syntax.parse_arrow_types(parser)
        op = cls.build(
            operands=[
                *cast(Sequence[Sequence[SSAValue]], ranges),
                parser.resolve_operands(inits, result_types, start),
            ],
            result_types=[result_types],
            properties={"unsignedCmp": UnitAttr() if is_unsigned else None},
            regions=[syntax.ensure_terminator(parser.parse_region(counters), ReduceOp)],
        )
        return syntax.with_attr_dict(op, parser.parse_optional_attr_dict())

    def print(self, printer: Printer) -> None:
        opening = " unsigned (" if self.unsigned_cmp else " ("
        syntax.print_values(printer, self.body.block.args, opening, ")")
        _print_ranges(printer, self.lower_bound, self.upper_bound, self.step)
        if self.init_vals:
            syntax.print_values(printer, self.init_vals, " init (", ")")
        syntax.print_arrow_types(printer, self.result_types)
        printer.print_string(" ")
        printer.print_region(self.body, print_entry_block_args=False)
        syntax.print_attr_dict(printer, self)

    def verify_(self) -> None:
        counters = self.body.block.arg_types
        require(counters, "it needs at least one dimension")
        for bounds in (self.lower_bound, self.upper_bound, self.step):
            require_types(counters, bounds.types, "the block arguments")
        require_types(self.result_types, self.init_vals.types, "the results")
        reduced = terminator_of(self.body.block, ReduceOp).operand_types
        require_types(reduced, self.result_types, "the reduced values")


@irdl_op_definition
class ReduceOp(Op):
    name = "scf.reduce"
    args = var_operand_def()
    reductions = var_region_def("single_block")
    traits = traits_def(IsTerminator(), RecursiveMemoryEffect(), HasParent(ParallelOp))
    assembly_format = "(`(` $args^ `:` type($args) `)`)? $reductions attr-dict"

    def verify_(self) -> None:
        require(len(self.args) == len(self.reductions), "it needs one region for each operand")
        for value, region in zip(self.args, self.reductions, strict=True):
            pair: list[Attribute] = [value.type, value.type]
            require_types(region.block.arg_types, pair, "the block arguments")
            returned = terminator_of(region.block, ReduceReturnOp).operand_types
            require_types(returned, pair[:1], "the reduced value")


@irdl_op_definition
class ReduceReturnOp(Op):
    name = "scf.reduce.return"
    result = operand_def()
    traits = lazy_traits_def(lambda: (IsTerminator(), Pure(), HasParent(ReduceOp)))
    assembly_format = "$result attr-dict `:` type($result)"
