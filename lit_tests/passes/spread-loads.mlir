// RUN: warploom-opt %s --spread-loads | FileCheck %s
// RUN: warploom-opt %s -p 'spread-loads,prefetch-loads{depth=1},merge-conversions' | FileCheck %s --check-prefix=MERGED
// RUN: warploom-opt %s --spread-loads --merge-conversions | FileCheck %s --check-prefix=APART
// APART-NOT: ttg.local_alloc

// CHECK: #[[OWN:linear.*]] = #ttg.linear<{register = [], lane = {{\[}}[1], [2], [4], [8], [16]], warp = [], block = []}>
#tile = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [1, 32], warpsPerCTA = [1, 1], order = [1, 0]}>
#all = #ttg.slice<{dim = 1, parent = #tile}>
#each = #ttg.slice<{dim = 0, parent = #tile}>
module attributes {"ttg.num-warps" = 1 : i32, ttg.target = "cuda:90"} {
  // The exponential goes along, since it is only multiplied. The product stays beside its sum.
  // CHECK-LABEL: @gated
  // CHECK:      scf.for
  // CHECK-NEXT:   %[[G:.*]] = tt.load {{.*}} #[[OWN]]>
  // CHECK-NEXT:   %[[E:.*]] = math.exp %[[G]]
  // CHECK-NEXT:   ttg.convert_layout %[[E]]
  // CHECK:        %[[V:.*]] = tt.load {{.*}} #[[OWN]]>
  // CHECK-NEXT:   ttg.convert_layout %[[V]]
  // CHECK-NEXT:   arith.mulf
  // CHECK-NEXT:   arith.addf
  // Their conversions share a barrier only once no load stands between them.
  // MERGED-LABEL: @gated
  // MERGED:       scf.for
  // MERGED-COUNT-2: tt.load
  // MERGED:         ttg.local_alloc
  // MERGED-NEXT:    ttg.local_alloc
  // MERGED-NEXT:    ttg.local_load
  // MERGED-NOT:     ttg.convert_layout
  // MERGED:       tt.return
  tt.func @gated(%g: tensor<32x!tt.ptr<f32>, #all>, %v: tensor<32x!tt.ptr<f32>, #all>, %h: tensor<32xf32, #all>, %n: i32) -> tensor<32xf32, #all> {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %step = arith.constant dense<32> : tensor<32xi32, #all>
    %last:2 = scf.for %i = %c0 to %n step %c1 iter_args(%state = %h, %p = %g) -> (tensor<32xf32, #all>, tensor<32x!tt.ptr<f32>, #all>) : i32 {
      %gate = tt.load %p : tensor<32x!tt.ptr<f32>, #all>
      %decay = math.exp %gate : tensor<32xf32, #all>
      %kept = arith.mulf %state, %decay : tensor<32xf32, #all>
      %value = tt.load %v : tensor<32x!tt.ptr<f32>, #all>
      %square = arith.mulf %value, %value : tensor<32xf32, #all>
      %next = arith.addf %kept, %square : tensor<32xf32, #all>
      %later = tt.addptr %p, %step : tensor<32x!tt.ptr<f32>, #all>, tensor<32xi32, #all>
      scf.yield %next, %later : tensor<32xf32, #all>, tensor<32x!tt.ptr<f32>, #all>
    }
    tt.return %last#0 : tensor<32xf32, #all>
  }

  // Each lane has an element of its own already, and a volatile load stays as it is.
  // CHECK-LABEL: @left
  // CHECK-NOT:  ttg.convert_layout
  // CHECK:      tt.return
  tt.func @left(%p: tensor<32x!tt.ptr<f32>, #each>, %q: tensor<32x!tt.ptr<f32>, #all>, %n: i32) {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    scf.for %i = %c0 to %n step %c1 : i32 {
      %own = tt.load %p : tensor<32x!tt.ptr<f32>, #each>
      %flags = tt.load %q {isVolatile = true} : tensor<32x!tt.ptr<f32>, #all>
    }
    tt.return
  }

  // The conversion would wait for threads that never come.
  // CHECK-LABEL: @in_some_threads
  // CHECK-NOT:  ttg.convert_layout
  // CHECK:      tt.return
  tt.func @in_some_threads(%p: tensor<32x!tt.ptr<f32>, #all>) {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %thread = tt.elementwise_inline_asm "mov.u32 $0, %tid.x;" {constraints = "=r", packed_element = 1 : i32, pure = true} -> i32
    scf.for %i = %c0 to %thread step %c1 : i32 {
      %value = tt.load %p : tensor<32x!tt.ptr<f32>, #all>
      tt.store %p, %value : tensor<32x!tt.ptr<f32>, #all>
    }
    tt.return
  }

  // A store stays between them, so each conversion keeps its own exchange.
  // MERGED-LABEL: @stored_between
  // MERGED-NOT: ttg.local_alloc
  tt.func @stored_between(%p: tensor<32x!tt.ptr<f32>, #all>, %n: i32) {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    scf.for %i = %c0 to %n step %c1 : i32 {
      %first = tt.load %p : tensor<32x!tt.ptr<f32>, #all>
      tt.store %p, %first : tensor<32x!tt.ptr<f32>, #all>
      %second = tt.load %p : tensor<32x!tt.ptr<f32>, #all>
      tt.store %p, %second : tensor<32x!tt.ptr<f32>, #all>
    }
    tt.return
  }
}
