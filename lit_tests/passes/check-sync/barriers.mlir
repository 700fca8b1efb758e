// RUN: warploom-opt %s --check-sync='stage=synced' --split-input-file --verify-diagnostics

// A load by columns of what other threads stored by rows needs a barrier.
#rows = #ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
#cols = #ttg.blocked<{sizePerThread = [4, 1], threadsPerWarp = [8, 4], warpsPerCTA = [1, 4], order = [0, 1]}>
#tile = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
!rows = tensor<64x64xf16, #rows>
!cols = tensor<64x64xf16, #cols>
!tile = !ttg.memdesc<64x64xf16, #tile, #ttg.shared_memory, mutable>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  tt.func public @read_after_write(%x: !rows) {
    %buf = ttg.local_alloc : () -> !tile
    // expected-note @below {{writes it here}}
    ttg.local_store %x, %buf : !rows -> !tile
    // expected-error @below {{missing barrier: 'ttg.local_load' reads shared memory}}
    %y = ttg.local_load %buf : !tile -> !cols
    tt.return
  }
}

// -----

// A thread that reads back only the elements that it stored needs none.
#rows = #ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
#tile = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
!rows = tensor<64x64xf16, #rows>
!tile = !ttg.memdesc<64x64xf16, #tile, #ttg.shared_memory, mutable>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  tt.func public @own_elements(%x: !rows) {
    %buf = ttg.local_alloc : () -> !tile
    ttg.local_store %x, %buf : !rows -> !tile
    %y = ttg.local_load %buf : !tile -> !rows
    ttg.local_store %x, %buf : !rows -> !tile
    tt.return
  }
}

// -----

// A barrier that names only global memory does not order shared memory.
#rows = #ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
#cols = #ttg.blocked<{sizePerThread = [4, 1], threadsPerWarp = [8, 4], warpsPerCTA = [1, 4], order = [0, 1]}>
#tile = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
!rows = tensor<64x64xf16, #rows>
!cols = tensor<64x64xf16, #cols>
!tile = !ttg.memdesc<64x64xf16, #tile, #ttg.shared_memory, mutable>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  tt.func public @wrong_address_space(%x: !rows) {
    %buf = ttg.local_alloc : () -> !tile
    // expected-note @below {{writes it here}}
    ttg.local_store %x, %buf : !rows -> !tile
    ttg.barrier global_read|global_write
    // expected-error @below {{missing barrier}}
    %y = ttg.local_load %buf : !tile -> !cols
    tt.return
  }
}

// -----

// The two halves of a buffer are apart, but each meets the whole.
#rows = #ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
#cols = #ttg.blocked<{sizePerThread = [4, 1], threadsPerWarp = [8, 4], warpsPerCTA = [1, 4], order = [0, 1]}>
#tile = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
!rows = tensor<64x64xf16, #rows>
!cols = tensor<64x64xf16, #cols>
!tall = !ttg.memdesc<128x64xf16, #tile, #ttg.shared_memory, mutable>
!half = !ttg.memdesc<64x64xf16, #tile, #ttg.shared_memory, mutable, 128x64>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  tt.func public @slices(%x: !rows) {
    %buf = ttg.local_alloc : () -> !tall
    %top = ttg.memdesc_subslice %buf[0, 0] : !tall -> !half
    %bottom = ttg.memdesc_subslice %buf[64, 0] : !tall -> !half
    // expected-note @below {{writes it here}}
    ttg.local_store %x, %top : !rows -> !half
    %y = ttg.local_load %bottom : !half -> !cols
    // expected-error @below {{missing barrier}}
    %z = ttg.local_load %buf : !tall -> tensor<128x64xf16, #cols>
    tt.return
  }
}

// -----

// With two slots, one barrier in each iteration is enough.
#rows = #ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
#cols = #ttg.blocked<{sizePerThread = [4, 1], threadsPerWarp = [8, 4], warpsPerCTA = [1, 4], order = [0, 1]}>
#tile = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
!rows = tensor<64x64xf16, #rows>
!cols = tensor<64x64xf16, #cols>
!tile = !ttg.memdesc<64x64xf16, #tile, #ttg.shared_memory, mutable>
!ring = !ttg.memdesc<2x64x64xf16, #tile, #ttg.shared_memory, mutable>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  tt.func public @ping_pong(%x: !rows, %n: i32) {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %c2 = arith.constant 2 : i32
    %ring = ttg.local_alloc : () -> !ring
    scf.for %i = %c0 to %n step %c1 : i32 {
      %k = arith.remsi %i, %c2 : i32
      %slot = ttg.memdesc_index %ring[%k] : !ring -> !tile
      ttg.local_store %x, %slot : !rows -> !tile
      ttg.barrier local
      %y = ttg.local_load %slot : !tile -> !cols
    }
    tt.return
  }
}

// -----

