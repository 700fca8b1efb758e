// RUN: warploom-opt %S/Inputs/loop.mlir -p specialize-warps,check-sync -o %t 2>&1 | not grep .
// RUN: FileCheck %s < %t
// RUN: warploom compare %S/Inputs/loop.mlir %t | FileCheck %s --check-prefix=SAME
// SAME: same: {{.*}} all bit for bit

// CHECK:      ttg.local_alloc : () -> !ttg.memdesc<4x64x64xf16
// CHECK:      ttg.warp_specialize({{.*}}) attributes {requestedRegisters = array<i32: 232, 232>}

// The kernel's own warps copy, and compute nothing.
// CHECK-NEXT: default {
// CHECK-NOT:    warp_group_dot
// CHECK:        scf.for
// CHECK:          scf.if
// CHECK:            ttng.wait_barrier
// CHECK:            ttng.barrier_expect {{.*}}, 8192
// CHECK:            ttng.async_tma_copy_global_to_local
// CHECK-NOT:    warp_group_dot

// Each consumer loads its own rows. It releases a tile once the next trip's wait has passed.
// CHECK:      partition0({{.*}}) num_warps(4)
// CHECK:        tt.make_range {end = 64 : i32, start = 0 : i32} : tensor<64xi32, #ttg.slice<{dim = 1
// CHECK:        tt.load {{.*}} : tensor<64x64x!tt.ptr<f16>
// CHECK:        scf.for
// CHECK:          ttng.wait_barrier
// CHECK:          ttng.warp_group_dot {{.*}} -> tensor<64x64xf32
// CHECK-NEXT:     ttng.warp_group_dot_wait
// CHECK:          ttng.arrive_barrier %{{.*}}, 1, %
// CHECK:          ttng.warp_group_dot
// CHECK-NOT:    async_tma_copy
// CHECK:      partition1({{.*}}) num_warps(4)
// CHECK:        tt.make_range {end = 128 : i32, start = 64 : i32}

// The result comes back, narrowed, in the buffer of the left operand.
// CHECK:        arith.truncf %total
// CHECK:        %[[SHARE:.*]] = ttg.memdesc_subslice %{{.*}}[64, 0]
// CHECK-NEXT:   ttg.local_store %half{{.*}}, %[[SHARE]]
// CHECK:        ttg.warp_return
// CHECK:      %[[RESULT:.*]] = ttg.local_load {{.*}} -> tensor<128x64xf16, #rows>
// CHECK:      tt.store %{{.*}}, %[[RESULT]]

// RUN: warploom-opt %S/Inputs/loop.mlir -p 'specialize-warps{consumers=1 slots=3 registers=120},check-sync' \
// RUN:   | FileCheck %s --check-prefix=OPTIONS
// OPTIONS: !ttg.memdesc<3x64x64xf16
// OPTIONS: requestedRegisters = array<i32: 120>
// OPTIONS: partition0({{.*}}) num_warps(8)
// OPTIONS-NOT: partition1

// RUN: not warploom-opt %S/Inputs/loop.mlir -p 'specialize-warps{consumers=3}' 2>&1 | FileCheck %s --check-prefix=BAD
// BAD: consumers must be 1, 2 or 4
