// A tree reduction in dynamic shared memory. Only some threads work, but all meet at the barrier.
!shared = memref<128xf32, #gpu.address_space<workgroup>>
gpu.module @kernels {
  gpu.func @tree_sum(%in: memref<128xf32>, %out: memref<128xf32>) kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c7 = arith.constant 7 : index
    %c64 = arith.constant 64 : index
    %tid = gpu.thread_id x
    %bytes = gpu.dynamic_shared_memory : memref<?xi8, #gpu.address_space<workgroup>>
    %sums = memref.view %bytes[%c0][] : memref<?xi8, #gpu.address_space<workgroup>> to !shared
    %own = memref.load %in[%tid] : memref<128xf32>
    memref.store %own, %sums[%tid] : !shared
    gpu.barrier
    scf.for %level = %c0 to %c7 step %c1 {
      %half = arith.shrui %c64, %level : index
      %works = arith.cmpi ult, %tid, %half : index
      scf.if %works {
        %partner = arith.addi %tid, %half : index
        %a = memref.load %sums[%tid] : !shared
        %b = memref.load %sums[%partner] : !shared
        %sum = arith.addf %a, %b : f32
        memref.store %sum, %sums[%tid] : !shared
      }
      gpu.barrier
    }
    %total = memref.load %sums[%c0] : !shared
    memref.store %total, %out[%tid] : memref<128xf32>
    gpu.return
  }
}
