"""The IR that tests and benchmarks sweep, found by patterns such as "triton-3.9/*.ttgir.mlir".

A pattern starts with a suite. That is a folder of `tests/corpus`, or dumps that a judge makes on
first use, or an optional suite of other projects' IR. As a script, this makes all the dumps.
"""

import contextlib
import fcntl
import fnmatch
import functools
import hashlib
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata
from pathlib import Path

import pytest
from judges import IREE_OPT, OLDER_TRITONS, ROOT, SUPPORT, triton_python

WRITTEN = ROOT / "tests" / "corpus"
CACHE = ROOT / "build" / "corpus"
OUTSIDE = ROOT.parent / "shared" / "corpus"

GENERATED = [*(f"triton-{release}" for release in ("3.9", *OLDER_TRITONS)), "iree"]
OPTIONAL = ["libraries", "upstream-iree", "upstream-triton"]
ABSENT = "../shared/corpus lacks the optional suite"


def dumps(pattern):
    """The files that match, in order. Skips the test if their suite cannot be had."""
    return [path for suite in _suites(pattern) for path in _matches(suite, pattern)]


def dump(pattern):
    """The one file that matches."""
    (path,) = dumps(pattern)
    return path


def each_dump(*patterns):
    """The files that match, as pytest parameters. A suite that cannot be had is one that skips."""
    cases = []
    for suite, pattern in ((suite, each) for each in patterns for suite in _suites(each)):
        try:
            for path in _matches(suite, pattern):
                cases.append(pytest.param(path, id=str(path.relative_to(_folder(suite).parent))))
        except pytest.skip.Exception as absence:
            cases.append(pytest.param(None, id=suite, marks=pytest.mark.skip(reason=absence.msg)))
    return cases


def _suites(pattern):
    names = [*GENERATED, *OPTIONAL, *(path.name for path in WRITTEN.iterdir())]
    found = fnmatch.filter(sorted(names), pattern.partition("/")[0])
    assert found, f"no suite matches {pattern}"
    return found


def _matches(suite, pattern):
    found = sorted(_folder(suite).glob(pattern.partition("/")[2]))
    assert found, f"no file of {suite} matches {pattern}"
    return found


@functools.cache
def _folder(suite):
    if suite in OPTIONAL:
        if not (OUTSIDE / suite).is_dir():
            pytest.skip(f"{ABSENT} {suite}")
        return OUTSIDE / suite
    if suite not in GENERATED:
        return WRITTEN / suite
    if suite == "iree":
        if IREE_OPT is None:
            pytest.skip("iree-base-compiler is not installed")
        python, judge = Path(sys.executable), "iree-base-compiler"
        sources = [SUPPORT / "iree_dumps.py", SUPPORT / "iree_programs.py"]
        sources += sorted(WRITTEN.glob("iree-programs/*.mlir"))
    else:
        python, judge = triton_python(suite.removeprefix("triton-")), "triton"
        sources = [SUPPORT / "triton_dumps.py", SUPPORT / "kernel_sources.py"]
        sources += sorted(ROOT.glob("benchmarks/kernels/*.py"))
    return generated(CACHE / suite, [python, sources[0]], _version(judge, python), sources)


def _version(package, python):
    sites = [str(site) for site in python.parents[1].glob("lib/*/site-packages")]
    return next(iter(metadata.distributions(name=package, path=sites + sys.path))).version


def generated(folder, command, version, sources):
    """`folder`, as `command FOLDER` fills it. That runs only for a new version or new sources."""
    contents = [version, *((path.name, path.read_bytes()) for path in sources)]
    key, stamp = hashlib.sha256(repr(contents).encode()).hexdigest(), Path(f"{folder}.key")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # pytest's workers all ask at once
        if not (folder.is_dir() and stamp.exists() and stamp.read_text() == key):
            stamp.unlink(missing_ok=True)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            # The key does not cover the variables that change what a compiler prints.
            plain = {k: v for k, v in os.environ.items() if not k.startswith(("TRITON_", "MLIR_"))}
            plain["TRITON_DEFAULT_FP_FUSION"] = "1"  # Triton warns where it is unset
            subprocess.run([*command, folder], env=plain, check=True)
            stamp.write_text(key)
    return folder


def _prepare(suite):
    with contextlib.suppress(pytest.skip.Exception):
        _folder(suite)


if __name__ == "__main__":
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(_prepare, GENERATED))
