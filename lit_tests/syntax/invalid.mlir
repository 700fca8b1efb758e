// RUN: warploom-opt %s --split-input-file --verify-diagnostics

// A use before its definition.
func.func @early(%a: i32) {
  // expected-error @+1 {{operand #0 does not dominate this use}}
  %0 = arith.addi %1, %a : i32
  // expected-note @+1 {{operand defined here}}
  %1 = arith.addi %a, %a : i32
  return
}

// -----

// A definition on only one of two paths.
func.func @one_path(%a: i32, %c: i1) -> i32 {
  cf.cond_br %c, ^left, ^join
^left:
  // expected-note @below {{operand defined here}}
  %0 = arith.addi %a, %a : i32
  cf.br ^join
^join:
  return %0 : i32
  // expected-error @above {{does not dominate this use}}
}

// -----

// Dominance follows the branches, not the order of the blocks: this is fine.
func.func @out_of_order(%a: i32) -> i32 {
  cf.br ^second
^first:
  return %0 : i32
^second:
  %0 = arith.addi %a, %a : i32
  cf.br ^first
}

// -----

// An op's result inside its own region.
func.func @own_result(%c: i1) {
  // expected-note @+1 {{operand defined here}}
  %0 = scf.if %c -> (i1) {
    // expected-error @+1 {{does not dominate this use}}
    scf.yield %0 : i1
  } else {
    scf.yield %c : i1
  }
  return
}

// -----

// An operand that is defined inside the op's own region.
func.func @own_operand() {
  // expected-error @+1 {{operand #0 does not dominate this use}}
  scf.if %c {
    %c = arith.constant true
  }
  return
}

// -----

// A function sees no value around it.
// expected-note @+1 {{operand defined here}}
%0 = arith.constant 1 : i32
func.func @isolated() -> i32 {
  // expected-error @+1 {{uses a value defined outside the isolated 'func.func'}}
  return %0 : i32
}

// -----

// A value ends with its region.
func.func @out_of_scope(%c: i1) -> i1 {
  scf.if %c {
    %0 = arith.andi %c, %c : i1
  }
  // expected-error @+1 {{use of undefined value %0}}
  return %0 : i1
}

// -----

// A line that looks like an earlier one is still checked.
func.func @same_shape(%a: i32, %b: i32, %c: i64) {
  %0 = arith.addi %a, %b : i32
  // expected-error @+1 {{%c is used as i32, but its type is i64}}
  %1 = arith.addi %a, %c : i32
  return
}

// -----

func.func @defined_twice(%a: i32, %b: i32) {
  %0 = arith.addi %a, %b : i32
  // expected-error @+1 {{%0 is defined twice}}
  %0 = arith.addi %b, %a : i32
  return
}

// -----

func.func @no_such_block() {
  // expected-error @+1 {{this region has no block ^gone}}
  cf.br ^gone
}

// -----

// expected-error @+1 {{has a branch to the entry block of its region}}
"func.func"() <{function_type = () -> (), sym_name = "loop"}> ({
^bb0:
  cf.br ^bb0
}) : () -> ()

// -----

func.func @no_terminator() {
  // expected-error @+1 {{ends its block but is not a terminator}}
  %0 = arith.constant 1 : i32
}

// -----

// expected-error-re @+1 {{out of range for the type i{{[0-9]+}}}}
%0 = arith.constant dense<300> : tensor<2xi8>

// -----

// expected-error @+1 {{the elements have the shape [3], but their type is tensor<2xi8>}}
%0 = arith.constant dense<[1, 2, 3]> : tensor<2xi8>

// -----

// expected-error @+1 {{these are not the bits of an f16}}
%0 = arith.constant dense<0xFF800000> : tensor<2xf16>

// -----

// expected-error @+1 {{undefined alias '#loc7'}}
%0 = arith.constant 1 : i32 loc(#loc7)

// -----

// expected-error @+1 {{unknown op 'x.op': --allow-unregistered-dialect keeps it as it is}}
"x.op"() : () -> ()

// -----

// IREE's configuration needs no flag; anyone else's does.
// expected-error @+1 {{unknown attribute '#x.y'}}
module attributes {x.a = #iree_gpu.next_year<[1]>, x.b = !stream.resource<*>, x.c = #x.y} {}
