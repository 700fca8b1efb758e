// Fault: A CTA reuses the histogram's scratch while the other CTA may still be reading it. With the source split over two CTAs, tt.histogram ends by reading both CTAs' scratch with ld.shared::cluster, so a barrier of one CTA does not free those bytes. Triton itself puts a cluster barrier before their reuse.
// Run: warploom-opt histogram_scratch_across_ctas.racy.mlir -p 'check-sync{stage=synced}'
// Expected: A missing-barrier error should be reported at the ttg.local_alloc, with exit status 1. The same holds for every op whose scratch another CTA reads.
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
    ttg.barrier local
    %buffer = ttg.local_alloc %x {allocation.offset = 0 : i32} : (!ints) -> !buffer
    tt.store %p, %counts : !ptrs
    ttng.cluster_barrier
    tt.return
  }
}
