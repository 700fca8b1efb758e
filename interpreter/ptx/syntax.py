"""Reads inline PTX into statements, with each name resolved in its scope."""

import ast
import operator
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ...dialects.llvm.inline_ptx import normalized, operands_in
from ..faults import NoMeaning

_PIECE = re.compile(
    r"\s*(?:(?P<brace>[{}])|(?P<label>[\w$%]+)\s*:(?!:)|"
    r"(?:@\s*(?P<guard>!?\s*[\w$%]+)\s+)?(?P<opcode>\.reg|[\w.:]*)(?P<rest>[^;]*)(?:;|\Z))"
)
_DECLARED = re.compile(r"([\w$%]+)\s*(?:<\s*(\d{1,9})\s*>)?")
_INTEGER = re.compile(r"\b(0[xX][0-9a-fA-F]+|0[bB][01]+|\d+)U?\b")
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
    ast.LShift: lambda x, y: x << min(y, 64),
    ast.RShift: operator.rshift,
    ast.Invert: operator.invert,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}


class Scope:
    def __init__(self, parent: "Scope | None" = None) -> None:
        self.parent = parent
        self.number: int = 0
        self.labels: dict[str, int] = {}
        """The statement that each is in front of."""
        self._counts: dict[str, int | None] = {}

    def declare(self, text: str) -> None:
        kind, _, names = re.sub(r"\s+", " ", text.strip()).partition(" ")
        for name in names.split(","):
            if not (match := _DECLARED.fullmatch(name.strip())) or kind.startswith(".v"):
                raise NoMeaning(f"the declaration '.reg {kind} {names}' is not known")
            self._counts[match[1]] = int(match[2]) if match[2] else None

    def register(self, name: str) -> str | None:
        """A name for it that no other scope has."""
        if re.fullmatch(r"\$\d+", name):
            return name
        for stem, count in self._counts.items():
            index = name.removeprefix(stem) if name.startswith(stem) else "-"
            if not index if count is None else index.isdecimal() and int(index[:10]) < count:
                return f"{name} {self.number}"
        return self.parent.register(name) if self.parent else None

    def label(self, name: str) -> int:
        if name not in self.labels and self.parent is None:
            raise NoMeaning(f"there is no label '{name}'")
        return (
            self.labels[name] if name in self.labels or not self.parent else self.parent.label(name)
        )


class Statement(NamedTuple):
    opcode: str
    operands: tuple[str, ...]
    guard: str | None
    scope: Scope


def statements_in(text: str) -> list[Statement]:
    found, scope = list[Statement](), Scope()
    for piece in _PIECE.finditer(normalized(text)):
        if piece["brace"] == "{":
            scope = Scope(scope)
            scope.number = piece.end()
        elif piece["brace"]:
            scope = scope.parent or scope
        elif piece["label"]:
            scope.labels[piece["label"]] = len(found)
        elif piece["opcode"] == ".reg":
            scope.declare(piece["rest"])
        elif (piece["opcode"] or piece["rest"].strip()) and piece["opcode"] != ".pragma":
            found.append(
                Statement(piece["opcode"], operands_in(piece["rest"]), piece["guard"], scope)
            )
    return found


def members_of(operand: str) -> list[str]:
    """Of a vector such as `{a, b}`. Any other operand is its own only member."""
    is_vector = operand.startswith("{") and operand.endswith("}")
    return [member.strip() for member in operand[1:-1].split(",")] if is_vector else [operand]


def number_in(text: str) -> Any:
    """An `int`, a NumPy float, or None if `text` is no constant."""
    if match := re.fullmatch(r"(-?)0(?:[fF]([0-9a-fA-F]{8})|[dD]([0-9a-fA-F]{16}))", text):
        digits = bytes.fromhex(match[2] or match[3])
        value = np.frombuffer(digits[::-1], f"<f{len(digits)}")[0]
        return -value if match[1] else value
    if re.fullmatch(r"[-+]?((\d+\.\d*|\.\d+)([eE][-+]?\d+)?|\d+[eE][-+]?\d+)", text):
        return np.float64(text)
    try:
        plain = _INTEGER.sub(lambda m: str(int(m[1], 8 if re.match(r"0\d", m[1]) else 0)), text)
        return _evaluated(ast.parse(plain, mode="eval").body)
    except (SyntaxError, ValueError, KeyError, RecursionError, MemoryError):
        return None


def _evaluated(node: ast.expr) -> int:
    match node:
        case ast.Constant(int(value)):
            return value
        case ast.UnaryOp():
            return _OPERATORS[type(node.op)](_evaluated(node.operand))
        case ast.BinOp():
            return _OPERATORS[type(node.op)](_evaluated(node.left), _evaluated(node.right))
        case _:
            raise ValueError
