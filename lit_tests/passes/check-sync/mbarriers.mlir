// RUN: warploom-opt %s --triton-release=3.9 --check-sync='stage=synced' --split-input-file --verify-diagnostics

// The one thread that sets the mbarrier up also arrives, and no barrier is needed between the
// announcement and the copy.
#cols = #ttg.blocked<{sizePerThread = [4, 1], threadsPerWarp = [8, 4], warpsPerCTA = [1, 4], order = [0, 1]}>
#tile = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
#flat = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
!cols = tensor<64x64xf16, #cols>
!tile = !ttg.memdesc<64x64xf16, #tile, #ttg.shared_memory, mutable>
!bar = !ttg.memdesc<1xi64, #flat, #ttg.shared_memory, mutable>
!map = !tt.tensordesc<64x64xf16, #tile>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  tt.func public @correct_loop(%map: !map, %n: i32) {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %true = arith.constant true
    %buf = ttg.local_alloc : () -> !tile
    %full = ttg.local_alloc : () -> !bar
    ttng.init_barrier %full, 1 : !bar
    scf.for %i = %c0 to %n step %c1 : i32 {
      %phase = arith.andi %i, %c1 : i32
      ttng.barrier_expect %full, 8192, %true : !bar
      ttng.async_tma_copy_global_to_local %map[%c0, %c0] %buf, %full, %true : !map, !bar -> !tile
      ttng.wait_barrier %full, %phase : !bar
      %y = ttg.local_load %buf : !tile -> !cols
      ttng.fence_async_shared {bCluster = false}
    }
    ttg.barrier local
    ttng.inval_barrier %full : !bar
    tt.return
  }
}

// -----

// A parity that never changes passes at once from the second iteration on.
#tile = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
#flat = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
!tile = !ttg.memdesc<64x64xf16, #tile, #ttg.shared_memory, mutable>
!bar = !ttg.memdesc<1xi64, #flat, #ttg.shared_memory, mutable>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  tt.func public @stale_parity(%n: i32) {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %buf = ttg.local_alloc : () -> !tile
    %full = ttg.local_alloc : () -> !bar
    ttng.init_barrier %full, 1 : !bar
    scf.for %i = %c0 to %n step %c1 : i32 {
      // expected-note @below {{this completes the phase}}
      ttng.arrive_barrier %full, 1 : !bar
      // expected-error @below {{stale parity}}
      ttng.wait_barrier %full, %c0 : !bar
    }
    tt.return
  }
}

// -----

// Parity 1 passes on a fresh mbarrier. The read comes before the wait that matters.
#cols = #ttg.blocked<{sizePerThread = [4, 1], threadsPerWarp = [8, 4], warpsPerCTA = [1, 4], order = [0, 1]}>
#tile = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
#flat = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
!cols = tensor<64x64xf16, #cols>
!tile = !ttg.memdesc<64x64xf16, #tile, #ttg.shared_memory, mutable>
!bar = !ttg.memdesc<1xi64, #flat, #ttg.shared_memory, mutable>
!map = !tt.tensordesc<64x64xf16, #tile>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  tt.func public @first_parity(%map: !map) {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %true = arith.constant true
    %buf = ttg.local_alloc : () -> !tile
    %full = ttg.local_alloc : () -> !bar
    ttng.init_barrier %full, 1 : !bar
    ttg.barrier local
    ttng.wait_barrier %full, %c1 : !bar
    ttng.barrier_expect %full, 8192, %true : !bar
    // expected-note @below {{writes it here}}
    ttng.async_tma_copy_global_to_local %map[%c0, %c0] %buf, %full, %true : !map, !bar -> !tile
    // expected-error @below {{read before the data has landed}}
    %y = ttg.local_load %buf : !tile -> !cols
    ttng.wait_barrier %full, %c0 : !bar
    tt.return
  }
}

// -----

// More bytes are announced than come.
#tile = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
#flat = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
!tile = !ttg.memdesc<64x64xf16, #tile, #ttg.shared_memory, mutable>
!bar = !ttg.memdesc<1xi64, #flat, #ttg.shared_memory, mutable>
!map = !tt.tensordesc<64x64xf16, #tile>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  tt.func public @too_many_bytes(%map: !map) {
    %c0 = arith.constant 0 : i32
    %true = arith.constant true
    %buf = ttg.local_alloc : () -> !tile
    %full = ttg.local_alloc : () -> !bar
    ttng.init_barrier %full, 1 : !bar
    // expected-note @below {{16384 bytes are announced here}}
    ttng.barrier_expect %full, 16384, %true : !bar
    ttng.async_tma_copy_global_to_local %map[%c0, %c0] %buf, %full, %true : !map, !bar -> !tile
    // expected-error @below {{phase expects 16384 bytes, but its copies bring 8192}}
    ttng.wait_barrier %full, %c0 : !bar
    tt.return
  }
}

// -----

