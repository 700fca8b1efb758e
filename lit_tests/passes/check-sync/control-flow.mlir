// RUN: warploom-opt %s --check-sync='stage=synced' --split-input-file --verify-diagnostics --allow-unregistered-dialect

// A loop that runs zero times skips its barrier.
#rows = #ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
#cols = #ttg.blocked<{sizePerThread = [4, 1], threadsPerWarp = [8, 4], warpsPerCTA = [1, 4], order = [0, 1]}>
#tile = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
!rows = tensor<64x64xf16, #rows>
!cols = tensor<64x64xf16, #cols>
!tile = !ttg.memdesc<64x64xf16, #tile, #ttg.shared_memory, mutable>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  tt.func public @zero_trips(%x: !rows, %n: i32) {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %buf = ttg.local_alloc : () -> !tile
    // expected-note @below {{writes it here}}
    ttg.local_store %x, %buf : !rows -> !tile
    scf.for %i = %c0 to %n step %c1 : i32 {
      ttg.barrier local
    }
    // expected-error @below {{missing barrier}}
    %y = ttg.local_load %buf : !tile -> !cols
    tt.return
  }
}

// -----

// Unless the kernel may assume that it runs.
#rows = #ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
#cols = #ttg.blocked<{sizePerThread = [4, 1], threadsPerWarp = [8, 4], warpsPerCTA = [1, 4], order = [0, 1]}>
#tile = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
!rows = tensor<64x64xf16, #rows>
!cols = tensor<64x64xf16, #cols>
!tile = !ttg.memdesc<64x64xf16, #tile, #ttg.shared_memory, mutable>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  tt.func public @assumed_to_run(%x: !rows, %n: i32) {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %buf = ttg.local_alloc : () -> !tile
    %runs = arith.cmpi sgt, %n, %c0 : i32
    llvm.intr.assume %runs : i1
    ttg.local_store %x, %buf : !rows -> !tile
    scf.for %i = %c0 to %n step %c1 : i32 {
      ttg.barrier local
    }
    %y = ttg.local_load %buf : !tile -> !cols
    tt.return
  }
}

// -----

// Two tests of one argument agree, so the store never comes without the barrier.
#rows = #ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
#cols = #ttg.blocked<{sizePerThread = [4, 1], threadsPerWarp = [8, 4], warpsPerCTA = [1, 4], order = [0, 1]}>
#tile = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
!rows = tensor<64x64xf16, #rows>
!cols = tensor<64x64xf16, #cols>
!tile = !ttg.memdesc<64x64xf16, #tile, #ttg.shared_memory, mutable>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  tt.func public @correlated(%x: !rows, %n: i32) {
    %c0 = arith.constant 0 : i32
    %c64 = arith.constant 64 : i32
    %buf = ttg.local_alloc : () -> !tile
    %big = arith.cmpi sgt, %n, %c64 : i32
    %positive = arith.cmpi sgt, %n, %c0 : i32
    scf.if %big {
      ttg.local_store %x, %buf : !rows -> !tile
    }
    scf.if %positive {
      ttg.barrier local
    }
    %y = ttg.local_load %buf : !tile -> !cols
    tt.return
  }
}

// -----

// The race takes one side of each of three unrelated branches.
#rows = #ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
#cols = #ttg.blocked<{sizePerThread = [4, 1], threadsPerWarp = [8, 4], warpsPerCTA = [1, 4], order = [0, 1]}>
#tile = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
!rows = tensor<64x64xf16, #rows>
!cols = tensor<64x64xf16, #cols>
!tile = !ttg.memdesc<64x64xf16, #tile, #ttg.shared_memory, mutable>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  tt.func public @three_branches(%x: !rows, %n: i32, %p: i1, %q: i1) {
    %c64 = arith.constant 64 : i32
    %buf = ttg.local_alloc : () -> !tile
    %rare = arith.cmpi eq, %n, %c64 : i32
    scf.if %p {
      // expected-note @below {{writes it here}}
      ttg.local_store %x, %buf : !rows -> !tile
    }
    scf.if %q {
    } else {
      ttg.barrier local
    }
    scf.if %rare {
      // expected-error @below {{missing barrier}}
      %y = ttg.local_load %buf : !tile -> !cols
    }
    tt.return
  }
}

