"""The blocks that are open in this process: its own, and those that it has inherited."""

import atexit
import functools
import os
import sys
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

from ...rewriting.pipeline import PipelineError
from ...syntax.diagnostics import DiagnosticError
from .. import children
from ..patching import Patches, when_imported
from ..process import CommandError
from ..toolchain import Path, Toolchain
from . import inductor, knob, launches
from .between import placed
from .cpu import check_settings, interpret, stand_in
from .following import IDENTITY, forced
from .hook import Hook, HookError, LaunchError, Options
from .inheritance import Settings, read, write
from .mailbox import Mailbox
from .stages import is_rewriting, rewriting_here

_THIS_RUN = os.urandom(8).hex()


class _Block:
    def __init__(self, settings: Settings, hook: Hook | None = None) -> None:
        self.settings = settings
        self.is_inherited = hook is None or settings.stored is not None
        self._hook = hook
        self.thread = None if self.is_inherited or settings.options.cpu else _this_thread()
        """None if it covers every thread."""

    def hook(self) -> Hook:
        """Most children compile nothing, so they load the plug-ins only when they must."""
        if self._hook is None:
            with _loading, rewriting_here():
                self._hook = self._hook or self.settings.rebuild()
        return self._hook


_open: tuple[_Block, ...] = ()
_inherited = ""
_shared_key: str | None = None
"""If all threads have the same: Triton asks for it at each launch."""
_launching = Patches()
_launching_for: object = (None, False, False)
_forking = threading.local()
_changing, _loading = threading.RLock(), threading.RLock()


def new_hook(
    toolchain: Toolchain,
    pipeline: str = "",
    synced: str = "",
    *,
    dump: Path | None = None,
    plan: Path | None = None,
    assume: Iterable[str] = (),
    baseline: Path | None = None,
    at: Iterable[tuple[str, str]] = (),
    after: Iterable[tuple[str, str]] = (),
    **others: Any,
) -> Hook:
    """`others` are fields of `Options`."""
    triton = knob.import_triton()
    pipeline, synced, earlier = placed(pipeline, synced, at, after)
    options = Options(pipeline, synced, earlier=earlier, **others)
    options = options._replace(
        assume=assume if isinstance(assume, str) else "; ".join(assume),
        baseline="" if baseline is None else os.path.abspath(baseline),
    )
    if (options.assume or options.baseline) and not options.check:
        raise HookError("facts and a baseline are for the checker, which was not asked for")
    if options.cpu is not None:
        check_settings(options.cpu, triton)
    if dump is not None:
        from .dumps import make_folder

        options = options._replace(dump=make_folder(dump))
    if plan is not None:
        from ..plans import read_plan
        from .devices import gpu_names

        read_plan(os.fspath(plan))  # so that an error has the name as it was given
        gpus = None if options.cpu or is_on_cpu() else gpu_names()
        options = options._replace(plan=os.path.abspath(plan), gpus=gpus)
    hook = Hook(toolchain, **options._asdict())
    for warning in hook.plan.skipped:
        hook.warn(warning)
    knob.import_triton(synced=bool(hook.passes["synced"]))
    return hook


@contextmanager
def opened(
    toolchain: Toolchain, pipeline: str = "", synced: str = "", **others: Any
) -> Generator[Hook]:
    """`others` are as for `new_hook`."""
    hook = new_hook(toolchain, pipeline, synced, **others)
    twin = next((b for b in _open if b.is_inherited and b.settings.digest == hook.digest), None)
    try:
        hook.mailbox = Mailbox.create()
    except OSError as error:
        raise HookError(f"the hook needs a temporary folder: {error}") from None
    if twin is not None:
        hook.outer_mailbox = twin.settings.mailbox
    block = _Block(Settings.of(hook), hook)
    try:
        _change(add=[block])
        yield hook
        hook.validate_the_rest()
    finally:
        _change(remove=[block])
        hook.close()


def is_on_cpu() -> bool:
    return any(block.settings.options.cpu for block in _open)


def inherit() -> None:
    """Opens the blocks that this process has adopted, in place of any that it had adopted."""
    global _inherited
    if (description := children.adopted()) == _inherited:
        return
    _inherited = description
    old = [block for block in _open if block.is_inherited]
    try:
        new = list(_inherited_blocks(description))
    except (CommandError, DiagnosticError, PipelineError, HookError) as error:
        # Inside the user's `import triton`. To go on would be to run unhooked.
        sys.stderr.write(f"warploom: error: cannot follow {children.VARIABLE}:\n{error}\n")
        if _this_thread() is not None:  # where an exception would end only that thread
            sys.stderr.flush()
            os._exit(1)
        raise SystemExit(1) from None
    if description and not new:
        _inherited = ""  # so it is handed on as it is, to a Python that may have Triton
    else:
        _change(add=new, remove=old)


def describe() -> str:
    """What a child that this thread starts is to adopt."""
    return _write(_of_this_thread()) if _inherited == children.adopted() else children.adopted()


def _inherited_blocks(description: str) -> Iterator[_Block]:
    for each in read(description):
        if isinstance(each, Settings):
            yield _Block(each)
        elif find_spec("triton") is not None:  # PyTorch alone has no kernels for us
            from .stored import from_json

            with rewriting_here():
                toolchain, options = from_json(each)
                hook = new_hook(toolchain, **options)
            hook.is_alone = True
            atexit.register(hook.close)
            yield _Block(Settings.of(hook, each), hook)


def _write(blocks: list[_Block]) -> str:
    return write([block.settings for block in blocks])


