#!/usr/bin/env python3
"""Triton as a judge of IR, through its wheel's Python bindings. No GPU is needed.

triton_opt.py k.ttgir.mlir                                  # parse, verify, print
triton_opt.py k.ttgir.mlir --emit cubin -o k.cubin
triton_opt.py k.synced.mlir --stage synced --emit ptx       # keep the file's own barriers
"""

from __future__ import annotations

import argparse
import contextlib
import os
import re
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from warploom.tools.triton_passes import bindings, steps

# The passes of Triton 3.9's make_llir that an input at each stage has already been through.
_ALLOCATE = (
    "tritongpu-combine-tensor-select-and-if",
    "tritongpu-allocate-warp-groups",
    "convert-scf-to-cf",
    "gluon-inline",
    "allocate-shared-memory-nv",
    "triton-tensor-memory-allocation",
)
_SYNCHRONIZE = (
    "triton-nvidia-gpu-proxy-fence-insertion",
    "triton-nvidia-gpu-tmem-barrier-insertion",
    "triton-nvidia-gpu-membar",
    "triton-nvidia-gpu-tmem-wait-insertion",
)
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


def parse(text: str, name: str = "<input>") -> Any:
    """Parse and verify `text`. `name` is the file name that diagnostics give."""
    with tempfile.NamedTemporaryFile("w", suffix=".mlir", encoding="utf-8") as source:
        source.write(text)
        source.flush()
        try:
            with _diagnostics():
                module = bindings.read_module(source.name, bindings.new_context())
        except TritonError as error:
            raise TritonError(str(error).replace(source.name, name)) from None
    module.source_names = (source.name, name)
    return module


def run_passes(module: Any, names: Sequence[str], ptx: int = 88) -> None:
    """Run passes on `module` in place, for its own GPU, and with every switch off."""
    target = re.search(r'ttg\.target = "cuda:(\d+)"', module.str_nodebug())
    options = defaultdict(
        bool, {"compute-capability": target and int(target[1]), "ptx-version": ptx}
    )
    steps.run_passes([partial(bindings.add_pass, name=n, options=options) for n in names], module)


def to_text(module: Any, locations: bool = False) -> str:
    return module.str().replace(*module.source_names) if locations else module.str_nodebug()


def to_generic(module: Any, locations: bool = False) -> str:
    """The generic op form. Consumes `module`.

    The bindings have no switch for it, but MLIR falls back to it for IR that does not verify, and
    a module attribute without a dialect prefix is enough for that. The attribute is then cut out.
    """
    module.set_attr("zzz", bindings.library().ir.builder(module.context).get_unit_attr())
    return re.sub(
        r"(?m)(, zzz| \{zzz\})(?=\}? : \(\) -> \(\)( loc\(.*\))?$)", "", to_text(module, locations)
    )


def canonical(text: str) -> str:
    """Triton's own printing of `text`, without locations. Raises TritonError if it is invalid."""
    return to_text(parse(text))


def advanced(text: str, stage: str) -> str:
    """Final TTGIR, as Triton 3.9 has it at the stage "presync" or "synced"."""
    module = parse(text)
    run_passes(module, ALREADY_RUN[stage])
    return to_text(module, locations=True)


def compile_onward(module: Any, emit: str, stage: str = "ttgir") -> bytes:
    """Lower GPU IR at `stage` to "ptx" or "cubin" with default options. Consumes `module`."""
    target = re.search(r'ttg\.target = "cuda:(\d+)"', module.str_nodebug())
    if target is None:
        raise TritonError('only TTGIR compiles onward: the module has no ttg.target = "cuda:NN"')
    arch = int(target[1])
    backend = steps.backend_for(arch)
    options = backend.parse_options(
        {
            "num_warps": module.get_int_attr("ttg.num-warps"),
            "num_ctas": module.get_int_attr("ttg.num-ctas"),
        }
    )
    metadata: dict[str, Any] = {}

    def unless_run(_: str, add: steps.Add, manager: Any) -> None:
        if bindings.spelling(add, module.context)[0] not in ALREADY_RUN[stage]:
            add(manager)

    make_llir = steps.intercepted(type(backend).make_llir, unless_run)
    llir = make_llir(backend, module, metadata, options, arch)
    ptx = backend.make_ptx(llir, metadata, options, arch).replace(*module.source_names)
    return ptx.encode() if emit == "ptx" else backend.make_cubin(ptx, metadata, options, arch)


def main() -> int:
    cli = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    cli.add_argument("file", metavar="FILE", help="an MLIR file, or - for standard input")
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
