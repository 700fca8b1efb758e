// RUN: warploom-opt %s --check-sync='stage=synced assume="n >= 1; wrong: n < 0"' --verify-diagnostics
// RUN: not warploom-opt %s --check-sync='stage=synced assume="m >= 1"' 2>&1 | FileCheck %s --check-prefix=MISFIT
// RUN: not warploom-opt %s --check-sync='assume="n = 1"' 2>&1 | FileCheck %s --check-prefix=MALFORMED

// MISFIT: error: the fact 'm >= 1' fits no kernel: none has an integer argument 'm'
// MALFORMED: cannot read the fact 'n = 1': write == for =

#rows = #ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
#cols = #ttg.blocked<{sizePerThread = [4, 1], threadsPerWarp = [8, 4], warpsPerCTA = [1, 4], order = [0, 1]}>
#tile = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
!rows = tensor<64x64xf16, #rows>
!cols = tensor<64x64xf16, #cols>
!tile = !ttg.memdesc<64x64xf16, #tile, #ttg.shared_memory, mutable>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  // The loop is said to run, so its barrier orders the first load. Nothing orders the second.
  // expected-remark @below {{checked 'runs'}}
  tt.func public @runs(%x: !rows, %n: i32) {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %buf = ttg.local_alloc : () -> !tile
    ttg.local_store %x, %buf : !rows -> !tile
    scf.for %i = %c0 to %n step %c1 : i32 {
      ttg.barrier local
    }
    %y = ttg.local_load %buf : !tile -> !cols
    ttg.barrier local
    // expected-note @below {{writes it here}}
    ttg.local_store %x, %buf : !rows -> !tile
    // expected-error @below {{missing barrier}}
    %z = ttg.local_load %buf : !tile -> !cols
    tt.return
  }

  // expected-error @below {{satisfy 'n >= 1' together with 'wrong: n < 0'}}
  // expected-remark @below {{checked 'wrong'}}
  tt.func public @wrong(%n: i32) {
    tt.return
  }

  // A comment silences the report at its own op, and is counted.
  // expected-remark @below {{1 known report on 'known' silenced}}
  // expected-remark @below {{checked 'known'}}
  tt.func public @known(%x: !rows) {
    %buf = ttg.local_alloc : () -> !tile
    // expected-note @below {{writes it here}}
    ttg.local_store %x, %buf : !rows -> !tile
    // expected-remark @below {{silenced by a comment: missing barrier}}
    %y = ttg.local_load %buf : !tile -> !cols // warploom: ignore[missing-barrier]
    // expected-error @below {{missing barrier}}
    %z = ttg.local_load %buf : !tile -> !cols
    tt.return
  }
}
