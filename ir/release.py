"""Which releases of Triton a module may be from.

No dump names its release, but most use an op, a property or a type that only some releases have.
Whatever is left open stays open: an op declares only what holds under all of `possible_releases`,
and a pass that rests on more decides under each of `distinct_releases`.
"""

from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from enum import Enum, IntEnum, auto
from functools import cache
from typing import NamedTuple, Self

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.utils.exceptions import VerifyException

from . import effects as fx
from .interfaces import Interface
from .notes import Note
from .target import enclosing_module


class Release(IntEnum):
    V3_6 = 6
    V3_7 = 7
    V3_8 = 8
    V3_9 = 9

    @classmethod
    def nearest(cls, version: str) -> Self:
        """The known release that is closest to a version such as `3.7.1+git1234`."""
        major, minor = (int(part) for part in version.partition("+")[0].split(".")[:2])
        return min(cls, key=lambda release: abs(100 * (major - 3) + minor - release))

    @classmethod
    def named(cls, version: "str | Release") -> "Release":
        """The release that a user means by `3.8` or `3.8.0`. Raises ValueError."""
        for release in cls:
            if f"{version}.".startswith(f"{release}."):
                return release
        raise ValueError(
            f"'{version}' is not a release that warploom knows: {spelled(EVERY, 'or')}"
        )

    def __str__(self) -> str:
        return f"3.{self.value}"


Releases = frozenset[Release]
EVERY: Releases = frozenset(Release)


def spelled(releases: Iterable[Release], last: str = "and") -> str:
    *others, newest = map(str, sorted(releases))
    return f"{', '.join(others)} {last} {newest}" if others else newest


def since(first: Release) -> Releases:
    return frozenset(release for release in Release if release >= first)


def until(last: Release) -> Releases:
    return frozenset(release for release in Release if release <= last)


_PREFIXES = ("tt.", "ttg.", "ttng.", "nvws.", "nvg.", "gluon.")
_assumed: ContextVar[Release | None] = ContextVar("triton_release", default=None)


@contextmanager
def assume_release(version: Release | str) -> Generator[None]:
    """Take every module to be from this release, as a caller inside Triton can."""
    token = _assumed.set(Release.nearest(version) if isinstance(version, str) else version)
    try:
        yield
    finally:
        _assumed.reset(token)


class Strength(Enum):
    PROOF = auto()
    """Other releases cannot have printed it."""
    TRACE = auto()
    """Only the pipelines of these leave it behind."""
    HABIT = auto()
    """It suggests these, and may choose a spelling, but rules nothing out."""


class Clue(NamedTuple):
    releases: Releases
    unreadable: str | None = None
    """What the other releases cannot even read."""


class Versioned(Interface):
    """An op that may tell which release printed it."""

    def release_clues(self, strength: Strength) -> Iterator[Clue]:
        raise NotImplementedError


def has_triton_ops(root: Operation) -> bool:
    return any(op.name.startswith(_PREFIXES) for op in root.walk())


class _Evidence(NamedTuple):
    possible: Releases
    likely: Release


def _narrowed(possible: Releases, clues: Iterable[Releases]) -> Releases:
    """Where clues disagree, as in IR written by hand, the first one wins."""
    for clue in clues if len(possible) > 1 else ():
        if clue is not EVERY and len(possible := possible & clue or possible) == 1:
            break
    return possible


def _deduce(module: Operation, recorded: Releases = EVERY) -> _Evidence:
    ops = [op for op in module.walk() if isinstance(op, Versioned)]

    def clues(strength: Strength) -> Iterator[Releases]:
        return (clue.releases for op in ops for clue in op.release_clues(strength))

    possible = _narrowed(_narrowed(EVERY, clues(Strength.PROOF)), [recorded])
    possible = _narrowed(possible, clues(Strength.TRACE))
    likely = _narrowed(possible, clues(Strength.HABIT))
    return _Evidence(possible, max(likely))


@cache
def _read(note: str) -> _Evidence | None:
    known = {str(release): release for release in Release}
    releases = [known[word] for word in note.split() if word in known]
    return _Evidence(frozenset(releases), releases[0]) if releases else None


