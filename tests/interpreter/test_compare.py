"""`api.compare` and `warploom compare`, on small kernels."""

import json
import shlex
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from warploom.tools import api, cli

KERNEL = """
!f = tensor<256xTYPE>
!i = tensor<256xi32>
!p = tensor<256x!tt.ptr<TYPE>>
tt.func public @kernel(%x: !tt.ptr<TYPE>, %y: !tt.ptr<TYPE>, %z: !tt.ptr<TYPE>, %out: !tt.ptr<TYPE>, %n: i32) {
  %c256 = arith.constant 256 : i32
  %id = tt.get_program_id x : i32
  %start = arith.muli %id, %c256 : i32
  %starts = tt.splat %start : i32 -> !i
  %lanes = tt.make_range {start = 0 : i32, end = 256 : i32} : !i
  %at = arith.addi %starts, %lanes : !i
  %ns = tt.splat %n : i32 -> !i
  %mask = arith.cmpi slt, %at, %ns : !i
  LOADS
  %outs = tt.splat %out : !tt.ptr<TYPE> -> !p
  %to = tt.addptr %outs, %at : !p, !i
  BODY
  tt.store %to, %r, %mask : !p
  tt.return
}
"""  # noqa: E501
LOAD = """%{1}s = tt.splat %{1} : !tt.ptr<TYPE> -> !p
  %{1}_at = tt.addptr %{1}s, %at : !p, !i
  %{0} = tt.load %{1}_at, %mask : !p
"""
SUM = "%s = arith.addf %a, %b : !f\n%r = arith.addf %s, %c : !f"
REGROUPED = "%s = arith.addf %b, %c : !f\n%r = arith.addf %a, %s : !f"
COPY = "%r = arith.negf %a : !f"


def text(body, type="f32"):
    loads = "".join(LOAD.format(*names) for names in ("ax", "by", "cz"))
    return KERNEL.replace("LOADS", loads).replace("BODY", body).replace("TYPE", type)


def compare(before, after, type="f32", **options):
    return api.compare(api.parse(text(before, type)), api.parse(text(after, type)), **options)


def narrowed(body, type="bf16"):
    """With its result rounded to `type`, so that a last bit tips some elements a long way."""
    return body.replace("%r =", "%wide =") + (
        f"\n%narrow = arith.truncf %wide : !f to tensor<256x{type}>"
        f"\n%r = arith.extf %narrow : tensor<256x{type}> to !f"
    )


ROUNDINGS = {
    "reassociated": (SUM, REGROUPED),
    "fused": (
        "%p = arith.mulf %a, %b : !f\n%r = arith.addf %p, %c : !f",
        "%r = math.fma %a, %b, %c : !f",
    ),
    "by a reciprocal": (
        "%r = arith.divf %a, %b : !f",
        "%one = arith.constant dense<1.0> : !f\n%q = arith.divf %one, %b : !f\n"
        "%r = arith.mulf %a, %q : !f",
    ),
}


@pytest.mark.parametrize(
    ("name", "type"),
    [*product(ROUNDINGS, ["f64", "f32", "bf16"]), ("reassociated", "f16"), ("fused", "f16")],
)
def test_another_order_of_rounding_is_the_same_but_not_exactly(name, type):
    for pair in (ROUNDINGS[name], ROUNDINGS[name][::-1]):
        found = compare(*pair, type)
        assert found.verdict == "same" and "within rounding" in found.summary, str(found.diagnostic)
    assert compare(*pair, type, exact=True).verdict == "different"


def test_a_reciprocal_that_overflows_fp16_differs():
    found = compare(*ROUNDINGS["by a reciprocal"], "f16")
    assert "inf in the second" in found.diagnostic.message


def test_a_cast_that_rounding_tips_is_the_same():
    found = compare(narrowed(SUM, "f16"), narrowed(REGROUPED, "f16"), arguments={"n": 768})
    assert found.verdict == "same" and "within rounding" in found.summary


