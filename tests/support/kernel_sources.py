"""Compiles the kernels of `benchmarks/kernels` with the installed Triton, and with no GPU."""

from __future__ import annotations

import functools
import importlib.util
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import triton
from triton._C.libtriton import ir
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource, CompiledKernel
from triton.experimental.gluon._runtime import GluonASTSource

KERNELS = Path(__file__).resolve().parents[2] / "benchmarks" / "kernels"
TRITON_RELEASE = tuple(int(part) for part in triton.__version__.split(".")[:2])


@functools.cache
def load(name: str | Path) -> ModuleType:
    """A kernel file, by name or path. It defines `kernel`, and SPEC with these keys:

    signature   the run-time arguments' types; "i32:16" is a multiple of 16, as every pointer is
    constexprs  the compile-time arguments, by name
    options     num_warps, num_stages, ...
    archs       the compute capabilities that it is written for
    since       optional: the oldest Triton that compiles it
    """
    path = name if isinstance(name, Path) else KERNELS / f"{name}.py"
    spec = importlib.util.spec_from_file_location(f"kernels_{path.stem}", path)
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def names(arch: int) -> list[str]:
    """The kernels that the installed Triton compiles for this compute capability."""
    specs = {path.stem: load(path.stem).SPEC for path in sorted(KERNELS.glob("*.py"))}
    return [
        name
        for name, spec in specs.items()
        if arch in spec["archs"] and spec.get("since", ()) <= TRITON_RELEASE
    ]


def source_of(name: str | Path) -> ASTSource:
    module = load(name)
    kernel, constexprs = module.kernel, module.SPEC["constexprs"]
    signature = dict.fromkeys(kernel.arg_names, "constexpr")
    arguments = [argument for argument in signature if argument not in constexprs]
    alignments = {}
    for argument, kind in zip(arguments, module.SPEC["signature"], strict=True):
        signature[argument] = kind.removesuffix(":16")
        if kind.startswith("*") or kind.endswith(":16"):
            alignments[(kernel.arg_names.index(argument),)] = [["tt.divisibility", 16]]
    source_type = GluonASTSource if kernel.is_gluon() else ASTSource
    return source_type(kernel, signature, constexprs, alignments)


def compile_kernel(name: str | Path, arch: int = 90) -> CompiledKernel:
    """Compiles a kernel as far as the cubin, with no GPU."""
    options = dict(load(name).SPEC["options"])
    return triton.compile(source_of(name), GPUTarget("cuda", arch, 32), options)


def early_stages(source: ASTSource, arch: int, options: dict) -> Iterator[tuple[str, Any]]:
    """Triton's module as TTIR, unless it is Gluon's, and as final TTGIR. Quicker than a compile."""
    target, context, stages = GPUTarget("cuda", arch, 32), ir.context(), {}
    backend = triton.compiler.make_backend(target)
    parsed = backend.parse_options(dict(options))
    ir.load_dialects(context)
    backend.load_dialects(context)
    backend.add_stages(stages, parsed, source.language)
    codegen = backend.get_codegen_implementation(parsed)
    module = source.make_ir(target, parsed, codegen, backend.get_module_map(), context)
    module.context = context
    for stage in ("ttir", "ttgir"):
        if stage in stages:
            yield stage, stages[stage](module, {})


def ttgir_of(source: ASTSource, arch: int, options: dict) -> str:
    return dict(early_stages(source, arch, options))["ttgir"].str_nodebug()
