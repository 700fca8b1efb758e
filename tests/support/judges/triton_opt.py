#!/usr/bin/env python3
"""A stand-in for `triton-opt`, built on the Triton wheel's Python bindings (3.6 and 3.9).

    triton_opt.py k.ttgir.mlir                                  # parse, verify, print
    triton_opt.py k.presync.mlir --pass proxy_fence_insertion=90 --pass membar=90,90
    triton_opt.py k.ttgir.mlir --emit cubin -o k.cubin
    triton_opt.py k.synced.mlir --stage synced --emit ptx       # keep the file's own barriers

A pass is named as its `add_*` binding, without the prefix. Where two groups share a name the
first in GROUPS wins; write `gluon.inliner` for the other. No GPU is needed.
"""

from __future__ import annotations

import argparse
import contextlib
import os
import re
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from unittest import mock

from triton._C.libtriton import ir, nvidia, passes
from triton.backends.compiler import GPUTarget
from triton.backends.nvidia.compiler import CUDABackend

GROUPS = [
    (g, getattr(passes, g)) for g in ("common", "ttir", "ttgpuir", "convert", "gluon", "llvmir")
]
GROUPS += [(g, getattr(nvidia.passes, g)) for g in ("ttgpuir", "ttnvgpuir", "hopper", "nvws")]

# The passes of Triton 3.9's make_llir that an input at each stage has already been through.
_ALLOCATE = (
    "combine_tensor_select_and_if",
    "allocate_warp_groups",
    "scf_to_cf",
    "gluon.inliner",
    "allocate_shared_memory_nv",
    "allocate_tensor_memory",
)
_SYNCHRONIZE = ("proxy_fence_insertion", "tmem_barrier_insertion", "membar", "tmem_wait_insertion")
ALREADY_RUN = {"ttgir": (), "presync": _ALLOCATE, "synced": _ALLOCATE + _SYNCHRONIZE}


class TritonError(Exception):
    """Triton refused the input. The message is Triton's own diagnostic."""


@contextlib.contextmanager
def _diagnostics() -> Iterator[None]:
    """Turn a failure in libtriton, which reports on file descriptor 2, into a TritonError."""
    sys.stderr.flush()
    saved = os.dup(2)
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        os.dup2(log.fileno(), 2)
        try:
            yield
        except RuntimeError as error:
            log.seek(0)
            raise TritonError(log.read().strip() or str(error)) from None
        finally:
            os.dup2(saved, 2)
            os.close(saved)


def _binding(name: str) -> tuple[Any, str]:
    group, _, bare = name.rpartition(".")
    for group_name, namespace in GROUPS:
        if group in ("", group_name) and hasattr(namespace, f"add_{bare}"):
            return namespace, f"add_{bare}"
    raise TritonError(f"this Triton has no pass named '{name}'")


def _argument(text: str) -> bool | int | str:
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    return int(text) if re.fullmatch(r"-?\d+", text) else text


def parse(text: str, name: str = "<input>") -> Any:
    """Parse and verify `text`. `name` is the file name that diagnostics give."""
    context = ir.context()
    ir.load_dialects(context)
    nvidia.load_dialects(context)
    with tempfile.NamedTemporaryFile("w", suffix=".mlir", encoding="utf-8") as source:
        source.write(text)
        source.flush()
        try:
            with _diagnostics():
                module = ir.parse_mlir_module(source.name, context)
        except TritonError as error:
            raise TritonError(str(error).replace(source.name, name)) from None
    module.context = context  # keeps the context alive
    module.source_names = (source.name, name)
    return module


def run_passes(module: Any, specs: Sequence[str]) -> None:
    """Run passes, each written NAME or NAME=ARG,ARG, on `module` in place."""
    manager = ir.pass_manager(module.context)
    for spec in specs:
        name, _, arguments = spec.partition("=")
        try:
            getattr(*_binding(name))(manager, *(_argument(a) for a in arguments.split(",") if a))
        except TypeError as error:
            raise TritonError(f"bad arguments in '{spec}': {error}") from None
    manager.run(module, "triton_opt")