@pytest.mark.parametrize("wrap", [str, narrowed])
def test_a_sum_through_fp16_differs_even_in_a_coarser_output(wrap):
    through = SUM.replace("%s =", "%t =").replace(
        "\n",
        "\n%h = arith.truncf %t : !f to tensor<256xf16>\n"
        "%s = arith.extf %h : tensor<256xf16> to !f\n",
    )
    assert compare(wrap(SUM), wrap(through)).verdict == "different"


@st.composite
def sums(draw, terms):
    """The lines that add up `terms` in some order, and the name of the total."""
    names, lines = list(draw(st.permutations(terms))), []
    while len(names) > 1:
        first = names.pop(draw(st.integers(0, len(names) - 2)))
        lines.append(f"%t{len(lines)} = arith.addf {first}, {names.pop()} : !f")
        names.append(f"%t{len(lines) - 1}")
    return "\n".join([*lines, f"%r = arith.negf {names[0]} : !f"])


@settings(max_examples=8)
@given(st.data(), st.lists(st.sampled_from(["%a", "%b", "%c"]), min_size=3, max_size=9))
def test_sums_are_the_same_just_if_their_terms_are(data, terms):
    before = data.draw(sums(terms))
    assert compare(before, data.draw(sums(terms)), arguments={"n": 256}).verdict == "same"
    assert compare(before, data.draw(sums(terms[1:]))).verdict == "different"


def test_a_load_that_only_the_second_makes_is_a_difference():
    found = compare(COPY, f"%unused = tt.load %y_at : !p\n{COPY}")
    assert "of 'y', which the first never touches" in found.diagnostic.message
    assert compare(f"%unused = tt.load %y_at : !p\n{COPY}", COPY).verdict == "same"


def test_an_address_that_rounding_tips_is_none():
    gather = """
        %half = arith.truncf %sum : !f to tensor<256xf16>
        %short = arith.bitcast %half : tensor<256xf16> to tensor<256xi16>
        %bits = arith.extui %short : tensor<256xi16> to !i
        %ones = arith.constant dense<1> : !i
        %is_odd = arith.andi %bits, %ones : !i
        %doubled = arith.addi %at, %at : !i
        %near = arith.addi %doubled, %is_odd : !i
        %index = arith.addi %near, %ns : !i
        %from = tt.addptr %xs, %index : !p, !i
        %r = tt.load %from, %mask : !p"""
    before, after = (each.replace("%r =", "%sum =") + gather for each in (SUM, REGROUPED))
    assert compare(before, after, arguments={"n": 768}).verdict == "same"
    found = compare(before, after, arguments={"n": 768}, exact=True)
    assert "never touches" in found.diagnostic.message


def test_a_fault_counts_only_in_the_second():
    small = """%c300 = arith.constant 300 : i32
        %small = arith.cmpi slt, %n, %c300 : i32
        tt.assert %small, "too large" : i1\n"""
    found = compare(COPY, small + COPY)
    assert found.repeat.programs == (0,)
    assert "only the second kernel has this fault: assertion failed" in found.diagnostic.message
    assert compare(small + COPY, COPY).verdict == "same"


@pytest.mark.parametrize("operation", ["remsi", "subi"])
def test_inputs_are_mended_until_an_assumption_holds(operation):
    assumed = f"""%c384 = arith.constant 384 : i32
        %goal = arith.constant 0 : i32
        %rest = arith.{operation} %n, %c384 : i32
        %holds = arith.cmpi eq, %rest, %goal : i32
        llvm.intr.assume %holds : i1\n"""
    assert compare(assumed + SUM, REGROUPED).verdict == "same"
    assert compare(assumed + SUM, COPY).verdict == "different"


def test_a_branch_on_one_number_is_reached():
    branch = """%c77 = arith.constant 77 : i32
        %is = arith.cmpi eq, %n, %c77 : i32
        %r = arith.select %is, %{}, %a : !f"""
    assert "n = 77" in str(compare(branch.format("b"), branch.format("c")).diagnostic)


