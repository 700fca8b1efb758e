// Fault: There is none. This is race_after_long_loop.racy.mlir with its cure: a barrier lies between the last store and the load.
// Run: warploom-opt race_after_long_loop.safe.mlir -p 'check-sync{stage=synced}'
// Expected: Nothing should be reported, and the exit status should be 0.
!buffer = memref<128xi32, #gpu.address_space<workgroup>>
gpu.module @kernels {
  gpu.func @kernel(%out: memref<128xi32>) workgroup(%buffer: !buffer) kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %trips = arith.constant 32768 : i32
    %last = arith.constant 127 : index
    %me = gpu.thread_id x
    %other = arith.subi %last, %me : index
    scf.for %i = %c0 to %trips step %c1 : i32 {
      memref.store %i, %buffer[%me] : !buffer
      gpu.barrier
    }
    memref.store %c1, %buffer[%me] : !buffer
    gpu.barrier
    %x = memref.load %buffer[%other] : !buffer
    memref.store %x, %out[%me] : memref<128xi32>
    gpu.return
  }
}
