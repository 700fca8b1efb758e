// Fault: In an scf.forall mapped to threads, as IREE has after bufferization, thread t writes element t and reads element 127 - t with no barrier between.
// Run: warploom-opt forall_over_threads.racy.mlir -p 'check-sync{stage=synced}'
// Expected: A missing-barrier error should be reported at the memref.load, with exit status 1.
!buffer = memref<128xf32, #gpu.address_space<workgroup>>
func.func @kernel(%x: f32, %out: memref<128xf32>) attributes {gpu.known_block_size = array<i32: 128, 1, 1>} {
  %last = arith.constant 127 : index
  %buffer = memref.alloc() : !buffer
  scf.forall (%me) in (128) {
    %other = arith.subi %last, %me : index
    memref.store %x, %buffer[%me] : !buffer
    %y = memref.load %buffer[%other] : !buffer
    memref.store %y, %out[%me] : memref<128xf32>
  } {mapping = [#gpu.thread<linear_dim_0>]}
  return
}
