// RUN: warploom-opt %s --minimize-sync=vectorize=false | FileCheck %s

#lanes = #ttg.blocked<{sizePerThread = [1, 64], threadsPerWarp = [32, 1], warpsPerCTA = [4, 1], order = [0, 1]}>
#cells = #ttng.tensor_memory_encoding<blockM = 128, blockN = 64, colStride = 1>
!lanes = tensor<128x64xf32, #lanes>
!cells = !ttg.memdesc<128x64xf32, #cells, #ttng.tensor_memory, mutable>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:100", "ttg.threads-per-warp" = 32 : i32} {

// A barrier that orders tensor memory stays.
// CHECK-LABEL: @tensor_memory(
// CHECK: tmem_wait
// CHECK-NEXT: ttg.barrier
// CHECK-NEXT: tmem_store
tt.func public @tensor_memory() {
  %true = arith.constant true
  %cells = ttng.tmem_alloc : () -> !cells
  %x = ttng.tmem_load %cells : !cells -> !lanes
  ttng.tmem_wait load
  ttg.barrier local
  ttng.tmem_store %x, %cells, %true : !lanes -> !cells
  tt.return
}

// So does a cluster fence, though nothing here needs it.
// CHECK-LABEL: @cluster(
// CHECK-NEXT: fence_async_shared {bCluster = true}
tt.func public @cluster() {
  ttng.fence_async_shared {bCluster = true}
  tt.return
}

// With vectorize=false, a loop that loses its last barrier is marked.
// CHECK-LABEL: @marked(
// CHECK-NOT: ttg.barrier
// CHECK: {llvm.loop_annotation = #llvm.loop_annotation<vectorize = <disable = true>>}
tt.func public @marked(%n: i32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  scf.for %i = %c0 to %n step %c1 : i32 {
    ttg.barrier local
  }
  tt.return
}
}
