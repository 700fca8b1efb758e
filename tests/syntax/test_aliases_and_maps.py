"""Aliases at their limits, affine accesses, and what decides between two spellings."""

import subprocess

import pytest
from judges import MLIR_OPT, needs_mlir

from warploom.syntax import limits
from warploom.syntax.diagnostics import DiagnosticError
from warploom.syntax.text import parse, to_text

ACCESSES = """\
module {
  func.func @f(%arg0: memref<8x8xf32>, %arg1: index, %arg2: index) {
    %0 = affine.load %arg0[symbol(%arg1), %arg2 * 2 + symbol(%arg1) - 1] : memref<8x8xf32>
    affine.store %0, %arg0[%arg1 floordiv 4, symbol(%arg2)] {a.b} : memref<8x8xf32>
    %1 = affine.vector_load %arg0[0, symbol(%arg2) mod 2] : memref<8x8xf32>, vector<2xf32>
    affine.vector_store %1, %arg0[%arg1, %arg1] : memref<8x8xf32>, vector<2xf32>
    return
  }
}
"""


@pytest.mark.parametrize(
    ("sigil", "leaf", "wrapped"),
    [("#", "true", "[{}]"), ("#", "true", "{{a = {}}}"), ("!", "i1", "tuple<{}>")],
)
def test_aliases_nest_as_deep_as_the_limit_says(sigil, leaf, wrapped):
    def chain(levels):
        values = [leaf, *(wrapped.format(f"{sigil}a{n}") for n in range(levels - 1))]
        aliases = "".join(f"{sigil}a{n} = {value}\n" for n, value in enumerate(values))
        return f"{aliases}module attributes {{x.a = {sigil}a{levels - 1}}} {{\n}}\n"

    text = chain(limits.ATTRIBUTE_DEPTH - (sigil == "!"))  # As an attribute, a type is one deeper.
    assert to_text(parse(text)) == text
    with pytest.raises(DiagnosticError, match="deeper than the limit"):
        parse(chain(limits.ATTRIBUTE_DEPTH + 1))


def test_a_trailing_location_may_name_an_attribute_that_precedes_it():
    file, location = '#file = #llvm.di_file<"k.py" in "">\n', '#loc = loc(fused<#file>["a"])\n'
    text = to_text(parse(f"module {{\n}} loc(#loc)\n{file}{location}"))
    assert file in text and to_text(parse(text)) == text
    with pytest.raises(DiagnosticError, match="undefined alias '#file'"):
        parse(f"module {{\n}} loc(#loc)\n{location}{file}")


def test_affine_accesses_keep_their_symbols():
    assert to_text(parse(ACCESSES)) == ACCESSES


@needs_mlir
def test_affine_accesses_mean_to_mlir_what_they_did():
    def by_mlir(text):
        return subprocess.check_output([MLIR_OPT], input=text, text=True)

    assert by_mlir(to_text(parse(ACCESSES), generic=True)) == by_mlir(ACCESSES)


@pytest.mark.parametrize(
    ("around", "spelling"),
    [
        ("// Moved here from a hal.executable.\n{}", "#nvvm<redux_kind add>"),
        ('module attributes {{a.note = "aligned = true"}} {{ {} }}', "#nvvm<redux_kind add>"),
        ('{} loc("iree_gpu.py":1:1)', "#nvvm<redux_kind add>"),
        ("module attributes {{a.b = #gpu.dim<x>}} {{ {} }} // so", "#nvvm.reduction_kind<add>"),
    ],
)
def test_only_code_chooses_a_spelling(around, spelling):
    function = """func.func @sum(%x: i32) {
      %0 = nvvm.redux.sync add %x, %x : i32 -> i32
      return
    }"""
    assert spelling in to_text(parse(around.format(function)), generic=True)


def _pasted_together(warps):
    """Two functions that differ in nothing but their aliases."""
    layout = "#ttg.blocked<{{sizePerThread = [1], threadsPerWarp = [32], "
    layout += "warpsPerCTA = [{}], order = [0]}}>"
    function = """tt.func @{0}(%x: tensor<128xi32, #{0}>, %y: tensor<128xi32, #{0}>) {{
  %sum = arith.addi %x, %y : tensor<128xi32, #{0}>
  %wide = arith.extsi %sum : tensor<128xi32, #{0}> to tensor<128xi64, #{0}>
  %less = arith.cmpi slt, %x, %y : tensor<128xi32, #{0}>
  tt.return
}}
"""
    aliases = f"#a = {layout.format(4)}\n#b = {layout.format(warps)}\n"
    return aliases + function.format("a") + function.format("b")


@pytest.mark.parametrize("warps", [4, 2])
def test_lines_that_differ_only_in_aliases_each_keep_their_own(warps):
    assert to_text(parse(text := _pasted_together(warps))) == text


def test_a_line_with_an_alias_of_another_layout_is_no_copy():
    text = _pasted_together(2).replace("%y : tensor<128xi32, #b>", "%y : tensor<128xi32, #a>", 1)
    with pytest.raises(DiagnosticError, match=":10:"):
        parse(text)


@pytest.mark.parametrize(
    "line",
    [
        'tt.assert %p, "bad #NAME" : tensor<1xi1, #NAME>',
        '%q = arith.andi %p, %r {"#NAME"} : tensor<1xi1, #NAME>',
    ],
)
def test_text_that_names_an_alias_is_not_taken_from_another_line(line):
    assert line.replace("NAME", "b") in to_text(parse(_twice(line)))


@pytest.mark.parametrize("tail", ['loc("wiki1.py":1:2)', "// an i1's value"])
def test_a_result_type_is_not_looked_for_behind_the_op(tail):
    line = f'%q = "tt.unsplat"(%p) : (tensor<1xi1, #NAME>) -> i1 {tail}'
    assert to_text(parse(_twice(line))).count("tt.unsplat") == 2


def test_an_alias_that_only_an_operand_had_is_not_kept_as_if_never_used():
    text = _twice("%q = arith.extui %p : tensor<1xi1, #NAME> to tensor<1xi8, #c>", arguments="a")
    assert "#b" not in to_text(parse(text))


def _twice(line, arguments="NAME"):
    layout = "sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]"
    flags = f"tensor<1xi1, #{arguments}>"
    function = f"tt.func @NAME(%p: {flags}, %r: {flags}) {{\n  {line}\n  tt.return\n}}\n"
    aliases = "".join(f"#{name} = #ttg.blocked<{{{layout}}}>\n" for name in "abc")
    return aliases + function.replace("NAME", "a") + function.replace("NAME", "b")
