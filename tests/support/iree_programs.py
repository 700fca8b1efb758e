"""Programs for `iree-compile`, and the dumps that it prints of them around each step."""

import re
import subprocess
from pathlib import Path

TARGETS = {
    "gfx942": ("--iree-hal-target-device=hip", "--iree-rocm-target=gfx942"),
    "gfx950": ("--iree-hal-target-device=hip", "--iree-rocm-target=gfx950"),
    "gfx1100": ("--iree-hal-target-device=hip", "--iree-rocm-target=gfx1100"),
    "sm_80": ("--iree-hal-target-device=cuda", "--iree-cuda-target=sm_80"),
}
STEPS = {
    "fuse": "iree-codegen-gpu-fuse-and-hoist-parallel-loops",
    "combine": "iree-codegen-gpu-combine-value-semantic-barriers",
    "bufferize": "iree-codegen-iree-comprehensive-bufferize",
}


def _zeros(shape, element):
    """Defines %empty and %init, taking each `?` from the first dimension of %a."""
    type_ = f"tensor<{shape}x{element}>"
    sizes = ", ".join(["%rows"] * shape.count("?"))
    return f"""
      %zero = arith.constant {"0" if element[0] == "i" else "0.0"} : {element}
      %empty = tensor.empty({sizes}) : {type_}
      %init = linalg.fill ins(%zero : {element}) outs(%empty : {type_}) -> {type_}"""


def _named(op, a, b, c, source="f16", result="f32", attributes="", epilogue=False):
    a, b, out = f"tensor<{a}x{source}>", f"tensor<{b}x{source}>", f"tensor<{c}x{result}>"
    bias = f"tensor<{c.split('x')[-1]}x{result}>"
    text = f"""func.func @main(%a: {a}, %b: {b}, %bias: {bias}) -> {out} {{
      %c0 = arith.constant 0 : index
      %rows = tensor.dim %a, %c0 : {a} {_zeros(c, result)}
      %r = linalg.{op} {attributes} ins(%a, %b : {a}, {b}) outs(%init : {out}) -> {out}"""
    if not epilogue:
        return f"{text}\n return %r : {out} }}"
    return f"""{text}
      %e = linalg.generic {{indexing_maps = [affine_map<(i, j) -> (i, j)>,
          affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i, j)>],
          iterator_types = ["parallel", "parallel"]}}
          ins(%r, %bias : {out}, {bias}) outs(%empty : {out}) {{
      ^bb0(%x: f32, %y: f32, %unused: f32):
        %sum = arith.addf %x, %y : f32
        %relu = arith.maximumf %sum, %zero : f32
        linalg.yield %relu : f32
      }} -> {out}
      return %e : {out} }}"""


def _window(strides):
    return f"{{dilations = dense<1> : tensor<2xi64>, strides = dense<{strides}> : tensor<2xi64>}}"


def _unary(source, result, body):
    return f"""func.func @main(%a: tensor<{source}xf32>) -> tensor<{result}xf32> {{
      {_zeros(result, "f32")}
      %r = {body.format(f"ins(%a : tensor<{source}xf32>) outs(%init : tensor<{result}xf32>)")}
      return %r : tensor<{result}xf32> }}"""


_TRANSPOSED_B = """indexing_maps = [affine_map<(m, n, k) -> (m, k)>,
    affine_map<(m, n, k) -> (n, k)>, affine_map<(m, n, k) -> (m, n)>]"""

_ATTENTION = """func.func @main(%q: tensor<4x256x128xf16>, %k: tensor<4x512x128xf16>,
    %v: tensor<4x512x128xf16>) -> tensor<4x256x128xf16> {
  %scale = arith.constant 0.125 : f16
  %empty = tensor.empty() : tensor<4x256x128xf16>
  %r = iree_linalg_ext.attention <indexing_maps = [affine_map<(h, m, d, s, n) -> (h, m, d)>,
      affine_map<(h, m, d, s, n) -> (h, s, d)>, affine_map<(h, m, d, s, n) -> (h, s, n)>,
      affine_map<(h, m, d, s, n) -> ()>, affine_map<(h, m, d, s, n) -> (h, m, n)>]>
      ins(%q, %k, %v, %scale : tensor<4x256x128xf16>, tensor<4x512x128xf16>,
          tensor<4x512x128xf16>, f16) outs(%empty : tensor<4x256x128xf16>) {
  ^bb0(%score: f32):
    iree_linalg_ext.yield %score : f32
  } -> tensor<4x256x128xf16>
  return %r : tensor<4x256x128xf16>
}"""

_ACCUMULATE = """func.func @main(%a: tensor<250x256xf16>, %b: tensor<256x120xf16>,
    %c: tensor<250x120xf32>) -> tensor<250x120xf32> {
  %r = linalg.matmul ins(%a, %b : tensor<250x256xf16>, tensor<256x120xf16>)
      outs(%c : tensor<250x120xf32>) -> tensor<250x120xf32>
  return %r : tensor<250x120xf32>
}"""

_DEQUANTIZE = f"""func.func @main(%a: tensor<256x512xf16>, %q: tensor<512x256xi8>)
    -> tensor<256x256xf32> {{
  %space = tensor.empty() : tensor<512x256xf16>
  %b = linalg.copy ins(%q : tensor<512x256xi8>) outs(%space : tensor<512x256xf16>)
      -> tensor<512x256xf16> {_zeros("256x256", "f32")}
  %r = linalg.matmul ins(%a, %b : tensor<256x512xf16>, tensor<512x256xf16>)
      outs(%init : tensor<256x256xf32>) -> tensor<256x256xf32>
  return %r : tensor<256x256xf32>
}}"""

