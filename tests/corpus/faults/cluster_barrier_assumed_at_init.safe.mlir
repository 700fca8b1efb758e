// Fault: There is none. This is cluster_barrier_assumed_at_init.racy.mlir with its cure: a cluster barrier lies between the store and the load.
// Run: warploom-opt cluster_barrier_assumed_at_init.safe.mlir -p 'check-sync{stage=ttgir}'
// Expected: Nothing should be reported, and the exit status should be 0.
#by_rows = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [1, 32], warpsPerCTA = [4, 1], order = [1, 0], CGALayout = [[1, 0]]}>
#by_columns = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [1, 32], warpsPerCTA = [4, 1], order = [1, 0], CGALayout = [[0, 1]]}>
#halves = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0], CGALayout = [[1, 0]]}>
#each = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0], CGALayout = [[1]]}>
!tile = !ttg.memdesc<8x64xf32, #halves, #ttg.shared_memory, mutable>
!bar = !ttg.memdesc<2xi64, #each, #ttg.shared_memory, mutable>
!read = tensor<8x64xf32, #by_columns>
module attributes {"ttg.num-ctas" = 2 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90", "ttg.threads-per-warp" = 32 : i32} {
  tt.func public @kernel(%out: !tt.ptr<f32>) attributes {noinline = false} {
    %ones = arith.constant dense<1.0> : tensor<8x64xf32, #by_rows>
    %tile = ttg.local_alloc : () -> !tile
    %bar = ttg.local_alloc : () -> !bar
    ttg.local_store %ones, %tile : tensor<8x64xf32, #by_rows> -> !tile
    ttng.init_barrier %bar, 1 : !bar
    ttng.cluster_barrier
    %x = ttg.local_load %tile : !tile -> !read
    ttng.cluster_barrier
    ttng.inval_barrier %bar : !bar
    %p = tt.splat %out : !tt.ptr<f32> -> tensor<8x64x!tt.ptr<f32>, #by_columns>
    %old = tt.atomic_rmw fadd, relaxed, gpu, %p, %x : (tensor<8x64x!tt.ptr<f32>, #by_columns>, !read) -> !read
    tt.return
  }
}
