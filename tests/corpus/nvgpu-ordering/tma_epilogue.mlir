// Threads fill a tile and TMA stores it, over and over.
!tile = memref<128x4xf32, 3>
!map = !nvgpu.tensormap.descriptor<tensor = !tile, swizzle = none, l2promo = none, oob = zero, interleave = none>
gpu.module @kernels {
  memref.global "private" @tile : !tile {alignment = 128 : i64}
  gpu.func @tma_epilogue(%address: !llvm.ptr, %tiles: index, %value: f32) kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %tid = gpu.thread_id x
    %leader = arith.cmpi eq, %tid, %c0 : index
    %map = builtin.unrealized_conversion_cast %address : !llvm.ptr to !map
    %tile = memref.get_global @tile : !tile
    %values = vector.broadcast %value : f32 to vector<4xf32>
    scf.for %t = %c0 to %tiles step %c1 {
      vector.store %values, %tile[%tid, %c0] : !tile, vector<4xf32>
      nvvm.fence.proxy {kind = #nvvm.proxy_kind<async.shared>, space = #nvvm.shared_space<cta>}
      gpu.barrier
      scf.if %leader {
        nvgpu.tma.async.store %tile to %map[%c0, %t] : !tile -> !map
        nvvm.cp.async.bulk.commit.group
        nvvm.cp.async.bulk.wait_group 0 {read}
      }
      gpu.barrier
    }
    gpu.return
  }
}
