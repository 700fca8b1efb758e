// Fault: There is none. This is forall_over_threads.racy.mlir with its cure: a barrier lies between the store and the load.
// Run: warploom-opt forall_over_threads.safe.mlir -p 'check-sync{stage=synced}'
// Expected: Nothing should be reported, and the exit status should be 0.
!buffer = memref<128xf32, #gpu.address_space<workgroup>>
func.func @kernel(%x: f32, %out: memref<128xf32>) attributes {gpu.known_block_size = array<i32: 128, 1, 1>} {
  %last = arith.constant 127 : index
  %buffer = memref.alloc() : !buffer
  scf.forall (%me) in (128) {
    %other = arith.subi %last, %me : index
    memref.store %x, %buffer[%me] : !buffer
    gpu.barrier
    %y = memref.load %buffer[%other] : !buffer
    memref.store %y, %out[%me] : memref<128xf32>
  } {mapping = [#gpu.thread<linear_dim_0>]}
  return
}
