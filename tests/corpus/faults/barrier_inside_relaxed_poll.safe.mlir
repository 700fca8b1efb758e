// Fault: This kernel is safe, and the checker raises a false alarm. Triton 3.9 lowers tt.atomic_poll to a loop in one thread and then a bar.sync, also when it is relaxed and its result is unused. That barrier orders the write and the read, and Triton adds no other to this kernel.
// Run: warploom-opt barrier_inside_relaxed_poll.safe.mlir -p 'check-sync{stage=synced}'
// Expected: Nothing should be reported, and the exit status should be 0.
#row = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>
#pairs = #ttg.blocked<{sizePerThread = [2], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>
#flat = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
!buffer = !ttg.memdesc<256xi32, #flat, #ttg.shared_memory, mutable>
!ints = tensor<256xi32, #pairs>
!ptrs = tensor<256x!tt.ptr<i32>, #pairs>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.shared = 1024 : i32, ttg.target = "cuda:90", ttg.tensor_memory_size = 0 : i32, "ttg.threads-per-warp" = 32 : i32, "ttg.total-num-warps" = 4 : i32} {
  tt.func public @kernel(%flag: !tt.ptr<i32>, %out: !tt.ptr<i32>) attributes {noinline = false} {
    %c1 = arith.constant 1 : i32
    %x = tt.make_range {end = 256 : i32, start = 0 : i32} : tensor<256xi32, #row>
    %buffer = ttg.local_alloc %x {allocation.offset = 0 : i32} : (tensor<256xi32, #row>) -> !buffer
    %seen = tt.atomic_poll relaxed, gpu, %flag, %c1 : !tt.ptr<i32>, i32 -> i1
    %y = ttg.local_load %buffer : !buffer -> !ints
    %base = tt.splat %out : !tt.ptr<i32> -> !ptrs
    %to = tt.addptr %base, %y : !ptrs, !ints
    tt.store %to, %y : !ptrs
    tt.return
  }
}
