"""Compiles TTGIR with the installed Triton, for the passes that ask what becomes of it."""

import os
import re
from collections.abc import Callable, Generator, Iterable, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from functools import cached_property
from importlib import import_module
from typing import Any

from xdsl.passes import ModulePass
from xdsl.utils.exceptions import PassFailedException

from ..syntax.numbering import FILE

_kernel_options = ContextVar[Mapping[str, Any]]("kernel_options")
FOR_PTXAS = (
    "enable_fp_fusion",
    "enable_reflect_ftz",
    "ptx_options",
    "ptx_version",
    "sched4reg",
    "min_shared_mem",
)
"""The options that count after TTGIR."""

_SERIALIZED = re.compile(
    r"wgmma.mma_async instructions are serialized (.*?)(?: (?:in|for) (?:the )?function '|$)", re.M
)
_LISTED = re.compile(rf'//## File "[^"]*{FILE}", line (\d+)|\*/\s+(?:@!?\w+ +)?([A-Z]\w*)')
_NUMBERED = re.compile(rf'(?m)^(#loc\d*) = loc\("{FILE}":(\d+):')
_ALLOCATED = re.compile(
    r"(?m)allocation\.offset = \d+ : i32(?:, allocation\.size = (\d+))?.* loc\((#loc\d*)\)$"
)


@contextmanager
def options_in_force(options: Mapping[str, Any]) -> Generator[None]:
    """Those of the kernel that is being compiled, from Triton's metadata."""
    token = _kernel_options.set({key: options[key] for key in FOR_PTXAS if key in options})
    try:
        yield
    finally:
        _kernel_options.reset(token)


def with_compiler(passes: Iterable[ModulePass]) -> list[ModulePass]:
    """Gives each pass the functions that it has a place for, unless it has its own."""
    supplies = {"count_spills": count_spills, "assemble": Assembled}
    wants = (
        (each, {k: v for k, v in supplies.items() if getattr(each, k, v) is None})
        for each in passes
    )
    return [replace(each, **wanted) if wanted else each for each, wanted in wants]


def count_spills(ttgir: str) -> int:
    return Assembled(ttgir).spills


class Assembled:
    """An `analysis.cost.assembly.Assembly`. `ptxas` runs only when its figures are asked for.

    `done` is the last binding of `make_llir` whose pass the IR has been through already.
    """

    def __init__(self, ttgir: str, done: str | None = None) -> None:
        from .triton_passes import steps

        try:
            self._compiler: Any = import_module("triton.backends.nvidia.compiler")
        except ImportError as error:
            raise PassFailedException(f"compiling the kernel needs Triton: {error}") from None
        target = re.search(r'ttg\.target = "cuda:(\d+)"', ttgir)
        if target is None:
            raise PassFailedException('compiling needs a module with ttg.target = "cuda:NN"')
        self._arch = int(target[1])
        self._passes: dict[str, steps.Add] = {}

        def note(name: str, add: steps.Add, manager: Any) -> None:
            self._passes.setdefault(name, add)
            add(manager)

        try:
            self._lower(ttgir, note if done is None else steps.After(done))
        except RuntimeError as error:
            raise PassFailedException(f"Triton cannot compile the kernel: {error}") from None

    def _lower(self, ttgir: str, intercept: Callable[..., None]) -> None:
        from .triton_passes import steps

        backend, module = steps.backend_for(self._arch), _read(ttgir)
        counts = {"num_warps": "ttg.num-warps", "num_ctas": "ttg.num-ctas"}
        given = {option: module.get_int_attr(name) or 1 for option, name in counts.items()}
        self._options = backend.parse_options({**_kernel_options.get({}), **given})
        metadata: dict[str, Any] = {}
        make_llir = steps.with_line_info(backend, intercept)
        self.llvm_ir = make_llir(module, metadata, self._options, self._arch)
        self.ptx: str = backend.make_ptx(self.llvm_ir, metadata, self._options, self._arch)
        self.shared: int = metadata["shared"]
        self.tensor_memory: int = metadata.get("tmem_size") or 0
        self.warps: int = metadata.get("num_warps", given["num_warps"])

    @cached_property
    def _assembled(self) -> tuple[str, bytes]:
        command = [self._compiler.get_ptxas(self._arch).path, "-lineinfo", "-v"]
        command.append(f"--gpu-name={self._compiler.sm_arch_from_capability(self._arch)}")
        command += [] if self._options.enable_fp_fusion else ["--fmad=false"]
        if not import_module("triton").__version__.startswith("3.6."):
            command.append("--regAllocOptLevel=2")  # as those releases call it
        command += (self._options.ptx_options or "").split()
        return _run_tool(command, self.ptx.encode(), "assemble", writes=True)

    def _figures(self, pattern: str) -> list[int]:
        """One for each function."""
        return list(map(int, re.findall(pattern, self._assembled[0])))

    @property
    def spills(self) -> int:
        return sum(self._figures(r"(\d+) bytes spill stores"))

    @property
    def spill_loads(self) -> int:
        return sum(self._figures(r"(\d+) bytes spill loads"))

    @property
    def registers(self) -> int:
        return max(self._figures(r"Used (\d+) registers"))

    @property
    def serialization(self) -> str | None:
        """Why `ptxas` waits for each wgmma, in its own words."""
        found = _SERIALIZED.search(self._assembled[0])
        return found and found[1]

    @property
    def is_serialized(self) -> bool:
        return self.serialization is not None

    def instructions(self) -> list[tuple[int, str]]:
        """The machine code's mnemonics, each with its op's line in a `numbered` module, or 0."""
        command = [import_module("triton").knobs.nvidia.nvdisasm.path, "-c", "-gi"]
        listing, _ = _run_tool(command, self._assembled[1], "list")
        line, found = 0, list[tuple[int, str]]()
        for place, mnemonic in _LISTED.findall(listing):
            line = int(place) if place else line
            found += [(line, mnemonic)] if mnemonic not in ("", "NOP") else []
        return found

    def scratch(self, numbered: str) -> list[tuple[int, int]]:
        """The lines of a `numbered` copy whose ops get an address, and its size where Triton
        tells it, or else 0."""
        from .triton_passes import steps

        module, names = _read(numbered), list(self._passes)
        if steps.LAST_ALLOCATION in names:
            first = names[: names.index(steps.LAST_ALLOCATION) + 1]
            steps.run_passes([self._passes[name] for name in first], module)
        lines = dict(_NUMBERED.findall(text := module.str()))
        return [
            (int(lines[alias]), int(size or 0))
            for size, alias in _ALLOCATED.findall(text)
            if alias in lines
        ]


def _read(ttgir: str) -> Any:
    import tempfile

    from .triton_passes import bindings

    with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".ttgir") as file:
        file.write(ttgir)
        file.flush()
        return bindings.read_module(file.name, bindings.new_context())


def _run_tool(
    command: list[str], given: bytes, verb: str, *, writes: bool = False
) -> tuple[str, bytes]:
    """What it prints, and the file that it writes."""
    import subprocess
    import tempfile
    from pathlib import Path

    with tempfile.TemporaryDirectory(prefix="warploom-") as folder:
        (source := Path(folder, "kernel")).write_bytes(given)
        (output := Path(folder, "output")).touch()
        done = subprocess.run(
            [*command, *(["-o", output] if writes else []), source],
            capture_output=True,
            text=True,
        )
        if done.returncode:
            tool = os.path.basename(command[0])
            raise PassFailedException(f"{tool} cannot {verb} the kernel: {done.stderr.strip()}")
        return done.stdout + done.stderr, output.read_bytes()
