"""How a rewrite gives up before it has changed anything."""

from typing import TypeVar

from xdsl.ir import Operation

from ..layouts import NoLayout

T = TypeVar("T")


class Refusal(Exception):
    """The rewrite is not known to be right, or would gain nothing."""

    def __init__(self, reason: str, culprit: Operation | None = None):
        super().__init__(reason)
        self.culprit = culprit


def demand(condition: object, reason: str, culprit: Operation | None = None) -> None:
    if not condition:
        raise Refusal(reason, culprit)


def existing(found: T | NoLayout, context: str) -> T:
    if isinstance(found, NoLayout):
        raise Refusal(f"{context}: {found.reason}")
    return found
