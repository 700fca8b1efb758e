"""Says what a text is, when it is something that users mistake for our input."""

import re
from collections.abc import Callable, Generator
from contextlib import contextmanager
from contextvars import ContextVar

from .diagnostics import Diagnostic, report
from .lexer import SPACE
from .source import Position, Source

_NOT_MLIR = (
    (
        r"Traceback \(most recent call last\)",
        "a log with no module in it: MLIR_ENABLE_DUMP=1 makes Triton print its IR",
    ),
    (r"^\.(?:version \d|target sm_)", "PTX, not MLIR: use the .ttgir that Triton keeps beside it"),
    (
        r"^(?:; ModuleID|source_filename =|target triple =|define \w)",
        "LLVM IR, not MLIR: use the .ttgir that Triton keeps beside it",
    ),
    (r"^[ \t]*\.(?:amdgcn_target|amdhsa_kernel)", "AMD GPU assembly, not MLIR"),
    (
        r"^(?:import \w|from [\w.]+ import |def \w+\(|@triton\.|@gluon\.)",
        "Python source, not MLIR: `warploom run` rewrites the kernels that a script compiles",
    ),
    (r'\A\s*+\{\s*+"', "JSON, not MLIR"),
)
_AMD_ONLY = r"#ttg\.amd_|#(?:amdg|rocdl)\.|\b(?:amdg|amdgpu|rocdl)\.\w"
_AMD_TARGET = r'(?:ttg|triton_gpu)\.target"? = "hip:'
_FOR_AMD = "this is Triton IR for AMD GPUs"
# Before 3.6 the type of a slot kept the shape of its ring.
_OLD_SLOT = (
    r"ttg\.memdesc_index [^\n]{1,400}? -> !ttg\.memdesc<(\d++(?:x\d++)*+)x[^\n]{1,400}?, \d++x\1>"
)
_OLD_SPELLINGS = (
    r"\btriton_(?:nvidia_)?gpu\.\w+|!tt\.memdesc|#ttg\.shared(?=<)|\bttg\.memdesc_subview"
    r"|\btt\.(?:experimental_\w+|reinterpret_tensor_descriptor|view\b)|\b(?:unpacked|CTAsPerCGA) = "
    r"|\bttng\.tensor_desc_to_tma_ptr|\{cache = \d : i32, evict"
)
_TOO_OLD = "this IR is from a Triton older than 3.6"

_listener: ContextVar[Callable[[Diagnostic], None]] = ContextVar("foreign_ir", default=report)


def diagnose(source: Source, offset: int, message: str) -> str:
    """A better message than `message` for the syntax error at `offset`, if there is one."""
    text = source.text
    preamble = re.compile(SPACE).match(text)
    if preamble is not None and text.count("\n", preamble.end(), offset) <= 1:
        for pattern, description in _NOT_MLIR:
            if re.search(pattern, text[:1_000_000], re.MULTILINE):
                return f"this file is {description}"
    if offset >= len(text.rstrip()):
        return f"the input ends too early: {message}"
    return with_origin(source, message)


def with_origin(source: Source, message: str) -> str:
    """For an error in IR of a Triton that warploom does not know, `message` after that fact."""
    what = message.partition(":")[0] if message.startswith("unknown") else message
    is_amd_op = message.startswith("unknown") and re.search(_AMD_ONLY, message)
    if (is_amd_op and "ttg." in source.text) or _in_code(_AMD_TARGET, source):
        return f"{_FOR_AMD}, and warploom reads only NVIDIA's: {what}"
    if _is_old_by_cache(source) or _in_code(_OLD_SPELLINGS, source) or _old_slot(source):
        return f"{_TOO_OLD}, so compile the kernel again with 3.6 to 3.9: {what}"
    return message


def warn_of_origin(source: Source) -> None:
    """Such IR may well be read, but its ops need not mean what warploom takes them to."""
    text = source.text
    if '"hip:' in text and (sign := _in_code(_AMD_TARGET, source)):
        message = f"{_FOR_AMD}: warploom's rewrites and verdicts hold only for NVIDIA's"
    elif (sign := _old_slot(source)) or _is_old_by_cache(source):
        message = f"{_TOO_OLD}: warploom's rewrites and verdicts hold only for 3.6 to 3.9"
    else:
        return
    _listener.get()(Diagnostic("warning", message, Position(source, sign.start() if sign else 0)))


@contextmanager
def origins_shown(show: Callable[[Diagnostic], None]) -> Generator[None]:
    """The warnings of `warn_of_origin` go to `show` and not to a collector, once for a file."""
    shown: set[tuple[str, str]] = set()

    def show_once(warning: Diagnostic) -> None:
        key = warning.position.source.name if warning.position else "", warning.message
        if key not in shown:
            shown.add(key)
            show(warning)

    token = _listener.set(show_once)
    try:
        yield
    finally:
        _listener.reset(token)


def _is_old_by_cache(source: Source) -> bool:
    version = source.triton_version
    return version is not None and re.match(r"[012]\.|3\.[0-5](?!\d)", version) is not None


def _old_slot(source: Source) -> re.Match[str] | None:
    """Looks only if the type of the last slot ends in a number, as few newer ones do."""
    start = source.text.rfind("ttg.memdesc_index %")
    line = source.text[start : start + 1000].partition("\n")[0] if start >= 0 else ""
    is_likely = line.rpartition(">")[0][-1:].isdigit()
    return _in_code(_OLD_SLOT, source) if is_likely else None


def _in_code(pattern: str, source: Source) -> re.Match[str] | None:
    """The first match that is in no comment."""
    search, text, start = re.compile(pattern).search, source.text, 0
    while found := search(text, start):
        if "//" not in text[text.rfind("\n", 0, found.start()) + 1 : found.start()]:
            return found
        start = text.find("\n", found.start()) + 1 or len(text)
    return None
