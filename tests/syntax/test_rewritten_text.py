"""After a rewrite, the text differs from the input in what the rewrite did and nothing else."""

import difflib

import pytest
from corpus import each_dump
from hypothesis import given
from hypothesis import strategies as st
from xdsl.dialects.builtin import IntegerAttr, TensorType, i32
from xdsl.rewriter import InsertPoint, Rewriter

from warploom.dialects import arith
from warploom.dialects.registry import new_context
from warploom.syntax.diagnostics import collect
from warploom.syntax.text import parse, to_text

BLOCKED = (
    "#ttg.blocked<{sizePerThread = [%d], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>"
)
KERNEL = f"""\
#blocked = {BLOCKED % 1}
#blocked1 = {BLOCKED % 2}
#loc = loc("k.py":1:1)
module attributes {{"ttg.num-warps" = 4 : i32}} {{
  func.func @f(%a: i32, %c: i1) -> i32 {{
    %0 = arith.addi %a, %a : i32 loc(#loc1)
    %sum_3 = arith.addi %0, %a : i32 loc(#loc2)
    %wide = ub.poison : tensor<128xi32, #blocked> loc(#loc)
    %wider = ub.poison : tensor<256xi32, #blocked1> loc(#loc)
    scf.if %c {{
      %1 = arith.subi %a, %0 : i32 loc(#loc1)
    }} else {{
      %1 = arith.xori %a, %0 : i32 loc(#loc1)
    }} loc(#loc)
    return %sum_3 : i32 loc(#loc3)
  }} loc(#loc)
}} loc(#loc)
#loc1 = loc("k.py":2:1)
#loc2 = loc("k.py":3:1)
#loc3 = loc("k.py":4:1)
"""


def ops_named(module, name):
    return [op for op in module.walk() if op.name == name]


def changes(module):
    text = to_text(module)
    parse(text)
    lines = difflib.ndiff(KERNEL.splitlines(), text.splitlines())
    return [f"{line[0]} {line[1:].strip()}" for line in lines if line[0] in "+-"]


def encoding(size):
    return parse(f"module attributes {{x.e = {BLOCKED % size}}} {{}}").attributes["x.e"]


@pytest.mark.parametrize(("index", "name", "location"), [(0, "%0", 1), (1, "%sum_3", 2)])
def test_a_replacement_inherits_the_name_and_location(index, name, location):
    module = parse(KERNEL)
    old = ops_named(module, "arith.addi")[index]
    Rewriter.replace_op(old, arith.MuliOp(old.lhs, old.rhs))
    _, added = changes(module)
    assert added.startswith(f"+ {name} = arith.muli")
    assert added.endswith(f"loc(#loc{location})")


def test_new_values_renumber_nothing_and_take_the_next_location():
    module = parse(KERNEL)
    before = ops_named(module, "arith.addi")[1]
    one = arith.ConstantOp(IntegerAttr(1, i32))
    named, unnamed = arith.MuliOp(one, one), arith.MuliOp(one, one)
    named.result.name_hint = "wide"
    Rewriter.insert_op([one, named, unnamed], InsertPoint.before(before))
    assert changes(module) == [
        "+ %c1_i32 = arith.constant 1 : i32 loc(#loc2)",
        "+ %wide_0 = arith.muli %c1_i32, %c1_i32 : i32 loc(#loc2)",
        "+ %2 = arith.muli %c1_i32, %c1_i32 : i32 loc(#loc2)",
    ]


def test_names_that_meet_after_hoisting_are_told_apart():
    module = parse(KERNEL)
    (branch,), (hoisted,) = ops_named(module, "scf.if"), ops_named(module, "arith.subi")
    hoisted.detach()
    Rewriter.insert_op(hoisted, InsertPoint.before(branch))
    assert "+ %2 = arith.xori %a, %0 : i32 loc(#loc1)" in changes(module)


