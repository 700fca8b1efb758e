// RUN: warploom-opt %S/Inputs/loop.mlir -p overlap-mma,check-sync -o %t 2>&1 | not grep .
// RUN: FileCheck %s < %t
// RUN: warploom compare %S/Inputs/loop.mlir %t | FileCheck %s --check-prefix=SAME
// SAME: same: {{.*}} all bit for bit

// The first trip has no second dot, and the last one's comes after the loop.
// CHECK:      scf.if
// CHECK:        ttng.warp_group_dot %q
// CHECK-NOT:    ttng.warp_group_dot %
// CHECK:        scf.for
// CHECK:          %[[FIRST:.*]] = ttng.warp_group_dot %q
// CHECK:          %[[SECOND:.*]] = ttng.warp_group_dot %arg
// CHECK-NEXT:     ttng.warp_group_dot_wait %[[FIRST]], %q {pendings = 1 : i32, warpGroupLocal}
// CHECK:          math.exp2
// CHECK-NOT:      arith.truncf
// CHECK:          %[[SUM:.*]]:2 = ttng.warp_group_dot_wait %[[SECOND]], {{.*}} {pendings = 0
// CHECK-NEXT:     arith.maxnumf %[[SUM]]#0
// CHECK-NEXT:     arith.truncf
// CHECK:          ttng.async_tma_copy_global_to_local
// CHECK:          scf.yield
// CHECK:        %[[LAST:.*]] = ttng.warp_group_dot %
// CHECK-NEXT:   ttng.warp_group_dot_wait %[[LAST]]
// CHECK:      } else {

// RUN: warploom-opt %S/Inputs/loop.mlir -p 'overlap-mma{hold=true}' | FileCheck %s --check-prefix=HOLD
// HOLD:      %[[HELD:.*]] = ttg.local_load %q : !left -> !operand
// HOLD-NEXT: scf.for
// HOLD:        ttng.warp_group_dot %[[HELD]]

// A consumer releases its tile behind the second wait.
// RUN: warploom-opt %S/Inputs/loop.mlir -p specialize-warps,overlap-mma,check-sync | FileCheck %s --check-prefix=BOTH
// BOTH:     pendings = 1
// BOTH-NOT: ttng.arrive_barrier
// BOTH:     math.exp2
// BOTH-NOT: ttng.arrive_barrier
// BOTH:     pendings = 0
// BOTH:     ttng.arrive_barrier

// A product from before the loop stays rounded, though the first trip now stands next to it.
// RUN: sed 's|// BEFORE|%%shift = arith.mulf %%zeros, %%zeros : !sums|; s/subf %%s#0, %%peaks/subf %%s#0, %%shift/' \
// RUN:   %S/Inputs/loop.mlir | warploom-opt --overlap-mma | FileCheck %s --check-prefix=PRODUCT
// PRODUCT: tt.elementwise_inline_asm "mul.rn.f32
// PRODUCT: scf.if

// A score of two dots needs one wait, unless the first part is used as well.
// RUN: sed 's|// SECOND PART|&\n%%sum = ttng.warp_group_dot %%q, %%tile, %%s#0 {isAsync = true} : !left * !tile -> !sums\n%%t = ttng.warp_group_dot_wait %%sum {pendings = 0 : i32} : !sums|; s/"(%%s#0)/"(%%t)/' \
// RUN:   %S/Inputs/loop.mlir > %t.used
// RUN: sed 's/subf %%s#0/subf %%t/' %t.used > %t.parts
// RUN: warploom-opt %t.parts -p overlap-mma,check-sync -o %t 2>&1 | not grep .
// RUN: FileCheck %s --check-prefix=PARTS < %t
// RUN: warploom compare %t.parts %t | FileCheck %s --check-prefix=SAME
// RUN: warploom-opt %t.used --overlap-mma | not grep 'pendings = 1'
// PARTS:      scf.for
// PARTS:        %[[PART:.*]] = ttng.warp_group_dot %q
// PARTS-NEXT:   %[[SCORE:.*]] = ttng.warp_group_dot %q, %{{.*}}, %[[PART]]
// PARTS:        ttng.warp_group_dot_wait %[[SCORE]], %q {pendings = 1

// DEFINE: %{edit} = ''
// DEFINE: %{case} =
// DEFINE: %{refuses} = sed %{edit} %S/Inputs/loop.mlir | warploom-opt --overlap-mma --remarks -o %t 2>&1 \
// DEFINE:   | FileCheck %s --check-prefix=%{case} && not grep 'pendings = 1' %t

// Its slot may be refilled as soon as it has been waited for.
// REDEFINE: %{edit} = '/second = /s/ {isAsync = true}//'
// REDEFINE: %{case} = WAITED
// RUN: %{refuses}
// WAITED: remark: not overlapped: its last dot is waited for in the same trip

// REDEFINE: %{edit} = 's/%%q, %%tile, %%zeros/%%q, %%tile, %%acc/'
// REDEFINE: %{case} = CHAINED
// RUN: %{refuses}
// CHAINED: remark: not overlapped: the next trip needs the last dot at once

// REDEFINE: %{edit} = 's/"(%%s#0)/"(%%s#1)/'
// REDEFINE: %{case} = DEPENDENT
// RUN: %{refuses}
// DEPENDENT: remark: not overlapped: all arithmetic on its first dot needs the last of the trip before

// REDEFINE: %{edit} = 's/to %%n step/to %%c64 step/'
// REDEFINE: %{case} = SHORT
// RUN: %{refuses}
// SHORT: remark: not overlapped: it makes fewer than two trips
