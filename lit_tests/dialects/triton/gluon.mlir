// Each op and type of gluon in Triton 3.9 comes back from the generic form as written.
// RUN: warploom-opt %s --mlir-print-op-generic -o %t.generic
// RUN: warploom-opt %t.generic -o %t.custom
// RUN: grep -v -e '^ *//' -e '^$' %s > %t.written
// RUN: grep -v -e '^//' -e '^$' %t.custom > %t.printed
// RUN: diff %t.written %t.printed

#blocked = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [1, 32], warpsPerCTA = [4, 1], order = [1, 0]}>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, "ttg.threads-per-warp" = 32 : i32} {
  tt.func @layouts() {
    %line = tt.make_range {end = 128 : i32, start = 0 : i32} : tensor<128xi32, #gluon.auto_encoding>
    %row = tt.expand_dims %line {axis = 0 : i32} : tensor<128xi32, #gluon.auto_encoding> -> tensor<1x128xi32, #gluon.auto_encoding>
    %fixed = gluon.set_auto_layout %row : tensor<1x128xi32, #gluon.auto_encoding> -> tensor<1x128xi32, #blocked>
    %open = gluon.set_auto_layout %line : tensor<128xi32, #gluon.auto_encoding> -> tensor<128xi32, #gluon.coalesced_encoding>
    tt.return
  }
}
