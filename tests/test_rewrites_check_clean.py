"""The checker judges every rewrite, on every file of the corpus that checks clean."""

import functools

import pytest
from judges import CORPUS, corpus_files

from warploom.analysis.checker import check
from warploom.dialects.registry import new_context
from warploom.passes.pipeline import parse_pipeline
from warploom.passes.registry import PassRegistry
from warploom.syntax import chunks
from warploom.syntax.files import read_source
from warploom.syntax.text import parse


@functools.cache
def rewrites():
    """Every pass that there is, so that a new one is judged with no change here."""
    names = [name for name in PassRegistry().names() if not name.startswith(("check-", "print-"))]
    return {text: parse_pipeline(text) for text in [*names, "insert-proxy-fences{replace=true}"]}


def messages(reports):
    return [finding.message for report in reports for finding in report.findings]


def structure(module):
    return [(op, *op.operands, *op.result_types, *op.properties.values()) for op in module.walk()]


def judge_rewrites(source):
    """Returns the reports on `source` itself. If they are clean, each rewrite's must be."""
    module = parse(source)
    reports = check(module)
    if messages(reports) or not reports:
        return reports
    stages = {report.stage for report in reports}
    stage = stages.pop() if len(stages) == 1 else None
    before, context = structure(module), new_context()
    for name, passes in rewrites().items():
        for rewrite in passes:
            rewrite.apply(context, module)
        if structure(module) != before:
            assert messages(check(module, stage)) == [], f"{name}, from line {source.first_line}"
            module = parse(source, verify=False)
            before = structure(module)
    return reports


@pytest.mark.parametrize(
    "path", corpus_files("triton-3.9/*.ttgir.mlir") + corpus_files("triton-3.9/*.synced.mlir")
)
def test_on_what_triton_made(path):
    (report,) = judge_rewrites(read_source(path))
    assert (report.stage, messages([report])) == (path.suffixes[-2][1:], [])


@pytest.mark.parametrize("path", corpus_files("triton-3.[678]/*.ttgir.mlir"))
def test_on_what_older_releases_made(path):
    (report,) = judge_rewrites(read_source(path))
    assert [finding.message for finding in report.findings if finding.is_certain] == []


@pytest.mark.parametrize(
    "pattern",
    [
        "hazards/*.mlir",
        "nvgpu/*.mlir",
        "triton-3.9/*.presync.mlir",
        "triton-3.*/*.ttir.mlir",
        "iree/*.mlir",
        "upstream-iree/**/*.mlir",
        "upstream-triton/valid/*.mlir",
    ],
)
def test_on_the_rest_of_the_corpus(pattern):
    if not (paths := sorted(CORPUS.glob(pattern))):
        pytest.skip("../shared is absent")
    for path in paths:
        for chunk in chunks.split(read_source(path)):
            try:
                judge_rewrites(chunk.source)
            except AssertionError as error:
                raise AssertionError(f"{path}: {error}") from None
