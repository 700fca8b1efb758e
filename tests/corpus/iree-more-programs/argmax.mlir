func.func @main(%a: tensor<4x2048xf32>) -> tensor<4xi32> {
  %lowest = arith.constant dense<0xFF800000> : tensor<4xf32>
  %first = arith.constant dense<0> : tensor<4xi32>
  %r:2 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i)>], iterator_types = ["parallel", "reduction"]}
      ins(%a : tensor<4x2048xf32>) outs(%lowest, %first : tensor<4xf32>, tensor<4xi32>) {
  ^bb0(%x: f32, %best: f32, %at: i32):
    %j = linalg.index 1 : index
    %here = arith.index_cast %j : index to i32
    %most = arith.maximumf %x, %best : f32
    %wins = arith.cmpf ogt, %x, %best : f32
    %where = arith.select %wins, %here, %at : i32
    linalg.yield %most, %where : f32, i32
  } -> (tensor<4xf32>, tensor<4xi32>)
  return %r#1 : tensor<4xi32>
}
