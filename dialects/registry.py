"""Finds dialects by name, and imports each only when the input uses it.

The dialect `NAME` is the `DIALECT` of the module or package `dialects/NAME`; failing that, xDSL's.
"""

import os
from collections.abc import Iterable
from functools import partial
from importlib import import_module

from xdsl.context import Context
from xdsl.dialects import get_all_dialects
from xdsl.dialects.builtin import UnregisteredAttr
from xdsl.ir import Attribute, Dialect, TypeAttribute

_IREE_DIALECTS = ("iree", "hal", "stream", "flow", "util", "pcf", "vm")


def _module_names() -> list[str]:
    names = (entry.removesuffix(".py") for entry in os.listdir(os.path.dirname(__file__)))
    return sorted(name for name in names if name.isidentifier() and not name.startswith("_"))


def _load(name: str) -> Dialect:
    # A module without DIALECT is a helper: the empty dialect makes its "ops" unknown like any other.
    return getattr(import_module(f"{__package__}.{name}"), "DIALECT", None) or Dialect(name)


def all_dialects() -> list[Dialect]:
    """Every dialect that warploom defines, for example to load into a stock xDSL context."""
    dialects = map(_load, _module_names())
    return [d for d in dialects if any(d.operations) or any(d.attributes)]


def _is_iree(name: str) -> bool:
    return name.partition(".")[0].partition("_")[0] in _IREE_DIALECTS


class _Context(Context):
    """Keeps as text the attributes and types of IREE's dialects that have no definition here.

    IREE's dumps are full of configuration that changes with each release and that no pass reads.
    """

    def get_optional_attr(self, name: str) -> type[Attribute] | None:
        found = super().get_optional_attr(name)
        if found is None and _is_iree(name):
            found = self._loaded_attrs[name] = UnregisteredAttr.with_name_and_type(name, False)
        return found

    def get_optional_type(self, name: str) -> type[TypeAttribute] | None:
        found = super().get_optional_type(name)
        if found is None and _is_iree(name):
            opaque = UnregisteredAttr.with_name_and_type(name, True)
            assert issubclass(opaque, TypeAttribute)
            found = self._loaded_types[name] = opaque
        return found


def new_context(dialects: Iterable[Dialect] = (), *, allow_unregistered: bool = False) -> Context:
    """A context that knows `dialects`, then warploom's, then xDSL's."""
    factories = get_all_dialects()
    factories.update((name, partial(_load, name)) for name in _module_names())
    factories.update((dialect.name, lambda dialect=dialect: dialect) for dialect in dialects)
    context = _Context(allow_unregistered)
    for name, factory in factories.items():
        context.register_dialect(name, factory)
    return context
