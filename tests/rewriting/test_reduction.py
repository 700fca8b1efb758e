"""Each kind of edit, and the search, with tests that only look at the text."""

import random
import re

import pytest
from corpus import dump, each_dump
from hypothesis import given, settings
from hypothesis import strategies as st

from warploom.rewriting.reduction import Reducer
from warploom.tools import api


def reduced(text, is_interesting, pinned=lambda op: False):
    module = api.parse(text)
    reducer = Reducer(module, api.parse, list(filter(pinned, module.walk())))
    assert is_interesting(reducer.best)
    reducer.run(is_interesting, lambda step: None)
    return reducer.best


def having(*patterns):
    return lambda candidate: all(re.search(each, candidate.text, re.DOTALL) for each in patterns)


def names(candidate):
    return " ".join(op.name for op in list(candidate.module.walk())[1:])


LOOP = """
func.func @f(%n: i32, %x: f32, %unused: i64) -> (f32, f32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %r:3 = scf.for %i = %c0 to %n step %c1 iter_args(%a = %x, %b = %x, %k = %c0) -> (f32, f32, i32) : i32 {
    %more = arith.cmpi slt, %k, %i : i32
    %p = scf.if %more -> f32 {
      %s = math.sqrt %a : f32 loc("kernel.py":7:1)
      scf.yield %s : f32
    } else {
      %e = math.exp %a : f32 loc("kernel.py":9:1)
      scf.yield %e : f32
    }
    %q = math.sin %b {hint = 1} : f32 loc("kernel.py":10:1)
    scf.yield %p, %q, %i : f32, f32, i32
  }
  return %r#0, %r#1 : f32, f32
}
"""  # noqa: E501


def test_regions_around_what_matters_are_inlined():
    best = reduced(LOOP, having("math.exp"))
    assert names(best) == "func.func math.exp func.return"
    assert "@f(%x: f32) {" in best.text and "loc(" not in best.text


def test_a_loop_keeps_only_the_carried_value_that_matters():
    best = reduced(LOOP, having(r"iter_args\(.*%b = .*%q = math.sin %b.*scf.yield[^\n]* %q"))
    assert re.search(r"iter_args\(%b = %\w+\) -> \(f32\)", best.text)
    assert "scf.if" not in best.text and "hint" not in best.text


def test_an_else_is_dropped():
    best = reduced(LOOP, having("scf.if.*math.sqrt.*}.*}"))
    assert "else" not in best.text and "scf.for" not in best.text


def test_only_the_location_that_matters_stays():
    best = reduced(f'#other = loc("other.py":1:1)\n{LOOP}', having(r'"kernel.py":9:1', "math.sin"))
    assert re.findall(r'"\w+.py":\d+', best.text) == ['"kernel.py":9']


def test_a_value_that_may_be_no_constant_becomes_an_argument():
    text = """
    func.func @f(%x: i32) {
      %y = arith.sitofp %x : i32 to f32
      %z = math.exp %y : f32
      return
    }"""
    best = reduced(text, lambda each: "math.exp" in each.text and "constant" not in each.text)
    assert names(best) == "func.func math.exp func.return"
    assert re.search(r"@f\(%\w+: f32\)", best.text)


CALLS = """
func.func private @unused() { return }
func.func private @inner(%a: f32, %b: i32) -> (i32, f32) {
  %e = math.exp %a : f32
  return %b, %e : i32, f32
}
func.func @outer(%x: f32, %n: i32) -> f32 {
  %r:2 = call @inner(%x, %n) : (f32, i32) -> (i32, f32)
  %s = math.sin %r#1 : f32
  return %s : f32
}
"""


def test_a_call_and_its_function_lose_arguments_and_results_together():
    best = reduced(CALLS, having("math.exp %a", "call @inner", "math.sin %r"))
    assert "@inner(%a: f32) -> f32" in best.text and "@unused" not in best.text


def test_a_call_is_inlined():
    best = reduced(CALLS, having("@outer", "math.exp", r"math.sin %[re]"))
    assert names(best) == "func.func math.exp math.sin func.return"


