// Transposes 32x32 tiles through shared memory, from a gpu.launch.
func.func @transpose(%in: memref<?x32x32xf32>, %out: memref<?x32x32xf32>, %tiles: index) {
  %one = arith.constant 1 : index
  %side = arith.constant 32 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %one, %gy = %one, %gz = %one) threads(%x, %y, %z) in (%sx = %side, %sy = %side, %sz = %one) workgroup(%tile : memref<32x33xf32, #gpu.address_space<workgroup>>) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    scf.for %t = %c0 to %tiles step %c1 {
      %v = memref.load %in[%t, %y, %x] : memref<?x32x32xf32>
      memref.store %v, %tile[%y, %x] : memref<32x33xf32, #gpu.address_space<workgroup>>
      gpu.barrier
      %w = memref.load %tile[%x, %y] : memref<32x33xf32, #gpu.address_space<workgroup>>
      memref.store %w, %out[%t, %y, %x] : memref<?x32x32xf32>
      gpu.barrier
    }
    gpu.terminator
  }
  return
}