def test_high_bits_of_integers_in_memory_count():
    narrow = (
        "%h = arith.trunci %a : !f to tensor<256x{0}>\n%r = arith.extsi %h : tensor<256x{0}> to !f"
    )
    for type, half in [("i32", "i16"), ("i64", "i32")]:
        assert (
            compare("%r = arith.ori %a, %a : !f", narrow.format(half), type).verdict == "different"
        )


def test_floats_reach_beyond_a_clamp():
    clamped = "%most = arith.constant dense<448.0> : !f\n%m = arith.minnumf %a, %most : !f\n"
    assert compare(clamped + COPY.replace("%a", "%m"), COPY).verdict == "different"


def scalar_kernel(body):
    """`%s` and `%t` are the program's entries of two tables, and `%to` is where it may write."""
    return api.parse(f"""tt.func public @k(
          %a: !tt.ptr<i64>, %b: !tt.ptr<i64>, %x: !tt.ptr<f32>, %out: !tt.ptr<f32>, %skip: i64) {{
        %id = tt.get_program_id x : i32
        %a_at = tt.addptr %a, %id : !tt.ptr<i64>, i32
        %b_at = tt.addptr %b, %id : !tt.ptr<i64>, i32
        %to = tt.addptr %out, %id : !tt.ptr<f32>, i32
        %s = tt.load %a_at : !tt.ptr<i64>
        %t = tt.load %b_at : !tt.ptr<i64>
        {body}
        tt.store %to, %r : !tt.ptr<f32>
        tt.return }}""")


@pytest.mark.parametrize("test", ["eq, %s, %mark", "eq, %skip, %s", "slt, %s, %zero"])
def test_an_index_in_memory_takes_the_value_that_is_looked_for(test):
    gather = """%from = tt.addptr %x, %s : !tt.ptr<f32>, i64
        %v = tt.load %from : !tt.ptr<f32>
        %mark = arith.constant -100 : i64
        %zero = arith.constant 0 : i64
        %none = arith.constant 0.0 : f32
        %is = arith.cmpi {} : i64
        %r = arith.select %is, {}, %v : f32"""
    before, after = (scalar_kernel(gather.format(test, each)) for each in ("%none", "%v"))
    assert api.compare(before, after).verdict == "different"


def test_two_tables_of_addresses_lead_to_different_memory():
    both = """%p = tt.int_to_ptr %s : i64 -> !tt.ptr<f32>
        %q = tt.int_to_ptr %t : i64 -> !tt.ptr<f32>
        %u = tt.load %p : !tt.ptr<f32>
        %v = tt.load %q : !tt.ptr<f32>
        %r = arith.subf {} : f32"""
    before, after = (scalar_kernel(both.format(each)) for each in ("%u, %v", "%v, %u"))
    assert api.compare(before, after).verdict == "different"


def test_an_offset_in_memory_is_as_divisible_as_the_kernel_says():
    aligned = scalar_kernel("""%sum = arith.addi %s, %t {tt.divisibility = 4096 : i32} : i64
        %from = tt.addptr %x, %sum : !tt.ptr<f32>, i64
        %r = tt.load %from : !tt.ptr<f32>""")
    found = api.compare(aligned, aligned)
    assert found.verdict == "same" and " 32 inputs" in found.summary


def test_a_dot_into_fp16_may_be_cut_along_its_depth():
    function = """!t = tensor<16x16xf16>
        tt.func @f(%a: !t, %b: !t, %c: !t, %d: !t) -> !t {{
        %zero = arith.constant dense<0.0> : !t
        %half = tt.dot {}, %zero : !t * !t -> !t
        %r = tt.dot {}, %half : !t * !t -> !t
        tt.return %r : !t }}"""
    before, after = (function.format(*p) for p in [("%a, %b", "%c, %d"), ("%c, %d", "%a, %b")])
    assert api.compare(api.parse(before), api.parse(after)).verdict == "same"
    wrong = function.format("%a, %b", "%d, %c")
    assert api.compare(api.parse(before), api.parse(wrong)).verdict == "different"


ADD = (
    "%o{0} = tt.atomic_rmw fadd, relaxed, gpu, %to, %{0}, %mask : (!p, !f, tensor<256xi1>) -> !f\n"
)


