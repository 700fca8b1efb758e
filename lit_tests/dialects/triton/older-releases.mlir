// Whatever only older releases can read comes back as written too. Each chunk names its release.
// RUN: warploom-opt %s --split-input-file --mlir-print-op-generic -o %t.generic
// RUN: warploom-opt %t.generic --split-input-file -o %t.custom
// RUN: grep -v -e '^ *//' -e '^$' %s > %t.written
// RUN: grep -v -e '^//' -e '^$' %t.custom > %t.printed
// RUN: diff %t.written %t.printed

// Triton 3.6 has a barrier for shared memory alone, and an mbarrier for a copy to tensor memory.
#flat = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
#smem = #ttg.shared_memory
#tmem = #ttng.tensor_memory_encoding<blockM = 128, blockN = 128, colStride = 1>
#words = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 32}>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, "ttg.threads-per-warp" = 32 : i32} {
  tt.func @oldest(%staged: !ttg.memdesc<128x128xf32, #words, #smem, mutable>, %sum: !ttg.memdesc<128x128xf32, #tmem, #ttng.tensor_memory, mutable>, %bar: !ttg.memdesc<1xi64, #flat, #smem, mutable>, %n: i32) {
    ttg.local_barrier
    %warp = nvg.warp_id
    ttng.tmem_copy %staged, %sum, %bar : !ttg.memdesc<128x128xf32, #words, #smem, mutable>, !ttg.memdesc<128x128xf32, #tmem, #ttng.tensor_memory, mutable>, !ttg.memdesc<1xi64, #flat, #smem, mutable>
    ttng.tc_gen5_commit %bar : !ttg.memdesc<1xi64, #flat, #smem, mutable>
    ttg.warp_specialize(%n)
    default {
      ttg.warp_yield
    }
    partition0(%own: i32) num_warps(1) {
      ttg.warp_return
    } : (i32) -> ()
    tt.return
  }
}

// -----

// Triton 3.7 has block pointers, and wraps a descriptor's block in a tensor type.
module {
  tt.func @blocks(%base: !tt.ptr<f16>, %size: i64, %n: i32) {
    %block = tt.make_tensor_ptr %base, [%size], [%size], [%n] {order = array<i32: 0>} : <tensor<16xf16>>
    %next = tt.advance %block, [%n] : <tensor<16xf16>>
    %line = tt.load %next {boundaryCheck = array<i32: 0>, padding = 2 : i32} : !tt.ptr<tensor<16xf16>>
    %desc = tt.make_tensor_descriptor %base, [%n], [%size] : <f16>, <tensor<16xf16>>
    tt.descriptor_store %desc[%n], %line : !tt.tensordesc<tensor<16xf16>>, tensor<16xf16>
    ttg.barrier local
    tt.return
  }
}

// -----

// Triton 3.8 has cache hints as clauses, numbers for address spaces, and a split cluster barrier.
#each = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0], CGALayout = [[1]]}>
#smem = #ttg.shared_memory
#tmem = #ttng.tensor_memory_encoding<blockM = 128, blockN = 128, colStride = 1, CGALayout = [[1, 0]]>
module attributes {"ttg.num-ctas" = 2 : i32, "ttg.num-warps" = 4 : i32, "ttg.threads-per-warp" = 32 : i32} {
  tt.func @hints(%bars: !ttg.memdesc<2xi64, #each, #smem, mutable>, %p: !tt.ptr<f32>, %raw: !tt.ptr<i8, 0>, %desc: !tt.tensordesc<16xf32>, %n: i32, %sum: !ttg.memdesc<256x128xf32, #tmem, #ttng.tensor_memory, mutable>) {
    %x = tt.load %p cacheModifier = cg evictionPolicy = evict_first : !tt.ptr<f32>
    tt.store %p, %x cacheModifier = wt : !tt.ptr<f32>
    %line = tt.descriptor_load %desc[%n] evictionPolicy = evict_last : !tt.tensordesc<16xf32> -> tensor<16xf32>
    %right = ttng.tmem_subslice %sum {N = 64 : i32} : !ttg.memdesc<256x128xf32, #tmem, #ttng.tensor_memory, mutable> -> !ttg.memdesc<256x64xf32, #tmem, #ttng.tensor_memory, mutable, 256x128>
    ttng.arrive_barrier %bars, 1 {ctaMask = 1 : i32} : !ttg.memdesc<2xi64, #each, #smem, mutable>
    ttng.cluster_arrive {relaxed = true}
    ttng.cluster_wait
    tt.return
  }
}
