// RUN: warploom-opt %s --merge-reductions | FileCheck %s

#row = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>
#plain = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
!mbarrier = !ttg.memdesc<1xi64, #plain, #ttg.shared_memory, mutable>
module attributes {"ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  // What uses the first result waits until both are there.
  // CHECK-LABEL: @independent
  // CHECK:      %[[BOTH:.*]]:2 = "tt.reduce"(%x, %y)
  // CHECK-NEXT: ^bb0(%[[A:.*]]: f32, %[[B:.*]]: i32, %[[C:.*]]: f32, %[[D:.*]]: i32)
  // CHECK-NEXT:   arith.addf %[[A]], %[[C]]
  // CHECK-NEXT:   arith.maxsi %[[B]], %[[D]]
  // CHECK:      arith.mulf %[[BOTH]]#0
  // CHECK-NOT:  "tt.reduce"
  tt.func @independent(%x: tensor<128xf32, #row>, %y: tensor<128xi32, #row>) -> (f32, i32) {
    %sum = "tt.reduce"(%x) <{axis = 0 : i32}> ({
    ^bb0(%a: f32, %b: f32):
      %c = arith.addf %a, %b : f32
      tt.reduce.return %c : f32
    }) : (tensor<128xf32, #row>) -> f32
    %square = arith.mulf %sum, %sum : f32
    %peak = "tt.reduce"(%y) <{axis = 0 : i32}> ({
    ^bb0(%a: i32, %b: i32):
      %c = arith.maxsi %a, %b : i32
      tt.reduce.return %c : i32
    }) : (tensor<128xi32, #row>) -> i32
    tt.return %square, %peak : f32, i32
  }

  // The barrier of the first may be what lets the load see another thread's store.
  // CHECK-LABEL: @load_between
  // CHECK-COUNT-2: "tt.reduce"(%{{[a-z]*}})
  tt.func @load_between(%x: tensor<128xi32, #row>, %p: tensor<128x!tt.ptr<i32>, #row>) -> (i32, i32) {
    %peak = "tt.reduce"(%x) <{axis = 0 : i32}> ({
    ^bb0(%a: i32, %b: i32):
      %c = arith.maxsi %a, %b : i32
      tt.reduce.return %c : i32
    }) : (tensor<128xi32, #row>) -> i32
    %y = tt.load %p : tensor<128x!tt.ptr<i32>, #row>
    %sum = "tt.reduce"(%y) <{axis = 0 : i32}> ({
    ^bb0(%a: i32, %b: i32):
      %c = arith.addi %a, %b : i32
      tt.reduce.return %c : i32
    }) : (tensor<128xi32, #row>) -> i32
    tt.return %peak, %sum : i32, i32
  }

  // Or what makes one thread's signal speak for all. Triton 3.6 adds no barrier for it.
  // CHECK-LABEL: @signal_between
  // CHECK-COUNT-2: "tt.reduce"(%x)
  tt.func @signal_between(%x: tensor<128xi32, #row>, %full: !mbarrier) -> (i32, i32) {
    %peak = "tt.reduce"(%x) <{axis = 0 : i32}> ({
    ^bb0(%a: i32, %b: i32):
      %c = arith.maxsi %a, %b : i32
      tt.reduce.return %c : i32
    }) : (tensor<128xi32, #row>) -> i32
    ttng.arrive_barrier %full, 1 : !mbarrier
    %sum = "tt.reduce"(%x) <{axis = 0 : i32}> ({
    ^bb0(%a: i32, %b: i32):
      %c = arith.addi %a, %b : i32
      tt.reduce.return %c : i32
    }) : (tensor<128xi32, #row>) -> i32
    tt.return %peak, %sum : i32, i32
  }

  // The second needs the first. The third is one that Triton may add in pairs.
  // CHECK-LABEL: @dependent
  // CHECK-COUNT-3: "tt.reduce"(%{{[a-z]*}})
  tt.func @dependent(%x: tensor<128xf32, #row>, %h: tensor<128xf16, #row>) -> (f32, f16) {
    %peak = "tt.reduce"(%x) <{axis = 0 : i32}> ({
    ^bb0(%a: f32, %b: f32):
      %c = arith.maxnumf %a, %b : f32
      tt.reduce.return %c : f32
    }) : (tensor<128xf32, #row>) -> f32
    %peaks = tt.splat %peak : f32 -> tensor<128xf32, #row>
    %less = arith.subf %x, %peaks : tensor<128xf32, #row>
    %sum = "tt.reduce"(%less) <{axis = 0 : i32}> ({
    ^bb0(%a: f32, %b: f32):
      %c = arith.addf %a, %b : f32
      tt.reduce.return %c : f32
    }) : (tensor<128xf32, #row>) -> f32
    %half = "tt.reduce"(%h) <{axis = 0 : i32}> ({
    ^bb0(%a: f16, %b: f16):
      %c = arith.addf %a, %b : f16
      tt.reduce.return %c : f16
    }) : (tensor<128xf16, #row>) -> f16
    tt.return %sum, %half : f32, f16
  }
}