def _change(add: Iterable[_Block] = (), remove: Iterable[_Block] = ()) -> None:
    global _open, _shared_key
    _keep_inductor_apart()
    with inductor.starting_afresh(), _changing:
        blocks = [*(block for block in _open if block not in remove), *add]
        _open = tuple(sorted(blocks, key=lambda block: not block.is_inherited))
        is_shared = all(block.thread is None for block in _open)
        _shared_key = "".join(b.settings.key for b in _seen_by(None)) if is_shared else None
        children.publish(_write(_seen_by(None)))
        when_imported("triton", _update_knob)
        _update_launching()


def _update_launching() -> None:
    """A process has one GPU: that of the innermost block that stands in for one."""
    global _launching_for
    options = [block.settings.options for block in _open]
    arch = next((each.cpu.arch for each in reversed(options) if each.cpu), None)
    is_watching = any(each.watches_launches for each in options)
    picks = any(each.plan or each.optimizes for each in options)
    if (arch, is_watching, picks) != _launching_for:
        _launching_for = arch, is_watching, picks
        _launching.close()
        if arch or is_watching:
            _launching.when_imported("triton", lambda _: launches.watch(_launching, _launch))
        if picks:
            _launching.when_imported("triton", lambda _: launches.after_load(_launching, _loaded))
        if arch:
            stand_in(_launching, arch)


def _loaded(compiled: Any) -> None:
    from .picking import pick_by_grid, pick_by_plan

    if forced.get() is not None:
        return
    digest, _ = getattr(compiled.metadata, IDENTITY, ("", 0))
    for hook in reversed(_hooks() if digest else ()):
        hook.note_planned(compiled.name, digest)
        if entries := hook.plan.entries.get(digest):
            return pick_by_plan(compiled, entries)
    pick_by_grid(compiled)


def _launch(launch: launches.Launch, proceed: Callable[[], None]) -> None:
    """Each launch comes by here, on the CPU or a GPU, while a block has a use for it."""
    hooks = _hooks()
    if folders := [hook.options.dump for hook in hooks if hook.options.dump]:
        from .dumps import keep_first

        keep_first(launch, folders)
    if recording := [hook for hook in hooks if hook.options.records]:
        from .records import note_launch

        note_launch(launch, recording)
    if validating := [hook for hook in hooks if hook.options.validates]:
        from .validating import validate_launch

        validate_launch(launch, validating)
    for hook in hooks:
        if hook.options.tuning:
            from ..tuning.tuner import tuner_of

            tuner_of(hook).consider(launch, hooks)
    if not (on_cpu := [hook for hook in hooks if hook.options.cpu]):
        return proceed()
    try:
        proceed()  # the stand-in's launcher, which only prepares
        interpret(launch, on_cpu[-1])
    except LaunchError:
        from .dumps import keep

        keep(launch, folders)
        raise


def _update_knob(_: object) -> None:
    if _open:
        knob.install(
            _hooks, _key, always_compile=any(b.settings.options.wants_reports for b in _open)
        )
    else:
        knob.uninstall()


@functools.cache
def _keep_inductor_apart() -> None:
    inductor.keep_apart(_inductor_key, _workers_can_follow)


def _seen_by(thread: threading.Thread | None) -> list[_Block]:
    """Outermost first. A thread with no block of its own follows the oldest open one."""
    blocks = _open
    own = [block for block in blocks if not block.is_inherited]
    if own and all(block.thread is not thread for block in own):
        thread = own[0].thread
    own = [block for block in own if block.thread in (thread, None)]
    # A worker that opens the same block as its parent did must not run the passes twice.
    reopened = {block.settings.digest for block in own}
    return [b for b in blocks if b.is_inherited and b.settings.digest not in reopened] + own


def _of_this_thread() -> list[_Block]:
    return [] if is_rewriting() else _seen_by(_this_thread())


def _this_thread() -> threading.Thread | None:
    """None for the main thread."""
    thread = threading.current_thread()
    return None if thread is threading.main_thread() else thread


def _hooks() -> list[Hook]:
    return [block.hook() for block in _of_this_thread()]


def _key() -> str:
    if _shared_key is not None and not is_rewriting() and forced.get() is None:
        return _shared_key
    recipe = "" if forced.get() is None else f"forced {forced.get()}"
    return "".join(block.settings.key for block in _of_this_thread()) + recipe


def _inductor_key() -> str:
    """Inductor has no switch that makes it always compile, so reports need a key never seen."""
    if len({tuple(b.settings.key for b in _seen_by(block.thread)) for block in _open}) > 1:
        raise HookError(
            "torch.compile shares its kernels among threads, so it cannot be used while "
            "threads have different blocks open"
        )
    settings = [block.settings for block in _of_this_thread()]
    runs = [
        s.mailbox.folder if s.mailbox else _THIS_RUN for s in settings if s.options.wants_reports
    ]
    return "".join([*(each.key for each in settings), *runs])


def _workers_can_follow() -> bool:
    """They cannot load passes that the script itself defines, nor patterns from a pipe.

    With no parent, a worker might load files that have been edited since this process did.
    """
    settings = [block.settings for block in _of_this_thread()]
    return all(
        "__main__" not in each.load
        and all(map(os.path.isfile, each.patterns))
        and not (each.stored and (each.load or each.patterns or each.options.plan))
        for each in settings
    )


def _after_fork() -> None:
    """Only the thread that forked is left, and it is now the main one."""
    global _changing, _loading, _open, _shared_key
    _shared_key = None
    _changing, _loading = threading.RLock(), threading.RLock()
    kept = _seen_by(_forking.thread)
    _open = tuple(block for block in _open if block.is_inherited or block in kept)
    for block in _open:
        block.thread = None


def _before_fork() -> None:
    _forking.thread = _this_thread()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_child=_after_fork)
