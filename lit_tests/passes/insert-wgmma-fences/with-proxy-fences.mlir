// An mbarrier wait replaces neither the proxy fence nor the wgmma fence.
// RUN: warploom-opt --insert-proxy-fences --insert-wgmma-fences %s -o %t
// RUN: FileCheck %s < %t
// The checks name every fence that there is. Each zero is pinned: the wait has it in a register too.
// RUN: grep -c -e '\.fence' -e 'side_effects ""' %t | grep -x 5

!tile = memref<64x64xf16, #gpu.address_space<workgroup>>
!map = !nvgpu.tensormap.descriptor<tensor = !tile, swizzle = swizzle_128b, l2promo = none, oob = zero, interleave = none>
!bars = !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>>
!matrix = !nvgpu.warpgroup.descriptor<tensor = !tile>
!acc = !llvm.struct<(f32, f32, f32, f32)>

gpu.module @kernels {
  // Threads write the operand themselves: each fences its write before it arrives.
  // CHECK-LABEL: @written_by_threads
  // CHECK: vector.store
  // CHECK-NEXT: nvvm.fence.proxy {kind = #nvvm.proxy_kind<async.shared>, space = #nvvm.shared_space<cta>}
  // CHECK-NEXT: nvgpu.mbarrier.arrive
  // CHECK-NEXT: nvgpu.mbarrier.try_wait.parity
  // CHECK: nvvm.wgmma.fence.aligned
  // CHECK-NEXT: nvvm.wgmma.mma_async
  gpu.func @written_by_threads(%address: !llvm.ptr, %out: !llvm.ptr<1>, %values: vector<32xf16>) workgroup(%tile : !tile) kernel {
    %c0 = arith.constant 0 : index
    %c128 = arith.constant 128 : index
    %even = arith.constant false
    %tid = gpu.thread_id x
    %leader = arith.cmpi eq, %tid, %c0 : index
    %map = builtin.unrealized_conversion_cast %address : !llvm.ptr to !map
    %full = nvgpu.mbarrier.create -> !bars
    nvgpu.mbarrier.init %full[%c0], %c128, predicate = %leader : !bars
    gpu.barrier
    %c2 = arith.constant 2 : index
    %c32 = arith.constant 32 : index
    %row = arith.divui %tid, %c2 : index
    %half = arith.remui %tid, %c2 : index
    %column = arith.muli %half, %c32 : index
    vector.store %values, %tile[%row, %column] : !tile, vector<32xf16>
    %state = nvgpu.mbarrier.arrive %full[%c0] : !bars -> !nvgpu.mbarrier.token
    nvgpu.mbarrier.try_wait.parity %full[%c0], %even, %c128 : !bars
    %matrix = nvgpu.warpgroup.generate.descriptor %tile, %map : !tile, !map -> !matrix
    %d = builtin.unrealized_conversion_cast %matrix : !matrix to i64
    %zero = llvm.mlir.zero : !acc
    %sum = nvvm.wgmma.mma_async %d, %d, %zero, <m = 64, n = 8, k = 16>, D[<f32>, <one>], A[<f16>, <one>, <row>], B[<f16>, <one>, <col>] : !acc -> !acc
    nvvm.wgmma.commit.group.sync.aligned
    nvvm.wgmma.wait.group.sync.aligned 0
    llvm.store %sum, %out : !acc, !llvm.ptr<1>
    gpu.return
  }

  // TMA writes it: both sides use the async proxy, so only the registers need a fence.
  // CHECK-LABEL: @written_by_tma
  // CHECK: nvgpu.mbarrier.try_wait.parity
  // CHECK: nvvm.wgmma.fence.aligned
  // CHECK-NEXT: nvvm.wgmma.mma_async
  gpu.func @written_by_tma(%address: !llvm.ptr, %out: !llvm.ptr<1>) workgroup(%tile : !tile) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c128 = arith.constant 128 : index
    %even = arith.constant false
    %tid = gpu.thread_id x
    %leader = arith.cmpi eq, %tid, %c0 : index
    %map = builtin.unrealized_conversion_cast %address : !llvm.ptr to !map
    %full = nvgpu.mbarrier.create -> !bars
    nvgpu.mbarrier.init %full[%c0], %c1, predicate = %leader : !bars
    gpu.barrier
    %bytes = arith.constant 8192 : index
    nvgpu.mbarrier.arrive.expect_tx %full[%c0], %bytes, predicate = %leader : !bars
    nvgpu.tma.async.load %map[%c0, %c0], %full[%c0] to %tile, predicate = %leader : !map, !bars -> !tile
    nvgpu.mbarrier.try_wait.parity %full[%c0], %even, %c128 : !bars
    %matrix = nvgpu.warpgroup.generate.descriptor %tile, %map : !tile, !map -> !matrix
    %d = builtin.unrealized_conversion_cast %matrix : !matrix to i64
    %zero = llvm.mlir.zero : !acc
    %sum = nvvm.wgmma.mma_async %d, %d, %zero, <m = 64, n = 8, k = 16>, D[<f32>, <one>], A[<f16>, <one>, <row>], B[<f16>, <one>, <col>] : !acc -> !acc
    nvvm.wgmma.commit.group.sync.aligned
    nvvm.wgmma.wait.group.sync.aligned 0
    llvm.store %sum, %out : !acc, !llvm.ptr<1>
    gpu.return
  }
}
