// RUN: warploom-opt %s --merge-conversions --remarks 2>&1 | FileCheck %s

// The threads make different numbers of trips, so they could not all meet at the buffers' barrier.
// CHECK: remark: {{.*}}it needs a barrier, which only some threads may come by
// CHECK-NOT: ttg.local_alloc
#spread = #ttg.linear<{register = [], lane = [[1], [2], [4], [8], [16]], warp = [], block = []}>
#whole = #ttg.linear<{register = [[1], [2], [4], [8], [16]], lane = [[0], [0], [0], [0], [0]], warp = [], block = []}>
!spread = tensor<32xf32, #spread>
!whole = tensor<32xf32, #whole>
module attributes {"ttg.num-warps" = 1 : i32, ttg.target = "cuda:90"} {
  tt.func public @in_some_threads(%x: !spread, %y: !spread, %start: !whole) -> !whole {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %thread = tt.elementwise_inline_asm "mov.u32 $0, %tid.x;" {constraints = "=r", packed_element = 1 : i32, pure = true} -> i32
    %total = scf.for %i = %c0 to %thread step %c1 iter_args(%sum = %start) -> !whole : i32 {
      %a = ttg.convert_layout %x : !spread -> !whole
      %b = ttg.convert_layout %y : !spread -> !whole
      %product = arith.mulf %a, %b : !whole
      %next = arith.addf %sum, %product : !whole
      scf.yield %next : !whole
    }
    tt.return %total : !whole
  }
}
