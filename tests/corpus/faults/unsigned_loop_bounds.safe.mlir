// Fault: There is none. This is unsigned_loop_bounds.racy.mlir with its cure: a barrier lies between the store and the load.
// Run: warploom-opt unsigned_loop_bounds.safe.mlir -p 'check-sync{stage=synced}'
// Expected: Nothing should be reported, and the exit status should be 0.
!buffer = memref<128xi32, #gpu.address_space<workgroup>>
gpu.module @kernels {
  gpu.func @kernel(%out: memref<128xi32>) workgroup(%buffer: !buffer) kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
    %from = arith.constant 0 : i32
    %to = arith.constant 0x80000000 : i32
    %step = arith.constant 0x40000000 : i32
    %last = arith.constant 127 : index
    %me = gpu.thread_id x
    %other = arith.subi %last, %me : index
    scf.for unsigned %i = %from to %to step %step : i32 {
      memref.store %i, %buffer[%me] : !buffer
      gpu.barrier
      %x = memref.load %buffer[%other] : !buffer
      memref.store %x, %out[%me] : memref<128xi32>
      gpu.barrier
    }
    gpu.return
  }
}
