// Fault: This kernel is safe, and the checker raises a false alarm. Both partitions read the first answer before the second ttng.clc_try_cancel overwrites it. Because the issuing partition reads it too, Triton 3.9 puts a proxy fence just before that op, after the wait on %free, where it covers both reads. What Triton makes of this file is clean at stage synced.
// Run: warploom-opt fence_before_clc_try_cancel.safe.mlir -p 'check-sync{stage=ttgir}'
// Expected: Nothing should be reported, and the exit status should be 0. If only the other partition reads the answer, Triton adds no fence, and the error should stay.
#flat = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
!bar = !ttg.memdesc<1xi64, #flat, #ttg.shared_memory, mutable>
!answer = !ttg.memdesc<2xi64, #flat, #ttg.shared_memory, mutable>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:100", "ttg.threads-per-warp" = 32 : i32} {
  tt.func public @kernel(%out: !tt.ptr<i32>) attributes {noinline = false} {
    %answer = ttg.local_alloc {alignment = 16 : i32} : () -> !answer
    %full = ttg.local_alloc : () -> !bar
    %free = ttg.local_alloc : () -> !bar
    ttng.init_barrier %full, 1 : !bar
    ttng.init_barrier %free, 1 : !bar
    ttg.warp_specialize(%answer, %full, %free)
    default {
      %c0 = arith.constant 0 : i32
      ttng.wait_barrier %full, %c0 : !bar
      %word = ttng.clc_load_result %answer : !answer -> i128
      %id = ttng.clc_get_program_id %word, x : i128 -> i32
      tt.store %out, %id : !tt.ptr<i32>
      ttng.arrive_barrier %free, 1 : !bar
      ttg.warp_yield
    }
    partition0(%answer0: !answer, %full0: !bar, %free0: !bar) num_warps(1) {
      %c0 = arith.constant 0 : i32
      %c1 = arith.constant 1 : i32
      %true = arith.constant true
      ttng.barrier_expect %full0, 16, %true : !bar
      ttng.clc_try_cancel %answer0, %full0 : !answer, !bar
      ttng.wait_barrier %full0, %c0 : !bar
      %word = ttng.clc_load_result %answer0 : !answer -> i128
      %more = ttng.clc_is_canceled %word : i128 -> i1
      ttng.wait_barrier %free0, %c0 : !bar
      scf.if %more {
        ttng.barrier_expect %full0, 16, %true : !bar
        ttng.clc_try_cancel %answer0, %full0 : !answer, !bar
        ttng.wait_barrier %full0, %c1 : !bar
      }
      ttg.warp_return
    } : (!answer, !bar, !bar) -> ()
    ttng.inval_barrier %full : !bar
    ttng.inval_barrier %free : !bar
    tt.return
  }
}
