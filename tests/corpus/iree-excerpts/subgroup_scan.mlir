// Each spelling of the op, as iree-opt 3.14 prints it.
module {
  func.func @f(%arg0: f32, %arg1: f32) -> (f32, f32) {
    %result, %total = iree_gpu.subgroup_scan(%arg0, identity = %arg1 : f32) cluster(size = 4, stride = 2) {
    ^bb0(%arg2: f32, %arg3: f32):
      %0 = arith.addf %arg2, %arg3 : f32
      iree_gpu.yield %0 : f32
    } {foo} : f32
    %result_0, %total_1 = iree_gpu.subgroup_scan inclusive(%arg0) cluster(size = 4) {
    ^bb0(%arg2: f32, %arg3: f32):
      %0 = arith.addf %arg2, %arg3 : f32
      iree_gpu.yield %0 : f32
    } : f32
    %result_2, %total_3 = iree_gpu.subgroup_scan inclusive(%arg0) {
    ^bb0(%arg2: f32, %arg3: f32):
      %0 = arith.addf %arg2, %arg3 : f32
      iree_gpu.yield %0 : f32
    } : f32
    return %result, %total_1 : f32, f32
  }
}
