func.func @main(%q: tensor<2x?x64xf16>, %k: tensor<2x100x64xf16>, %v: tensor<2x100x64xf16>, %mask: tensor<2x?x100xi1>) -> tensor<2x?x64xf16> {
  %scale = arith.constant 0.125 : f16
  %c1 = arith.constant 1 : index
  %rows = tensor.dim %q, %c1 : tensor<2x?x64xf16>
  %e = tensor.empty(%rows) : tensor<2x?x64xf16>
  %r = iree_linalg_ext.attention <indexing_maps = [
      affine_map<(h, m, d, s, n) -> (h, m, d)>, affine_map<(h, m, d, s, n) -> (h, s, d)>,
      affine_map<(h, m, d, s, n) -> (h, s, n)>, affine_map<(h, m, d, s, n) -> ()>,
      affine_map<(h, m, d, s, n) -> (h, m, s)>, affine_map<(h, m, d, s, n) -> (h, m, n)>]>
      ins(%q, %k, %v, %scale, %mask : tensor<2x?x64xf16>, tensor<2x100x64xf16>, tensor<2x100x64xf16>, f16, tensor<2x?x100xi1>) outs(%e : tensor<2x?x64xf16>) {
  ^bb0(%score: f32):
    iree_linalg_ext.yield %score : f32
  } -> tensor<2x?x64xf16>
  return %r : tensor<2x?x64xf16>
}
