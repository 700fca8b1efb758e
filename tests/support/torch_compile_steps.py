"""The programs that torch_compile_cases.py runs, each in a process of its own.

They compile `x * 3.0`, and print what it gives for 1.0 and who ran the pass on it. With no GPU,
absent_gpu.py stands in, and the factor is read from the cubin that Inductor launched.
"""

import os
import struct
import sys
import threading
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

# A script's own choice of caches, made after `warploom run` has opened the hook.
os.environ["TORCHINDUCTOR_CACHE_DIR"] = os.path.abspath("inductor")
os.environ["TRITON_CACHE_DIR"] = os.path.abspath("triton")
os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "2"

import torch
import triton
import triton.language as tl
from torch._inductor import config
from torch._inductor.async_compile import AsyncCompile

PLUGIN = Path(__file__).with_name("doubling_passes.py")
LOG = Path("passes.log")
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
if DEVICE == "cpu":
    import absent_gpu

    absent_gpu.install_for_inductor()
torch.compiler.config.cache_key_tag = "the script's own"


def triple(x):
    return x * 3.0


def ones(**options):
    return torch.ones(4096, device=DEVICE, **options)


def factor(result):
    if DEVICE == "cuda":
        return result.flatten()[0].item()
    [found] = [each for each in (3.0, 6.0) if struct.pack("f", each) in absent_gpu.launched[-1]]
    return found


def show(label, compute):
    LOG.write_text("")
    if config.compile_threads > 1:  # until the workers are ready, Inductor compiles by itself
        AsyncCompile.use_process_pool()
        AsyncCompile._ready_future.result(timeout=300)
    value = factor(compute())
    places = {"here" if int(p) == os.getpid() else "in a worker" for p in LOG.read_text().split()}
    print(f"{label}: {value}", *sorted(places))


@contextmanager
def hooked(pipeline="double-threes", **options):
    from warploom.tools.triton_hook import rewriting

    with rewriting(pipeline, **{"load": PLUGIN, **options}) as hook:
        yield hook


def in_turn(compute):
    for _ in range(2):
        show("stock", compute)
        with hooked():
            show("hooked", compute)


def once(threads="2"):
    config.compile_threads = int(threads)
    show("once", lambda: torch.compile(triple)(ones()))


def hiding_failures():
    with suppress(Exception):
        once()


def blocks(start_method):
    """The workers of each phase are running when the next begins, and compile a new size in it."""
    config.worker_start_method = start_method
    compiled = torch.compile(triple, dynamic=False)
    show("before", lambda: compiled(ones()))
    with hooked() as hook:
        show("inside", lambda: compiled(ones()))
    print("reported:", *{kernel.name for kernel in hook.kernels})
    show("after", lambda: compiled(ones()))
    show("new size", lambda: compiled(ones()[:2048]))


def without_workers(**options):
    config.compile_threads = 1
    compiled = torch.compile(triple, **options)

    def replayed():
        """A CUDA graph is recorded at the second call."""
        return [compiled(ones()) for _ in range(3)][-1]

    in_turn(replayed)
    for _ in range(2):
        with hooked(check=True):
            show("checked", replayed)


def with_cuda_graphs():
    without_workers(mode="reduce-overhead")


def precompiled(kind):
    """Dynamo's own cache on disk, which `torch.compile` reads before the function is called."""
    torch._dynamo.config.caching_precompile = True
    config.compile_threads = 1
    compiled = torch.compile(triple)
    with hooked() if kind == "hooked" else nullcontext():
        show(kind, lambda: compiled(ones()))
    torch.compiler.save_cache_artifacts()
    with hooked():
        show("hooked", lambda: torch.compile(triple)(ones()))


def late_backward():
    """A backward pass is compiled on the other side of a block's edge than its forward pass."""
    config.compile_threads = 1

    def gradient(x, y):
        return torch.autograd.grad(y, x, ones().view(y.shape))[0]

    def both(x):
        return gradient(x, compiled(x))

    compiled = torch.compile(triple, dynamic=False)
    x = ones(requires_grad=True)
    y = compiled(x)
    with hooked():
        show("backward inside", lambda: gradient(x, y))
    show("both outside", lambda: both(x))
    x = ones().view(64, 64).requires_grad_()
    with hooked():
        y = compiled(x)
    show("backward outside", lambda: gradient(x, y))
    with hooked():
        show("both inside", lambda: both(x))


def timings():
    """Counts what Inductor's autotuner times: a graph's kernels must not inherit a choice."""
    from torch._inductor.runtime.triton_heuristics import CachingAutotuner

    config.compile_threads = 1
    config.fx_graph_cache = False
    stock, timed = CachingAutotuner.bench, []
    CachingAutotuner.bench = lambda *args, **kwargs: timed.append(1) or stock(*args, **kwargs)

    def run(label):
        timed.clear()
        torch.compile(triple)(ones())
        print(f"{label}:", "timed" if timed else "not timed")

    for _ in range(2):
        run("stock")
        with hooked():
            run("hooked")


def templates(benchmarking):
    """`max-autotune` keeps the code and the timings of its matmul templates."""
    config.compile_threads = 1
    config.max_autotune_gemm_backends = "TRITON"
    config.autotune_in_subproc = benchmarking == "elsewhere"
    config.test_configs.max_mm_configs = 2
    compiled = torch.compile(lambda x: (x @ x) * 3.0, mode="max-autotune-no-cudagraphs")
    x = torch.eye(256, device=DEVICE, dtype=torch.float16)
    in_turn(lambda: compiled(x))


@triton.autotune([triton.Config({"N": 64}), triton.Config({"N": 128})], [])
@triton.jit
def triple_kernel(x, y, N: tl.constexpr):
    at = tl.program_id(0) * N + tl.arange(0, N)
    tl.store(y + at, tl.load(x + at) * 3.0)


def own_kernel(backend):
    """A kernel of the user's, with Triton's autotuner, in a compiled function."""

    @torch.compile(backend=backend, fullgraph=True)
    def compiled(x):
        y = torch.empty_like(x)
        triple_kernel[lambda meta: (4096 // meta["N"],)](x, y)
        return y

    config.compile_threads = 1
    in_turn(lambda: compiled(ones()))


def own_passes():
    """Workers cannot load a pass that is the script's own."""
    from doubling_passes import DoubleThrees

    globals()["Own"] = type("Own", (DoubleThrees,), {"name": "own", "__module__": __name__})
    with hooked("own", load="__main__"):
        LOG.write_text("")
        print("own:", factor(torch.compile(triple)(ones())), AsyncCompile.use_process_pool())


def two_threads():
    def compile_in_own_block():
        with hooked():
            try:
                torch.compile(triple)(ones())
            except Exception as error:
                print("refused:", "threads have different blocks open" in str(error))

    config.compile_threads = 1
    with hooked(""):
        thread = threading.Thread(target=compile_in_own_block)
        thread.start()
        thread.join()


if __name__ == "__main__":
    for step in sys.argv[1:]:
        name, *arguments = step.split("=")
        globals()[name](*arguments)
