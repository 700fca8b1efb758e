"""Gathers classes into a dialect."""

from collections.abc import Mapping, Sequence

from xdsl.dialect_interfaces import DialectInterface
from xdsl.ir import Attribute, Dialect, Operation


def dialect_of(
    name: str, namespace: Mapping[str, object], interfaces: Sequence[DialectInterface] = ()
) -> Dialect:
    """The dialect of every op and attribute class in `namespace` that is named `name.*`."""
    classes = [
        value
        for value in namespace.values()
        if isinstance(value, type) and str(vars(value).get("name")).startswith(f"{name}.")
    ]
    # Not `issubclass`: when that fails for an abstract class, it has tried all of its subclasses.
    ops = [cls for cls in classes if Operation in cls.__mro__]
    attributes = [cls for cls in classes if Attribute in cls.__mro__]
    return Dialect(name, ops, attributes, list(interfaces))


def completed_by(dialect: Dialect, stock: Dialect) -> Dialect:
    """`dialect`, with xDSL's definition of each op and attribute that it does not define."""
    ops = {op.name: op for op in (*stock.operations, *dialect.operations)}
    return Dialect(dialect.name, list(ops.values()), [*stock.attributes, *dialect.attributes])
