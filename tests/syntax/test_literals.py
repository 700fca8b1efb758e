"""Literals keep their bits, and are spelled as MLIR spells them."""

import subprocess
from random import Random

from hypothesis import given
from hypothesis import strategies as st
from judges import MLIR_OPT, needs_mlir

from warploom.syntax.text import parse, to_text

WIDTHS = {"f16": 16, "bf16": 16, "f32": 32, "f64": 64, "tf32": 19, "f4E2M1FN": 4, "f6E2M3FN": 6}
WIDTHS |= dict.fromkeys(["f8E5M2", "f8E4M3FN", "f8E4M3FNUZ", "f8E3M4", "f8E8M0FNU"], 8)


def module_with(values):
    return "".join(f"module attributes {{x.value = {value}}} {{\n}}\n" for value in values)


def value_of(text):
    return parse(text).attributes["x.value"]


def assert_printed_as_mlir_does(values):
    text = f"module {{\n{module_with(values)}}}"
    command = [MLIR_OPT, "--mlir-print-local-scope", "--allow-unregistered-dialect"]
    theirs = subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout
    assert to_text(parse(text)).splitlines() == theirs.rstrip().splitlines()


@given(st.sampled_from(sorted(WIDTHS)), st.data())
def test_every_bit_pattern_survives(type, data):
    patterns = data.draw(st.lists(st.integers(0, 2 ** WIDTHS[type] - 1), min_size=1, max_size=8))
    text = module_with(
        [f"dense<[{', '.join(map(hex, patterns))}]> : tensor<{len(patterns)}x{type}>"]
    )
    size = -(-WIDTHS[type] // 8)
    expected = b"".join(bits.to_bytes(size, "little") for bits in patterns)
    assert value_of(to_text(parse(text))).data.data == expected


@given(st.binary(max_size=30))
def test_any_bytes_survive_in_a_string(data):
    text = module_with(['"' + "".join(f"\\{byte:02X}" for byte in data) + '"'])
    assert value_of(to_text(parse(text))).data.encode("utf-8", "surrogateescape") == data


def test_a_hexadecimal_splat_is_not_read_as_a_number():
    dense = value_of(module_with(["dense<0xFF800000> : tensor<2xf32>"]))
    assert dense.get_values() == (float("-inf"), float("-inf"))


@needs_mlir
def test_floats_are_spelled_as_mlir_does():
    random = Random(0)
    values = [
        f"{hex(random.getrandbits(n))} : {type}" for type, n in WIDTHS.items() for _ in range(60)
    ]
    decimals = [f"{random.randint(1, 9999)}.0e{random.randint(-12, 12)}" for _ in range(150)]
    values += [f"{each} : {type}" for each in decimals for type in ("f16", "bf16", "f32", "f64")]
    assert_printed_as_mlir_does([*values, "16777217.0 : f32", "123456792.0 : f32", "-0.0 : f32"])


@needs_mlir
def test_other_builtin_attributes_are_spelled_as_mlir_does():
    hundred = ", ".join(map(str, range(101)))
    assert_printed_as_mlir_does(
        [
            "255 : i8",
            "0x10",
            "1 : i1",
            "2.5",
            '"tab\\t café \\""',
            "{b = 1, a = unit}",
            "[1 : i64, 2.0 : f64, 0x7FF0000000000000 : f64, 1 : index]",
            "array<f32: 1.0, 0x7FC00000>",
            "dense<[1, 1]> : vector<2xi32>",
            "dense<[true, false]> : tensor<2xi1>",
            "dense<[-1, 7]> : tensor<2xi4>",
            "dense<5> : tensor<index>",
            'dense<"0x01000200"> : tensor<2xi16>',
            'dense<"0x0000803F"> : tensor<8xf32>',
            f"dense<[{hundred}]> : tensor<101xi16>",
            "dense<[(1, 2), (3, 4)]> : tensor<2xcomplex<i32>>",
            "memref<4xf32, affine_map<(i) -> (i)>, 0>",
            "memref<*xf32, 3>",
            "tensor<0x0x4xf32>",
            "tensor<4 x ? x f32>",
            "affine_map<(i, j)[n] -> (2 * i - j, i - (j + n), -(i mod 3), i ceildiv n, -4)>",
            "affine_set<(i)[n] : (-i + n - 1 >= 0)>",
            'loc(callsite("a"("f":1:2) at fused<1 : i32>["f":3:4, "b"]))',
        ]
    )
