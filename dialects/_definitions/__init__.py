"""What the definitions of ops and attributes are made of. Private: any of it may change.

An op derives from `op.Op` and is decorated with `lazy.irdl_op_definition`. Its syntax is one of:

- xDSL's `assembly_format`, with the directives of `keywords`, `attributes` and `slices`;
- a `FORMAT` that differs between LLVM's releases, from `formats` or `respelled`;
- its own `parse` and `print`, from the pieces in `syntax`.

Its fields take their rules from `constraints`, and its verifier from `checks`.
Import from the modules: a dialect then loads only those that it needs.
"""
