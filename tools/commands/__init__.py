"""The subcommands of `warploom`.

`warploom foo-bar` is the module `foo_bar`. Its docstring is its help, `configure(parser)` declares
its arguments, and `run(args)` returns its exit status.
"""


class CommandError(Exception):
    """The command cannot do what was asked. It ends with this message and status 1."""
