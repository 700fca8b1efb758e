// RUN: warploom-opt --split-input-file --verify-diagnostics %s

// A wgmma has 64 rows.
func.func @f(%d: i64, %c: !llvm.struct<(f32, f32, f32, f32)>) {
  // expected-error @below {{needs m = 64, got 32}}
  %r = nvvm.wgmma.mma_async %d, %d, %c, <m = 32, n = 8, k = 16>, D[<f32>, <one>], A[<f16>, <one>, <row>], B[<f16>, <one>, <col>] : !llvm.struct<(f32, f32, f32, f32)> -> !llvm.struct<(f32, f32, f32, f32)>
  return
}

// -----

// Its K follows from the type of A.
func.func @f(%d: i64, %c: !llvm.struct<(f32, f32, f32, f32)>) {
  // expected-error @below {{needs k = 16 for f16}}
  %r = nvvm.wgmma.mma_async %d, %d, %c, <m = 64, n = 8, k = 8>, D[<f32>, <one>], A[<f16>, <one>, <row>], B[<f16>, <one>, <col>] : !llvm.struct<(f32, f32, f32, f32)> -> !llvm.struct<(f32, f32, f32, f32)>
  return
}

// -----

// Its accumulator has a register for every two columns.
func.func @f(%d: i64, %c: !llvm.struct<(f32, f32, f32, f32)>) {
  // expected-error @below {{needs an accumulator of 8 registers}}
  %r = nvvm.wgmma.mma_async %d, %d, %c, <m = 64, n = 16, k = 16>, D[<f32>, <one>], A[<f16>, <one>, <row>], B[<f16>, <one>, <col>] : !llvm.struct<(f32, f32, f32, f32)> -> !llvm.struct<(f32, f32, f32, f32)>
  return
}

// -----

// Not all types multiply.
func.func @f(%d: i64, %c: !llvm.struct<(f32, f32, f32, f32)>) {
  // expected-error @below {{has no form f32 += f16 * s8}}
  %r = nvvm.wgmma.mma_async %d, %d, %c, <m = 64, n = 8, k = 16>, D[<f32>, <one>], A[<f16>, <one>, <row>], B[<s8>, <one>, <col>] : !llvm.struct<(f32, f32, f32, f32)> -> !llvm.struct<(f32, f32, f32, f32)>
  return
}

// -----

// Only 16-bit operands can be transposed.
func.func @f(%d: i64, %c: !llvm.struct<(f32, f32, f32, f32)>) {
  // expected-error @below {{can only transpose f16 and bf16}}
  %r = nvvm.wgmma.mma_async %d, %d, %c, <m = 64, n = 8, k = 8>, D[<f32>, <one>], A[<tf32>, <one>, <col>], B[<tf32>, <one>, <col>] : !llvm.struct<(f32, f32, f32, f32)> -> !llvm.struct<(f32, f32, f32, f32)>
  return
}

// -----

// A shape names all of its dimensions.
func.func @f(%d: i64, %c: !llvm.struct<(f32, f32, f32, f32)>) {
  // expected-error @below {{the field 'k' is missing}}
  %r = nvvm.wgmma.mma_async %d, %d, %c, <m = 64, n = 8>, D[<f32>, <one>], A[<f16>, <one>, <row>], B[<f16>, <one>, <col>] : !llvm.struct<(f32, f32, f32, f32)> -> !llvm.struct<(f32, f32, f32, f32)>
  return
}

// -----

