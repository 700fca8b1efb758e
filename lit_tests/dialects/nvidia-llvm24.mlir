// LLVM 24 writes inherent attributes outside the braces. That spelling comes back as it was read.
// RUN: grep -v '^ *//' %s | grep . > %t.mlir
// RUN: warploom-opt %t.mlir | grep . | diff -b %t.mlir -

!tile = memref<64x64xf16, 3>
!matrix = !nvgpu.warpgroup.descriptor<tensor = !tile>
!acc = !nvgpu.warpgroup.accumulator<fragmented = vector<64x64xf32>>

func.func @gpu_and_llvm(%s: !llvm.ptr<3>, %f: f32, %tile: !tile) {
  %x = gpu.thread_id x upper_bound 128
  gpu.barrier memfence [#gpu.address_space<workgroup>]
  gpu.barrier memfence [] scope <subgroup>
  %a = gpu.subgroup_mma_load_matrix %tile[%x, %x] leadDimension 64 transpose : !tile -> !gpu.mma_matrix<16x16xf16, "AOp">
  %v = llvm.load volatile %s <alignment = 4, nontemporal> : !llvm.ptr<3> -> f32
  %sum = llvm.fadd %v, %f fastmath<nnan, contract> : f32
  llvm.store %sum, %s <alignment = 4> : f32, !llvm.ptr<3>
  return
}

func.func @nvgpu(%tile: !tile, %global: memref<64x64xf16>, %i: index, %b: vector<2x2xf16>, %x: vector<4xf32>, %m: !matrix, %c: !acc) {
  %a = nvgpu.ldmatrix %tile[%i, %i] numTiles = 4 transpose = true : !tile -> vector<4x2xf16>
  %d = nvgpu.mma.sync(%a, %b, %b) mmaShape = [16, 8, 16] : (vector<4x2xf16>, vector<2x2xf16>, vector<2x2xf16>) -> vector<2x2xf16>
  %copy = nvgpu.device_async_copy %global[%i, %i], %tile[%i, %i], 8 bypassL1 : memref<64x64xf16> to !tile
  nvgpu.device_async_wait %copy numGroups = 1
  %sum = nvgpu.warpgroup.mma %m, %m, %c waitGroup = 0 transposeB : !matrix, !matrix, !acc -> !acc
  %inverse = nvgpu.rcp %x <approx = true, ftz = true> : vector<4xf32>
  %half = nvgpu.truncf %x <rnd = rz, sat = none, relu = true> : vector<4xf32> to vector<4xf16>
  %full = nvgpu.extf %half : vector<4xf16> to vector<4xf32>
  return
}

func.func @nvvm(%s: !llvm.ptr<3>, %map: !llvm.ptr, %t: !llvm.ptr<6>, %i: i32, %d: i64, %p: i1, %f: f32) {
  nvvm.barrier id = %i number_of_threads = %i aligned = false
  %count = nvvm.barrier.reduction #nvvm.reduction<popc> %i -> i32
  nvvm.cluster.arrive aligned
  nvvm.memory.barrier gpu
  nvvm.fence.proxy <async.shared>, space = <cta>
  nvvm.fence.proxy.acquire sys %map, %i
  nvvm.mbarrier.arrive %s, %i scope = cluster relaxed = true : !llvm.ptr<3>
  nvvm.cp.async.bulk.tensor.shared.cluster.global %s, %map, %s, box[%i] cta_only = true : !llvm.ptr<3>, !llvm.ptr
  nvvm.cp.async.bulk.tensor.global.shared.cta %map, %s, box[%i] predicate = %p : !llvm.ptr, <3>
  nvvm.cp.async.bulk.tensor.reduce %map, %s, box[%i], reduction = add : !llvm.ptr, <3>
  nvvm.cp.async.bulk.wait_group 0 read
  %a = nvvm.ldmatrix %s, num = 1, layout = <row>, shape = <m = 8, n = 8>, element_type = <b16> : (!llvm.ptr<3>) -> i32
  %c = nvvm.mma.sync A[%i, %i]  B[%i]  C[%f, %f, %f, %f]  shape = <m = 16, n = 8, k = 4>, layout_a = row, layout_b = col, multiplicand_a_ptx_type = tf32, multiplicand_b_ptx_type = tf32 : (i32, i32, f32) -> !llvm.struct<(f32, f32, f32, f32)>
  %v = nvvm.tcgen05.ld %t pack shape = shape_32x32b : vector<2xi32>
  nvvm.tcgen05.mma %t, %d, %d, %i, %p, kind = f16, cta_group = <cta_1> collector_a = fill : (!llvm.ptr<6>, i64, i64, i32, i1)
  nvvm.tcgen05.mma.block_scale %t, %d, %d, %i, %p, %t, %t, kind = mxf4, cta_group = <cta_1> block_scale = block32 : (!llvm.ptr<6>, i64, i64, i32, i1, !llvm.ptr<6>, !llvm.ptr<6>)
  nvvm.tcgen05.commit %s group = <cta_2> : !llvm.ptr<3>
  return
}
