"""Turns a file of PDL patterns into a pass, which xDSL's PDL interpreter carries out."""

from dataclasses import dataclass
from typing import NoReturn

from xdsl.context import Context
from xdsl.dialects import pdl
from xdsl.dialects.builtin import ModuleOp
from xdsl.interpreters.pdl import PDLMatcher, PDLRewritePattern
from xdsl.ir import Attribute, Operation, OpResult, SSAValue, TypedAttribute
from xdsl.irdl import IRDLOperation
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriter, PatternRewriteWalker, RewritePattern
from xdsl.transforms.dead_code_elimination import is_trivially_dead
from xdsl.utils.exceptions import VerifyException

from ...syntax.diagnostics import Diagnostic, DiagnosticError, Notes, about, remark
from ...syntax.source import Position, Source
from ...syntax.text import parse
from ...syntax.verifier import verify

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
_REWRITES_PER_OP = 10
"""More than this, on average, is taken for patterns that undo each other."""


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
        budget = 100 + _REWRITES_PER_OP * sum(1 for _ in op.walk())
        if not PatternRewriteWalker(_FirstMatch(self.patterns, ctx, budget)).rewrite_module(op):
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


class _FirstMatch(RewritePattern):
    def __init__(self, patterns: tuple[pdl.PatternOp, ...], context: Context, budget: int) -> None:
        self.rules = [
            (pattern, PDLRewritePattern(op, context))
            for pattern in patterns
            for op in pattern.body.ops
            if isinstance(op, pdl.RewriteOp)
        ]
        self.budget = budget

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter, /) -> None:
        for pattern, rule in self.rules:
            root, matcher = rule.pdl_rewrite_op.root, _Matcher()
            assert isinstance(root, OpResult)
            if not isinstance(root.op, pdl.OperationOp):
                _refuse(rule.pdl_rewrite_op, "the root must be a pdl.operation")
            if not matcher.match_operation(root, root.op, op):
                continue
            name = "the pattern" + (f" @{pattern.sym_name.data}" if pattern.sym_name else "")
            here = [(op, "it matched this op")]
            self.budget -= 1
            if self.budget < 0:
                _refuse(pattern, f"{name} never stops matching", here)
            remark(op, f"applied {name}")
            try:
                _rewrite(rule, matcher, rewriter)
            except Exception as error:  # the interpreter meets a faulty pattern with assertions
                reason = str(error).partition("\n")[0] or type(error).__name__
                _refuse(pattern, f"{name} cannot be applied: {reason}", here)
            return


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
    try:
        op.verify(verify_nested_ops=False)
    except VerifyException as error:
        raise VerifyException(f"the new '{op.name}' does not verify: {error}") from None
