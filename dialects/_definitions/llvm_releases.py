"""Telling MLIR 22's spelling from LLVM 24's. Neither reads the other's, so an op keeps its own."""

import re
from typing import ClassVar, Self

from xdsl.parser import AttrParser
from xdsl.printer import Printer

from ...ir.notes import Note
from .attributes import next_is, parse_stripped
from .keywords import KeywordAttr
from .op import Op

_SIGNS_OF_LLVM24 = re.compile(
    r"memfence \[|<alignment = | leadDimension \d|fence\.proxy <|\] numTiles = "  # In custom form.
    r"|#gpu\.(?:dim|barrier_scope|shuffle_mode)<|#nvvm\.(?:action|shfl_kind)<"  # In generic form.
    r"|aligned = true|tls_mode|layout = 0 : i32"
    r"|[ \"#]hal\.[a-z]|iree_[a-z_]+\.[a-z]"
)
_PROSE = r'("[\w.$]++"(?=\())|"(?:[^"\\\n]++|\\.)*+"?|//.*'
"""Comments and strings say nothing. The first group is the name of an op in generic form."""


class _Spaced(str):
    """A keyword in MLIR 22's spelling `#gpu<dim x>`, which LLVM 24 has made `#gpu.dim<x>`."""

    __slots__ = ()


class _DoubleSpaced(_Spaced):
    """MLIR 22 prints that space inside an op as well: `gpu.thread_id  x`."""

    __slots__ = ()


def reads_llvm24(parser: AttrParser) -> bool:
    """Whether the text shows anywhere that it is LLVM 24's, for an op that does not show it."""
    known = vars(parser)
    if "reads_llvm24" not in known:
        text = parser.lexer.input.content
        is_possible = _SIGNS_OF_LLVM24.search(text) is not None
        known["reads_llvm24"] = is_possible and bool(
            _SIGNS_OF_LLVM24.search(re.sub(_PROSE, lambda found: found[1] or "", text))
        )
    return known["reads_llvm24"]


class LlvmSpelled(Op):
    """An op whose custom form may differ between the two."""

    @property
    def release(self) -> int | None:
        """22 or 24, if the op has been read in or made for the spelling of only that release."""
        return {"22": 22, "24": 24}.get(Note.LLVM_RELEASE.of(self))

    def spell_for(self, release: int) -> None:
        Note.LLVM_RELEASE.set(self, str(release))


class LlvmKeyword(KeywordAttr):
    """A keyword that an op may spell as `<async>` or `async`, depending on the release."""

    BARE_SINCE: ClassVar[int | None] = None
    """The first release in which an op spells it with no angle brackets."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.data, _Spaced):
            # xDSL prints the name and then the parameter, and here only `gpu` precedes the `<`.
            object.__setattr__(self, "name", self.name.partition(".")[0])

    @classmethod
    def is_bare_in(cls, release: int) -> bool:
        return cls.BARE_SINCE is not None and release >= cls.BARE_SINCE

    @classmethod
    def parse_optional(cls, parser: AttrParser) -> Self | None:
        keyword = parser.parse_optional_keyword_in(cls.KEYWORDS.split())
        return None if keyword is None else cls(keyword)

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> str:
        if not next_is(parser, "<"):
            return _DoubleSpaced(cls.parse_keyword(parser))
        return super().parse_parameter(parser)

    @classmethod
    def parse_in_op(cls, parser: AttrParser) -> Self:
        if next_is(parser, "<", "#"):
            return parse_stripped(parser, cls)
        if parser.lexer.input.content.endswith("  ", 0, parser.pos) and cls.BARE_SINCE == 22:
            return cls(_DoubleSpaced(cls.parse_keyword(parser)))
        keyword = cls.parse_keyword(parser)
        spaced = cls.BARE_SINCE == 22 and not reads_llvm24(parser)
        return cls(_Spaced(keyword) if spaced else keyword)

    def print_parameter(self, printer: Printer) -> None:
        mnemonic = f"{type(self).name.partition('.')[2]} " if isinstance(self.data, _Spaced) else ""
        printer.print_string(f"<{mnemonic}{self.data}>")

    def print_in_op(self, printer: Printer, release: int) -> None:
        if not self.is_bare_in(release):
            printer.print_string(f"<{self.data}>")
        else:
            printer.print_string(" " * isinstance(self.data, _DoubleSpaced) + self.data)
