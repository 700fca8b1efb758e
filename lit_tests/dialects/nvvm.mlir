// The ops of the nvvm dialect, in MLIR 22's spelling, come back by way of the generic form.
// RUN: grep -v '^ *//' %s | grep . > %t.mlir
// RUN: warploom-opt --mlir-print-op-generic %t.mlir | warploom-opt | grep . | diff -b %t.mlir -

!acc = !llvm.struct<(f32, f32, f32, f32)>
!ints = !llvm.struct<(i32, i32, i32, i32)>

module {
  llvm.func @barriers(%i: i32, %g: !llvm.ptr) {
    nvvm.barrier0
    nvvm.barrier
    nvvm.barrier id = %i number_of_threads = %i
    %count = nvvm.barrier #nvvm.reduction<popc> %i -> i32
    nvvm.barrier.arrive id = %i number_of_threads = %i
    nvvm.bar.warp.sync %i : i32
    nvvm.cluster.arrive {aligned}
    nvvm.cluster.arrive.relaxed
    nvvm.cluster.wait {aligned}
    nvvm.memory.barrier <gpu>
    nvvm.fence.mbarrier.init
    nvvm.fence.sc.cluster
    nvvm.fence.sync_restrict {order = #nvvm.mem_order<acquire>}
    nvvm.fence.proxy {kind = #nvvm.proxy_kind<async>}
    nvvm.fence.proxy {kind = #nvvm.proxy_kind<async.shared>, space = #nvvm.shared_space<cta>}
    nvvm.fence.proxy.acquire <sys> %g, %i
    nvvm.fence.proxy.release <gpu>
    nvvm.fence.proxy.sync_restrict {order = #nvvm.mem_order<release>}
    llvm.return
  }

  llvm.func @mbarriers(%bar: !llvm.ptr<3>, %peer: !llvm.ptr<7>, %i: i32, %p: i1) {
    nvvm.mbarrier.init %bar, %i : !llvm.ptr<3>, i32
    nvvm.mbarrier.init %bar, %i, predicate = %p : !llvm.ptr<3>, i32, i1
    %a = nvvm.mbarrier.arrive %bar : !llvm.ptr<3> -> i64
    nvvm.mbarrier.arrive %peer, %i {relaxed = true, scope = #nvvm.mem_scope<cluster>} : !llvm.ptr<7>
    nvvm.mbarrier.arrive_drop %bar, %i : !llvm.ptr<3>
    %b = nvvm.mbarrier.arrive.nocomplete %bar, %i : !llvm.ptr<3>, i32 -> i64
    %c = nvvm.mbarrier.arrive_drop.nocomplete %bar, %i : !llvm.ptr<3>, i32 -> i64
    nvvm.mbarrier.arrive.expect_tx %bar, %i, predicate = %p : !llvm.ptr<3>, i32, i1
    %d = nvvm.mbarrier.arrive_drop.expect_tx %bar, %i : !llvm.ptr<3>, i32 -> i64
    nvvm.mbarrier.expect_tx %bar, %i {scope = #nvvm.mem_scope<cluster>} : !llvm.ptr<3>, i32
    nvvm.mbarrier.complete_tx %bar, %i : !llvm.ptr<3>, i32
    %e = nvvm.mbarrier.test.wait %bar, %a : !llvm.ptr<3>, i64 -> i1
    %f = nvvm.mbarrier.try_wait %bar, %i, %i {relaxed = true} : !llvm.ptr<3>, i32, i32 -> i1
    nvvm.mbarrier.try_wait.parity %bar, %i, %i : !llvm.ptr<3>, i32, i32
    nvvm.mbarrier.inval %bar : !llvm.ptr<3>
    llvm.return
  }

  llvm.func @copies(%s: !llvm.ptr<3>, %peer: !llvm.ptr<7>, %g: !llvm.ptr<1>, %map: !llvm.ptr, %i: i32, %h: i16, %l: i64, %p: i1) {
    nvvm.cp.async.shared.global %s, %g, 16, cache = cg : !llvm.ptr<3>, !llvm.ptr<1>
    nvvm.cp.async.shared.global %s, %g, 8, cache = ca, %i : !llvm.ptr<3>, !llvm.ptr<1>, i32
    nvvm.cp.async.commit.group
    nvvm.cp.async.wait.group 1
    nvvm.cp.async.mbarrier.arrive %s {noinc = true} : !llvm.ptr<3>
    nvvm.cp.async.bulk.shared.cluster.global %peer, %g, %s, %i multicast_mask = %h l2_cache_hint = %l : !llvm.ptr<7>, !llvm.ptr<1>
    nvvm.cp.async.bulk.global.shared.cta %g, %s, %i l2_cache_hint = %l byte_mask = %h : !llvm.ptr<1>, !llvm.ptr<3>
    nvvm.cp.async.bulk.shared.cluster.shared.cta %peer, %s, %s, %i : !llvm.ptr<7>, !llvm.ptr<3>
    nvvm.cp.async.bulk.prefetch %g, %i l2_cache_hint = %l : !llvm.ptr<1>
    nvvm.cp.async.bulk.tensor.shared.cluster.global %peer, %map, %s, box[%i, %i] multicast_mask = %h predicate = %p : !llvm.ptr<7>, !llvm.ptr
    nvvm.cp.async.bulk.tensor.shared.cluster.global %s, %map, %s, box[%i, %i, %i] im2col[%h] {isCTAOnly = true, mode = #nvvm.tma_load_mode<im2col>} : !llvm.ptr<3>, !llvm.ptr
    nvvm.cp.async.bulk.tensor.global.shared.cta %map, %s, box[%i, %i], predicate = %p : !llvm.ptr, !llvm.ptr<3>
    nvvm.cp.async.bulk.tensor.reduce %map, %s, box[%i] {redKind = #nvvm.tma_redux_kind<add>} : !llvm.ptr, !llvm.ptr<3>
    nvvm.cp.async.bulk.tensor.prefetch %map, box[%i] l2_cache_hint = %l : !llvm.ptr
    nvvm.cp.async.bulk.commit.group
    nvvm.cp.async.bulk.wait_group 0 {read}
    nvvm.prefetch level = L2, evict_priority = evict_last, %g : !llvm.ptr<1>
    nvvm.prefetch tensormap, %map, predicate = %p : !llvm.ptr, i1
    nvvm.st.bulk %s, size = %l : !llvm.ptr<3>
    %mapped = nvvm.mapa %s, %i : !llvm.ptr<3> -> !llvm.ptr<7>
    llvm.return
  }

  llvm.func @matrices(%s: !llvm.ptr<3>, %i: i32, %d: i64, %acc: !acc, %ints: !ints, %h: vector<2xf16>, %f: f32) {
    %a = nvvm.ldmatrix %s {eltType = #nvvm.ld_st_matrix_elt_type<b16>, layout = #nvvm.mma_layout<row>, num = 4 : i32, shape = #nvvm.ld_st_matrix_shape<m = 8, n = 8>} : (!llvm.ptr<3>) -> !ints
    nvvm.stmatrix %s, %i, %i {eltType = #nvvm.ld_st_matrix_elt_type<b16>, layout = #nvvm.mma_layout<col>, shape = #nvvm.ld_st_matrix_shape<m = 8, n = 8>} : !llvm.ptr<3>, i32, i32
    %b = nvvm.mma.sync A[%h, %h, %h, %h] B[%h, %h] C[%f, %f, %f, %f] {layoutA = #nvvm.mma_layout<row>, layoutB = #nvvm.mma_layout<col>, shape = #nvvm.shape<m = 16, n = 8, k = 16>} : (vector<2xf16>, vector<2xf16>, f32) -> !acc
    %t = nvvm.mma.sync A[%i, %i] B[%i] C[%f, %f, %f, %f] {layoutA = #nvvm.mma_layout<row>, layoutB = #nvvm.mma_layout<col>, multiplicandAPtxType = #nvvm.mma_type<tf32>, multiplicandBPtxType = #nvvm.mma_type<tf32>, shape = #nvvm.shape<m = 16, n = 8, k = 4>} : (i32, i32, f32) -> !acc
    %u = nvvm.mma.sp.sync A[%h, %h] B[%h, %h] C[%f, %f, %f, %f] sparseMetadata[%i] selector[%i] {shape = #nvvm.shape<m = 16, n = 8, k = 16>} : (vector<2xf16>, vector<2xf16>, f32) -> !acc
    nvvm.wgmma.fence.aligned
    %c = nvvm.wgmma.mma_async %d, %d, %acc, <m = 64, n = 8, k = 16>, D[<f32>, <zero>], A[<bf16>, <neg>, <col>], B[<bf16>, <one>, <row>] : !acc -> !acc
    %e = nvvm.wgmma.mma_async %d, %d, %ints, <m = 64, n = 8, k = 32>, D[<s32>, <one>, <satfinite>], A[<s8>, <one>, <row>], B[<u8>, <one>, <col>] : !ints -> !ints
    nvvm.wgmma.commit.group.sync.aligned
    nvvm.wgmma.wait.group.sync.aligned 0
    llvm.return
  }

  llvm.func @tensor_memory(%s: !llvm.ptr<3>, %t: !llvm.ptr<6>, %i: i32, %h: i16, %d: i64, %p: i1, %b: i8, %mask: vector<4xi32>) {
    nvvm.tcgen05.alloc %s, %i {group = #nvvm.cta_group<cta_2>} : !llvm.ptr<3>, i32
    nvvm.tcgen05.relinquish_alloc_permit
    %v = nvvm.tcgen05.ld %t, %d pack {shape = #nvvm.tcgen05_ldst_shape<shape_16x32bx2>} : vector<2xi32>
    nvvm.tcgen05.st %t, %i unpack {shape = #nvvm.tcgen05_ldst_shape<shape_32x32b>} : i32
    nvvm.tcgen05.wait <load>
    nvvm.tcgen05.fence <before>
    nvvm.tcgen05.cp %t, %d {multicast = #nvvm.tcgen05_cp_multicast<warpx4>, shape = #nvvm.tcgen05_cp_shape<shape_32x128b>, srcFormat = #nvvm.tcgen05_cp_src_fmt<b6x16_p32>}
    nvvm.tcgen05.shift %t : !llvm.ptr<6>
    %desc = nvvm.tcgen05.mma_smem_desc(%i, %i, %i, %b, %p, %b) : (i32, i32, i32, i8, i1, i8) -> i64
    nvvm.tcgen05.mma %t, %d, %d, %i, %p scale = %d mask = %mask {ctaGroup = #nvvm.cta_group<cta_1>, kind = #nvvm.tcgen05_mma_kind<f16>} : (!llvm.ptr<6>, i64, i64, i32, i1, i64, vector<4xi32>)
    nvvm.tcgen05.mma.sp %t, %t, %d, %i, %p, %t {aShift, collectorOp = #nvvm.tcgen05_mma_collectorop<lastuse>, ctaGroup = #nvvm.cta_group<cta_1>, kind = #nvvm.tcgen05_mma_kind<i8>} : (!llvm.ptr<6>, !llvm.ptr<6>, i64, i32, i1, !llvm.ptr<6>)
    nvvm.tcgen05.mma.block_scale %t, %d, %d, %i, %p, %t, %t {blockScale = #nvvm.tcgen05_mma_block_scale<block32>, ctaGroup = #nvvm.cta_group<cta_1>, kind = #nvvm.block_scale_kind<mxf4>} : (!llvm.ptr<6>, i64, i64, i32, i1, !llvm.ptr<6>, !llvm.ptr<6>)
    nvvm.tcgen05.mma.sp.block_scale %t, %d, %d, %i, %p, %t, %t, %t {ctaGroup = #nvvm.cta_group<cta_1>, kind = #nvvm.block_scale_kind<mxf4>} : (!llvm.ptr<6>, i64, i64, i32, i1, !llvm.ptr<6>, !llvm.ptr<6>, !llvm.ptr<6>)
    nvvm.tcgen05.mma.ws %t, %d, %d, %i, %p, %d {collectorBBuffer = #nvvm.tcgen05_mma_collectorb<b1>, kind = #nvvm.tcgen05_mma_kind<tf32>} : (!llvm.ptr<6>, i64, i64, i32, i1, i64)
    nvvm.tcgen05.mma.ws.sp %t, %d, %d, %i, %p, %t {kind = #nvvm.tcgen05_mma_kind<f16>} : (!llvm.ptr<6>, i64, i64, i32, i1, !llvm.ptr<6>)
    nvvm.tcgen05.commit %s, multicast_mask = %h : !llvm.ptr<3>, i16
    nvvm.tcgen05.dealloc %t, %i : !llvm.ptr<6>, i32
    llvm.return
  }

  llvm.func @threads(%i: i32, %f: f32, %p: i1, %s: !llvm.ptr<3>, %wide: i128) {
    %tid = nvvm.read.ptx.sreg.tid.x range <i32, 0, 128> : i32
    %cta = nvvm.read.ptx.sreg.cluster.ctarank : i32
    %time = nvvm.read.ptx.sreg.clock64 : i64
    %one = nvvm.elect.sync -> i1
    %a = nvvm.shfl.sync bfly %i, %f, %i, %i : f32 -> f32
    %b = nvvm.shfl.sync idx %i, %i, %i, %i {return_value_and_is_valid} : i32 -> !llvm.struct<(i32, i1)>
    %c = nvvm.vote.sync ballot %i, %p -> i32
    %d = nvvm.match.sync any %i, %i : i32 -> i32
    %e = nvvm.redux.sync fmax %f, %i {abs = true} : f32 -> f32
    %g = nvvm.rcp.approx.ftz.f %f : f32
    %h = nvvm.prmt <default> %i, %i, %i : i32
    %j = nvvm.inline_ptx "add.s32 {$w0}, {$r0}, {$rw0};" ro(%i : i32) rw(%i : i32) -> i32
    nvvm.inline_ptx "trap;", predicate = %p
    nvvm.setmaxregister increase 232
    nvvm.griddepcontrol launch_dependents
    nvvm.nanosleep %i
    nvvm.clusterlaunchcontrol.try.cancel multicast, %s, %s
    %k = nvvm.clusterlaunchcontrol.query.cancel query = is_canceled, %wide : i1
    nvvm.breakpoint
    nvvm.exit
    llvm.return
  }

  llvm.func @wmma(%s: !llvm.ptr<3>, %i: i32, %f: f32) {
    %a = nvvm.wmma.load %s, %i {eltype = #nvvm.mma_type<tf32>, frag = #nvvm.mma_frag<a>, k = 8 : i32, layout = #nvvm.mma_layout<row>, m = 16 : i32, n = 16 : i32} : (!llvm.ptr<3>) -> !ints
    %d = nvvm.wmma.mma %i, %i, %i, %i, %i, %i, %i, %i, %f, %f, %f, %f, %f, %f, %f, %f {eltypeA = #nvvm.mma_type<tf32>, eltypeB = #nvvm.mma_type<f32>, k = 8 : i32, layoutA = #nvvm.mma_layout<row>, layoutB = #nvvm.mma_layout<row>, m = 16 : i32, n = 16 : i32} : (i32, i32, i32, i32, i32, i32, i32, i32, f32, f32, f32, f32, f32, f32, f32, f32) -> !llvm.struct<(f32, f32, f32, f32, f32, f32, f32, f32)>
    nvvm.wmma.store %s, %i, %f, %f, %f, %f, %f, %f, %f, %f {eltype = #nvvm.mma_type<f32>, k = 8 : i32, layout = #nvvm.mma_layout<row>, m = 16 : i32, n = 16 : i32} : !llvm.ptr<3>, f32, f32, f32, f32, f32, f32, f32, f32
    llvm.return
  }
}
