#regs = #ttg.linear<{register = [[0, 1], [0, 2], [0, 4], [0, 8], [0, 16], [0, 32], [0, 64]], lane = [[1, 0], [2, 0], [4, 0], [8, 0], [16, 0]], warp = [[32, 0], [64, 0], [0, 128]], block = []}>
#tmem = #ttng.tensor_memory_encoding<blockM = 128, blockN = 256, colStride = 1>
#row = #ttg.slice<{dim = 1, parent = #regs}>
#column = #ttg.slice<{dim = 0, parent = #regs}>
!acc = !ttg.memdesc<128x256xf32, #tmem, #ttng.tensor_memory, mutable>
!tile = tensor<128x256xf32, #regs>
!ints = tensor<128x256xi32, #regs>
!ptrs = tensor<128x256x!tt.ptr<f32>, #regs>
#linear = #ttg.linear<{register = [[0, 1], [0, 2], [0, 4], [0, 8], [0, 16], [0, 32]], lane = [[1, 0], [2, 0], [4, 0], [8, 0], [16, 0]], warp = [[32, 0], [64, 0], [0, 64]], block = []}>
module attributes {ttg.maxnreg = 128 : i32, "ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 8 : i32, ttg.target = "cuda:100", "ttg.threads-per-warp" = 32 : i32} {
  tt.func public @kernel(%out: !tt.ptr<f32> {tt.divisibility = 16 : i32}, %limit: i32) {
    %true = arith.constant true
    %zeros = arith.constant dense<0.000000e+00> : !tile
    %ones = arith.constant dense<1.000000e+00> : !tile
    %width = arith.constant dense<256> : tensor<128x1xi32, #regs>
    %acc = ttng.tmem_alloc %ones : (!tile) -> !acc
    %rows = tt.make_range {end = 128 : i32, start = 0 : i32} : tensor<128xi32, #row>
    %rows_2d = tt.expand_dims %rows {axis = 1 : i32} : tensor<128xi32, #row> -> tensor<128x1xi32, #regs>
    %starts = arith.muli %rows_2d, %width : tensor<128x1xi32, #regs>
    %start = tt.broadcast %starts : tensor<128x1xi32, #regs> -> !ints
    %columns = tt.make_range {end = 256 : i32, start = 0 : i32} : tensor<256xi32, #column>
    %columns_2d = tt.expand_dims %columns {axis = 0 : i32} : tensor<256xi32, #column> -> tensor<1x256xi32, #regs>
    %column = tt.broadcast %columns_2d : tensor<1x256xi32, #regs> -> !ints
    %offset = arith.addi %start, %column : !ints
    %base = tt.splat %out : !tt.ptr<f32> -> !ptrs
    %c = tt.addptr %base, %offset : !ptrs, !ints
    %0 = ttng.tmem_subslice %acc {offset = 0 : i32} : !acc -> !ttg.memdesc<128x128xf32, #tmem, #ttng.tensor_memory, mutable, 128x256>
    %tile = ttng.tmem_load %0 : !ttg.memdesc<128x128xf32, #tmem, #ttng.tensor_memory, mutable, 128x256> -> tensor<128x128xf32, #linear>
    %base_0 = tt.splat %out : !tt.ptr<f32> -> tensor<128x128x!tt.ptr<f32>, #linear>
    %1 = ttg.convert_layout %starts : tensor<128x1xi32, #regs> -> tensor<128x1xi32, #linear>
    %start_0 = tt.broadcast %1 : tensor<128x1xi32, #linear> -> tensor<128x128xi32, #linear>
    %columns_0 = tt.make_range {end = 128 : i32, start = 0 : i32} : tensor<128xi32, #ttg.slice<{dim = 0, parent = #linear}>>
    %columns_2d_0 = tt.expand_dims %columns_0 {axis = 0 : i32} : tensor<128xi32, #ttg.slice<{dim = 0, parent = #linear}>> -> tensor<1x128xi32, #linear>
    %column_0 = tt.broadcast %columns_2d_0 : tensor<1x128xi32, #linear> -> tensor<128x128xi32, #linear>
    %offset_0 = arith.addi %start_0, %column_0 : tensor<128x128xi32, #linear>
    %c_0 = tt.addptr %base_0, %offset_0 : tensor<128x128x!tt.ptr<f32>, #linear>, tensor<128x128xi32, #linear>
    tt.store %c_0, %tile : tensor<128x128x!tt.ptr<f32>, #linear>
    ttng.tmem_wait load
    %2 = ttng.tmem_subslice %acc {offset = 128 : i32} : !acc -> !ttg.memdesc<128x128xf32, #tmem, #ttng.tensor_memory, mutable, 128x256>
    %tile_0 = ttng.tmem_load %2 : !ttg.memdesc<128x128xf32, #tmem, #ttng.tensor_memory, mutable, 128x256> -> tensor<128x128xf32, #linear>
    %columns_1 = tt.make_range {end = 256 : i32, start = 128 : i32} : tensor<128xi32, #ttg.slice<{dim = 0, parent = #linear}>>
    %columns_2d_1 = tt.expand_dims %columns_1 {axis = 0 : i32} : tensor<128xi32, #ttg.slice<{dim = 0, parent = #linear}>> -> tensor<1x128xi32, #linear>
    %column_1 = tt.broadcast %columns_2d_1 : tensor<1x128xi32, #linear> -> tensor<128x128xi32, #linear>
    %offset_1 = arith.addi %start_0, %column_1 : tensor<128x128xi32, #linear>
    %c_1 = tt.addptr %base_0, %offset_1 : tensor<128x128x!tt.ptr<f32>, #linear>, tensor<128x128xi32, #linear>
    tt.store %c_1, %tile_0 : tensor<128x128x!tt.ptr<f32>, #linear>
    %limits = tt.splat %limit : i32 -> !ints
    %mask = arith.cmpi sge, %column, %limits : !ints
    tt.store %c, %zeros, %mask : !ptrs
    tt.return
  }
}
