"""Triton's `add_*` bindings, by the names and options that `triton-opt` knows their passes by.

A pass manager can print its pipeline. So each binding is called on an empty one, to see which
pass it adds, and again with each argument changed, to see which option that is.
"""

import functools
import re
from collections.abc import Callable, Iterator, Mapping
from importlib import import_module
from types import ModuleType
from typing import Any, NamedTuple

Value = bool | int | str

_SAMPLES: dict[str, tuple[Value, Value]] = {"bool": (False, True), "int": (1, 2), "str": ("a", "b")}
_SIGNATURE = re.compile(r"(?m)^(?:\d+\. )?add_\w+\((arg.*)\) ->")
_SPELLING = re.compile(r"(?:[\w.]+\()*([\w-]+)(?:\{(.*)\})?\)*", re.DOTALL)


class Binding(NamedTuple):
    add: Callable[..., None]
    settable: dict[str, str]
    """The option that each argument sets, in their order, and the name of its type."""
    fixed: dict[str, str]
    """The other options, with their values."""


def library() -> Any:
    return import_module("triton._C.libtriton")


def new_context() -> Any:
    context = library().ir.context()
    library().ir.load_dialects(context)
    library().nvidia.load_dialects(context)
    return context


def read_module(path: str, context: Any) -> Any:
    """Raises RuntimeError, once Triton has printed why."""
    module = library().ir.parse_mlir_module(path, context)
    module.context = context  # which keeps it alive
    return module


def spelling(add: Callable[[Any], None], context: Any) -> tuple[str, dict[str, str]]:
    """The name and the options of the pass that `add` adds to a pass manager."""
    manager = library().ir.pass_manager(context)
    add(manager)
    match = _SPELLING.match(manager.get_pipeline_str())
    assert match is not None
    return match[1], dict(re.findall(r"([\w-]+)=(\S*)", match[2] or ""))


@functools.cache
def table() -> dict[str, Binding]:
    context = new_context()
    found: dict[str, Binding] = {}
    for add in (*_adders(library().passes), *_adders(library().nvidia.passes)):
        if (kinds := _argument_types(add)) is not None:
            name, binding = _probe(add, kinds, context)
            found.setdefault(name, binding)
    return found


def add_pass(manager: Any, name: str, options: Mapping[str, Value]) -> None:
    binding = table()[name]
    binding.add(manager, *(options[option] for option in binding.settable))


def _adders(group: ModuleType) -> Iterator[Any]:
    for name, member in vars(group).items():
        if isinstance(member, ModuleType) and name != "plugin":  # whose passes take any options
            yield from _adders(member)
        elif name.startswith("add_"):
            yield member


def _argument_types(add: Callable[..., None]) -> list[str] | None:
    """After the pass manager, in the longest overload. None if one is no plain value."""
    overloads = [
        re.findall(r"arg\d*: ([^,]+)", each) for each in _SIGNATURE.findall(add.__doc__ or "")
    ]
    longest: list[str] = max(overloads, key=len, default=list[str]())
    kinds = ["int" if "SupportsInt" in kind else kind for kind in longest[1:]]
    return kinds if longest and all(kind in _SAMPLES for kind in kinds) else None


def _probe(add: Callable[..., None], kinds: list[str], context: Any) -> tuple[str, Binding]:
    def spelled(changed: int | None) -> tuple[str, dict[str, str]]:
        arguments = [_SAMPLES[kind][index == changed] for index, kind in enumerate(kinds)]
        return spelling(lambda manager: add(manager, *arguments), context)

    name, options = spelled(None)
    settable: dict[str, str] = {}
    for index, kind in enumerate(kinds):
        others = spelled(index)[1]
        option = next((key for key in options if options[key] != others[key]), f"argument-{index}")
        settable[option] = kind
    fixed = {key: value for key, value in options.items() if key not in settable}
    return name, Binding(add, settable, fixed)