// An index that wraps at three leaves a ring of two.
#cols = #ttg.blocked<{sizePerThread = [4, 1], threadsPerWarp = [8, 4], warpsPerCTA = [1, 4], order = [0, 1]}>
#tile = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
!cols = tensor<64x64xf16, #cols>
!tile = !ttg.memdesc<64x64xf16, #tile, #ttg.shared_memory, mutable>
!ring = !ttg.memdesc<2x64x64xf16, #tile, #ttg.shared_memory, mutable>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  tt.func public @slot_out_of_range(%n: i32) {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %c3 = arith.constant 3 : i32
    %ring = ttg.local_alloc : () -> !ring
    scf.for %i = %c0 to %n step %c1 : i32 {
      %k = arith.remsi %i, %c3 : i32
      %slot = ttg.memdesc_index %ring[%k] : !ring -> !tile
      // expected-error @below {{slot out of range: 'ttg.local_load' uses slot 2 of a ring of 2}}
      %y = ttg.local_load %slot : !tile -> !cols
    }
    tt.return
  }
}

// -----

// Hidden scratch reuses the bytes of a dead buffer; the barrier inside the op comes too late.
#rows = #ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
#cols = #ttg.blocked<{sizePerThread = [4, 1], threadsPerWarp = [8, 4], warpsPerCTA = [1, 4], order = [0, 1]}>
#tile = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
!rows = tensor<64x64xf16, #rows>
!cols = tensor<64x64xf16, #cols>
!tile = !ttg.memdesc<64x64xf16, #tile, #ttg.shared_memory, mutable>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  tt.func public @scratch(%x: !rows) {
    %buf = ttg.local_alloc {allocation.offset = 0 : i32} : () -> !tile
    // expected-note @below {{reads it here}}
    %y = ttg.local_load %buf : !tile -> !cols
    // expected-error @below {{missing barrier: 'ttg.convert_layout' writes hidden scratch}}
    %z = ttg.convert_layout %x {allocation.offset = 4096 : i32, allocation.size = 8192 : i32} : !rows -> !cols
    tt.return
  }
}

// -----

// That hidden barrier does order what comes before the op against what comes after it.
#rows = #ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
#cols = #ttg.blocked<{sizePerThread = [4, 1], threadsPerWarp = [8, 4], warpsPerCTA = [1, 4], order = [0, 1]}>
#tile = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
!rows = tensor<64x64xf16, #rows>
!cols = tensor<64x64xf16, #cols>
!tile = !ttg.memdesc<64x64xf16, #tile, #ttg.shared_memory, mutable>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  tt.func public @hidden_barrier(%x: !rows) {
    %buf = ttg.local_alloc {allocation.offset = 0 : i32} : () -> !tile
    ttg.local_store %x, %buf : !rows -> !tile
    %z = ttg.convert_layout %x {allocation.offset = 8192 : i32, allocation.size = 8192 : i32} : !rows -> !cols
    %y = ttg.local_load %buf : !tile -> !cols
    tt.return
  }
}

// -----

// A barrier inside a partition does not cover the others.
#rows = #ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
#cols = #ttg.blocked<{sizePerThread = [4, 1], threadsPerWarp = [8, 4], warpsPerCTA = [1, 4], order = [0, 1]}>
#tile = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
!rows = tensor<64x64xf16, #rows>
!cols = tensor<64x64xf16, #cols>
!tile = !ttg.memdesc<64x64xf16, #tile, #ttg.shared_memory, mutable>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  tt.func public @partitions(%x: !rows) {
    %buf = ttg.local_alloc : () -> !tile
    ttg.warp_specialize(%buf)
    default {
      // expected-note @below {{in the default partition}}
      ttg.local_store %x, %buf : !rows -> !tile
      ttg.barrier local
      ttg.warp_yield
    }
    partition0(%same: !tile) num_warps(4) {
      ttg.barrier local
      // expected-error @below {{missing barrier}}
      %y = ttg.local_load %same : !tile -> !cols
      ttg.warp_return
    } : (!tile) -> ()
    ttg.local_store %x, %buf : !rows -> !tile
    tt.return
  }
}

// -----

// A multicast refill overwrites what the other CTA may still read: that takes a cluster barrier.
#copied = #ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0], CGALayout = [[0, 0]]}>
#both = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16, CGALayout = [[0, 0]]}>
#each = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0], CGALayout = [[1]]}>
!both = !ttg.memdesc<64x64xf16, #both, #ttg.shared_memory, mutable>
!each = !ttg.memdesc<2xi64, #each, #ttg.shared_memory, mutable>
!map2 = !tt.tensordesc<64x64xf16, #both>
module attributes {"ttg.num-ctas" = 2 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  tt.func public @multicast(%shared: !map2) {
    %c0 = arith.constant 0 : i32
    %true = arith.constant true
    %buf = ttg.local_alloc : () -> !both
    %full = ttg.local_alloc : () -> !each
    ttng.init_barrier %full, 1 : !each
    // expected-note @below {{in CTA 1}}
    %y = ttg.local_load %buf : !both -> tensor<64x64xf16, #copied>
    ttng.fence_async_shared {bCluster = true}
    ttng.fence_mbarrier_init_release_cluster
    ttng.cluster_barrier {relaxed = true}
    ttng.barrier_expect %full, 8192, %true : !each
    // expected-error @below {{missing barrier}}
    ttng.async_tma_copy_global_to_local %shared[%c0, %c0] %buf, %full, %true {multicast} : !map2, !each -> !both
    ttng.wait_barrier %full, %c0 : !each
    ttng.cluster_barrier
    tt.return
  }
}
