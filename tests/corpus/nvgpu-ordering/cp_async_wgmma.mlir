// cp.async is a generic write: it is waited for and fenced before a wgmma reads the tile.
!tile = memref<64x64xf16, 3>
!map = !nvgpu.tensormap.descriptor<tensor = !tile, swizzle = swizzle_128b, l2promo = none, oob = zero, interleave = none>
!matrix = !nvgpu.warpgroup.descriptor<tensor = !tile>
!acc = !nvgpu.warpgroup.accumulator<fragmented = vector<64x64xf32>>
gpu.module @kernels {
  memref.global "private" @tile : !tile {alignment = 1024 : i64}
  gpu.func @cp_async_wgmma(%address: !llvm.ptr, %in: memref<?x64xf16>, %out: memref<64x64xf32>, %steps: index) kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c8 = arith.constant 8 : index
    %c16 = arith.constant 16 : index
    %c64 = arith.constant 64 : index
    %tid = gpu.thread_id x
    %map = builtin.unrealized_conversion_cast %address : !llvm.ptr to !map
    %tile = memref.get_global @tile : !tile
    %first_row = arith.divui %tid, %c8 : index
    %chunk = arith.remui %tid, %c8 : index
    %column = arith.muli %chunk, %c8 : index
    %zero = nvgpu.warpgroup.mma.init.accumulator -> !acc
    %sum = scf.for %k = %c0 to %steps step %c1 iter_args(%acc = %zero) -> (!acc) {
      scf.for %band = %c0 to %c64 step %c16 {
        %row = arith.addi %band, %first_row : index
        %copy = nvgpu.device_async_copy %in[%row, %column], %tile[%row, %column], 8 : memref<?x64xf16> to !tile
      }
      %group = nvgpu.device_async_create_group
      nvgpu.device_async_wait %group
      nvvm.fence.proxy {kind = #nvvm.proxy_kind<async.shared>, space = #nvvm.shared_space<cta>}
      gpu.barrier
      %matrix = nvgpu.warpgroup.generate.descriptor %tile, %map : !tile, !map -> !matrix
      %next = nvgpu.warpgroup.mma %matrix, %matrix, %acc {waitGroup = 0 : i64} : !matrix, !matrix, !acc -> !acc
      gpu.barrier
      scf.yield %next : !acc
    }
    nvgpu.warpgroup.mma.store %sum, %out : !acc to memref<64x64xf32>
    gpu.return
  }
}
