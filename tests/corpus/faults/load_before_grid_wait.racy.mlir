// Fault: The kernel loads what the previous grid writes before it runs griddepcontrol.wait. With a programmatic dependent launch the two grids overlap, and PTX makes the earlier grid's writes visible only after that wait.
// Run: warploom-opt load_before_grid_wait.racy.mlir -p 'check-sync{stage=ttgir}'
// Expected: The tt.load should be reported as coming before the wait, in both spellings. A warning is enough, since the IR does not say which buffers the previous grid writes, and loading constant data early is legal.
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90", "ttg.threads-per-warp" = 32 : i32} {
  tt.func public @kernel(%from_previous_grid: !tt.ptr<f32>, %out: !tt.ptr<f32>) attributes {noinline = false} {
    %x = tt.load %from_previous_grid : !tt.ptr<f32>
    %unused = tt.elementwise_inline_asm "griddepcontrol.wait; // dummy $0" {constraints = "=r", packed_element = 1 : i32, pure = false} -> i32
    tt.store %out, %x : !tt.ptr<f32>
    tt.return
  }
}
