"""xDSL's parser, mended."""

import re

from xdsl.context import Context
from xdsl.ir import Operation
from xdsl.parser import Parser

from .source import ORIGIN, Origin, Source

_RESULTS = re.compile(r"(?:%[^=]*=\s*)?")


class SourceParser(Parser):
    def __init__(self, context: Context, source: Source) -> None:
        super().__init__(context, source.text, source.name)
        self.source = source

    def parse_operation(self) -> Operation:
        results = _RESULTS.match(self.source.text, self.pos)
        assert results is not None
        op = super().parse_operation()
        setattr(op, ORIGIN, Origin(self.source, results.end(), tuple(op.operands)))
        return op
