// RUN: warploom-opt %s -p 'prefetch-loads{depth=1}' | FileCheck %s
// RUN: warploom-opt %s -p 'prefetch-loads{depth=1}' --remarks -o /dev/null 2>&1 | FileCheck %s --check-prefix=WHY
// RUN: warploom-opt %s -p 'prefetch-loads{through=shared}' | FileCheck %s --check-prefix=SHARED

!ints = tensor<128xi32>
!ptrs = tensor<128x!tt.ptr<i32>>

// Triton may yet give the loop a conversion, whose barrier the first load would pass.
// CHECK-LABEL: @after_store
// CHECK: tt.store
// CHECK: barrier
// CHECK: tt.load
// CHECK: scf.for
// WHY: remark: prefetched 1 load
tt.func public @after_store(%from: !ptrs, %to: !ptrs, %n: i32, %start: !ints) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  tt.store %to, %start : !ptrs
  %total = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %start) -> !ints : i32 {
    %is = tt.splat %i : i32 -> !ints
    %at = tt.addptr %from, %is : !ptrs, !ints
    %value = tt.load %at : !ptrs
    %next = arith.addi %sum, %value : !ints
    scf.yield %next : !ints
  }
  tt.store %to, %total : !ptrs
  tt.return
}

// A loop of scalars hides none, and here each thread runs its own.
// CHECK-LABEL: @for_each_element
// CHECK-NOT: barrier
// CHECK: tt.load
// CHECK-NOT: barrier
// CHECK: scf.for
// WHY: remark: prefetched 1 load
tt.func public @for_each_element(%from: !tt.ptr<i32>, %to: !ptrs, %counts: !ints) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  tt.store %to, %counts : !ptrs
  %totals = "tt.map_elementwise"(%counts) <{pack = 1 : i32}> ({
  ^bb0(%n: i32):
    %total = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %c0) -> i32 : i32 {
      %at = tt.addptr %from, %i : !tt.ptr<i32>, i32
      %value = tt.load %at : !tt.ptr<i32>
      %next = arith.addi %sum, %value : i32
      scf.yield %next : i32
    }
    tt.map_elementwise.return %total : i32
  }) : (!ints) -> !ints
  tt.store %to, %totals : !ptrs
  tt.return
}

// CHECK-LABEL: @in_some_threads
// CHECK-NOT: barrier
// CHECK: scf.for
// WHY: remark: not prefetched: it needs a barrier, which only some threads may come by
tt.func public @in_some_threads(%from: !ptrs, %to: !ptrs, %n: i32, %start: !ints) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c32 = arith.constant 32 : i32
  tt.store %to, %start : !ptrs
  %thread = tt.elementwise_inline_asm "mov.u32 $0, %tid.x;" {constraints = "=r", packed_element = 1 : i32, pure = true} -> i32
  %is_first = arith.cmpi slt, %thread, %c32 : i32
  scf.if %is_first {
    %total = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %start) -> !ints : i32 {
      %is = tt.splat %i : i32 -> !ints
      %at = tt.addptr %from, %is : !ptrs, !ints
      %value = tt.load %at : !ptrs
      %next = arith.addi %sum, %value : !ints
      scf.yield %next : !ints
    }
    tt.store %to, %total : !ptrs
  }
  tt.return
}

// Triton may convert the indices. The barrier of that stays behind when they are loaded early.
// CHECK-LABEL: @gather
// CHECK: scf.for
// CHECK-COUNT-2: tt.load
// CHECK: barrier
// CHECK: scf.yield
// WHY: remark: prefetched 2 loads
tt.func public @gather(%table: !ptrs, %from: !ptrs, %n: i32, %start: !ints) -> !ints {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %total = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %start) -> !ints : i32 {
    %is = tt.splat %i : i32 -> !ints
    %entry = tt.addptr %table, %is : !ptrs, !ints
    %indices = tt.load %entry : !ptrs
    %at = tt.addptr %from, %indices : !ptrs, !ints
    %value = tt.load %at : !ptrs
    %next = arith.addi %sum, %value : !ints
    scf.yield %next : !ints
  }
  tt.return %total : !ints
}

// The guard would reduce over the addresses, with all threads.
// CHECK-LABEL: @guard_in_some_threads
// CHECK-NOT: tt.reduce
// WHY: remark: not prefetched: it needs a barrier, which only some threads may come by
tt.func public @guard_in_some_threads(%from: !ptrs, %to: !ptrs, %n: i32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %thread = tt.elementwise_inline_asm "mov.u32 $0, %tid.x;" {constraints = "=r", packed_element = 1 : i32, pure = true} -> i32
  %is_first = arith.cmpi slt, %thread, %n : i32
  scf.if %is_first {
    scf.for %i = %c0 to %n step %c1 : i32 {
      %value = tt.load %from : !ptrs
      tt.store %to, %value : !ptrs
    }
  }
  tt.return
}

// Triton may convert the indices on either side of the store.
// CHECK-LABEL: @store_in_a_gather
// CHECK: scf.if
// CHECK: scf.for
// CHECK: barrier
// CHECK: tt.store
// CHECK: barrier
// CHECK: scf.yield
// WHY: remark: prefetched 2 loads
tt.func public @store_in_a_gather(%table: !tt.ptr<i32>, %from: !tt.ptr<i32>, %to: !tt.ptr<i32>, %n: i32, %start: !ints) -> !ints {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %tables = tt.splat %table : !tt.ptr<i32> -> !ptrs
  %froms = tt.splat %from : !tt.ptr<i32> -> !ptrs
  %total = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %start) -> !ints : i32 {
    %is = tt.splat %i : i32 -> !ints
    %entry = tt.addptr %tables, %is : !ptrs, !ints
    %indices = tt.load %entry : !ptrs
    %at = tt.addptr %froms, %indices : !ptrs, !ints
    tt.store %to, %i : !tt.ptr<i32>
    %value = tt.load %at : !ptrs
    %next = arith.addi %sum, %value : !ints
    scf.yield %next : !ints
  }
  tt.return %total : !ints
}

