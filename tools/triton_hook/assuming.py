"""`--assume` in the hook. Kernels come one by one, so a fact that fits none shows at the end."""

from collections.abc import Iterable
from typing import Any

from xdsl.dialects.builtin import ModuleOp

from ...analysis.checker.facts import FactError, misfits, parse_facts
from ...analysis.checker.findings import Signature
from ...analysis.checker.kernels import kernels_of
from ...analysis.checker.premises import signature_of
from ...ir.program import Program
from ...rewriting.pipeline import PipelineError


def check_facts(facts: str) -> None:
    try:
        parse_facts(facts)
    except FactError as error:
        raise PipelineError(str(error)) from None


def signatures_in(module: ModuleOp) -> list[Signature]:
    return [signature_of(kernel) for kernel in kernels_of(module, Program())]


def unused(facts: str, signatures: Iterable[Any]) -> Iterable[str]:
    """`signatures` may have been through JSON."""
    kernels = [
        Signature(name, tuple((*each,) for each in arguments)) for name, arguments in signatures
    ]
    return misfits(parse_facts(facts), kernels) if kernels else ()
