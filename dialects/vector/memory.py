"""Ops that move vectors to and from memrefs and tensors."""

from collections.abc import Iterator
from typing import ClassVar

from xdsl.dialects.builtin import (
    BoolAttr,
    IntegerAttr,
    MemRefType,
    StringAttr,
    TensorType,
    VectorType,
)
from xdsl.irdl import (
    operand_def,
    opt_operand_def,
    opt_prop_def,
    opt_result_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
)

from ...ir import effects as fx
from ...ir.types import INDEX, element_of, is_memref, is_vector, shape_of
from .._definitions.checks import require_rank
from .._definitions.keywords import KeywordAttr
from .._definitions.lazy import irdl_attr_definition, irdl_op_definition
from .._definitions.op import Op
from .._definitions.respelled import Respelled
from ..memref.spaces import space_of


class _Access(Respelled):
    KIND: ClassVar[type[fx.Access]]
    MOVED: ClassVar = ("alignment",)
    base = operand_def(MemRefType | TensorType)
    indices = var_operand_def(INDEX)
    alignment = opt_prop_def(IntegerAttr)
    traits = traits_def(fx.Declared())

    def effects(self) -> Iterator[fx.Effect]:
        """Any of the elements."""
        if not is_memref(base := self.base.type):
            return
        if min(shape := shape_of(base), default=0) <= 0:
            yield self.KIND(self.base, space_of(base))
        else:
            corner = (0,) * len(shape)
            yield self.KIND(self.base, space_of(base), indices=corner, extents=shape, masked=True)

    def verify_(self) -> None:
        require_rank(self.base.type, len(self.indices), "indices")


class _WholeAccess(_Access):
    MOVED: ClassVar = ("alignment", "nontemporal")
    nontemporal = opt_prop_def(BoolAttr)

    def effects(self) -> Iterator[fx.Effect]:
        base = self.base.type
        shape = shape_of((self.results or self.operands)[0].type)
        if len(shape) == 1 and not is_vector(element_of(base)):
            yield self.KIND(self.base, space_of(base), indices=self.indices, count=shape[0])
        elif 1 < len(shape) <= len(self.indices) and not is_vector(element_of(base)):
            extents = (*(1 for _ in self.indices[len(shape) :]), *shape)
            yield self.KIND(self.base, space_of(base), indices=self.indices, extents=extents)
        else:
            yield from super().effects()


@irdl_op_definition
class LoadOp(_WholeAccess):
    name = "vector.load"
    result = result_def(VectorType)
    KIND: ClassVar = fx.Read
    FORMAT: ClassVar = "$base `[` $indices `]` attr-dict `:` type($base) `,` type($result)"


@irdl_op_definition
class StoreOp(_WholeAccess):
    name = "vector.store"
    vector = operand_def(VectorType)
    KIND: ClassVar = fx.Write
    FORMAT: ClassVar = (
        "$vector `,` $base `[` $indices `]` attr-dict `:` type($base) `,` type($vector)"
    )


class _MaskedAccess(_Access):
    def effects(self) -> Iterator[fx.Effect]:
        base, shape = self.base.type, shape_of(self.operands[-1].type)
        if len(shape) == 1 and not is_vector(element_of(base)):
            space, count = space_of(base), shape[0]
            yield self.KIND(self.base, space, indices=self.indices, count=count, masked=True)
        else:
            yield from super().effects()


# xDSL lists a class's own operands before those that it inherits, so these repeat the first two.
class _MaskedLoad(_MaskedAccess):
    base = operand_def(MemRefType)
    indices = var_operand_def(INDEX)
    mask = operand_def(VectorType)
    pass_thru = operand_def(VectorType)
    result = result_def(VectorType)
    KIND: ClassVar = fx.Read
    FORMAT: ClassVar = (
        "$base `[` $indices `]` `,` $mask `,` $pass_thru attr-dict"
        " `:` type($base) `,` type($mask) `,` type($pass_thru) `into` type($result)"
    )


class _MaskedStore(_MaskedAccess):
    base = operand_def(MemRefType)
    indices = var_operand_def(INDEX)
    mask = operand_def(VectorType)
    value_to_store = operand_def(VectorType)
    KIND: ClassVar = fx.Write
    FORMAT: ClassVar = (
        "$base `[` $indices `]` `,` $mask `,` $value_to_store attr-dict"
        " `:` type($base) `,` type($mask) `,` type($value_to_store)"
    )


@irdl_op_definition
class MaskedLoadOp(_MaskedLoad):
    name = "vector.maskedload"


@irdl_op_definition
class ExpandLoadOp(_MaskedLoad):
    name = "vector.expandload"


@irdl_op_definition
class MaskedStoreOp(_MaskedStore):
    name = "vector.maskedstore"


@irdl_op_definition
class CompressStoreOp(_MaskedStore):
    name = "vector.compressstore"


@irdl_op_definition
class GatherOp(_Access):
    name = "vector.gather"
    base = operand_def(MemRefType | TensorType)
    indices = var_operand_def(INDEX)
    index_vec = operand_def(VectorType)
    mask = operand_def(VectorType)
    pass_thru = operand_def(VectorType)
    result = result_def(VectorType)
    KIND: ClassVar = fx.Read
    FORMAT: ClassVar = (
        "$base `[` $indices `]` `[` $index_vec `]` `,` $mask `,` $pass_thru attr-dict `:`"
        " type($base) `,` type($index_vec) `,` type($mask) `,` type($pass_thru)"
        " `into` type($result)"
    )


@irdl_op_definition
class ScatterOp(_Access):
    name = "vector.scatter"
    base = operand_def(MemRefType | TensorType)
    indices = var_operand_def(INDEX)
    index_vec = operand_def(VectorType)
    mask = operand_def(VectorType)
    value_to_store = operand_def(VectorType)
    result = opt_result_def(TensorType)
    KIND: ClassVar = fx.Write
    FORMAT: ClassVar = (
        "$base `[` $indices `]` `[` $index_vec `]` `,` $mask `,` $value_to_store attr-dict `:`"
        " type($base) `,` type($index_vec) `,` type($mask) `,` type($value_to_store)"
        " (`->` type($result)^)?"
    )


@irdl_attr_definition
class PrintPunctuationAttr(KeywordAttr):
    name = "vector.punctuation"
    KEYWORDS = "no_punctuation newline comma open close"


@irdl_op_definition
class PrintOp(Op):
    name = "vector.print"
    source = opt_operand_def()
    punctuation = prop_def(PrintPunctuationAttr, default_value=PrintPunctuationAttr("newline"))
    string_literal = opt_prop_def(StringAttr, prop_name="stringLiteral")
    traits = traits_def(fx.Declared())
    assembly_format = (
        "($source^ `:` type($source))? (`str` $stringLiteral^)?"
        " (`punctuation` $punctuation^)? attr-dict"
    )

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.SideEffect()
