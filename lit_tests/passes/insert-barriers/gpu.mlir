// RUN: warploom-opt %s --insert-barriers --verify-diagnostics | FileCheck %s

!tile = memref<128x16xf16, 3>
!map = !nvgpu.tensormap.descriptor<tensor = !tile, swizzle = none, l2promo = none, oob = zero, interleave = none>
!bars = !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>, num_barriers = 1>
gpu.module @kernels {
memref.global "private" @tile : !tile

// A barrier for what one thread does goes where all threads pass.
// CHECK-LABEL: @outside_the_branch(
// CHECK: memref.store
// CHECK-NEXT: gpu.barrier
// CHECK-NEXT: scf.if
// CHECK-NOT: gpu.barrier
gpu.func @outside_the_branch() kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1.0 : f16
  %thread = gpu.thread_id x
  %tile = memref.get_global @tile : !tile
  %first = arith.cmpi eq, %thread, %c0 : index
  memref.store %one, %tile[%thread, %c0] : !tile
  scf.if %first {
    %x = memref.load %tile[%c1, %c0] : !tile
  }
  gpu.return
}

// Likewise in cf, where threads meet again after the branch.
// CHECK-LABEL: @in_cf(
// CHECK: memref.store
// CHECK-NEXT: gpu.barrier
// CHECK-NEXT: cf.cond_br
// CHECK-NOT: gpu.barrier
// CHECK: ^bb2:
// CHECK-NEXT: gpu.barrier
// CHECK-NEXT: memref.store
gpu.func @in_cf() kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1.0 : f16
  %thread = gpu.thread_id x
  %tile = memref.get_global @tile : !tile
  %first = arith.cmpi eq, %thread, %c0 : index
  memref.store %one, %tile[%thread, %c0] : !tile
  cf.cond_br %first, ^bb1, ^bb2
^bb1:
  %x = memref.load %tile[%c1, %c0] : !tile
  cf.br ^bb2
^bb2:
  memref.store %one, %tile[%thread, %c0] : !tile
  gpu.return
}

// After some threads have returned, the rest never make a whole block again.
// CHECK-LABEL: @early_return(
// CHECK-NOT: gpu.barrier
gpu.func @early_return(%one: f16, %c0: index) kernel {
  %tile = memref.get_global @tile : !tile
  %thread = gpu.thread_id x
  %stops = arith.cmpi eq, %thread, %c0 : index
  %lane = gpu.lane_id
  %spins = arith.cmpi eq, %lane, %c0 : index
  cf.cond_br %stops, ^bb3, ^bb1
^bb1:
  cf.cond_br %spins, ^bb1, ^bb2
^bb2:
  // expected-note @below {{the earlier of the pair}}
  memref.store %one, %tile[%thread, %c0] : !tile
  // expected-warning @below {{no barrier can order}}
  // expected-note @below {{the later of the pair}}
  %x = memref.load %tile[%c0, %c0] : !tile
  gpu.return
^bb3:
  gpu.return
}

// An mbarrier is set up before others use it. Its wait then needs no barrier.
// CHECK-LABEL: @mbarrier(
// CHECK: mbarrier.init
// CHECK-NOT: gpu.barrier
// CHECK: tma.async.load
// CHECK-NEXT: gpu.barrier
// CHECK-NEXT: try_wait
// CHECK-NEXT: memref.load
gpu.func @mbarrier(%raw: !llvm.ptr) kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c128 = arith.constant 128 : index
  %even = arith.constant false
  %thread = gpu.thread_id x
  %tile = memref.get_global @tile : !tile
  %full = nvgpu.mbarrier.create -> !bars
  %map = builtin.unrealized_conversion_cast %raw : !llvm.ptr to !map
  %first = arith.cmpi eq, %thread, %c0 : index
  nvgpu.mbarrier.init %full[%c0], %c1, predicate = %first : !bars
  nvgpu.tma.async.load %map[%c0, %c0], %full[%c0] to %tile, predicate = %first : !map, !bars -> !tile
  nvgpu.mbarrier.try_wait.parity %full[%c0], %even, %c128 : !bars
  %x = memref.load %tile[%c1, %c0] : !tile
  gpu.return
}

// A barrier under a condition that threads disagree on would hang, so the pair is reported.
// CHECK-LABEL: @no_place(
// CHECK-NOT: gpu.barrier
gpu.func @no_place() kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %one = arith.constant 1.0 : f16
  %thread = gpu.thread_id x
  %tile = memref.get_global @tile : !tile
  %some = arith.cmpi ult, %thread, %c64 : index
  scf.if %some {
    // expected-note @below {{the earlier of the pair}}
    memref.store %one, %tile[%thread, %c0] : !tile
    // expected-warning @below {{no barrier can order the write of 'memref.store' before the read of 'memref.load'}}
    // expected-note @below {{the later of the pair}}
    %x = memref.load %tile[%c1, %c0] : !tile
  }
  gpu.return
}

// The two branches run side by side. A barrier between them would keep the second from arriving.
// CHECK-LABEL: @producer_and_consumer(
// CHECK: mbarrier.init
// CHECK-NEXT: gpu.barrier
// CHECK-NOT: gpu.barrier
gpu.func @producer_and_consumer() kernel {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %even = arith.constant false
  %thread = gpu.thread_id x
  %first = arith.cmpi eq, %thread, %c0 : index
  %second = arith.cmpi eq, %thread, %c1 : index
  %empty = nvgpu.mbarrier.create -> !bars
  nvgpu.mbarrier.init %empty[%c0], %c1, predicate = %first : !bars
  scf.if %first {
    nvgpu.mbarrier.try_wait.parity %empty[%c0], %even, %c1 : !bars
  }
  scf.if %second {
    %token = nvgpu.mbarrier.arrive %empty[%c0] : !bars -> !nvgpu.mbarrier.token
  }
  gpu.return
}

// What is loaded from a thread's own memory differs between threads, whatever the address.
// CHECK-LABEL: @private_condition(
// CHECK: gpu.barrier
// CHECK-NEXT: scf.if
gpu.func @private_condition(%one: f16) kernel {
  %c0 = arith.constant 0 : index
  %thread = gpu.thread_id x
  %tile = memref.get_global @tile : !tile
  %first = arith.cmpi eq, %thread, %c0 : index
  %own = memref.alloca() : memref<i1>
  memref.store %first, %own[] : memref<i1>
  memref.store %one, %tile[%thread, %c0] : !tile
  %again = memref.load %own[] : memref<i1>
  scf.if %again {
    %x = memref.load %tile[%c0, %c0] : !tile
  }
  gpu.return
}
}

// The host gets none between its launches.
// CHECK-LABEL: @host(
// CHECK-NOT: gpu.barrier
func.func private @library(memref<4xf32>)
func.func @host(%data: memref<4xf32>) {
  func.call @library(%data) : (memref<4xf32>) -> ()
  func.call @library(%data) : (memref<4xf32>) -> ()
  return
}
