"""Telling a module's release, and spelling new ops for it."""

import re
import subprocess

import pytest
from corpus import each_dump
from judges import ROOT, SUPPORT, triton_python

from warploom.dialects import effects, tt, ttg, ttng
from warploom.syntax.diagnostics import DiagnosticError
from warploom.syntax.files import read_source
from warploom.syntax.text import parse, to_text
from warploom.tools import api, cli, opt

TMEM = (
    "!ttg.memdesc<128x128xf32, #ttng.tensor_memory_encoding<blockM = 128, blockN = 128,"
    " colStride = 1>, #ttng.tensor_memory, mutable>"
)
BARRIER = (
    "!ttg.memdesc<1xi64, #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>,"
    " #ttg.shared_memory, mutable>"
)


def releases_of(module):
    return " ".join(map(str, sorted(tt.possible_releases(module))))


def kernel(body="", arguments=""):
    return parse(f"tt.func @f({arguments}) {{\n{body}\ntt.return\n}}")


@pytest.mark.parametrize("path", each_dump("triton-3.*/[gmst]*.sm90.ttgir.mlir"))
def test_a_dump_may_be_from_its_own_release_with_or_without_locations(path):
    release = tt.Release.named(path.parent.name.removeprefix("triton-"))
    module = parse(path.read_text(), verify=False)
    stripped = parse(to_text(module, locations=False))
    assert release in tt.possible_releases(module) <= tt.possible_releases(stripped)
    assert (tt.possible_releases(stripped) == {tt.Release.V3_9}) == (release is tt.Release.V3_9)


@pytest.mark.parametrize(
    ("body", "arguments", "releases"),
    [
        ("", "", "3.6 3.7 3.8 3.9"),
        ("gpu.barrier", "", "3.6 3.7 3.8 3.9"),
        ("// ttng.tmem_wait load, from Triton 3.9.0", "", "3.6 3.7 3.8 3.9"),
        ("ttg.barrier local", "%d: !tt.tensordesc<tensor<8xf32>>", "3.7"),
        ("%x = tt.load %p cacheModifier = ca : !tt.ptr<f32>", "%p: !tt.ptr<f32>", "3.6 3.7 3.8"),
        ("", "%p: !tt.ptr<i8, 0>, %d: !tt.tensordesc<8xf32>", "3.8"),
        (
            "%y = ttg.convert_layout %x {allocation.offset = 0 : i32, allocation.size = 8 : i32}"
            " : tensor<8xf32> -> tensor<8xf32>",
            "%x: tensor<8xf32>",
            "3.9",
        ),
        ("gpu.barrier\nttng.tmem_wait load", "", "3.9"),
    ],
)
def test_what_a_module_uses_tells_its_release(body, arguments, releases):
    assert releases_of(kernel(body, arguments)) == releases


@pytest.mark.parametrize(
    ("attributes", "location", "releases"),
    [
        ('"ttng.two-ctas" = false', "unknown", "3.9"),
        ('"ttng.two-ctas" = false, ttg.shared = 0 : i32', "unknown", "3.6 3.7 3.8 3.9"),
        ('ttg.target = "cuda:90"', '"k.py":7:0', "3.6 3.7"),
        ('ttg.target = "cuda:90"', '"k.py":7:1', "3.8 3.9"),
        ('ttg.target = "cuda:90"', '"k.mlir":7:3', "3.6 3.7 3.8 3.9"),
    ],
)
def test_what_a_pipeline_leaves_behind_tells_its_release(attributes, location, releases):
    function = f"tt.func @f() {{\ntt.return\n}} loc({location})"
    assert releases_of(parse(f"module attributes {{{attributes}}} {{\n{function}\n}}")) == releases


@pytest.mark.parametrize(
    ("metadata", "body", "releases"),
    [
        ('{"triton_version": "3.8.0"}', "", "3.8"),
        ('{"triton_version": "3.7.1+git12"}', "", "3.7"),
        ('{"triton_version": "3.6.0"}', "ttg.barrier local", "3.7 3.8 3.9"),
        *(
            (text, "", "3.6 3.7 3.8 3.9")
            for text in (
                "{}",
                "[1]",
                "{",
                "\xff",
                '{"triton_version": 3}',
                '{"triton_version": "x"}',
            )
        ),
    ],
)
def test_the_metadata_in_a_cache_tells_the_release(tmp_path, metadata, body, releases):
    (tmp_path / "f.json").write_bytes(metadata.encode("latin-1"))
    (tmp_path / "f.ttgir").write_text(to_text(kernel(body)))
    assert releases_of(parse(read_source(tmp_path / "f.ttgir"))) == releases


