// Each op and type of nvg in Triton 3.9 comes back from the generic form as written.
// RUN: warploom-opt %s --mlir-print-op-generic -o %t.generic
// RUN: warploom-opt %t.generic -o %t.custom
// RUN: grep -v -e '^ *//' -e '^$' %s > %t.written
// RUN: grep -v -e '^//' -e '^$' %t.custom > %t.printed
// RUN: diff %t.written %t.printed

module {
  tt.func @hopper(%a: !llvm.struct<(i32, i32, i32, i32)>, %desc: i64, %c: !llvm.struct<(f32, f32, f32, f32)>, %p: i1) {
    %first = nvg.wgmma %desc, %desc, %p {eltTypeA = 4 : i32, eltTypeB = 4 : i32, eltTypeC = 7 : i32, k = 16 : i32, layoutA = 0 : i32, layoutB = 1 : i32, m = 64 : i32, n = 8 : i32} : (i64, i64, i1) -> !llvm.struct<(f32, f32, f32, f32)>
    %next = nvg.wgmma %a, %desc, %p, %first {eltTypeA = 4 : i32, eltTypeB = 4 : i32, eltTypeC = 7 : i32, k = 16 : i32, layoutA = 0 : i32, layoutB = 1 : i32, m = 64 : i32, n = 8 : i32} : (!llvm.struct<(i32, i32, i32, i32)>, i64, i1, !llvm.struct<(f32, f32, f32, f32)>) -> !llvm.struct<(f32, f32, f32, f32)>
    %done = nvg.wgmma_wait_group %next {pendings = 0 : i32} : !llvm.struct<(f32, f32, f32, f32)>
    tt.return
  }
  tt.func @queries(%flag: !llvm.ptr<1>, %p: i1) {
    %cta = nvg.cluster_id
    %barrier = nvg.warp_group_barrier_id
    %base = nvg.tensor_memory_base
    %seen = nvg.ld_acquire acquire, gpu, %flag, %p : (!llvm.ptr<1>) -> i32
    %again = nvg.ld_acquire relaxed, sys, %flag : (!llvm.ptr<1>) -> f32
    tt.return
  }
}
