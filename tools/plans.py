"""The file in which `warploom tune` keeps its winners. docs/tune.md has the format."""

import json
import os
import re
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, cast

from ..syntax.diagnostics import Diagnostic, DiagnosticError
from ..syntax.files import json_in, read_source
from ..syntax.source import Position, Source
from .process import CommandError, is_stream, write_output

VERSION = 1


class Recipe(NamedTuple):
    """A pipeline for each stage. With none, the kernel is Triton's own."""

    ttir: str = ""
    ttgir: str = ""

    @staticmethod
    def parse(text: str) -> "Recipe":
        """`A`, `ttir: A` or `ttir: A; B`, where what names no stage is for the final TTGIR."""
        if (match := re.fullmatch(r"\s*ttir:([^;]*)(?:;(.*))?", text, re.DOTALL)) is None:
            return Recipe("", text.strip())
        return Recipe(match[1].strip(), (match[2] or "").strip())

    def __str__(self) -> str:
        return "; ".join(filter(None, (self.ttir and f"ttir: {self.ttir}", self.ttgir)))


class Entry(NamedTuple):
    kernel: str
    digest: str
    """Of the kernel's first IR, without locations, and of its options."""
    gpu: str
    triton: str
    sizes: list[int]
    """Of the launch that was timed: its number of programs, then its integer arguments."""
    passes: str
    stock_us: float
    tuned_us: float
    candidates: dict[str, str]
    """What became of each."""

    @property
    def place(self) -> tuple[object, ...]:
        """A plan has one entry for each."""
        return self.digest, self.gpu, self.triton, class_of(self.sizes)


def class_of(sizes: Iterable[int]) -> tuple[int, ...]:
    """Launches are alike if their sizes lie between the same powers of two."""
    return tuple(size.bit_length() for size in sizes)


def nearest(entries: Sequence[Entry], sizes: Sequence[int]) -> Entry:
    own = class_of(sizes)
    return min(
        entries, key=lambda e: sum(abs(a - b) for a, b in zip(class_of(e.sizes), own, strict=False))
    )


def _holds_only(given: Any, container: type, kind: type) -> bool:
    values: Any = given.values() if hasattr(given, "values") else given
    return type(given) is container and all(type(each) is kind for each in values)


_Field = tuple[str, Callable[[Any], bool]]
_TEXT: _Field = "a string", lambda value: type(value) is str
_TIME: _Field = "a positive number", lambda v: type(v) in (int, float) and 0 < v < 1e300
_FIELDS: dict[str, _Field] = {
    **dict.fromkeys(("kernel", "digest", "gpu", "triton", "passes"), _TEXT),
    **dict.fromkeys(("stock_us", "tuned_us"), _TIME),
    "sizes": ("a list of integers", lambda v: _holds_only(v, list, int)),
    "candidates": ("an object of strings", lambda v: _holds_only(v, dict, str)),
}


def read_plan(path: str) -> list[Entry]:
    """Raises DiagnosticError, or CommandError."""
    return _read(path)[1]


def _require_file(path: str) -> None:
    if path == "-" or is_stream(path):
        raise CommandError(f"a plan is a plain file, and '{path}' is not")


def _read(path: str) -> tuple[Any, list[Entry]]:
    _require_file(path)
    source = read_source(path)
    whole = json_in(source)
    fields = cast(dict[str, Any], whole) if isinstance(whole, dict) else {}
    if "version" in fields and (type(fields["version"]), fields["version"]) != (int, VERSION):
        found = json.dumps(fields["version"])[:40]
        message = f"this warploom reads plans of version {VERSION}, not {found}"
        raise _error(source, message, r'"version"')
    if "version" not in fields or not isinstance(entries := fields.get("entries"), list):
        raise _error(source, "this is no plan: expected an object with 'version' and 'entries'")
    return fields, [_entry(source, n, each) for n, each in enumerate(cast(list[Any], entries))]


def _entry(source: Source, number: int, given: Any) -> Entry:
    fields = cast(dict[str, Any], given) if isinstance(given, dict) else {}
    for name, (expected, is_right) in _FIELDS.items():
        if not is_right(fields.get(name)):
            raise entry_error(source, number, f"'{name}' must be {expected}")
    return Entry(**{name: fields[name] for name in _FIELDS})


def entry_error(source: Source, number: int, message: str) -> DiagnosticError:
    return _error(source, f"entry {number + 1} of the plan: {message}", r'"kernel"\s*:', number)


def _error(source: Source, message: str, near: str = r"\S", skip: int = 0) -> DiagnosticError:
    starts = [match.start() for match, _ in zip(re.finditer(near, source.text), range(skip + 1))]  # noqa: B905
    return DiagnosticError(Diagnostic("error", message, Position(source, (starts or [0])[-1])))


@contextmanager
def locked(path: str) -> Generator[None]:
    """Against other processes that tune into the same folder."""
    import fcntl

    _require_file(path)
    try:
        folder = os.open(os.path.dirname(os.path.realpath(path)), os.O_RDONLY)
    except OSError as error:
        raise CommandError(f"cannot write '{path}': {error.strerror}") from None
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        yield
    finally:
        os.close(folder)


def add_to_plan(path: str, *new: Entry) -> None:
    """Makes the file if there is none. What else is in it stays; one that is no plan too."""
    with locked(path):
        exists = os.path.exists(path)
        empty: dict[str, Any] = {"version": VERSION, "entries": []}
        whole, old = _read(path) if exists else (empty, list[Entry]())
        places = [each.place for each in old]
        entries: list[Any] = whole["entries"]
        for each in new:
            if each.place in places:
                entries[places.index(each.place)] |= each._asdict()
            else:
                entries.append(each._asdict())
                places.append(each.place)
        if new or not exists:
            write_output(path, f"{json.dumps(whole, indent=2)}\n")
        elif not os.access(path, os.W_OK):
            raise CommandError(f"cannot write '{path}': Permission denied")
