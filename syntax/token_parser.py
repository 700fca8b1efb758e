"""The bottom layer of the parser: xDSL's token primitives made quick, and the nesting limit."""

from collections.abc import Callable
from typing import TypeVar

from xdsl.context import Context
from xdsl.parser import Parser, ParserState
from xdsl.utils.lexer import Input
from xdsl.utils.mlir_lexer import MLIRTokenKind as Kind
from xdsl.utils.mlir_lexer import PunctuationSpelling

from . import limits
from .lexer import LightToken, RegexLexer, unescape
from .source import Source, Surroundings

_T = TypeVar("_T")


class _State(ParserState[Kind, str]):
    """Other xDSL parsers, such as the affine one, move on through the same object."""

    current_token: LightToken  # pyright: ignore[reportIncompatibleVariableOverride]


class TokenParser(Parser):
    def __init__(self, context: Context, source: Source) -> None:
        super().__init__(context, "", source.name)
        self.source = source
        self.text = source.text
        self.surroundings = Surroundings()
        self._lexer = RegexLexer(Input(source.text, source.name))
        self._lex = self._lexer.lex
        self._parser_state = self._state = _State(self._lexer)
        self._depth = 0
        self._deepest = 0

    def _nested(self, parse: Callable[[], _T]) -> _T:
        """Run `parse` one level further into an attribute, type or location."""
        self._depth += 1
        self._reach(self._depth)
        try:
            return parse()
        finally:
            self._depth -= 1

    def _reach(self, depth: int) -> None:
        if depth > self._deepest:
            self._deepest = depth
            if depth > limits.ATTRIBUTE_DEPTH:
                self.raise_error(
                    "attributes, types and locations are nested deeper than the limit of "
                    f"{limits.ATTRIBUTE_DEPTH}"
                )
            if depth > limits.ORDINARY_DEPTH:
                limits.make_room_for_nesting()

    def _jump(self, position: int) -> None:
        self._lexer.pos = position
        self._state.current_token = self._lex()

    def _text_since(self, start: int) -> str:
        """The tokens from `start` up to the current one, without the space and comments after."""
        lexer = RegexLexer(self._lexer.input)
        lexer.pos = end = start
        while lexer.skip_space(end) < self.pos:
            end = lexer.lex().end
        return self.text[start:end]

    @property
    def pos(self) -> int:
        return self._state.current_token.start

    def _consume_token(self, expected_kind: Kind | None = None) -> LightToken:
        state = self._state
        token = state.current_token
        if expected_kind is not None and token.kind is not expected_kind:
            self.raise_error(f"unexpected '{token.text}'")
        state.current_token = self._lex()
        return token

    def _parse_optional_token(self, expected_kind: Kind) -> LightToken | None:
        state = self._state
        token = state.current_token
        if token.kind is not expected_kind:
            return None
        state.current_token = self._lex()
        return token

    def parse_optional_characters(self, text: str) -> str | None:
        state = self._state
        if state.current_token.text != text:
            return None
        state.current_token = self._lex()
        return text

    def parse_characters(self, text: str, context_msg: str = "") -> str:
        state = self._state
        if state.current_token.text != text:
            self.raise_error(f"expected '{text}'{context_msg}")
        state.current_token = self._lex()
        return text

    def parse_optional_keyword(self, keyword: str) -> str | None:
        return self.parse_optional_characters(keyword)

    def parse_optional_punctuation(
        self, punctuation: PunctuationSpelling
    ) -> PunctuationSpelling | None:
        return None if self.parse_optional_characters(punctuation) is None else punctuation

    def parse_punctuation(
        self, punctuation: PunctuationSpelling, context_msg: str = ""
    ) -> PunctuationSpelling:
        self.parse_characters(punctuation, context_msg)
        return punctuation

    def parse_optional_integer(
        self, allow_boolean: bool = True, allow_negative: bool = True
    ) -> int | None:
        if self._state.current_token.text.isdigit():
            return int(self._consume_token().text)
        return super().parse_optional_integer(allow_boolean, allow_negative)

    def parse_optional_str_literal(self) -> str | None:
        token = self._parse_optional_token(Kind.STRING_LIT)
        return None if token is None else unescape(token.text)
