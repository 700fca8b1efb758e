// RUN: warploom-opt %s --split-input-file --allow-unregistered-dialect --cse | FileCheck %s

// Equal pure ops merge, chains of them too, and unused ones go.
// CHECK-LABEL: @pure
// CHECK-NEXT: %[[ID:.*]] = tt.get_program_id x
// CHECK-NEXT: %[[ALL:.*]] = tt.splat %[[ID]]
// CHECK-NEXT: tt.return %[[ALL]], %[[ALL]]
tt.func @pure() -> (tensor<8xi32>, tensor<8xi32>) {
  %a = tt.get_program_id x : i32
  %b = tt.get_program_id x : i32
  %unused = tt.get_program_id y : i32
  %all_a = tt.splat %a : i32 -> tensor<8xi32>
  %all_b = tt.splat %b : i32 -> tensor<8xi32>
  tt.return %all_a, %all_b : tensor<8xi32>, tensor<8xi32>
}

// -----

// Zeros of different sign, and ops in different stages, are not equal.
// CHECK-LABEL: @different
// CHECK: tt.return %plus, %minus, %early, %late
tt.func @different() -> (f32, f32, i32, i32) {
  %plus = arith.constant 0.0 : f32
  %minus = arith.constant -0.0 : f32
  %early = tt.get_program_id x {loop.stage = 0 : i32} : i32
  %late = tt.get_program_id x {loop.stage = 1 : i32} : i32
  tt.return %plus, %minus, %early, %late : f32, f32, i32, i32
}

// -----

// An op gives way only to one that dominates it.
// CHECK-LABEL: @dominance
// CHECK: ^left:
// CHECK-NEXT: %in_left = tt.get_program_id y
// CHECK-NEXT: tt.return %top, %in_left
// CHECK: ^right:
// CHECK-NEXT: %in_right = tt.get_program_id y
tt.func @dominance(%which: i1) -> (i32, i32) {
  %top = tt.get_program_id x : i32
  tt.print "" {hex = false, isSigned = array<i32: 1>} : %top : i32
  cf.cond_br %which, ^left, ^right
^left:
  %again = tt.get_program_id x : i32
  %in_left = tt.get_program_id y : i32
  tt.return %again, %in_left : i32, i32
^right:
  %in_right = tt.get_program_id y : i32
  tt.return %top, %in_right : i32, i32
}

// -----

// A partition cannot see the values outside it.
// CHECK-LABEL: @isolated
// CHECK: partition0
// CHECK-NEXT: %own = tt.get_program_id x
tt.func @isolated() -> i32 {
  %outer = tt.get_program_id x : i32
  ttg.warp_specialize()
  default {
    ttg.warp_yield
  }
  partition0() num_warps(1) {
    %own = tt.get_program_id x : i32
    tt.print "" {hex = false, isSigned = array<i32: 1>} : %own : i32
    ttg.warp_return
  } : () -> ()
  tt.return %outer : i32
}

// -----

// Reductions merge if their regions do the same.
// CHECK-LABEL: @regions
// CHECK: tt.return %first, %first, %other
tt.func @regions(%x: tensor<8xi32>) -> (i32, i32, i32) {
  %first = "tt.reduce"(%x) <{axis = 0 : i32}> ({
  ^bb0(%a: i32, %b: i32):
    tt.reduce.return %a : i32
  }) : (tensor<8xi32>) -> i32
  %same = "tt.reduce"(%x) <{axis = 0 : i32}> ({
  ^bb0(%c: i32, %d: i32):
    tt.reduce.return %c : i32
  }) : (tensor<8xi32>) -> i32
  %other = "tt.reduce"(%x) <{axis = 0 : i32}> ({
  ^bb0(%a: i32, %b: i32):
    tt.reduce.return %b : i32
  }) : (tensor<8xi32>) -> i32
  tt.return %first, %same, %other : i32, i32, i32
}

// -----

// Loads merge, but not across a store, a barrier or an unknown op, and never if volatile.
// CHECK-LABEL: @loads
// CHECK: "elsewhere.use"(%a, %a, %after_store, %after_barrier, %after_unknown, %v, %w)
tt.func @loads(%p: !tt.ptr<i32>) {
  %a = tt.load %p : !tt.ptr<i32>
  %b = tt.load %p : !tt.ptr<i32>
  tt.store %p, %a : !tt.ptr<i32>
  %after_store = tt.load %p : !tt.ptr<i32>
  ttg.barrier all
  %after_barrier = tt.load %p : !tt.ptr<i32>
  "elsewhere.op"() : () -> ()
  %after_unknown = tt.load %p : !tt.ptr<i32>
  %v = tt.load %p {isVolatile = true} : !tt.ptr<i32>
  %w = tt.load %p {isVolatile = true} : !tt.ptr<i32>
  "elsewhere.use"(%a, %b, %after_store, %after_barrier, %after_unknown, %v, %w) : (i32, i32, i32, i32, i32, i32, i32) -> ()
  tt.return
}

