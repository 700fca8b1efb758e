"""pytest's entry point. Each run of pytest imports it, so without its flags it imports nothing.

It is installed as `pytest_warploom`. pytest rewrites the assertions of a plug-in's top-level
package, and for the namespace `warploom` it would take any package named `tools`, `ir` and so on.
"""

from __future__ import annotations

from importlib import import_module

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("warploom", "Triton kernels, with warploom").addoption
    add("--warploom-check", action="store_true", help="fail a test whose kernel check-sync refuses")
    add(
        "--warploom-cpu",
        action="store_true",
        help="use no GPU: interpret each kernel, and fail a test whose launch meets a fault",
    )
    add(
        "--warploom-assume",
        action="append",
        metavar="[KERNEL:]FACT",
        help="a fact about integer arguments for the checker, such as 'matmul: K %% 64 == 0'",
    )
    add("--warploom-baseline", metavar="FILE", help="silence the reports that this file lists")
    add("--warploom-arch", type=int, metavar="ARCH", help="the GPU to stand in for: 80, 90 or 100")
    add("--warploom-budget", type=int, metavar="OPS", help="what one program may run in loops")
    add("--warploom-configs", type=int, metavar="N", help="how many good ones each autotuner tries")


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """Before any conftest.py can ask PyTorch for a GPU."""
    given = vars(early_config.known_args_namespace)
    if any(name.startswith("warploom_") and value for name, value in given.items()):
        import_module("warploom.tools.triton_hook.testing").start(early_config)
