// RUN: warploom-opt %s --split-input-file --canonicalize | FileCheck %s

// Rearranging equal elements gives a splat, or a constant.
// CHECK-LABEL: @uniform
// CHECK-DAG: %[[ALL:.*]] = tt.splat %x : f32 -> tensor<4x8xf32>
// CHECK-DAG: %[[LOW:.*]] = arith.constant dense<0xFF80> : tensor<2x4xbf16>
// CHECK-NEXT: tt.return %[[ALL]], %[[LOW]]
tt.func @uniform(%x: f32) -> (tensor<4x8xf32>, tensor<2x4xbf16>) {
  %line = tt.splat %x : f32 -> tensor<8xf32>
  %row = tt.expand_dims %line {axis = 0 : i32} : tensor<8xf32> -> tensor<1x8xf32>
  %all = tt.broadcast %row : tensor<1x8xf32> -> tensor<4x8xf32>
  %infinity = arith.constant 0xFF80 : bf16
  %lows = tt.splat %infinity : bf16 -> tensor<8xbf16>
  %low = tt.reshape %lows : tensor<8xbf16> -> tensor<2x4xbf16>
  tt.return %all, %low : tensor<4x8xf32>, tensor<2x4xbf16>
}

// -----

// Two transpositions are one, or none.
// CHECK-LABEL: @transposes
// CHECK-NEXT: %[[BOTH:.*]] = tt.trans %x {order = array<i32: 1, 0, 2>}
// CHECK-NEXT: tt.return %[[BOTH]], %x
tt.func @transposes(%x: tensor<2x4x8xf32>) -> (tensor<4x2x8xf32>, tensor<2x4x8xf32>) {
  %rolled = tt.trans %x {order = array<i32: 1, 2, 0>} : tensor<2x4x8xf32> -> tensor<4x8x2xf32>
  %both = tt.trans %rolled {order = array<i32: 0, 2, 1>} : tensor<4x8x2xf32> -> tensor<4x2x8xf32>
  %back = tt.trans %rolled {order = array<i32: 2, 0, 1>} : tensor<4x8x2xf32> -> tensor<2x4x8xf32>
  tt.return %both, %back : tensor<4x2x8xf32>, tensor<2x4x8xf32>
}

// -----

// Ops that undo each other go. A join of swapped halves and a reshape that may reorder undo nothing.
// CHECK-LABEL: @inverses
// CHECK: tt.return %x, %x, %x, %swapped, %unordered
tt.func @inverses(%x: tensor<4x2xf32>) -> (tensor<4x2xf32>, tensor<4x2xf32>, tensor<4x2xf32>, tensor<4x2xf32>, tensor<4x2xf32>) {
  %flat = tt.reshape %x : tensor<4x2xf32> -> tensor<8xf32>
  %reshaped = tt.reshape %flat : tensor<8xf32> -> tensor<4x2xf32>
  %bits = tt.bitcast %x : tensor<4x2xf32> -> tensor<4x2xi32>
  %recast = tt.bitcast %bits : tensor<4x2xi32> -> tensor<4x2xf32>
  %even, %odd = tt.split %x : tensor<4x2xf32> -> tensor<4xf32>
  %joined = tt.join %even, %odd : tensor<4xf32> -> tensor<4x2xf32>
  %swapped = tt.join %odd, %even : tensor<4xf32> -> tensor<4x2xf32>
  %any = tt.reshape %x allow_reorder : tensor<4x2xf32> -> tensor<8xf32>
  %unordered = tt.reshape %any : tensor<8xf32> -> tensor<4x2xf32>
  tt.return %reshaped, %recast, %joined, %swapped, %unordered : tensor<4x2xf32>, tensor<4x2xf32>, tensor<4x2xf32>, tensor<4x2xf32>, tensor<4x2xf32>
}

// -----

// A true mask and a zero offset go, and the access keeps its attributes. A false mask stays.
// CHECK-LABEL: @accesses
// CHECK: %[[X:.*]] = tt.load %p {isVolatile = true, loop.stage = 1 : i32} :
// CHECK-NEXT: tt.store %p, %[[X]] :
// CHECK-NEXT: tt.store %p, %[[X]], %never :
tt.func @accesses(%p: !tt.ptr<i32>, %n: i32) {
  %always = arith.constant true
  %never = arith.constant false
  %zero = arith.subi %n, %n : i32
  %q = tt.addptr %p, %zero : !tt.ptr<i32>, i32
  %x = tt.load %q, %always, %n {isVolatile = true, loop.stage = 1 : i32} : !tt.ptr<i32>
  tt.store %q, %x, %always : !tt.ptr<i32>
  tt.store %q, %x, %never : !tt.ptr<i32>
  tt.return
}

