// Each thread reads its neighbour's row. The vector then passes through a barrier.
!rows = memref<64x4xf32, #gpu.address_space<workgroup>>
func.func @exchange(%own: vector<4xf32>, %out: memref<64x4xf32>)
    attributes {gpu.known_block_size = array<i32: 64, 1, 1>} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %pad = arith.constant 0.0 : f32
  %rows = memref.alloc() : !rows
  %me = gpu.thread_id x
  %next = arith.xori %me, %c1 : index
  vector.transfer_write %own, %rows[%me, %c0] : vector<4xf32>, !rows
  gpu.barrier
  %theirs = vector.transfer_read %rows[%next, %c0], %pad : !rows, vector<4xf32>
  %read = iree_gpu.value_barrier %theirs : vector<4xf32>
  %sum = arith.addf %own, %read : vector<4xf32>
  vector.transfer_write %sum, %out[%me, %c0] : vector<4xf32>, memref<64x4xf32>
  return
}
