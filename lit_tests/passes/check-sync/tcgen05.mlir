// RUN: warploom-opt %s --check-sync --verify-diagnostics

// Which tcgen05 ops of one thread need no wait between them.
#tile = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
#words = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 32}>
#flat = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
#tmem = #ttng.tensor_memory_encoding<blockM = 128, blockN = 64, colStride = 1>
!a = !ttg.memdesc<128x64xf16, #tile, #ttg.shared_memory, mutable>
!b = !ttg.memdesc<64x64xf16, #tile, #ttg.shared_memory, mutable>
!wide = !ttg.memdesc<64x128xf16, #tile, #ttg.shared_memory, mutable>
!a32 = !ttg.memdesc<128x64xf32, #words, #ttg.shared_memory, mutable>
!b32 = !ttg.memdesc<64x64xf32, #words, #ttg.shared_memory, mutable>
!acc = !ttg.memdesc<128x64xf32, #tmem, #ttng.tensor_memory, mutable>
!both = !ttg.memdesc<128x128xf32, #tmem, #ttng.tensor_memory, mutable>
!half = !ttg.memdesc<128x64xf32, #tmem, #ttng.tensor_memory, mutable, 128x128>
!bar = !ttg.memdesc<1xi64, #flat, #ttg.shared_memory, mutable>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:100"} {
  // MMAs of one shape on one accumulator, after a copy into it.
  tt.func public @pipelined(%a: !a, %b: !b, %a32: !a32, %acc: !acc) {
    %c0 = arith.constant 0 : i32
    %true = arith.constant true
    %done = ttg.local_alloc : () -> !bar
    ttng.init_barrier %done, 1 : !bar
    ttng.tmem_copy %a32, %acc : !a32, !acc
    ttng.tc_gen5_mma %a, %b, %acc, %true, %true : !a, !b, !acc
    ttng.tc_gen5_mma %a, %b, %acc, %true, %true : !a, !b, !acc
    ttng.tc_gen5_commit %done : !bar
    ttng.wait_barrier %done, %c0 : !bar
    tt.return
  }

  // An MMA reads its operand before a later MMA overwrites it.
  tt.func public @operand_first(%a: !a, %b: !b, %b32: !b32, %acc: !acc, %other: !acc) {
    %c0 = arith.constant 0 : i32
    %true = arith.constant true
    %done = ttg.local_alloc : () -> !bar
    ttng.init_barrier %done, 1 : !bar
    ttng.tc_gen5_mma %acc, %b32, %other, %true, %true : !acc, !b32, !acc
    ttng.tc_gen5_mma %a, %b, %acc, %true, %true : !a, !b, !acc
    ttng.tc_gen5_commit %done : !bar
    ttng.wait_barrier %done, %c0 : !bar
    tt.return
  }

  // Copies to one place are kept in order by the MMA that reads it between them.
  tt.func public @copies_around_an_mma(%a32: !a32, %b32: !b32, %acc: !acc, %other: !acc) {
    %c0 = arith.constant 0 : i32
    %true = arith.constant true
    %done = ttg.local_alloc : () -> !bar
    ttng.init_barrier %done, 1 : !bar
    ttng.tmem_copy %a32, %acc : !a32, !acc
    ttng.tc_gen5_mma %acc, %b32, %other, %true, %true : !acc, !b32, !acc
    ttng.tmem_copy %a32, %acc : !a32, !acc
    ttng.tc_gen5_commit %done : !bar
    ttng.wait_barrier %done, %c0 : !bar
    tt.return
  }

  // A wide MMA is a row of instructions, of which the narrow one repeats the second.
  tt.func public @same_instructions(%a: !a, %b: !b, %wide: !wide, %both: !both) {
    %c0 = arith.constant 0 : i32
    %true = arith.constant true
    %done = ttg.local_alloc : () -> !bar
    ttng.init_barrier %done, 1 : !bar
    %half = ttng.tmem_subslice %both {offset = 64 : i32} : !both -> !half
    ttng.tc_gen5_mma %a, %wide, %both, %true, %true : !a, !wide, !both
    ttng.tc_gen5_mma %a, %b, %half, %true, %true : !a, !b, !half
    ttng.tc_gen5_commit %done : !bar
    ttng.wait_barrier %done, %c0 : !bar
    tt.return
  }

  // An instruction on f16 has a K of 16, and one on tf32 a K of 8.
  tt.func public @two_kinds(%a: !a, %b: !b, %a32: !a32, %b32: !b32, %acc: !acc) {
    %c0 = arith.constant 0 : i32
    %true = arith.constant true
    %done = ttg.local_alloc : () -> !bar
    ttng.init_barrier %done, 1 : !bar
    // expected-note @below {{writes it here}}
    ttng.tc_gen5_mma %a, %b, %acc, %true, %true : !a, !b, !acc
    // expected-error @below {{overwritten while in use}}
    // expected-note @below {{only MMAs of one shape on one accumulator}}
    ttng.tc_gen5_mma %a32, %b32, %acc, %true, %true : !a32, !b32, !acc
    ttng.tc_gen5_commit %done : !bar
    ttng.wait_barrier %done, %c0 : !bar
    tt.return
  }

  // The result of one MMA is no operand for the next.
  tt.func public @result_as_operand(%a: !a, %b: !b, %b32: !b32, %acc: !acc, %other: !acc) {
    %c0 = arith.constant 0 : i32
    %true = arith.constant true
    %done = ttg.local_alloc : () -> !bar
    ttng.init_barrier %done, 1 : !bar
    // expected-note @below {{writes it here}}
    ttng.tc_gen5_mma %a, %b, %acc, %true, %true : !a, !b, !acc
    // expected-error @below {{read before the data has landed}}
    // expected-note @below {{only MMAs of one shape on one accumulator}}
    ttng.tc_gen5_mma %acc, %b32, %other, %true, %true : !acc, !b32, !acc
    ttng.tc_gen5_commit %done : !bar
    ttng.wait_barrier %done, %c0 : !bar
    tt.return
  }

  // Nor does a copy wait for an MMA that writes the same place,
  tt.func public @copy_over_a_result(%a: !a, %b: !b, %a32: !a32, %acc: !acc) {
    %c0 = arith.constant 0 : i32
    %true = arith.constant true
    %done = ttg.local_alloc : () -> !bar
    ttng.init_barrier %done, 1 : !bar
    // expected-note @below {{writes it here}}
    ttng.tc_gen5_mma %a, %b, %acc, %true, %true : !a, !b, !acc
    // expected-error @below {{overwritten while in use}}
    // expected-note @below {{only MMAs of one shape on one accumulator}}
    ttng.tmem_copy %a32, %acc : !a32, !acc
    ttng.tc_gen5_commit %done : !bar
    ttng.wait_barrier %done, %c0 : !bar
    tt.return
  }

  // or for another copy.
  tt.func public @two_copies(%a32: !a32, %acc: !acc) {
    %c0 = arith.constant 0 : i32
    %true = arith.constant true
    %done = ttg.local_alloc : () -> !bar
    ttng.init_barrier %done, 1 : !bar
    // expected-note @below {{writes it here}}
    ttng.tmem_copy %a32, %acc : !a32, !acc
    // expected-error @below {{overwritten while in use}}
    // expected-note @below {{only MMAs of one shape on one accumulator}}
    ttng.tmem_copy %a32, %acc : !a32, !acc
    ttng.tc_gen5_commit %done : !bar
    ttng.wait_barrier %done, %c0 : !bar
    tt.return
  }
}
