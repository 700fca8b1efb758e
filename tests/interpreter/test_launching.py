"""`api.interpret` and `warploom interpret`: arguments, values, programs that meet, plug-ins."""

import json
import subprocess
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from warploom.tools import api, cli

SCALE = """
!f = tensor<8xbf16>
!i = tensor<8xi32>
!p = tensor<8x!tt.ptr<bf16>>
tt.func public @scale(%x: !tt.ptr<bf16>, %out: !tt.ptr<bf16>, %n: i32 {tt.divisibility = 2 : i32}) {
  %c8 = arith.constant 8 : i32
  %id = tt.get_program_id x : i32
  %start = arith.muli %id, %c8 : i32
  %starts = tt.splat %start : i32 -> !i
  %lanes = tt.make_range {start = 0 : i32, end = 8 : i32} : !i
  %at = arith.addi %starts, %lanes : !i
  %ns = tt.splat %n : i32 -> !i
  %mask = arith.cmpi slt, %at, %ns : !i
  %xs = tt.splat %x : !tt.ptr<bf16> -> !p
  %from = tt.addptr %xs, %at : !p, !i
  %loaded = tt.load %from, %mask : !p
  %squared = arith.mulf %loaded, %loaded : !f
  %outs = tt.splat %out : !tt.ptr<bf16> -> !p
  %to = tt.addptr %outs, %at : !p, !i
  tt.store %to, %squared, %mask : !p
  tt.return
}
"""


def bf16(*shape):
    return np.linspace(-3, 3, np.prod(shape)).reshape(shape).astype(ml_dtypes.bfloat16)


@given(half=st.integers(0, 40), spare=st.integers(0, 2), in_place=st.booleans())
def test_a_ragged_launch_computes_each_element(half, spare, in_place):
    n = 2 * half
    x, expected = bf16(n), bf16(n) * bf16(n)
    out = x if in_place else np.zeros_like(x)
    api.interpret(api.parse(SCALE), -(-n // 8) + spare, {"x": x, "out": out, "n": n})
    assert out.tobytes() == expected.tobytes()


def test_it_gives_the_values_of_one_program():
    seen = api.interpret(api.parse(SCALE), 3, [bf16(24), bf16(24), 24], values=["%at"], program=[2])
    assert [tile.tolist() for tile in seen["%at"]] == [list(range(16, 24))]


def test_a_fault_says_where_and_the_next_launch_works():
    module, out = api.parse(SCALE, name="scale.mlir"), bf16(16)
    with pytest.raises(api.Fault, match=r"scale.mlir:16:13: .* element 10 of 'x'") as caught:
        api.interpret(module, 2, [bf16(10), out, 16])
    fault = caught.value
    assert (fault.kind, fault.op.name, fault.program) == ("out-of-bounds", "tt.load", (1, 0, 0))
    api.interpret(module, 2, [np.ones_like(out), out, 16])
    assert (out == 1).all()


PEEK = """
tt.func public @peek(%x: !tt.ptr<i32>, %at: i32) {
  %address = tt.ptr_to_int %x : !tt.ptr<i32> -> i64
  %from = tt.addptr %x, %at : !tt.ptr<i32>, i32
  %loaded = tt.load %from : !tt.ptr<i32>
  tt.return
}
"""
BOX = np.arange(24, dtype=np.int32).reshape(2, 3, 4)


@pytest.mark.parametrize(
    "view",
    [BOX[:, :, :3], BOX[:, 1:, ::2].T, BOX[::-1, 0], np.broadcast_to(BOX[..., 1:2], BOX.shape)],
)
def test_only_the_elements_of_a_view_are_in_bounds(view):
    module, reached = api.parse(PEEK), set()
    for at in range(-24, 24):
        try:
            reached.add(api.interpret(module, 1, [view, at], values="%loaded")["%loaded"][0].item())
        except api.Fault as fault:
            assert fault.kind == "out-of-bounds"
    assert reached == set(view.flat)


def test_gaps_may_be_read_with_no_checks():
    seen = api.interpret(api.parse(PEEK), 1, [BOX[..., :2], 3], values="%loaded", checks=False)
    assert seen == {"%loaded": [3]}


def test_an_empty_tensor_is_a_null_pointer():
    module = api.parse(PEEK.replace("%loaded = tt.load", "//"))
    assert api.interpret(module, 1, [BOX[:0], 0], values="%address") == {"%address": [0]}


def test_programs_race_through_two_views_of_one_array():
    x = bf16(24)
    with pytest.raises(api.Fault, match="race between programs"):
        api.interpret(api.parse(SCALE), 2, [x[:16], x[8:], 16])
    api.interpret(api.parse(SCALE), 2, [x[:16], x[8:], 16], checks=False)


@pytest.mark.parametrize(
    ("grid", "arguments", "message"),
    [
        (1, [bf16(8), bf16(8)], "takes 3 arguments, not 2"),
        (1, {"x": bf16(8), "n": 8}, "no value is given for 'out'"),
        (1, {"y": 1}, "has no argument 'y'"),
        (1, [np.zeros(8), bf16(8), 8], "needs an array of bfloat16, not of float64"),
        (1, [[1.0], bf16(8), 8], "needs an array, not a list"),
        (1, [bf16(8), bf16(8), 0.5], "needs an integer, not 0.5"),
        (1, [bf16(8), bf16(8), 2**40], "cannot hold"),
        (1, [bf16(8), bf16(8), 7], "compiled for a multiple of 2"),
        (1, [2**70, bf16(8), 8], "is no address"),
        (-1, [], "a grid is one to three sizes"),
        ((1, 1, 1, 1), [], "a grid is one to three sizes"),
        ((2**20, 2**20), [], "a grid may have fewer than"),
    ],
)
def test_wrong_arguments_are_named(grid, arguments, message):
    with pytest.raises(api.WrongArguments, match=message):
        api.interpret(api.parse(SCALE), grid, arguments)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"values": ["%at"], "program": 1}, "has no program"),
        ({"values": ["%at"], "program": (0, 0, 0, 0)}, "one to three indices"),
        ({"budget": 0}, "ops above 0"),
        ({"budget": "much"}, "ops above 0"),
    ],
)
def test_wrong_options_are_named(options, message):
    with pytest.raises(api.WrongArguments, match=message):
        api.interpret(api.parse(SCALE), 1, [bf16(8), bf16(8), 8], **options)


