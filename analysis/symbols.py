"""Which ops name a symbol."""

from collections import defaultdict

from xdsl.dialects.builtin import SymbolRefAttr
from xdsl.ir import Operation


def symbol_users(module: Operation) -> dict[str, list[Operation]]:
    """Calls, ops that take an address, and unknown ops alike. A launch names a nested symbol."""
    users: dict[str, list[Operation]] = defaultdict(list)
    for op in module.walk():
        for attribute in (*op.properties.values(), *op.attributes.values()):
            if isinstance(attribute, SymbolRefAttr) and not attribute.nested_references.data:
                users[attribute.root_reference.data].append(op)
    return dict(users)