def test_a_pass_can_rename_a_value():
    module = parse(KERNEL)
    ops_named(module, "arith.addi")[1].result.name_hint = "total"
    assert "+ return %total : i32 loc(#loc3)" in changes(module)


def test_a_new_encoding_gets_an_alias_and_an_unused_one_goes():
    module = parse(KERNEL)
    result = ops_named(module, "ub.poison")[0].results[0]
    Rewriter.replace_value_with_new_type(result, TensorType(i32, [128], encoding(4)))
    assert sorted(changes(module)) == [
        f"+ #blocked2 = {BLOCKED % 4}",
        "+ %wide = ub.poison : tensor<128xi32, #blocked2> loc(#loc)",
        f"- #blocked = {BLOCKED % 1}",
        "- %wide = ub.poison : tensor<128xi32, #blocked> loc(#loc)",
    ]


def test_an_equal_encoding_reuses_its_alias():
    module = parse(KERNEL)
    result = ops_named(module, "ub.poison")[0].results[0]
    Rewriter.replace_value_with_new_type(result, TensorType(i32, [128], encoding(1)))
    assert changes(module) == []


def test_one_op_prints_without_aliases():
    poison = ops_named(parse(KERNEL), "ub.poison")[0]
    assert (
        to_text(poison) == f'%wide = ub.poison : tensor<128xi32, {BLOCKED % 1}> loc("k.py":1:1)\n'
    )


def test_locations_can_be_dropped_or_made_up():
    assert "loc" not in to_text(parse(KERNEL), locations=False).replace("block", "")
    text = to_text(parse("\n  %0 = ub.poison : i1", "in.mlir"), locations=True)
    assert text == '%0 = ub.poison : i1 loc("in.mlir":2:8)\n'


LINES = [
    "%r{n} = arith.subi %{a}, %{b} : i32",
    "%r{n} = arith.subi %{a}, %{b} overflow<nsw> : i32",
    "%r{n} = arith.subi %{a}, %{b} : i32 loc(#loc)",
    '%r{n} = arith.subi %{a}, %{b} : i32 loc("%{a} loc(":{n}:1)',
    '%r{n} = arith.subi %{a}, %{b} {{x.at = loc("{a}")}} : i32',
    '%r{n} = arith.subi %{a}, %{b} {{x.at = loc("{a}")}} : i32 loc(#loc)',
    '%r{n} = arith.subi %{a}, %{b} {{x.note = "%{b} {{0}}"}} : i32',
    '%r{n}:2 = "x.op"(%{b}, %pair#1, %{a}) : (i32, i32, i32) -> (i1, i1)',
    '"x.op"() {{x.note = "%{a}"}} : () -> ()',
    '"x.op"() {{x.note = "%"}} : () -> ()',
]


@given(st.lists(st.tuples(st.sampled_from(LINES), *[st.sampled_from("abc")] * 2), max_size=25))
def test_lines_that_look_alike_keep_their_differences(choices):
    lines = [line.format(n=n, a=a, b=b) for n, (line, a, b) in enumerate(choices)]
    head = ['%a, %b, %c = "x.op"() : () -> (i32, i32, i32)', '%pair:2 = "x.op"() : () -> (i1, i32)']
    text = "\n".join(["#loc = loc(unknown)", *head, *lines, ""])
    assert to_text(parse(text, context=new_context(allow_unregistered=True))) == text


@pytest.mark.parametrize("path", each_dump("triton-3.*/attention_forward.*.mlir"))
def test_dumps_come_back_byte_for_byte(path):
    text = path.read_text()
    assert to_text(parse(text)).rstrip() == text.rstrip()


def test_an_op_that_its_own_printer_cannot_handle_is_printed_in_generic_form():
    module = parse(KERNEL)
    ops_named(module, "scf.if")[0].operands = ()
    with collect() as diagnostics:
        text = to_text(module)
    assert '    "scf.if"() ({\n      %1 = arith.subi' in text
    assert [each.severity for each in diagnostics] == ["warning"]
