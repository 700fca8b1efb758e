"""Telling a module's release, and spelling new ops for it."""

import pytest
from judges import corpus_files

from warploom.dialects import effects, tt, ttg, ttng
from warploom.syntax.diagnostics import DiagnosticError
from warploom.syntax.text import parse

TMEM = (
    "!ttg.memdesc<128x128xf32, #ttng.tensor_memory_encoding<blockM = 128, blockN = 128,"
    " colStride = 1>, #ttng.tensor_memory, mutable>"
)
BARRIER = (
    "!ttg.memdesc<1xi64, #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>,"
    " #ttg.shared_memory, mutable>"
)


def kernel(body="", arguments=""):
    return parse(f"tt.func @f({arguments}) {{\n{body}\ntt.return\n}}")


@pytest.mark.parametrize("path", corpus_files("triton-3.*/[st]*.sm90.ttgir.mlir"))
def test_only_a_dump_of_the_newest_release_is_taken_for_one(path):
    possible = tt.possible_releases(parse(path.read_text(), verify=False))
    assert path.parent.name.removeprefix("triton-") in map(str, possible)
    assert (max(possible) is tt.Release.V3_9) == (path.parent.name == "triton-3.9")


@pytest.mark.parametrize(
    ("body", "arguments", "releases"),
    [
        ("", "", "3.6 3.7 3.8 3.9"),
        ("gpu.barrier", "", "3.6"),
        ("ttg.barrier local", "%d: !tt.tensordesc<tensor<8xf32>>", "3.7"),
        ("%x = tt.load %p cacheModifier = ca : !tt.ptr<f32>", "%p: !tt.ptr<f32>", "3.6 3.7 3.8"),
        ("", "%p: !tt.ptr<i8, 0>, %d: !tt.tensordesc<8xf32>", "3.8"),
        (
            "%y = ttg.convert_layout %x {allocation.offset = 0 : i32} : tensor<8xf32>"
            ' -> tensor<8xf32> loc("k.py":1:1)',
            "%x: tensor<8xf32>",
            "3.6 3.7 3.8",
        ),
        ("gpu.barrier\nttng.tmem_wait load", "", "3.9"),
    ],
)
def test_what_a_module_uses_tells_its_release(body, arguments, releases):
    assert " ".join(map(str, sorted(tt.possible_releases(kernel(body, arguments))))) == releases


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
    with pytest.raises(DiagnosticError, match="mutability"):
        kernel(body, f"%bar: {immutable}")