def test_the_api_names_a_release():
    text = to_text(kernel("ttg.barrier local"))
    assert releases_of(api.parse(text, triton_release="3.8.0")) == "3.8"
    api.run_pipeline(module := api.parse(text), "cse", triton_release="3.7")
    assert releases_of(module) == "3.7"
    with pytest.raises(DiagnosticError, match=r"Triton 3.6 does not have the op 'ttg.barrier'"):
        api.rewrite(text, triton_release="3.6")
    with pytest.raises(ValueError, match=r"3\.6, 3\.7, 3\.8 or 3\.9"):
        api.rewrite(text, triton_release="3.60")


@pytest.mark.parametrize("command", [["check"], ["layout"], None])
@pytest.mark.parametrize(
    ("release", "complaint"), [("3.6", "does not have the op"), ("4", "not a release")]
)
def test_each_command_takes_the_flag(tmp_path, capfd, command, release, complaint):
    (path := tmp_path / "f.mlir").write_text(to_text(kernel("ttg.barrier local")))
    arguments = [str(path), "--triton-release", release]
    assert (cli.main([*command, *arguments]) if command else opt.main(arguments)) == 1
    assert complaint in capfd.readouterr().err


@pytest.mark.parametrize("release", ["3.6", "3.7", "3.8", "3.9"])
@pytest.mark.parametrize(
    ("file", "pipeline", "in_order"),
    [
        ("insert-barriers/releases", "insert-barriers", ""),
        (
            "narrow-tmem-messages/other-threads",
            "narrow-tmem-messages",
            r"tcgen05\.ld.*x64.*tcgen05\.ld.*x64.*st\.global.*bar\.sync.*st\.global",
        ),
        ("minimize-sync/releases", "minimize-sync", r"st\.global.*bar\.sync.*atom\.global"),
        *(
            ("minimize-sync/reused-bytes", pipeline, r"fence\.proxy\.async.*cp\.async\.bulk")
            for pipeline in ("minimize-sync", "insert-proxy-fences{replace=true}")
        ),
    ],
)
def test_every_possible_release_compiles_the_output_rightly(release, file, pipeline, in_order):
    text = (ROOT / "lit_tests" / "passes" / f"{file}.mlir").read_text()
    if release >= "3.8":
        text = re.sub(r"tensordesc<tensor<(.*)>>", r"tensordesc<\1>", text)
    if release == "3.6":
        text = text.replace("ttg.barrier all", "gpu.barrier")
    command = [triton_python(release), SUPPORT / "judges/triton_opt.py", "-", "--emit", "ptx"]
    done = subprocess.run(
        command, input=api.rewrite(text, pipeline), text=True, capture_output=True
    )
    assert done.returncode == 0, done.stderr
    # A fence counts only after the barrier at which the partitions end.
    ptx = done.stdout.partition("cp.async.bulk")
    tail = re.split(r"barrier\.sync\s+1;", ptx[0])[-1] + "".join(ptx[1:])
    assert re.search(in_order, tail, re.DOTALL)


@pytest.mark.parametrize(
    ("version", "release"),
    [("3.5.1", "3.6"), ("3.7.1+git12.ab", "3.7"), ("3.10.0", "3.9"), ("4.0", "3.9")],
)
def test_an_assumed_release_overrides_the_evidence_for_a_while(version, release):
    module = kernel("gpu.barrier")
    with tt.assume_release(version):
        assert str(tt.release_of(module)) == release
    assert tt.release_of(module) is tt.Release.V3_6


@pytest.mark.parametrize("release", tt.Release)
def test_new_ops_are_spelled_for_the_release(release):
    module = kernel(arguments=f"%sum: {TMEM}")
    with tt.assume_release(release):
        barrier = ttg.barrier(module)
        half = ttng.TMEMSubSliceOp(module.body.block.first_op.args[0], 64, 64)
    assert barrier.name == ("gpu.barrier" if release is tt.Release.V3_6 else "ttg.barrier")
    assert ("offset" if release is tt.Release.V3_9 else "N") in half.properties
    assert half.result.type.encoding.block_n == (64 if release <= tt.Release.V3_7 else 128)


@pytest.mark.parametrize("release", tt.Release)
def test_an_arrival_hides_a_barrier_since_3_8(release):
    module = kernel(f"ttng.arrive_barrier %bar, 1 : {BARRIER}", f"%bar: {BARRIER}")
    arrive = next(op for op in module.walk() if isinstance(op, ttng.ArriveBarrierOp))
    with tt.assume_release(release):
        first = effects.effects_of(arrive)[0]
    assert isinstance(first, effects.Barrier) == (release >= tt.Release.V3_8)


def test_a_rule_of_the_newest_release_spares_older_modules():
    immutable = BARRIER.replace(", mutable", "")
    body = f"%view = ttg.memdesc_reinterpret %bar : {immutable} -> {BARRIER}"
    kernel(f"gpu.barrier\n{body}", f"%bar: {immutable}")
    with pytest.raises(DiagnosticError, match=r"mutability.*Triton 3\.9.*3\.6, 3\.7 or 3\.8"):
        kernel(body, f"%bar: {immutable}")
