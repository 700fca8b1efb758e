"""What warploom must remember about an op, and the op's text has no place for.

A note is a discardable attribute, so that it goes with the op into a clone. warploom's printer
leaves notes out, and they do not bear on what an op computes.
"""

from collections.abc import Mapping
from enum import Enum
from functools import cache

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Attribute, Operation

# The parser and the printer share their work between ops whose attributes are the same objects.
_shared = cache(StringAttr)


class Note(Enum):
    LLVM_RELEASE = "warploom.llvm_release"
    """Whose custom form the op has: `22` or `24`."""
    STRIPPED_TYPES = "warploom.stripped_types"
    """The fields whose types were written without their names, as in `<f32>`."""
    TRITON_RELEASES = "warploom.triton_releases"
    """The releases that a module or an op may be from, the likeliest first."""

    def of(self, op: Operation) -> str:
        """Empty if `op` has no such note."""
        note = op.attributes.get(self.value)
        return note.data if type(note) is StringAttr else ""

    def set(self, op: Operation, text: str) -> None:
        op.attributes[self.value] = _shared(text)


NOTES = frozenset(note.value for note in Note)


def without_notes(attributes: Mapping[str, Attribute]) -> dict[str, Attribute]:
    return {name: value for name, value in attributes.items() if name not in NOTES}