# Each program waits for its turn, adds to a sum with no atomic, and hands the turn on.
IN_TURN = """
tt.func public @in_turn(%turn: !tt.ptr<i32>, %sum: !tt.ptr<i32>) {
  %c1 = arith.constant 1 : i32
  %id = tt.get_program_id x : i32
  %count = tt.get_num_programs x : i32
  %later = arith.subi %count, %id : i32
  %ours = arith.subi %later, %c1 : i32
  scf.while : () -> () {
    %now = tt.atomic_cas ACQUIRE, gpu, %turn, %ours, %ours : (!tt.ptr<i32>, i32, i32) -> i32
    %waits = arith.cmpi ne, %now, %ours : i32
    scf.condition(%waits)
  } do {
    scf.yield
  }
  %old = tt.load %sum : !tt.ptr<i32>
  %doubled = arith.addi %old, %old : i32
  %new = arith.addi %doubled, %id : i32
  tt.store %sum, %new : !tt.ptr<i32>
  %was = tt.atomic_rmw add, RELEASE, gpu, %turn, %c1 : (!tt.ptr<i32>, i32) -> i32
  tt.return
}
"""


COUNTING = (
    IN_TURN.replace("scf.while : () -> ()", "%spins = scf.while (%n = %c1) : (i32) -> i32")
    .replace("(%waits)", "(%waits) %n : i32")
    .replace("scf.yield", "^trip(%m: i32): %more = arith.addi %m, %c1 : i32 scf.yield %more : i32")
)
IN_CLUSTERS = f"""module attributes {{"ttg.num-ctas" = 2 : i32, "ttg.num-warps" = 4 : i32,
  ttg.target = "cuda:90", "ttg.threads-per-warp" = 32 : i32}} {{{IN_TURN}}}"""


def in_turn(acquire, release, first=0, text=IN_TURN, grid=4):
    module = api.parse(text.replace("ACQUIRE", acquire).replace("RELEASE", release))
    total = np.zeros(1, np.int32)
    api.interpret(module, grid, [np.full(1, first, np.int32), total], budget=2000)
    return total.item()


@pytest.mark.parametrize("text", [IN_TURN, COUNTING, IN_CLUSTERS], ids=range(3))
def test_a_program_may_wait_for_later_ones(text):
    assert in_turn("acquire", "release", text=text) == ((3 * 2 + 2) * 2 + 1) * 2


@pytest.mark.parametrize("orders", [("relaxed", "release"), ("acquire", "relaxed")])
def test_only_acquire_and_release_order_programs(orders):
    with pytest.raises(api.Fault, match="race between programs"):
        in_turn(*orders)


@pytest.mark.parametrize("text", [IN_TURN, IN_CLUSTERS], ids=range(2))
def test_a_turn_that_never_comes_is_a_deadlock(text):
    with pytest.raises(api.Fault, match="deadlock"):
        in_turn("acquire", "release", first=9, text=text)


