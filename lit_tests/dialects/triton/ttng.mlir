// Each op, type and attribute of ttng in Triton 3.9 comes back from the generic form as written.
// RUN: warploom-opt %s --mlir-print-op-generic -o %t.generic
// RUN: warploom-opt %t.generic -o %t.custom
// RUN: grep -v -e '^ *//' -e '^$' %s > %t.written
// RUN: grep -v -e '^//' -e '^$' %t.custom > %t.printed
// RUN: diff %t.written %t.printed

#both = #ttg.blocked<{sizePerThread = [4], threadsPerWarp = [32], warpsPerCTA = [4], order = [0], CGALayout = [[0]]}>
#bytes = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 8}>
#copied = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0], CGALayout = [[0]]}>
#each = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0], CGALayout = [[1]]}>
#flat = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
#held = #ttg.blocked<{sizePerThread = [1, 128], threadsPerWarp = [32, 1], warpsPerCTA = [4, 1], order = [0, 1]}>
#mma = #ttg.nvidia_mma<{versionMajor = 3, versionMinor = 0, warpsPerCTA = [4, 1], instrShape = [16, 64, 16]}>
#runs = #ttg.linear<{register = [[1], [2]], lane = [[0], [0], [0], [0], [0]], warp = [[4], [8]], block = []}>
#scales = #ttng.tensor_memory_scales_encoding<>
#smem = #ttg.shared_memory
#tiled = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
#tmem = #ttng.tensor_memory_encoding<blockM = 128, blockN = 128, colStride = 1>
#words = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 32}>
module {
  module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:103", "ttg.threads-per-warp" = 32 : i32} {
    // Predicates and dependencies are optional.
    tt.func @mbarriers(%bar: !ttg.memdesc<1xi64, #flat, #smem, mutable>, %tile: !ttg.memdesc<64x64xf16, #tiled, #smem, mutable>, %parity: i32, %when: i1) {
      ttng.init_barrier %bar, 2 : !ttg.memdesc<1xi64, #flat, #smem, mutable>
      ttng.barrier_expect %bar, 8192, %when : !ttg.memdesc<1xi64, #flat, #smem, mutable>
      ttng.arrive_barrier %bar, 1, %when : !ttg.memdesc<1xi64, #flat, #smem, mutable>
      ttng.async_copy_mbarrier_arrive %bar {noIncrement} : !ttg.memdesc<1xi64, #flat, #smem, mutable>
      ttng.wait_barrier %bar, %parity : !ttg.memdesc<1xi64, #flat, #smem, mutable>
      ttng.wait_barrier %bar, %parity, %when deps %tile : !ttg.memdesc<1xi64, #flat, #smem, mutable>, !ttg.memdesc<64x64xf16, #tiled, #smem, mutable>
      ttng.inval_barrier %bar : !ttg.memdesc<1xi64, #flat, #smem, mutable>
      tt.return
    }
    // A kernel makes a tensor map, and copies tiles through it.
    tt.func @tiles(%base: !tt.ptr<f16>, %map: !tt.ptr<i8>, %n: i32, %stride: i64, %bar: !ttg.memdesc<1xi64, #flat, #smem, mutable>, %tile: !ttg.memdesc<64x64xf16, #tiled, #smem, mutable>, %when: i1) {
      ttng.tensormap_create %map, %base, [%n, %n], [%n, %n], [%stride], [%n, %n] {elem_type = 6 : i32, fill_mode = 0 : i32, interleave_layout = 0 : i32, swizzle_mode = 3 : i32} : (!tt.ptr<i8>, !tt.ptr<f16>, i32, i32, i32, i32, i64, i32, i32) -> ()
      ttng.tensormap_fenceproxy_acquire %map : !tt.ptr<i8>
      %desc = ttng.reinterpret_tensor_descriptor %map : !tt.ptr<i8> to !tt.tensordesc<64x64xf16, #tiled>
      ttng.async_tma_copy_global_to_local %desc[%n, %n] %tile, %bar, %when {cachePolicy = #ttng.cache_policy<l2_primary = evict_last, l2_secondary = evict_first, l2_fraction = 5.000000e-01 : f32>} : !tt.tensordesc<64x64xf16, #tiled>, !ttg.memdesc<1xi64, #flat, #smem, mutable> -> !ttg.memdesc<64x64xf16, #tiled, #smem, mutable>
      ttng.fence_async_shared {bCluster = false}
      ttng.async_tma_copy_local_to_global %desc[%n, %n] %tile : !tt.tensordesc<64x64xf16, #tiled>, !ttg.memdesc<64x64xf16, #tiled, #smem, mutable>
      ttng.async_tma_reduce max, %desc[%n, %n] %tile : !tt.tensordesc<64x64xf16, #tiled>, !ttg.memdesc<64x64xf16, #tiled, #smem, mutable>
      ttng.async_tma_store_wait {pendings = 1 : i32, read_only}
      tt.return
    }
    // TMA also copies single rows, and unfolds images.
    tt.func @rows(%lines: !tt.tensordesc<1x64xf16, #tiled>, %image: !ttng.tensordesc_im2col<16x64xf16, #tiled>, %rows: tensor<16xi32, #runs>, %n: i32, %shift: i16, %bar: !ttg.memdesc<1xi64, #flat, #smem, mutable>, %tile: !ttg.memdesc<16x64xf16, #tiled, #smem, mutable>, %when: i1) {
      ttng.async_tma_gather %lines[%rows, %n] %tile, %bar, %when : !tt.tensordesc<1x64xf16, #tiled>, tensor<16xi32, #runs>, i32, !ttg.memdesc<1xi64, #flat, #smem, mutable>, !ttg.memdesc<16x64xf16, #tiled, #smem, mutable>, i1
      ttng.async_tma_scatter %lines[%rows, %n] %tile : !tt.tensordesc<1x64xf16, #tiled>, tensor<16xi32, #runs>, i32, !ttg.memdesc<16x64xf16, #tiled, #smem, mutable>
      ttng.async_tma_copy_global_to_local %image[%n, %n, %n] offsets = [%shift] %tile, %bar, %when : !ttng.tensordesc_im2col<16x64xf16, #tiled>, !ttg.memdesc<1xi64, #flat, #smem, mutable> -> !ttg.memdesc<16x64xf16, #tiled, #smem, mutable>
      tt.return
    }
    // A wait passes through whatever must stay alive until it.
    tt.func @wgmma(%tile: !ttg.memdesc<64x64xf16, #tiled, #smem, mutable>, %sum: tensor<64x64xf32, #mma>, %adds: i1) {
      %started = ttng.warp_group_dot %tile, %tile, %sum, %adds {inputPrecision = 0 : i32, isAsync = true} : !ttg.memdesc<64x64xf16, #tiled, #smem, mutable> * !ttg.memdesc<64x64xf16, #tiled, #smem, mutable> -> tensor<64x64xf32, #mma>
      %done:2 = ttng.warp_group_dot_wait %started, %tile {pendings = 0 : i32, warpGroupLocal} : tensor<64x64xf32, #mma>, !ttg.memdesc<64x64xf16, #tiled, #smem, mutable>
      %twice = ttng.packed_arith add %done#0, %sum : (tensor<64x64xf32, #mma>, tensor<64x64xf32, #mma>) -> tensor<64x64xf32, #mma>
      tt.return
    }
    // Brackets after a buffer take a token, or none, and give one.
    tt.func @tensor_memory(%zero: tensor<128x128xf32, #held>, %staged: !ttg.memdesc<128x128xf32, #words, #smem, mutable>, %when: i1) {
      %sum, %fresh = ttng.tmem_alloc : () -> (!ttg.memdesc<128x128xf32, #tmem, #ttng.tensor_memory, mutable>, !ttg.async.token)
      %stored = ttng.tmem_store %zero, %sum[%fresh], %when : tensor<128x128xf32, #held> -> !ttg.memdesc<128x128xf32, #tmem, #ttng.tensor_memory, mutable>
      ttng.tmem_wait store
      %tile, %read = ttng.tmem_load %sum[%stored] : !ttg.memdesc<128x128xf32, #tmem, #ttng.tensor_memory, mutable> -> tensor<128x128xf32, #held>
      %again, %first, %peaks = ttng.tmem_load %sum[] {abs = true, redOp = #ttng.redOp<max>} : !ttg.memdesc<128x128xf32, #tmem, #ttng.tensor_memory, mutable> -> tensor<128x128xf32, #held>, tensor<128xf32, #ttg.slice<{dim = 1, parent = #held}>>
      %right = ttng.tmem_subslice %sum {offset = 64 : i32} : !ttg.memdesc<128x128xf32, #tmem, #ttng.tensor_memory, mutable> -> !ttg.memdesc<128x64xf32, #tmem, #ttng.tensor_memory, mutable, 128x128>
      ttng.tmem_copy %staged, %sum : !ttg.memdesc<128x128xf32, #words, #smem, mutable>, !ttg.memdesc<128x128xf32, #tmem, #ttng.tensor_memory, mutable>
      tt.return
    }
    // An MMA lists the mbarriers that it signals, each with a predicate.
    tt.func @tcgen05(%tile: !ttg.memdesc<128x128xf8E5M2, #bytes, #smem, mutable>, %sum: !ttg.memdesc<128x128xf32, #tmem, #ttng.tensor_memory, mutable>, %scale: !ttg.memdesc<128x4xi8, #scales, #ttng.tensor_memory, mutable>, %bar: !ttg.memdesc<1xi64, #flat, #smem, mutable>, %ready: !ttg.async.token, %adds: i1, %when: i1) {
      ttng.tc_gen5_mma %tile, %tile, %sum, %adds, %when, %bar[%when], %bar[%adds] {is_async} : !ttg.memdesc<128x128xf8E5M2, #bytes, #smem, mutable>, !ttg.memdesc<128x128xf8E5M2, #bytes, #smem, mutable>, !ttg.memdesc<128x128xf32, #tmem, #ttng.tensor_memory, mutable>, !ttg.memdesc<1xi64, #flat, #smem, mutable>, !ttg.memdesc<1xi64, #flat, #smem, mutable>
      %token = ttng.tc_gen5_mma_scaled %tile, %tile, %sum[%ready], %scale, %scale, %adds, %when lhs = e5m2 rhs = e5m2 : !ttg.memdesc<128x128xf8E5M2, #bytes, #smem, mutable>, !ttg.memdesc<128x128xf8E5M2, #bytes, #smem, mutable>, !ttg.memdesc<128x128xf32, #tmem, #ttng.tensor_memory, mutable>, !ttg.memdesc<128x4xi8, #scales, #ttng.tensor_memory, mutable>, !ttg.memdesc<128x4xi8, #scales, #ttng.tensor_memory, mutable>
      ttng.tc_gen5_commit %bar, %when descs %tile : !ttg.memdesc<1xi64, #flat, #smem, mutable>, !ttg.memdesc<128x128xf8E5M2, #bytes, #smem, mutable>
      tt.return
    }
  }
  module attributes {"ttg.num-ctas" = 2 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:100", "ttg.threads-per-warp" = 32 : i32} {
    // The CTAs of a cluster meet, and write to each other.
    tt.func @cluster(%bars: !ttg.memdesc<2xi64, #each, #smem, mutable>, %line: tensor<512xf32, #both>, %inbox: !ttg.memdesc<512xf32, #copied, #smem, mutable>) {
      ttng.fence_mbarrier_init_release_cluster
      ttng.cluster_barrier {relaxed = true}
      ttng.async_shared_store %line, %inbox, %bars : tensor<512xf32, #both> -> !ttg.memdesc<512xf32, #copied, #smem, mutable>, !ttg.memdesc<2xi64, #each, #smem, mutable>
      ttng.arrive_barrier %bars, 1 {fromCTA = 0 : i32} : !ttg.memdesc<2xi64, #each, #smem, mutable>
      ttng.cluster_barrier
      tt.return
    }
    // A cluster takes over the work of one that has not started.
    tt.func @launch_control(%bars: !ttg.memdesc<2xi64, #each, #smem, mutable>, %response: !ttg.memdesc<2xi64, #copied, #smem, mutable>) {
      ttng.clc_try_cancel %response, %bars : !ttg.memdesc<2xi64, #copied, #smem, mutable>, !ttg.memdesc<2xi64, #each, #smem, mutable>
      %answer = ttng.clc_load_result %response : !ttg.memdesc<2xi64, #copied, #smem, mutable> -> i128
      %won = ttng.clc_is_canceled %answer : i128 -> i1
      %id = ttng.clc_get_program_id %answer, y : i128 -> i32
      %whole = ttng.clc_try_cancel_sync : tensor<2xi64, #both>
      tt.return
    }
  }
}
