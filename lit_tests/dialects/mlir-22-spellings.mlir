// RUN: grep -v '^//' %s > %t
// RUN: warploom-opt %t | diff - %t
// Ops whose inherent attributes LLVM 24 has moved print back byte for byte.
// This is the spelling of mlir-opt 22.
module {
  memref.global "private" constant @g : memref<4xf32, 3> = dense<1.000000e+00> {alignment = 16 : i64, tag}
  func.func @f(%arg0: f32, %arg1: index, %arg2: memref<4x?xf32>, %arg3: tensor<4x?xf32>, %arg4: vector<4xf32>, %arg5: vector<4x4xf32>, %arg6: vector<4xi1>, %arg7: vector<4xindex>, %arg8: memref<64xi8>, %arg9: memref<?xf32>, %arg10: memref<1xindex>, %arg11: tensor<1xindex>, %arg12: tensor<8xf32>, %arg13: vector<4x4xi1>) {
    %alloc = memref.alloc(%arg1) {alignment = 16 : i64, tag} : memref<?xf32>
    %alloca = memref.alloca() {alignment = 16 : i64, tag} : memref<f32>
    %0 = memref.realloc %arg9(%arg1) {alignment = 16 : i64, tag} : memref<?xf32> to memref<?xf32>
    %1 = memref.load %arg2[%arg1, %arg1] {alignment = 16 : i64, nontemporal = true, tag} : memref<4x?xf32>
    memref.store %arg0, %arg2[%arg1, %arg1] {alignment = 16 : i64, nontemporal = true, tag} : memref<4x?xf32>
    %2 = vector.load %arg9[%arg1] {alignment = 16 : i64, nontemporal = true, tag} : memref<?xf32>, vector<4xf32>
    vector.store %arg4, %arg9[%arg1] {alignment = 16 : i64, nontemporal = true, tag} : memref<?xf32>, vector<4xf32>
    %3 = vector.maskedload %arg9[%arg1], %arg6, %arg4 {alignment = 16 : i64, tag} : memref<?xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
    %4 = vector.expandload %arg9[%arg1], %arg6, %arg4 {alignment = 16 : i64, tag} : memref<?xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
    vector.maskedstore %arg9[%arg1], %arg6, %arg4 {alignment = 16 : i64, tag} : memref<?xf32>, vector<4xi1>, vector<4xf32>
    vector.compressstore %arg9[%arg1], %arg6, %arg4 {alignment = 16 : i64, tag} : memref<?xf32>, vector<4xi1>, vector<4xf32>
    %5 = vector.gather %arg9[%arg1] [%arg7], %arg6, %arg4 {alignment = 16 : i64, tag} : memref<?xf32>, vector<4xindex>, vector<4xi1>, vector<4xf32> into vector<4xf32>
    vector.scatter %arg9[%arg1] [%arg7], %arg6, %arg4 {alignment = 16 : i64, tag} : memref<?xf32>, vector<4xindex>, vector<4xi1>, vector<4xf32>
    %6 = vector.extract_strided_slice %arg4 {offsets = [0], sizes = [2], strides = [1], tag} : vector<4xf32> to vector<2xf32>
    %7 = vector.insert_strided_slice %arg4, %arg5 {offsets = [0, 0], strides = [1], tag} : vector<4xf32> into vector<4x4xf32>
    %dest, %accumulated_value = vector.scan <add>, %arg5, %arg4 {inclusive = true, reduction_dim = 0 : i64, tag} : vector<4x4xf32>, vector<4xf32>
    %8 = bufferization.alloc_tensor(%arg1) {memory_space = #gpu.address_space<workgroup>, tag} : tensor<?xf32>
    %9 = bufferization.alloc_tensor() copy(%arg12) size_hint=%arg1 {memory_space = 1 : i64, tag} : tensor<8xf32>
    call @callee(%arg1) {no_inline, tag} : (index) -> ()
    return
  }
  func.func private @callee(index)
}
