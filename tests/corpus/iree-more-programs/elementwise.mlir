// Four-bit weights, a table of constants, complex numbers and the device library's functions.
func.func @main(%q: tensor<64x8xi4>, %z: tensor<64x8xcomplex<f32>>) -> tensor<64x8xbf16> {
  %scales = arith.constant dense<[1.0, 2.0, 3.0, 5.0, 7.0, 11.0, 13.0, 17.0]> : tensor<8xf32>
  %e = tensor.empty() : tensor<64x8xbf16>
  %r = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
      ins(%q, %z, %scales : tensor<64x8xi4>, tensor<64x8xcomplex<f32>>, tensor<8xf32>) outs(%e : tensor<64x8xbf16>) {
  ^bb0(%nibble: i4, %c: complex<f32>, %scale: f32, %unused: bf16):
    %weight = arith.uitofp %nibble : i4 to f32
    %square = complex.mul %c, %c : complex<f32>
    %length = complex.abs %square : complex<f32>
    %scaled = math.fma %weight, %scale, %length : f32
    %bent = math.tanh %scaled : f32
    %area = math.erf %bent : f32
    %root = math.rsqrt %area : f32
    %short = arith.truncf %root : f32 to bf16
    linalg.yield %short : bf16
  } -> tensor<64x8xbf16>
  return %r : tensor<64x8xbf16>
}
