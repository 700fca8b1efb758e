"""`--validate`: compares a module before and after each pass that changes it."""

import json
import os
import shutil
import tempfile
from collections.abc import Callable, Generator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ..interpreter.faults import WrongArguments
from ..ir.release import possible_releases
from ..syntax.diagnostics import Diagnostic, DiagnosticError, remarks_wanted, report
from ..syntax.source import Position, Source, position_of
from ..syntax.text import parse, to_text
from .plugins import Plugins
from .process import write_output


class Change(NamedTuple):
    """What one pass did to a module's text."""

    name: str
    before: str
    after: str
    release: str | None


@contextmanager
def changes(
    then: Callable[[Change], None], module_pass: ModulePass, module: ModuleOp
) -> Generator[None]:
    """With `then` given, an observer of a pipeline."""
    before, releases = to_text(module), possible_releases(module)
    yield
    if (after := to_text(module)) != before:
        release = str(next(iter(releases))) if len(releases) == 1 else None
        then(Change(module_pass.name, before, after, release))


@dataclass(frozen=True)
class Validator:
    """An observer of a pipeline."""

    context: Context
    plugins: Plugins

    def __call__(self, module_pass: ModulePass, module: ModuleOp) -> Any:
        place = position_of(module.ops.first or module)
        return changes(partial(self.check, place=place), module_pass, module)

    def check(self, change: Change, place: Position | None = None, launch: Any = None) -> None:
        """A difference raises DiagnosticError, and leaves the files that show it in a folder."""
        from .comparing import choices_of, compare, with_command

        folder = tempfile.mkdtemp(prefix="warploom-")
        sources = [
            Source(os.path.join(folder, f"{when}.mlir"), text)
            for when, text in (("before", change.before), ("after", change.after))
        ]
        is_kept = False
        try:
            before, after = (
                parse(each, context=self.context, verify=False, triton_release=change.release)
                for each in sources
            )
            with self.plugins.blamed():
                found = compare(before, after, choices=choices_of(launch, None, ()))
            is_kept = found.verdict == "different"
        except WrongArguments as error:
            if launch is not None:  # an earlier stage may take other arguments
                return self.check(change, place)
            return report(
                Diagnostic("warning", f"pass '{change.name}' is not validated: {error}", place)
            )
        finally:
            if not is_kept:
                shutil.rmtree(folder)
        if found.has_gap and launch is not None:  # such as the trips that an unrolled loop leaves
            return self.check(change, place)
        if found.diagnostic is None:
            message = f"pass '{change.name}' keeps the values of {found.summary}"
            return report(Diagnostic("remark", message, place)) if remarks_wanted() else None
        if found.verdict == "unknown":
            message = f"after pass '{change.name}', {found.diagnostic.message}"
            return report(Diagnostic("warning", message, place, found.diagnostic.location))
        files = {each.name: each.text for each in sources}
        flags = [f"--load={each}" for each in self.plugins.named]
        flags += [f"--triton-release={change.release}"] if change.release else []
        if launch is not None:
            files[path := os.path.join(folder, "launch.json")] = json.dumps(launch)
            flags.append(f"--launch={path}")
        for path, text in files.items():
            write_output(path, text)
        error = with_command(found, [each.name for each in sources], flags).diagnostic
        assert error is not None
        message = f"pass '{change.name}' changes what the kernel computes: {error.message}"
        raise DiagnosticError(error._replace(message=message))