// -----

#rows = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [1, 32], warpsPerCTA = [4, 1], order = [1, 0]}>
#cols = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [32, 1], warpsPerCTA = [1, 4], order = [0, 1]}>
#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#turned = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0, 1]}>
#smem = #ttg.shared_memory

// A conversion there and back goes, and so does a view that is the buffer itself.
// CHECK-LABEL: @round_trips
// CHECK-NEXT: ttg.local_store %x, %tile
module attributes {"ttg.num-warps" = 4 : i32} {
  tt.func @round_trips(%x: tensor<32x32xf32, #rows>, %tile: !ttg.memdesc<32x32xf32, #shared, #smem, mutable>) {
    %there = ttg.convert_layout %x : tensor<32x32xf32, #rows> -> tensor<32x32xf32, #cols>
    %back = ttg.convert_layout %there : tensor<32x32xf32, #cols> -> tensor<32x32xf32, #rows>
    %once = ttg.memdesc_trans %tile {order = array<i32: 1, 0>} : !ttg.memdesc<32x32xf32, #shared, #smem, mutable> -> !ttg.memdesc<32x32xf32, #turned, #smem, mutable>
    %twice = ttg.memdesc_trans %once {order = array<i32: 1, 0>} : !ttg.memdesc<32x32xf32, #turned, #smem, mutable> -> !ttg.memdesc<32x32xf32, #shared, #smem, mutable>
    %whole = ttg.memdesc_subslice %twice[0, 0] : !ttg.memdesc<32x32xf32, #shared, #smem, mutable> -> !ttg.memdesc<32x32xf32, #shared, #smem, mutable>
    ttg.local_store %back, %whole : tensor<32x32xf32, #rows> -> !ttg.memdesc<32x32xf32, #shared, #smem, mutable>
    tt.return
  }
}

// After allocation the conversions stay: other accesses may rely on their barriers.
// CHECK-LABEL: @allocated
// CHECK-NEXT: %there = ttg.convert_layout %x
// CHECK-NEXT: %back = ttg.convert_layout %there
module attributes {"ttg.num-warps" = 4 : i32, ttg.shared = 4096 : i32} {
  tt.func @allocated(%x: tensor<32x32xf32, #rows>) -> tensor<32x32xf32, #rows> {
    %there = ttg.convert_layout %x {allocation.offset = 0 : i32} : tensor<32x32xf32, #rows> -> tensor<32x32xf32, #cols>
    %back = ttg.convert_layout %there {allocation.offset = 0 : i32} : tensor<32x32xf32, #cols> -> tensor<32x32xf32, #rows>
    tt.return %back : tensor<32x32xf32, #rows>
  }
}

// -----

// Blocks that nothing reaches go, even if they reach each other. Barriers stay, even in a row.
// CHECK-LABEL: @unreachable
// CHECK-NEXT: ttg.barrier local
// CHECK-NEXT: ttg.barrier local
// CHECK-NEXT: tt.return
// CHECK-NEXT: }
tt.func @unreachable(%n: i32) {
  ttg.barrier local
  ttg.barrier local
  tt.return
^ping:
  tt.print "" {hex = false, isSigned = array<i32: 1>} : %n : i32
  cf.br ^pong
^pong:
  cf.br ^ping
}

// -----

// Scratch shows that memory is allocated, even where the module does not say so.
// CHECK-LABEL: @has_scratch
// CHECK: tt.return %back
#one = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>
#two = #ttg.blocked<{sizePerThread = [2], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>
module attributes {"ttg.num-warps" = 4 : i32} {
  tt.func @has_scratch(%x: tensor<256xf32, #one>) -> tensor<256xf32, #one> {
    %there = ttg.convert_layout %x {allocation.offset = 0 : i32} : tensor<256xf32, #one> -> tensor<256xf32, #two>
    %back = ttg.convert_layout %there {allocation.offset = 0 : i32} : tensor<256xf32, #two> -> tensor<256xf32, #one>
    tt.return %back : tensor<256xf32, #one>
  }
}
