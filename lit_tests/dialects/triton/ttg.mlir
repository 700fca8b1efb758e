// Each op and type of ttg in Triton 3.9 comes back from the generic form as written.
// RUN: warploom-opt %s --mlir-print-op-generic -o %t.generic
// RUN: warploom-opt %t.generic -o %t.custom
// RUN: grep -v -e '^ *//' -e '^$' %s > %t.written
// RUN: grep -v -e '^//' -e '^$' %t.custom > %t.printed
// RUN: diff %t.written %t.printed

#cols = #ttg.blocked<{sizePerThread = [4, 1], threadsPerWarp = [8, 4], warpsPerCTA = [1, 4], order = [0, 1]}>
#line = #ttg.shared_linear<{offset = [[1], [2], [4], [8], [16], [32], [64], [128], [256], [512]]}, alignment = 16>
#pairs = #ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
#rows = #ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#smem = #ttg.shared_memory
#turned = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0, 1]}>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90", "ttg.threads-per-warp" = 32 : i32} {
  // A buffer lives from its allocation to its last use. Views keep the allocation's shape.
  tt.func @views(%i: i32) {
    %ring = ttg.local_alloc {alignment = 128 : i32} : () -> !ttg.memdesc<3x32x32xf32, #shared, #smem, mutable>
    %slot = ttg.memdesc_index %ring[%i] : !ttg.memdesc<3x32x32xf32, #shared, #smem, mutable> -> !ttg.memdesc<32x32xf32, #shared, #smem, mutable>
    %half = ttg.memdesc_subslice %slot[16, 0] : !ttg.memdesc<32x32xf32, #shared, #smem, mutable> -> !ttg.memdesc<16x32xf32, #shared, #smem, mutable, 32x32>
    %other = ttg.memdesc_trans %half {order = array<i32: 1, 0>} : !ttg.memdesc<16x32xf32, #shared, #smem, mutable, 32x32> -> !ttg.memdesc<32x16xf32, #turned, #smem, mutable, 32x32>
    %flat = ttg.memdesc_reshape %slot : !ttg.memdesc<32x32xf32, #shared, #smem, mutable> -> !ttg.memdesc<1024xf32, #line, #smem, mutable>
    %bytes = ttg.memdesc_reinterpret %slot : !ttg.memdesc<32x32xf32, #shared, #smem, mutable> -> !ttg.memdesc<32x128xi8, #shared, #smem, mutable>
    ttg.local_dealloc %ring : !ttg.memdesc<3x32x32xf32, #shared, #smem, mutable>
    %spill = ttg.global_scratch_alloc {alignment = 128 : i32, nbytes = 256 : i32} : !tt.ptr<i8>
    tt.return
  }
  // Registers and shared memory exchange whole tiles, or single elements by index.
  tt.func @accesses(%n: tensor<32x32xi32, #rows>, %mask: tensor<32x32xi1, #rows>, %table: !ttg.memdesc<32x32xi32, #shared, #smem, mutable>) {
    %fixed = ttg.local_alloc %n : (tensor<32x32xi32, #rows>) -> !ttg.memdesc<32x32xi32, #shared, #smem>
    %tile = ttg.local_load %fixed : !ttg.memdesc<32x32xi32, #shared, #smem> -> tensor<32x32xi32, #cols>
    ttg.local_store %tile, %table : tensor<32x32xi32, #cols> -> !ttg.memdesc<32x32xi32, #shared, #smem, mutable>
    %some = ttg.local_gather %table[%n] {axis = 0 : i32} : !ttg.memdesc<32x32xi32, #shared, #smem, mutable>, tensor<32x32xi32, #rows> -> tensor<32x32xi32, #rows>
    ttg.local_scatter %table[%n], %some {axis = 1 : i32} : !ttg.memdesc<32x32xi32, #shared, #smem, mutable>, tensor<32x32xi32, #rows>, tensor<32x32xi32, #rows>
    %old = ttg.local_atomic_scatter_rmw add, %table[%n], %some, %mask {axis = 0 : i32} : (!ttg.memdesc<32x32xi32, #shared, #smem, mutable>, tensor<32x32xi32, #rows>, tensor<32x32xi32, #rows>, tensor<32x32xi1, #rows>) -> tensor<32x32xi32, #rows>
    tt.return
  }
  // Tokens are optional, and a copy's destination is printed without the name of its type.
  tt.func @copies(%p: tensor<32x32x!tt.ptr<f32>, #rows>, %mask: tensor<32x32xi1, #rows>, %zero: tensor<32x32xf32, #rows>, %slot: !ttg.memdesc<32x32xf32, #shared, #smem, mutable>) {
    %copy = ttg.async_copy_global_to_local %p, %slot mask %mask other %zero {contiguity = 4 : i32} : tensor<32x32x!tt.ptr<f32>, #rows> -> <32x32xf32, #shared, #smem, mutable>
    %group = ttg.async_commit_group tokens %copy
    %empty = ttg.async_commit_group
    %done = ttg.async_wait %group, %empty {num = 0 : i32}
    %tile = ttg.local_load %slot token %done : !ttg.memdesc<32x32xf32, #shared, #smem, mutable> -> tensor<32x32xf32, #rows>
    tt.return
  }
  // A barrier names the memories that it orders.
  tt.func @barriers() {
    ttg.barrier none
    ttg.barrier local
    ttg.barrier global_read|tensor_write
    ttg.barrier all
    tt.return
  }
  // These work on registers alone.
  tt.func @registers(%packed: tensor<32x32xi8, #rows>) {
    %turned = ttg.convert_layout %packed : tensor<32x32xi8, #rows> -> tensor<32x32xi8, #cols>
    %wide = ttg.fp4_to_fp %packed {axis = 1 : i32} : tensor<32x32xi8, #rows> -> tensor<32x64xbf16, #pairs>
    %warp = ttg.warp_id
    %twice = ttg.inline_asm "add.s32 $0, $1, $1;" {constraints = "=r,r", pure = true} %warp : (i32) -> i32
    tt.return
  }
  // The pipeliner leaves these between its own steps.
  tt.func @pipelining(%i: i32, %end: i32, %step: i32) {
    %active = ttg.predicate_stage %i, %end, %step maxStage 2 stage 1 : i32 -> i1
    %value = "ttg.mask"(%active) ({
      ttg.mask.return %i : i32
    }) : (i1) -> i32
    tt.return
  }
  // Partitions see only what they capture.
  tt.func @partitions(%n: i32) {
    %result = ttg.warp_specialize(%n) attributes {requestedRegisters = array<i32: 24, 40>}
    default {
      ttg.warp_yield %n : i32
    }
    partition0(%own: i32) num_warps(1) {
      ttg.warp_return
    }
    partition1(%own: i32) num_warps(4) {
      ttg.warp_return
    } : (i32) -> i32
    tt.return
  }
}
