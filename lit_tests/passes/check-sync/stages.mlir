// RUN: warploom-opt %s --triton-release=3.9 --check-sync --split-input-file --verify-diagnostics

// As Triton keeps it in its cache: barriers and fences within a partition are still to come.
#rows = #ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
#cols = #ttg.blocked<{sizePerThread = [4, 1], threadsPerWarp = [8, 4], warpsPerCTA = [1, 4], order = [0, 1]}>
#tile = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
!rows = tensor<64x64xf16, #rows>
!cols = tensor<64x64xf16, #cols>
!tile = !ttg.memdesc<64x64xf16, #tile, #ttg.shared_memory, mutable>
!map = !tt.tensordesc<64x64xf16, #tile>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  tt.func public @from_the_cache(%x: !rows, %map: !map) attributes {noinline = false} {
    %c0 = arith.constant 0 : i32
    %buf = ttg.local_alloc : () -> !tile
    ttg.barrier local
    ttg.local_store %x, %buf : !rows -> !tile
    %y = ttg.local_load %buf : !tile -> !cols
    ttng.async_tma_copy_local_to_global %map[%c0, %c0] %buf : !map, !tile
    ttng.async_tma_store_wait {pendings = 0 : i32}
    tt.return
  }
}

// -----

// Triton never adds a wait.
#rows = #ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
#tile = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
!rows = tensor<64x64xf16, #rows>
!tile = !ttg.memdesc<64x64xf16, #tile, #ttg.shared_memory, mutable>
!map = !tt.tensordesc<64x64xf16, #tile>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  tt.func public @no_wait(%x: !rows, %map: !map) {
    %c0 = arith.constant 0 : i32
    %buf = ttg.local_alloc : () -> !tile
    // expected-note @below {{reads it here}}
    ttng.async_tma_copy_local_to_global %map[%c0, %c0] %buf : !map, !tile
    // expected-error @below {{overwritten while in use}}
    ttg.local_store %x, %buf : !rows -> !tile
    ttng.async_tma_store_wait {pendings = 0 : i32}
    tt.return
  }
}

// -----

// Nor a fence between partitions.
#rows = #ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
#tile = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
#flat = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
!rows = tensor<64x64xf16, #rows>
!tile = !ttg.memdesc<64x64xf16, #tile, #ttg.shared_memory, mutable>
!bar = !ttg.memdesc<1xi64, #flat, #ttg.shared_memory, mutable>
!map = !tt.tensordesc<64x64xf16, #tile>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  tt.func public @between_partitions(%x: !rows, %map: !map) {
    %buf = ttg.local_alloc : () -> !tile
    %ready = ttg.local_alloc : () -> !bar
    ttng.init_barrier %ready, 1 : !bar
    ttg.warp_specialize(%buf, %ready, %map)
    default {
      // expected-note @below {{in the default partition}}
      ttg.local_store %x, %buf : !rows -> !tile
      ttng.arrive_barrier %ready, 1 : !bar
      ttg.warp_yield
    }
    partition0(%tile: !tile, %signal: !bar, %out: !map) num_warps(1) {
      %zero = arith.constant 0 : i32
      ttng.wait_barrier %signal, %zero : !bar
      // expected-error @below {{missing proxy fence}}
      ttng.async_tma_copy_local_to_global %out[%zero, %zero] %tile : !map, !tile
      ttng.async_tma_store_wait {pendings = 0 : i32}
      ttg.warp_return
    } : (!tile, !bar, !map) -> ()
    tt.return
  }
}

// -----

// Once memory is allocated, every barrier must be there.
#rows = #ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
#cols = #ttg.blocked<{sizePerThread = [4, 1], threadsPerWarp = [8, 4], warpsPerCTA = [1, 4], order = [0, 1]}>
#tile = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
!rows = tensor<64x64xf16, #rows>
!cols = tensor<64x64xf16, #cols>
!tile = !ttg.memdesc<64x64xf16, #tile, #ttg.shared_memory, mutable>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  tt.func public @allocated(%x: !rows) {
    %buf = ttg.local_alloc {allocation.offset = 0 : i32} : () -> !tile
    // expected-note @below {{writes it here}}
    ttg.local_store %x, %buf : !rows -> !tile
    // expected-error @below {{missing barrier}}
    %y = ttg.local_load %buf : !tile -> !cols
    tt.return
  }
}

// -----

// A barrier of the author's own does not stop Triton from adding the others.
#rows = #ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
#cols = #ttg.blocked<{sizePerThread = [4, 1], threadsPerWarp = [8, 4], warpsPerCTA = [1, 4], order = [0, 1]}>
#tile = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
!rows = tensor<64x64xf16, #rows>
!cols = tensor<64x64xf16, #cols>
!tile = !ttg.memdesc<64x64xf16, #tile, #ttg.shared_memory, mutable>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  tt.func public @handwritten(%x: !rows) {
    %buf = ttg.local_alloc : () -> !tile
    ttg.barrier local
    ttg.local_store %x, %buf : !rows -> !tile
    %y = ttg.local_load %buf : !tile -> !cols
    tt.return
  }
}
