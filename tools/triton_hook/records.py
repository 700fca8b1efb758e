"""Notes each kernel's source and its launches, so that its compilation can be repeated."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from ..triton_passes.steps import FROM_GLUON, TO_TTGIR, TO_TTIR
from .dumps import is_capturing
from .hook import Hook
from .launches import Launch

_MOST_LAUNCHES = 4
"""Of one kernel, that differ."""

_noted = WeakKeyDictionary[Any, list[Any]]()


class Compiled(NamedTuple):
    name: str
    text: str
    arch: int
    options: dict[str, Any]
    first: str
    """The function of Triton's backend that was given `text`."""


def note_source(backend: Any, hooks: Sequence[Hook]) -> None:
    """Of the one kernel that this backend object compiles."""
    waiting = list(hooks)

    def lower(function: str, stock: Callable[..., Any], *arguments: Any) -> Any:
        module, metadata, options, arch = arguments
        plain = {k: v for k, v in options.__dict__.items() if isinstance(v, int | str)}
        while waiting:
            source = Compiled(module.get_entry_func_name(), str(module), arch, plain, function)
            waiting.pop().record(metadata.get("hash", source.text), "compiled", source)
        return stock(*arguments)

    for function in (TO_TTIR, TO_TTGIR, FROM_GLUON):
        setattr(backend, function, partial(lower, function, getattr(backend, function)))


def note_launch(launch: Launch, hooks: Sequence[Hook]) -> None:
    if len(noted := _noted.setdefault(launch.compiled, [])) >= _MOST_LAUNCHES:
        return
    if (sizes := described(launch)) is not None and sizes not in noted:
        noted.append(sizes)
        for hook in hooks:
            hook.record(launch.compiled.hash, "launch", sizes)


def described(launch: Launch) -> dict[str, Any] | None:
    """As a recorded launch. None if it runs nothing, or its tensors cannot be read."""
    from ...interpreter.faults import WrongArguments
    from ...interpreter.launches import recorded
    from .arrays import arguments_of, likeness

    if all(launch.grid) and not is_capturing():
        with suppress(WrongArguments):
            return recorded(launch.grid, arguments_of(launch, likeness))
    return None
