// RUN: warploom-opt %s --triton-release=3.9 --check-sync --verify-diagnostics

#rows = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [1, 32], warpsPerCTA = [4, 1], order = [1, 0], CGALayout = [[1, 0]]}>
#columns = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [1, 32], warpsPerCTA = [4, 1], order = [1, 0], CGALayout = [[0, 1]]}>
#copies = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [1, 32], warpsPerCTA = [4, 1], order = [1, 0], CGALayout = [[0, 0]]}>
#halves = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0], CGALayout = [[1, 0]]}>
#one = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0], CGALayout = [[0]]}>
!rows = tensor<8x64xi32, #rows>
!columns = tensor<8x64xi32, #columns>
!copies = tensor<8x64xi32, #copies>
!places = tensor<8x64x!tt.ptr<i32>, #copies>
!tile = !ttg.memdesc<8x64xi32, #halves, #ttg.shared_memory, mutable>
!bar = !ttg.memdesc<1xi64, #one, #ttg.shared_memory, mutable>

// Before Triton has added its barriers.
module attributes {"ttg.num-ctas" = 2 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  // It publishes the init of an mbarrier that the CTAs share,
  tt.func public @shared_mbarrier() {
    %c0 = arith.constant 0 : i32
    %bar = ttg.local_alloc : () -> !bar
    ttng.init_barrier %bar, 1 : !bar
    ttng.arrive_barrier %bar, 1 : !bar
    ttng.wait_barrier %bar, %c0 : !bar
    ttng.inval_barrier %bar : !bar
    tt.return
  }

  // but with a relaxed barrier, which orders no data.
  tt.func public @data_beside_it(%x: !rows) {
    %bar = ttg.local_alloc : () -> !bar
    // expected-note @below {{writes it here, in CTA}}
    %tile = ttg.local_alloc %x : (!rows) -> !tile
    ttng.init_barrier %bar, 1 : !bar
    // expected-error @below {{missing barrier}}
    %y = ttg.local_load %tile : !tile -> !columns
    ttng.inval_barrier %bar : !bar
    tt.return
  }

  // It orders the uses of scratch between CTAs, and has them meet at the end.
  tt.func public @scratch_in_a_loop(%x: !rows, %n: i32) {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    scf.for %i = %c0 to %n step %c1 : i32 {
      %y = ttg.convert_layout %x : !rows -> !columns
    }
    tt.return
  }
}

// Afterwards.
module attributes {"ttg.num-ctas" = 2 : i32, "ttg.num-warps" = 4 : i32, ttg.shared = 2048 : i32, ttg.target = "cuda:90"} {
  // Where both CTAs hold an element, one does the atomic and the other reads its scratch.
  tt.func public @atomic_scratch(%p: !places, %v: !copies, %x: !rows) {
    // expected-note @below {{reads it here, in CTA}}
    %old = tt.atomic_rmw add, relaxed, gpu, %p, %v {allocation.offset = 0 : i32, allocation.size = 2048 : i32} : (!places, !copies) -> !copies
    ttg.barrier local
    // expected-error @below {{missing barrier}}
    %tile = ttg.local_alloc %x {allocation.offset = 0 : i32} : (!rows) -> !tile
    ttng.cluster_barrier
    tt.return
  }

  // A poll ends in a barrier for the whole cluster.
  tt.func public @poll(%flag: !tt.ptr<i32>, %n: i32, %x: !rows) {
    %tile = ttg.local_alloc %x {allocation.offset = 0 : i32} : (!rows) -> !tile
    %seen = tt.atomic_poll relaxed, gpu, %flag, %n : !tt.ptr<i32>, i32 -> i1
    %y = ttg.local_load %tile : !tile -> !columns
    ttng.cluster_barrier
    tt.return
  }
}
