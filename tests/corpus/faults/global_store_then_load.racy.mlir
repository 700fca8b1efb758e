// Fault: Thread t stores element t of a global buffer and then loads element 127 - t, which a thread of another warp stores. Only a barrier orders the two, and Triton adds none for global memory: the PTX has st.global and then ld.global with nothing between them.
// Run: warploom-opt global_store_then_load.racy.mlir -p 'check-sync{stage=ttgir}'
// Expected: A missing-barrier error should be reported at the tt.load, with a note at the tt.store and exit status 1. A thread that loads only what it stored itself should stay clean.
#row = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>
!ints = tensor<128xi32, #row>
!ptrs = tensor<128x!tt.ptr<i32>, #row>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90", "ttg.threads-per-warp" = 32 : i32} {
  tt.func public @kernel(%buffer: !tt.ptr<i32>, %out: !tt.ptr<i32>) attributes {noinline = false} {
    %last = arith.constant dense<127> : !ints
    %i = tt.make_range {end = 128 : i32, start = 0 : i32} : !ints
    %mirrored = arith.subi %last, %i : !ints
    %base = tt.splat %buffer : !tt.ptr<i32> -> !ptrs
    %mine = tt.addptr %base, %i : !ptrs, !ints
    %theirs = tt.addptr %base, %mirrored : !ptrs, !ints
    tt.store %mine, %i : !ptrs
    %x = tt.load %theirs : !ptrs
    %outs = tt.splat %out : !tt.ptr<i32> -> !ptrs
    %to = tt.addptr %outs, %i : !ptrs, !ints
    tt.store %to, %x : !ptrs
    tt.return
  }
}
