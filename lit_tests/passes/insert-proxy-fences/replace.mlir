// RUN: warploom-opt %s --insert-proxy-fences=replace=true --remarks 2>%t | FileCheck %s
// RUN: FileCheck %s --check-prefix=WHY < %t

#rows = #ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
#mma = #ttg.nvidia_mma<{versionMajor = 3, versionMinor = 0, warpsPerCTA = [4, 1], instrShape = [16, 64, 16]}>
#tile = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
!rows = tensor<64x64xf16, #rows>
!sum = tensor<64x64xf32, #mma>
!map = !tt.tensordesc<64x64xf16, #tile>
!tile = !ttg.memdesc<64x64xf16, #tile, #ttg.shared_memory, mutable>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90", "ttg.threads-per-warp" = 32 : i32} {

// The needless fences go, and the one that is needed leaves the loop.
// CHECK-LABEL: @replaced(
// CHECK-NOT: fence_async
// CHECK: local_store
// CHECK-NEXT: fence_async
// CHECK-NEXT: scf.for
// CHECK-NOT: fence_async
// WHY: remark: no fence added: no generic access that conflicts with it gets here unfenced
// WHY: remark: fence added here, to order the write of 'ttg.local_store' before the async read of 'ttng.warp_group_dot'
// WHY: note: the earlier of the pair
// WHY: note: the later of the pair
tt.func public @replaced(%map: !map, %data: !rows, %zero: !sum, %n: i32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %a = ttg.local_alloc : () -> !tile
  ttng.fence_async_shared {bCluster = false}
  ttng.async_tma_copy_local_to_global %map[%c0, %c0] %a : !map, !tile
  ttg.local_store %data, %a : !rows -> !tile
  scf.for %i = %c0 to %n step %c1 : i32 {
    ttng.fence_async_shared {bCluster = false}
    %x = ttng.warp_group_dot %a, %a, %zero : !tile * !tile -> !sum
  }
  tt.return
}
}
