"""At stage `ttgir` the checker assumes what each release of Triton adds later, and no more."""

import os
import re
import subprocess

import pytest
import sketches
from hypothesis import given, settings
from hypothesis import strategies as st
from judges import SUPPORT, needs_triton, triton_python

from warploom.analysis.checker import check
from warploom.dialects import tt
from warploom.syntax.text import parse

RELEASES = ("3.6", "3.7", "3.8", "3.9")
EVERY = " ".join(RELEASES)
LOAD = "init expect tma{} wait inval"


def findings(text, release):
    with tt.assume_release(release):
        return [finding for report in check(parse(text)) for finding in report.findings]


# A sketch, the releases under which it has an error, and that error's kind.
VERDICTS = [
    # An MMA with no mbarrier of its own is as asynchronous as any other.
    ("init mma commit wait inval read store", "", None),
    ("init mma commit read wait inval", EVERY, "in-flight"),
    ("init mma commit store wait inval read", EVERY, "in-flight"),
    ("init mma commit write wait inval", EVERY, "in-flight"),
    ("init commit mma wait inval read", EVERY, "in-flight"),
    ("mma read", EVERY, "in-flight"),
    ("for{ store fence init mma mma:C commit wait inval } read", "", None),
    ("init for{ store fence mma } commit wait inval read", EVERY, "in-flight"),
    # Proxy fences.
    ("store out sent", "3.6", "missing-fence"),
    ("store dot dotted", "3.6", "missing-fence"),
    ("load " + LOAD.format(""), "", None),
    ("copy fence copied dot dotted", "3.9", "missing-fence"),
    ("store ws{ | out sent }ws", "3.6", "missing-fence"),
    ("ws{ store | }ws " + LOAD.format(""), "", None),
    ("ws{ | store }ws " + LOAD.format(""), "3.6 3.7 3.8", "missing-fence"),
    ("init:N ws{ load arrive:N | wait:N " + LOAD.format("") + " }ws", EVERY, "missing-fence"),
    ("init:N ws{ load arrive:N | load wait:N " + LOAD.format("") + " }ws", "", None),
    # Barriers after a wait for a wgmma of two warpgroups.
    ("dot dotted store", "", None),
    ("dot barrier dotted store", "3.6 3.7 3.8", "missing-barrier"),
    ("dot convert dotted store", "3.6 3.7 3.8", "missing-barrier"),
    ("dot if{ barrier } dotted store", "", None),
    ("dot barrier dotted barrier store", "", None),
    # Tensor memory.
    ("write init mma commit wait inval", "", None),
    ("init barrier read mma commit wait inval", "3.6 3.7", "missing-barrier"),
    # A buffer that has no address yet may be laid over a dead one.
    ("new:E out:E convert sent", EVERY, "in-flight"),
    ("new:E out:E convert sent keep:E", "", None),
    ("new:E out:E sent convert", "", None),
    ("new:E out:E new:F store:F sent", EVERY, "in-flight"),
    ("new:E new:F out:E store:F sent", "", None),
    ("new:E init mma:E commit convert wait inval", EVERY, "in-flight"),
    ("new:E for{ out:E convert sent }", "", None),
    ("new:E dot:E dotted convert", "", None),
    ("new:E dot:E barrier dotted convert", "3.6 3.7 3.8", "missing-barrier"),
    ("convert new:E " + LOAD.format(":E"), "", None),
    ("ws{ | convert }ws new:E " + LOAD.format(":E"), "3.6 3.7 3.8", "missing-fence"),
    ("ws{ | convert }ws fence new:E " + LOAD.format(":E"), "", None),
]


@pytest.mark.parametrize(("sketch", "releases", "kind"), VERDICTS, ids=[v[0] for v in VERDICTS])
def test_verdict_under_each_release(sketch, releases, kind):
    errors = {
        release: {
            f.kind for f in findings(sketches.kernel(sketch, release), release) if f.is_certain
        }
        for release in RELEASES
    }
    assert errors == {r: {kind} if r in releases else set() for r in RELEASES}


@pytest.mark.parametrize(
    ("sketch", "kinds"),
    [
        ("dot dotted-locally store", []),
        ("dot barrier dotted-locally store", ["missing-barrier"]),
        ("dot:R0 dotted-locally store:R1 store:R0", []),
        ("dot:R0 store:C load:C dotted-locally store:R0", ["missing-barrier"]),
    ],
)
def test_a_wait_of_one_warpgroup_needs_a_barrier_after_it(sketch, kinds):
    assert [finding.kind for finding in findings(sketches.kernel(sketch, "3.9"), "3.9")] == kinds


