// Fault: There is none. This is wgmma_wait_of_one_warpgroup.racy.mlir with its cure: the barrier comes after the wait.
// Run: warploom-opt wgmma_wait_of_one_warpgroup.safe.mlir -p 'check-sync{stage=ttgir}'
// Expected: Nothing should be reported, and the exit status should be 0.
#rows = #ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [4, 8], warpsPerCTA = [8, 1], order = [1, 0]}>
#mma = #ttg.nvidia_mma<{versionMajor = 3, versionMinor = 0, warpsPerCTA = [8, 1], instrShape = [16, 64, 16]}>
#tile = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
!a = !ttg.memdesc<128x64xf16, #tile, #ttg.shared_memory, mutable>
!b = !ttg.memdesc<64x64xf16, #tile, #ttg.shared_memory, mutable>
!acc = tensor<128x64xf32, #mma>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 8 : i32, ttg.target = "cuda:90", "ttg.threads-per-warp" = 32 : i32} {
  tt.func public @kernel(%out: !tt.ptr<f32>) attributes {noinline = false} {
    %zero = arith.constant dense<0.0> : !acc
    %next = arith.constant dense<2.0> : tensor<64x64xf16, #rows>
    %a = ttg.local_alloc : () -> !a
    %b = ttg.local_alloc : () -> !b
    %issued = ttng.warp_group_dot %a, %b, %zero {isAsync = true} : !a * !b -> !acc
    %sum = ttng.warp_group_dot_wait %issued {pendings = 0 : i32, warpGroupLocal} : !acc
    ttg.barrier local
    ttg.local_store %next, %b : tensor<64x64xf16, #rows> -> !b
    %p = tt.splat %out : !tt.ptr<f32> -> tensor<128x64x!tt.ptr<f32>, #mma>
    %old = tt.atomic_rmw fadd, relaxed, gpu, %p, %sum : (tensor<128x64x!tt.ptr<f32>, #mma>, !acc) -> !acc
    tt.return
  }
}
