// Ampere's main loop: cp.async fills one of two stages while ldmatrix reads the other.
!ring = memref<2x16x64xf16, 3>
gpu.module @kernels {
  memref.global "private" @ring : !ring {alignment = 16 : i64}
  gpu.func @cp_async_ring(%in: memref<?x16x64xf16>, %out: memref<128xvector<4x2xf16>>, %steps: index) kernel attributes {known_block_size = array<i32: 128, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c8 = arith.constant 8 : index
    %c16 = arith.constant 16 : index
    %zero = arith.constant dense<0.0> : vector<4x2xf16>
    %tid = gpu.thread_id x
    %ring = memref.get_global @ring : !ring
    %row = arith.divui %tid, %c8 : index
    %chunk = arith.remui %tid, %c8 : index
    %column = arith.muli %chunk, %c8 : index
    %read_row = arith.remui %tid, %c16 : index
    %read_chunk = arith.divui %tid, %c16 : index
    %read_column = arith.muli %read_chunk, %c8 : index
    %first = nvgpu.device_async_copy %in[%c0, %row, %column], %ring[%c0, %row, %column], 8 : memref<?x16x64xf16> to !ring
    %prologue = nvgpu.device_async_create_group %first
    %sum = scf.for %k = %c0 to %steps step %c1 iter_args(%acc = %zero) -> (vector<4x2xf16>) {
      %next = arith.addi %k, %c1 : index
      %fill = arith.remui %next, %c2 : index
      %copy = nvgpu.device_async_copy %in[%next, %row, %column], %ring[%fill, %row, %column], 8 : memref<?x16x64xf16> to !ring
      %group = nvgpu.device_async_create_group %copy
      nvgpu.device_async_wait %group {numGroups = 1 : i32}
      gpu.barrier
      %use = arith.remui %k, %c2 : index
      %fragment = nvgpu.ldmatrix %ring[%use, %read_row, %read_column] {numTiles = 4 : i32, transpose = false} : !ring -> vector<4x2xf16>
      %more = arith.addf %acc, %fragment : vector<4x2xf16>
      gpu.barrier
      scf.yield %more : vector<4x2xf16>
    }
    memref.store %sum, %out[%tid] : memref<128xvector<4x2xf16>>
    gpu.return
  }
}
