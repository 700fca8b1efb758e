// RUN: warploom-opt %s --verify-diagnostics

// A warp group's results are what its first partition yields. Triton takes that on trust.
tt.func @wrong_yield(%x: i32) {
  // expected-error @below {{what partition 0 yields}}
  %r = nvws.warp_group
  partition0 num_warps(4) {
    nvws.warp_group.yield %x : i32
  } -> (f32)
  tt.return
}
