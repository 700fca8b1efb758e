"""Loads plug-ins: Python files and modules that define xDSL passes and dialects."""

import os
import sys
import time
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType
from typing import Any, NamedTuple

from xdsl.dialects.builtin import FileLineColLoc, IntAttr, StringAttr
from xdsl.ir import Dialect
from xdsl.passes import ModulePass

from ..dialects.registry import new_context
from ..rewriting.pipeline import PassCrash
from ..syntax.diagnostics import Diagnostic, DiagnosticError

ENTRY_POINT_GROUP = "warploom.plugins"
LOADED_SOURCE = "_warploom_loaded_source"
"""The attribute under which a plug-in's module keeps the text that it was made from."""

imported_at: dict[str, float] = {}
"""For each module that a plug-in has imported as it loaded, a time just before that."""


class Plugins(NamedTuple):
    modules: tuple[ModuleType, ...] = ()
    passes: tuple[type[ModulePass], ...] = ()
    dialects: tuple[Dialect, ...] = ()
    named: tuple[str, ...] = ()
    """The plug-ins that were asked for, by names that hold in any working directory."""

    def blame(self, error: BaseException) -> Diagnostic | None:
        """`error` at the line of the plug-in that caused it, or None if no plug-in did."""
        if not self.modules:
            return None
        message = str(error) if isinstance(error, PassCrash) else _describe(error)
        roots = [root for module in self.modules for root in _roots(module)]
        places = _own_frames(error.__cause__ or error, roots)
        if not places and isinstance(error, PassCrash):
            names = error.pass_name.split(",")
            places = [_definition(p) for p in self.passes if p.name in names][:1]
        return _at(places, message) if places else None

    @contextmanager
    def blamed(self) -> Generator[None]:
        """What a plug-in's code raises inside becomes a DiagnosticError at its own line."""
        try:
            yield
        except DiagnosticError:
            raise
        except (Exception, SystemExit) as error:
            if (fault := self.blame(error)) is None:
                raise
            raise DiagnosticError(fault) from None


def load_plugins(names: Iterable[str] = ()) -> Plugins:
    """The installed plug-ins, then these files or modules. Raises DiagnosticError."""
    names = tuple(names)
    modules: list[ModuleType] = []
    passes: dict[str, type[ModulePass]] = {}
    dialects: dict[str, Dialect] = {}
    # A named plug-in may replace an installed one's passes: it is often a newer copy of it.
    for group in (_installed(), names):
        defined: dict[str, type[ModulePass]] = {}
        for name in dict.fromkeys(group):
            modules.append(_import(name))
            members = list(_members(modules[-1]))
            if not members:
                raise _refusal(f"the plug-in '{name}' defines no named ModulePass and no Dialect")
            for member in members:
                if isinstance(member, Dialect):
                    dialects[member.name] = _extend(dialects.get(member.name), member)
                elif defined.setdefault(member.name, member) is not member:
                    message = f"another class already defines the pass '{member.name}'"
                    raise _refusal(message, _definition(member))
        passes |= defined
    named = tuple(os.path.abspath(name) if _is_file(name) else name for name in names)
    return Plugins(tuple(modules), tuple(passes.values()), tuple(dialects.values()), named)


def _installed() -> list[str]:
    if not any(f"[{ENTRY_POINT_GROUP}]".encode() in text for text in _entry_point_files()):
        return []  # importlib.metadata would add a tenth to every start-up
    from importlib.metadata import entry_points

    return sorted(entry.module for entry in entry_points(group=ENTRY_POINT_GROUP))


def _entry_point_files() -> Iterator[bytes]:
    for folder in sys.path:
        try:
            entries = os.listdir(folder or ".")
        except OSError:
            continue
        for entry in entries:
            if entry.endswith((".dist-info", ".egg-info")):
                try:
                    with open(os.path.join(folder, entry, "entry_points.txt"), "rb") as file:
                        yield file.read()
                except OSError:
                    continue


def _is_file(name: str) -> bool:
    return name.endswith(".py") or not all(part.isidentifier() for part in name.split("."))


