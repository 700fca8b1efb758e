// RUN: warploom-opt %s --insert-proxy-fences --insert-proxy-fences | FileCheck %s

!tile = memref<128x16xf16, 3>
!map = !nvgpu.tensormap.descriptor<tensor = !tile, swizzle = none, l2promo = none, oob = zero, interleave = none>
!bars = !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>, num_barriers = 1>
gpu.module @kernels {
memref.global "private" @tile : !tile

// All threads fence their writes before the barrier that leads to the one thread's copy.
// CHECK-LABEL: @write_then_copy(
// CHECK: memref.store
// CHECK-NEXT: nvvm.fence.proxy {kind = #nvvm.proxy_kind<async.shared>, space = #nvvm.shared_space<cta>}
// CHECK-NEXT: gpu.barrier
// CHECK-NOT: fence.proxy
gpu.func @write_then_copy(%raw: !llvm.ptr) kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
  %c0 = arith.constant 0 : index
  %one = arith.constant 1.0 : f16
  %thread = gpu.thread_id x
  %tile = memref.get_global @tile : !tile
  %map = builtin.unrealized_conversion_cast %raw : !llvm.ptr to !map
  %first = arith.cmpi eq, %thread, %c0 : index
  memref.store %one, %tile[%thread, %c0] : !tile
  gpu.barrier
  scf.if %first {
    nvgpu.tma.async.store %tile to %map[%c0, %c0] : !tile -> !map
  }
  gpu.return
}

// After the barrier, the fence of the issuing thread will do.
// CHECK-LABEL: @issuer_fences(
// CHECK: memref.store
// CHECK-NEXT: gpu.barrier
// CHECK-NEXT: scf.if
// CHECK-NEXT: nvvm.fence.proxy
// CHECK-NEXT: tma.async.store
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
    nvgpu.tma.async.store %tile to %map[%c0, %c0] : !tile -> !map
  }
  gpu.return
}

// Before the barrier, one thread's fence does nothing for the others.
// CHECK-LABEL: @one_thread_fences_early(
// CHECK: nvvm.fence.proxy{{.*}}
// CHECK-NEXT: }
// CHECK-NEXT: nvvm.fence.proxy
// CHECK-NEXT: gpu.barrier
gpu.func @one_thread_fences_early(%raw: !llvm.ptr) kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
  %c0 = arith.constant 0 : index
  %one = arith.constant 1.0 : f16
  %thread = gpu.thread_id x
  %tile = memref.get_global @tile : !tile
  %map = builtin.unrealized_conversion_cast %raw : !llvm.ptr to !map
  %first = arith.cmpi eq, %thread, %c0 : index
  memref.store %one, %tile[%thread, %c0] : !tile
  scf.if %first {
    nvvm.fence.proxy {kind = #nvvm.proxy_kind<async.shared>, space = #nvvm.shared_space<cta>}
  }
  gpu.barrier
  nvgpu.tma.async.store %tile to %map[%c0, %c0] : !tile -> !map
  gpu.return
}

// A wait on an mbarrier is no substitute, nor is a fence between the arrival and the wait.
// CHECK-LABEL: @behind_an_mbarrier(
// CHECK: memref.store
// CHECK-NEXT: nvvm.fence.proxy
// CHECK-NEXT: mbarrier.arrive
gpu.func @behind_an_mbarrier(%raw: !llvm.ptr) kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
  %c0 = arith.constant 0 : index
  %c128 = arith.constant 128 : index
  %one = arith.constant 1.0 : f16
  %even = arith.constant false
  %thread = gpu.thread_id x
  %tile = memref.get_global @tile : !tile
  %full = nvgpu.mbarrier.create -> !bars
  %map = builtin.unrealized_conversion_cast %raw : !llvm.ptr to !map
  memref.store %one, %tile[%thread, %c0] : !tile
  %token = nvgpu.mbarrier.arrive %full[%c0] : !bars -> !nvgpu.mbarrier.token
  nvvm.fence.proxy {kind = #nvvm.proxy_kind<async.shared>, space = #nvvm.shared_space<cta>}
  nvgpu.mbarrier.try_wait.parity %full[%c0], %even, %c128 : !bars
  nvgpu.tma.async.store %tile to %map[%c0, %c0] : !tile -> !map
  gpu.return
}

// Warps that take different branches meet through the mbarrier.
// CHECK-LABEL: @two_branches(
// CHECK: memref.load
// CHECK-NEXT: nvvm.fence.proxy
// CHECK-NEXT: mbarrier.arrive
// CHECK-NOT: fence.proxy
gpu.func @two_branches(%raw: !llvm.ptr) kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %c128 = arith.constant 128 : index
  %even = arith.constant false
  %thread = gpu.thread_id x
  %tile = memref.get_global @tile : !tile
  %full = nvgpu.mbarrier.create -> !bars
  %map = builtin.unrealized_conversion_cast %raw : !llvm.ptr to !map
  %reads = arith.cmpi ult, %thread, %c64 : index
  scf.if %reads {
    %x = memref.load %tile[%c1, %c0] : !tile
    %token = nvgpu.mbarrier.arrive %full[%c0] : !bars -> !nvgpu.mbarrier.token
  } else {
    nvgpu.mbarrier.try_wait.parity %full[%c0], %even, %c128 : !bars
    nvgpu.tma.async.load %map[%c0, %c0], %full[%c0] to %tile : !map, !bars -> !tile
  }
  gpu.return
}

// Neither an mbarrier's init nor a copy into the tile calls for a fence.
// CHECK-LABEL: @fed_by_tma(
// CHECK-NOT: fence.proxy
gpu.func @fed_by_tma(%raw: !llvm.ptr) kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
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
  gpu.barrier
  nvgpu.tma.async.load %map[%c0, %c0], %full[%c0] to %tile, predicate = %first : !map, !bars -> !tile
  nvgpu.mbarrier.try_wait.parity %full[%c0], %even, %c128 : !bars
  %x = memref.load %tile[%c1, %c0] : !tile
  nvgpu.tma.async.store %tile to %map[%c0, %c0] : !tile -> !map
  gpu.return
}
}
