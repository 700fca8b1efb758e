// RUN: warploom-opt %s --split-input-file --verify-diagnostics --cse --canonicalize | FileCheck %s

// An op that is kept as text uses its operands, and follows when they are replaced.
// CHECK-LABEL: util.func public @host(%view: !hal.buffer_view) -> i32 {
// CHECK-NEXT: %c4 = arith.constant 4 : index
// CHECK-NEXT: %type = hal.element_type<f16> : i32
// CHECK-NEXT: hal.buffer_view.assert<%view : !hal.buffer_view> message("%x { ^y") shape([%c4, %c4]) type(%type)
// CHECK-NEXT: %twice = arith.addi %type, %type : i32
// CHECK-NEXT: util.return %twice : i32
util.func public @host(%view: !hal.buffer_view) -> i32 {
  %c4 = arith.constant 4 : index
  %again = arith.constant 4 : index
  %unused = arith.constant 5 : index
  %type = hal.element_type<f16> : i32 // A comment with %nothing and a {.
  hal.buffer_view.assert<%view : !hal.buffer_view> message("%x { ^y") shape([%c4, %again]) type(%type)
  %twice = arith.addi %type, %type : i32
  util.return %twice : i32
}

// -----

// It may do anything: it is neither merged nor erased. Its region may be isolated, so nothing in it
// is replaced by an outer value. Braces around what is no op are text.
// CHECK: #device = #hal.device.affinity<@gpu>
// CHECK-LABEL: @regions
// CHECK-COUNT-2: hal.devices.count
// CHECK: stream.cmd.execute on(#device) with(%buffer as %inner: !stream.resource<external>{%c8}) {
// CHECK-NEXT: %eight = arith.constant 8 : index
// CHECK-NEXT: stream.cmd.dispatch @executable::@entry {
// CHECK-NEXT: ro %inner[%eight for %eight] : !stream.resource<external>{%eight}
// CHECK-NEXT: }
// CHECK-NEXT: } => !stream.timepoint
#device = #hal.device.affinity<@gpu>
func.func @regions(%buffer: !stream.resource<external>) -> !stream.timepoint {
  %c8 = arith.constant 8 : index
  %one = hal.devices.count : index
  %two = hal.devices.count : index
  %done = stream.cmd.execute on(#device) with(%buffer as %inner: !stream.resource<external>{%c8}) {
    %eight = arith.constant 8 : index
    stream.cmd.dispatch @executable::@entry {
      ro %inner[%eight for %eight] : !stream.resource<external>{%eight}
    }
  } => !stream.timepoint
  return %done : !stream.timepoint
}

// -----

// Blocks, a use ahead of its definition, and a declaration whose names are no values.
// CHECK: vm.import private @hal.fence.await(%timeout : i32, %fences : !vm.ref<!hal.fence> ...) -> i32
// CHECK: vm.br ^first
// CHECK: vm.return %late, %given : i32, i32
// CHECK: vm.br ^last(%late : i32)
vm.module public @module {
  vm.import private @hal.fence.await(%timeout : i32, %fences : !vm.ref<!hal.fence> ...) -> i32
  vm.func private @main() -> (i32, i32) {
    vm.br ^first
  ^last(%given: i32):
    vm.return %late, %given : i32, i32
  ^first:
    %late = vm.const.i32 1
    vm.br ^last(%late : i32)
  }
}

// -----

// What is known to be arithmetic goes when it is unused. Lanes meet in a product, which stays.
// CHECK-LABEL: @intrinsics
// CHECK-NEXT: amdgpu.mfma 16x16x16 %a * %a + %c
// CHECK-NEXT: return
func.func @intrinsics(%a: vector<4xf16>, %c: vector<4xf32>) {
  %most = llvm.intr.vector.reduce.fmax(%c) : (vector<4xf32>) -> f32
  %d = amdgpu.mfma 16x16x16 %a * %a + %c : vector<4xf16>, vector<4xf16>, vector<4xf32>
  return
}

