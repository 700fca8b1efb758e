import pytest

from warploom.tools import api

IR = """\
tt.func @f(%pairs: tensor<4x2xi32>, %x: f32) -> (tensor<4xi32>, tensor<4xi32>, f32) {
  %a, %b = tt.split %pairs : tensor<4x2xi32> -> tensor<4xi32>
  %first = math.absi %a : tensor<4xi32>
  %second = math.absi %b : tensor<4xi32>
  %unused = arith.addf %x, %x : f32
  %two = arith.constant 2.000000e+00 : f32
  %twice = arith.mulf %x, %two : f32
  tt.return %first, %second, %twice : tensor<4xi32>, tensor<4xi32>, f32
}
"""


def times_a_constant(rewrite, benefit=1, attribute="= 2.0 : f32"):
    return f"""pdl.pattern : benefit({benefit}) {{
      %t = pdl.type
      %x = pdl.operand
      %value = pdl.attribute {attribute}
      %constant = pdl.operation "arith.constant" {{"value" = %value}} -> (%t : !pdl.type)
      %c = pdl.result 0 of %constant
      %root = pdl.operation "arith.mulf"(%x, %c : !pdl.value, !pdl.value) -> (%t : !pdl.type)
      pdl.rewrite %root {{
        %new = pdl.operation {rewrite} -> (%t : !pdl.type)
        pdl.replace %root with %new
      }}
    }}
    """


ADD = '"arith.addf"(%x, %x : !pdl.value, !pdl.value)'
NEGATE = '"arith.negf"(%x : !pdl.value)'


@pytest.fixture
def apply(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def apply(patterns):
        (tmp_path / "p.mlir").write_text(patterns)
        return api.rewrite(IR, patterns="p.mlir")

    return apply


@pytest.mark.parametrize("attribute", ["= 2.0 : f32", ": %t"])
def test_only_what_matched_changes(attribute, apply):
    expected = IR.replace("  %two = arith.constant 2.000000e+00 : f32\n", "")
    expected = expected.replace("arith.mulf %x, %two", "arith.addf %x, %x")
    assert apply(times_a_constant(ADD, attribute=attribute)) == expected


def test_another_constant_does_not_match(apply):
    assert apply(times_a_constant(ADD, attribute="= 3.0 : f32")) == IR


def test_the_highest_benefit_wins(apply):
    assert "arith.negf" in apply(times_a_constant(ADD) + times_a_constant(NEGATE, benefit=2))


def test_a_pattern_matches_only_the_result_that_it_names(apply):
    output = apply("""pdl.pattern : benefit(1) {
      %t = pdl.type
      %pairs = pdl.operand
      %split = pdl.operation "tt.split"(%pairs : !pdl.value) -> (%t, %t : !pdl.type, !pdl.type)
      %b = pdl.result 1 of %split
      %root = pdl.operation "math.absi"(%b : !pdl.value) -> (%t : !pdl.type)
      pdl.rewrite %root {
        pdl.replace %root with (%b : !pdl.value)
      }
    }""")
    assert "tt.return %first, %b, %twice" in output


@pytest.mark.parametrize(
    ("patterns", "message"),
    [
        (IR, r"p.mlir:1:1: error: expected a pdl.pattern"),
        (times_a_constant('"arith.typo"'), r"p.mlir:9:\d+: error: no op is named 'arith.typo'"),
        (times_a_constant('"arith.addf"(%x : !pdl.value)'), r"p.mlir:1:1: .* does not verify"),
        (times_a_constant('"arith.mulf"(%x, %c : !pdl.value, !pdl.value)'), "never stops"),
        (
            times_a_constant(NEGATE).replace(
                "pdl.rewrite", 'pdl.apply_native_constraint "c"(%x : !pdl.value)\npdl.rewrite'
            ),
            r"p.mlir:8:\d+: error: .* write this pattern in Python",
        ),
        (
            times_a_constant('"arith.fptosi"(%x : !pdl.value)')
            .replace("%new = ", "%i = pdl.type : i32\n%new = ")
            .replace("(%x : !pdl.value) -> (%t", "(%x : !pdl.value) -> (%i"),
            r"p.mlir:1:1: error: these patterns leave IR that does not verify",
        ),
    ],
    ids=range(6),
)
def test_a_faulty_pattern_is_refused_at_its_line(patterns, message, apply):
    with pytest.raises(api.DiagnosticError, match=message):
        apply(patterns)


@pytest.mark.parametrize("count", [1, 2, 3])
def test_an_op_with_optional_operands_is_created(tmp_path, count):
    """A volatile load becomes a plain one, with or without a mask and a default."""
    names = ["%at", "%mask", "%other"][:count]
    operands = f"({', '.join(names)} : {', '.join(['!pdl.value'] * count)})"
    (tmp_path / "plain.mlir").write_text(f"""pdl.pattern : benefit(1) {{
      %t = pdl.type
      {" ".join(f"{name} = pdl.operand" for name in names)}
      %yes = pdl.attribute = true
      %root = pdl.operation "tt.load"{operands} {{"isVolatile" = %yes}} -> (%t : !pdl.type)
      pdl.rewrite %root {{
        %new = pdl.operation "tt.load"{operands} -> (%t : !pdl.type)
        pdl.replace %root with %new
      }}
    }}""")
    load = f"%x = tt.load {', '.join(names)}"
    text = f"""tt.func @f(%at: !tt.ptr<f32>, %mask: i1, %other: f32) -> f32 {{
      {load} {{isVolatile = true}} : !tt.ptr<f32>
      tt.return %x : f32
    }}"""
    assert f"{load} : !tt.ptr<f32>" in api.rewrite(text, patterns=tmp_path / "plain.mlir")
