// Each op, type and attribute of tt in Triton 3.9 comes back from the generic form as written.
// RUN: warploom-opt %s --mlir-print-op-generic -o %t.generic
// RUN: warploom-opt %t.generic -o %t.custom
// RUN: grep -v -e '^ *//' -e '^$' %s > %t.written
// RUN: grep -v -e '^//' -e '^$' %t.custom > %t.printed
// RUN: diff %t.written %t.printed

module {
  // Conversions and arithmetic work on scalars and tensors alike.
  tt.func @elementwise(%address: i64, %x: tensor<8xf32>, %n: tensor<8xi32>) {
    %pointer = tt.int_to_ptr %address : i64 -> !tt.ptr<f32>
    %back = tt.ptr_to_int %pointer : !tt.ptr<f32> -> i64
    %next = tt.addptr %pointer, %back : !tt.ptr<f32>, i64
    %bits = tt.bitcast %x : tensor<8xf32> -> tensor<8xi32>
    %narrow = tt.fp_to_fp %x, rounding = rtne : tensor<8xf32> -> tensor<8xf8E5M2>
    %wide = tt.fp_to_fp %narrow : tensor<8xf8E5M2> -> tensor<8xf16>
    %root = tt.precise_sqrt %x : tensor<8xf32>
    %exact = tt.precise_divf %x, %root : tensor<8xf32>
    %rough = tt.approx_divf %x, %root : tensor<8xf32>
    %held = tt.clampf %x, %exact, %rough, propagateNan = all : tensor<8xf32>
    %high = tt.mulhiui %n, %bits : tensor<8xi32>
    %sine = tt.extern_elementwise %x {libname = "", libpath = "", pure = true, symbol = "__nv_sinf"} : (tensor<8xf32>) -> tensor<8xf32>
    %count = tt.elementwise_inline_asm "popc.b32 $0, $1;" {constraints = "=r,r", packed_element = 1 : i32, pure = true} %n : tensor<8xi32> -> tensor<8xi32>
    %clock = tt.elementwise_inline_asm "mov.u32 $0, %clock;" {constraints = "=r", packed_element = 1 : i32, pure = false} -> i32
    tt.return
  }
  // The types of a mask, of `other` and of the result follow from that of the pointers.
  tt.func @memory(%p: tensor<8x!tt.ptr<f16>>, %mask: tensor<8xi1>, %table: !tt.ptr<i32, "constant">) {
    %plain = tt.load %p : tensor<8x!tt.ptr<f16>>
    %masked = tt.load %p, %mask, %plain {isVolatile = true} : tensor<8x!tt.ptr<f16>>
    %entry = tt.load %table {cachePolicy = #tt.cache_policy<cache_modifier = ca, eviction_policy = evict_last>} : !tt.ptr<i32, "constant">
    tt.store %p, %masked, %mask : tensor<8x!tt.ptr<f16>>
    tt.return
  }
  // Each atomic names its ordering and its scope.
  tt.func @atomics(%p: !tt.ptr<i32>, %one: i32, %when: i1, %nanoseconds: i64) {
    %seen = tt.atomic_load acquire, gpu, %p, %when : (!tt.ptr<i32>, i1) -> i32
    tt.atomic_store release, sys, %p, %one : !tt.ptr<i32>
    %came = tt.atomic_poll relaxed, cta, %p, %one timeout %nanoseconds : !tt.ptr<i32>, i32 -> i1
    %old = tt.atomic_rmw umax, acq_rel, gpu, %p, %one, %came : (!tt.ptr<i32>, i32, i1) -> i32
    %was = tt.atomic_cas acquire, gpu, %p, %seen, %old : (!tt.ptr<i32>, i32, i32) -> i32
    tt.return
  }
  // Shapes change, and elements stay.
  tt.func @shapes(%one: tensor<1xi32>) {
    %range = tt.make_range {end = 12 : i32, start = 4 : i32} : tensor<8xi32>
    %scalar = tt.unsplat %one : tensor<1xi32>
    %same = tt.splat %scalar : i32 -> tensor<8xi32>
    %column = tt.expand_dims %range {axis = 1 : i32} : tensor<8xi32> -> tensor<8x1xi32>
    %grid = tt.broadcast %column : tensor<8x1xi32> -> tensor<8x4xi32>
    %turned = tt.trans %grid {order = array<i32: 1, 0>} : tensor<8x4xi32> -> tensor<4x8xi32>
    %flat = tt.reshape %turned : tensor<4x8xi32> -> tensor<32xi32>
    %any = tt.reshape %turned allow_reorder efficient_layout : tensor<4x8xi32> -> tensor<32xi32>
    %both = tt.cat %range, %same : tensor<8xi32> -> tensor<16xi32>
    %pairs = tt.join %range, %same : tensor<8xi32> -> tensor<8x2xi32>
    %first, %second = tt.split %pairs : tensor<8x2xi32> -> tensor<8xi32>
    tt.return
  }
  // A precision or a scale may be left out.
  tt.func @products(%a: tensor<64x64xf32>, %packed: tensor<64x32xi8>, %b: tensor<64x64xbf16>, %scale: tensor<64x2xi8>) {
    %exact = tt.dot %a, %a, %a : tensor<64x64xf32> * tensor<64x64xf32> -> tensor<64x64xf32>
    %fast = tt.dot %a, %a, %exact, inputPrecision = tf32x3 {maxNumImpreciseAcc = 32 : i32} : tensor<64x64xf32> * tensor<64x64xf32> -> tensor<64x64xf32>
    %scaled = tt.dot_scaled %packed scale %scale, %b, %fast lhs = e2m1 rhs = bf16 {fastMath = false} : tensor<64x32xi8>, tensor<64x2xi8> * tensor<64x64xbf16> -> tensor<64x64xf32>
    tt.return
  }
  // The ops with a scalar region have only the generic form.
  tt.func @regions(%n: tensor<4x8xi32>, %row: tensor<8xi32>, %mask: tensor<8xi1>) {
    %sums = "tt.reduce"(%n) <{axis = 1 : i32}> ({
    ^bb0(%a: i32, %b: i32):
      tt.reduce.return %a : i32
    }) : (tensor<4x8xi32>) -> tensor<4xi32>
    %runs = "tt.scan"(%n) <{axis = 0 : i32, reverse = true}> ({
    ^bb0(%a: i32, %b: i32):
      tt.scan.return %b : i32
    }) : (tensor<4x8xi32>) -> tensor<4x8xi32>
    %swapped = "tt.map_elementwise"(%row) <{pack = 2 : i32}> ({
    ^bb0(%a: i32, %b: i32):
      tt.map_elementwise.return %b, %a : i32, i32
    }) : (tensor<8xi32>) -> tensor<8xi32>
    %bins = tt.histogram %row, %mask : tensor<8xi32> -> tensor<32xi32>
    %picked = tt.gather %bins[%row] {axis = 0 : i32} : (tensor<32xi32>, tensor<8xi32>) -> tensor<8xi32>
    tt.return
  }
  // Only a descriptor knows the sign of its integers.
  tt.func @descriptors(%base: !tt.ptr<i32>, %n: i32, %stride: i64, %lines: !tt.tensordesc<1x16xsi32>, %rows: tensor<8xi32>) {
    %tiles = tt.make_tensor_descriptor %base, [%n, %n], [%stride, %stride] {padding = 2 : i32} : <i32>, <8x16xui32>
    %tile = tt.descriptor_load %tiles[%n, %n] : !tt.tensordesc<8x16xui32> -> tensor<8x16xi32>
    tt.descriptor_store %tiles[%n, %n], %tile : !tt.tensordesc<8x16xui32>, tensor<8x16xi32>
    tt.descriptor_reduce xor, %tiles[%n, %n], %tile : !tt.tensordesc<8x16xui32>, tensor<8x16xi32>
    %some = tt.descriptor_gather %lines[%rows, %n] : (!tt.tensordesc<1x16xsi32>, tensor<8xi32>, i32) -> tensor<8x16xi32>
    tt.descriptor_scatter %lines[%rows, %n], %some : !tt.tensordesc<1x16xsi32>, tensor<8xi32>, i32, tensor<8x16xi32>
    tt.return
  }
  // A kernel calls a function, and talks to the world.
  tt.func private @same(%n: i32 {tt.divisibility = 4 : i32}) -> i32 attributes {noinline = true} {
    tt.return %n : i32
  }
  tt.func public @program(%fine: i1) {
    tt.grid_dependency_wait
    %id = tt.get_program_id y : i32
    %ids = tt.get_num_programs z : i32
    %n = tt.call @same(%id) : (i32) -> i32
    tt.print " ids: " {hex = true, isSigned = array<i32: 1, 0>} : %n, %ids : i32, i32
    tt.assert %fine, "not fine" : i1
    tt.grid_dependency_launch_dependents
    tt.return
  }
}