def to_text(module: Any, locations: bool = False) -> str:
    return module.str().replace(*module.source_names) if locations else module.str_nodebug()


def to_generic(module: Any, locations: bool = False) -> str:
    """The generic op form. Consumes `module`.

    The bindings have no switch for it, but MLIR falls back to it for IR that does not verify, and
    a module attribute without a dialect prefix is enough for that. The attribute is then cut out.
    """
    module.set_attr("zzz", ir.builder(module.context).get_unit_attr())
    return re.sub(
        r"(?m)(, zzz| \{zzz\})(?=\}? : \(\) -> \(\)( loc\(.*\))?$)", "", to_text(module, locations)
    )


def canonical(text: str) -> str:
    """Triton's own printing of `text`, without locations. Raises TritonError if it is invalid."""
    return to_text(parse(text))


def advanced(text: str, stage: str) -> str:
    """Final TTGIR, as Triton 3.9 has it at the stage "presync" or "synced"."""
    module = parse(text)
    arch = re.search(r'ttg\.target = "cuda:(\d+)"', text)[1]
    arguments = {
        "allocate_warp_groups": "=false",
        "allocate_shared_memory_nv": f"={arch},88",
        "proxy_fence_insertion": f"={arch}",
        "membar": f"={arch},88",
    }
    run_passes(module, [name + arguments.get(name, "") for name in ALREADY_RUN[stage]])
    return to_text(module, locations=True)


def compile_onward(module: Any, emit: str, stage: str = "ttgir") -> bytes:
    """Lower GPU IR at `stage` to "ptx" or "cubin" with default options. Consumes `module`."""
    target = re.search(r'ttg\.target = "cuda:(\d+)"', module.str_nodebug())
    if target is None:
        raise TritonError('only TTGIR compiles onward: the module has no ttg.target = "cuda:NN"')
    arch = int(target[1])
    backend = CUDABackend(GPUTarget("cuda", arch, 32))
    options = backend.parse_options(
        {
            "num_warps": module.get_int_attr("ttg.num-warps"),
            "num_ctas": module.get_int_attr("ttg.num-ctas"),
        }
    )
    metadata: dict[str, Any] = {}
    with contextlib.ExitStack() as skipped:
        for name in ALREADY_RUN[stage]:
            skipped.enter_context(mock.patch.object(*_binding(name), lambda *_: None))
        llir = backend.make_llir(module, metadata, options, arch)
    ptx = backend.make_ptx(llir, metadata, options, arch).replace(*module.source_names)
    return ptx.encode() if emit == "ptx" else backend.make_cubin(ptx, metadata, options, arch)


def main() -> int:
    cli = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    cli.add_argument("file", metavar="FILE", help="an MLIR file, or - for standard input")
    cli.add_argument("--pass", dest="passes", action="append", default=[], metavar="NAME[=ARG,ARG]")
    cli.add_argument("--locations", action="store_true", help="print loc(...) information")
    cli.add_argument("--generic", action="store_true", help="print the generic op form")
    cli.add_argument("--emit", choices=("ir", "ptx", "cubin"), default="ir")
    cli.add_argument(
        "--stage",
        choices=tuple(ALREADY_RUN),
        default="ttgir",
        help="for ptx and cubin: how far the IR has come, so that no pass runs twice (3.9)",
    )
    cli.add_argument("-o", dest="output", type=Path, metavar="OUT")
    args = cli.parse_args()
    try:
        text = sys.stdin.read() if args.file == "-" else Path(args.file).read_text(encoding="utf-8")
        module = parse(text, args.file)
        if args.passes:
            run_passes(module, args.passes)
        if args.emit == "ir":
            result = (to_generic if args.generic else to_text)(module, args.locations).encode()
        else:
            result = compile_onward(module, args.emit, args.stage)
        if args.output:
            args.output.write_bytes(result)
        else:
            sys.stdout.buffer.write(result)
    except (TritonError, RuntimeError, OSError, UnicodeError) as error:
        print(error, file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
