// RUN: grep -v '^//' %s > %t
// RUN: warploom-opt %t | diff - %t
// arith, math, scf, cf, ub and func print back byte for byte.
// This is the spelling of iree-opt 3.14 (LLVM 24).
module {
  func.func @f(%arg0: f32, %arg1: i32, %arg2: i1, %arg3: tensor<4xf32>, %arg4: f16, %arg5: index, %arg6: f8E8M0FNU) attributes {no_inline} {
    %0 = arith.addf %arg0, %arg0 downward fastmath<nnan,ninf> {tag} : f32
    %1 = arith.divsi %arg1, %arg1 exact {tag} : i32
    %2 = arith.extui %arg1 nneg {tag} : i32 to i64
    %3 = arith.trunci %arg1 overflow<nsw, nuw> {tag} : i32 to i8
    %4 = arith.truncf %arg0 to_nearest_away fastmath<none> {tag} : f32 to f16
    %5 = arith.convertf %arg4 toward_zero fastmath<fast> {tag} : f16 to bf16
    %6 = arith.extf %arg4 : f16 to f32
    %7 = arith.scaling_truncf %arg0, %arg6 upward fastmath<fast> {tag} : f32, f8E8M0FNU to f4E2M1FN
    %8 = arith.scaling_extf %arg4, %arg6 fastmath<fast> {tag} : f16, f8E8M0FNU to f32
    %9 = math.fma %arg0, %arg0, %arg0 to_nearest_even fastmath<fast> {tag} : f32
    %10 = math.clampf %arg0 to [%arg0, %arg0] fastmath<fast> {tag} : f32
    %sin, %cos = math.sincos %arg0 fastmath<fast> {tag} : f32
    %11 = math.fpowi %arg0, %arg1 fastmath<fast> {tag} : f32, i32
    %12 = math.isnan %arg0 fastmath<fast> {tag} : f32
    %diff, %borrow = arith.subui_extended %arg1, %arg1 {tag} : i32, i1
    %13 = arith.flush_denormals %arg0 fastmath<fast> {tag} : f32
    %14 = arith.select %arg2, %arg3, %arg3 {tag} : tensor<4xf32>
    %15 = arith.cmpf oeq, %arg0, %arg0 fastmath<fast> {tag} : f32
    %c1_i32 = arith.constant {tag} 1 : i32
    %16 = ub.poison {tag} : i32
    scf.for unsigned %arg7 = %arg1 to %arg1 step %arg1  : i32 {
    } {tag}
    %17 = scf.execute_region -> i32 no_inline {
      scf.yield %arg1 : i32
    } {tag}
    %18 = scf.parallel unsigned (%arg7) = (%arg5) to (%arg5) step (%arg5) init (%arg0) -> f32 {
      scf.reduce(%arg0 : f32) {
      ^bb0(%arg8: f32, %arg9: f32):
        scf.reduce.return %arg8 : f32
      } {tag}
    } {tag}
    scf.index_switch %arg5 {tag} 
    case 1 {
      scf.yield
    }
    default {
    }
    %19 = scf.index_switch %arg5 -> i32 
    case 1 {
      scf.yield %arg1 : i32
    }
    default {
      scf.yield %arg1 : i32
    }
    scf.while : () -> () {
      scf.condition(%arg2) {tag}
    } do {
      scf.yield
    } attributes {tag}
    %20 = scf.forall (%arg7, %arg8) = (%arg5, 1) to (4, %arg5) step (1, 2) shared_outs(%arg9 = %arg3) -> (tensor<4xf32>) {
      scf.forall.in_parallel {
      } {tag}
    } {a, mapping = [#gpu.thread<y>, #gpu.thread<x>], tag}
    scf.forall (%arg7) in (4) {
    }
    scf.if %arg2 {
    } else {
    } {tag}
    %f = constant {tag} @g : (i32) -> i32
    %21 = call @g(%arg1) <arg_attrs = [{a.b}], no_inline> {tag} : (i32) -> i32
    %22 = call_indirect %f(%arg1) arg_attrs = [{a.b}] {tag} : (i32) -> i32
    cf.assert %arg2, "x" {tag}
    cf.cond_br %arg2 weights([1, 2]), ^bb1(%arg1 : i32), ^bb2 {tag}
  ^bb1(%23: i32):  // 2 preds: ^bb0, ^bb1
    cf.switch %arg1 : i32, [
      default: ^bb2,
      1: ^bb1(%arg1 : i32),
      -2: ^bb2
    ] {tag}
  ^bb2:  // 3 preds: ^bb0, ^bb1, ^bb1
    cf.switch %arg1 : i32, [
      default: ^bb3]
  ^bb3:  // pred: ^bb2
    return
  }
  func.func private @g(i32 {a.b}) -> (i32 {a.c}) attributes {tag}
  func.func @encoded(%arg0: tensor<8xi32, "layout">, %arg1: tensor<8xf32, "layout">, %arg2: vector<4xi8>) {
    %0 = arith.cmpi ult, %arg0, %arg0 : tensor<8xi32, "layout">
    %1 = arith.select %0, %arg1, %arg1 : tensor<8xi1, "layout">, tensor<8xf32, "layout">
    %2 = arith.sitofp %arg0 : tensor<8xi32, "layout"> to tensor<8xf32, "layout">
    %3 = arith.remf %arg1, %2 : tensor<8xf32, "layout">
    %4 = arith.bitcast %arg1 : tensor<8xf32, "layout"> to tensor<8xi32, "layout">
    %5 = math.isinf %arg1 : tensor<8xf32, "layout">
    %6 = arith.addi %arg2, %arg2 overflow<nsw> : vector<4xi8>
    %low, %high = arith.mulsi_extended %arg2, %arg2 : vector<4xi8>
    %7 = arith.index_castui %arg2 : vector<4xi8> to vector<4xindex>
    %8 = math.ctlz %arg2 : vector<4xi8>
    return
  }
}