def _remember(module: Operation, evidence: _Evidence) -> None:
    others = sorted(evidence.possible - {evidence.likely})
    Note.TRITON_RELEASES.set(module, " ".join(map(str, (evidence.likely, *others))))


def _evidence(op: Operation) -> _Evidence:
    if (assumed := _assumed.get()) is not None:
        return _Evidence(frozenset({assumed}), assumed)
    module = enclosing_module(op)
    if module is None:
        return _deduce(op)
    if (evidence := _read(Note.TRITON_RELEASES.of(module))) is None:
        evidence = _deduce(module)
        if has_triton_ops(module):  # It was built, or read by another parser.
            _remember(module, evidence)
    return evidence


def _modules_in(module: Operation) -> Iterator[Operation]:
    yield module
    for op in module.ops if isinstance(module, ModuleOp) else ():
        if isinstance(op, ModuleOp):
            yield from _modules_in(op)


def record_releases(module: ModuleOp, version: str | None = None) -> None:
    """Note what `module` may be from, before a rewrite erases a clue.

    That is `version`, or what an earlier note says, unless the module shows that it is not.
    """
    for each in _modules_in(module):
        if version is not None:
            _remember(each, _deduce(each, frozenset({Release.nearest(version)})))
        elif has_triton_ops(each):
            earlier = _read(Note.TRITON_RELEASES.of(each))
            _remember(each, _deduce(each, EVERY if earlier is None else earlier.possible))


def name_release(module: ModuleOp, release: Release) -> tuple[Operation, str] | None:
    """Take `module` to be from `release`, or give an op with something that it cannot read."""
    for op in module.walk():
        for releases, what in op.release_clues(Strength.PROOF) if isinstance(op, Versioned) else ():
            if what and release not in releases:
                return op, f"Triton {release} does not have {what}, which is of {spelled(releases)}"
    for each in _modules_in(module):
        _remember(each, _Evidence(frozenset({release}), release))
    return None


def possible_releases(op: Operation) -> Releases:
    """The releases that the module around `op` may be from. Rewrites do not change the answer."""
    return _evidence(op).possible


def release_of(op: Operation) -> Release:
    """The likeliest release. It may choose a spelling where none suits all, but proves nothing."""
    return _evidence(op).likely


def is_since(first: Release, op: Operation) -> bool:
    """Whether the module around `op` is sure to be from `first` or later."""
    return min(possible_releases(op)) >= first


def is_until(last: Release, op: Operation) -> bool:
    """Whether the module around `op` is sure to be from `last` or earlier."""
    return max(possible_releases(op)) <= last


def effects_under(releases: Releases, op: Operation) -> fx.Effects:
    """What `op` does under the newest of `releases`, if its module may be from one of them."""
    possible = possible_releases(op)
    with assume_release(max(possible & releases or possible)):
        return fx.of(op)


def distinct_releases(root: Operation) -> list[Releases]:
    """The possible releases, in groups that agree on what each op in `root` does. Newest first."""
    if not has_triton_ops(root):
        return [EVERY]
    possible = frozenset[Release]().union(*map(possible_releases, _modules_in(root)))
    if len(possible) == 1:
        return [possible]
    ops = [op for op in root.walk() if op.name.startswith(_PREFIXES) and op.has_trait(fx.Declared)]
    groups: list[tuple[object, set[Release]]] = []
    for release in sorted(possible, reverse=True):
        meaning = [effects_under(frozenset({release}), op) for op in ops]
        if (group := next((own for other, own in groups if other == meaning), None)) is None:
            groups.append((meaning, group := set[Release]()))
        group.add(release)
    return [frozenset(group) for _, group in groups]


@contextmanager
def rules_of(first: Release, op: Operation) -> Generator[None]:
    """Rules that came with `first`: a module from an older release may break them."""
    try:
        yield
    except VerifyException as error:
        if release_of(op) < first:
            return
        if older := possible_releases(op) - since(first):
            error.args = (
                f"{error} (a rule of Triton {spelled(since(first))}; if this module is from "
                f"{spelled(older, 'or')}, say so with --triton-release)",
            )
        raise
