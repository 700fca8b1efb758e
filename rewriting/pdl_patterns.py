"""Turns a file of PDL patterns into a pass, which xDSL's PDL interpreter carries out."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, product
from typing import NoReturn, cast

from xdsl.context import Context
from xdsl.dialects import pdl
from xdsl.dialects.builtin import DenseArrayBase, ModuleOp, i32
from xdsl.interpreters.pdl import PDLMatcher, PDLRewritePattern
from xdsl.ir import Attribute, Operation, OpResult, SSAValue, TypedAttribute
from xdsl.irdl import AttrSizedOperandSegments, IRDLOperation, OptionalDef, VariadicDef
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern
from xdsl.transforms.dead_code_elimination import is_trivially_dead
from xdsl.utils.exceptions import VerifyException

from ..syntax.diagnostics import Diagnostic, DiagnosticError, Notes, about, remark
from ..syntax.source import Position, Source
from ..syntax.text import parse
from ..syntax.verifier import verify
from .driver import NoConvergence, apply_patterns

_INTERPRETED = (
    pdl.PatternOp,
    pdl.TypeOp,
    pdl.AttributeOp,
    pdl.OperandOp,
    pdl.OperationOp,
    pdl.ResultOp,
    pdl.RewriteOp,
    pdl.ReplaceOp,
    pdl.EraseOp,
)
_MOST_GROUPINGS = 100_000


def read_patterns(source: Source, context: Context) -> ModulePass:
    """Raises DiagnosticError if `source` is not PDL that xDSL can apply to the ops of `context`."""
    module = parse(source, context=context)
    patterns = [op for op in module.walk() if isinstance(op, pdl.PatternOp)]
    if not patterns:
        raise DiagnosticError(Diagnostic("error", "expected a pdl.pattern", Position(source, 0)))
    for op in (op for pattern in patterns for op in pattern.walk()):
        if not isinstance(op, _INTERPRETED):
            _refuse(op, f"xDSL's PDL interpreter has no '{op.name}': write this pattern in Python")
        if isinstance(op, pdl.RewriteOp) and (op.root is None or not op.body):
            _refuse(op, "a rewrite needs a root and a body")
        name = op.opName if isinstance(op, pdl.OperationOp) else None
        if name is not None and context.get_optional_op(name.data) is None:
            _refuse(op, f"no op is named '{name.data}'")
    return ApplyPatterns(tuple(sorted(patterns, key=lambda pattern: -pattern.benefit.value.data)))


def _refuse(op: Operation, message: str, notes: Notes = ()) -> NoReturn:
    raise DiagnosticError(about(op, "error", message, notes))


@dataclass(frozen=True)
class ApplyPatterns(ModulePass):
    """Apply PDL patterns, highest benefit first, until none matches."""

    name = "patterns"

    patterns: tuple[pdl.PatternOp, ...]

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        rules = [_Rule(pattern, ctx) for pattern in self.patterns]
        try:
            changed = apply_patterns(op, rules)
        except NoConvergence as endless:
            last = cast(_Rule, endless.patterns[0])
            last.refuse("never stops matching", endless.op)
        if not changed:
            return
        try:
            verify(op)
        except DiagnosticError as error:  # the patterns' fault, which must not pass for ours
            blame = about(self.patterns[0], "error", "these patterns leave IR that does not verify")
            raise DiagnosticError(blame, *error.diagnostics) from None


class _Matcher(PDLMatcher):
    def match_result(self, ssa_val: SSAValue, pdl_op: pdl.ResultOp, xdsl_operand: SSAValue) -> bool:
        # xDSL accepts any result of the op, whichever the pattern names.
        if not isinstance(xdsl_operand, OpResult) or xdsl_operand.index != pdl_op.index.value.data:
            return False
        return super().match_result(ssa_val, pdl_op, xdsl_operand)

    def match_attribute(
        self, ssa_val: SSAValue, pdl_op: pdl.AttributeOp, attr_name: str, xdsl_attr: Attribute
    ) -> bool:
        if pdl_op.value_type is None or ssa_val in self.matching_context:
            return super().match_attribute(ssa_val, pdl_op, attr_name, xdsl_attr)
        # xDSL matches the types of integers only.
        type_op = pdl_op.value_type.owner
        if not isinstance(xdsl_attr, TypedAttribute) or not isinstance(type_op, pdl.TypeOp):
            return False
        self.matching_context[ssa_val] = xdsl_attr
        return self.match_type(pdl_op.value_type, type_op, xdsl_attr.get_type())


class _Rule(RewritePattern):
    def __init__(self, pattern: pdl.PatternOp, context: Context) -> None:
        self._pattern = pattern
        self._rule = PDLRewritePattern(cast(pdl.RewriteOp, pattern.body.block.last_op), context)
        self._name = "the pattern" + (f" @{pattern.sym_name.data}" if pattern.sym_name else "")

    def refuse(self, why: str, op: Operation) -> NoReturn:
        _refuse(self._pattern, f"{self._name} {why}", [(op, "it matched this op")])

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter, /) -> None:
        root, matcher = self._rule.pdl_rewrite_op.root, _Matcher()
        assert isinstance(root, OpResult)
        if not isinstance(root.op, pdl.OperationOp):
            _refuse(self._rule.pdl_rewrite_op, "the root must be a pdl.operation")
        if matcher.match_operation(root, root.op, op):
            remark(op, f"applied {self._name}")
            try:
                _rewrite(self._rule, matcher, rewriter)
            except Exception as error:  # the interpreter meets a faulty pattern with assertions
                reason = str(error).partition("\n")[0] or type(error).__name__
                self.refuse(f"cannot be applied: {reason}", op)


def _rewrite(rule: PDLRewritePattern, matcher: PDLMatcher, rewriter: PatternRewriter) -> None:
    created: list[Operation] = []
    rewriter.operation_insertion_handler = [*rewriter.operation_insertion_handler, created.append]
    rule.functions.rewriter = rewriter
    rule.interpreter.push_scope("rewrite")
    rule.interpreter.set_values(matcher.matching_context.items())
    assert rule.pdl_rewrite_op.body is not None
    rule.interpreter.run_ssacfg_region(rule.pdl_rewrite_op.body, ())
    rule.interpreter.pop_scope()
    rewriter.operation_insertion_handler.pop()
    for op in created:
        _complete(op)
    # Users were matched after their operands, so this order frees whole chains.
    for matched in reversed(matcher.matching_context.values()):
        if isinstance(matched, Operation) and matched.parent and is_trivially_dead(matched):
            rewriter.erase(matched)


def _complete(op: Operation) -> None:
    """Gives `op` the defaults that the pattern left out, and checks it."""
    if isinstance(op, IRDLOperation):
        for name, definition in op.get_irdl_definition().properties.items():
            if definition.default_value is not None:
                op.properties.setdefault(name, definition.default_value)
    faults: list[VerifyException] = []
    for _ in _ways_to_group_operands(op):
        try:
            return op.verify(verify_nested_ops=False)
        except VerifyException as error:
            faults.append(error)
    reason = faults[0] if faults else "it has too many or too few operands"
    raise VerifyException(f"the new '{op.name}' does not verify: {reason}")


def _ways_to_group_operands(op: Operation) -> Iterator[None]:
    """PDL lists operands with no groups. Sets each grouping in turn, early groups first."""
    definition = op.get_irdl_definition() if isinstance(op, IRDLOperation) else None
    options = definition.options if definition else ()
    sized = next((o for o in options if isinstance(o, AttrSizedOperandSegments)), None)
    if definition is None or sized is None or sized.attribute_name in sized.container(op):
        yield
        return
    kinds = [kind for _, kind in definition.operands]
    free = len(op.operands) - sum(not isinstance(kind, VariadicDef) for kind in kinds)
    counts = [
        (1, 0)
        if isinstance(k, OptionalDef)
        else range(free, -1, -1)
        if isinstance(k, VariadicDef)
        else (1,)
        for k in kinds
    ]
    for sizes in islice(product(*counts), _MOST_GROUPINGS):
        if sum(sizes) == len(op.operands):
            sized.container(op)[sized.attribute_name] = DenseArrayBase.from_list(i32, sizes)
            yield