// -----

// Buffers stay apart, and what synchronises stays even if its result is unused.
// CHECK-LABEL: @effects
// CHECK-NEXT: %one = ttg.local_alloc
// CHECK-NEXT: %two = ttg.local_alloc
// CHECK-NEXT: ttng.init_barrier %one
// CHECK-NEXT: ttng.init_barrier %two
// CHECK-NEXT: ttg.async_commit_group
// CHECK-NEXT: ttg.async_commit_group
// CHECK-NEXT: ttg.async_wait
// CHECK-NEXT: tt.atomic_rmw
#flat = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
#smem = #ttg.shared_memory
tt.func @effects(%p: !tt.ptr<i32>, %n: i32) {
  %one = ttg.local_alloc : () -> !ttg.memdesc<1xi64, #flat, #smem, mutable>
  %two = ttg.local_alloc : () -> !ttg.memdesc<1xi64, #flat, #smem, mutable>
  ttng.init_barrier %one, 1 : !ttg.memdesc<1xi64, #flat, #smem, mutable>
  ttng.init_barrier %two, 1 : !ttg.memdesc<1xi64, #flat, #smem, mutable>
  %group = ttg.async_commit_group
  %empty = ttg.async_commit_group
  %done = ttg.async_wait {num = 1 : i32}
  %old = tt.atomic_rmw add, relaxed, gpu, %p, %n : (!tt.ptr<i32>, i32) -> i32
  tt.return
}

// -----

// Once a conversion has its scratch, other accesses may rely on the barrier inside it.
// CHECK-LABEL: @hidden_barrier
// CHECK-NEXT: ttg.convert_layout
#rows = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [1, 32], warpsPerCTA = [4, 1], order = [1, 0]}>
#cols = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [32, 1], warpsPerCTA = [1, 4], order = [0, 1]}>
module attributes {"ttg.num-warps" = 4 : i32, ttg.shared = 4096 : i32} {
  tt.func @hidden_barrier(%x: tensor<32x32xf32, #rows>) {
    %unused = ttg.convert_layout %x {allocation.offset = 0 : i32} : tensor<32x32xf32, #rows> -> tensor<32x32xf32, #cols>
    tt.return
  }
}

// -----

// An op under a mask computes something else than it does outside.
// CHECK-LABEL: @masked
// CHECK: vector.mask %m { vector.reduction
func.func @masked(%v: vector<4xf32>, %m: vector<4xi1>) -> (f32, f32) {
  %all = vector.reduction <add>, %v : vector<4xf32> into f32
  %some = vector.mask %m { vector.reduction <add>, %v : vector<4xf32> into f32 } : vector<4xi1> -> f32
  return %all, %some : f32, f32
}

// Inline PTX may ask which threads reach it. A thread's id is the same anywhere.
// CHECK-LABEL: @fewer_threads
// CHECK: scf.if
// CHECK-NEXT: %some = llvm.inline_asm "activemask
// CHECK-NEXT: scf.yield %some, %id
func.func @fewer_threads(%c: i1) -> (i32, index) {
  %all = llvm.inline_asm "activemask.b32 $0;", "=r" : () -> i32
  %id = gpu.thread_id x
  %r:2 = scf.if %c -> (i32, index) {
    %some = llvm.inline_asm "activemask.b32 $0;", "=r" : () -> i32
    %again = gpu.thread_id x
    scf.yield %some, %again : i32, index
  } else {
    scf.yield %all, %id : i32, index
  }
  return %r#0, %r#1 : i32, index
}

// A linalg.index counts the loops of the op right around it.
// CHECK-LABEL: @nested_index
// CHECK: linalg.yield %inner
#each = affine_map<(d0) -> (d0)>
func.func @nested_index(%t: tensor<4xindex>) -> tensor<4xindex> {
  %r = linalg.generic {indexing_maps = [#each], iterator_types = ["parallel"]} outs(%t : tensor<4xindex>) {
  ^bb0(%old: index):
    %outer = linalg.index 0 : index
    %range = linalg.generic {indexing_maps = [#each], iterator_types = ["parallel"]} outs(%t : tensor<4xindex>) {
    ^bb0(%older: index):
      %inner = linalg.index 0 : index
      linalg.yield %inner : index
    } -> tensor<4xindex>
    %x = tensor.extract %range[%outer] : tensor<4xindex>
    linalg.yield %x : index
  } -> tensor<4xindex>
  return %r : tensor<4xindex>
}

// The workers meet at a value barrier, so memory may read differently after it.
// CHECK-LABEL: @value_barrier
// CHECK: return %before, %after
func.func @value_barrier(%m: memref<f32, 3>, %v: vector<4xf32>) -> (f32, f32, vector<4xf32>) {
  %before = memref.load %m[] : memref<f32, 3>
  %met = iree_gpu.value_barrier %v : vector<4xf32>
  %after = memref.load %m[] : memref<f32, 3>
  return %before, %after, %met : f32, f32, vector<4xf32>
}
