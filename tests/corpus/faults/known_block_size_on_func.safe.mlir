// Fault: There is none. This is known_block_size_on_func.racy.mlir with its cure: a barrier lies between the store and the load.
// Run: warploom-opt known_block_size_on_func.safe.mlir -p 'check-sync{stage=synced}'
// Expected: Nothing should be reported, and the exit status should be 0.
!buffer = memref<256xf32, #gpu.address_space<workgroup>>
func.func @kernel(%x: f32, %out: memref<256xf32>) attributes {gpu.known_block_size = array<i32: 256, 1, 1>} {
  %c128 = arith.constant 128 : index
  %buffer = memref.alloc() : !buffer
  %me = gpu.thread_id x
  %low = arith.remui %me, %c128 : index
  memref.store %x, %buffer[%me] : !buffer
  gpu.barrier
  %y = memref.load %buffer[%low] : !buffer
  memref.store %y, %out[%me] : memref<256xf32>
  return
}