@pytest.mark.parametrize(
    ("sketch", "releases"),
    [
        ("copy copied dot dotted", "3.6"),
        ("copy fence copied dot dotted", "3.6 3.7 3.8"),
        ("init mma+commit wait mma+commit wait1 inval", "3.6 3.7"),
    ],
)
def test_what_older_releases_do_in_their_own_loops_is_a_warning(sketch, releases):
    for release in RELEASES[:-1]:
        found = findings(sketches.kernel(sketch, release), release)
        assert [f.severity for f in found] == (["warning"] if release in releases else [])


def test_an_mma_in_a_chain_of_tokens_has_yet_to_get_its_wait():
    text = sketches.kernel("mma read", "3.9").replace(
        "ttng.tc_gen5_mma %A, %B, %D,",
        "%t = ub.poison : !ttg.async.token\n%u = ttng.tc_gen5_mma %A, %B, %D[%t],",
    )
    assert findings(text, "3.9") == []
    assert [finding.kind for finding in findings(text.replace("[%t]", "[]"), "3.9")] == [
        "in-flight"
    ]


def test_a_fault_of_some_releases_names_them():
    (report,) = check(parse(sketches.kernel("dot barrier dotted store", "3.9")))
    (finding,) = report.findings
    assert (finding.severity, finding.releases) == ("error", (tt.Release.V3_8,))
    assert finding.message.endswith("(under Triton 3.8)")
    assert "may also be from 3.9: --triton-release" in finding.cure


def test_a_fault_of_all_releases_names_none():
    (report,) = check(parse(sketches.kernel("dot store dotted", "3.9")))
    assert [(f.releases, "Triton" in f.message + f.cure) for f in report.findings] == [((), False)]


LOWERED = [
    "store load store",
    "store:R0 load:R1",
    "store out sent store",
    "store:R0 out:R1",
    "for{ load tma }",
    "copy copied dot dotted",
    "copy fence copied dot dotted",
    "dot dotted store",
    "dot barrier dotted store",
    "dot expect dotted store",
    "load arrive",
    "load commit",
    "read arrive",
    "write read mma",
    "init wait mma+commit wait1 inval",
    "store ws{ | out }ws",
    "ws{ | store }ws tma",
]


@pytest.mark.parametrize("release", RELEASES)
def test_barriers_and_fences_are_where_the_ptx_has_them(release):
    command = [triton_python(release), SUPPORT / "sketches.py", release]
    done = subprocess.run(
        command,
        input="\n".join(LOWERED),
        env=os.environ | {"PYTHONPATH": str(SUPPORT / "judges")},
        text=True,
        capture_output=True,
    )
    assert (done.returncode, done.stdout) == (0, ""), done.stderr


def sequences(matmul):
    between = st.sampled_from(["", "barrier", "fence", "convert", "store:C", "load:R1"])
    templates = ["store:@ #", "load:@ #", "copy:@ # copied", "out:@ # sent", *matmul]
    piece = st.builds(
        lambda template, buffer, other: template.replace("@", buffer).replace("#", other),
        st.sampled_from([*templates, "init expect tma:@ # wait inval"]),
        st.sampled_from(["B", "C", "R0", "R1"]),
        between,
    )
    line = st.lists(piece, min_size=1, max_size=2).map(" ".join)
    nested = st.builds("{} {} }}".format, st.sampled_from(["for{", "if{"]), line)
    handover = st.builds("init:N ws{{ {} arrive:N | wait:N {} }}ws inval:N".format, line, line)
    return st.lists(line | nested | handover, min_size=1, max_size=3).map(" ".join)


@needs_triton
@settings(max_examples=30)
@given(
    sequences(["dot:@ # dotted", "dot:@ # dotted-locally"])
    | sequences(["init mma:@ commit # wait inval read", "write init mma+commit:@ # wait inval"])
)
def test_agrees_with_the_verdict_after_tritons_own_passes(sketch):
    from judges import triton_opt

    text = sketches.kernel(sketch, "3.9")
    module = triton_opt.parse(text)
    triton_opt.run_passes(module, triton_opt.ALREADY_RUN["synced"], ptx=90)
    assert bool(findings(text, "3.9")) == bool(findings(triton_opt.to_text(module), "3.9"))


@pytest.mark.parametrize("release", RELEASES)
def test_gluon_kernels_need_each_wait_for_their_mmas(release, tmp_path):
    command = [triton_python(release), SUPPORT / "tcgen05_kernels.py", tmp_path]
    subprocess.run(command, check=True)
    waits = 0
    for text in (path.read_text() for path in tmp_path.iterdir()):
        assert "tc_gen5_mma" in text and "is_async" not in text
        assert [f.message for report in check(parse(text)) for f in report.findings] == []
        for wait in re.findall(r".*ttng\.wait_barrier.*", text):
            assert any(f.is_certain for f in findings(text.replace(wait, ""), release)), wait
            waits += 1
    assert waits == 5