def test_a_load_of_another_cta_races_if_it_decides_a_branch():
    branch = "%odd = arith.trunci %old : i32 to i1 scf.if %odd { ttg.barrier local } tt.return"
    text = IN_CLUSTERS.replace("tt.return", branch).replace('warps" = 4', 'warps" = 1')
    with pytest.raises(api.Fault, match="missing barrier"):
        in_turn("acquire", "release", text=text)


def test_programs_that_count_while_they_wait_for_ever_spend_the_budget():
    with pytest.raises(api.Fault, match=r"budget .* program \(0, 0, 0\)"):
        in_turn("acquire", "release", first=99, text=COUNTING, grid=20)


def test_a_loop_whose_state_is_in_shared_memory_does_not_poll():
    text = """
!i = tensor<1xi32, #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [1], order = [0]}>>
!m = !ttg.memdesc<1xi32, #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>, #ttg.shared_memory, mutable>
module attributes {"ttg.num-warps" = 1 : i32, ttg.target = "cuda:90"} {
tt.func public @count(%n: i32) {
  %ones = arith.constant dense<1> : !i
  %counter = ttg.local_alloc %ones : (!i) -> !m
  scf.while : () -> () {
    %now = ttg.local_load %counter : !m -> !i
    %next = arith.addi %now, %ones : !i
    ttg.local_store %next, %counter : !i -> !m
    %count = tt.unsplat %now : !i
    %goes_on = arith.cmpi slt, %count, %n : i32
    scf.condition(%goes_on)
  } do {
    scf.yield
  }
  tt.return
}}"""  # noqa: E501
    assert api.interpret(api.parse(text), 1, [5], values="%count") == {"%count": [1, 2, 3, 4, 5]}


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "scale.mlir").write_text(SCALE)

    def run(*arguments):
        return cli.main(["interpret", *arguments]), *capsys.readouterr()

    return run


def test_the_command_reads_and_saves_npy_files(command):
    np.save("x.npy", bf16(8))
    given = ["--arg", "x=x.npy", "--arg", "out=zeros:8", "--arg", "n=8"]
    assert command("scale.mlir", *given, "--save", "out=out.npy") == (0, "", "")
    assert np.load("out.npy").tobytes() == (bf16(8) * bf16(8)).tobytes()


def test_the_command_runs_a_recorded_launch(command, tmp_path):
    tensor = {"dtype": "bfloat16", "shape": [800], "strides": [1]}
    for n, status in ((800, 0), (802, 1)):
        launch = {"version": 1, "grid": [101], "args": [tensor, tensor, n]}
        (tmp_path / "launch.json").write_text(json.dumps(launch))
        assert command("scale.mlir", "--launch", "launch.json")[0] == status


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--arg", "x=absent.npy"], "cannot read 'absent.npy'"),
        (["--arg", "x=scale.mlir"], "it is no .npy file of numbers"),
        (["--arg", "x=zeros:99999999999"], "it may have up to"),
        (["--arg", "n=many"], "'many' is no value for a i32"),
        (["--arg", "x=zeros:8", "--save", "x=scale.mlir"], "is no place for an array"),
        (["--print", "%absent"], "no value is named %absent"),
        (["--print", "%at", "--program", "1"], "has no program (1, 0, 0)"),
        (["--kernel", "other"], "name one of 'scale'"),
        (["--launch", "scale.mlir"], "scale.mlir:2:1: error: this is no JSON"),
    ],
)
def test_the_command_refuses_wrong_input(command, arguments, message):
    status, out, err = command("scale.mlir", *arguments)
    assert (status, out) == (1, "") and message in err


@pytest.mark.parametrize("spoil", [(b"(8,)", b"((8,"), (b"\x93NUM", b"PK\3\4"), (b"8,", b"9,")])
def test_the_command_refuses_a_damaged_npy_file(command, tmp_path, spoil):
    np.save(path := tmp_path / "x.npy", np.zeros(8))
    path.write_bytes(path.read_bytes().replace(*spoil))
    status, _, err = command("scale.mlir", "--arg", "x=x.npy")
    assert status == 1 and "no .npy file of numbers" in err


def test_the_command_does_not_save_over_an_input(command):
    np.save("x.npy", bf16(8))
    given = ["--arg", "x=x.npy", "--arg", "out=zeros:8", "--arg", "n=8"]
    assert command("scale.mlir", *given, "--save", "out=./x.npy")[0] == 1
    assert np.load("x.npy").tobytes() == bf16(8).tobytes()


