"""xDSL's decorators for op and attribute classes, made lazy.

Defining a class takes xDSL a millisecond or two, and a kernel uses few of the hundreds that its
dialects have. These do the same work when the class is first used.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import FrozenInstanceError
from operator import attrgetter
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar, cast

from xdsl import irdl
from xdsl.ir import Operation, ParametrizedAttribute, TypedAttribute
from xdsl.irdl import IRDLOperation, OpDef, ParamAttrDef, get_accessors_from_op_def
from xdsl.utils.runtime_final import runtime_final

__all__ = ["irdl_attr_definition", "irdl_custom_directive", "irdl_op_definition", "own_verifier"]

_OpT = TypeVar("_OpT", bound=IRDLOperation)


class _DefinesOnAccess:
    """Stands in for a member of a class until `define` has replaced it."""

    def __init__(self, name: str, define: Callable[[], None]) -> None:
        self._name = name
        self._define = define

    def __get__(self, instance: object, owner: type) -> Any:
        if self._name not in vars(owner):
            raise TypeError(f"{owner.__name__} cannot extend a class that is already defined")
        # Threads that race here define the class twice, alike. A lock could deadlock with imports.
        if vars(owner)[self._name] is self:
            self._define()
        return getattr(owner if instance is None else instance, self._name)


def irdl_op_definition(cls: type[_OpT]) -> type[_OpT]:
    body = dict(vars(cls))

    def define() -> None:
        # xDSL reads a twin, so that other threads never see `cls` half defined.
        twin: Any = type(cls)(cls.__name__, cls.__bases__, body)
        members = get_accessors_from_op_def(OpDef.from_pyrdl(twin), twin.verify_)
        members["__own_verifier__"] = twin.verify_
        # Making an op asks for the definition first, so that goes in last.
        for name in sorted(members, key=lambda name: name == "get_irdl_definition"):
            setattr(cls, name, members[name])

    has_format = cls.assembly_format is not None
    for name in ("get_irdl_definition", "traits", *(("parse", "print") if has_format else ())):
        setattr(cls, name, _DefinesOnAccess(name, define))
    return cls


def own_verifier(op_class: type[Operation]) -> Callable[[Operation], None] | None:
    """The `verify_` that the class was written with. None if it was not defined here."""
    return vars(op_class).get("__own_verifier__")


def _equal(self: Any, other: Any) -> bool:
    if self is other:
        return True
    return type(self) is type(other) and self.__parameters_of__(self) == self.__parameters_of__(
        other
    )


def _hash(self: Any) -> int:
    return hash(self.__parameters_of__(self))


def _repr(self: ParametrizedAttribute) -> str:
    return f"{type(self).__name__}{self.parameters!r}"


def _refuse_change(self: object, name: str, value: object = None) -> NoReturn:
    raise FrozenInstanceError(f"cannot change '{name}' of an attribute")


_FROZEN = {
    "__eq__": _equal,
    "__hash__": _hash,
    "__repr__": _repr,
    "__setattr__": _refuse_change,
    "__delattr__": _refuse_change,
}


def _lazy_attr_definition(cls: Any) -> Any:
    if ParametrizedAttribute not in cls.__mro__ or TypedAttribute in cls.__mro__:
        return irdl.irdl_attr_definition(cls)

    def define() -> None:
        definition = ParamAttrDef.from_pyrdl(cls)
        names = (name for name, _ in definition.parameters)
        cls.__parameters_of__ = attrgetter("name", *names)
        cls.get_irdl_definition = staticmethod(lambda: definition)

    for name, method in _FROZEN.items():
        if cast(dict[str, object], vars(cls)).get(name) is None:
            setattr(cls, name, method)
    cls.get_irdl_definition = _DefinesOnAccess("get_irdl_definition", define)
    return runtime_final(cls)


if TYPE_CHECKING:
    from xdsl.irdl import irdl_attr_definition
else:

    def irdl_attr_definition(cls=None, *, init=True):
        return _lazy_attr_definition if cls is None else _lazy_attr_definition(cls)


def _set_parameters(self: Any, *values: object) -> None:
    self.__dict__.update(zip(self.parameters, values, strict=True))


def _quick_custom_directive(cls: Any) -> Any:
    """xDSL's makes a dataclass of each, of which formats use only the constructor."""
    fields = inspect.get_annotations(cls).items()
    cls.parameters = {name: kind for name, kind in fields if isinstance(kind, type)}
    cls.__init__ = _set_parameters
    return cls


if TYPE_CHECKING:
    from xdsl.irdl.declarative_assembly_format import irdl_custom_directive
else:
    irdl_custom_directive = _quick_custom_directive
