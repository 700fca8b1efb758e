func.func @main(%table: tensor<100x64xf32>, %rows: tensor<8x64xf32>, %ids: tensor<8x1xi32>) -> tensor<100x64xf32> {
  %r = iree_linalg_ext.scatter dimension_map = [0] unique_indices(true)
      ins(%rows, %ids : tensor<8x64xf32>, tensor<8x1xi32>) outs(%table : tensor<100x64xf32>) {
  ^bb0(%new: f32, %old: f32):
    %sum = arith.addf %new, %old : f32
    iree_linalg_ext.yield %sum : f32
  } -> tensor<100x64xf32>
  return %r : tensor<100x64xf32>
}