// -----

// The race needs a second tile, in a loop whose trip count is a product.
#rows = #ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
#cols = #ttg.blocked<{sizePerThread = [4, 1], threadsPerWarp = [8, 4], warpsPerCTA = [1, 4], order = [0, 1]}>
#tile = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
!rows = tensor<64x64xf16, #rows>
!cols = tensor<64x64xf16, #cols>
!tile = !ttg.memdesc<64x64xf16, #tile, #ttg.shared_memory, mutable>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  tt.func public @second_tile(%x: !rows, %n: i32, %m: i32) {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %c64 = arith.constant 64 : i32
    %buf = ttg.local_alloc : () -> !tile
    %steps = arith.divsi %n, %c64 : i32
    %tiles = arith.divsi %m, %c64 : i32
    %trips = arith.muli %steps, %tiles : i32
    scf.for %i = %c0 to %trips step %c1 : i32 {
      %step = arith.remsi %i, %steps : i32
      %first = arith.cmpi eq, %step, %c0 : i32
      scf.if %first {
        // expected-error @below {{missing barrier}}
        ttg.local_store %x, %buf : !rows -> !tile
        ttg.barrier local
      }
      // expected-note @below {{reads it here}}
      %y = ttg.local_load %buf : !tile -> !cols
    }
    tt.return
  }
}

// -----

// The back edge of a `cf` loop, whose end depends on loaded data.
#rows = #ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
#cols = #ttg.blocked<{sizePerThread = [4, 1], threadsPerWarp = [8, 4], warpsPerCTA = [1, 4], order = [0, 1]}>
#tile = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
!rows = tensor<64x64xf16, #rows>
!cols = tensor<64x64xf16, #cols>
!tile = !ttg.memdesc<64x64xf16, #tile, #ttg.shared_memory, mutable>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  tt.func public @back_edge(%x: !rows, %base: !tt.ptr<i32>) {
    %c7 = arith.constant 7 : i32
    %buf = ttg.local_alloc : () -> !tile
    cf.br ^again
    ^again:
    // expected-error @below {{missing barrier}}
    ttg.local_store %x, %buf : !rows -> !tile
    ttg.barrier local
    // expected-note @below {{reads it here (iteration 0}}
    %y = ttg.local_load %buf : !tile -> !cols
    %flag = tt.load %base : !tt.ptr<i32>
    %more = arith.cmpi eq, %flag, %c7 : i32
    cf.cond_br %more, ^again, ^done
    ^done:
    tt.return
  }
}

// -----

// A callee's buffer lies at the offset of the call, on top of the caller's.
#rows = #ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
#cols = #ttg.blocked<{sizePerThread = [4, 1], threadsPerWarp = [8, 4], warpsPerCTA = [1, 4], order = [0, 1]}>
#tile = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
!rows = tensor<64x64xf16, #rows>
!cols = tensor<64x64xf16, #cols>
!tile = !ttg.memdesc<64x64xf16, #tile, #ttg.shared_memory, mutable>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  tt.func private @spill(%x: !rows) {
    // expected-error @below {{missing barrier}}
    %own = ttg.local_alloc %x {allocation.offset = 0 : i32} : (!rows) -> !tile
    tt.return
  }
  tt.func public @call(%x: !rows) {
    %buf = ttg.local_alloc {allocation.offset = 8192 : i32} : () -> !tile
    // expected-note @below {{reads it here}}
    %y = ttg.local_load %buf : !tile -> !cols
    tt.call @spill(%x) {allocation.offset = 0 : i32} : (!rows) -> ()
    tt.call @spill(%x) {allocation.offset = 8192 : i32} : (!rows) -> ()
    tt.return
  }
}

// -----