// Triton's pipeliner brings barriers of its own.
// SHARED-LABEL: @only_loads_in_some_threads
// SHARED-NOT: tt.num_stages
// WHY: remark: prefetched 1 load
tt.func public @only_loads_in_some_threads(%from: !ptrs, %start: !ints) -> !ints {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %thread = tt.elementwise_inline_asm "mov.u32 $0, %tid.x;" {constraints = "=r", packed_element = 1 : i32, pure = true} -> i32
  %total = scf.for %i = %c0 to %thread step %c1 iter_args(%sum = %start) -> !ints : i32 {
    %value = tt.load %from : !ptrs
    %next = arith.addi %sum, %value : !ints
    scf.yield %next : !ints
  }
  %more = tt.call @callee(%from, %thread, %total) : (!ptrs, i32, !ints) -> !ints
  tt.return %more : !ints
}

// Its threads are given different numbers of trips.
// CHECK-LABEL: tt.func private @callee
// CHECK-NOT: barrier
// WHY: remark: not prefetched: it needs a barrier, and only some threads may call it
tt.func private @callee(%from: !ptrs, %n: i32, %start: !ints) -> !ints attributes {noinline = true} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %total = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %start) -> !ints : i32 {
    %value = tt.load %from : !ptrs
    %next = arith.addi %sum, %value : !ints
    scf.yield %next : !ints
  }
  tt.return %total : !ints
}

// Some warps would take the plain loop, and miss the barriers of the other.
// CHECK-LABEL: @guard_of_each_thread
// CHECK-NOT: scf.if
// SHARED-LABEL: @guard_of_each_thread
// SHARED-NOT: scf.if
// WHY: remark: not prefetched: it needs a barrier, and threads may disagree on its guard
tt.func public @guard_of_each_thread(%x: !tt.ptr<i32>, %y: !tt.ptr<i32>, %n: i32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %thread = tt.elementwise_inline_asm "mov.u32 $0, %tid.x;" {constraints = "=r", packed_element = 1 : i32, pure = true} -> i32
  %own = tt.addptr %x, %thread : !tt.ptr<i32>, i32
  %from = tt.splat %own : !tt.ptr<i32> -> !ptrs
  %to = tt.splat %y : !tt.ptr<i32> -> !ptrs
  scf.for %i = %c0 to %n step %c1 : i32 {
    %value = tt.load %from : !ptrs
    tt.store %to, %value : !ptrs
  }
  tt.return
}

// CHECK-LABEL: @calls_with_all
// SHARED-LABEL: @calls_with_all
tt.func public @calls_with_all(%from: !ptrs, %n: i32, %start: !ints) -> !ints {
  %thread = tt.elementwise_inline_asm "mov.u32 $0, %tid.x;" {constraints = "=r", packed_element = 1 : i32, pure = true} -> i32
  %total = tt.call @called_by_all(%from, %n, %start) : (!ptrs, i32, !ints) -> !ints
  tt.return %total : !ints
}

// Its caller tells threads apart, but not for this call.
// CHECK-LABEL: tt.func private @called_by_all
// CHECK: barrier
// CHECK: tt.load
// CHECK: scf.for
// WHY: remark: prefetched 1 load
tt.func private @called_by_all(%from: !ptrs, %n: i32, %start: !ints) -> !ints attributes {noinline = true} {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %total = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %start) -> !ints : i32 {
    %value = tt.load %from : !ptrs
    %next = arith.addi %sum, %value : !ints
    scf.yield %next : !ints
  }
  tt.return %total : !ints
}

// The guard would read the table in only the threads that store.
// CHECK-LABEL: @table_in_some_threads
// CHECK-NOT: tt.ptr_to_int
// WHY: remark: not prefetched: it needs a barrier, and threads may disagree on its guard
tt.func public @table_in_some_threads(%table: !tt.ptr<i32>, %x: !tt.ptr<i32>, %y: !tt.ptr<i32>, %n: i32, %start: !ints) -> !ints {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %thread = tt.elementwise_inline_asm "mov.u32 $0, %tid.x;" {constraints = "=r", packed_element = 1 : i32, pure = true} -> i32
  %some = arith.cmpi slt, %thread, %n : i32
  %from = tt.splat %x : !tt.ptr<i32> -> !ptrs
  %total = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %start) -> !ints : i32 {
    %value = tt.load %from : !ptrs
    scf.if %some {
      %entry = tt.addptr %table, %i : !tt.ptr<i32>, i32
      %index = tt.load %entry : !tt.ptr<i32>
      %to = tt.addptr %y, %index : !tt.ptr<i32>, i32
      tt.store %to, %i : !tt.ptr<i32>
    }
    %next = arith.addi %sum, %value : !ints
    scf.yield %next : !ints
  }
  %more = tt.call @public_callee(%from, %thread, %total) : (!ptrs, i32, !ints) -> !ints
  tt.return %more : !ints
}

// A kernel may be called too.
// SHARED-LABEL: tt.func public @public_callee
// SHARED-NOT: tt.num_stages
// WHY: remark: prefetched 1 load
tt.func public @public_callee(%from: !ptrs, %n: i32, %start: !ints) -> !ints {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %total = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %start) -> !ints : i32 {
    %value = tt.load %from : !ptrs
    %next = arith.addi %sum, %value : !ints
    scf.yield %next : !ints
  }
  tt.return %total : !ints
}
