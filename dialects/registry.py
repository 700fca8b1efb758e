"""Finds dialects by name, and imports each only when the input uses it.

The dialect `NAME` is the `DIALECT` of the module or package `dialects/NAME`; failing that, xDSL's.
"""

import os
from collections.abc import Iterable, Sequence
from functools import partial
from importlib import import_module
from typing import Any

from xdsl.context import Context
from xdsl.dialects import get_all_dialects
from xdsl.dialects.builtin import UnregisteredAttr
from xdsl.ir import Attribute, Dialect, Operation, TypeAttribute

from ._definitions.lazy import irdl_attr_definition

_IREE_DIALECTS = ("iree", "hal", "stream", "flow", "util", "pcf", "vm", "amdgpu", "rocdl", "rocm")
"""By the first word of their names."""
_FULLY_DEFINED = ("iree_gpu",)
_RARE_OPS = """
    bufferization.clone bufferization.dealloc bufferization.dealloc_tensor gpu.ballot
    gpu.warp_execute_on_lane_0 iree_gpu.async_dma linalg.elementwise linalg.scaled_contract
    memref.distinct_objects memref.prefetch tensor.gather tensor.scatter vector.type_cast
"""
"""Those of other dialects that a dispatch may hold, and that have no definition either."""


def _module_names() -> list[str]:
    names = (entry.removesuffix(".py") for entry in os.listdir(os.path.dirname(__file__)))
    return sorted(name for name in names if name.isidentifier() and not name.startswith("_"))


def _load(name: str) -> Dialect:
    # A module without DIALECT is a helper: as an empty dialect, it has no ops to find.
    return getattr(import_module(f"{__package__}.{name}"), "DIALECT", None) or Dialect(name)


def all_dialects() -> list[Dialect]:
    """Every dialect that warploom defines, for example to load into a stock xDSL context."""
    dialects = map(_load, _module_names())
    return [d for d in dialects if any(d.operations) or any(d.attributes)]


@irdl_attr_definition(init=False)
class _OpaqueAttr(UnregisteredAttr):
    """One class for all: xDSL's, one for each name and context, never compare equal."""


@irdl_attr_definition(init=False)
class _OpaqueType(UnregisteredAttr, TypeAttribute):
    pass


class _Context(Context):
    """Keeps as text the ops, attributes and types of IREE's dialects that have no definition here.

    IREE's dumps are full of host code and configuration that change with each release and that no
    pass reads.
    """

    def get_optional_op(
        self, name: str, *, dialect_stack: Sequence[str] = ()
    ) -> type[Operation] | None:
        if (known := self._get_known_op(name)) is not None:
            return known
        if not _is_kept_as_text(name):
            return super().get_optional_op(name, dialect_stack=dialect_stack)
        from ._definitions.text_ops import text_op_class

        dialect = name.partition(".")[0]
        module = import_module(f"{__package__}.{dialect}") if dialect in _module_names() else None
        kind = self._loaded_ops[name] = text_op_class(name, getattr(module, "TEXT_OPS", ()))
        return kind

    def load_attr_or_type(self, attr: type[Attribute]) -> None:
        # xDSL's `issubclass`, where it fails, tries every subclass of TypeAttribute in turn.
        table: dict[str, Any] = (
            self._loaded_types if TypeAttribute in attr.__mro__ else self._loaded_attrs
        )
        if table.setdefault(attr.name, attr) is not attr:
            super().load_attr_or_type(attr)

    def get_optional_attr(self, name: str) -> type[Attribute] | None:
        self.get_optional_dialect(name.partition(".")[0])
        return self._loaded_attrs.get(name) or (_OpaqueAttr if self._keeps(name) else None)

    def get_optional_type(self, name: str) -> type[TypeAttribute] | None:
        self.get_optional_dialect(name.partition(".")[0])
        return self._loaded_types.get(name) or (_OpaqueType if self._keeps(name) else None)

    def _keeps(self, name: str) -> bool:
        return self.allow_unregistered or _is_irees(name)


def _is_irees(name: str) -> bool:
    return name.partition(".")[0].partition("_")[0] in _IREE_DIALECTS


def _is_kept_as_text(op: str) -> bool:
    dialect, _, mnemonic = op.partition(".")
    is_open = _is_irees(dialect) and dialect not in _FULLY_DEFINED
    return (is_open and bool(mnemonic)) or op.startswith("llvm.intr.") or op in _RARE_OPS.split()


def new_context(dialects: Iterable[Dialect] = (), *, allow_unregistered: bool = False) -> Context:
    """A context that knows `dialects`, then warploom's, then xDSL's."""
    factories = get_all_dialects()
    factories.update((name, partial(_load, name)) for name in _module_names())
    factories.update((dialect.name, lambda dialect=dialect: dialect) for dialect in dialects)
    context = _Context(allow_unregistered)
    for name, factory in factories.items():
        context.register_dialect(name, factory)
    return context
