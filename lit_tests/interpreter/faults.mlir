// RUN: not warploom interpret %s --split-input-file --grid 2 --arg x=range:128 --arg out=zeros:256 --budget 1000 2>&1 \
// RUN:   | FileCheck %s

// A store past the end of its tensor.
tt.func @bounds(%x: !tt.ptr<i32>, %out: !tt.ptr<i32>) {
  %id = tt.get_program_id x : i32
  %c256 = arith.constant 256 : i32
  %offset = arith.muli %id, %c256 : i32
  %at = tt.addptr %out, %offset : !tt.ptr<i32>, i32
  // CHECK: :[[# @LINE + 1]]:3: error: out of bounds: 'tt.store' writes element 256 of 'out', whose elements are 0 to 255, in program (1, 0, 0)
  tt.store %at, %id : !tt.ptr<i32>
  tt.return
}

// -----
// Two programs store different values to one element.
tt.func @race(%x: !tt.ptr<i32>, %out: !tt.ptr<i32>) {
  %id = tt.get_program_id x : i32
  // CHECK: :[[# @LINE + 1]]:3: error: race between programs: 'tt.store' writes element 0 of 'out', which program (1, 0, 0) writes
  tt.store %out, %id : !tt.ptr<i32>
  tt.return
}

// -----
// Equal values are no race.
tt.func @benign(%x: !tt.ptr<i32>, %out: !tt.ptr<i32>) {
  %c7 = arith.constant 7 : i32
  // CHECK-NOT: error:
  // CHECK: out = [7, 0,
  tt.store %out, %c7 : !tt.ptr<i32>
  tt.return
}

// -----
// A masked load with no `other` leaves its lane undefined.
tt.func @masked(%x: !tt.ptr<i32>, %out: !tt.ptr<i32>) {
  %never = arith.constant false
  %loaded = tt.load %x, %never : !tt.ptr<i32>
  // CHECK: :[[# @LINE + 2]]:3: error: undefined value: a masked lane that has no `other` is stored to global memory
  // CHECK: :[[# @LINE - 2]]:13: note: it is from here
  tt.store %out, %loaded : !tt.ptr<i32>
  tt.return
}

// -----
// Times zero it is defined again, which is how flex attention picks its next block.
tt.func @absorbed(%x: !tt.ptr<i32>, %out: !tt.ptr<i32>) {
  %never = arith.constant false
  %loaded = tt.load %x, %never : !tt.ptr<i32>
  %zero = arith.extui %never : i1 to i32
  %product = arith.muli %loaded, %zero : i32
  // CHECK-NOT: error:
  // CHECK: out = [0, 0,
  tt.store %out, %product : !tt.ptr<i32>
  tt.return
}

// -----
// 2^16 * 2^16 is 0 in 32 bits, so the access stays inside, at the wrong element.
tt.func @overflow(%x: !tt.ptr<i32>, %out: !tt.ptr<i32>) {
  %big = arith.constant 65536 : i32
  %offset = arith.muli %big, %big : i32
  %at = tt.addptr %x, %offset : !tt.ptr<i32>, i32
  // CHECK: :[[# @LINE + 1]]:13: error: 32-bit overflow: the address of 'tt.load' is made from an 'arith.muli' that wraps around
  %loaded = tt.load %at : !tt.ptr<i32>
  tt.return
}

// -----
// A hint that lets the compiler use vectors, and is false.
tt.func @misaligned(%x: !tt.ptr<i32>, %out: !tt.ptr<i32>) {
  %offsets = tt.make_range {start = 1 : i32, end = 9 : i32, tt.divisibility = dense<16> : tensor<1xi32>} : tensor<8xi32>
  %xs = tt.splat %x : !tt.ptr<i32> -> tensor<8x!tt.ptr<i32>>
  %at = tt.addptr %xs, %offsets : tensor<8x!tt.ptr<i32>>, tensor<8xi32>
  // CHECK: :[[# @LINE + 1]]:13: error: misaligned access: {{.*}} said to be a multiple of 16, and is not at element [0]
  %loaded = tt.load %at : tensor<8x!tt.ptr<i32>>
  tt.return
}

