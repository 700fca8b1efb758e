func.func @main(%a: tensor<16x256xf32>) -> tensor<16x256xf32> {
  %e = tensor.empty() : tensor<16x256xf32>
  %zeros = arith.constant dense<0.0> : tensor<16xf32>
  %r:2 = iree_linalg_ext.scan dimension(1) inclusive(true) ins(%a : tensor<16x256xf32>) outs(%e, %zeros : tensor<16x256xf32>, tensor<16xf32>) {
  ^bb0(%x: f32, %y: f32):
    %sum = arith.addf %x, %y : f32
    iree_linalg_ext.yield %sum : f32
  } -> tensor<16x256xf32>, tensor<16xf32>
  return %r#0 : tensor<16x256xf32>
}