// A fence for shared memory says whose.
func.func @f() {
  // expected-error @below {{takes a space if, and only if}}
  nvvm.fence.proxy {kind = #nvvm.proxy_kind<async.shared>}
  return
}

// -----

// An unknown keyword lists the known ones.
func.func @f() {
  // expected-error @below {{expected one of [load, store]}}
  nvvm.tcgen05.wait <both>
  return
}

// -----

// An arrival in another CTA has no state to give.
func.func @f(%s: !llvm.ptr<7>) {
  // expected-error @below {{gives no result for a cluster pointer}}
  %state = nvvm.mbarrier.arrive %s : !llvm.ptr<7> -> i64
  return
}

// -----

// A copy that bypasses L1 moves 16 bytes.
func.func @f(%s: !llvm.ptr<3>, %g: !llvm.ptr<1>) {
  // expected-error @below {{copies 16 bytes with the modifier cg}}
  nvvm.cp.async.shared.global %s, %g, 8, cache = cg : !llvm.ptr<3>, !llvm.ptr<1>
  return
}

// -----

// A tensor has at most five dimensions.
func.func @f(%s: !llvm.ptr<3>, %m: !llvm.ptr, %i: i32) {
  // expected-error @below {{expects 1 to 5 coordinates, got 6}}
  nvvm.cp.async.bulk.tensor.global.shared.cta %m, %s, box[%i, %i, %i, %i, %i, %i] : !llvm.ptr, !llvm.ptr<3>
  return
}

// -----

// ldmatrix gives one register for each matrix.
func.func @f(%s: !llvm.ptr<3>) {
  // expected-error @below {{gives !llvm.struct<(i32, i32)>}}
  %r = nvvm.ldmatrix %s {eltType = #nvvm.ld_st_matrix_elt_type<b16>, layout = #nvvm.mma_layout<row>, num = 2 : i32, shape = #nvvm.ld_st_matrix_shape<m = 8, n = 8>} : (!llvm.ptr<3>) -> i32
  return
}

// -----

// The shape with two halves needs the distance between them.
func.func @f(%t: !llvm.ptr<6>) {
  // expected-error @below {{takes an offset if, and only if}}
  %r = nvvm.tcgen05.ld %t {shape = #nvvm.tcgen05_ldst_shape<shape_16x32bx2>} : vector<2xi32>
  return
}

// -----

// A message has a power of two of registers.
func.func @f(%t: !llvm.ptr<6>) {
  // expected-error @below {{a vector of 1, 2, 4}}
  %r = nvvm.tcgen05.ld %t {shape = #nvvm.tcgen05_ldst_shape<shape_32x32b>} : vector<3xi32>
  return
}

// -----

// A register budget is a multiple of 8.
func.func @f() {
  // expected-error @below {{takes a multiple of 8}}
  nvvm.setmaxregister increase 100
  return
}

// -----

// nvgpu.ldmatrix reads shared memory.
func.func @f(%m: memref<8x8xf16>, %i: index) {
  // expected-error @below {{needs its source in shared memory}}
  %r = nvgpu.ldmatrix %m[%i, %i] {numTiles = 1 : i32, transpose = false} : memref<8x8xf16> -> vector<1x2xf16>
  return
}

// -----

// Each lane holds its share of A.
func.func @f(%v: vector<2x2xf16>) {
  // expected-error @below {{needs a 2-D vector of 8 elements for A}}
  %r = nvgpu.mma.sync(%v, %v, %v) {mmaShape = [16, 8, 16]} : (vector<2x2xf16>, vector<2x2xf16>, vector<2x2xf16>) -> vector<2x2xf16>
  return
}

// -----

// cp.async has three sizes.
func.func @f(%g: memref<64xf16>, %s: memref<64xf16, 3>, %i: index) {
  // expected-error @below {{copies 4, 8 or 16 bytes}}
  %t = nvgpu.device_async_copy %g[%i], %s[%i], 3 : memref<64xf16> to memref<64xf16, 3>
  return
}

// -----

// A TMA buffer is like the box of its tensor map.
func.func @f(%s: memref<32x64xf16, 3>, %m: !nvgpu.tensormap.descriptor<tensor = memref<64x64xf16, 3>, swizzle = swizzle_128b, l2promo = none, oob = zero, interleave = none>, %i: index) {
  // expected-error @below {{needs a buffer like the box}}
  nvgpu.tma.async.store %s to %m[%i, %i] : memref<32x64xf16, 3> -> !nvgpu.tensormap.descriptor<tensor = memref<64x64xf16, 3>, swizzle = swizzle_128b, l2promo = none, oob = zero, interleave = none>
  return
}

// -----

// A swizzled row is as long as its swizzle.
func.func @f(%g: memref<*xf16>, %i: index) {
  // expected-error @below {{needs rows of 128 bytes}}
  %m = nvgpu.tma.create.descriptor %g box[%i, %i] : memref<*xf16> -> !nvgpu.tensormap.descriptor<tensor = memref<64x32xf16, 3>, swizzle = swizzle_128b, l2promo = none, oob = zero, interleave = none>
  return
}

// -----

// A warpgroup accumulates 64 rows at a time.
func.func @f() {
  // expected-error @below {{a multiple of 64 rows}}
  %c = nvgpu.warpgroup.mma.init.accumulator -> <fragmented = vector<32x64xf32>>
  return
}

// -----

// A position lies inside its struct.
func.func @f(%c: !llvm.struct<(f32, f32, f32, f32)>) {
  // expected-error @below {{position [4] is out of the bounds}}
  %r = llvm.extractvalue %c[4] : !llvm.struct<(f32, f32, f32, f32)>
  return
}

// -----

// A field is chosen by a constant.
func.func @f(%s: !llvm.ptr<3>, %i: i32) {
  // expected-error @below {{needs a constant that names a field}}
  %r = llvm.getelementptr %s[0, %i] : (!llvm.ptr<3>, i32) -> !llvm.ptr<3>, !llvm.struct<(f32, f32, f32, f32)>
  return
}

// -----

// A truncation is of integers.
func.func @f(%i: i32) {
  // expected-error @below {{casts to an integer}}
  %r = llvm.trunc %i : i32 to f16
  return
}

// -----

// A callee exists.
func.func @f() {
  // expected-error @below {{calls @absent, which is not defined}}
  llvm.call @absent() : () -> ()
  return
}

// -----

// Dynamic shared memory is bytes.
func.func @f() {
  // expected-error @below {{gives a memref<?xi8}}
  %m = gpu.dynamic_shared_memory : memref<?xf32, #gpu.address_space<workgroup>>
  return
}

// -----

llvm.func @unknown_flag(%base: !llvm.ptr) {
  // expected-error @below {{has a no-wrap flag that is not known}}
  %next = "llvm.getelementptr"(%base) <{elem_type = i8, noWrapFlags = 16 : i32, rawConstantIndices = array<i32: 1>}> : (!llvm.ptr) -> !llvm.ptr
  llvm.return
}
