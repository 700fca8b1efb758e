"""`--validate` in the hook. Passes run when a kernel is compiled, but its sizes come with a launch.

So what each pass changed travels in the kernel's metadata, also from a process that only compiles.
"""

from collections.abc import Sequence
from typing import Any

from ..validation import Change
from .hook import Hook
from .launches import Launch
from .records import described

_KEY = "warploom_changes"


def attach(metadata: dict[str, Any], name: str, hook: Hook, changes: Sequence[Change]) -> None:
    metadata.setdefault(_KEY, {}).setdefault(hook.key, []).extend(changes)
    hook.record(metadata["hash"], "changes", (name, changes))


def validate_launch(launch: Launch, hooks: Sequence[Hook]) -> None:
    """A kernel's first launch, before it runs."""
    key = launch.compiled.hash
    for hook in hooks:
        changes = getattr(launch.compiled.metadata, _KEY, {}).get(hook.key)
        if changes and key not in hook.validated and (sizes := described(launch)) is not None:
            hook.record(key, "validated", None)
            hook.validate(launch.name, [Change(*each) for each in changes], sizes)
            hook.validated.add(key)
