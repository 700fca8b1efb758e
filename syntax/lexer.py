"""MLIR's tokens, with one regular expression and in linear time."""

import re

from xdsl.utils.exceptions import ParseError
from xdsl.utils.lexer import Input, Span, Token
from xdsl.utils.mlir_lexer import KIND_BY_PUNCTUATION_SPELLING, MLIRLexer
from xdsl.utils.mlir_lexer import MLIRTokenKind as Kind

from . import limits

SUFFIX_ID = r"(?:[0-9]++|[a-zA-Z$._-][a-zA-Z0-9$._-]*+)"
STRING = r'"(?:[^"\\\n\v\f]++|\\["nt\\]|\\[0-9A-Fa-f]{2})*+"'
# Text copied from a web page is indented with no-break spaces.
SPACE = r"[\s\xa0]*+(?://[^\n]*+[\s\xa0]*+)*+"

_PATTERNS: list[tuple[Kind | None, str]] = [
    (Kind.BARE_IDENT, r"[a-zA-Z_][a-zA-Z0-9_$.]*+"),
    (None, r"[:,()<>=\[\]}+*?|/]|->?|\{(?:-#)?|#-\}|\.\.\."),
    (Kind.PERCENT_IDENT, "%" + SUFFIX_ID),
    (Kind.HASH_IDENT, "#" + SUFFIX_ID),
    (Kind.EXCLAMATION_IDENT, "!" + SUFFIX_ID),
    (Kind.FLOAT_LIT, r"[0-9]++\.[0-9]*+(?:[eE][+-]?[0-9]++)?"),
    (Kind.INTEGER_LIT, r"0x[0-9a-fA-F]++|[0-9]++"),
    (Kind.STRING_LIT, STRING),
    (Kind.CARET_IDENT, r"\^" + SUFFIX_ID),
    (Kind.AT_IDENT, rf"@(?:[a-zA-Z_][a-zA-Z0-9_$.]*+|{STRING})"),
    (Kind.EOF, r"\Z"),
]
_KINDS = [None, *(kind for kind, _ in _PATTERNS)]
_TOKEN = re.compile(f"{SPACE}(?:{'|'.join(f'({pattern})' for _, pattern in _PATTERNS)})", re.ASCII)
_SPACE = re.compile(SPACE, re.ASCII)


class LightToken(Token[Kind, str]):
    """Builds its span, which is costly and seldom wanted, only on demand."""

    __slots__ = ("end", "input", "kind", "start", "text")

    def __init__(self, kind: Kind, text: str, start: int, end: int, input: Input[str]) -> None:
        self.kind = kind
        self.text = text  # pyright: ignore[reportIncompatibleMethodOverride, reportAttributeAccessIssue]
        self.start = start
        self.end = end
        self.input = input

    @property
    def span(self) -> Span[str]:  # pyright: ignore[reportIncompatibleVariableOverride]
        return Span(self.start, self.end, self.input)


class RegexLexer(MLIRLexer):
    """Unlike xDSL's, it has no bytes literal: see `unescape`."""

    def lex(self) -> LightToken:
        match = _TOKEN.match(self.input.content, self.pos)
        if match is None:
            raise self._error()
        group = match.lastindex or 0
        start, end = match.span(group)
        text = match[group]
        kind = _KINDS[group] or KIND_BY_PUNCTUATION_SPELLING[text]
        if end - start > limits.NUMBER_LENGTH and text.lstrip("#")[0].isdigit():
            message = f"this number is longer than the limit of {limits.NUMBER_LENGTH} characters"
            raise ParseError(Span(start, end, self.input), message)
        self.pos = end
        return LightToken(kind, text, start, end, self.input)

    def skip_space(self, position: int) -> int:
        space = _SPACE.match(self.input.content, position)
        assert space is not None
        return space.end()

    def _error(self) -> ParseError:
        text = self.input.content
        start = self.skip_space(self.pos)
        character = text[start]
        if character == '"' or text.startswith('@"', start):
            well_formed = re.compile("@?" + STRING[:-1]).match(text, start)
            assert well_formed is not None
            if text.startswith("\\", well_formed.end()):
                start, message = well_formed.end(), "unknown escape in a string"
            else:
                message = "this string has no closing quote"
        elif character in "%#!^@":
            message = f"expected a name after '{character}'"
        elif "\udc80" <= character <= "\udcff":
            message = f"unexpected byte 0x{ord(character) & 0xFF:02X}"
        else:
            message = f"unexpected character {character!r}"
            if not character.isascii():
                message += f" (U+{ord(character):04X})"
        return ParseError(Span(start, start + 1, self.input), message)


_ESCAPES = {b"n": b"\n", b"t": b"\t", b'"': b'"', b"\\": b"\\"}


def unescape(literal: str) -> str:
    """The value of a quoted string. Bytes that are not UTF-8 are kept as lone surrogates."""
    if "\\" not in literal:
        return literal[1:-1]
    data = re.sub(
        rb"\\([0-9A-Fa-f]{2}|.)",
        lambda escape: _ESCAPES.get(escape[1]) or bytes([int(escape[1], 16)]),
        literal[1:-1].encode("utf-8", "surrogateescape"),
    )
    return data.decode("utf-8", "surrogateescape")
