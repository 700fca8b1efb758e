// Fault: This kernel is safe, and the checker raises a false alarm. A program id is always less than the number of programs on its axis (in PTX, %ctaid is less than %nctaid), so the arrival always happens.
// Run: warploom-opt program_id_beyond_grid.safe.mlir -p 'check-sync{stage=ttgir}'
// Expected: Nothing should be reported, and the exit status should be 0.
#flat = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
!bar = !ttg.memdesc<1xi64, #flat, #ttg.shared_memory, mutable>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90", "ttg.threads-per-warp" = 32 : i32} {
  tt.func public @kernel() attributes {noinline = false} {
    %c0 = arith.constant 0 : i32
    %id = tt.get_program_id x : i32
    %count = tt.get_num_programs x : i32
    %in_grid = arith.cmpi slt, %id, %count : i32
    %bar = ttg.local_alloc : () -> !bar
    ttng.init_barrier %bar, 1 : !bar
    scf.if %in_grid {
      ttng.arrive_barrier %bar, 1 : !bar
    }
    ttng.wait_barrier %bar, %c0 : !bar
    ttng.inval_barrier %bar : !bar
    tt.return
  }
}
