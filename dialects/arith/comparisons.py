"""Comparisons and `arith.select`."""

import operator
from typing import ClassVar

from xdsl.dialects.builtin import IntegerAttr, i1, i64
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.irdl import operand_def, prop_def, result_def, traits_def
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.printer import Printer
from xdsl.traits import Pure
from xdsl.utils.exceptions import VerifyException

from ...ir import interfaces, types
from .._definitions.folding import Folded, Folds
from .._definitions.lazy import irdl_op_definition
from .._definitions.syntax import print_types, print_values
from .constant import constant_int, fold_to_int, signed, unsigned
from .elementwise import (
    INTEGERS,
    Binary,
    Elementwise,
    OnFloats,
    Signature,
    require_kind,
    require_mask_of,
    require_same,
)


class _Comparison(Binary):
    PREDICATES: ClassVar[tuple[str, ...]]
    predicate = prop_def(IntegerAttr)
    traits = traits_def(Pure())

    def __init__(self, lhs: SSAValue | Operation, rhs: SSAValue | Operation, predicate: int | str):
        number = self.PREDICATES.index(predicate) if isinstance(predicate, str) else predicate
        Elementwise.__init__(
            self,
            operands=[lhs, rhs],
            result_types=[types.with_element(SSAValue.get(lhs).type, i1)],
            properties={"predicate": IntegerAttr(number, i64)},
        )

    @property
    def mnemonic(self) -> str:
        return self.PREDICATES[self.predicate.value.data]

    @classmethod
    def parse_operands(
        cls, parser: Parser, properties: dict[str, Attribute]
    ) -> list[UnresolvedOperand]:
        start = parser.pos
        mnemonic = parser.parse_identifier_or_str_literal()
        if mnemonic not in cls.PREDICATES:
            parser.raise_error(f"expected one of {', '.join(cls.PREDICATES)}", start)
        properties["predicate"] = IntegerAttr(cls.PREDICATES.index(mnemonic), i64)
        parser.parse_punctuation(",")
        return super().parse_operands(parser, properties)

    @classmethod
    def parse_signature(cls, parser: Parser) -> Signature:
        type_ = parser.parse_type()
        return (type_, type_), (types.with_element(type_, i1),)

    def print_operands(self, printer: Printer) -> None:
        print_values(printer, self.operands, f" {self.mnemonic}, ")

    def verify_types(self) -> None:
        if not 0 <= self.predicate.value.data < len(self.PREDICATES):
            raise VerifyException(f"unknown predicate {self.predicate.value.data}")
        require_kind(self.lhs.type, self.KIND)
        require_same(self.lhs.type, self.rhs.type)
        require_mask_of(self.result.type, self.lhs.type)


@irdl_op_definition
class CmpiOp(_Comparison, interfaces.IntegerComparison):
    name = "arith.cmpi"
    KIND: ClassVar = INTEGERS
    PREDICATES: ClassVar = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")
    traits = traits_def(Folds())

    def evaluate(self, lhs: int, rhs: int) -> int:
        mnemonic, width = self.mnemonic, types.bit_width(self.lhs.type)
        read = unsigned if mnemonic[0] == "u" else signed
        return int(getattr(operator, mnemonic[-2:])(read(lhs, width), read(rhs, width)))

    def fold(self) -> Folded:
        lhs, rhs = (0, 0) if self.lhs is self.rhs else map(constant_int, (self.lhs, self.rhs))
        if lhs is None or rhs is None:
            return None
        return fold_to_int(self.evaluate(lhs, rhs), self.result.type)


@irdl_op_definition
class CmpfOp(_Comparison, OnFloats):
    name = "arith.cmpf"
    PREDICATES: ClassVar = (
        *("false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord"),
        *("ueq", "ugt", "uge", "ult", "ule", "une", "uno", "true"),
    )


@irdl_op_definition
class SelectOp(Elementwise, interfaces.Select, interfaces.IntegerFunction):
    """`lhs` where `cond` holds and `rhs` elsewhere. An `i1` chooses between values of any type."""

    name = "arith.select"
    ARITY: ClassVar = 3
    cond = operand_def()
    lhs = operand_def()
    rhs = operand_def()
    result = result_def()
    traits = traits_def(Pure(), Folds())

    def __init__(
        self, cond: SSAValue | Operation, lhs: SSAValue | Operation, rhs: SSAValue | Operation
    ):
        super().__init__(operands=[cond, lhs, rhs], result_types=[SSAValue.get(lhs).type])

    @classmethod
    def parse_signature(cls, parser: Parser) -> Signature:
        mask, type_ = i1, parser.parse_type()
        if parser.parse_optional_punctuation(","):
            mask, type_ = type_, parser.parse_type()
        return (mask, type_, type_), (type_,)

    def print_signature(self, printer: Printer) -> None:
        mask = () if self.cond.type == i1 else (self.cond.type,)
        print_types(printer, (*mask, self.result.type), " : ")

    def verify_types(self) -> None:
        require_same(self.result.type, self.lhs.type)
        require_same(self.result.type, self.rhs.type)
        if self.cond.type != i1:
            require_mask_of(self.cond.type, self.result.type)

    def evaluate(self, cond: int, lhs: int, rhs: int) -> int:
        return lhs if cond else rhs

    def fold(self) -> Folded:
        cond = 1 if self.lhs is self.rhs else constant_int(self.cond)
        return None if cond is None else (self.lhs if cond else self.rhs,)