// -----

// IREE's log shows a dispatch without the functions that it calls.
// CHECK: llvm.call @__ockl_get_num_groups(%id) : (i32) -> (i64 {llvm.noundef})
llvm.func @alone() {
  %id = rocdl.workitem.id.x : i32
  %count = llvm.call @__ockl_get_num_groups(%id) : (i32) -> (i64 {llvm.noundef})
  llvm.return
}

// -----

// A body may be one word. A location may be an attribute. `func`'s ops may lack their dialect.
// CHECK: util.func @first(%a: i32) {
// CHECK-NEXT: util.return
// CHECK: util.func @second(%a: i32) attributes {written = loc("a.py":1:2)} {
// CHECK: hal.devices.count : index
// CHECK-NEXT: %f = constant @third
// CHECK: util.status.check_ok %status
// CHECK-NEXT: call_indirect %f(%status)
util.func @first(%a: i32) { util.return }
util.func @second(%a: i32) attributes {written = loc("a.py":1:2)} {
  util.return
}
func.func @third(%status: i32) {
  %count = hal.devices.count : index
  %f = constant @third : (i32) -> ()
  util.status.check_ok %status
  call_indirect %f(%status) : (i32) -> ()
  return
}

// -----

// To take the inner %n for the outer would fold the sum to 8.
util.func @hidden(%m: i32) {
  %n = arith.constant 4 : i32
  // expected-error @below {{%n may be an argument that hides the value outside}}
  flow.dispatch.workgroups(%m) : (i32) -> () = (%n: i32) {
    %sum = arith.addi %n, %n : i32
    util.optimization_barrier %sum : i32
    flow.return
  }
  util.return
}

// -----

util.func @hidden_with_a_space(%m: i32) {
  %n = arith.constant 4 : i32
  // expected-error @below {{%n may be an argument that hides the value outside}}
  flow.dispatch.workgroups(%m) : (i32) -> () = (%n : i32) {
    util.optimization_barrier %n : i32
    flow.return
  }
  util.return
}

// -----

// A region with a label names its own arguments, so these are operands however they are spaced.
// CHECK: iree_linalg_ext.sort dimension(0) ins(%t: tensor<8xi32>) outs(%o: tensor<8xi32>) {
func.func @labelled(%t: tensor<8xi32>, %o: tensor<8xi32>) -> tensor<8xi32> {
  %r = iree_linalg_ext.sort dimension(0) ins(%t: tensor<8xi32>) outs(%o: tensor<8xi32>) {
  ^bb0(%a: i32, %b: i32):
    %size = tensor.rank %t : tensor<8xi32>
    %c = arith.cmpi sgt, %a, %b : i32
    iree_linalg_ext.yield %c : i1
  } -> tensor<8xi32>
  return %r : tensor<8xi32>
}

// -----

func.func @misspelled(%v: vector<4xf32>) {
  // expected-error @below {{unknown op 'iree_gpu.value_barier'}}
  %w = iree_gpu.value_barier %v : vector<4xf32>
  return
}

// -----

hal.executable private @holder {
  func.func @misspelled_inside() {
    // expected-error @below {{unknown op 'retrun'}}
    retrun
  }
}

// -----

func.func @undefined_value() {
  // expected-error @below {{use of undefined value %fence}}
  hal.fence.signal<%fence : !hal.fence>
  return
}

// -----

// expected-error @below {{undefined alias '#target'}}
util.global private @device = #target

// -----

func.func @two_types() {
  %count = hal.devices.count : index
  %a = arith.addi %count, %count : index
  // expected-error @below {{%count is used as i32, but its type is index}}
  %b = arith.addi %count, %count : i32
  return
}

// -----

// expected-error @below {{unexpected ']'}}
util.global private @brackets = (1]

// -----

// expected-error @below {{this '(' is never closed}}
util.func private @cut_off(%a: i32,
