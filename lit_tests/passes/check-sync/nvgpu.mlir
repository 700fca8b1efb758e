// RUN: warploom-opt %s --check-sync --split-input-file --verify-diagnostics

// A launch takes its block size and its constants from the code around it. A transpose in a loop
// needs a second barrier.
func.func @transpose(%n: index, %v: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1) threads(%x, %y, %z) in (%sx = %c8, %sy = %c8, %sz = %c1) workgroup(%tile : memref<8x9xf32, 3>) {
    scf.for %i = %c0 to %n step %c1 {
      // expected-error @below {{missing barrier}}
      memref.store %v, %tile[%y, %x] : memref<8x9xf32, 3>
      gpu.barrier
      // expected-note @below {{reads it here (iteration 0 of 2 trips)}}
      %w = memref.load %tile[%x, %y] : memref<8x9xf32, 3>
    }
    gpu.terminator
  }
  return
}

// -----

// Each thread's own element needs no barrier; its neighbour's does.
!row = memref<128xf32, #gpu.address_space<workgroup>>
gpu.module @kernels {
  gpu.func @neighbour(%v: f32) workgroup(%buf : !row) kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
    %tid = gpu.thread_id x
    %c1 = arith.constant 1 : index
    // expected-note @below {{writes it here}}
    memref.store %v, %buf[%tid] : !row
    %own = memref.load %buf[%tid] : !row
    %next = arith.xori %tid, %c1 : index
    // expected-error @below {{missing barrier}}
    %other = memref.load %buf[%next] : !row
    gpu.return
  }
}

// -----

// A warp barrier is enough within a warp, but not across warps.
!row = memref<128xf32, #gpu.address_space<workgroup>>
gpu.module @kernels {
  gpu.func @warp_barrier(%v: f32) workgroup(%buf : !row) kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
    %tid = gpu.thread_id x
    %c1 = arith.constant 1 : index
    %c32 = arith.constant 32 : index
    %all = arith.constant -1 : i32
    // expected-note @below {{writes it here, in threads}}
    memref.store %v, %buf[%tid] : !row
    nvvm.bar.warp.sync %all : i32
    %near = arith.xori %tid, %c1 : index
    %a = memref.load %buf[%near] : !row
    %far = arith.xori %tid, %c32 : index
    // expected-error @below {{missing barrier}}
    %b = memref.load %buf[%far] : !row
    gpu.return
  }
}

// -----

// One step of a tree reduction, in which only half of the threads work.
!row = memref<128xf32, #gpu.address_space<workgroup>>
gpu.module @kernels {
  gpu.func @reduction_step(%v: f32) workgroup(%buf : !row) kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
    %tid = gpu.thread_id x
    %c0 = arith.constant 0 : index
    %c64 = arith.constant 64 : index
    memref.store %v, %buf[%tid] : !row
    gpu.barrier
    %low = arith.cmpi ult, %tid, %c64 : index
    scf.if %low {
      %far = arith.addi %tid, %c64 : index
      %other = memref.load %buf[%far] : !row
      memref.store %other, %buf[%tid] : !row
    }
    gpu.barrier
    %sum = memref.load %buf[%c0] : !row
    gpu.return
  }
}

// -----

// Only half of the threads reach the barrier.
gpu.module @kernels {
  gpu.func @divergent() kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
    %tid = gpu.thread_id x
    %c64 = arith.constant 64 : index
    %low = arith.cmpi ult, %tid, %c64 : index
    scf.if %low {
      // expected-error @below {{deadlock: 64 of the threads that this barrier waits for never reach it}}
      gpu.barrier
    }
    gpu.return
  }
}

// -----

// The wait leaves the one group pending.
!row = memref<128xf32, #gpu.address_space<workgroup>>
gpu.module @kernels {
  gpu.func @cp_async(%src: memref<128xf32>) workgroup(%buf : !row) kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
    %tid = gpu.thread_id x
    // expected-note @below {{writes it here}}
    %copy = nvgpu.device_async_copy %src[%tid], %buf[%tid], 1 : memref<128xf32> to !row
    %group = nvgpu.device_async_create_group %copy
    // expected-note @below {{this wait leaves 1 group pending}}
    nvgpu.device_async_wait %group {numGroups = 1 : i32}
    // expected-error @below {{read before the data has landed}}
    %own = memref.load %buf[%tid] : !row
    gpu.return
  }
}

// -----

// An mbarrier on which every thread arrives orders memory as a barrier does. A test counts only
// where it has passed.
!row = memref<128xf32, #gpu.address_space<workgroup>>
!bars = !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>>
gpu.module @kernels {
  gpu.func @spin_on_a_test(%v: f32) workgroup(%buf : !row) kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
    %tid = gpu.thread_id x
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c128 = arith.constant 128 : index
    %bars = nvgpu.mbarrier.create -> !bars
    %first = arith.cmpi eq, %tid, %c0 : index
    %true = arith.constant true
    nvgpu.mbarrier.init %bars[%c0], %c128, predicate = %first : !bars
    gpu.barrier
    // expected-note @below {{writes it here}}
    memref.store %v, %buf[%tid] : !row
    %token = nvgpu.mbarrier.arrive %bars[%c0] : !bars -> !nvgpu.mbarrier.token
    %ignored = nvgpu.mbarrier.test.wait %bars[%c0], %token : !bars, !nvgpu.mbarrier.token
    %next = arith.xori %tid, %c1 : index
    // expected-error @below {{missing barrier}}
    %early = memref.load %buf[%next] : !row
    scf.while : () -> () {
      %passed = nvgpu.mbarrier.test.wait %bars[%c0], %token : !bars, !nvgpu.mbarrier.token
      %again = arith.xori %passed, %true : i1
      scf.condition(%again)
    } do {
      scf.yield
    }
    %late = memref.load %buf[%next] : !row
    gpu.return
  }
}

// -----

// Every thread arrives, but the init counts just one.
!bars = !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>>
gpu.module @kernels {
  gpu.func @all_arrive() kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
    %tid = gpu.thread_id x
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %bars = nvgpu.mbarrier.create -> !bars
    %first = arith.cmpi eq, %tid, %c0 : index
    // expected-note @below {{the count is set here}}
    nvgpu.mbarrier.init %bars[%c0], %c1, predicate = %first : !bars
    gpu.barrier
    // expected-error @below {{too many arrivals}}
    %token = nvgpu.mbarrier.arrive %bars[%c0] : !bars -> !nvgpu.mbarrier.token
    gpu.return
  }
}
