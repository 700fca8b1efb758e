// RUN: warploom-opt %s --split-input-file -p 'prefetch-loads{depth=1}' | FileCheck %s
// RUN: warploom-opt %s --split-input-file -p 'prefetch-loads{depth=3 through=shared}' | FileCheck %s --check-prefix=SHARED

// With no store there is nothing to test. No load is for a trip that is not made.
// CHECK-LABEL: @sum
// CHECK-NOT:  scf.if
// CHECK:      %[[FIRST:.*]] = tt.load %{{.*}}, %{{.*}} : !tt.ptr<f32>
// CHECK:      scf.for %i {{.*}} iter_args(%acc = %zero, %[[NOW:.*]] = %[[FIRST]])
// CHECK:        %[[MORE:.*]] = arith.cmpi slt, %i
// CHECK-NEXT:   %[[LATER:.*]] = tt.load %{{.*}}, %[[MORE]]
// CHECK-NEXT:   %[[NEXT:.*]] = arith.addf %acc, %[[NOW]]
// CHECK-NEXT:   scf.yield %[[NEXT]], %[[LATER]]
// SHARED-LABEL: @sum
// SHARED-NOT: tt.load
// SHARED:     scf.for
// SHARED:     } {tt.num_stages = 4 : i32}
tt.func @sum(%x: !tt.ptr<f32>, %n: i32) -> f32 {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %zero = arith.constant 0.0 : f32
  %total = scf.for %i = %c0 to %n step %c1 iter_args(%acc = %zero) -> (f32) : i32 {
    %at = tt.addptr %x, %i : !tt.ptr<f32>, i32
    %value = tt.load %at : !tt.ptr<f32>
    %next = arith.addf %acc, %value : f32
    scf.yield %next : f32
  }
  tt.return %total : f32
}

// -----

// In place, a constant stride proves the trips apart. The store keeps a pointer of its own.
// CHECK-LABEL: @in_place
// CHECK-NOT:  {{scf.if|tt.ptr_to_int}}
// CHECK:      tt.load
// CHECK:      scf.for {{.*}} iter_args(%p = %x,
// CHECK:        tt.load
// CHECK:        tt.store %p,
tt.func @in_place(%x: !tt.ptr<f32>, %n: i32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %end = scf.for %i = %c0 to %n step %c1 iter_args(%p = %x) -> (!tt.ptr<f32>) : i32 {
    %value = tt.load %p : !tt.ptr<f32>
    %twice = arith.addf %value, %value : f32
    tt.store %p, %twice : !tt.ptr<f32>
    %next = tt.addptr %p, %c1 : !tt.ptr<f32>, i32
    scf.yield %next : !tt.ptr<f32>
  }
  tt.return
}

// -----

// Two pointers may be one. The plain loop stays for that, and Triton is not asked to pipeline it.
// CHECK-LABEL: @copy
// CHECK-DAG:  tt.ptr_to_int %x
// CHECK-DAG:  tt.ptr_to_int %y
// CHECK:      scf.if
// CHECK:        tt.load
// CHECK:        scf.for
// CHECK:      } else {
// CHECK-NEXT:   scf.for
// CHECK-NEXT:     tt.addptr
// CHECK-NEXT:     tt.load %{{[^,]*}} : !tt.ptr<f32>
// SHARED-LABEL: @copy
// SHARED:     } {tt.num_stages = 4 : i32}
// SHARED-NEXT: } else {
// SHARED-NOT: tt.num_stages
// SHARED:     tt.return
tt.func @copy(%x: !tt.ptr<f32>, %y: !tt.ptr<f32>, %n: i32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  scf.for %i = %c0 to %n step %c1 : i32 {
    %from = tt.addptr %x, %i : !tt.ptr<f32>, i32
    %value = tt.load %from : !tt.ptr<f32>
    %to = tt.addptr %y, %i : !tt.ptr<f32>, i32
    tt.store %to, %value : !tt.ptr<f32>
  }
  tt.return
}

// -----

// A page number is loaded earlier still than its page. The condition becomes a part of the mask.
// CHECK-LABEL: @paged
// CHECK-COUNT-2: tt.load {{.*}} : !tt.ptr<i32>
// CHECK:      tt.load {{.*}} : !tt.ptr<f32>
// CHECK:      scf.for
// CHECK:        arith.cmpi sge
// CHECK:        tt.load {{.*}} : !tt.ptr<i32>
// CHECK:        %[[BOTH:.*]] = arith.andi
// CHECK-NEXT:   tt.load %{{.*}}, %[[BOTH]] : !tt.ptr<f32>
// CHECK:        scf.if
// CHECK-NOT:      tt.load
// CHECK:      tt.return
tt.func @paged(%x: !tt.ptr<f32>, %table: !tt.ptr<i32>, %n: i32) -> f32 {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %zero = arith.constant 0.0 : f32
  %total = scf.for %i = %c0 to %n step %c1 iter_args(%acc = %zero) -> (f32) : i32 {
    %entry = tt.addptr %table, %i : !tt.ptr<i32>, i32
    %page = tt.load %entry : !tt.ptr<i32>
    %is_there = arith.cmpi sge, %page, %c0 : i32
    %next = scf.if %is_there -> (f32) {
      %at = tt.addptr %x, %page : !tt.ptr<f32>, i32
      %value = tt.load %at : !tt.ptr<f32>
      %more = arith.addf %acc, %value : f32
      scf.yield %more : f32
    } else {
      scf.yield %acc : f32
    }
    scf.yield %next : f32
  }
  tt.return %total : f32
}

// -----

// A while loop's trips are counted first. A descriptor takes no mask, so its load gets a branch.
// CHECK-LABEL: @described
// CHECK:      scf.while
// CHECK-NOT:    tt.descriptor_load
// CHECK:      scf.if
// CHECK-NEXT:   tt.descriptor_load
// CHECK:      scf.for
// CHECK:        scf.if
// CHECK-NEXT:     tt.descriptor_load
// CHECK:      } {tt.num_stages = 1 : i32}
// CHECK-NOT:  scf.while
tt.func @described(%d: !tt.tensordesc<64xf32>, %n: i32) -> tensor<64xf32> {
  %c0 = arith.constant 0 : i32
  %c64 = arith.constant 64 : i32
  %zero = arith.constant dense<0.0> : tensor<64xf32>
  %end, %total = scf.while (%i = %c0, %acc = %zero) : (i32, tensor<64xf32>) -> (i32, tensor<64xf32>) {
    %more = arith.cmpi slt, %i, %n : i32
    scf.condition(%more) %i, %acc : i32, tensor<64xf32>
  } do {
  ^bb0(%at: i32, %sum: tensor<64xf32>):
    %tile = tt.descriptor_load %d[%at] : !tt.tensordesc<64xf32> -> tensor<64xf32>
    %next = arith.addf %sum, %tile : tensor<64xf32>
    %later = arith.addi %at, %c64 : i32
    scf.yield %later, %next : i32, tensor<64xf32>
  }
  tt.return %total : tensor<64xf32>
}
