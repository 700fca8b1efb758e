// RUN: warploom-opt %s --allow-unregistered-dialect --minimize-sync | FileCheck %s

!tile = memref<128x16xf16, 3>
!map = !nvgpu.tensormap.descriptor<tensor = !tile, swizzle = none, l2promo = none, oob = zero, interleave = none>
!bars = !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>, num_barriers = 1>
gpu.module @kernels {
memref.global "private" @tile : !tile
llvm.mlir.global private @full() {addr_space = 3 : i32} : i64

// The barrier leaves both loops, and stays ahead of the fence.
// CHECK-LABEL: @nest(
// CHECK: memref.load
// CHECK-NEXT: }
// CHECK-NEXT: }
// CHECK-NEXT: gpu.barrier
// CHECK-NEXT: nvvm.fence.proxy
gpu.func @nest(%raw: !llvm.ptr, %n: index) kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %thread = gpu.thread_id x
  %tile = memref.get_global @tile : !tile
  %full = nvgpu.mbarrier.create -> !bars
  %map = builtin.unrealized_conversion_cast %raw : !llvm.ptr to !map
  %first = arith.cmpi eq, %thread, %c0 : index
  scf.for %i = %c0 to %n step %c1 {
    scf.for %j = %c0 to %c4 step %c1 {
      %x = memref.load %tile[%c1, %c0] : !tile
      gpu.barrier
    }
  }
  nvvm.fence.proxy {kind = #nvvm.proxy_kind<async.shared>, space = #nvvm.shared_space<cta>}
  nvgpu.tma.async.load %map[%c0, %c0], %full[%c0] to %tile, predicate = %first : !map, !bars -> !tile
  gpu.return
}

// A barrier that threads may disagree on is neither moved nor relied on.
// CHECK-LABEL: @divergent(
// CHECK: memref.store
// CHECK-NEXT: gpu.barrier
// CHECK-NEXT: scf.for
// CHECK-NEXT: gpu.barrier
// CHECK-NEXT: }
gpu.func @divergent(%n: index) kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c128 = arith.constant 128 : index
  %one = arith.constant 1.0 : f16
  %thread = gpu.thread_id x
  %tile = memref.get_global @tile : !tile
  memref.store %one, %tile[%thread, %c0] : !tile
  gpu.barrier
  scf.for %i = %thread to %n step %c128 {
    gpu.barrier
  }
  %x = memref.load %tile[%c1, %c0] : !tile
  gpu.return
}

// Thread 0 does both, and then each thread keeps to its own element. Others read the last write.
// CHECK-LABEL: @program_order(
// CHECK-NOT: gpu.barrier
// CHECK: memref.store
// CHECK-NOT: gpu.barrier
// CHECK: memref.load
// CHECK-NOT: gpu.barrier
// CHECK: memref.store
// CHECK-NEXT: memref.load
// CHECK-NEXT: gpu.barrier
// CHECK-NEXT: memref.load
gpu.func @program_order() kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1.0 : f16
  %thread = gpu.thread_id x
  %tile = memref.get_global @tile : !tile
  %first = arith.cmpi eq, %thread, %c0 : index
  %cell = memref.alloc() : memref<1xf16, 3>
  scf.if %first {
    memref.store %one, %cell[%c0] : memref<1xf16, 3>
  }
  gpu.barrier
  scf.if %first {
    %x = memref.load %cell[%c0] : memref<1xf16, 3>
  }
  memref.store %one, %tile[%thread, %c0] : !tile
  gpu.barrier
  %own = memref.load %tile[%thread, %c0] : !tile
  gpu.barrier
  %other = memref.load %tile[%c1, %c0] : !tile
  gpu.return
}

// All threads arrive and then wait, which is a barrier already.
// CHECK-LABEL: @handshake(
// CHECK: mbarrier.init
// CHECK-NEXT: gpu.barrier
// CHECK-NOT: gpu.barrier
gpu.func @handshake() kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c128 = arith.constant 128 : index
  %one = arith.constant 1.0 : f16
  %even = arith.constant false
  %thread = gpu.thread_id x
  %tile = memref.get_global @tile : !tile
  %full = nvgpu.mbarrier.create -> !bars
  %first = arith.cmpi eq, %thread, %c0 : index
  nvgpu.mbarrier.init %full[%c0], %c128, predicate = %first : !bars
  gpu.barrier
  memref.store %one, %tile[%thread, %c0] : !tile
  %token = nvgpu.mbarrier.arrive %full[%c0] : !bars -> !nvgpu.mbarrier.token
  gpu.barrier
  nvgpu.mbarrier.try_wait.parity %full[%c0], %even, %c128 : !bars
  %x = memref.load %tile[%c1, %c0] : !tile
  gpu.return
}

// Not so if one arrival ends the phase.
// CHECK-LABEL: @one_arrival(
// CHECK: memref.store
// CHECK: gpu.barrier
// CHECK-NEXT: try_wait
gpu.func @one_arrival() kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c128 = arith.constant 128 : index
  %one = arith.constant 1.0 : f16
  %even = arith.constant false
  %thread = gpu.thread_id x
  %tile = memref.get_global @tile : !tile
  %full = nvgpu.mbarrier.create -> !bars
  %first = arith.cmpi eq, %thread, %c0 : index
  nvgpu.mbarrier.init %full[%c0], %c1, predicate = %first : !bars
  gpu.barrier
  memref.store %one, %tile[%thread, %c0] : !tile
  scf.if %first {
    %token = nvgpu.mbarrier.arrive %full[%c0] : !bars -> !nvgpu.mbarrier.token
  }
  gpu.barrier
  nvgpu.mbarrier.try_wait.parity %full[%c0], %even, %c128 : !bars
  %x = memref.load %tile[%c1, %c0] : !tile
  gpu.return
}

