"""IREE reads what we print, and our passes give what its own do."""

from functools import cache

import pytest
from corpus import dump, dumps
from fingerprints import fingerprint
from judges import iree_opt, needs_iree

from warploom.syntax.text import parse, to_text
from warploom.tools import api

pytestmark = needs_iree

GENERIC = ("--mlir-print-op-generic",)


@cache
def texts(pattern):
    return {path.name: path.read_text() for path in dumps(pattern)}


def rewritten(text, pipeline):
    module = parse(text)
    api.run_pipeline(module, pipeline)
    return to_text(module)


def each(function, inputs, *passes, **options):
    """What IREE prints for `function` of each of `inputs`, by name."""
    printed = iree_opt.run_each([function(text) for text in inputs.values()], *passes, **options)
    return dict(zip(inputs, printed, strict=True))


def digests(printed):
    return {name: fingerprint(text) for name, text in printed.items()}


def barriers(text):
    return text.count("iree_gpu.barrier_region"), text.count("iree_gpu.value_barrier")


@pytest.mark.parametrize("pattern", ["iree/*.mlir", "iree-programs/*.mlir", "upstream-iree/*.mlir"])
def test_custom_form_round_trips(pattern):
    inputs = texts(pattern)
    modules = {name: parse(text) for name, text in inputs.items()}
    expected = each(str, inputs)
    ours = {name: to_text(module) for name, module in modules.items()}
    assert each(str, ours) == expected
    assert not [name for name, text in ours.items() if '= "' in text and '"(%' in text]
    assert each(lambda module: to_text(module, generic=True), modules) == expected


def test_generic_form_is_read():
    inputs = texts("iree/*.before-[fb]*.mlir")
    generic = each(str, inputs, flags=GENERIC)
    assert each(lambda text: to_text(parse(text)), generic) == each(str, inputs)


@pytest.mark.parametrize(
    ("step", "pipeline"),
    [
        ("fuse", "fuse-forall"),
        ("combine", "combine-barrier-regions"),
        ("lower", "lower-barrier-region"),
    ],
)
def test_each_step_leaves_as_many_barriers_as_iree(step, pipeline):
    ours = each(lambda text: rewritten(text, pipeline), texts(f"iree/*.before-{step}.mlir"))
    for name, text in ours.items():
        theirs = texts(f"iree/*.after-{step}.mlir")[name.replace("before", "after")]
        assert barriers(text) == barriers(theirs) != (0, 0), name
        if step != "fuse":
            assert fingerprint(text) == fingerprint(iree_opt.run(theirs)), name


def test_hoisting_our_fusion_gives_irees():
    inputs = texts("iree/*.before-fuse.mlir")
    passes = iree_opt.FUSE_AND_HOIST, iree_opt.CLEAN_UP
    ours = each(lambda text: rewritten(text, "fuse-forall"), inputs, *passes)
    assert digests(ours) == digests(each(str, inputs, *passes))


def test_bufferization_adds_no_more_barriers_than_to_irees_own():
    ours = each(
        lambda text: rewritten(text, "fuse-forall,combine-barrier-regions"),
        texts("iree/*.before-fuse.mlir"),
        iree_opt.VECTORIZE,
        iree_opt.BUFFERIZE,
    )
    for name, text in ours.items():
        theirs = dump("iree/" + name.replace("before-fuse", "after-bufferize")).read_text()
        assert "barrier_region" not in text
        assert 0 < text.count("gpu.barrier") <= theirs.count("gpu.barrier"), name


@pytest.mark.parametrize(
    ("pattern", "pipeline", "their_pass"),
    [
        ("transform_fuse_forall.*", "fuse-forall", iree_opt.RUN_SCRIPT),
        ("gpu_combine_value_semantic_barriers.*", "combine-barrier-regions", iree_opt.COMBINE),
        ("transform_lower_barrier_region.*", "lower-barrier-region", iree_opt.RUN_SCRIPT),
        ("lower_vector_barrier.*", "lower-value-barrier", iree_opt.RUN_SCRIPT),
    ],
)
def test_upstream_cases_equal_irees(pattern, pipeline, their_pass):
    inputs = texts(f"upstream-iree/{pattern}")
    ours = each(lambda text: rewritten(text, pipeline), inputs, iree_opt.CLEAN_UP)
    theirs = digests(each(str, inputs, their_pass, iree_opt.CLEAN_UP))
    assert digests(ours) == theirs
    assert digests(each(str, inputs, iree_opt.CLEAN_UP)) != theirs


def test_upstream_cases_that_also_hoist_differ_only_where_no_workgroup_size_is_given():
    inputs = texts("upstream-iree/gpu_fuse_and_hoist_forall.*")
    passes = iree_opt.FUSE_AND_HOIST, iree_opt.CLEAN_UP
    fused = {name: rewritten(text, "fuse-forall") for name, text in inputs.items()}
    ours, theirs = each(str, fused, *passes), each(str, inputs, *passes)
    different = [n for n in inputs if fingerprint(ours[n]) != fingerprint(theirs[n])]
    # IREE's pass declines this input, and its own `transform.iree.fuse_forall` fuses it.
    assert different == ["gpu_fuse_and_hoist_forall.07.mlir"]
    assert all(barriers(fused[n]) == barriers(theirs[n]) for n in inputs if n not in different)
