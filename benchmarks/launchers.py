#!/usr/bin/env python3
"""Compiles and launches the kernels of `benchmarks/kernels`, for the other benchmarks to share.

Compiling needs only Triton. Launching also needs PyTorch and a GPU. As a script, this launches
each kernel and compares it with PyTorch, under stock Triton or through a pipeline.
"""

from __future__ import annotations

import argparse
import contextlib
import functools
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import _support  # noqa: F401
import triton
from kernel_sources import compile_kernel, load, names
from triton.compiler import CompiledKernel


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
