#!/usr/bin/env python3
"""Compiles and launches the kernels of `benchmarks/kernels`, for the other benchmarks to share.

Compiling needs only Triton. Launching also needs PyTorch and a GPU. As a script, this launches
each kernel and compares it with PyTorch, under stock Triton or through a pipeline.
"""

from __future__ import annotations

import argparse
import contextlib
import functools
import importlib.util
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import triton
from triton._C.libtriton import ir
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource, CompiledKernel
from triton.experimental.gluon._runtime import GluonASTSource

KERNELS = Path(__file__).parent / "kernels"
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


def compile_kernel(name: str | Path, arch: int = 90) -> CompiledKernel:
    """Compiles a kernel as far as the cubin, with no GPU."""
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
    source = source_type(kernel, signature, constexprs, alignments)
    return triton.compile(source, GPUTarget("cuda", arch, 32), dict(module.SPEC["options"]))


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


@dataclass
class Case:
    """One kernel with its inputs on the device, and what it should compute from them."""

    module: ModuleType
    grid: tuple[int, ...]
    arguments: Sequence[Any]
    outputs: Sequence[Any]
    reference: Callable[[], Sequence[Any]]
    tolerance: float
    """How far an output may be from the reference, as a share of its largest magnitude."""
    exact: bool = True
    """Whether two runs give the same bits. Floating-point atomics do not."""

    def launch(self) -> CompiledKernel:
        """Only launches, so this is the call to time. Compiles first if need be."""
        spec = self.module.SPEC
        launcher = self.module.kernel[self.grid]
        return launcher(*self.arguments, **spec["constexprs"], **spec["options"])

    def run(self) -> list[Any]:
        """Zeroes the outputs, launches, and returns copies of them."""
        for output in self.outputs:
            output.zero_()
        self.launch()
        return [output.clone() for output in self.outputs]

    @functools.cached_property
    def expected(self) -> Sequence[Any]:
        with self.outputs[0].device:  # where the reference makes its own tensors
            return self.reference()

    def error(self, results: Sequence[Any]) -> float:
        """The worst distance of `results` from the reference, in the unit of `tolerance`."""
        return _distance(results, self.expected)

    def is_right(self, results: Sequence[Any]) -> bool:
        return self.error(results) <= self.tolerance

    def same(self, results: Sequence[Any], others: Sequence[Any]) -> bool:
        """Whether two runs agree: bit for bit, or within rounding where the kernel is not exact."""
        if not self.exact:
            return _distance(results, others) <= 1e-5
        import torch

        return all(
            torch.equal(a.view(torch.uint8), b.view(torch.uint8))
            for a, b in zip(results, others, strict=True)
        )


def _distance(results: Sequence[Any], references: Sequence[Any]) -> float:
    gaps = [
        ((a.float() - b.float()).abs().max() / b.float().abs().max()).nan_to_num(float("inf"))
        for a, b in zip(results, references, strict=True)
    ]
    return float(max(gaps))


def case(name: str, size: int = 4096, device: str = "cuda") -> Case:
    """A kernel with seeded inputs. `size`, a multiple of 1024, is the side of a matmul."""
    import launcher_inputs
    import torch

    torch.manual_seed(0)
    triton.set_allocator(lambda nbytes, *_: torch.empty(nbytes, dtype=torch.int8, device=device))
    with torch.device(device):
        return Case(load(name), **getattr(launcher_inputs, name)(size))


def device_arch() -> int:
    return triton.runtime.driver.active.get_current_target().arch


def main() -> int:
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("names", nargs="*", metavar="KERNEL", help="default: all that suit the GPU")
    cli.add_argument("-p", "--pipeline", help="passes to run on the TTGIR")
    cli.add_argument("--synced", metavar="PIPELINE", help="passes to run after Triton's barriers")
    cli.add_argument("--size", type=int, default=4096, help="a multiple of 1024")
    cli.add_argument("--compile-only", type=int, metavar="ARCH", help="stop at the cubin")
    args = cli.parse_args()
    hook = contextlib.nullcontext()
    if args.pipeline or args.synced:
        from warploom.tools.triton_hook import rewriting

        hook = rewriting(args.pipeline or "", synced=args.synced or "")
    wrong = 0
    with hook:
        for name in args.names or names(args.compile_only or device_arch()):
            if args.compile_only:
                cubin = compile_kernel(name, args.compile_only).asm["cubin"]
                print(f"{name}: cubin of {len(cubin)} bytes", flush=True)
                continue
            kernel = case(name, args.size)
            results = kernel.run()
            right = kernel.is_right(results) and kernel.same(results, kernel.run())
            wrong += not right
            verdict = "right" if right else "WRONG"
            print(f"{name}: {verdict}, error {kernel.error(results):.1e}", flush=True)
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
