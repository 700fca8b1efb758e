// RUN: not warploom interpret %s --split-input-file --arg out=zeros:5 2>&1 | FileCheck %s

// A loop that is only marked runs in order. Each of two consumers gets every value, and an op that
// is marked for both gives the slot back for both.
#regs = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [1], order = [0]}>
#plain = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
!one = tensor<1xi32, #regs>
!ring = !ttg.memdesc<2x1xi32, #plain, #ttg.shared_memory, mutable>
!slot = !ttg.memdesc<1xi32, #plain, #ttg.shared_memory, mutable>
module attributes {"ttg.num-warps" = 1 : i32} {
  tt.func @marked(%out: !tt.ptr<i32>) {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %c5 = arith.constant 5 : i32
    %ring = ttg.local_alloc : () -> !ring
    %aref = nvws.aref.create %ring : <[!ring]>
    scf.for %i = %c0 to %c5 step %c1 : i32 {
      %value = tt.splat %i {ttg.partition = array<i32: 0>} : i32 -> !one
      %empty, %put = nvws.aref.put.enter %aref {ttg.partition = array<i32: 0>} : <[!ring]> -> !slot, !ttg.async.token
      ttg.local_store %value, %empty {ttg.partition = array<i32: 0>} : !one -> !slot
      nvws.aref.put.exit %aref, %put [#nvws.async_op<none>] {ttg.partition = array<i32: 0>} : <[!ring]>, !ttg.async.token
      %full, %get = nvws.aref.get.enter %aref {ttg.partition = array<i32: 1>} : <[!ring]> -> !slot, !ttg.async.token
      %x = ttg.local_load %full {ttg.partition = array<i32: 1>} : !slot -> !one
      nvws.aref.get.exit %aref, %get [#nvws.async_op<none>] {ttg.partition = array<i32: 1>} : <[!ring]>, !ttg.async.token
      %unused, %both = nvws.aref.get.enter %aref {ttg.partition = array<i32: 2, 3>} : <[!ring]> -> !slot, !ttg.async.token
      %again = nvws.aref.buffer %aref, %both {ttg.partition = array<i32: 2, 3>} : <[!ring]>, !ttg.async.token -> !slot
      %y = ttg.local_load %again {ttg.partition = array<i32: 2, 3>} : !slot -> !one
      nvws.aref.get.exit %aref, %both [#nvws.async_op<none>] {ttg.partition = array<i32: 2, 3>} : <[!ring]>, !ttg.async.token
      %z = nvws.aref.phi %x, %y {ttg.partition = array<i32: 1, 2, 3>} : !one
      %square = arith.muli %x, %z {ttg.partition = array<i32: 1>} : !one
      %scalar = tt.unsplat %square {ttg.partition = array<i32: 1>} : !one
      %at = tt.addptr %out, %i {ttg.partition = array<i32: 1>} : !tt.ptr<i32>, i32
      // CHECK: out = [0, 1, 4, 9, 16]
      tt.store %at, %scalar {ttg.partition = array<i32: 1>} : !tt.ptr<i32>
    } {ttg.partition = array<i32: 0, 1, 2, 3>}
    tt.return
  }
}

// -----
// Split, this loop would run. In order it waits for a later op, which is no deadlock.
#plain = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
!ring = !ttg.memdesc<2x1xi32, #plain, #ttg.shared_memory, mutable>
!slot = !ttg.memdesc<1xi32, #plain, #ttg.shared_memory, mutable>
tt.func @consumer_first(%out: !tt.ptr<i32>) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %ring = ttg.local_alloc : () -> !ring
  %aref = nvws.aref.create %ring : <[!ring]>
  scf.for %i = %c0 to %c1 step %c1 : i32 {
    // CHECK: :[[# @LINE + 1]]:{{.*}} error: cannot run 'nvws.aref.get.enter': it waits for slot 0 of an aref to be full, in a loop that is not yet split
    %full, %get = nvws.aref.get.enter %aref {ttg.partition = array<i32: 1>} : <[!ring]> -> !slot, !ttg.async.token
    %empty, %put = nvws.aref.put.enter %aref {ttg.partition = array<i32: 0>} : <[!ring]> -> !slot, !ttg.async.token
    nvws.aref.put.exit %aref, %put [#nvws.async_op<none>] {ttg.partition = array<i32: 0>} : <[!ring]>, !ttg.async.token
  } {ttg.partition = array<i32: 0, 1>}
  tt.return
}

// -----
// The regions of a warp group run side by side, so the consumer may come first. It names its slots.
#regs = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [1], order = [0]}>
#plain = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
!one = tensor<1xi32, #regs>
!ring = !ttg.memdesc<2x1xi32, #plain, #ttg.shared_memory, mutable>
!slot = !ttg.memdesc<1xi32, #plain, #ttg.shared_memory, mutable>
module attributes {"ttg.num-warps" = 1 : i32} {
  tt.func @split(%out: !tt.ptr<i32>) {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %c5 = arith.constant 5 : i32
    %ring = ttg.local_alloc : () -> !ring
    %aref = nvws.aref.create %ring : <[!ring]>
    %result = nvws.warp_group
    partition0 num_warps(1) {
      %total = scf.for %i = %c0 to %c5 step %c1 iter_args(%sum = %c0) -> (i32) : i32 {
        %stage = arith.andi %i, %c1 : i32
        %lap = arith.shrui %i, %c1 : i32
        %full, %get = nvws.aref.get.enter %aref[%stage, %lap] : <[!ring]> -> !slot, !ttg.async.token
        %x = ttg.local_load %full : !slot -> !one
        nvws.aref.get.exit %aref[%stage], %get [#nvws.async_op<none>] : <[!ring]>, !ttg.async.token
        %scalar = tt.unsplat %x : !one
        %shifted = arith.muli %sum, %c5 : i32
        %next = arith.addi %shifted, %scalar : i32
        scf.yield %next : i32
      }
      nvws.warp_group.yield %total : i32
    }
    partition1 num_warps(1) {
      scf.for %i = %c0 to %c5 step %c1 : i32 {
        %value = tt.splat %i : i32 -> !one
        %empty, %put = nvws.aref.put.enter %aref : <[!ring]> -> !slot, !ttg.async.token
        ttg.local_store %value, %empty : !one -> !slot
        nvws.aref.put.exit %aref, %put [#nvws.async_op<none>] : <[!ring]>, !ttg.async.token
      }
      nvws.warp_group.return
    } -> (i32)
    // The digits 0, 1, 2, 3, 4 in base 5.
    // CHECK: out = [194, 0, 0, 0, 0]
    tt.store %out, %result : !tt.ptr<i32>
    tt.return
  }
}

// -----
// A token orders what its producer did before what its consumer does.
tt.func @token(%out: !tt.ptr<i32>) {
  %c0 = arith.constant 0 : i32
  %c7 = arith.constant 7 : i32
  %false = arith.constant false
  %token = nvws.create_token {loadType = 3 : i32, numBuffers = 3 : i32} : tensor<3x!nvws.token>
  nvws.warp_group
  partition0 num_warps(1) {
    nvws.consumer_wait %token, %c0, %false : tensor<3x!nvws.token>, i32, i1
    %x = tt.load %out : !tt.ptr<i32>
    %twice = arith.addi %x, %x : i32
    // CHECK: out = [14, 0, 0, 0, 0]
    tt.store %out, %twice : !tt.ptr<i32>
    nvws.consumer_release %token, %c0 : tensor<3x!nvws.token>, i32
    nvws.warp_group.return
  }
  partition1 num_warps(1) {
    nvws.producer_acquire %token, %c0, %false : tensor<3x!nvws.token>, i32, i1
    tt.store %out, %c7 : !tt.ptr<i32>
    nvws.producer_commit %token, %c0 : tensor<3x!nvws.token>, i32
    nvws.warp_group.return
  }
  tt.return
}

// -----
// Where nothing is left to split, a slot that is never given back is a deadlock.
tt.func @never_released(%out: !tt.ptr<i32>) {
  %c0 = arith.constant 0 : i32
  %true = arith.constant true
  %token = nvws.create_token {loadType = 3 : i32, numBuffers = 1 : i32} : tensor<1x!nvws.token>
  // CHECK: :[[# @LINE + 1]]:3: error: deadlock:
  nvws.producer_acquire %token, %c0, %true : tensor<1x!nvws.token>, i32, i1
  tt.return
}
