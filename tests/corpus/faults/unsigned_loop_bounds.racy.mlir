// Fault: In the loop, thread t writes element t and reads element 127 - t with no barrier between. An scf.for marked unsigned compares its bounds as unsigned numbers, so this loop makes two trips.
// Run: warploom-opt unsigned_loop_bounds.racy.mlir -p 'check-sync{stage=synced}'
// Expected: A missing-barrier error should be reported at the memref.load, with exit status 1.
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
      %x = memref.load %buffer[%other] : !buffer
      memref.store %x, %out[%me] : memref<128xi32>
      gpu.barrier
    }
    gpu.return
  }
}
