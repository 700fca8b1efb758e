"""Tells whether a pass has changed a module, more quickly than printing it does."""


def structure(module):
    return [(op, *op.operands, *op.result_types, *op.properties.values()) for op in module.walk()]
