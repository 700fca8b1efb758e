// RUN: warploom-opt %s --split-input-file --verify-diagnostics

// A tensor has a power of two of elements.
tt.func @odd_size(%x: f32) {
  // expected-error @below {{must be a power of two}}
  %y = tt.splat %x : f32 -> tensor<24xf32>
  tt.return
}

// -----

// Narrowing must say how it rounds.
tt.func @narrowing(%x: tensor<8xf32>) {
  // expected-error @below {{narrowing needs a rounding mode}}
  %y = tt.fp_to_fp %x : tensor<8xf32> -> tensor<8xf16>
  tt.return
}

// -----

// A keyword must be one of its enumeration.
tt.func @keyword() {
  // expected-error @below {{expected one of x, y, z}}
  %id = tt.get_program_id w : i32
  tt.return
}

// -----

// A load has nothing to release.
tt.func @releasing_load(%p: !tt.ptr<i32>) {
  // expected-error @below {{a load cannot release}}
  %x = tt.atomic_load release, gpu, %p : (!tt.ptr<i32>) -> i32
  tt.return
}

// -----

// The new dimension is where the axis says.
tt.func @misplaced_axis(%x: tensor<8xf32>) {
  // expected-error @below {{the result's shape must be [1, 8]}}
  %y = tt.expand_dims %x {axis = 0 : i32} : tensor<8xf32> -> tensor<8x1xf32>
  tt.return
}

// -----

// A transposition moves no element, so the layout turns with the tensor.
#rows = #ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
tt.func @unturned_layout(%x: tensor<32x32xf32, #rows>) attributes {"ttg.num-warps" = 4 : i32} {
  // expected-error @below {{must be equivalent to}}
  %y = tt.trans %x {order = array<i32: 1, 0>} : tensor<32x32xf32, #rows> -> tensor<32x32xf32, #rows>
  tt.return
}

// -----

// The accumulator has the rows of A and the columns of B.
tt.func @accumulator(%a: tensor<16x32xf16>, %b: tensor<32x64xf16>, %c: tensor<64x16xf32>) {
  // expected-error @below {{the accumulator must be 16x64}}
  %d = tt.dot %a, %b, %c : tensor<16x32xf16> * tensor<32x64xf16> -> tensor<64x16xf32>
  tt.return
}

// -----

// A call needs a function.
tt.func @lost_callee() {
  // expected-error @below {{which is not a tt.func of this module}}
  tt.call @nobody() : () -> ()
  tt.return
}

// -----

// Nothing could ever be put into this buffer.
#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#smem = #ttg.shared_memory
tt.func @never_written() attributes {"ttg.num-warps" = 4 : i32} {
  // expected-error @below {{no initial value must be mutable}}
  %tile = ttg.local_alloc : () -> !ttg.memdesc<32x32xf32, #shared, #smem>
  tt.return
}

// -----

// A load takes the whole view.
#rows = #ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#smem = #ttg.shared_memory
tt.func @partial_load(%tile: !ttg.memdesc<64x32xf32, #shared, #smem, mutable>) attributes {"ttg.num-warps" = 4 : i32} {
  // expected-error @below {{must have the same shape}}
  %x = ttg.local_load %tile : !ttg.memdesc<64x32xf32, #shared, #smem, mutable> -> tensor<32x32xf32, #rows>
  tt.return
}

// -----

// A subslice starts at a multiple of its size.
#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#smem = #ttg.shared_memory
tt.func @unaligned_slice(%tile: !ttg.memdesc<64x32xf32, #shared, #smem, mutable>) attributes {"ttg.num-warps" = 4 : i32} {
  // expected-error @below {{must be a multiple of}}
  %part = ttg.memdesc_subslice %tile[16, 0] : !ttg.memdesc<64x32xf32, #shared, #smem, mutable> -> !ttg.memdesc<32x32xf32, #shared, #smem, mutable, 64x32>
  tt.return
}

// -----

// A reinterpreted view stays within the bytes of its source.
#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#smem = #ttg.shared_memory
tt.func @grown_view(%tile: !ttg.memdesc<32x32xf16, #shared, #smem, mutable>) attributes {"ttg.num-warps" = 4 : i32} {
  // expected-error @below {{needs 4096 bytes, but the source has only 2048}}
  %more = ttg.memdesc_reinterpret %tile : !ttg.memdesc<32x32xf16, #shared, #smem, mutable> -> !ttg.memdesc<32x32xf32, #shared, #smem, mutable>
  tt.return
}

// -----

// A phase that takes no arrival would never start.
#flat = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
#smem = #ttg.shared_memory
tt.func @no_arrivals(%bar: !ttg.memdesc<1xi64, #flat, #smem, mutable>) attributes {"ttg.num-warps" = 4 : i32} {
  // expected-error @below {{the count must be positive}}
  ttng.init_barrier %bar, 0 : !ttg.memdesc<1xi64, #flat, #smem, mutable>
  tt.return
}