// -----
tt.func @asserts(%x: !tt.ptr<i32>, %out: !tt.ptr<i32>) {
  %holds = arith.constant dense<[true, false]> : tensor<2xi1>
  // CHECK: :[[# @LINE + 1]]:3: error: assertion failed: 'too large' at element [1], in program (0, 0, 0)
  tt.assert %holds, "too large" : tensor<2xi1>
  tt.return
}

// -----
// A loop that counts for ever is stopped by the budget.
tt.func @endless(%x: !tt.ptr<i32>, %out: !tt.ptr<i32>) {
  %c1 = arith.constant 1 : i32
  cf.br ^again(%c1 : i32)
^again(%n: i32):
  %next = arith.addi %n, %c1 : i32
  // CHECK: :[[# @LINE + 1]]:3: error: the budget of 1,000 ops for one program was spent in this loop
  cf.br ^again(%next : i32)
}

// -----
#regs = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>
#plain = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
!buffer = !ttg.memdesc<128xi32, #plain, #ttg.shared_memory, mutable>
!p = tensor<128x!tt.ptr<i32>, #regs>
module attributes {"ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  tt.func @never_written(%x: !tt.ptr<i32>, %out: !tt.ptr<i32>) {
    %buffer = ttg.local_alloc : () -> !buffer
    %garbage = ttg.local_load %buffer : !buffer -> tensor<128xi32, #regs>
    %outs = tt.splat %out : !tt.ptr<i32> -> !p
    // CHECK: :[[# @LINE + 1]]:5: error: undefined value: shared memory that was never written is stored to global memory at element [0]
    tt.store %outs, %garbage : !p
    tt.return
  }
}

// -----
// The load does not wait for the copy, so it gets the copy's data only if that lands early.
#regs = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>
#plain = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
!buffer = !ttg.memdesc<128xi32, #plain, #ttg.shared_memory, mutable>
!i = tensor<128xi32, #regs>
!p = tensor<128x!tt.ptr<i32>, #regs>
module attributes {"ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  tt.func @no_wait(%x: !tt.ptr<i32>, %out: !tt.ptr<i32>) {
    %zeros = arith.constant dense<0> : !i
    %i = tt.make_range {start = 0 : i32, end = 128 : i32} : !i
    %xs = tt.splat %x : !tt.ptr<i32> -> !p
    %from = tt.addptr %xs, %i : !p, !i
    %outs = tt.splat %out : !tt.ptr<i32> -> !p
    %to = tt.addptr %outs, %i : !p, !i
    %buffer = ttg.local_alloc %zeros : (!i) -> !buffer
    %token = ttg.async_copy_global_to_local %from, %buffer : !p -> <128xi32, #plain, #ttg.shared_memory, mutable>
    %tile = ttg.local_load %buffer : !buffer -> !i
    // CHECK: :[[# @LINE + 1]]:5: error: the result depends on the schedule: element 1 of 'out' is 1 if copies land early {{.*}}, and 0 the other way round
    tt.store %to, %tile : !p
    tt.return
  }
}

// -----
#plain = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
!mbarrier = !ttg.memdesc<1xi64, #plain, #ttg.shared_memory, mutable>
module attributes {"ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  tt.func @one_arrival_short(%x: !tt.ptr<i32>, %out: !tt.ptr<i32>) {
    %c0 = arith.constant 0 : i32
    %full = ttg.local_alloc : () -> !mbarrier
    ttng.init_barrier %full, 2 : !mbarrier
    ttng.arrive_barrier %full, 1 : !mbarrier
    // CHECK: :[[# @LINE + 1]]:5: error: deadlock: the kernel waits for phase 0 of an mbarrier that lacks 1 of 2 arrivals
    ttng.wait_barrier %full, %c0 : !mbarrier
    tt.return
  }
}

// -----
tt.func @unknown(%x: !tt.ptr<i32>, %out: !tt.ptr<i32>) {
  // CHECK: :[[# @LINE + 1]]:9: error: cannot run 'gpu.thread_id': the interpreter has no meaning for it
  %id = gpu.thread_id x
  tt.return
}
