"""What the definitions of ops and attributes are made of. Private: any of it may change.

An op derives from `op.Op` and is decorated with `lazy.irdl_op_definition`. Its syntax is one of:

- xDSL's `assembly_format`, with the directives of `keywords`, `attributes` and `slices`;
- a `FORMAT` that differs between LLVM's releases, from `formats` or `respelled`;
- its own `parse` and `print`, from the pieces in `syntax`.

Its fields take their rules from `constraints`, and its verifier from `checks`.
So a class with a `name`, `src = operand_def(...)`, `result = result_def(...)` and a format is a
whole op: `Op` gives it the constructor `(*, src, result_type)`, and it is defined on first use.

Import from the modules: a dialect then loads only those that it needs.
"""
