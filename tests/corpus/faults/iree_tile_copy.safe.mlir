// Fault: This kernel is safe, and the checker raises a false alarm. It fills a tile the way IREE's matmul does once its loops are distributed and unrolled. The first write covers rows 0 to 7 and the second rows 8 to 15, and no two threads write the same element.
// Run: warploom-opt iree_tile_copy.safe.mlir -p 'check-sync{stage=synced}'
// Expected: Nothing should be reported, and the exit status should be 0. The pass insert-barriers should add no barrier.
!tile = memref<16x128xf16, #gpu.address_space<workgroup>>
func.func @kernel(%x: vector<8xf16>, %out: memref<128x8xf16>) attributes {gpu.known_block_size = array<i32: 128, 1, 1>} {
  %c0 = arith.constant 0 : index
  %pad = arith.constant 0.0 : f16
  %tile = memref.alloc() : !tile
  %me = gpu.thread_id x upper_bound 128
  %next = affine.apply affine_map<()[s0] -> (s0 + 128)>()[%me]
  %first:2 = affine.delinearize_index %me into (16, 16) : index, index
  %second:2 = affine.delinearize_index %next into (16, 16) : index, index
  %first_column = affine.apply affine_map<()[s0] -> (s0 * 8)>()[%first#1]
  %second_column = affine.apply affine_map<()[s0] -> (s0 * 8)>()[%second#1]
  vector.transfer_write %x, %tile[%first#0, %first_column] {in_bounds = [true]} : vector<8xf16>, !tile
  vector.transfer_write %x, %tile[%second#0, %second_column] {in_bounds = [true]} : vector<8xf16>, !tile
  gpu.barrier
  %y = vector.transfer_read %tile[%first#1, %c0], %pad {in_bounds = [true]} : !tile, vector<8xf16>
  vector.transfer_write %y, %out[%me, %c0] {in_bounds = [true]} : vector<8xf16>, memref<128x8xf16>
  return
}
