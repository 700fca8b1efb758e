// The ops of the nvgpu dialect, in MLIR 22's spelling, come back by way of the generic form.
// RUN: grep -v '^ *//' %s | grep . > %t.mlir
// RUN: warploom-opt --mlir-print-op-generic %t.mlir | warploom-opt | grep . | diff -b %t.mlir -

!tile = memref<64x64xf16, 3>
!bars = !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>, num_barriers = 2>
!map = !nvgpu.tensormap.descriptor<tensor = !tile, swizzle = swizzle_128b, l2promo = l2promo_64b, oob = zero, interleave = none>
!matrix = !nvgpu.warpgroup.descriptor<tensor = !tile>
!acc = !nvgpu.warpgroup.accumulator<fragmented = vector<64x64xf32>>

module {
  func.func @warp(%tile: !tile, %i: index, %b: vector<2x2xf16>, %c: vector<2x2xf16>, %picks: vector<2xi16>, %x: vector<4xf32>) {
    %a = nvgpu.ldmatrix %tile[%i, %i] {numTiles = 4 : i32, transpose = false} : !tile -> vector<4x2xf16>
    %dense = nvgpu.mma.sync(%a, %b, %c) {mmaShape = [16, 8, 16]} : (vector<4x2xf16>, vector<2x2xf16>, vector<2x2xf16>) -> vector<2x2xf16>
    %sparse = nvgpu.mma.sp.sync(%b, %b, %c) metadata(%picks) {mmaShape = [16, 8, 16], sparsitySelector = 1 : i32} : (vector<2x2xf16>, vector<2x2xf16>, vector<2x2xf16>) -> vector<2x2xf16>
    %inverse = nvgpu.rcp %x{rounding =  approx, ftz} : vector<4xf32>
    return
  }

  func.func @cp_async(%global: memref<?x64xf16>, %tile: !tile, %i: index) {
    %full = nvgpu.device_async_copy %global[%i, %i], %tile[%i, %i], 8 {bypassL1} : memref<?x64xf16> to !tile
    %padded = nvgpu.device_async_copy %global[%i, %i], %tile[%i, %i], 2, %i : memref<?x64xf16> to !tile
    %group = nvgpu.device_async_create_group %full, %padded
    nvgpu.device_async_wait %group {numGroups = 2 : i32}
    return
  }

  func.func @mbarriers(%i: index, %p: i1) {
    %bars = nvgpu.mbarrier.create -> !bars
    %address = nvgpu.mbarrier.get %bars[%i] : !bars -> i64
    nvgpu.mbarrier.init %bars[%i], %i, predicate = %p : !bars
    %state = nvgpu.mbarrier.arrive %bars[%i] : !bars -> !nvgpu.mbarrier.token
    %early = nvgpu.mbarrier.arrive.nocomplete %bars[%i], %i : !bars -> !nvgpu.mbarrier.token
    nvgpu.mbarrier.arrive.expect_tx %bars[%i], %i : !bars
    %done = nvgpu.mbarrier.test.wait %bars[%i], %state : !bars, !nvgpu.mbarrier.token
    nvgpu.mbarrier.try_wait.parity %bars[%i], %p, %i : !bars
    return
  }

  func.func @tma_and_wgmma(%global: memref<*xf16>, %tile: !tile, %bars: !bars, %i: index, %peers: i16, %p: i1, %out: memref<64x64xf32>) {
    %map = nvgpu.tma.create.descriptor %global box[%i, %i] : memref<*xf16> -> !map
    nvgpu.tma.fence.descriptor %map : !map
    nvgpu.tma.prefetch.descriptor %map : !map
    nvgpu.tma.async.load %map[%i, %i], %bars[%i] to %tile multicast_mask = %peers, predicate = %p : !map, !bars -> !tile
    nvgpu.tma.async.store %tile to %map[%i, %i] : !tile -> !map
    %matrix = nvgpu.warpgroup.generate.descriptor %tile, %map : !tile, !map -> !matrix
    %zero = nvgpu.warpgroup.mma.init.accumulator -> !acc
    %sum = nvgpu.warpgroup.mma %matrix, %matrix, %zero {transposeB, waitGroup = 0 : i64} : !matrix, !matrix, !acc -> !acc
    nvgpu.warpgroup.mma.store %sum, %out : !acc to memref<64x64xf32>
    return
  }
}
