// Fault: After a harmless loop of 32,768 constant trips, thread t writes element t and reads element 127 - t with no barrier between. Every run has this race.
// Run: warploom-opt race_after_long_loop.racy.mlir -p 'check-sync{stage=synced}'
// Expected: A missing-barrier error should be reported at the memref.load, with exit status 1.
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
    %x = memref.load %buffer[%other] : !buffer
    memref.store %x, %out[%me] : memref<128xi32>
    gpu.return
  }
}
