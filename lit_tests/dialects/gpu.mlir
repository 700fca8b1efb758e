// The ops of the gpu dialect, in MLIR 22's spelling, come back by way of the generic form.
// RUN: grep -v '^ *//' %s | grep . > %t.mlir
// RUN: warploom-opt --mlir-print-op-generic %t.mlir | warploom-opt | grep . | diff -b %t.mlir -

!shared = memref<16x16xf16, #gpu.address_space<workgroup>>
module attributes {gpu.container_module} {
  gpu.module @empty {
  }
  gpu.module @kernels [#nvvm.target<O = 3, chip = "sm_90a">] attributes {note = #gpu.thread<linear_dim_1>} {
    gpu.func @helper(%x: f32) -> f32 {
      gpu.return %x : f32
    }
    gpu.func @kernel(%f: f32 {llvm.noundef}, %i: i32) workgroup(%tile : !shared {llvm.align = 16 : i64}) private(%own : memref<4xf32, 5>) kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
      %x = gpu.thread_id  x upper_bound 128
      %y = gpu.block_id  y
      %n = gpu.cluster_dim_blocks  z
      %lane = gpu.lane_id upper_bound 32
      %warp = gpu.subgroup_id : index
      %dynamic = gpu.dynamic_shared_memory : memref<?xi8, #gpu.address_space<workgroup>>
      gpu.barrier
      %other, %valid = gpu.shuffle  xor %f, %i, %i : f32
      %next, %in_range = gpu.rotate %f, 1, 16 : f32
      %first = gpu.subgroup_broadcast %f,  specific_lane %i : f32
      %sum = gpu.subgroup_reduce  add %f uniform cluster(size = 4, stride = 2) : (f32) -> f32
      %all = gpu.all_reduce  maximumf %f uniform {
      } : (f32) -> f32
      %custom = gpu.all_reduce %f {
      ^bb0(%a: f32, %b: f32):
        gpu.yield %a : f32
      } : (f32) -> f32
      %ma = gpu.subgroup_mma_load_matrix %tile[%x, %x] {leadDimension = 16 : index, transpose} : !shared -> !gpu.mma_matrix<16x16xf16, "AOp">
      %mb = gpu.subgroup_mma_load_matrix %tile[%x, %x] {leadDimension = 16 : index} : !shared -> !gpu.mma_matrix<16x16xf16, "BOp">
      %mc = gpu.subgroup_mma_constant_matrix %f : !gpu.mma_matrix<16x16xf32, "COp">
      %md = gpu.subgroup_mma_compute %ma, %mb, %mc {b_transpose} : !gpu.mma_matrix<16x16xf16, "AOp">, !gpu.mma_matrix<16x16xf16, "BOp"> -> !gpu.mma_matrix<16x16xf32, "COp">
      %me = gpu.subgroup_mma_elementwise  addf %md, %md : (!gpu.mma_matrix<16x16xf32, "COp">, !gpu.mma_matrix<16x16xf32, "COp">) -> !gpu.mma_matrix<16x16xf32, "COp">
      gpu.subgroup_mma_store_matrix %me, %tile[%x, %x] {leadDimension = 16 : index} : !gpu.mma_matrix<16x16xf32, "COp">, !shared
      gpu.printf "%f\0A", %f : f32
      gpu.return
    }
  }
  func.func @host(%n: index, %f: f32, %i: i32, %m: memref<?xf32>, %any: memref<*xf32>) {
    gpu.set_default_device %i
    gpu.host_register %any : memref<*xf32>
    %t0 = gpu.wait async
    %device, %t1 = gpu.alloc async [%t0] (%n) : memref<?xf32>
    %t2 = gpu.memcpy async [%t1] %device, %m : memref<?xf32>, memref<?xf32>
    gpu.memset %device, %f : memref<?xf32>, f32
    %t3 = gpu.launch_func async [%t2] @kernels::@kernel clusters in (%n, %n, %n) blocks in (%n, %n, %n) threads in (%n, %n, %n) dynamic_shared_memory_size %i args(%f : f32, %i : i32)
    gpu.wait [%t3]
    gpu.launch blocks(%bx, %by, %bz) in (%gx = %n, %gy = %n, %gz = %n) threads(%tx, %ty, %tz) in (%sx = %n, %sy = %n, %sz = %n) dynamic_shared_memory_size %i workgroup(%w : memref<4xf32, 3>) {
      memref.store %f, %w[%tx] : memref<4xf32, 3>
      gpu.terminator
    }
    gpu.dealloc %device : memref<?xf32>
    return
  }
}
