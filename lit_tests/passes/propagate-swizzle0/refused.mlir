// RUN: warploom-opt %s --propagate-swizzle0 --verify-diagnostics -o %t.after
// RUN: warploom-opt %s -o %t.before
// RUN: diff %t.before %t.after

#loaded = #ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [2, 16], warpsPerCTA = [4, 1], order = [1, 0]}>
#cut = #ttg.blocked<{sizePerThread = [1, 1, 8], threadsPerWarp = [1, 32, 1], warpsPerCTA = [2, 2, 1], order = [2, 1, 0]}>
#turned = #ttg.blocked<{sizePerThread = [1, 8, 1], threadsPerWarp = [1, 1, 32], warpsPerCTA = [2, 1, 2], order = [1, 2, 0]}>
#matrix = #ttg.linear<{register = [[1, 0], [2, 0], [4, 0]], lane = [[0, 1], [0, 2], [0, 4], [0, 8], [0, 16]], warp = [[0, 32], [8, 0]], block = []}>
#mma = #ttg.nvidia_mma<{versionMajor = 3, versionMinor = 0, warpsPerCTA = [4, 1], instrShape = [16, 64, 16]}>
#sw32 = #ttg.nvmma_shared<{swizzlingByteWidth = 32, transposed = false, elementBitWidth = 16}>
#sw128 = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
#plain = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
#smem = #ttg.shared_memory
!desc = !tt.tensordesc<8x128xf16, #sw128>
!slot = !ttg.memdesc<8x128xf16, #sw128, #smem, mutable>
!bar = !ttg.memdesc<1xi64, #plain, #smem, mutable>
!a = !ttg.memdesc<64x16xf16, #sw32, #smem>
!b = !ttg.memdesc<16x64xf16, #sw128, #smem>
!acc = tensor<64x64xf32, #mma>
!loaded = tensor<8x128xf16, #loaded>
!cut = tensor<2x64x8xf16, #cut>
!turned = tensor<2x8x64xf16, #turned>
!matrix = tensor<16x64xf16, #matrix>
#rows = #ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
#grid = #ttg.shared_linear<{offset = [[1, 0], [2, 0], [4, 0], [0, 1], [0, 2], [0, 4], [0, 8], [0, 16], [0, 32], [8, 0]]}, alignment = 128>
!grid = !ttg.memdesc<16x64xf16, #grid, #smem>
#odd = #ttg.shared_linear<{offset = [[1, 0], [2, 0], [4, 0], [0, 1], [0, 2], [0, 4], [8, 0], [0, 8], [0, 16], [0, 32]]}, alignment = 128>
!odd = !ttg.memdesc<16x64xf16, #odd, #smem>
!rows = tensor<16x64xf16, #rows>
!staging = !ttg.memdesc<16x64xf16, #sw128, #smem, mutable>

