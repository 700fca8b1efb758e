// RUN: warploom-opt %s --split-input-file --verify-diagnostics
// What the verifiers of MLIR's own dialects refuse.

func.func @encoding(%a: tensor<4xi32, "x">) {
  // expected-error @below {{must have the same shape and encoding}}
  %r = arith.extsi %a : tensor<4xi32, "x"> to tensor<4xi64, "y">
  return
}

// -----

func.func @direction(%a: i32) {
  // expected-error @below {{must be narrower than the input}}
  %r = arith.trunci %a : i32 to i64
  return
}

// -----

func.func @element_type(%a: f32) {
  // expected-error @below {{expected signless integers or indices}}
  %r = arith.addi %a, %a : f32
  return
}

// -----

func.func @predicate(%a: i32) {
  // expected-error @below {{expected one of eq, ne}}
  %r = arith.cmpi below, %a, %a : i32
  return
}

// -----

func.func @mask_shape(%c: vector<2xi1>, %a: vector<4xf32>) {
  // expected-error @below {{must have the same shape}}
  %r = arith.select %c, %a, %a : vector<2xi1>, vector<4xf32>
  return
}

// -----

func.func @loop_yield(%i: index, %x: f32) {
  // expected-error @below {{the yielded values must have types (f32), not (index)}}
  %r = scf.for %k = %i to %i step %i iter_args(%y = %x) -> (f32) { scf.yield %k : index }
  return
}

// -----

func.func @missing_else(%c: i1) {
  // expected-error @below {{it needs an 'else' region}}
  %r = scf.if %c -> (i1) { scf.yield %c : i1 }
  return
}

// -----

func.func @condition(%c: i1) {
  // expected-error @below {{the values that the condition passes on}}
  scf.while : () -> () { scf.condition(%c) %c : i1 } do { scf.yield }
  return
}

// -----

func.func @foreign_output(%t: tensor<4xf32>) {
  // expected-error @below {{must write to one of its shared outputs}}
  %r = scf.forall (%k) in (4) shared_outs(%o = %t) -> (tensor<4xf32>) {
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %t into %t[0] [4] [1] : tensor<4xf32> into tensor<4xf32>
    }
  }
  return
}

// -----

func.func @branch_arguments(%x: f32) {
  // expected-error @below {{the values passed to successor 0}}
  cf.br ^next(%x : f32)
^next(%y: i32):
  return
}

// -----

func.func @callee() {
  // expected-error @below {{@missing is not a function}}
  call @missing() : () -> ()
  return
}

// -----

func.func @slice_shape(%t: tensor<4x4xf32>) {
  // expected-error @below {{the sizes of the slice do not give}}
  %r = tensor.extract_slice %t[0, 0] [2, 2] [1, 1] : tensor<4x4xf32> to tensor<4xf32>
  return
}

// -----

func.func @reshape(%t: tensor<4x4xf32>) {
  // expected-error @below {{does not collapse to}}
  %r = tensor.collapse_shape %t [[0, 1]] : tensor<4x4xf32> into tensor<8xf32>
  return
}

// -----

func.func @index_count(%m: memref<4x4xf32>, %i: index) {
  // expected-error @below {{expected 2 indices}}
  %r = memref.load %m[%i] : memref<4x4xf32>
  return
}

// -----

func.func @basis(%i: index) {
  // expected-error @below {{its basis needs a size for each index}}
  %r = affine.delinearize_index %i into (2, 3) : index
  return
}

// -----

func.func @outer_product(%a: vector<4xf32>) {
  // expected-error @below {{its result must be vector<4x4xf32>}}
  %r = "vector.outerproduct"(%a, %a) : (vector<4xf32>, vector<4xf32>) -> vector<1x4xf32>
  return
}
