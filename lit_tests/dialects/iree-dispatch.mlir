// RUN: grep -v '^//' %s > %t
// RUN: warploom-opt %t | diff - %t
// linalg and IREE's own dialects print back byte for byte.
// This is the spelling of iree-opt 3.14 (LLVM 24).
module {
  func.func @f(%arg0: tensor<4x4xf16>, %arg1: tensor<4x4xf32>, %arg2: f32, %arg3: index, %arg4: memref<4x4xf32>, %arg5: tensor<4xf32>, %arg6: tensor<2x2x2x2xf32>, %arg7: tensor<1x4x4x1xf32>, %arg8: tensor<1x1x1x1xf32>, %arg9: tensor<4x4xi32>, %arg10: vector<4xf32>, %arg11: vector<4xindex>, %arg12: i64, %arg13: tensor<1x1xf32>, %arg14: tensor<1x4x1xf32>, %arg15: tensor<4xi32>) {
    %0 = linalg.copy {tag} ins(%arg0 : tensor<4x4xf16>) outs(%arg1 : tensor<4x4xf32>) -> tensor<4x4xf32>
    %1 = linalg.copy {cast = #linalg.type_fn<cast_unsigned>} ins(%arg9 : tensor<4x4xi32>) outs(%arg1 : tensor<4x4xf32>) -> tensor<4x4xf32>
    linalg.fill {tag} ins(%arg2 : f32) outs(%arg4 : memref<4x4xf32>)
    %2 = linalg.matmul {tag} ins(%arg0, %arg0 : tensor<4x4xf16>, tensor<4x4xf16>) outs(%arg1 : tensor<4x4xf32>) -> tensor<4x4xf32>
    %3 = linalg.matmul indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d2)>, affine_map<(d0, d1, d2) -> (d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1)>] {tag} ins(%arg0, %arg0 : tensor<4x4xf16>, tensor<4x4xf16>) outs(%arg1 : tensor<4x4xf32>) -> tensor<4x4xf32>
    %4 = linalg.contract indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d2)>, affine_map<(d0, d1, d2) -> (d1, d2)>, affine_map<(d0, d1, d2) -> (d0, d1)>] {tag} ins(%arg0, %arg0 : tensor<4x4xf16>, tensor<4x4xf16>) outs(%arg1 : tensor<4x4xf32>) -> tensor<4x4xf32>
    %5 = linalg.conv_2d_nhwc_hwcf {strides = dense<1> : tensor<2xi64>} ins(%arg7, %arg8 : tensor<1x4x4x1xf32>, tensor<1x1x1x1xf32>) outs(%arg7 : tensor<1x4x4x1xf32>) -> tensor<1x4x4x1xf32>
    %6 = linalg.pooling_nhwc_max ins(%arg7, %arg13 : tensor<1x4x4x1xf32>, tensor<1x1xf32>) outs(%arg7 : tensor<1x4x4x1xf32>) -> tensor<1x4x4x1xf32>
    %transposed = linalg.transpose ins(%arg1 : tensor<4x4xf32>) outs(%arg1 : tensor<4x4xf32>) permutation = [1, 0]  {tag}
    %broadcasted = linalg.broadcast ins(%arg5 : tensor<4xf32>) outs(%arg1 : tensor<4x4xf32>) dimensions = [1]  {tag}
    %reduced = linalg.reduce { arith.addf } ins(%arg1 : tensor<4x4xf32>) outs(%arg5 : tensor<4xf32>) dimensions = [1]  {tag}
    %reduced_0 = linalg.reduce ins(%arg1 : tensor<4x4xf32>) outs(%arg5 : tensor<4xf32>) dimensions = [1]  {tag}
      (%in: f32, %init: f32) {
        linalg.yield %in : f32
      }
    %mapped = linalg.map { arith.addf } ins(%arg1, %arg1 : tensor<4x4xf32>, tensor<4x4xf32>) outs(%arg1 : tensor<4x4xf32>) {tag}
    %mapped_1 = linalg.map outs(%arg1 : tensor<4x4xf32>)
      (%init: f32) {
        linalg.yield %arg2 : f32
      }
    %7 = linalg.generic {doc = "d", indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>], iterator_types = ["parallel", "parallel"]} outs(%arg1 : tensor<4x4xf32>) attrs =  {tag} {
    ^bb0(%out: f32):
      %32 = linalg.index 0 {tag} : index
      linalg.yield %arg2 {tag} : f32
    } -> tensor<4x4xf32>
    %pack = linalg.pack %arg1 padding_value(%arg2 : f32) outer_dims_perm = [1, 0] inner_dims_pos = [0, 1] inner_tiles = [2, 2] into %arg6 {tag} : tensor<4x4xf32> -> tensor<2x2x2x2xf32>
    %unpack = linalg.unpack %arg6 inner_dims_pos = [0, 1] inner_tiles = [2, 2] into %arg1 {tag} : tensor<2x2x2x2xf32> -> tensor<4x4xf32>
    %8 = linalg.softmax {tag} dimension(1) ins(%arg1 : tensor<4x4xf32>) outs(%arg1 : tensor<4x4xf32>) -> tensor<4x4xf32>
    %9 = hal.interface.constant.load layout(<constants = 2, bindings = [#hal.pipeline.binding<storage_buffer>]>) ordinal(1) alignment(4) values([1 : i32, 2 : i32]) {tag} : i32
    %workgroup_id_x = hal.interface.workgroup.id[0] upper_bound 4 {tag} : index
    %10 = hal.interface.binding.subspan layout(<constants = 2, bindings = [#hal.pipeline.binding<storage_buffer>]>) binding(0) alignment(64) offset(%arg3) flags("ReadOnly|Indirect") {tag} : memref<?xf32>{%arg3}
    %11 = hal.interface.binding.subspan layout(<constants = 2, bindings = [#hal.pipeline.binding<storage_buffer>]>) binding(0) flags(Indirect) : !iree_tensor_ext.dispatch.tensor<readwrite:tensor<?xf32>>{%arg3}
    %12 = iree_tensor_ext.dispatch.tensor.load %11, offsets = [0], sizes = [4], strides = [1] {tag} : !iree_tensor_ext.dispatch.tensor<readwrite:tensor<?xf32>>{%arg3} -> tensor<4xf32>
    iree_tensor_ext.dispatch.tensor.store %arg5, %11, offsets = [0], sizes = [4], strides = [1] {tag} : tensor<4xf32> -> !iree_tensor_ext.dispatch.tensor<readwrite:tensor<?xf32>>{%arg3}
    %13 = iree_tensor_ext.dispatch.workload.ordinal %arg3, 0 : index
    %14 = util.assume.int %arg3<umin = 0, umax = 4, udiv = 2> : index
    %15:2 = util.assume.int 
        %arg3[<umin = 0>, <udiv = 4>], 
        %arg12[<umax = 1>, <umax = 2>]
      : index, i64 {tag}
    %16 = util.optimization_barrier {tag} %arg3 : index
    %17 = amdgpu.fat_raw_buffer_cast %arg4 validBytes(%arg12) boundsCheck(false) resetOffset {tag} : memref<4x4xf32> to memref<4x4xf32, #amdgpu.address_space<fat_raw_buffer>>
    amdgpu.lds_barrier
    %18 = iree_gpu.buffer_resource_cast %arg1 cacheSwizzleStride(%arg3) {tag} : tensor<4x4xf32>
    iree_gpu.global_subgroup_barrier {tag}
    %19 = iree_codegen.fusion_barrier {tag} %arg1 : tensor<4x4xf32>
    %20 = iree_codegen.swizzle_hint %arg5[#iree_codegen.rotate_rows<4, 2> {tag}] : tensor<4xf32>
    %21 = iree_codegen.index_hint %arg3(#iree_gpu.lane_constant<16>) {tag} : index
    iree_codegen.workgroup_count_hint(%arg3, 1) {tag}
    %22 = iree_codegen.load_from_buffer %arg4 {tag} : memref<4x4xf32> -> tensor<4x4xf32>
    iree_codegen.store_to_buffer %arg1, %arg4 {tag} : tensor<4x4xf32> into memref<4x4xf32>
    %23 = iree_gpu.value_barrier %arg1 {tag} : tensor<4x4xf32>
    %24 = iree_gpu.barrier_region {
      iree_gpu.yield {tag} %arg2 : f32
    } {tag} : f32
    %25 = scf.forall (%arg16) in (4) shared_outs(%arg17 = %arg5) -> (tensor<4xf32>) {
      scf.forall.in_parallel {
        iree_gpu.coalesced_gather_dma %arg5[%arg11] into %arg17 lane(%arg16) in_bounds [true] {tag} : tensor<4xf32>, vector<4xindex>, tensor<4xf32>, index
      }
    }
    %26 = iree_gpu.coalesced_gather_dma %arg5 into %arg5 lane(%arg3) : tensor<4xf32>, tensor<4xf32>, index -> tensor<4xf32>
    %27 = iree_linalg_ext.im2col strides = [1, 1] dilations = [1, 1] kernel_size = [1, 1] offsets = [0, %arg3, 0] output_sizes = [[1], [6, 6], [1, 1, 1]] batch_pos = [0] m_pos = [1, 2] k_pos = [3] input_k_perm = [0, 1, 2] output_perm = [0, 1, 2] input_pad_low = [0, 1, 1, 0] input_pad_high = [0, 1, %arg3, 0] pad_value(%arg2 : f32) ins(%arg7 : tensor<1x4x4x1xf32>) outs(%arg14 : tensor<1x4x1xf32>) -> tensor<1x4x1xf32>
    %28 = iree_linalg_ext.map_load %arg5 into %arg5 {
    ^bb0(%arg16: index):
      iree_linalg_ext.yield %arg16, %arg2 : index, f32
    } : tensor<4xf32> into tensor<4xf32> -> tensor<4xf32>
    %29 = iree_linalg_ext.gather dimension_map = [0] ins(%arg1, %arg15 : tensor<4x4xf32>, tensor<4xi32>) outs(%arg1 : tensor<4x4xf32>) -> tensor<4x4xf32>
    %30 = iree_linalg_ext.scatter dimension_map = [0] unique_indices(true) ins(%arg1, %arg15 : tensor<4x4xf32>, tensor<4xi32>) outs(%arg1 : tensor<4x4xf32>) {
    ^bb0(%arg16: f32, %arg17: f32):
      iree_linalg_ext.yield %arg16 : f32
    } -> tensor<4x4xf32>
    %31:2 = iree_linalg_ext.scan dimension(1) inclusive(true) ins(%arg1 : tensor<4x4xf32>) outs(%arg1, %arg5 : tensor<4x4xf32>, tensor<4xf32>) {
    ^bb0(%arg16: f32, %arg17: f32):
      iree_linalg_ext.yield %arg16 : f32
    } -> tensor<4x4xf32>, tensor<4xf32>
    return
  }
}