// Each thread's copies must hold the phase before the arrival that would end it.
// CHECK-LABEL: @held_phase(
// CHECK: cp.async.mbarrier.arrive
// CHECK-NEXT: gpu.barrier
gpu.func @held_phase(%full: !llvm.ptr<3>) kernel {
  %first = nvvm.elect.sync -> i1
  %bytes = arith.constant 4096 : i32
  nvvm.cp.async.mbarrier.arrive %full : !llvm.ptr<3>
  gpu.barrier
  nvvm.mbarrier.arrive.expect_tx %full, %bytes, predicate = %first : !llvm.ptr<3>, i32, i1
  gpu.return
}

// A thread that polls until it succeeds has waited. One that only tests may not have.
// CHECK-LABEL: @polling(
// CHECK-NOT: gpu.barrier
// CHECK: memref.load
// CHECK-NEXT: try_wait
// CHECK-NEXT: gpu.barrier
gpu.func @polling(%parity: i32, %c0: index) kernel {
  %true = arith.constant true
  %tile = memref.get_global @tile : !tile
  %full = llvm.mlir.addressof @full : !llvm.ptr<3>
  scf.while : () -> () {
    %done = nvvm.mbarrier.try_wait %full, %parity : !llvm.ptr<3>, i32 -> i1
    %again = arith.xori %done, %true : i1
    scf.condition(%again)
  } do {
    scf.yield
  }
  gpu.barrier
  %x = memref.load %tile[%c0, %c0] : !tile
  %maybe = nvvm.mbarrier.try_wait %full, %parity : !llvm.ptr<3>, i32 -> i1
  gpu.barrier
  %y = memref.load %tile[%c0, %c0] : !tile
  gpu.return
}

// If one thread waits for a copy, the others learn of it by the barrier.
// CHECK-LABEL: @one_waits(
// CHECK: try_wait
// CHECK-NEXT: }
// CHECK-NEXT: gpu.barrier
gpu.func @one_waits() kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c128 = arith.constant 128 : index
  %even = arith.constant false
  %thread = gpu.thread_id x
  %tile = memref.get_global @tile : !tile
  %full = nvgpu.mbarrier.create -> !bars
  %first = arith.cmpi eq, %thread, %c0 : index
  scf.if %first {
    nvgpu.mbarrier.try_wait.parity %full[%c0], %even, %c128 : !bars
  }
  gpu.barrier
  %x = memref.load %tile[%c1, %c0] : !tile
  gpu.return
}

// The fence of one thread covers only what a barrier before it has told that thread.
// CHECK-LABEL: @issuer_fences(
// CHECK: memref.store
// CHECK-NEXT: gpu.barrier
// CHECK-NEXT: scf.if
// CHECK-NEXT: nvvm.fence.proxy
gpu.func @issuer_fences(%raw: !llvm.ptr) kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
  %c0 = arith.constant 0 : index
  %one = arith.constant 1.0 : f16
  %thread = gpu.thread_id x
  %tile = memref.get_global @tile : !tile
  %map = builtin.unrealized_conversion_cast %raw : !llvm.ptr to !map
  %first = arith.cmpi eq, %thread, %c0 : index
  memref.store %one, %tile[%thread, %c0] : !tile
  gpu.barrier
  scf.if %first {
    nvvm.fence.proxy {kind = #nvvm.proxy_kind<async.shared>, space = #nvvm.shared_space<cta>}
  }
  gpu.barrier
  scf.if %first {
    nvgpu.tma.async.store %tile to %map[%c0, %c0] : !tile -> !map
  }
  gpu.return
}

// Strided views of one buffer are not told apart by their indices.
// CHECK-LABEL: @strided_views(
// CHECK: memref.store
// CHECK-NEXT: gpu.barrier
gpu.func @strided_views(%n: index) kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %one = arith.constant 1.0 : f16
  %tile = memref.get_global @tile : !tile
  %a = memref.subview %tile[%n, 0] [4, 16] [2, 1] : !tile to memref<4x16xf16, strided<[32, 1], offset: ?>, 3>
  %b = memref.subview %tile[%c4, 0] [4, 16] [2, 1] : !tile to memref<4x16xf16, strided<[32, 1], offset: ?>, 3>
  memref.store %one, %a[%c0, %c0] : memref<4x16xf16, strided<[32, 1], offset: ?>, 3>
  gpu.barrier
  %x = memref.load %b[%c1, %c0] : memref<4x16xf16, strided<[32, 1], offset: ?>, 3>
  gpu.return
}

// Global memory and an op of unknown effects keep their barriers.
// CHECK-LABEL: @global_and_unknown(
// CHECK: memref.store
// CHECK-NEXT: gpu.barrier
// CHECK-NEXT: memref.load
// CHECK-NEXT: gpu.barrier
// CHECK-NEXT: other.op
gpu.func @global_and_unknown(%out: memref<128xf16>) kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
  %c0 = arith.constant 0 : index
  %one = arith.constant 1.0 : f16
  %thread = gpu.thread_id x
  memref.store %one, %out[%thread] : memref<128xf16>
  gpu.barrier
  %x = memref.load %out[%c0] : memref<128xf16>
  gpu.barrier
  "other.op"() : () -> ()
  gpu.return
}

// A function that is no kernel may be called after a write.
// CHECK-LABEL: @unseen_caller(
// CHECK-NEXT: gpu.barrier
func.func @unseen_caller(%tile: !tile, %c0: index, %c1: index) {
  gpu.barrier
  %x = memref.load %tile[%c1, %c0] : !tile
  return
}
}
