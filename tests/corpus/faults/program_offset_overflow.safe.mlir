// Fault: This kernel is safe, and the checker raises a false alarm. A grid has at most 65,535 programs along y and along z, so the product cannot overflow and the arrival always happens; Triton's PTX has no branch at all. Along x the product could overflow, but only in a grid of more than 33 million programs.
// Run: warploom-opt program_offset_overflow.safe.mlir -p 'check-sync{stage=ttgir}'
// Expected: Nothing should be reported, and the exit status should be 0. Along x, a witness that needs such an overflow should give at most a warning.
#flat = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
!bar = !ttg.memdesc<1xi64, #flat, #ttg.shared_memory, mutable>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90", "ttg.threads-per-warp" = 32 : i32} {
  tt.func public @kernel() attributes {noinline = false} {
    %c0 = arith.constant 0 : i32
    %c64 = arith.constant 64 : i32
    %id = tt.get_program_id y : i32
    %first_row = arith.muli %id, %c64 : i32
    %has_rows = arith.cmpi sge, %first_row, %c0 : i32
    %bar = ttg.local_alloc : () -> !bar
    ttng.init_barrier %bar, 1 : !bar
    scf.if %has_rows {
      ttng.arrive_barrier %bar, 1 : !bar
    }
    ttng.wait_barrier %bar, %c0 : !bar
    ttng.inval_barrier %bar : !bar
    tt.return
  }
}
