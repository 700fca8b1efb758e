// RUN: warploom-opt %s --fuse-forall --remarks -o %t 2>&1 | FileCheck %s
// RUN: not grep barrier_region %t

// The result must stay whole for a user outside the consumer.
// CHECK: remark: not fused: its result is unused
// CHECK: remark: not fused: its result is not used within just one loop
func.func @other_user(%input: tensor<64xf32>) -> tensor<64xf32> {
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
  return %staged : tensor<64xf32>
}

// Elements that the producer does not write keep their first values.
// CHECK: remark: not fused: it does not write into a tensor.empty
func.func @initial_contents(%input: tensor<64xf32>) -> tensor<64xf32> {
  %empty = tensor.empty() : tensor<64xf32>
  %staged = scf.forall (%i) in (16) shared_outs(%out = %input) -> (tensor<64xf32>) {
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

// Warps are not threads.
// CHECK: remark: not fused: the consumer is mapped to another kind of worker
func.func @other_workers(%input: tensor<64xf32>) -> tensor<64xf32> {
  %empty = tensor.empty() : tensor<64xf32>
  %staged = scf.forall (%i) in (16) shared_outs(%out = %empty) -> (tensor<64xf32>) {
    %at = affine.apply affine_map<(d0) -> (d0 * 4)>(%i)
    %part = tensor.extract_slice %input[%at] [4] [1] : tensor<64xf32> to tensor<4xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %part into %out[%at] [4] [1] : tensor<4xf32> into tensor<64xf32>
    }
  } {mapping = [#gpu.warp<x>]}
  %result = scf.forall (%i) in (16) shared_outs(%out = %empty) -> (tensor<64xf32>) {
    %at = affine.apply affine_map<(d0) -> (d0 * 4)>(%i)
    %part = tensor.extract_slice %staged[%at] [4] [1] : tensor<64xf32> to tensor<4xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %part into %out[%at] [4] [1] : tensor<4xf32> into tensor<64xf32>
    }
  } {mapping = [#gpu.thread<x>]}
  return %result : tensor<64xf32>
}

// The first dimension must vary slowest.
// CHECK: remark: not fused: the producer's mapping is not in descending order
func.func @ascending(%input: tensor<64xf32>) -> tensor<64xf32> {
  %empty = tensor.empty() : tensor<64xf32>
  %staged = scf.forall (%i, %j) in (16, 1) shared_outs(%out = %empty) -> (tensor<64xf32>) {
    %at = affine.apply affine_map<(d0) -> (d0 * 4)>(%i)
    %part = tensor.extract_slice %input[%at] [4] [1] : tensor<64xf32> to tensor<4xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %part into %out[%at] [4] [1] : tensor<4xf32> into tensor<64xf32>
    }
  } {mapping = [#gpu.thread<x>, #gpu.thread<y>]}
  %result = scf.forall (%i) in (16) shared_outs(%out = %empty) -> (tensor<64xf32>) {
    %at = affine.apply affine_map<(d0) -> (d0 * 4)>(%i)
    %part = tensor.extract_slice %staged[%at] [4] [1] : tensor<64xf32> to tensor<4xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %part into %out[%at] [4] [1] : tensor<4xf32> into tensor<64xf32>
    }
  } {mapping = [#gpu.thread<x>]}
  return %result : tensor<64xf32>
}

// The iterations must be numbered from 0.
// CHECK: remark: not fused: the producer does not count from 0
func.func @not_normalized(%input: tensor<64xf32>) -> tensor<64xf32> {
  %empty = tensor.empty() : tensor<64xf32>
  %staged = scf.forall (%i) = (1) to (16) step (1) shared_outs(%out = %empty) -> (tensor<64xf32>) {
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

// The other threads would never reach the barriers.
// CHECK: remark: not fused: the consumer runs on 16 threads of a workgroup of 32
func.func @half_the_threads(%input: tensor<64xf32>) -> tensor<64xf32> attributes {gpu.known_block_size = array<i32: 32, 1, 1>} {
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

// The first round would read what only the second produces.
// CHECK: remark: not fused: the consumer runs on 16 threads of a workgroup of 8
func.func @two_rounds(%input: tensor<64xf32>) -> tensor<64xf32> attributes {gpu.known_block_size = array<i32: 8, 1, 1>} {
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

// Nothing shows that every thread runs the consumer once.
// CHECK: remark: not fused: the consumer's number of workers is not a constant
func.func @dynamic_consumer(%input: tensor<64xf32>, %count: index) -> tensor<64xf32> {
  %empty = tensor.empty() : tensor<64xf32>
  %staged = scf.forall (%i) in (16) shared_outs(%out = %empty) -> (tensor<64xf32>) {
    %at = affine.apply affine_map<(d0) -> (d0 * 4)>(%i)
    %part = tensor.extract_slice %input[%at] [4] [1] : tensor<64xf32> to tensor<4xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %part into %out[%at] [4] [1] : tensor<4xf32> into tensor<64xf32>
    }
  } {mapping = [#gpu.thread<x>]}
  %result = scf.forall (%i) in (%count) shared_outs(%out = %empty) -> (tensor<64xf32>) {
    %part = tensor.extract_slice %staged[%i] [1] [1] : tensor<64xf32> to tensor<1xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %part into %out[%i] [1] [1] : tensor<1xf32> into tensor<64xf32>
    }
  } {mapping = [#gpu.thread<x>]}
  return %result : tensor<64xf32>
}

// The barriers would not order a store to other memory.
// CHECK: remark: not fused: it writes to memory
func.func @producer_writes(%input: tensor<64xf32>, %buffer: memref<f32>, %x: f32) -> tensor<64xf32> {
  %empty = tensor.empty() : tensor<64xf32>
  %staged = scf.forall (%i) in (16) shared_outs(%out = %empty) -> (tensor<64xf32>) {
    %at = affine.apply affine_map<(d0) -> (d0 * 4)>(%i)
    memref.store %x, %buffer[] : memref<f32>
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

// The producer's load would move below the store.
// CHECK: remark: not fused: it reads memory that may be written before the consumer
func.func @store_between(%input: tensor<64xf32>, %buffer: memref<f32>, %x: f32) -> tensor<64xf32> {
  %empty = tensor.empty() : tensor<64xf32>
  %staged = scf.forall (%i) in (16) shared_outs(%out = %empty) -> (tensor<64xf32>) {
    %at = affine.apply affine_map<(d0) -> (d0 * 4)>(%i)
    %y = memref.load %buffer[] : memref<f32>
    %part = tensor.extract_slice %input[%at] [4] [1] : tensor<64xf32> to tensor<4xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %part into %out[%at] [4] [1] : tensor<4xf32> into tensor<64xf32>
    }
  } {mapping = [#gpu.thread<x>]}
  memref.store %x, %buffer[] : memref<f32>
  %result = scf.forall (%i) in (16) shared_outs(%out = %empty) -> (tensor<64xf32>) {
    %at = affine.apply affine_map<(d0) -> (d0 * 4)>(%i)
    %part = tensor.extract_slice %staged[%at] [4] [1] : tensor<64xf32> to tensor<4xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %part into %out[%at] [4] [1] : tensor<4xf32> into tensor<64xf32>
    }
  } {mapping = [#gpu.thread<x>]}
  return %result : tensor<64xf32>
}

// Every worker would fill the one shared buffer while others read it.
// CHECK: remark: not fused: the consumer may write into the tensor
func.func @consumer_writes(%input: tensor<64xf32>, %x: f32) -> tensor<64xf32> {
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
    %filled = linalg.fill ins(%x : f32) outs(%staged : tensor<64xf32>) -> tensor<64xf32>
    %part = tensor.extract_slice %filled[%at] [4] [1] : tensor<64xf32> to tensor<4xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %part into %out[%at] [4] [1] : tensor<4xf32> into tensor<64xf32>
    }
  } {mapping = [#gpu.thread<x>]}
  return %result : tensor<64xf32>
}

// Only 4 of the 16 workers would reach the producer's own barrier.
// CHECK: remark: not fused: it has a barrier
func.func @producer_barrier(%input: tensor<64xf32>) -> tensor<64xf32> {
  %empty = tensor.empty() : tensor<64xf32>
  %staged = scf.forall (%i) in (4) shared_outs(%out = %empty) -> (tensor<64xf32>) {
    %at = affine.apply affine_map<(d0) -> (d0 * 16)>(%i)
    %synced = iree_gpu.value_barrier %input : tensor<64xf32>
    %part = tensor.extract_slice %synced[%at] [16] [1] : tensor<64xf32> to tensor<16xf32>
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

// The lanes of one warp would be spread over two.
// CHECK: remark: not fused: its lanes would not be those of one warp
func.func @other_lane_count(%input: tensor<64xf32>) -> tensor<64xf32> {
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
  %result = scf.forall (%warp) in (4) shared_outs(%out = %empty) -> (tensor<64xf32>) {
    %at = affine.apply affine_map<(d0) -> (d0 * 16)>(%warp)
    %theirs = tensor.extract_slice %staged[%at] [16] [1] : tensor<64xf32> to tensor<16xf32>
    %ours = tensor.extract_slice %out[%at] [16] [1] : tensor<64xf32> to tensor<16xf32>
    %all = scf.forall (%lane) in (16) shared_outs(%own = %ours) -> (tensor<16xf32>) {
      %part = tensor.extract_slice %theirs[%lane] [1] [1] : tensor<16xf32> to tensor<1xf32>
      scf.forall.in_parallel {
        tensor.parallel_insert_slice %part into %own[%lane] [1] [1] : tensor<1xf32> into tensor<16xf32>
      }
    } {mapping = [#iree_gpu.lane_id<0>]}
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %all into %out[%at] [16] [1] : tensor<16xf32> into tensor<64xf32>
    }
  } {mapping = [#gpu.warp<linear_dim_0>]}
  return %result : tensor<64xf32>
}

// The number of iterations would overflow.
// CHECK: remark: not fused: the producer has more iterations than an index can count
func.func @too_many(%input: tensor<1xf32>) -> tensor<1xf32> {
  %empty = tensor.empty() : tensor<1xf32>
  %staged = scf.forall (%y, %x) in (128, 4611686018427387904) shared_outs(%out = %empty) -> (tensor<1xf32>) {
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %input into %out[0] [1] [1] : tensor<1xf32> into tensor<1xf32>
    }
  } {mapping = [#gpu.thread<linear_dim_1>, #gpu.thread<linear_dim_0>]}
  %result = scf.forall (%x) in (1) shared_outs(%out = %empty) -> (tensor<1xf32>) {
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %staged into %out[0] [1] [1] : tensor<1xf32> into tensor<1xf32>
    }
  } {mapping = [#gpu.thread<linear_dim_0>]}
  return %result : tensor<1xf32>
}

// The warps store before their lanes start, which is where the producer would go.
// CHECK: remark: not fused: it reads memory that may be written before the consumer
func.func @store_ahead_of_lanes(%m: memref<32xf32>, %x: f32) -> tensor<32xf32> {
  %empty = tensor.empty() : tensor<32xf32>
  %staged = scf.forall (%i) in (32) shared_outs(%out = %empty) -> (tensor<32xf32>) {
    %old = memref.load %m[%i] : memref<32xf32>
    %one = tensor.from_elements %old : tensor<1xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %one into %out[%i] [1] [1] : tensor<1xf32> into tensor<32xf32>
    }
  } {mapping = [#gpu.thread<linear_dim_0>]}
  %result = scf.forall (%warp) in (1) shared_outs(%out = %empty) -> (tensor<32xf32>) {
    memref.store %x, %m[%warp] : memref<32xf32>
    %all = scf.forall (%lane) in (32) shared_outs(%own = %out) -> (tensor<32xf32>) {
      %part = tensor.extract_slice %staged[%lane] [1] [1] : tensor<32xf32> to tensor<1xf32>
      scf.forall.in_parallel {
        tensor.parallel_insert_slice %part into %own[%lane] [1] [1] : tensor<1xf32> into tensor<32xf32>
      }
    } {mapping = [#iree_gpu.lane_id<0>]}
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %all into %out[0] [32] [1] : tensor<32xf32> into tensor<32xf32>
    }
  } {mapping = [#gpu.warp<linear_dim_0>]}
  return %result : tensor<32xf32>
}

// Only the caller knows how many threads there are: here not all of them would reach the barriers.
// CHECK: remark: not fused: its function is called
func.func private @called(%input: tensor<1xf32>) -> tensor<2xf32> {
  %empty = tensor.empty() : tensor<2xf32>
  %staged = scf.forall (%i) in (2) shared_outs(%out = %empty) -> (tensor<2xf32>) {
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %input into %out[%i] [1] [1] : tensor<1xf32> into tensor<2xf32>
    }
  } {mapping = [#gpu.thread<x>]}
  %result = scf.forall (%i) in (2) shared_outs(%out = %empty) -> (tensor<2xf32>) {
    %part = tensor.extract_slice %staged[0] [1] [1] : tensor<2xf32> to tensor<1xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %part into %out[%i] [1] [1] : tensor<1xf32> into tensor<2xf32>
    }
  } {mapping = [#gpu.thread<x>]}
  return %result : tensor<2xf32>
}
func.func @caller(%input: tensor<1xf32>) -> tensor<2xf32> attributes {gpu.known_block_size = array<i32: 128, 1, 1>} {
  %result = func.call @called(%input) : (tensor<1xf32>) -> tensor<2xf32>
  return %result : tensor<2xf32>
}