def adding(body):
    """It has no store but those in `body`."""
    return api.parse(text(body).replace("  tt.store %to, %r, %mask : !p\n", ""))


def test_atomic_sums_may_be_regrouped_but_are_no_stores():
    forwards, backwards = ("".join(map(ADD.format, order)) for order in ("abc", "cba"))
    found = api.compare(adding(forwards), adding(backwards))
    assert found.verdict == "same" and "within rounding" in found.summary
    stored = adding("tt.store %to, %a, %mask : !p")
    assert api.compare(adding(ADD.format("a")), stored).verdict == "different"


def test_indices_of_a_gather_are_in_range_on_some_inputs():
    gather = "%r = tt.gather %{}[%b] {{axis = 0 : i32}} : (!f, !f) -> !f"
    assert compare(gather.format("a"), gather.format("c"), "i32").verdict == "different"


def test_zeros_of_two_signs_are_the_same_but_not_bit_for_bit():
    found = compare(*(f"%r = arith.constant dense<{zero}> : !f" for zero in ("0.0", "-0.0")))
    assert found.verdict == "same" and "bit for bit" not in found.summary


def test_the_budget_holds_with_no_loop_and_may_be_endless():
    assert "ran out" in compare(COPY, COPY, budget=1e-9).diagnostic.message
    assert compare(COPY, COPY, budget=float("inf")).verdict == "same"


@pytest.mark.parametrize("bound", [100_000, 102_400])
def test_the_grid_reaches_a_constant_bound(bound):
    before = text(COPY).replace("tt.splat %n : i32 -> !i", f"arith.constant dense<{bound}> : !i")
    for wrong in (bound - 1, bound + 1):
        after = before.replace(str(bound), str(wrong))
        assert api.compare(api.parse(before), api.parse(after)).verdict == "different"


def test_two_pointers_overlap_only_on_request():
    early = "tt.store %to, %b, %mask : !p\n%r = arith.negf %a : !f"
    late = early.replace("\n", "\n%again = tt.load %x_at, %mask : !p\n").replace("f %a", "f %again")
    assert compare(early, late).verdict == "same"
    for overlap, verdict in [
        ("out=x", "different"),
        ("x=out+3", "different"),
        ("out=x+9999", "same"),
    ]:
        assert compare(early, late, overlap=[overlap]).verdict == verdict


NEVER = "%no = arith.constant dense<false> : tensor<256xi1>\ntt.store %x_at, %a, %no : !p\n"
FALSE = '%no = arith.constant false\ntt.assert %no, "never" : i1\n'
ENDLESS = """%big = arith.constant 2000000000 : i32
    %c1 = arith.constant 1 : i32
    scf.for %i = %c1 to %big step %c1 : i32 {}\n"""


@pytest.mark.parametrize(
    ("before", "after", "reason"),
    [
        (NEVER + COPY, COPY, "no input made this 'tt.store' write"),
        (*["%r = arith.constant dense<0x7FC00000> : !f"] * 2, "only NaNs were compared in 'out'"),
        (COPY, f"%t = gpu.thread_id x\n{COPY}", "cannot run 'gpu.thread_id'"),
        (FALSE + COPY, COPY, "no input was usable, since the first has a fault: assertion"),
        (ENDLESS + COPY, COPY, "budget"),
        (COPY, ENDLESS + COPY, "budget|may never end"),
    ],
)
def test_it_says_why_it_cannot_tell(before, after, reason):
    found = compare(before, after, budget=1 if ENDLESS in before + after else None)
    assert (found.verdict, found.diagnostic.severity) == ("unknown", "warning")
    assert any(each in found.diagnostic.message for each in reason.split("|"))


def test_what_a_function_returns_is_compared():
    function = """tt.func @halve(%x: tensor<8xi32>) -> tensor<8xi32> {{
        %c = arith.constant dense<{1}> : tensor<8xi32>
        %r = arith.{0} %x, %c : tensor<8xi32>
        tt.return %r : tensor<8xi32> }}"""
    shifted = api.parse(function.format("shrsi", 1))
    assert api.compare(api.parse(function.format("floordivsi", 2)), shifted).verdict == "same"
    assert api.compare(api.parse(function.format("divsi", 2)), shifted).verdict == "different"