module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90", "ttg.threads-per-warp" = 32 : i32} {

  // The rows of this tile are 128 bytes long: it is no grid of core matrices.
  tt.func public @wrong_permutation(%desc: !desc, %bar: !bar, %a: !a, %c: !acc, %i: i32, %p: i1) {
    %slot = ttg.local_alloc : () -> !slot
    ttng.async_tma_copy_global_to_local %desc[%i, %i] %slot, %bar, %p : !desc, !bar -> !slot
    ttng.wait_barrier %bar, %i : !bar
    // expected-remark @+1 {{it is not made of core matrices}}
    %tile = ttg.local_load %slot : !slot -> !loaded
    %rows = tt.reshape %tile : !loaded -> !rows
    %b = ttg.local_alloc %rows : (!rows) -> !b
    %d = ttng.warp_group_dot %a, %b, %c : !a * !b -> !acc
    tt.return
  }

  tt.func public @in_some_threads(%desc: !desc, %bar: !bar, %a: !a, %c: !acc, %i: i32, %p: i1) {
    %slot = ttg.local_alloc : () -> !slot
    ttng.async_tma_copy_global_to_local %desc[%i, %i] %slot, %bar, %p : !desc, !bar -> !slot
    ttng.wait_barrier %bar, %i : !bar
    %thread = tt.elementwise_inline_asm "mov.u32 $0, %tid.x;" {constraints = "=r", packed_element = 1 : i32, pure = true} -> i32
    %some = arith.cmpi slt, %thread, %i : i32
    scf.if %some {
      // expected-remark @+1 {{it needs a barrier, which only some threads may come by}}
      %tile = ttg.local_load %slot : !slot -> !loaded
      %cut = tt.reshape %tile : !loaded -> !cut
      %turned = tt.trans %cut {order = array<i32: 0, 2, 1>} : !cut -> !turned
      %matrix = tt.reshape %turned : !turned -> !matrix
      %b = ttg.local_alloc %matrix : (!matrix) -> !b
      // expected-note @+1 {{because of this op}}
      %d = ttng.warp_group_dot %a, %b, %c : !a * !b -> !acc
    }
    tt.return
  }

  tt.func public @refilled_by_some_threads(%desc: !desc, %bar: !bar, %a: !a, %c: !acc, %i: i32, %p: i1) {
    %slot = ttg.local_alloc : () -> !slot
    ttng.async_tma_copy_global_to_local %desc[%i, %i] %slot, %bar, %p : !desc, !bar -> !slot
    ttng.wait_barrier %bar, %i : !bar
    // expected-remark @+1 {{it needs a barrier, which only some threads may come by}}
    %tile = ttg.local_load %slot : !slot -> !loaded
    %cut = tt.reshape %tile : !loaded -> !cut
    %turned = tt.trans %cut {order = array<i32: 0, 2, 1>} : !cut -> !turned
    %matrix = tt.reshape %turned : !turned -> !matrix
    %b = ttg.local_alloc %matrix : (!matrix) -> !b
    %d = ttng.warp_group_dot %a, %b, %c : !a * !b -> !acc
    %thread = tt.elementwise_inline_asm "mov.u32 $0, %tid.x;" {constraints = "=r", packed_element = 1 : i32, pure = true} -> i32
    %some = arith.cmpi slt, %thread, %i : i32
    scf.if %some {
      // expected-note @+1 {{because of this op}}
      ttng.async_tma_copy_global_to_local %desc[%i, %i] %slot, %bar, %p : !desc, !bar -> !slot
    }
    tt.return
  }

  // The tile is wanted in registers anyway.
  tt.func public @tile_has_another_user(%desc: !desc, %bar: !bar, %a: !a, %c: !acc, %i: i32, %p: i1) {
    %slot = ttg.local_alloc : () -> !slot
    ttng.async_tma_copy_global_to_local %desc[%i, %i] %slot, %bar, %p : !desc, !bar -> !slot
    ttng.wait_barrier %bar, %i : !bar
    // expected-remark @+1 {{'arith.addf' also needs the tile in registers}}
    %tile = ttg.local_load %slot : !slot -> !loaded
    // expected-note @+1 {{because of this op}}
    %twice = arith.addf %tile, %tile : !loaded
    %cut = tt.reshape %tile : !loaded -> !cut
    %turned = tt.trans %cut {order = array<i32: 0, 2, 1>} : !cut -> !turned
    %matrix = tt.reshape %turned : !turned -> !matrix
    %b = ttg.local_alloc %matrix : (!matrix) -> !b
    %d = ttng.warp_group_dot %a, %b, %c : !a * !b -> !acc
    tt.return
  }

  // A TMA store through the same descriptor reads a swizzled buffer.
  tt.func public @descriptor_has_another_user(%desc: !desc, %bar: !bar, %a: !a, %c: !acc, %i: i32, %p: i1, %other: !slot) {
    %slot = ttg.local_alloc : () -> !slot
    ttng.async_tma_copy_global_to_local %desc[%i, %i] %slot, %bar, %p : !desc, !bar -> !slot
    ttng.wait_barrier %bar, %i : !bar
    // expected-remark @+1 {{also uses the descriptor, in its old layout}}
    %tile = ttg.local_load %slot : !slot -> !loaded
    %cut = tt.reshape %tile : !loaded -> !cut
    %turned = tt.trans %cut {order = array<i32: 0, 2, 1>} : !cut -> !turned
    %matrix = tt.reshape %turned : !turned -> !matrix
    %b = ttg.local_alloc %matrix : (!matrix) -> !b
    %d = ttng.warp_group_dot %a, %b, %c : !a * !b -> !acc
    // expected-note @+1 {{because of this op}}
    ttng.async_tma_copy_local_to_global %desc[%i, %i] %other : !desc, !slot
    tt.return
  }

  // Something other than TMA writes the buffer.
  tt.func public @buffer_has_another_writer(%desc: !desc, %bar: !bar, %a: !a, %c: !acc, %i: i32, %p: i1, %other: !loaded) {
    %slot = ttg.local_alloc : () -> !slot
    ttng.async_tma_copy_global_to_local %desc[%i, %i] %slot, %bar, %p : !desc, !bar -> !slot
    ttng.wait_barrier %bar, %i : !bar
    // expected-note @+1 {{because of this op}}
    ttg.local_store %other, %slot : !loaded -> !slot
    // expected-remark @+1 {{'ttg.local_store' also uses the tile's buffer}}
    %tile = ttg.local_load %slot : !slot -> !loaded
    %cut = tt.reshape %tile : !loaded -> !cut
    %turned = tt.trans %cut {order = array<i32: 0, 2, 1>} : !cut -> !turned
    %matrix = tt.reshape %turned : !turned -> !matrix
    %b = ttg.local_alloc %matrix : (!matrix) -> !b
    %d = ttng.warp_group_dot %a, %b, %c : !a * !b -> !acc
    tt.return
  }

  // A mutable allocation is there to be written.
  tt.func public @mutable_allocation(%desc: !desc, %bar: !bar, %a: !a, %c: !acc, %i: i32, %p: i1) {
    %slot = ttg.local_alloc : () -> !slot
    ttng.async_tma_copy_global_to_local %desc[%i, %i] %slot, %bar, %p : !desc, !bar -> !slot
    ttng.wait_barrier %bar, %i : !bar
    // expected-remark @+1 {{the operand's allocation is mutable}}
    %tile = ttg.local_load %slot : !slot -> !loaded
    %cut = tt.reshape %tile : !loaded -> !cut
    %turned = tt.trans %cut {order = array<i32: 0, 2, 1>} : !cut -> !turned
    %matrix = tt.reshape %turned : !turned -> !matrix
    // expected-note @+1 {{because of this op}}
    %b = ttg.local_alloc %matrix : (!matrix) -> !staging
    %d = ttng.warp_group_dot %a, %b, %c : !a * !staging -> !acc
    tt.return
  }

  // The MMA may read other data than the tile.
  tt.func public @rewritten_allocation(%desc: !desc, %bar: !bar, %a: !a, %c: !acc, %i: i32, %p: i1, %other: !matrix) {
    %slot = ttg.local_alloc : () -> !slot
    ttng.async_tma_copy_global_to_local %desc[%i, %i] %slot, %bar, %p : !desc, !bar -> !slot
    ttng.wait_barrier %bar, %i : !bar
    // expected-remark @+1 {{rewritten with other data}}
    %tile = ttg.local_load %slot : !slot -> !loaded
    %cut = tt.reshape %tile : !loaded -> !cut
    %turned = tt.trans %cut {order = array<i32: 0, 2, 1>} : !cut -> !turned
    %matrix = tt.reshape %turned : !turned -> !matrix
    %b = ttg.local_alloc : () -> !staging
    ttg.local_store %matrix, %b : !matrix -> !staging
    scf.if %p {
      // expected-note @+1 {{because of this op}}
      ttg.local_store %other, %b : !matrix -> !staging
    }
    %d = ttng.warp_group_dot %a, %b, %c : !a * !staging -> !acc
    tt.return
  }

  // The registers were the only copy left when the MMA starts.
  tt.func public @refilled_before_the_mma(%desc: !desc, %bar: !bar, %a: !a, %c: !acc, %i: i32, %p: i1) {
    %slot = ttg.local_alloc : () -> !slot
    ttng.async_tma_copy_global_to_local %desc[%i, %i] %slot, %bar, %p : !desc, !bar -> !slot
    ttng.wait_barrier %bar, %i : !bar
    // expected-remark @+1 {{may be refilled or released before the MMA starts}}
    %tile = ttg.local_load %slot : !slot -> !loaded
    ttng.async_tma_copy_global_to_local %desc[%i, %i] %slot, %bar, %p : !desc, !bar -> !slot
    %cut = tt.reshape %tile : !loaded -> !cut
    %turned = tt.trans %cut {order = array<i32: 0, 2, 1>} : !cut -> !turned
    %matrix = tt.reshape %turned : !turned -> !matrix
    %b = ttg.local_alloc %matrix : (!matrix) -> !b
    // expected-note @+1 {{because of this op}}
    %d = ttng.warp_group_dot %a, %b, %c : !a * !b -> !acc
    tt.return
  }

  // The callers of a function choose the type of its descriptor.
  tt.func private @not_a_kernel(%desc: !desc, %bar: !bar, %a: !a, %c: !acc, %i: i32, %p: i1) {
    %slot = ttg.local_alloc : () -> !slot
    ttng.async_tma_copy_global_to_local %desc[%i, %i] %slot, %bar, %p : !desc, !bar -> !slot
    ttng.wait_barrier %bar, %i : !bar
    // expected-remark @+1 {{the descriptor is made outside of this function}}
    %tile = ttg.local_load %slot : !slot -> !loaded
    %cut = tt.reshape %tile : !loaded -> !cut
    %turned = tt.trans %cut {order = array<i32: 0, 2, 1>} : !cut -> !turned
    %matrix = tt.reshape %turned : !turned -> !matrix
    %b = ttg.local_alloc %matrix : (!matrix) -> !b
    %d = ttng.warp_group_dot %a, %b, %c : !a * !b -> !acc
    tt.return
  }

  // The host has encoded this tensor map, and nothing would tell it to change that.
  tt.func public @raw_tensor_map(%map: !tt.ptr<i8>, %bar: !bar, %a: !a, %c: !acc, %i: i32, %p: i1) {
    %desc = ttng.reinterpret_tensor_descriptor %map : !tt.ptr<i8> to !desc
    %slot = ttg.local_alloc : () -> !slot
    ttng.async_tma_copy_global_to_local %desc[%i, %i] %slot, %bar, %p : !desc, !bar -> !slot
    ttng.wait_barrier %bar, %i : !bar
    // expected-remark @+1 {{the tensor map is encoded outside of the kernel}}
    %tile = ttg.local_load %slot : !slot -> !loaded
    %cut = tt.reshape %tile : !loaded -> !cut
    %turned = tt.trans %cut {order = array<i32: 0, 2, 1>} : !cut -> !turned
    %matrix = tt.reshape %turned : !turned -> !matrix
    %b = ttg.local_alloc %matrix : (!matrix) -> !b
    %d = ttng.warp_group_dot %a, %b, %c : !a * !b -> !acc
    tt.return
  }

  // The order of the elements is not defined.
  tt.func public @reordering_reshape(%desc: !desc, %bar: !bar, %a: !a, %c: !acc, %i: i32, %p: i1) {
    %slot = ttg.local_alloc : () -> !slot
    ttng.async_tma_copy_global_to_local %desc[%i, %i] %slot, %bar, %p : !desc, !bar -> !slot
    ttng.wait_barrier %bar, %i : !bar
    // expected-remark @+1 {{a reshape may reorder the elements}}
    %tile = ttg.local_load %slot : !slot -> !loaded
    // expected-note @+1 {{because of this op}}
    %cut = tt.reshape %tile allow_reorder : !loaded -> !cut
    %turned = tt.trans %cut {order = array<i32: 0, 2, 1>} : !cut -> !turned
    %matrix = tt.reshape %turned : !turned -> !matrix
    %b = ttg.local_alloc %matrix : (!matrix) -> !b
    %d = ttng.warp_group_dot %a, %b, %c : !a * !b -> !acc
    tt.return
  }

  // No swizzle gives the layout that this operand names.
  tt.func public @tma_cannot_write(%desc: !desc, %bar: !bar, %a: !a, %c: !acc, %i: i32, %p: i1) {
    %tile = tt.descriptor_load %desc[%i, %i] : !desc -> !loaded
    %cut = tt.reshape %tile : !loaded -> !cut
    %turned = tt.trans %cut {order = array<i32: 0, 2, 1>} : !cut -> !turned
    %matrix = tt.reshape %turned : !turned -> !matrix
    // expected-remark @+1 {{TMA cannot write the layout}}
    %b = ttg.local_alloc %matrix : (!matrix) -> !odd
    %d = ttng.warp_group_dot %a, %b, %c : !a * !odd -> !acc
    tt.return
  }

  // Before loads are lowered to TMA, no trip through registers would go away.
  tt.func public @swizzled_operand(%desc: !desc, %bar: !bar, %a: !a, %c: !acc, %i: i32, %p: i1) {
    %tile = tt.descriptor_load %desc[%i, %i] : !desc -> !loaded
    %cut = tt.reshape %tile : !loaded -> !cut
    %turned = tt.trans %cut {order = array<i32: 0, 2, 1>} : !cut -> !turned
    %matrix = tt.reshape %turned : !turned -> !matrix
    // expected-remark @+1 {{the operand keeps its swizzled layout}}
    %b = ttg.local_alloc %matrix : (!matrix) -> !b
    %d = ttng.warp_group_dot %a, %b, %c : !a * !b -> !acc
    tt.return
  }
}
