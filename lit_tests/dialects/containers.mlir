// RUN: grep -v '^//' %s > %t
// RUN: warploom-opt %t | diff - %t
// memref, vector, tensor, affine and bufferization print back byte for byte.
// This is the spelling of iree-opt 3.14 (LLVM 24).
module {
  memref.global "private" constant @g : memref<4xf32, 3> = dense<1.000000e+00> alignment = 16 {tag}
  memref.global @h : memref<4xf32> = uninitialized
  func.func @f(%arg0: f32, %arg1: index, %arg2: memref<4x?xf32>, %arg3: tensor<4x?xf32>, %arg4: vector<4xf32>, %arg5: vector<4x4xf32>, %arg6: vector<4xi1>, %arg7: vector<4xindex>, %arg8: memref<64xi8>, %arg9: memref<?xf32>, %arg10: memref<1xindex>, %arg11: tensor<1xindex>, %arg12: tensor<8xf32>, %arg13: vector<4x4xi1>) {
    %alloc = memref.alloc(%arg1) alignment = 16 {tag} : memref<?xf32>
    %alloca = memref.alloca() alignment = 16 {tag} : memref<f32>
    %0 = memref.realloc %arg9(%arg1) alignment = 16 {tag} : memref<?xf32> to memref<?xf32>
    %1 = memref.load %arg2[%arg1, %arg1] alignment(16) nontemporal(true) {tag} : memref<4x?xf32>
    %2 = memref.load %arg2[%arg1, %arg1] : memref<4x?xf32>
    %3 = memref.load %arg2[%arg1, %arg1] invariant(true) : memref<4x?xf32>
    memref.store %arg0, %arg2[%arg1, %arg1] alignment(16) nontemporal(true) {tag} : memref<4x?xf32>
    %assume_align = memref.assume_alignment %arg2, 16 {tag} : memref<4x?xf32>
    %4 = memref.atomic_rmw addf %arg0, %arg9[%arg1] {tag} : (f32, memref<?xf32>) -> f32
    memref.copy %arg2, %arg2 {tag} : memref<4x?xf32> to memref<4x?xf32>
    %dim = memref.dim {tag} %arg2, %arg1 : memref<4x?xf32>
    %5 = memref.get_global @g : memref<4xf32, 3> {tag}
    %view = memref.view %arg8[%arg1][] {tag} : memref<64xi8> to memref<4xf32>
    %subview = memref.subview %arg2[0, %arg1] [1, 2] [1, 1] {tag} : memref<4x?xf32> to memref<2xf32, strided<[1], offset: ?>>
    %reinterpret_cast = memref.reinterpret_cast %arg2 to offset: [0], sizes: [%arg1], strides: [1] {tag} : memref<4x?xf32> to memref<?xf32>
    %collapse_shape = memref.collapse_shape %arg2 [[0, 1]] {tag} : memref<4x?xf32> into memref<?xf32>
    %expand_shape = memref.expand_shape %arg9 [[0, 1]] output_shape [4, %arg1] {tag} : memref<?xf32> into memref<4x?xf32>
    %transpose = memref.transpose %arg2 (d0, d1) -> (d1, d0) {tag} : memref<4x?xf32> to memref<?x4xf32, strided<[1, ?]>>
    %base_buffer, %offset, %sizes, %strides = memref.extract_strided_metadata %arg9 : memref<?xf32> -> memref<f32>, index, index, index {tag}
    %intptr = memref.extract_aligned_pointer_as_index %arg9 : memref<?xf32> -> index {tag}
    %memspacecast = memref.memory_space_cast %arg9 {tag} : memref<?xf32> to memref<?xf32, 1>
    %reshape = memref.reshape %arg2(%arg10) {tag} : (memref<4x?xf32>, memref<1xindex>) -> memref<?xf32>
    %6 = memref.generic_atomic_rmw %arg9[%arg1] : memref<?xf32> {
    ^bb0(%arg14: f32):
      memref.atomic_yield %arg14 : f32
    } {tag}
    memref.dealloc %arg2 {tag} : memref<4x?xf32>
    %7 = vector.load %arg9[%arg1] alignment = 16 nontemporal = true {tag} : memref<?xf32>, vector<4xf32>
    vector.store %arg4, %arg9[%arg1] alignment = 16 nontemporal = true {tag} : memref<?xf32>, vector<4xf32>
    %8 = vector.maskedload %arg9[%arg1], %arg6, %arg4 alignment = 16 {tag} : memref<?xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
    %9 = vector.expandload %arg9[%arg1], %arg6, %arg4 alignment = 16 {tag} : memref<?xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
    vector.maskedstore %arg9[%arg1], %arg6, %arg4 alignment = 16 {tag} : memref<?xf32>, vector<4xi1>, vector<4xf32>
    vector.compressstore %arg9[%arg1], %arg6, %arg4 alignment = 16 {tag} : memref<?xf32>, vector<4xi1>, vector<4xf32>
    %10 = vector.gather %arg9[%arg1] [%arg7], %arg6, %arg4 alignment = 16 {tag} : memref<?xf32>, vector<4xindex>, vector<4xi1>, vector<4xf32> into vector<4xf32>
    vector.scatter %arg9[%arg1] [%arg7], %arg6, %arg4 alignment = 16 {tag} : memref<?xf32>, vector<4xindex>, vector<4xi1>, vector<4xf32>
    %11 = vector.scatter %arg12[%arg1] [%arg7], %arg6, %arg4 : tensor<8xf32>, vector<4xindex>, vector<4xi1>, vector<4xf32> -> tensor<8xf32>
    %12 = vector.extract_strided_slice %arg4 offsets = [0], sizes = [2], strides = [1] {tag} : vector<4xf32> to vector<2xf32>
    %13 = vector.insert_strided_slice %arg4, %arg5 offsets = [0, 0], strides = [1] {tag} : vector<4xf32> into vector<4x4xf32>
    %14 = vector.extract %arg5[%arg1, 1] {tag} : f32 from vector<4x4xf32>
    %15 = vector.insert %arg0, %arg5 [%arg1, 1] {tag} : f32 into vector<4x4xf32>
    %16 = vector.broadcast %arg0 {tag} : f32 to vector<4xf32>
    %17 = vector.shuffle %arg4, %arg4 [0, 5, -1] {tag} : vector<4xf32>, vector<4xf32>
    %18 = vector.transpose %arg5, [1, 0] {tag} : vector<4x4xf32> to vector<4x4xf32>
    %19 = vector.constant_mask [2] {tag} : vector<4xi1>
    %20 = vector.create_mask %arg1 {tag} : vector<4xi1>
    %21 = vector.step {tag} : vector<4xindex>
    %22 = vector.fma %arg4, %arg4, %arg4 {tag} : vector<4xf32>
    %23:4 = vector.to_elements %arg4 {tag} : vector<4xf32>
    %24 = vector.from_elements %arg0, %arg0 {tag} : vector<2xf32>
    %25 = vector.interleave %arg4, %arg4 {tag} : vector<4xf32> -> vector<8xf32>
    %resultEven, %resultOdd = vector.deinterleave %arg4 {tag} : vector<4xf32> -> vector<2xf32>
    %26 = vector.reduction <add>, %arg4, %arg0 fastmath<fast> {tag} : vector<4xf32> into f32
    %27 = vector.multi_reduction <maxnumf>, %arg5, %arg4 {tag} [1] : vector<4x4xf32> to vector<4xf32>
    %28 = vector.multi_reduction <maxnumf>, %arg5, %arg4 fastmath<fast> {tag} [1] : vector<4x4xf32> to vector<4xf32>
    %result, %accumulated_value = vector.scan <add>, %arg5, %arg4 reduction_dim = 0, inclusive = true {tag} : vector<4x4xf32>, vector<4xf32>
    %29 = vector.outerproduct %arg4, %arg4, %arg5 {kind = #vector.kind<add>, tag} : vector<4xf32>, vector<4xf32>
    %30 = vector.outerproduct %arg4, %arg4 : vector<4xf32>, vector<4xf32>
    %31 = vector.contract {indexing_maps = [affine_map<(d0) -> (d0)>, affine_map<(d0) -> (d0)>, affine_map<(d0) -> ()>], iterator_types = ["reduction"], kind = #vector.kind<add>} %arg4, %arg4, %arg0 {tag} : vector<4xf32>, vector<4xf32> into f32
    %32 = vector.contract {fastmath = #arith.fastmath<fast>, indexing_maps = [affine_map<(d0) -> (d0)>, affine_map<(d0) -> (d0)>, affine_map<(d0) -> ()>], iterator_types = ["reduction"], kind = #vector.kind<add>} %arg4, %arg4, %arg0 {tag} : vector<4xf32>, vector<4xf32> into f32
    %33 = vector.transfer_read %arg2[%arg1, %arg1], %arg0, %arg6 {in_bounds = [true], permutation_map = affine_map<(d0, d1) -> (d0)>, tag} : memref<4x?xf32>, vector<4xf32>
    %34 = vector.transfer_write %arg4, %arg3[%arg1, %arg1] : vector<4xf32>, tensor<4x?xf32>
    %35 = vector.mask %arg6, %arg4 { vector.transfer_read %arg2[%arg1, %arg1], %arg0 : memref<4x?xf32>, vector<4xf32> } {tag} : vector<4xi1> -> vector<4xf32>
    vector.mask %arg6 { vector.transfer_write %arg4, %arg2[%arg1, %arg1] : vector<4xf32>, memref<4x?xf32> } : vector<4xi1>
    vector.print %arg0 : f32 punctuation <comma> {tag}
    vector.print str "x"
    %concat = tensor.concat dim(0) %arg12, %arg12 {tag} : (tensor<8xf32>, tensor<8xf32>) -> tensor<16xf32>
    %dim_0 = tensor.dim {tag} %arg3, %arg1 : tensor<4x?xf32>
    %36 = tensor.empty(%arg1) {tag} : tensor<?xf32>
    %splat = tensor.splat %arg0[%arg1] {tag} : tensor<?xf32>
    %extracted = tensor.extract %arg12[%arg1] {tag} : tensor<8xf32>
    %inserted = tensor.insert %arg0 into %arg12[%arg1] {tag} : tensor<8xf32>
    %generated = tensor.generate %arg1 {
    ^bb0(%arg14: index):
      tensor.yield %arg0 : f32
    } {tag} : tensor<?xf32>
    %padded = tensor.pad %arg12 nofold low[1] high[%arg1] {
    ^bb0(%arg14: index):
      tensor.yield %arg0 : f32
    } {tag} : tensor<8xf32> to tensor<?xf32>
    %reshape_1 = tensor.reshape %arg3(%arg11) {tag} : (tensor<4x?xf32>, tensor<1xindex>) -> tensor<?xf32>
    %37 = affine.apply affine_map<(d0)[s0] -> (d0 + s0)>(%arg1)[%arg1] {tag}
    %38 = affine.min affine_map<()[s0] -> (3, s0)>()[%arg1] {tag}
    %39:2 = affine.delinearize_index %arg1 into (4, %arg1) {tag} : index, index
    %40 = affine.linearize_index disjoint [%arg1, %arg1] by (4, %arg1) {tag} : index
    %41 = bufferization.alloc_tensor(%arg1) <{memory_space = #gpu.address_space<workgroup>}> {tag} : tensor<?xf32>
    %42 = bufferization.alloc_tensor() copy(%arg12) size_hint=%arg1 <{memory_space = 1 : i64}> {tag} : tensor<8xf32>
    %43 = bufferization.to_tensor %arg9 restrict writable {tag} : memref<?xf32> to tensor<?xf32>
    %44 = bufferization.to_buffer %arg12 read_only {tag} : tensor<8xf32> to memref<8xf32>
    %45 = bufferization.materialize_in_destination %arg12 in %arg12 {tag} : (tensor<8xf32>, tensor<8xf32>) -> tensor<8xf32>
    return
  }
}
