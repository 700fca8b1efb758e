// Each op and type of nvws in Triton 3.9 comes back from the generic form as written.
// RUN: warploom-opt %s --mlir-print-op-generic -o %t.generic
// RUN: warploom-opt %t.generic -o %t.custom
// RUN: grep -v -e '^ *//' -e '^$' %s > %t.written
// RUN: grep -v -e '^//' -e '^$' %t.custom > %t.printed
// RUN: diff %t.written %t.printed

#blocked = #ttg.blocked<{sizePerThread = [4], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>
#shared = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
#shared1 = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
#smem = #ttg.shared_memory
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:100", "ttg.threads-per-warp" = 32 : i32} {
  tt.func @rings(%desc: !tt.tensordesc<64x64xf16, #shared>, %line: !tt.tensordesc<1x64xf16, #shared>, %rows: tensor<64xi32, #blocked>, %i: i32, %phase: i32) {
    %left = ttg.local_alloc : () -> !ttg.memdesc<2x64x64xf16, #shared, #smem, mutable>
    %right = ttg.local_alloc : () -> !ttg.memdesc<2x64x64xf16, #shared, #smem, mutable>
    %ring = nvws.aref.create %left, %right : <[!ttg.memdesc<2x64x64xf16, #shared, #smem, mutable>, !ttg.memdesc<2x64x64xf16, #shared, #smem, mutable>]>
    %empty:2, %put = nvws.aref.put.enter %ring[%i, %phase] : <[!ttg.memdesc<2x64x64xf16, #shared, #smem, mutable>, !ttg.memdesc<2x64x64xf16, #shared, #smem, mutable>]> -> !ttg.memdesc<64x64xf16, #shared, #smem, mutable>, !ttg.memdesc<64x64xf16, #shared, #smem, mutable>, !ttg.async.token
    nvws.descriptor_load %desc[%i, %i] 8192 %empty#0 : !tt.tensordesc<64x64xf16, #shared>, i32, i32, !ttg.memdesc<64x64xf16, #shared, #smem, mutable>
    nvws.descriptor_gather %line[%rows, %i] 8192 %empty#1 : !tt.tensordesc<1x64xf16, #shared>, tensor<64xi32, #blocked>, i32, !ttg.memdesc<64x64xf16, #shared, #smem, mutable>
    nvws.aref.put.exit %ring[%i], %put [#nvws.async_op<tma_load>] : <[!ttg.memdesc<2x64x64xf16, #shared, #smem, mutable>, !ttg.memdesc<2x64x64xf16, #shared, #smem, mutable>]>, !ttg.async.token
    %full:2, %get = nvws.aref.get.enter %ring : <[!ttg.memdesc<2x64x64xf16, #shared, #smem, mutable>, !ttg.memdesc<2x64x64xf16, #shared, #smem, mutable>]> -> !ttg.memdesc<64x64xf16, #shared, #smem>, !ttg.memdesc<64x64xf16, #shared, #smem>, !ttg.async.token
    %again:2 = nvws.aref.buffer %ring[%i], %get : <[!ttg.memdesc<2x64x64xf16, #shared, #smem, mutable>, !ttg.memdesc<2x64x64xf16, #shared, #smem, mutable>]>, !ttg.async.token -> !ttg.memdesc<64x64xf16, #shared, #smem>, !ttg.memdesc<64x64xf16, #shared, #smem>
    nvws.aref.get.exit %ring, %get [#nvws.async_op<none>, #nvws.async_op<tc5mma>] : <[!ttg.memdesc<2x64x64xf16, #shared, #smem, mutable>, !ttg.memdesc<2x64x64xf16, #shared, #smem, mutable>]>, !ttg.async.token
    tt.return
  }
  tt.func @partitions(%response: !ttg.memdesc<2xi64, #shared1, #smem, mutable>) -> i32 {
    %x = arith.constant {ttg.partition = array<i32: 0>} 1 : i32
    %y = arith.constant {ttg.partition = array<i32: 1>} 2 : i32
    %either = nvws.aref.phi %x, %y {ttg.partition = array<i32: 0, 1>} : i32
    %result = nvws.warp_group attributes {ttg.warp_specialize.tag = 0 : i32}
    partition0 num_warps(4) {
      nvws.warp_group.yield %either : i32
    }
    partition1 num_warps(1) {
      nvws.clc_try_cancel %response : !ttg.memdesc<2xi64, #shared1, #smem, mutable>
      nvws.warp_group.return
    } -> (i32)
    tt.return %result : i32
  }
  tt.func @tokens(%i: i32, %phase: i1) {
    %token = nvws.create_token {loadType = 3 : i32, numBuffers = 3 : i32} : tensor<3x!nvws.token>
    nvws.producer_acquire %token, %i, %phase : tensor<3x!nvws.token>, i32, i1
    nvws.producer_commit %token, %i : tensor<3x!nvws.token>, i32
    nvws.consumer_wait %token, %i, %phase : tensor<3x!nvws.token>, i32, i1
    nvws.consumer_release %token, %i : tensor<3x!nvws.token>, i32
    tt.return
  }
}