_PADDED_CONV = f"""func.func @main(%a: tensor<2x30x30x64xf16>, %w: tensor<3x3x64x64xf16>)
    -> tensor<2x30x30x64xf32> {{
  %edge = arith.constant 0.0 : f16
  %padded = tensor.pad %a low[0, 1, 1, 0] high[0, 1, 1, 0] {{
  ^bb0(%n: index, %y: index, %x: index, %c: index):
    tensor.yield %edge : f16
  }} : tensor<2x30x30x64xf16> to tensor<2x32x32x64xf16> {_zeros("2x30x30x64", "f32")}
  %r = linalg.conv_2d_nhwc_hwcf ins(%padded, %w : tensor<2x32x32x64xf16>, tensor<3x3x64x64xf16>)
      outs(%init : tensor<2x30x30x64xf32>) -> tensor<2x30x30x64xf32>
  return %r : tensor<2x30x30x64xf32>
}}"""

_EMBEDDING = """func.func @main(%table: tensor<1000x256xf16>, %ids: tensor<128xi32>)
    -> tensor<128x256xf16> {
  %empty = tensor.empty() : tensor<128x256xf16>
  %r = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i, j)>],
      iterator_types = ["parallel", "parallel"]}
      ins(%ids : tensor<128xi32>) outs(%empty : tensor<128x256xf16>) {
  ^bb0(%id: i32, %unused: f16):
    %row = arith.index_cast %id : i32 to index
    %column = linalg.index 1 : index
    %x = tensor.extract %table[%row, %column] : tensor<1000x256xf16>
    linalg.yield %x : f16
  } -> tensor<128x256xf16>
  return %r : tensor<128x256xf16>
}"""

PROGRAMS = {
    "matmul_large": _named("matmul", "2048x1024", "1024x2048", "2048x2048"),
    "matmul_bf16": _named("matmul", "512x256", "256x384", "512x384", "bf16"),
    "matmul_i8": _named("matmul", "256x1024", "1024x256", "256x256", "i8", "i32"),
    "matmul_f32": _named("matmul", "128x256", "256x64", "128x64", "f32"),
    "matmul_one_step": _named("matmul", "64x16", "16x64", "64x64"),
    "matmul_odd": _named("matmul", "97x131", "131x53", "97x53"),
    "matmul_dynamic": _named("matmul", "?x256", "256x128", "?x128"),
    "matmul_nt": _named("matmul", "512x512", "256x512", "512x256", attributes=_TRANSPOSED_B),
    "matmul_bias_relu": _named("matmul", "256x256", "256x512", "256x512", epilogue=True),
    "matmul_odd_bias": _named("matmul", "100x72", "72x200", "100x200", epilogue=True),
    "batch_matmul": _named("batch_matmul", "8x128x64", "8x64x256", "8x128x256"),
    "matmul_f8": _named("matmul", "256x512", "512x256", "256x256", "f8E4M3FNUZ"),
    "matmul_skinny": _named("matmul", "8x2048", "2048x4096", "8x4096"),
    "matmul_accumulate": _ACCUMULATE,
    "matmul_dequantize": _DEQUANTIZE,
    "conv_padded": _PADDED_CONV,
    "max_pool": _named(
        "pooling_nhwc_max", "1x33x33x64", "3x3", "1x16x16x64", "f32", attributes=_window(2)
    ),
    "embedding": _EMBEDDING,
    "matvec": _named("matvec", "1024x4096", "4096", "1024"),
    "conv_strided": _named(
        "conv_2d_nhwc_hwcf", "2x65x65x32", "3x3x32x64", "2x32x32x64", attributes=_window(2)
    ),
    "conv_nchw": _named(
        "conv_2d_nchw_fchw", "1x64x18x18", "128x64x3x3", "1x128x16x16", attributes=_window(1)
    ),
    "conv_depthwise": _named(
        "depthwise_conv_2d_nhwc_hwc", "1x34x34x64", "3x3x64", "1x32x32x64", attributes=_window(1)
    ),
    "row_sum": _unary("128x4096", "128", "linalg.reduce {{ arith.addf }} {} dimensions = [1]"),
    "transpose": _unary("512x1024", "1024x512", "linalg.transpose {} permutation = [1, 0]"),
    "attention": _ATTENTION,
}


def _function_name(text):
    return re.search(r"func\.func @(\w+)", text)[1]


def dumps(iree_compile, source, target):
    """{"before-fuse": text, ...} for the program's last dispatch. Empty if IREE refuses it."""
    passes = ",".join(STEPS.values())
    command = [iree_compile, "-", *TARGETS[target], "--compile-to=executable-targets"]
    command += [f"--mlir-print-ir-before={passes}", f"--mlir-print-ir-after={passes}"]
    command += ["--mlir-disable-threading", "-o", "/dev/null"]
    run = subprocess.run(command, input=source, capture_output=True, text=True)
    steps = {flag: step for step, flag in STEPS.items()}
    header = r"// -----// IR Dump (Before|After) \w+:? \(?([\w-]+).*\n"
    parts = re.split(header, run.stderr)[1:] if run.returncode == 0 else []
    found = {}
    for when, flag, text in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        if _function_name(text) == _function_name(parts[-1]):
            found.setdefault(f"{when.lower()}-{steps[flag]}", text.rstrip() + "\n")
    return found


def write_dumps(iree_compile, program, target, folder: Path):
    """Writes `PROGRAM_TARGET.STAGE.mlir` into `folder`, unless an earlier run has."""
    if not (folder / f"{program}_{target}.before-bufferize.mlir").exists():
        for stage, text in dumps(iree_compile, PROGRAMS[program], target).items():
            (folder / f"{program}_{target}.{stage}.mlir").write_text(text)