// -----

// TMA writes the swizzle that the descriptor names.
#tiled = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
#narrow = #ttg.nvmma_shared<{swizzlingByteWidth = 64, transposed = false, elementBitWidth = 16}>
#smem = #ttg.shared_memory
tt.func @other_swizzle(%desc: !tt.tensordesc<64x64xf16, #narrow>, %tile: !ttg.memdesc<64x64xf16, #tiled, #smem, mutable>, %n: i32) attributes {"ttg.num-warps" = 4 : i32} {
  // expected-error @below {{must match the buffer's}}
  ttng.async_tma_copy_local_to_global %desc[%n, %n] %tile : !tt.tensordesc<64x64xf16, #narrow>, !ttg.memdesc<64x64xf16, #tiled, #smem, mutable>
  tt.return
}

// -----

// A matrix descriptor cannot describe just any swizzle.
#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#tiled = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
#mma = #ttg.nvidia_mma<{versionMajor = 3, versionMinor = 0, warpsPerCTA = [4, 1], instrShape = [16, 64, 16]}>
#smem = #ttg.shared_memory
tt.func @plain_operand(%a: !ttg.memdesc<64x64xf16, #tiled, #smem, mutable>, %b: !ttg.memdesc<64x64xf16, #shared, #smem, mutable>, %c: tensor<64x64xf32, #mma>) attributes {"ttg.num-warps" = 4 : i32} {
  // expected-error @below {{B needs a layout that an MMA can read}}
  %d = ttng.warp_group_dot %a, %b, %c : !ttg.memdesc<64x64xf16, #tiled, #smem, mutable> * !ttg.memdesc<64x64xf16, #shared, #smem, mutable> -> tensor<64x64xf32, #mma>
  tt.return
}

// -----

// Each warp reaches only its own 32 rows of tensor memory.
#rows = #ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
#tmem = #ttng.tensor_memory_encoding<blockM = 128, blockN = 128, colStride = 1>
tt.func @foreign_rows(%sum: !ttg.memdesc<128x128xf32, #tmem, #ttng.tensor_memory, mutable>) attributes {"ttg.num-warps" = 4 : i32} {
  // expected-error @below {{cannot reach}}
  %x = ttng.tmem_load %sum : !ttg.memdesc<128x128xf32, #tmem, #ttng.tensor_memory, mutable> -> tensor<128x128xf32, #rows>
  tt.return
}

// -----

// A block pointer holds the elements of its base.
tt.func @block_of_another_type(%base: !tt.ptr<f16>, %size: i64, %at: i32) {
  // expected-error @below {{the block must hold what the base points to}}
  %block = "tt.make_tensor_ptr"(%base, %size, %size, %at) <{order = array<i32: 0>}> : (!tt.ptr<f16>, i64, i64, i32) -> !tt.ptr<tensor<16xf32>>
  tt.return
}

// -----

// Only an open layout can be set.
#blocked = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>
module attributes {"ttg.num-warps" = 4 : i32} {
  tt.func @settled_source(%x: tensor<128xf32, #blocked>) {
    // expected-error @below {{the source must have #gluon.auto_encoding}}
    %y = gluon.set_auto_layout %x : tensor<128xf32, #blocked> -> tensor<128xf32, #blocked>
    tt.return
  }
}

// -----

// Setting a layout must settle something.
tt.func @open_result(%x: tensor<128xf32, #gluon.auto_encoding>) {
  // expected-error @below {{needs a layout other than #gluon.auto_encoding}}
  %y = gluon.set_auto_layout %x : tensor<128xf32, #gluon.auto_encoding> -> tensor<128xf32, #gluon.auto_encoding>
  tt.return
}

// -----

// The rings of an aref turn together.
#plain = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
!two = !ttg.memdesc<2x8xf32, #plain, #ttg.shared_memory, mutable>
!three = !ttg.memdesc<3x8xf32, #plain, #ttg.shared_memory, mutable>
tt.func @uneven_rings(%a: !two, %b: !three) {
  // expected-error @below {{as many slots each}}
  %aref = nvws.aref.create %a, %b : <[!two, !three]>
  tt.return
}

// -----

// Entering gives one slot of each ring.
#plain = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
!ring = !ttg.memdesc<2x8xf32, #plain, #ttg.shared_memory, mutable>
tt.func @half_a_slot(%aref: !nvws.aref<[!ring]>) {
  // expected-error @below {{the shape and elements of a slot, [8]}}
  %slot, %token = nvws.aref.put.enter %aref : <[!ring]> -> !ttg.memdesc<4xf32, #plain, #ttg.shared_memory, mutable>, !ttg.async.token
  tt.return
}

// -----

// A phi chooses by partition.
tt.func @unmarked_phi(%x: i32, %y: i32) {
  // expected-error @below {{needs a ttg.partition}}
  %either = nvws.aref.phi %x, %y : i32
  tt.return
}
