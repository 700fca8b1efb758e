// RUN: warploom-opt %s --fuse-forall | FileCheck %s

// The region holds the whole producer, and the consumer's slice comes after it.
// CHECK-LABEL: @equal_counts
// CHECK-NEXT: %[[ALLOC:.+]] = bufferization.alloc_tensor() <{memory_space = #gpu.address_space<workgroup>}>
// CHECK-NEXT: %empty = tensor.empty
// CHECK-NEXT: scf.forall (%[[ID:.+]]) in (16)
// CHECK-NEXT: %[[SHARED:.+]] = iree_gpu.barrier_region ins(%[[ALLOC]] : tensor<64xf32>)
// CHECK-NEXT: ^bb0(%[[INIT:.+]]: tensor<64xf32>)
// CHECK: %[[LOOP:.+]] = scf.for %{{.+}} = %c0 to %c16 step %c16{{.*}} iter_args(%[[TILE:.+]] = %[[INIT]])
// CHECK: tensor.extract_slice %input
// CHECK-NEXT: tensor.insert_slice %{{.+}} into %[[TILE]]
// CHECK: } {unroll_loop}
// CHECK-NEXT: iree_gpu.yield %[[LOOP]]
// CHECK: tensor.extract_slice %[[SHARED]]
func.func @equal_counts(%input: tensor<64xf32>) -> tensor<64xf32> {
  %empty = tensor.empty() : tensor<64xf32>
  %staged = scf.forall (%i) in (16) shared_outs(%out = %empty) -> (tensor<64xf32>) {
    %at = affine.apply affine_map<(d0) -> (d0 * 4)>(%i)
    %part = tensor.extract_slice %input[%at] [4] [1] : tensor<64xf32> to tensor<4xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %part into %out[%at] [4] [1] : tensor<4xf32> into tensor<64xf32>
    }
  } {mapping = [#gpu.thread<x>]}
  %result = scf.forall (%i) in (16) shared_outs(%out = %empty) -> (tensor<64xf32>) {
    %at = affine.apply affine_map<(d0) -> (d0 * 4)>(%i)
    %part = tensor.extract_slice %staged[%at] [4] [1] : tensor<64xf32> to tensor<4xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %part into %out[%at] [4] [1] : tensor<4xf32> into tensor<64xf32>
    }
  } {mapping = [#gpu.thread<x>]}
  return %result : tensor<64xf32>
}

// Each of 16 workers runs four of 64 iterations.
// CHECK-LABEL: @more_producers
// CHECK: scf.forall (%[[ID:.+]]) in (16)
// CHECK: scf.for %[[ROUND:.+]] = %c0 to %c64 step %c16
// CHECK-NEXT: %[[FLAT:.+]] = affine.apply affine_map<(d0, d1) -> (d0 + d1)>(%[[ROUND]], %[[ID]])
// CHECK-NEXT: affine.delinearize_index %[[FLAT]] into (64)
func.func @more_producers(%input: tensor<64xf32>) -> tensor<64xf32> {
  %empty = tensor.empty() : tensor<64xf32>
  %staged = scf.forall (%i) in (64) shared_outs(%out = %empty) -> (tensor<64xf32>) {
    %part = tensor.extract_slice %input[%i] [1] [1] : tensor<64xf32> to tensor<1xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %part into %out[%i] [1] [1] : tensor<1xf32> into tensor<64xf32>
    }
  } {mapping = [#gpu.thread<x>]}
  %result = scf.forall (%i) in (16) shared_outs(%out = %empty) -> (tensor<64xf32>) {
    %at = affine.apply affine_map<(d0) -> (d0 * 4)>(%i)
    %part = tensor.extract_slice %staged[%at] [4] [1] : tensor<64xf32> to tensor<4xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %part into %out[%at] [4] [1] : tensor<4xf32> into tensor<64xf32>
    }
  } {mapping = [#gpu.thread<x>]}
  return %result : tensor<64xf32>
}

// Workers beyond the producer's count skip the loop, and still meet at the barriers.
// CHECK-LABEL: @fewer_producers
// CHECK: scf.forall (%[[ID:.+]]) in (16)
// CHECK: %[[FIRST:.+]] = affine.apply affine_map<(d0) -> (d0)>(%[[ID]])
// CHECK: scf.for %{{.+}} = %[[FIRST]] to %c4 step %c16
func.func @fewer_producers(%input: tensor<64xf32>) -> tensor<64xf32> {
  %empty = tensor.empty() : tensor<64xf32>
  %staged = scf.forall (%i) in (4) shared_outs(%out = %empty) -> (tensor<64xf32>) {
    %at = affine.apply affine_map<(d0) -> (d0 * 16)>(%i)
    %part = tensor.extract_slice %input[%at] [16] [1] : tensor<64xf32> to tensor<16xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %part into %out[%at] [16] [1] : tensor<16xf32> into tensor<64xf32>
    }
  } {mapping = [#gpu.thread<x>]}
  %result = scf.forall (%i) in (16) shared_outs(%out = %empty) -> (tensor<64xf32>) {
    %at = affine.apply affine_map<(d0) -> (d0 * 4)>(%i)
    %part = tensor.extract_slice %staged[%at] [4] [1] : tensor<64xf32> to tensor<4xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %part into %out[%at] [4] [1] : tensor<4xf32> into tensor<64xf32>
    }
  } {mapping = [#gpu.thread<x>]}
  return %result : tensor<64xf32>
}

// The producer's count need not be a constant.
// CHECK-LABEL: @dynamic_producer
// CHECK: %[[COUNT:.+]] = affine.apply affine_map<()[s0] -> (s0)>()[%count]
// CHECK: scf.for %{{.+}} to %[[COUNT]] step %c16
func.func @dynamic_producer(%input: tensor<64xf32>, %count: index) -> tensor<64xf32> {
  %empty = tensor.empty() : tensor<64xf32>
  %staged = scf.forall (%i) in (%count) shared_outs(%out = %empty) -> (tensor<64xf32>) {
    %part = tensor.extract_slice %input[%i] [1] [1] : tensor<64xf32> to tensor<1xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %part into %out[%i] [1] [1] : tensor<1xf32> into tensor<64xf32>
    }
  } {mapping = [#gpu.thread<x>]}
  %result = scf.forall (%i) in (16) shared_outs(%out = %empty) -> (tensor<64xf32>) {
    %at = affine.apply affine_map<(d0) -> (d0 * 4)>(%i)
    %part = tensor.extract_slice %staged[%at] [4] [1] : tensor<64xf32> to tensor<4xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %part into %out[%at] [4] [1] : tensor<4xf32> into tensor<64xf32>
    }
  } {mapping = [#gpu.thread<x>]}
  return %result : tensor<64xf32>
}

// Threads go into the loop over lanes, and the warp's slice follows them in.
// CHECK-LABEL: @into_warps_and_lanes
// CHECK: scf.forall (%warp) in (2)
// CHECK: scf.forall (%lane) in (32)
// CHECK-NEXT: %[[SHARED:.+]] = iree_gpu.barrier_region
// CHECK: (d0 + d1 * 32 + d2)>(%{{.+}}, %warp, %lane)
// CHECK: %theirs = tensor.extract_slice %[[SHARED]]
func.func @into_warps_and_lanes(%input: tensor<64xf32>) -> tensor<64xf32> {
  %empty = tensor.empty() : tensor<64xf32>
  %staged = scf.forall (%i) in (64) shared_outs(%out = %empty) -> (tensor<64xf32>) {
    %part = tensor.extract_slice %input[%i] [1] [1] : tensor<64xf32> to tensor<1xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %part into %out[%i] [1] [1] : tensor<1xf32> into tensor<64xf32>
    }
  } {mapping = [#gpu.thread<x>]}
  %result = scf.forall (%warp) in (2) shared_outs(%out = %empty) -> (tensor<64xf32>) {
    %at = affine.apply affine_map<(d0) -> (d0 * 32)>(%warp)
    %theirs = tensor.extract_slice %staged[%at] [32] [1] : tensor<64xf32> to tensor<32xf32>
    %ours = tensor.extract_slice %out[%at] [32] [1] : tensor<64xf32> to tensor<32xf32>
    %all = scf.forall (%lane) in (32) shared_outs(%own = %ours) -> (tensor<32xf32>) {
      %part = tensor.extract_slice %theirs[%lane] [1] [1] : tensor<32xf32> to tensor<1xf32>
      scf.forall.in_parallel {
        tensor.parallel_insert_slice %part into %own[%lane] [1] [1] : tensor<1xf32> into tensor<32xf32>
      }
    } {mapping = [#iree_gpu.lane_id<0>]}
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %all into %out[%at] [32] [1] : tensor<32xf32> into tensor<64xf32>
    }
  } {mapping = [#gpu.warp<linear_dim_0>]}
  return %result : tensor<64xf32>
}

// A copy by whole warps keeps each lane in its place.
// CHECK-LABEL: @lanes_into_lanes
// CHECK: iree_gpu.barrier_region
// CHECK: %[[POINT:[a-z0-9_]+]]:2 = affine.delinearize_index %{{.+}} into (2, 32)
// CHECK: %[[COPIED:.+]] = iree_gpu.coalesced_gather_dma %{{.+}} lane(%[[POINT]]#1) {{.*}} -> tensor<32xf32>
// CHECK-NEXT: tensor.insert_slice %[[COPIED]]
func.func @lanes_into_lanes(%input: tensor<64xf32>) -> tensor<64xf32> {
  %empty = tensor.empty() : tensor<64xf32>
  %staged = scf.forall (%warp) in (2) shared_outs(%out = %empty) -> (tensor<64xf32>) {
    %at = affine.apply affine_map<(d0) -> (d0 * 32)>(%warp)
    %theirs = tensor.extract_slice %input[%at] [32] [1] : tensor<64xf32> to tensor<32xf32>
    %ours = tensor.extract_slice %out[%at] [32] [1] : tensor<64xf32> to tensor<32xf32>
    %all = scf.forall (%lane) in (32) shared_outs(%own = %ours) -> (tensor<32xf32>) {
      scf.forall.in_parallel {
        iree_gpu.coalesced_gather_dma %theirs into %own lane(%lane) : tensor<32xf32>, tensor<32xf32>, index
      }
    } {mapping = [#iree_gpu.lane_id<0>]}
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %all into %out[%at] [32] [1] : tensor<32xf32> into tensor<64xf32>
    }
  } {mapping = [#gpu.warp<linear_dim_0>]}
  %result = scf.forall (%warp) in (2) shared_outs(%out = %empty) -> (tensor<64xf32>) {
    %at = affine.apply affine_map<(d0) -> (d0 * 32)>(%warp)
    %theirs = tensor.extract_slice %staged[%at] [32] [1] : tensor<64xf32> to tensor<32xf32>
    %ours = tensor.extract_slice %out[%at] [32] [1] : tensor<64xf32> to tensor<32xf32>
    %all = scf.forall (%lane) in (32) shared_outs(%own = %ours) -> (tensor<32xf32>) {
      %part = tensor.extract_slice %theirs[%lane] [1] [1] : tensor<32xf32> to tensor<1xf32>
      scf.forall.in_parallel {
        tensor.parallel_insert_slice %part into %own[%lane] [1] [1] : tensor<1xf32> into tensor<32xf32>
      }
    } {mapping = [#iree_gpu.lane_id<0>]}
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %all into %out[%at] [32] [1] : tensor<32xf32> into tensor<64xf32>
    }
  } {mapping = [#gpu.warp<linear_dim_0>]}
  return %result : tensor<64xf32>
}

// Each producer gets its own allocation and region, in their order; a swizzle hint is kept.
// CHECK-LABEL: @several_producers
// CHECK: %[[HINTED:.+]] = iree_codegen.swizzle_hint
// CHECK: scf.forall
// CHECK-NEXT: %[[FIRST:.+]] = iree_gpu.barrier_region ins(%[[HINTED]]
// CHECK: %[[SECOND:.+]] = iree_gpu.barrier_region
// CHECK: arith.addf %[[FIRST]], %[[SECOND]]
func.func @several_producers(%input: tensor<64xf32>) -> tensor<64xf32> {
  %empty = tensor.empty() : tensor<64xf32>
  %hinted = iree_codegen.swizzle_hint %empty[#iree_codegen.rotate_rows<8, 2>] : tensor<64xf32>
  %left = scf.forall (%i) in (16) shared_outs(%out = %hinted) -> (tensor<64xf32>) {
    %at = affine.apply affine_map<(d0) -> (d0 * 4)>(%i)
    %part = tensor.extract_slice %input[%at] [4] [1] : tensor<64xf32> to tensor<4xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %part into %out[%at] [4] [1] : tensor<4xf32> into tensor<64xf32>
    }
  } {mapping = [#gpu.thread<x>]}
  %right = scf.forall (%i) in (32) shared_outs(%out = %empty) -> (tensor<64xf32>) {
    %at = affine.apply affine_map<(d0) -> (d0 * 2)>(%i)
    %part = tensor.extract_slice %input[%at] [2] [1] : tensor<64xf32> to tensor<2xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %part into %out[%at] [2] [1] : tensor<2xf32> into tensor<64xf32>
    }
  } {mapping = [#gpu.thread<x>]}
  %result = scf.forall (%i) in (16) shared_outs(%out = %empty) -> (tensor<64xf32>) {
    %at = affine.apply affine_map<(d0) -> (d0 * 4)>(%i)
    %sum = arith.addf %left, %right : tensor<64xf32>
    %part = tensor.extract_slice %sum[%at] [4] [1] : tensor<64xf32> to tensor<4xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %part into %out[%at] [4] [1] : tensor<4xf32> into tensor<64xf32>
    }
  } {mapping = [#gpu.thread<x>]}
  return %result : tensor<64xf32>
}

// The allocation stays outside the sequential loop, and the barriers inside it.
// CHECK-LABEL: @inside_a_loop
// CHECK: bufferization.alloc_tensor
// CHECK: scf.for 
// CHECK-NEXT: scf.forall
// CHECK-NEXT: iree_gpu.barrier_region
func.func @inside_a_loop(%input: tensor<64xf32>, %n: index) -> tensor<64xf32> {
  %empty = tensor.empty() : tensor<64xf32>
  %last = scf.for %k = %n to %n step %n iter_args(%carried = %input) -> (tensor<64xf32>) {
    %staged = scf.forall (%i) in (16) shared_outs(%out = %empty) -> (tensor<64xf32>) {
      %at = affine.apply affine_map<(d0) -> (d0 * 4)>(%i)
      %part = tensor.extract_slice %input[%at] [4] [1] : tensor<64xf32> to tensor<4xf32>
      scf.forall.in_parallel {
        tensor.parallel_insert_slice %part into %out[%at] [4] [1] : tensor<4xf32> into tensor<64xf32>
      }
    } {mapping = [#gpu.thread<x>]}
    %result = scf.forall (%i) in (16) shared_outs(%out = %carried) -> (tensor<64xf32>) {
      %at = affine.apply affine_map<(d0) -> (d0 * 4)>(%i)
      %part = tensor.extract_slice %staged[%at] [4] [1] : tensor<64xf32> to tensor<4xf32>
      scf.forall.in_parallel {
        tensor.parallel_insert_slice %part into %out[%at] [4] [1] : tensor<4xf32> into tensor<64xf32>
      }
    } {mapping = [#gpu.thread<x>]}
    scf.yield %result : tensor<64xf32>
  }
  return %last : tensor<64xf32>
}
