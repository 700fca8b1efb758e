"""Runs of torch.compile that share their caches, stock and hooked, and what each must print."""

import os
import subprocess
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
WARPLOOM = ["-c", "import sys; from warploom.tools.cli import main; sys.exit(main())"]


class Process(NamedTuple):
    """`hook` holds the options of `warploom run`, if it is to run the steps."""

    steps: str
    prints: list[str]
    hook: str = ""
    complains: str = ""
    status: int = 0


def _blocks(start_method):
    prints = ["before: 3.0", "inside: 6.0 in a worker", "reported: triton_poi_fused_mul_0"]
    return [Process(f"blocks={start_method}", [*prints, "after: 3.0", "new size: 3.0"])]


DOUBLE = "-p double-threes"
DOUBLE_EARLY = "--after triton-combine double-threes,sccp"
IN_TURN = ["stock: 3.0", "hooked: 6.0 here", "stock: 3.0", "hooked: 6.0"]
CHECKED = 2 * ["checked: 6.0 here"]
CASES = {
    "runs": [
        Process("once=1", ["once: 6.0 here"], DOUBLE),
        Process("once=1", ["once: 3.0"]),
        Process("once", ["once: 6.0 in a worker"], f"{DOUBLE_EARLY} --remarks", "remark: doubled"),
    ],
    "failure": [Process("hiding_failures", [], "-p crash", "failed in pass 'crash'", 1)],
    **{method: _blocks(method) for method in ("subprocess", "fork", "spawn")},
    "in-memory": [
        Process(
            "own_passes without_workers two_threads",
            ["own: 6.0 False", *IN_TURN, *CHECKED, "refused: True"],
        )
    ],
    "backward": [
        Process(
            "late_backward",
            [
                "backward inside: 6.0 here",
                "both outside: 3.0",
                "backward outside: 3.0",
                "both inside: 6.0",
            ],
        )
    ],
    "timings": [
        Process(
            "timings", ["stock: timed", "hooked: timed", "stock: not timed", "hooked: not timed"]
        )
    ],
    "precompile": [
        Process("precompiled=hooked", ["hooked: 6.0 here", "hooked: 6.0"]),
        Process("precompiled=stock", ["stock: 3.0", "hooked: 6.0"]),
    ],
}
GPU_CASES = {
    "cuda-graphs": [Process("with_cuda_graphs", [*IN_TURN, *CHECKED])],
    "templates": [Process("templates=here", IN_TURN)],
    "benchmark-workers": [
        Process("templates=elsewhere", [IN_TURN[0], "hooked: 6.0 here in a worker", *IN_TURN[2:]])
    ],
    **{f"own-kernel-{b}": [Process(f"own_kernel={b}", IN_TURN)] for b in ("inductor", "eager")},
}


def faults(case, python, folder):
    """What went otherwise than it should have."""
    environment = {**os.environ, "TMPDIR": str(folder), "TRITON_DEFAULT_FP_FUSION": "1"}
    for process in (CASES | GPU_CASES)[case]:
        hook = [*WARPLOOM, "run", "--load", HERE / "doubling_passes.py", *process.hook.split()]
        command = [python, *(hook if process.hook else []), HERE / "torch_compile_steps.py"]
        done = subprocess.run(
            [*command, *process.steps.split()],
            cwd=folder,
            env=environment,
            capture_output=True,
            text=True,
            timeout=600,
        )
        printed = done.stdout.splitlines()
        if printed != process.prints:
            yield f"{process.steps} printed {printed}, not {process.prints}\n{done.stderr[-2000:]}"
        elif done.returncode != process.status or process.complains not in done.stderr:
            yield f"{process.steps} ended with {done.returncode}, and said:\n{done.stderr[-2000:]}"
