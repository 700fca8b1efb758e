// Fault: The block has 256 threads, as gpu.known_block_size says. Thread 128 + t reads the element that thread t writes, with no barrier between.
// Run: warploom-opt known_block_size_on_func.racy.mlir -p 'check-sync{stage=synced}'
// Expected: A missing-barrier error should be reported at the memref.load, with exit status 1.
!buffer = memref<256xf32, #gpu.address_space<workgroup>>
func.func @kernel(%x: f32, %out: memref<256xf32>) attributes {gpu.known_block_size = array<i32: 256, 1, 1>} {
  %c128 = arith.constant 128 : index
  %buffer = memref.alloc() : !buffer
  %me = gpu.thread_id x
  %low = arith.remui %me, %c128 : index
  memref.store %x, %buffer[%me] : !buffer
  %y = memref.load %buffer[%low] : !buffer
  memref.store %y, %out[%me] : memref<256xf32>
  return
}
