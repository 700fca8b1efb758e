"""What is foreseen of a tensor's integers must hold of its real ones."""

from hypothesis import given, settings
from hypothesis import strategies as st

from warploom.analysis.scalars.axis_info import Axis, AxisInfo
from warploom.analysis.scalars.samples import Samples
from warploom.ir.program import Program
from warploom.syntax.text import parse

TYPE = "tensor<64xi32>"
OPS = ["addi", "subi", "muli", "divsi", "remsi", "minsi", "maxsi", "andi", "slt", "sgt", "sge"]
LEAVES = st.sampled_from(["range", "aligned", "plain", 1, 2, 3, 8, 24, 64])
TREES = st.recursive(LEAVES, lambda x: st.tuples(st.sampled_from(OPS), x, x), max_leaves=6)


def evaluate(tree, index, given):
    """None where a negative number or a division by 0 comes up: Triton ignores those."""
    if not isinstance(tree, tuple):
        return {**given, "range": index}.get(tree, tree)
    op, a, b = tree[0], *(evaluate(each, index, given) for each in tree[1:])
    if a is None or b is None or (op in ("divsi", "remsi") and not b):
        return None
    results = [a + b, a - b, a * b, a // (b or 1), a % (b or 1), min(a, b), max(a, b), a & b]
    result = [*results, int(a < b), int(a > b), int(a >= b)][OPS.index(op)]
    return result if 0 <= result < 1 << 31 else None


def build(tree):
    lines = []

    def emit(text):
        lines.append(f"%v{len(lines)} = {text}")
        return f"%v{len(lines) - 1}"

    def visit(node):
        if isinstance(node, int):
            return emit(f"arith.constant dense<{node}> : {TYPE}")
        if node == "range":
            return emit(f"tt.make_range {{start = 0 : i32, end = 64 : i32}} : {TYPE}")
        if isinstance(node, str):
            return emit(f"tt.splat %{node} : i32 -> {TYPE}")
        operands = f"{visit(node[1])}, {visit(node[2])} : {TYPE}"
        if node[0].endswith("i"):
            return emit(f"arith.{node[0]} {operands}")
        test = emit(f"arith.cmpi {node[0]}, {operands}")
        return emit(f"arith.extui {test} : tensor<64xi1> to {TYPE}")

    visit(tree)
    head = "tt.func @f(%aligned: i32 {tt.divisibility = 16 : i32}, %plain: i32) {"
    function = parse("\n".join([head, *lines, "tt.return }"])).body.block.first_op
    return function, list(function.regions[0].block.ops)[-2].results[0]


@settings(max_examples=300)
@given(TREES, st.integers(0, 9), st.integers(0, 99))
def test_runs_and_divisors_are_true_and_samples_are_the_real_values(tree, sixteens, plain):
    function, value = build(tree)
    info, arguments = AxisInfo([function], Program()), {"aligned": 16 * sixteens, "plain": plain}
    real = [evaluate(tree, index, arguments) for index in range(64)]
    if None in real:
        return
    (axis,) = info.of(value)
    for index, number in enumerate(real):
        first = real[index - index % axis.contiguity]
        assert (number - first, first % axis.divisibility) == (index % axis.contiguity, 0)
        assert number == real[index - index % axis.constancy]
    samples = Samples(
        info, dict(zip(function.regions[0].block.args, arguments.values(), strict=True))
    )
    assert samples.at(value, tuple((index,) for index in range(64))) == real


def test_a_mask_is_constant_only_as_far_as_its_bound_is_aligned():
    for bound, constancy in (("aligned", 16), ("plain", 1), (24, 8)):
        function, value = build(("slt", "range", bound))
        assert AxisInfo([function], Program()).of(value) == (Axis(constancy=constancy),)


def test_a_loop_keeps_what_holds_in_every_trip():
    module = parse(f"""tt.func @f(%n: i32) {{
      %c0 = arith.constant 0 : i32
      %c1 = arith.constant 1 : i32
      %step = arith.constant dense<12> : {TYPE}
      %range = tt.make_range {{start = 0 : i32, end = 64 : i32}} : {TYPE}
      %last = scf.for %i = %c0 to %n step %c1 iter_args(%at = %range) -> ({TYPE}) : i32 {{
        %next = arith.addi %at, %step : {TYPE}
        scf.yield %next : {TYPE}
      }}
      tt.return
    }}""")
    loop = next(op for op in module.walk() if op.name == "scf.for")
    assert AxisInfo([module], Program()).of(loop.results[0]) == (Axis(64, 4, 1),)