// The phase ends after the first of two copies.
#tile = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
#flat = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
!tile = !ttg.memdesc<64x64xf16, #tile, #ttg.shared_memory, mutable>
!bar = !ttg.memdesc<1xi64, #flat, #ttg.shared_memory, mutable>
!map = !tt.tensordesc<64x64xf16, #tile>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  tt.func public @too_few_bytes(%map: !map) {
    %c0 = arith.constant 0 : i32
    %true = arith.constant true
    %buf = ttg.local_alloc : () -> !tile
    %full = ttg.local_alloc : () -> !bar
    %other = ttg.local_alloc : () -> !tile
    ttng.init_barrier %full, 1 : !bar
    // expected-note @below {{8192 bytes are announced here}}
    ttng.barrier_expect %full, 8192, %true : !bar
    ttng.async_tma_copy_global_to_local %map[%c0, %c0] %buf, %full, %true : !map, !bar -> !tile
    // expected-error @below {{phase expects 8192 bytes, but its copies bring 16384}}
    ttng.async_tma_copy_global_to_local %map[%c0, %c0] %other, %full, %true : !map, !bar -> !tile
    ttng.wait_barrier %full, %c0 : !bar
    tt.return
  }
}

// -----

// When the loop runs zero times, nothing arrives.
#flat = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
!bar = !ttg.memdesc<1xi64, #flat, #ttg.shared_memory, mutable>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  tt.func public @deadlock(%n: i32) {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %full = ttg.local_alloc : () -> !bar
    // expected-note @below {{initialised here}}
    ttng.init_barrier %full, 1 : !bar
    ttg.barrier local
    %any = arith.minsi %n, %c1 : i32
    scf.for %i = %c0 to %any step %c1 : i32 {
      ttng.arrive_barrier %full, 1 : !bar
    }
    // expected-error @below {{deadlock: this wait can never pass; the phase gets 0 of its 1 arrivals}}
    ttng.wait_barrier %full, %c0 : !bar
    tt.return
  }
}

// -----

// Other threads may wait before the first one has initialised the mbarrier.
#flat = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
!bar = !ttg.memdesc<1xi64, #flat, #ttg.shared_memory, mutable>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  tt.func public @init_not_published() {
    %c1 = arith.constant 1 : i32
    %full = ttg.local_alloc : () -> !bar
    // expected-note @below {{initialises it here}}
    ttng.init_barrier %full, 1 : !bar
    // expected-error @below {{missing barrier: 'ttng.wait_barrier' uses an mbarrier}}
    ttng.wait_barrier %full, %c1 : !bar
    tt.return
  }
}

// -----

// There is no init at all.
#flat = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
!bar = !ttg.memdesc<1xi64, #flat, #ttg.shared_memory, mutable>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  tt.func public @no_init() {
    %full = ttg.local_alloc : () -> !bar
    // expected-error @below {{mbarrier used before init}}
    ttng.arrive_barrier %full, 1 : !bar
    tt.return
  }
}

// -----

// The mbarrier has been retired.
#flat = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
!bar = !ttg.memdesc<1xi64, #flat, #ttg.shared_memory, mutable>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  tt.func public @after_inval() {
    %full = ttg.local_alloc : () -> !bar
    ttng.init_barrier %full, 1 : !bar
    // expected-note @below {{invalidated here}}
    ttng.inval_barrier %full : !bar
    // expected-error @below {{mbarrier used after inval}}
    ttng.arrive_barrier %full, 1 : !bar
    tt.return
  }
}

// -----

// The bytes of an mbarrier are reused without an inval.
#rows = #ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
#tile = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
#flat = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
!rows = tensor<64x64xf16, #rows>
!tile = !ttg.memdesc<64x64xf16, #tile, #ttg.shared_memory, mutable>
!bar = !ttg.memdesc<1xi64, #flat, #ttg.shared_memory, mutable>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  tt.func public @no_inval(%x: !rows) {
    %full = ttg.local_alloc {allocation.offset = 0 : i32} : () -> !bar
    // expected-note @below {{initialises it here}}
    ttng.init_barrier %full, 1 : !bar
    ttg.barrier local
    // expected-error @below {{mbarrier not invalidated}}
    %buf = ttg.local_alloc %x {allocation.offset = 0 : i32} : (!rows) -> !tile
    tt.return
  }
}

// -----

// A producer that nothing holds back can get two phases ahead, and the consumer then waits for
// ever.
#flat = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
!bar = !ttg.memdesc<1xi64, #flat, #ttg.shared_memory, mutable>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  tt.func public @no_back_pressure(%n: i32) {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %full = ttg.local_alloc : () -> !bar
    ttng.init_barrier %full, 1 : !bar
    ttg.warp_specialize(%full, %n)
    default {
      scf.for %i = %c0 to %n step %c1 : i32 {
        // expected-note @below {{completes the next phase, in the default partition}}
        ttng.arrive_barrier %full, 1 : !bar
      }
      ttg.warp_yield
    }
    partition0(%same: !bar, %trips: i32) num_warps(1) {
      %zero = arith.constant 0 : i32
      %one = arith.constant 1 : i32
      scf.for %j = %zero to %trips step %one : i32 {
        %phase = arith.andi %j, %one : i32
        // expected-error @below {{wait may never pass}}
        ttng.wait_barrier %same, %phase : !bar
      }
      ttg.warp_return
    } : (!bar, i32) -> ()
    tt.return
  }
}
