// RUN: warploom-opt %s --canonicalize | FileCheck %s

// Integers fold with wrapping, on tensors with an encoding too.
// CHECK-LABEL: @integers
// CHECK-NEXT: %[[SUM:.+]] = arith.constant dense<-128> : tensor<4xi8, "layout">
// CHECK-NEXT: return %[[SUM]], %x
func.func @integers(%x: i32) -> (tensor<4xi8, "layout">, i32) {
  %most = arith.constant dense<127> : tensor<4xi8, "layout">
  %one = arith.constant dense<1> : tensor<4xi8, "layout">
  %sum = arith.addi %most, %one : tensor<4xi8, "layout">
  %zero = arith.subi %x, %x : i32
  %same = arith.ori %zero, %x : i32
  return %sum, %same : tensor<4xi8, "layout">, i32
}

// A division by zero stays, and so does x + 0.0, which turns -0.0 into 0.0.
// CHECK-LABEL: @not_identities
// CHECK: arith.divsi
// CHECK: %plus = arith.addf
// CHECK-NOT: arith.subf
// CHECK: return %quotient, %plus, %x
func.func @not_identities(%x: f32) -> (i32, f32, f32) {
  %none = arith.constant 0 : i32
  %quotient = arith.divsi %none, %none : i32
  %zero = arith.constant 0.0 : f32
  %plus = arith.addf %x, %zero : f32
  %minus = arith.subf %x, %zero : f32
  return %quotient, %plus, %minus : i32, f32, f32
}

// From 0 to -1 is no trip when signed, and 255 trips when unsigned.
// CHECK-LABEL: @trip_counts
// CHECK: scf.for unsigned
// CHECK-NOT: scf.for
// CHECK: memref.store %first
func.func @trip_counts(%m: memref<i8>) {
  %first = arith.constant 0 : i8
  %one = arith.constant 1 : i8
  %last = arith.constant -1 : i8
  scf.for unsigned %i = %first to %last step %one : i8 {
    memref.store %i, %m[] : memref<i8>
  }
  scf.for %i = %first to %last step %one : i8 {
    memref.store %i, %m[] : memref<i8>
  }
  scf.for %i = %first to %one step %one : i8 {
    memref.store %i, %m[] : memref<i8>
  }
  return
}

// A carried value that never changes leaves the loop; two that swap do not.
// CHECK-LABEL: @carried
// CHECK-NEXT: %[[R:[a-z0-9]+]]:2 = scf.for {{.*}} iter_args(%b = %x, %c = %y)
// CHECK-NEXT: scf.yield %c, %b
// CHECK-NEXT: } {note}
// CHECK-NEXT: return %x, %[[R]]#0
func.func @carried(%x: f32, %y: f32, %first: index, %n: index) -> (f32, f32) {
  %r:3 = scf.for %i = %first to %n step %n iter_args(%a = %x, %b = %x, %c = %y) -> (f32, f32, f32) {
    scf.yield %a, %c, %b : f32, f32, f32
  } {note}
  return %r#0, %r#1 : f32, f32
}

// Constant conditions choose their branch.
// CHECK-LABEL: @structured
// CHECK-NEXT: return %y, %x
func.func @structured(%x: f32, %y: f32) -> (f32, f32) {
  %no = arith.constant false
  %two = arith.constant 2 : index
  %a = scf.if %no -> (f32) {
    scf.yield %x : f32
  } else {
    %inner = scf.execute_region -> f32 {
      scf.yield %y : f32
    }
    scf.yield %inner : f32
  }
  %b = scf.index_switch %two -> f32
  case 2 {
    scf.yield %x : f32
  }
  default {
    scf.yield %y : f32
  }
  return %a, %b : f32, f32
}

// CHECK-LABEL: @unstructured
// CHECK-NEXT: return %y
// CHECK-NEXT: }
func.func @unstructured(%x: f32, %y: f32) -> f32 {
  %yes = arith.constant true
  %flag = arith.constant -1 : i8
  cf.assert %yes, "holds"
  cf.cond_br %yes, ^choose, ^end(%x : f32)
^choose:
  cf.switch %flag : i8, [default: ^end(%x : f32), 255: ^end(%y : f32)]
^end(%r: f32):
  return %r : f32
}