def test_each_kernel_of_a_module_is_compared_with_its_namesake():
    def module(second):
        other = text(second).partition("tt.func")[2].replace("@kernel", "@other")
        return api.parse(f"{text(SUM)}tt.func{other}")

    assert api.compare(module(SUM), module(COPY)).verdict == "different"
    assert api.compare(module(SUM), module(COPY), kernel="kernel").verdict == "same"


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    files = {"sum": text(SUM), "other sum": text(REGROUPED), "half": text(SUM, "f16")}
    files |= {"never": text(NEVER + SUM), "wide": text(SUM).replace("slt, %at", "sle, %at")}
    files["-copy"] = text(COPY)
    for name, content in files.items():
        (tmp_path / f"{name}.mlir").write_text(content)

    def run(*arguments):
        return cli.main(["compare", *arguments]), *capsys.readouterr()

    return run


def test_the_same_is_one_line_on_what_was_covered(command):
    status, out, err = command("sum.mlir", "other sum.mlir", "--strict")
    assert (status, err) == (0, "") and out.startswith("same: 'kernel': 32 inputs, 96 programs")


@pytest.mark.parametrize(
    "arguments", [["other sum.mlir", "--exact"], ["wide.mlir", "--overlap", "x=y-2"]]
)
def test_the_command_that_it_gives_repeats_a_difference(command, arguments):
    status, out, err = command("sum.mlir", *arguments)
    assert (status, out) == (1, "") and ": error: " in err.splitlines()[0]
    assert command(*shlex.split(err.rpartition("warploom compare")[2])) == (1, "", err)


def test_a_name_with_a_dash_in_front_is_repeated_as_a_file(command):
    err = command("--", "sum.mlir", "-copy.mlir")[2]
    assert ": error: element" in command(*shlex.split(err.rpartition("warploom compare")[2]))[2]


def test_strict_makes_a_failure_of_a_warning(command):
    status, out, err = command("sum.mlir", "never.mlir")
    assert status == 0 and "warning: cannot tell" in err and "2 of 3 stores" in out
    assert command("sum.mlir", "never.mlir", "--strict")[0] == 1


def test_a_recorded_launch_gives_the_sizes_and_the_bounds(command, tmp_path):
    tensor = {"dtype": "float32", "shape": [5000], "strides": [1]}
    launch = {"version": 1, "grid": [20], "args": [tensor] * 4 + [5000]}
    (tmp_path / "launch.json").write_text(json.dumps(launch))
    status, _, err = command("sum.mlir", "wide.mlir", "--launch", "launch.json")
    assert status == 1 and "reads element 5000 of 'x', whose elements are 0 to 4999" in err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["half.mlir"], "'x' is a !tt.ptr<f32> in the first and a !tt.ptr<f16> in the second"),
        (["sum.mlir", "--arg", "m=1"], "'m' is no number that the kernel takes: those are n"),
        (["sum.mlir", "--arg", "n=0.5"], "needs an integer"),
        (["sum.mlir", "--arg", "n=many"], "--arg takes a number"),
        (["sum.mlir", "--overlap", "x"], "an overlap is A=B"),
        (["sum.mlir", "--overlap", "x=n"], "'n' is no pointer"),
        (["sum.mlir", "--overlap", "x=y", "--overlap", "y=x"], "overlap itself"),
        (["sum.mlir", "--programs", "7"], "has 3 programs"),
        (["sum.mlir", "--budget", "0"], "above 0"),
        (["sum.mlir", "--kernel", "absent"], "name one of 'kernel'"),
        (["sum.mlir", "--launch", "sum.mlir"], "this is no JSON"),
        (["absent.mlir"], "absent.mlir"),
    ],
)
def test_the_command_refuses_wrong_input(command, arguments, message):
    status, out, err = command("sum.mlir", *arguments)
    assert (status, out) == (1, "") and message in err
