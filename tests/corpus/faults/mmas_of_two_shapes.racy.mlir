// Fault: A 128x64 MMA adds to columns that an unfinished 128x128 MMA writes. PTX keeps two tcgen05.mma instructions in order only when they have the same shape and accumulator (pipelined tcgen05 instructions), and Triton adds no wait between these two. The label rests on that rule, not on a run on hardware.
// Run: warploom-opt mmas_of_two_shapes.racy.mlir -p 'check-sync{stage=ttgir}'
// Expected: An in-flight error should be reported at the second ttng.tc_gen5_mma, with exit status 1. MMAs of one shape on one accumulator should stay clean.
#tile = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
#flat = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
#tmem = #ttng.tensor_memory_encoding<blockM = 128, blockN = 128, colStride = 1>
!a = !ttg.memdesc<128x64xf16, #tile, #ttg.shared_memory, mutable>
!wide = !ttg.memdesc<64x128xf16, #tile, #ttg.shared_memory, mutable>
!narrow = !ttg.memdesc<64x64xf16, #tile, #ttg.shared_memory, mutable>
!acc = !ttg.memdesc<128x128xf32, #tmem, #ttng.tensor_memory, mutable>
!half = !ttg.memdesc<128x64xf32, #tmem, #ttng.tensor_memory, mutable, 128x128>
!bar = !ttg.memdesc<1xi64, #flat, #ttg.shared_memory, mutable>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:100", "ttg.threads-per-warp" = 32 : i32} {
  tt.func public @kernel() attributes {noinline = false} {
    %c0 = arith.constant 0 : i32
    %true = arith.constant true
    %false = arith.constant false
    %a = ttg.local_alloc : () -> !a
    %wide = ttg.local_alloc : () -> !wide
    %narrow = ttg.local_alloc : () -> !narrow
    %acc = ttng.tmem_alloc : () -> !acc
    %half = ttng.tmem_subslice %acc {offset = 64 : i32} : !acc -> !half
    %first = ttg.local_alloc : () -> !bar
    %second = ttg.local_alloc : () -> !bar
    ttng.init_barrier %first, 1 : !bar
    ttng.init_barrier %second, 1 : !bar
    ttng.tc_gen5_mma %a, %wide, %acc, %false, %true, %first[%true] {is_async} : !a, !wide, !acc, !bar
    ttng.tc_gen5_mma %a, %narrow, %half, %true, %true, %second[%true] {is_async} : !a, !narrow, !half, !bar
    ttng.wait_barrier %first, %c0, %true : !bar
    ttng.wait_barrier %second, %c0, %true : !bar
    ttng.inval_barrier %first : !bar
    ttng.inval_barrier %second : !bar
    tt.return
  }
}
