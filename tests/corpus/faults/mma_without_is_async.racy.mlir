// Fault: The accumulator is read before the wait for the MMA. Gluon prints a tcgen05 MMA that has no mbarrier of its own without is_async, and the checker takes that for a synchronous op. Only Triton's own pipeline gives such an op a wait, before the final TTGIR; from the final TTGIR on it lowers to a bare tcgen05.mma, which is complete only after a wait on a later commit.
// Run: warploom-opt mma_without_is_async.racy.mlir -p 'check-sync{stage=ttgir}'
// Expected: An in-flight error should be reported at the ttng.tmem_load, with exit status 1. Overwriting an operand before the wait is the same fault.
#regs = #ttg.blocked<{sizePerThread = [1, 64], threadsPerWarp = [32, 1], warpsPerCTA = [4, 1], order = [0, 1]}>
#tile = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
#flat = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
#tmem = #ttng.tensor_memory_encoding<blockM = 128, blockN = 64, colStride = 1>
!a = !ttg.memdesc<128x64xf16, #tile, #ttg.shared_memory, mutable>
!b = !ttg.memdesc<64x64xf16, #tile, #ttg.shared_memory, mutable>
!acc = !ttg.memdesc<128x64xf32, #tmem, #ttng.tensor_memory, mutable>
!bar = !ttg.memdesc<1xi64, #flat, #ttg.shared_memory, mutable>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:100", "ttg.threads-per-warp" = 32 : i32} {
  tt.func public @kernel(%out: !tt.ptr<f32>) attributes {noinline = false} {
    %c0 = arith.constant 0 : i32
    %true = arith.constant true
    %false = arith.constant false
    %a = ttg.local_alloc : () -> !a
    %b = ttg.local_alloc : () -> !b
    %acc = ttng.tmem_alloc : () -> !acc
    %done = ttg.local_alloc : () -> !bar
    ttng.init_barrier %done, 1 : !bar
    ttng.tc_gen5_mma %a, %b, %acc, %false, %true : !a, !b, !acc
    ttng.tc_gen5_commit %done, %true : !bar
    %x = ttng.tmem_load %acc : !acc -> tensor<128x64xf32, #regs>
    ttng.wait_barrier %done, %c0, %true : !bar
    ttng.inval_barrier %done : !bar
    %p = tt.splat %out : !tt.ptr<f32> -> tensor<128x64x!tt.ptr<f32>, #regs>
    %old = tt.atomic_rmw fadd, relaxed, gpu, %p, %x : (tensor<128x64x!tt.ptr<f32>, #regs>, tensor<128x64xf32, #regs>) -> tensor<128x64xf32, #regs>
    tt.return
  }
}
