"""The `#alias = ...` lines of the output.

The input's stay as they were, but for those that a rewrite left unused. An attribute that a rewrite
made takes the alias that has the same text or, if its class is `Aliased`, a new one.
"""

import re
from collections.abc import Callable
from itertools import count

from xdsl.ir import Attribute, BuiltinAttribute

from ..ir.assembly import Aliased
from .alias_parser import LOCATION_CLASSES
from .source import Alias, Surroundings

_REFERENCE = re.compile(r"[#!][\w$.-]++")


class AliasTable:
    def __init__(self, surroundings: Surroundings, is_on: bool) -> None:
        """When it is off, only the aliases that opaque attributes name in their text are kept."""
        self._is_on = is_on
        self._surroundings = surroundings
        self._aliases = list(surroundings.aliases)
        self.by_identity = {id(alias.value): alias for alias in self._aliases if is_on}
        self._definitions: dict[str, str] = {}
        self._by_text: dict[str, str] = {}
        self._is_complete = False

    def spell_definitions(self, spell: Callable[[Alias], str], *, locations: bool) -> None:
        for alias in self._aliases:
            if type(alias.value) not in LOCATION_CLASSES:
                self._definitions[alias.name] = text = spell(alias)
                self._by_text.setdefault(text, alias.name)
            elif locations or not alias.trailing:
                self._definitions[alias.name] = spell(alias)
        self._is_complete = self._is_on

    def abbreviate(self, attribute: Attribute, text: str) -> str:
        """What to print for `attribute`, which was not read as an alias and is spelled `text`."""
        if not self._is_complete or id(attribute) in self._surroundings.inline:
            return text
        if text in self._by_text and ("<" in text or not isinstance(attribute, BuiltinAttribute)):
            return self._by_text[text]
        if not isinstance(attribute, Aliased):
            return text
        names = (f"{text[0]}{attribute.ALIAS}{number or ''}" for number in count())
        name = next(name for name in names if name not in self._definitions)
        self._definitions[name] = text
        self._by_text[text] = name
        self._aliases.insert(self._place_for(name, text), Alias(name, attribute, trailing=False))
        return name

    def _place_for(self, name: str, text: str) -> int:
        """Among its namesakes, as MLIR sorts them, but after the aliases that it uses."""
        stem, uses = name.rstrip("0123456789"), _REFERENCE.findall(text)
        place = 0
        for index, alias in enumerate(self._aliases, 1):
            sorts_before = alias.name.rstrip("0123456789") <= stem
            if alias.name in uses or (sorts_before and type(alias.value) not in LOCATION_CLASSES):
                place = index
        return place

    def lines(self, body: str, *, locations: bool) -> tuple[list[str], list[str]]:
        """The definitions that go before `body`, and those that go after it."""
        used = set(_REFERENCE.findall(body)) if self._aliases else set[str]()
        before: list[str] = []
        after: list[str] = []
        in_order = sorted(self._aliases, key=lambda alias: alias.trailing)
        for alias in reversed(in_order):
            if type(alias.value) in LOCATION_CLASSES:
                keep = locations
            else:
                keep = alias.name not in self._surroundings.used_aliases
            if ((keep and self._is_on) or alias.name in used) and alias.name in self._definitions:
                text = self._definitions[alias.name]
                used.update(_REFERENCE.findall(text))
                (after if alias.trailing else before).append(f"{alias.name} = {text}")
        return before[::-1], after[::-1]
