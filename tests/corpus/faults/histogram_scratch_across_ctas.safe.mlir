// Fault: There is none. This is histogram_scratch_across_ctas.racy.mlir with its cure: the barrier after the histogram covers the cluster.
// Run: warploom-opt histogram_scratch_across_ctas.safe.mlir -p 'check-sync{stage=synced}'
// Expected: Nothing should be reported, and the exit status should be 0.
#row = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [4], order = [0], CGALayout = [[1]]}>
#flat = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0], CGALayout = [[1]]}>
!ints = tensor<256xi32, #row>
!ptrs = tensor<256x!tt.ptr<i32>, #row>
!buffer = !ttg.memdesc<256xi32, #flat, #ttg.shared_memory, mutable>
module attributes {"ttg.num-ctas" = 2 : i32, "ttg.num-warps" = 4 : i32, ttg.shared = 1024 : i32, ttg.target = "cuda:90", ttg.tensor_memory_size = 0 : i32, "ttg.threads-per-warp" = 32 : i32, "ttg.total-num-warps" = 4 : i32} {
  tt.func public @kernel(%data: !tt.ptr<i32>) attributes {noinline = false} {
    %i = tt.make_range {end = 256 : i32, start = 0 : i32} : !ints
    %base = tt.splat %data : !tt.ptr<i32> -> !ptrs
    %p = tt.addptr %base, %i : !ptrs, !ints
    %x = tt.load %p : !ptrs
    %counts = tt.histogram %x {allocation.offset = 0 : i32, allocation.size = 1024 : i32} : !ints -> !ints
    ttng.cluster_barrier
    %buffer = ttg.local_alloc %x {allocation.offset = 0 : i32} : (!ints) -> !buffer
    tt.store %p, %counts : !ptrs
    ttng.cluster_barrier
    tt.return
  }
}
