"""Checks that IR is well formed."""

from xdsl.ir import Operation
from xdsl.utils.exceptions import VerifyException

from .diagnostics import DiagnosticError, about


def verify(root: Operation) -> None:
    """Raises DiagnosticError at the first op that is wrong."""
    for op in root.walk(region_first=True):
        try:
            op.verify(verify_nested_ops=False)
        except VerifyException as error:
            raise DiagnosticError(about(op, "error", f"'{op.name}' op {error}")) from None
