// Fault: There is none. This is load_before_grid_wait.racy.mlir with its cure: the load comes after the wait.
// Run: warploom-opt load_before_grid_wait.safe.mlir -p 'check-sync{stage=ttgir}'
// Expected: Nothing should be reported, and the exit status should be 0.
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90", "ttg.threads-per-warp" = 32 : i32} {
  tt.func public @kernel(%from_previous_grid: !tt.ptr<f32>, %out: !tt.ptr<f32>) attributes {noinline = false} {
    %unused = tt.elementwise_inline_asm "griddepcontrol.wait; // dummy $0" {constraints = "=r", packed_element = 1 : i32, pure = false} -> i32
    %x = tt.load %from_previous_grid : !tt.ptr<f32>
    tt.store %out, %x : !tt.ptr<f32>
    tt.return
  }
}
