"""Inline PTX, read as far as its instructions and which values they name."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple, cast

from xdsl.ir import SSAValue

_COMMENT = re.compile(r"//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_PLACEHOLDER = re.compile(r"\{\$(rw|r|w)(\d{1,9})\}|\$\{(\d{1,9})(?::\w+)?\}|(?<!\$)\$(\d{1,9})")
_STATEMENT = re.compile(
    r"[\s{}]*(?P<label>(?:[\w$]+\s*:(?!:)[\s{}]*)*)(?:@(?P<guard>\S+)\s+)?"
    r"(?P<opcode>[\w.:]*)(?P<operands>.*)",
    re.DOTALL,
)
_OPERAND = re.compile(r"\{[^{}]*\}|\[[^\[\]]*\]|[^,\s][^,]*")
_SLOT = re.compile(r"\$(\d+)")


class Instruction(NamedTuple):
    opcode: str
    operands: tuple[str, ...]
    """Their text, with each placeholder as `$N`."""
    guard: str | None

    def slots(self, position: int) -> list[int]:
        """The placeholders in one operand."""
        text = self.operands[position] if position < len(self.operands) else ""
        return [int(slot) for slot in _SLOT.findall(text)]


def normalized(text: str, first_write: int = 0, first_read: int = 0) -> str:
    """With no comments, and each placeholder as `$N`."""

    def number(match: re.Match[str]) -> str:
        first = {"w": first_write, "r": first_read}.get(match[1], 0)
        return f"${first + int(match[2] or match[3] or match[4])}"

    return _PLACEHOLDER.sub(number, _COMMENT.sub("", text).replace("${:uid}", "0"))


def operands_in(text: str) -> tuple[str, ...]:
    return tuple(operand.strip() for operand in _OPERAND.findall(text))


@lru_cache(maxsize=256)
def _instructions(text: str, first_write: int, first_read: int) -> tuple[Instruction, ...]:
    found: list[Instruction] = []
    for statement in normalized(text, first_write, first_read).split(";"):
        parts = cast(re.Match[str], _STATEMENT.match(statement))
        opcode, rest = parts["opcode"], parts["operands"]
        if (opcode or rest.strip()) and not opcode.startswith("."):
            found.append(Instruction(opcode, operands_in(rest), parts["guard"]))
    return tuple(found)


def names_in(text: str) -> set[str]:
    """Of its instructions, less their modifiers."""
    return {instruction.opcode.partition(".")[0] for instruction in _instructions(text, 0, 0)}


class InlinePtx(NamedTuple):
    instructions: tuple[Instruction, ...]
    inputs: Mapping[int, SSAValue]
    """The value that each placeholder holds on entry."""
    positions: Mapping[int, int]
    """Which of the op's operands that is."""
    outputs: Sequence[int]
    """The placeholder of each result, or of each field of the one result."""
    updated: Sequence[int] = ()
    """Placeholders whose input is changed in place: its later uses see the new value."""
    predicate: SSAValue | None = None

    @classmethod
    def with_constraints(
        cls, text: str, constraints: str, operands: Sequence[SSAValue]
    ) -> "InlinePtx":
        """LLVM's convention: the outputs come first, and a digit ties an input to one of them."""
        codes = [code.strip() for code in constraints.split(",")]
        codes = [code for code in codes if code and not code.startswith("~")]
        outputs = [slot for slot, code in enumerate(codes) if code[0] == "=" and "*" not in code]
        positions: dict[int, int] = {}
        read = [(slot, code) for slot, code in enumerate(codes) if code[0] != "=" or "*" in code]
        for position, (slot, code) in enumerate(read[: len(operands)]):
            positions[slot] = position
            if code.isdecimal():
                positions[int(code[:9])] = position
        inputs = {slot: operands[position] for slot, position in positions.items()}
        return cls(_instructions(text, 0, 0), inputs, positions, outputs)

    @classmethod
    def with_named_operands(
        cls,
        text: str,
        read_write: Sequence[SSAValue],
        results: int,
        read_only: Sequence[SSAValue],
        predicate: SSAValue | None,
    ) -> "InlinePtx":
        """The convention of `nvvm.inline_ptx`: `{$rw0}`, then `{$w0}`, then `{$r0}`."""
        first_write, first_read = len(read_write), len(read_write) + results
        return cls(
            _instructions(text, first_write, first_read),
            dict(enumerate(read_write)) | dict(enumerate(read_only, first_read)),
            {first_read + position: position for position in range(len(read_only))},
            range(first_write, first_read),
            range(first_write),
            predicate,
        )

    def value(self, text: str) -> SSAValue | None:
        """The input that an operand such as `$2` or `[$2]` is, with no offset."""
        match = _SLOT.fullmatch(text.strip("[] \t\n"))
        return None if match is None else self.inputs.get(int(match[1]))

    def scalar(self, text: str) -> SSAValue | int | None:
        try:
            return int(text, 0)
        except ValueError:
            return self.value(text)
