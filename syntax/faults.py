"""Words for an exception that a dialect's parser or verifier raised on malformed input."""

from xdsl.utils.exceptions import DiagnosticException


def explain(error: Exception) -> str:
    """The end of a sentence that starts with the op."""
    if isinstance(error, DiagnosticException):
        return str(error)
    if isinstance(error, MemoryError):
        return "is too large for the memory that is left"
    detail = f": {error}" if str(error) else ""
    return f"is malformed ({type(error).__name__}{detail})"