@pytest.mark.parametrize(
    ("x", "shown"),
    [
        ("[255,-3]", "out = [1, 9]"),
        ("[256,1]", "cannot hold 256"),
        ("[1.5,1]", "cannot hold 1.5"),
        ("[null,1]", "no list of numbers"),
        ("[[1],[1,2]]", "no list of numbers"),
    ],
)
def test_listed_integers_must_fit(command, tmp_path, x, shown):
    (tmp_path / "bytes.mlir").write_text(SCALE.replace("bf16", "i8").replace("mulf", "muli"))
    _, out, err = command("bytes.mlir", "--arg", f"x={x}", "--arg", "out=zeros:2", "--arg", "n=2")
    assert shown in out + err


def test_a_recorded_tensor_may_span_all_integers(command, tmp_path):
    (tmp_path / "wide.mlir").write_text(SCALE.replace("bf16", "i64").replace("mulf", "muli"))
    tensor = {"dtype": "int64", "shape": [8], "strides": [1], "range": [-(2**63), 2**63 - 1]}
    (tmp_path / "launch.json").write_text(json.dumps({"grid": [1], "args": [tensor, tensor, 8]}))
    assert command("wide.mlir", "--launch", "launch.json")[0] == 0


@pytest.mark.parametrize(
    ("held", "status"),
    [({"values": [0x7F12_3456_7000]}, 0), ({"range": [2**46, 2**47]}, 0), ({"values": [0]}, 1)],
)
def test_a_recorded_tensor_may_hold_addresses(command, tmp_path, held, status):
    follow = "%p = tt.int_to_ptr %loaded : i64 -> !tt.ptr<f64> %y = tt.load %p : !tt.ptr<f64>"
    text = PEEK.replace("ptr<i32>", "ptr<i64>").replace("tt.return", f"{follow} tt.return")
    (tmp_path / "table.mlir").write_text(text)
    table = {"dtype": "int64", "shape": [1], "strides": [1], **held}
    (tmp_path / "launch.json").write_text(json.dumps({"grid": [1], "args": [table, 0]}))
    assert command("table.mlir", "--launch", "launch.json")[0] == status


def test_numpy_is_imported_only_to_run_a_kernel():
    script = f"""
import sys
from warploom.tools import api
api.rewrite({SCALE!r}, "check-sync,cse")
assert "numpy" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


PLUGIN = """
import numpy as np
from xdsl.ir import Dialect
from xdsl.irdl import IRDLOperation, irdl_op_definition, operand_def, result_def
from warploom.interpreter import Flow, computes

@irdl_op_definition
class MixOp(IRDLOperation):
    name = "demo.mix"
    x, y = operand_def(), result_def()

computes(MixOp, Flow.{flow})(lambda op: {function})
DEMO = Dialect("demo", [MixOp])
"""


def with_plugin(command, tmp_path, flow, function, n=16):
    (tmp_path / "mix.py").write_text(PLUGIN.format(flow=flow, function=function))
    mixed = SCALE.replace("arith.mulf %loaded, %loaded : !f", '"demo.mix"(%loaded) : (!f) -> !f')
    (tmp_path / "mix.mlir").write_text(mixed)
    given = ["--arg", "x=range:16", "--arg", "out=zeros:16", "--arg", f"n={n}"]
    return command("mix.mlir", "--load", "mix.py", "--grid", "2", *given)


@pytest.mark.parametrize(
    ("flow", "function", "status", "shown"),
    [
        ("ELEMENTWISE", "np.negative", 0, "-6, -7, -8, -9"),
        ("TILES", "lambda x: x[::-1]", 0, "1, 0, 15, 14"),
        ("TILES", "lambda x: x[:3]", 1, "must return values for (tensor<8xbf16>)"),
        ("TILES", "lambda x: 1 // 0", 1, "mix.py:12:"),
    ],
)
def test_a_plug_in_gives_its_op_a_meaning(command, tmp_path, flow, function, status, shown):
    found, out, err = with_plugin(command, tmp_path, flow, function)
    assert found == status and shown in out + err


def test_an_undefined_lane_spoils_a_whole_tile(command, tmp_path):
    status, _, err = with_plugin(command, tmp_path, "TILES", "lambda x: x[::-1]", n=14)
    assert status == 1 and "undefined value" in err and "program (1, 0, 0)" in err


def test_a_plug_ins_op_may_write_a_buffer():
    examples = Path(__file__).parents[2] / "examples"
    module = api.parse((examples / "fill.mlir").read_text(), load=examples / "fill_op.py")
    api.interpret(module, 1, [out := np.ones((80, 80), np.float16), 8])
    assert not out[8:72, 8:72].any() and out.sum() == 80 * 80 - 64 * 64
