// What MLIR prints comes back byte for byte, also by way of the generic form.
// RUN: grep -v '^ *//' %s | grep . > %t.mlir
// RUN: warploom-opt --allow-unregistered-dialect %t.mlir | grep . | diff %t.mlir -
// RUN: warploom-opt --allow-unregistered-dialect --mlir-print-op-generic %t.mlir \
// RUN:   | warploom-opt --allow-unregistered-dialect | grep . | diff %t.mlir -

#blocked = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>
// An equal attribute under a second name keeps that name, and an unused alias stays.
#same = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>
#unused = [1, 2]
#loc = loc("caf\C3\A9/kernel.py":7:1)
#map = affine_map<(d0, d1)[s0] -> (d0 - d1 * 2 + d0 * s0 - 1, -d0, (d0 + 1) floordiv 4, d0 mod s0)>
#set = affine_set<(d0)[s0] : (d0 - s0 >= 0, d0 mod 2 == 0)>
!flag = i1
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32} {
  // Names that xDSL would merge, result groups, block names and the notes on predecessors.
  func.func @names(%a_1_2: i32, %a: i32, %a_0: !flag, %b: i1) -> i32 {
    %7:2 = "x.pair"() : () -> (tensor<128xi32, #blocked>, tensor<128xi32, #same>)
    %low, %high = "x.swap"(%7#1, %7#0) : (tensor<128xi32, #same>, tensor<128xi32, #blocked>) -> (i32, i32)
    cf.cond_br %b, ^bb1, ^exit(%low : i32)
  ^bb1:  // pred: ^bb0
    %3 = arith.addi %a_1_2, %a : i32
    %2 = arith.addi %3, %3 : i32
    cf.br ^exit(%2 : i32)
  ^exit(%result: i32):  // 2 preds: ^bb0, ^bb1
    return %result : i32
  ^dead:  // no predecessors
    return %a : i32
  }
  // Hexadecimal floats are bits, not numbers, and a NaN keeps its sign and payload.
  "x.floats"() {a = dense<0xFF800000> : tensor<4xf32>, b = dense<0xFF80> : tensor<4xbf16>, c = dense<[0x7E01, 0xFC00]> : vector<2xf16>, d = 0xFF800001 : f32, e = 0x7D : f8E5M2} : () -> ()
  "x.floats"() {a = -0.000000e+00 : f32, b = 0.699999988 : f32, c = -3.40282347E+38 : f32, d = dense<[0.000000e+00, -0.000000e+00]> : tensor<2xf32>, e = dense<(1.000000e+00,2.000000e+00)> : tensor<2xcomplex<f32>>} : () -> ()
  "x.lists"() {a = [1, 2 : i32, 1.500000e+00, [unit, "s"]], b = array<i1: true, false>, c = array<i64>, d = dense<[[1, -2], [3, 4]]> : tensor<2x2xi8>, e = dense<> : tensor<0xf32>, f = {"a b", c = @x::@"y z"}} : () -> ()
  "x.types"() {a = memref<4x?xf32, strided<[?, 1], offset: 4>, 3>, b = vector<[4]x2xindex>, c = tensor<*xui8>, d = tuple<none, complex<f64>>, e = (si4) -> (() -> tf32), f = #map, g = #set} : () -> ()
  // xDSL has no faithful form for these, so they are kept as text.
  "x.verbatim"() {a = 1.1000000000000000000000001 : f128, b = dense<[1, 2]> : tensor<2xi128>, c = dense<["a", "b"]> : tensor<2x!x.str>, d = sparse<[[0]], [5]> : tensor<4xi32>, e = distinct[0]<unit>, f = "s" : i32, g = dense<1.000000e+00> : tensor<65536x65536xf32>} : () -> ()
  "x.llvm_24"() {a = token, b = 1.000000e+00 : f8E5M3FNU, c = dense<tensor<1x!x.y> : [#x.z<>]>, d = #x.y<>} : () -> ()
  "x.opaque"() {a = #x.y<(1 -> ">")>, b = #x<"z">, c = !x<1>, d = [#x.y<1> : i32], e = "\00\FF\22\\", f = dense_resource<blob> : tensor<1xi8>} : () -> ()
  // Locations of every kind, with aliases that are defined before and after their use.
  "x.located"() ({
  ^bb0(%x: i32 loc("x"(#loc))):
    "x.op"() : () -> () loc(#loc3)
    "x.op"() : () -> () loc(fused<"why">[#loc, "k.py":1:2 to :7, "k.py":1:2 to 3:4, "k.py":3, "name"])
  }) : () -> () loc(#loc1)
} loc(#loc)
#loc1 = loc(unknown)
#loc2 = loc("inner"(#loc))
#loc3 = loc(callsite(#loc2 at #loc1))
{-#
  dialect_resources: {
    builtin: {
      blob: "0x0100000007"
    }
  }
#-}
