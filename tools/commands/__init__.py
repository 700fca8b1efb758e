"""The subcommands of `warploom`.

`warploom foo-bar` is the module `foo_bar`. Its docstring is its help, `configure(parser)` declares
its arguments, and `run(args)` returns its exit status or raises CommandError or DiagnosticError.
"""

from ..process import CommandError

__all__ = ["CommandError"]
