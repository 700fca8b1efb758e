// Two dots on each tile, pipelined as by Triton. The tests make their cases by editing it.
#rows = #ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [4, 8], warpsPerCTA = [8, 1], order = [1, 0]}>
#mma = #ttg.nvidia_mma<{versionMajor = 3, versionMinor = 0, warpsPerCTA = [8, 1], instrShape = [16, 64, 16]}>
#swizzled = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
#plain = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
!map = !tt.tensordesc<64x64xf16, #swizzled>
!ring = !ttg.memdesc<2x64x64xf16, #swizzled, #ttg.shared_memory, mutable>
!tile = !ttg.memdesc<64x64xf16, #swizzled, #ttg.shared_memory, mutable>
!bars = !ttg.memdesc<2x1xi64, #plain, #ttg.shared_memory, mutable>
!bar = !ttg.memdesc<1xi64, #plain, #ttg.shared_memory, mutable>
!left = !ttg.memdesc<128x64xf16, #swizzled, #ttg.shared_memory>
!sums = tensor<128x64xf32, #mma>
!operand = tensor<128x64xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 2}>>
!places = tensor<128x64x!tt.ptr<f16>, #rows>
!each = tensor<128xf32, #ttg.slice<{dim = 1, parent = #mma}>>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 8 : i32, ttg.target = "cuda:90", "ttg.threads-per-warp" = 32 : i32, "ttng.two-ctas" = false} {
tt.func public @k(%map: !map, %size0: i32, %size1: i32, %stride0: i64, %stride1: i64, %x: !tt.ptr<f16>, %out: !tt.ptr<f16>, %count: !tt.ptr<i32>, %n: i32) {
  %c-1 = arith.constant -1 : i32
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c2 = arith.constant 2 : i32
  %c64 = arith.constant 64 : i32
  %zeros = arith.constant dense<0.0> : !sums
  %width = arith.constant dense<64> : tensor<128x1xi32, #rows>
  %down = tt.make_range {start = 0 : i32, end = 128 : i32} : tensor<128xi32, #ttg.slice<{dim = 1, parent = #rows}>>
  %across = tt.make_range {start = 0 : i32, end = 64 : i32} : tensor<64xi32, #ttg.slice<{dim = 0, parent = #rows}>>
  %column = tt.expand_dims %down {axis = 1 : i32} : tensor<128xi32, #ttg.slice<{dim = 1, parent = #rows}>> -> tensor<128x1xi32, #rows>
  %row = tt.expand_dims %across {axis = 0 : i32} : tensor<64xi32, #ttg.slice<{dim = 0, parent = #rows}>> -> tensor<1x64xi32, #rows>
  %starts = arith.muli %column, %width : tensor<128x1xi32, #rows>
  %a = tt.broadcast %starts : tensor<128x1xi32, #rows> -> tensor<128x64xi32, #rows>
  %b = tt.broadcast %row : tensor<1x64xi32, #rows> -> tensor<128x64xi32, #rows>
  %offsets = arith.addi %a, %b : tensor<128x64xi32, #rows>
  %xs = tt.splat %x : !tt.ptr<f16> -> !places
  %from = tt.addptr %xs, %offsets : !places, tensor<128x64xi32, #rows>
  %loaded = tt.load %from : !places
  %q = ttg.local_alloc %loaded : (tensor<128x64xf16, #rows>) -> !left
  ttng.fence_async_shared {bCluster = false}
  %ring = ttg.local_alloc : () -> !ring
  %bars = ttg.local_alloc : () -> !bars
  %bar0 = ttg.memdesc_index %bars[%c0] : !bars -> !bar
  %bar1 = ttg.memdesc_index %bars[%c1] : !bars -> !bar
  ttng.init_barrier %bar0, 1 : !bar
  ttng.init_barrier %bar1, 1 : !bar
  %runs = arith.cmpi sgt, %n, %c0 : i32
  %slot0 = ttg.memdesc_index %ring[%c0] : !ring -> !tile
  ttng.barrier_expect %bar0, 8192, %runs : !bar
  ttng.async_tma_copy_global_to_local %map[%c0, %c0] %slot0, %bar0, %runs : !map, !bar -> !tile
  // BEFORE
  %all:3 = scf.for %i = %c0 to %n step %c64 iter_args(%acc = %zeros, %old = %c-1, %trip = %c0) -> (!sums, i32, i32) : i32 {
    %next = arith.addi %old, %c1 : i32
    %wraps = arith.cmpi sge, %next, %c2 : i32
    %now = arith.select %wraps, %c0, %next : i32
    %round = arith.divui %trip, %c2 : i32
    %phase = arith.andi %round, %c1 : i32
    %full = ttg.memdesc_index %bars[%now] : !bars -> !bar
    ttng.wait_barrier %full, %phase : !bar
    %tile = ttg.memdesc_index %ring[%now] : !ring -> !tile
    %first = ttng.warp_group_dot %q, %tile, %zeros {isAsync = true} : !left * !tile -> !sums
    %s:3 = ttng.warp_group_dot_wait %first, %acc, %q {pendings = 0 : i32} : !sums, !sums, !left
    // SECOND PART
    %peak = "tt.reduce"(%s#0) <{axis = 1 : i32}> ({
    ^bb0(%l: f32, %r: f32):
      %m = arith.maxnumf %l, %r : f32
      tt.reduce.return %m : f32
    }) : (!sums) -> !each
    %tall = tt.expand_dims %peak {axis = 1 : i32} : !each -> tensor<128x1xf32, #mma>
    %peaks = tt.broadcast %tall : tensor<128x1xf32, #mma> -> !sums
    %less = arith.subf %s#0, %peaks : !sums
    %p = math.exp2 %less : !sums
    %faded = arith.maxnumf %s#1, %less : !sums
    %narrow = arith.truncf %p : !sums to tensor<128x64xf16, #mma>
    %weights = ttg.convert_layout %narrow : tensor<128x64xf16, #mma> -> !operand
    %second = ttng.warp_group_dot %weights, %tile, %faded {isAsync = true} : !operand * !tile -> !sums
    // INSIDE
    %later = arith.addi %i, %c64 : i32
    %exists = arith.cmpi slt, %later, %n : i32
    %other = arith.xori %now, %c1 : i32
    %slot = ttg.memdesc_index %ring[%other] : !ring -> !tile
    %bar = ttg.memdesc_index %bars[%other] : !bars -> !bar
    ttng.barrier_expect %bar, 8192, %exists : !bar
    ttng.async_tma_copy_global_to_local %map[%later, %c0] %slot, %bar, %exists : !map, !bar -> !tile
    %more = arith.addi %trip, %c1 : i32
    scf.yield %second, %now, %more : !sums, i32, i32
  }
  %total = ttng.warp_group_dot_wait %all#0 {pendings = 0 : i32} : !sums
  ttng.inval_barrier %bar0 : !bar
  ttng.inval_barrier %bar1 : !bar
  ttg.local_dealloc %bars : !bars
  ttg.local_dealloc %ring : !ring
  %half = arith.truncf %total : !sums to tensor<128x64xf16, #mma>
  %result = ttg.convert_layout %half : tensor<128x64xf16, #mma> -> tensor<128x64xf16, #rows>
  %outs = tt.splat %out : !tt.ptr<f16> -> !places
  %to = tt.addptr %outs, %offsets : !places, tensor<128x64xi32, #rows>
  tt.store %to, %result : !places
  tt.return
}
}
