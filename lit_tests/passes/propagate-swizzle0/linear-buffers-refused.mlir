// Each load that reaches a `shared_linear` buffer, and is left alone, is told why.
// RUN: warploom-opt %s --propagate-swizzle0 --verify-diagnostics -o %t.after
// RUN: warploom-opt %s -o %t.before
// RUN: diff %t.before %t.after

#loaded = #ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [2, 16], warpsPerCTA = [4, 1], order = [1, 0]}>
#other = #ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [1, 32], warpsPerCTA = [4, 1], order = [1, 0]}>
#cut = #ttg.blocked<{sizePerThread = [1, 1, 8], threadsPerWarp = [1, 32, 1], warpsPerCTA = [2, 2, 1], order = [2, 1, 0]}>
#rows = #ttg.slice<{dim = 0, parent = #ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [32, 1], warpsPerCTA = [1, 4], order = [1, 0]}>}>
#flat = #ttg.shared_linear<{offset = [[0, 1], [0, 2], [0, 4], [0, 8], [0, 16], [0, 32], [0, 64], [1, 0], [2, 0], [4, 0]]}, alignment = 128>
#scut = #ttg.shared_linear<{offset = [[0, 0, 1], [0, 0, 2], [0, 0, 4], [0, 1, 0], [0, 2, 0], [0, 4, 0], [0, 8, 0], [0, 16, 0], [0, 32, 0], [1, 0, 0]]}, alignment = 128>
#like128 = #ttg.shared_linear<{offset = [[0, 1], [0, 2], [0, 4], [0, 8], [0, 16], [0, 32], [1, 8], [2, 16], [4, 32], [0, 64]]}, alignment = 1024>
#columns = #ttg.shared_linear<{offset = [[1, 0], [2, 0], [4, 0], [0, 1], [0, 2], [0, 4], [0, 8], [0, 16], [0, 32], [0, 64]]}, alignment = 128>
#sw0 = #ttg.nvmma_shared<{swizzlingByteWidth = 0, transposed = false, elementBitWidth = 16}>
#sw128 = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
#smem = #ttg.shared_memory
!desc = !tt.tensordesc<8x128xf16, #sw128>
!tile = tensor<8x128xf16, #loaded>
!cut = tensor<2x64x8xf16, #cut>
!flat = !ttg.memdesc<8x128xf16, #flat, #smem>
!mutable = !ttg.memdesc<8x128xf16, #flat, #smem, mutable>
!scut = !ttg.memdesc<2x64x8xf16, #scut, #smem>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90", "ttg.threads-per-warp" = 32 : i32} {

  tt.func public @column_major(%desc: !desc, %i: i32) {
    %tile = tt.descriptor_load %desc[%i, %i] : !desc -> !tile
    // expected-remark @+1 {{TMA cannot write the layout}}
    %b = ttg.local_alloc %tile : (!tile) -> !ttg.memdesc<8x128xf16, #columns, #smem>
    tt.return
  }

  tt.func public @already(%desc: !tt.tensordesc<8x128xf16, #sw0>, %i: i32) {
    %tile = tt.descriptor_load %desc[%i, %i] : !tt.tensordesc<8x128xf16, #sw0> -> !tile
    // expected-remark @+1 {{TMA already writes the tile}}
    %b = ttg.local_alloc %tile : (!tile) -> !flat
    tt.return
  }

  tt.func public @two_layouts(%desc: !tt.tensordesc<8x128xf16>, %i: i32) {
    // expected-note @+1 {{because of this op}}
    %tile = tt.descriptor_load %desc[%i, %i] : !tt.tensordesc<8x128xf16> -> !tile
    // expected-remark @+1 {{another load through the descriptor needs another layout}}
    %b = ttg.local_alloc %tile : (!tile) -> !flat
    // expected-note @+1 {{because of this op}}
    %next = tt.descriptor_load %desc[%i, %i] : !tt.tensordesc<8x128xf16> -> !tile
    // expected-remark @+1 {{another load through the descriptor needs another layout}}
    %c = ttg.local_alloc %next : (!tile) -> !ttg.memdesc<8x128xf16, #like128, #smem>
    tt.return
  }

  tt.func public @also_stored(%desc: !desc, %i: i32) {
    %tile = tt.descriptor_load %desc[%i, %i] : !desc -> !tile
    // expected-remark @+1 {{'tt.descriptor_store' also uses the descriptor}}
    %b = ttg.local_alloc %tile : (!tile) -> !flat
    // expected-note @+1 {{because of this op}}
    tt.descriptor_store %desc[%i, %i], %tile : !desc, !tile
    tt.return
  }

  tt.func public @also_swizzled(%desc: !desc, %i: i32) {
    %tile = tt.descriptor_load %desc[%i, %i] : !desc -> !tile
    // expected-remark @+1 {{also stored in another layout}}
    %b = ttg.local_alloc %tile : (!tile) -> !flat
    // expected-note @+1 {{because of this op}}
    %c = ttg.local_alloc %tile : (!tile) -> !ttg.memdesc<8x128xf16, #sw128, #smem>
    tt.return
  }

  tt.func public @mutable(%desc: !desc, %i: i32) {
    %tile = tt.descriptor_load %desc[%i, %i] : !desc -> !tile
    // expected-remark @+1 {{allocation is mutable}}
    %b = ttg.local_alloc %tile : (!tile) -> !mutable
    tt.return
  }

  tt.func public @stored_later(%desc: !desc, %i: i32) {
    %tile = tt.descriptor_load %desc[%i, %i] : !desc -> !tile
    %cut = tt.reshape %tile : !tile -> !cut
    %b = ttg.local_alloc : () -> !ttg.memdesc<2x64x8xf16, #scut, #smem, mutable>
    // expected-remark @+1 {{its buffer is allocated apart from it}}
    ttg.local_store %cut, %b : !cut -> !ttg.memdesc<2x64x8xf16, #scut, #smem, mutable>
    tt.return
  }

  tt.func public @needed_in_registers(%desc: !desc, %i: i32) {
    %tile = tt.descriptor_load %desc[%i, %i] : !desc -> !tile
    %cut = tt.reshape %tile : !tile -> !cut
    // expected-remark @+1 {{'arith.addf' also needs the tile in registers}}
    %b = ttg.local_alloc %cut : (!cut) -> !scut
    // expected-note @+1 {{because of this op}}
    %twice = arith.addf %cut, %cut : !cut
    tt.return
  }

  tt.func public @carried(%desc: !desc, %i: i32, %first: !flat) {
    %last = scf.for %k = %i to %i step %i iter_args(%before = %first) -> !flat : i32 {
      %tile = tt.descriptor_load %desc[%k, %i] : !desc -> !tile
      // expected-remark @+1 {{refill its slot too early, since it is passed on}}
      %b = ttg.local_alloc %tile : (!tile) -> !flat
      // expected-note @+1 {{because of this op}}
      scf.yield %b : !flat
    }
    tt.return
  }

  tt.func public @chosen(%desc: !desc, %i: i32, %p: i1, %given: !tile) {
    // expected-note @+1 {{because of this op}}
    %tile = tt.descriptor_load %desc[%i, %i] : !desc -> !tile
    %either = arith.select %p, %tile, %given : !tile
    // expected-remark @+1 {{passed on between its load and here}}
    %b = ttg.local_alloc %either : (!tile) -> !flat
    tt.return
  }

  tt.func public @gathered(%desc: !tt.tensordesc<1x128xf16>, %i: i32, %rows: tensor<8xi32, #rows>) {
    // expected-note @+1 {{because of this op}}
    %tile = tt.descriptor_gather %desc[%rows, %i] : (!tt.tensordesc<1x128xf16>, tensor<8xi32, #rows>, i32) -> !tile
    // expected-remark @+1 {{gathered row by row}}
    %b = ttg.local_alloc %tile : (!tile) -> !flat
    tt.return
  }

  // TMA would swizzle the rows of the block, which are not the tile's.
  tt.func public @merged_rows(%desc: !tt.tensordesc<16x64xf16>, %i: i32) {
    %tile = tt.descriptor_load %desc[%i, %i] : !tt.tensordesc<16x64xf16> -> !tile
    // expected-remark @+1 {{TMA cannot write the layout}}
    %b = ttg.local_alloc %tile : (!tile) -> !ttg.memdesc<8x128xf16, #like128, #smem>
    tt.return
  }

  tt.func private @callee(%desc: !desc, %i: i32) {
    %tile = tt.descriptor_load %desc[%i, %i] : !desc -> !tile
    // expected-remark @+1 {{made outside of this function}}
    %b = ttg.local_alloc %tile : (!tile) -> !flat
    tt.return
  }
}
