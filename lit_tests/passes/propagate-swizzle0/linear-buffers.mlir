// RUN: warploom-opt %s --propagate-swizzle0 | FileCheck %s

// CHECK-DAG: #[[$SW0:.*]] = #ttg.nvmma_shared<{swizzlingByteWidth = 0, transposed = false, elementBitWidth = 16}>
// CHECK-DAG: #[[$SW0_3D:.*]] = #ttg.nvmma_shared<{swizzlingByteWidth = 0, {{.*}} rank = 3}>
#loaded = #ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [2, 16], warpsPerCTA = [4, 1], order = [1, 0]}>
#other = #ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [1, 32], warpsPerCTA = [4, 1], order = [1, 0]}>
#cut = #ttg.blocked<{sizePerThread = [1, 1, 8], threadsPerWarp = [1, 32, 1], warpsPerCTA = [2, 2, 1], order = [2, 1, 0]}>
#rows = #ttg.slice<{dim = 0, parent = #ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [32, 1], warpsPerCTA = [1, 4], order = [1, 0]}>}>
#flat = #ttg.shared_linear<{offset = [[0, 1], [0, 2], [0, 4], [0, 8], [0, 16], [0, 32], [0, 64], [1, 0], [2, 0], [4, 0]]}, alignment = 128>
#scut = #ttg.shared_linear<{offset = [[0, 0, 1], [0, 0, 2], [0, 0, 4], [0, 1, 0], [0, 2, 0], [0, 4, 0], [0, 8, 0], [0, 16, 0], [0, 32, 0], [1, 0, 0]]}, alignment = 128>
#turned = #ttg.shared_linear<{offset = [[1, 0], [2, 0], [4, 0], [8, 0], [16, 0], [32, 0], [64, 0], [0, 1], [0, 2], [0, 4]]}, alignment = 128>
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

  // The tile goes straight to its buffer, which takes the descriptor's spelling. It may have other users.
  // CHECK-LABEL: @direct(
  // CHECK-SAME: !tt.tensordesc<8x128xf16, #[[$SW0]]>
  // CHECK: ttg.local_alloc %tile : (!tile) -> !ttg.memdesc<8x128xf16, #[[$SW0]], #smem>
  // CHECK-NEXT: ttg.memdesc_reshape {{.*}} -> !scut
  tt.func public @direct(%desc: !desc, %out: !desc, %i: i32) {
    %tile = tt.descriptor_load %desc[%i, %i] : !desc -> !tile
    %b = ttg.local_alloc %tile : (!tile) -> !flat
    %cut = ttg.memdesc_reshape %b : !flat -> !scut
    tt.descriptor_store %out[%i, %i], %tile : !desc, !tile
    tt.return
  }

  // A user whose type depends on the spelling gets a view that is spelled as before.
  // CHECK-LABEL: @transposed(
  // CHECK: %[[VIEW:.*]] = ttg.memdesc_reshape %b : {{.*}}#[[$SW0]], #smem> -> !flat
  // CHECK-NEXT: ttg.memdesc_trans %[[VIEW]]
  tt.func public @transposed(%desc: !desc, %i: i32) {
    %tile = tt.descriptor_load %desc[%i, %i] : !desc -> !tile
    %b = ttg.local_alloc %tile : (!tile) -> !flat
    %turned = ttg.memdesc_trans %b {order = array<i32: 1, 0>} : !flat -> !ttg.memdesc<128x8xf16, #turned, #smem>
    tt.return
  }

  // Two loads agree. The conversion would keep Triton from sharing the buffer with TMA.
  // CHECK-LABEL: @two_loads(
  // CHECK-SAME: !tt.tensordesc<8x128xf16, #[[$SW0]]>
  // CHECK-NOT: convert_layout
  // CHECK: ttg.local_alloc %tile :
  // CHECK: ttg.local_store %next, %c
  tt.func public @two_loads(%desc: !desc, %i: i32, %j: i32) {
    %tile = tt.descriptor_load %desc[%i, %i] : !desc -> !tile
    %other = ttg.convert_layout %tile : !tile -> tensor<8x128xf16, #other>
    %b = ttg.local_alloc %other : (tensor<8x128xf16, #other>) -> !flat
    %c = ttg.local_alloc : () -> !mutable
    %next = tt.descriptor_load %desc[%j, %i] : !desc -> !tile
    ttg.local_store %next, %c : !tile -> !mutable
    tt.return
  }

  // No MMA need read the buffer.
  // CHECK-LABEL: @no_mma(
  // CHECK-SAME: !tt.tensordesc<8x128xf16, #[[$SW0]]>
  // CHECK: ttg.local_alloc %tile : {{.*}} -> !ttg.memdesc<8x128xf16, #[[$SW0]], #smem>
  // CHECK-NEXT: %[[VIEW:.*]] = ttg.memdesc_reshape
  // CHECK-NEXT: ttg.local_load %[[VIEW]]
  tt.func public @no_mma(%desc: !desc, %i: i32) {
    %tile = tt.descriptor_load %desc[%i, %i] : !desc -> !tile
    %cut = tt.reshape %tile : !tile -> !cut
    %b = ttg.local_alloc %cut : (!cut) -> !scut
    %back = ttg.local_load %b : !scut -> !cut
    tt.return
  }

  // The block has a dimension that the tile drops.
  // CHECK-LABEL: @rank_reducing(
  // CHECK-SAME: !tt.tensordesc<1x8x128xf16, #[[$SW0_3D]]>
  tt.func public @rank_reducing(%desc: !tt.tensordesc<1x8x128xf16>, %i: i32) {
    %tile = tt.descriptor_load %desc[%i, %i, %i] : !tt.tensordesc<1x8x128xf16> -> !tile
    %b = ttg.local_alloc %tile : (!tile) -> !flat
    tt.return
  }

  // A layout that spells out a swizzle gives the descriptor that swizzle.
  // CHECK-LABEL: @spelled_out(
  // CHECK-SAME: %desc: {{!desc|!tt.tensordesc<8x128xf16, #sw128>}}
  tt.func public @spelled_out(%desc: !tt.tensordesc<8x128xf16>, %i: i32) {
    %tile = tt.descriptor_load %desc[%i, %i] : !tt.tensordesc<8x128xf16> -> !tile
    %b = ttg.local_alloc %tile : (!tile) -> !ttg.memdesc<8x128xf16, #like128, #smem>
    tt.return
  }
}
