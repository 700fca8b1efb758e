// Fault: There is none. This is mma_without_is_async.racy.mlir with its cure: the wait for the commit comes before the accumulator is read.
// Run: warploom-opt mma_without_is_async.safe.mlir -p 'check-sync{stage=ttgir}'
// Expected: Nothing should be reported, and the exit status should be 0.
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
    ttng.wait_barrier %done, %c0, %true : !bar
    %x = ttng.tmem_load %acc : !acc -> tensor<128x64xf32, #regs>
    ttng.inval_barrier %done : !bar
    %p = tt.splat %out : !tt.ptr<f32> -> tensor<128x64x!tt.ptr<f32>, #regs>
    %old = tt.atomic_rmw fadd, relaxed, gpu, %p, %x : (tensor<128x64x!tt.ptr<f32>, #regs>, tensor<128x64xf32, #regs>) -> tensor<128x64xf32, #regs>
    tt.return
  }
}
