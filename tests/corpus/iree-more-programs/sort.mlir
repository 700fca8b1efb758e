func.func @main(%a: tensor<8x64xi32>) -> tensor<8x64xi32> {
  %e = tensor.empty() : tensor<8x64xi32>
  %r = iree_linalg_ext.sort dimension(1) ins(%a : tensor<8x64xi32>) outs(%e : tensor<8x64xi32>) {
  ^bb0(%x: i32, %y: i32):
    %less = arith.cmpi slt, %x, %y : i32
    iree_linalg_ext.yield %less : i1
  } -> tensor<8x64xi32>
  return %r : tensor<8x64xi32>
}