def _import(name: str) -> ModuleType:
    is_file = _is_file(name)
    if is_file and not os.path.isfile(name):
        raise _refusal(f"cannot load the plug-in '{name}': no such file")
    # Last on the path, the plug-in's neighbours can be imported but hide no installed package.
    folder = os.path.dirname(os.path.abspath(name))
    if folder not in sys.path:
        sys.path.append(folder)
    earlier, now = set(sys.modules), time.time()
    try:
        return _run_file(os.path.abspath(name)) if is_file else import_module(name)
    except SyntaxError as error:
        location = _location(error.filename or name, error.lineno or 1, error.offset or 1)
        raise _refusal(f"{type(error).__name__}: {error.msg}", location) from error
    except (Exception, SystemExit) as error:
        if is_file:
            roots = [os.path.abspath(name)]
        else:
            package = name.partition(".")[0]
            stems = [os.path.join(os.path.abspath(entry), package) for entry in sys.path]
            roots = [stem + ending for stem in stems for ending in (".py", os.sep)]
        message = f"cannot load the plug-in '{name}': {_describe(error)}"
        raise DiagnosticError(_at(_own_frames(error, roots), message)) from error
    finally:
        imported_at.update(dict.fromkeys(set(sys.modules) - earlier, now))


def _run_file(path: str) -> ModuleType:
    """Runs the file once for each text that it has, so that an edit always takes effect."""
    with open(path, "rb") as file:
        source = file.read()
    name = "warploom_plugin_" + "".join(c if c.isalnum() else f"_{ord(c):x}_" for c in path)
    module = sys.modules.get(name)
    if module is None or vars(module).get(LOADED_SOURCE) != source:
        module = sys.modules[name] = ModuleType(name)  # where dataclasses look up annotations
        module.__file__ = path
        exec(compile(source, path, "exec"), vars(module))
        vars(module)[LOADED_SOURCE] = source
    return module


def _members(module: ModuleType) -> Iterator[type[ModulePass] | Dialect]:
    seen: set[int] = set()
    for member in list(vars(module).values()):
        if id(member) in seen:
            continue
        seen.add(id(member))
        if isinstance(member, Dialect):
            if any(map(_is_foreign, [*member.operations, *member.attributes])):
                yield member
        elif isinstance(member, type) and issubclass(member, ModulePass):
            is_named = isinstance(getattr(member, "name", None), str)
            if is_named and _is_foreign(member):
                yield member


def _is_foreign(definition: type[Any]) -> bool:
    return definition.__module__.partition(".")[0] not in ("warploom", "xdsl")


def _extend(known: Dialect | None, added: Dialect) -> Dialect:
    """A plug-in's dialect adds to the one of the same name, and wins where they overlap."""
    known = known or new_context().get_optional_dialect(added.name)
    if known is None:
        return added
    operations = {op.name: op for op in (*known.operations, *added.operations)}
    attributes = {attr.name: attr for attr in (*known.attributes, *added.attributes)}
    return Dialect(added.name, list(operations.values()), list(attributes.values()))


def _roots(module: ModuleType) -> list[str]:
    """The file, or the package's folders, that count as this plug-in's own code."""
    package = sys.modules.get(module.__name__.partition(".")[0], module)
    folders: Iterable[str] = getattr(package, "__path__", ())
    return [folder + os.sep for folder in folders] or [module.__file__ or os.devnull]


def _own_frames(error: BaseException, roots: list[str]) -> list[FileLineColLoc]:
    """The plug-in's lines on the way to `error`, innermost first. A recursion's are given once."""
    import traceback

    frames = traceback.extract_tb(error.__traceback__)
    first = next((i for i, f in enumerate(frames) if f.filename.startswith(tuple(roots))), None)
    if first is None:
        return []
    # A helper in the plug-in's folder is the plug-in's too.
    folders = {os.path.dirname(f.filename) for f in frames if f.filename.startswith(tuple(roots))}
    places = dict.fromkeys(
        (frame.filename, frame.lineno or 1, (frame.colno or 0) + 1)
        for frame in reversed(frames[first:])
        if os.path.dirname(frame.filename) in folders
    )
    return [_location(*place) for place in places]


def _at(places: list[FileLineColLoc], message: str) -> Diagnostic:
    notes = (Diagnostic("note", "called from here", location=place) for place in places[1:])
    return Diagnostic("error", message, location=next(iter(places), None), notes=tuple(notes))


def _definition(pass_class: type[ModulePass]) -> FileLineColLoc:
    code = pass_class.apply.__code__
    return _location(code.co_filename, code.co_firstlineno, 1)


def _location(path: str, line: int, column: int) -> FileLineColLoc:
    path = path.removeprefix(os.getcwd() + os.sep)
    return FileLineColLoc(StringAttr(path), IntAttr(line), IntAttr(column))


def _describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"


def _refusal(message: str, location: FileLineColLoc | None = None) -> DiagnosticError:
    return DiagnosticError(Diagnostic("error", message, location=location))