// An op with no declared effects may be the barrier, so the race is only possible.
#rows = #ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
#cols = #ttg.blocked<{sizePerThread = [4, 1], threadsPerWarp = [8, 4], warpsPerCTA = [1, 4], order = [0, 1]}>
#tile = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
!rows = tensor<64x64xf16, #rows>
!cols = tensor<64x64xf16, #cols>
!tile = !ttg.memdesc<64x64xf16, #tile, #ttg.shared_memory, mutable>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  tt.func public @unknown_op(%x: !rows) {
    %buf = ttg.local_alloc : () -> !tile
    // expected-note @below {{writes it here}}
    ttg.local_store %x, %buf : !rows -> !tile
    // expected-warning @below {{the effects of 'other.op' are not declared}}
    // expected-note @below {{cannot tell whether this op supplies what is missing}}
    "other.op"() : () -> ()
    // expected-warning @below {{possible missing barrier}}
    %y = ttg.local_load %buf : !tile -> !cols
    tt.return
  }
}

// -----

// A branch on a function that the checker cannot compute is tried both ways, with a caveat.
#rows = #ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
#cols = #ttg.blocked<{sizePerThread = [4, 1], threadsPerWarp = [8, 4], warpsPerCTA = [1, 4], order = [0, 1]}>
#tile = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
!rows = tensor<64x64xf16, #rows>
!cols = tensor<64x64xf16, #cols>
!tile = !ttg.memdesc<64x64xf16, #tile, #ttg.shared_memory, mutable>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  tt.func public @unknown_function(%x: !rows, %n: i32) {
    %c7 = arith.constant 7 : i32
    %buf = ttg.local_alloc : () -> !tile
    %high = tt.mulhiui %n, %n : i32
    %taken = arith.cmpi eq, %high, %c7 : i32
    // expected-note @below {{writes it here}}
    ttg.local_store %x, %buf : !rows -> !tile
    // expected-note @below {{cannot tell whether this op ever gets the value assumed here}}
    scf.if %taken {
      // expected-warning @below {{possible missing barrier}}
      %y = ttg.local_load %buf : !tile -> !cols
    }
    tt.return
  }
}

// -----

// A run that branches on poison proves nothing, and here no other enters the loop.
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  tt.func public @poison(%n: i32) {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %unset = ub.poison : i1
    // expected-warning @below {{every run of this breaks an assumption, divides by zero or uses poison}}
    scf.for %i = %c0 to %n step %c1 : i32 {
      scf.if %unset {
        ttg.barrier local
      }
    }
    tt.return
  }
}

// -----

// A loop too long to run to its end, and with no pattern to skip by, is not passed over in silence.
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  tt.func public @budget() {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %many = arith.constant 1000000000 : i32
    // expected-warning @below {{the budget for one run was spent here}}
    scf.for %i = %c0 to %many step %c1 : i32 {
      %square = arith.muli %i, %i : i32
      %is_first = arith.cmpi eq, %square, %c0 : i32
      scf.if %is_first {
        ttg.barrier local
      }
    }
    tt.return
  }
}

// -----

// Arithmetic shows that no inputs take these branches, as after peeling and unrolling.
#rows = #ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
#cols = #ttg.blocked<{sizePerThread = [4, 1], threadsPerWarp = [8, 4], warpsPerCTA = [1, 4], order = [0, 1]}>
#tile = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
!rows = tensor<64x64xf16, #rows>
!cols = tensor<64x64xf16, #cols>
!tile = !ttg.memdesc<64x64xf16, #tile, #ttg.shared_memory, mutable>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  tt.func public @dead_branches(%x: !rows, %n: i32) {
    %c2 = arith.constant 2 : i32
    %c64 = arith.constant 64 : i32
    %c128 = arith.constant 128 : i32
    %buf = ttg.local_alloc : () -> !tile
    ttg.local_store %x, %buf : !rows -> !tile
    %id = tt.get_program_id x : i32
    %start = arith.muli %id, %c128 : i32
    %end = arith.addi %start, %c64 : i32
    %is_empty = arith.cmpi sge, %start, %end : i32
    scf.if %is_empty {
      %y = ttg.local_load %buf : !tile -> !cols
    }
    %odd = arith.remui %n, %c2 : i32
    %even = arith.subi %n, %odd : i32
    %ahead = arith.addi %even, %c2 : i32
    %has_more = arith.cmpi slt, %ahead, %n : i32
    scf.if %has_more {
      %y = ttg.local_load %buf : !tile -> !cols
    }
    tt.return
  }
}
