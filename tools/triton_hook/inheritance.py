"""The description of the open blocks that a child process gets, and the hooks made from it."""

import json
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any, Self

from ...rewriting.pipeline import PipelineError
from ...syntax.diagnostics import DiagnosticError
from ..toolchain import Toolchain
from .blame import as_fault
from .hook import Hook, HookError, Options
from .knob import import_triton
from .mailbox import Mailbox
from .user_code import is_library

_VERSION = 6
"""Of the description, and of the reports that children send back."""

Stored = dict[str, Any]
"""A block of `warploom env`. It has a version of its own, and is handed down as it came."""


@dataclass(frozen=True)
class Settings:
    """All that another process needs to open the same block."""

    options: Options
    load: list[str]
    patterns: list[str]
    search_path: list[str]
    digest: str
    key: str
    mailbox: Mailbox | None
    stored: Stored | None

    @classmethod
    def of(cls, hook: Hook, stored: Stored | None = None) -> Self:
        return cls(
            hook.options,
            list(hook.toolchain.plugins.named),
            [os.path.abspath(source.name) for source in hook.toolchain.pattern_sources],
            [path for path in map(os.path.abspath, sys.path) if not is_library(path)],
            hook.digest,
            hook.key,
            hook.mailbox,
            stored,
        )

    def rebuild(self) -> Hook:
        sys.path += [path for path in self.search_path if path not in sys.path]
        try:
            hook = Hook(Toolchain(self.load, self.patterns), **self.options._asdict())
            import_triton(synced=bool(hook.passes["synced"]))
            if hook.digest != self.digest:  # its kernels would be cached as those of the old code
                raise HookError(
                    "a plug-in, a pattern, the plan or warploom is not what the parent has loaded"
                )
        except (DiagnosticError, PipelineError, HookError) as error:
            message = f"a child process cannot open the hook:\n{error}"
            if self.mailbox is not None and self.options.blames:
                self.mailbox.post("record", as_fault(message))
            elif self.mailbox is not None:
                self.mailbox.post("failure", message)
            raise HookError(message) from error
        hook.key, hook.mailbox = self.key, self.mailbox
        return hook


def write(blocks: Sequence[Settings]) -> str:
    described = [each.stored or asdict(each) for each in blocks]
    if len(blocks) == 1 and blocks[0].stored:
        return json.dumps(described[0])
    return json.dumps({"version": _VERSION, "blocks": described}) if blocks else ""


def read(description: str) -> list[Settings | Stored]:
    if not description:
        return []
    with suppress(ValueError, TypeError, KeyError):
        whole: dict[str, Any] = json.loads(description)
        if type(whole) is dict and "run" in whole:
            return [whole]
        if whole["version"] == _VERSION:
            return [each if "run" in each else _settings(**each) for each in whole["blocks"]]
    raise HookError("it was not set by this version of warploom")


def _settings(options: Any, mailbox: Any, **others: Any) -> Settings:
    return Settings(Options.from_json(options), mailbox=Mailbox(*mailbox), **others)
