#regs = #ttg.linear<{register = [[0, 1], [0, 2], [0, 4], [0, 8], [0, 16], [0, 32], [0, 64]], lane = [[1, 0], [2, 0], [4, 0], [8, 0], [16, 0]], warp = [[32, 0], [64, 0], [0, 128]], block = []}>
#tmem = #ttng.tensor_memory_encoding<blockM = 128, blockN = 256, colStride = 1>
#row = #ttg.slice<{dim = 1, parent = #regs}>
#column = #ttg.slice<{dim = 0, parent = #regs}>
!acc = !ttg.memdesc<128x256xf32, #tmem, #ttng.tensor_memory, mutable>
!tile = tensor<128x256xf32, #regs>
!ints = tensor<128x256xi32, #regs>
!ptrs = tensor<128x256x!tt.ptr<f32>, #regs>
module attributes {ttg.maxnreg = 128 : i32, "ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 8 : i32, ttg.target = "cuda:100", "ttg.threads-per-warp" = 32 : i32} {
  tt.func public @kernel(%out: !tt.ptr<f32> {tt.divisibility = 16 : i32}, %limit: i32) {
    %true = arith.constant true
    %zeros = arith.constant dense<0.0> : !tile
    %ones = arith.constant dense<1.0> : !tile
    %width = arith.constant dense<256> : tensor<128x1xi32, #regs>
    %acc = ttng.tmem_alloc %ones : (!tile) -> !acc
    %rows = tt.make_range {start = 0 : i32, end = 128 : i32} : tensor<128xi32, #row>
    %rows_2d = tt.expand_dims %rows {axis = 1 : i32} : tensor<128xi32, #row> -> tensor<128x1xi32, #regs>
    %starts = arith.muli %rows_2d, %width : tensor<128x1xi32, #regs>
    %start = tt.broadcast %starts : tensor<128x1xi32, #regs> -> !ints
    %columns = tt.make_range {start = 0 : i32, end = 256 : i32} : tensor<256xi32, #column>
    %columns_2d = tt.expand_dims %columns {axis = 0 : i32} : tensor<256xi32, #column> -> tensor<1x256xi32, #regs>
    %column = tt.broadcast %columns_2d : tensor<1x256xi32, #regs> -> !ints
    %offset = arith.addi %start, %column : !ints
    %base = tt.splat %out : !tt.ptr<f32> -> !ptrs
    %c = tt.addptr %base, %offset : !ptrs, !ints
    %tile = ttng.tmem_load %acc : !acc -> !tile
    tt.store %c, %tile : !ptrs
    %limits = tt.splat %limit : i32 -> !ints
    %mask = arith.cmpi sge, %column, %limits : !ints
    tt.store %c, %zeros, %mask : !ptrs
    tt.return
  }
}
