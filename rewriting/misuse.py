"""Finds the Python objects that a pass has put where IR belongs. xDSL does not check for them."""

from collections.abc import Iterator

from xdsl.ir import Attribute, Operation


def _entries(root: Operation) -> Iterator[tuple[Operation, object, object]]:
    """Each attribute and type under `root`, with its op, and its name or role there."""
    for op in root.walk():
        for name, value in (*op.attributes.items(), *op.properties.items()):
            yield op, name, value
        blocks = (block for region in op.regions for block in region.blocks)
        for value in (*op.results, *(argument for block in blocks for argument in block.args)):
            yield op, "type", value.type
        yield op, "location", op.location


class Inventory:
    """What a module held before a pass, and so needs no check after it."""

    def __init__(self, module: Operation) -> None:
        self._sound = {id(value): value for _, _, value in _entries(module)}

    def misuse_in(self, module: Operation) -> str | None:
        """The end of a sentence that starts with the pass."""
        for op, name, value in _entries(module):
            if not isinstance(name, str):
                return f"named an attribute of '{op.name}' {name!r:.80}, which is not a str"
            if id(value) in self._sound:
                continue
            what = f"set '{name}' of '{op.name}' to"
            if not isinstance(value, Attribute):
                return f"{what} {value!r:.80}: Python's {type(value).__name__} is not an attribute"
            try:
                str(value)
            except Exception as error:
                return f"{what} a malformed {type(value).__name__}: {type(error).__name__}: {error}"
            self._sound[id(value)] = value
        return None