BLOCKS = """
func.func @f(%n: i32, %x: f32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  cf.br ^head(%c0, %x : i32, f32)
^head(%i: i32, %a: f32):
  %more = arith.cmpi slt, %i, %n : i32
  cf.cond_br %more, ^body, ^done(%a : f32)
^body:
  %e = math.exp %a : f32
  %next = arith.addi %i, %c1 : i32
  cf.br ^head(%next, %e : i32, f32)
^done(%last: f32):
  %s = math.sin %last : f32
  cf.switch %n : i32, [default: ^end(%s : f32), 1: ^end(%x : f32), 2: ^other(%s, %n : f32, i32)]
^other(%u: f32, %v: i32):
  return
^end(%w: f32):
  return
}
"""


def test_a_loop_of_blocks_becomes_one_trip():
    best = reduced(BLOCKS, having("math.exp", "math.sin"))
    assert names(best) == "func.func math.exp math.sin func.return"


def test_branches_lose_their_operands():
    best = reduced(BLOCKS, having("cf.cond_br", "cf.switch"))
    assert "f32" not in best.text


def test_no_loop_is_made_endless():
    def is_interesting(candidate):
        has_loop = re.search(r"cf.cond_br.*cf.br \^head", candidate.text, re.DOTALL)
        assert not has_loop or "arith.addi %i, %c1 " in candidate.text
        return bool(has_loop)

    assert "math.exp" not in reduced(BLOCKS, is_interesting).text


PARTITIONS = """
module attributes {"ttg.num-warps" = 4 : i32} {
tt.func @f(%x: f32, %n: i32) {
  ttg.warp_specialize(%n, %x) attributes {requestedRegisters = array<i32: 24, 32, 40>}
  default { ttg.warp_yield }
  partition0(%a: i32, %b: f32) num_warps(1) { ttg.warp_return }
  partition1(%a: i32, %b: f32) num_warps(2) {
    %e = math.exp %b : f32
    ttg.warp_return
  }
  partition2(%a: i32, %b: f32) num_warps(4) { ttg.warp_return } : (i32, f32) -> ()
  tt.return
}
}
"""


def test_partitions_and_captures_are_dropped():
    text = reduced(PARTITIONS, having("warp_specialize", "math.exp %b")).text
    assert "ttg.warp_specialize(%x) attributes {requestedRegisters = array<i32: 32>}" in text
    assert re.findall("partition.*", text) == ["partition0(%b: f32) num_warps(2) {"]


def test_a_partition_is_inlined():
    best = reduced(PARTITIONS, having("math.exp"))
    assert names(best) == "tt.func math.exp tt.return"


def test_an_optional_operand_is_dropped():
    text = """
    tt.func @f(%p: !tt.ptr<f32>, %mask: i1, %other: f32) {
      %v = tt.load %p, %mask, %other : !tt.ptr<f32>
      tt.return
    }"""
    assert "tt.load %p :" in reduced(text, having("tt.load %p")).text


def test_a_pinned_op_is_in_every_candidate_and_is_known_by_its_place():
    def is_interesting(candidate):
        (op,) = (op for op, at in candidate.offsets.items() if at == LOOP.index("math.sqrt"))
        return op.name == "math.sqrt"

    best = reduced(LOOP, is_interesting, pinned=lambda op: op.name == "math.sqrt")
    assert names(best) == "func.func math.sqrt func.return"


@pytest.mark.parametrize(
    "path", each_dump("nvgpu/loop_back_edge.mlir", "iree-kernels/exchange_vectors.mlir")
)
def test_other_dialects_shrink_to_their_last_op_with_effects(path):
    text = path.read_text()
    wanted = [op.name for op in api.parse(text).walk() if api.effects_of(op)][-1]
    assert reduced(text, having(wanted)).op_count <= 6


@settings(max_examples=8)
@given(st.sampled_from([LOOP, CALLS, BLOCKS, PARTITIONS, None]), st.integers(0, 1 << 16))
def test_whatever_the_test_says_each_candidate_is_valid_and_the_last_accepted_wins(text, seed):
    text = text or dump("hazards/ws_release_no_fence.racy.mlir").read_text()
    chance, accepted, seen = random.Random(seed), [], []

    def is_interesting(candidate):
        assert api.to_text(api.parse(candidate.text)) == candidate.text
        seen.append(candidate.text)
        if not accepted or (len(seen) < 25 and chance.random() < 0.3) or len(seen) >= 40:
            accepted.append(candidate.text)
        return accepted[-1] is candidate.text

    assert reduced(text, is_interesting).text == accepted[-1]
    assert len(set(seen)) == len(seen)
