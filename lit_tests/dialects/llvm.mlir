// The ops of the llvm dialect, in MLIR 22's spelling, come back by way of the generic form.
// RUN: grep -v '^ *//' %s | grep . > %t.mlir
// RUN: warploom-opt --mlir-print-op-generic %t.mlir | warploom-opt | grep . | diff -b %t.mlir -

module {
  llvm.mlir.global internal @tile() {addr_space = 3 : i32, alignment = 16 : i64} : !llvm.array<64 x vector<2xf16>>
  llvm.mlir.global external local_unnamed_addr constant @limit(7 : i32) {addr_space = 4 : i32} : i32
  llvm.mlir.global internal constant @text("hi\0A\00") {addr_space = 0 : i32}
  llvm.mlir.global private @computed() {addr_space = 1 : i32} : i64 {
    %zero = llvm.mlir.zero : i64
    llvm.return %zero : i64
  }
  llvm.func @declared(i32 {llvm.noundef}, !llvm.struct<"pair", packed (ptr<3>, array<2 x i8>)>) -> f32

  llvm.func @arithmetic(%i: i32, %f: f32, %v: vector<4xf32>, %p: i1) {
    %c = llvm.mlir.constant(1 : i32) : i32
    %splat = llvm.mlir.constant(dense<1.000000e+00> : vector<4xf32>) : vector<4xf32>
    %add = llvm.add %i, %c overflow<nsw, nuw> : i32
    %sub = llvm.sub %i, %c : i32
    %div = llvm.udiv exact %i, %c : i32
    %or = llvm.or disjoint %i, %c : i32
    %fadd = llvm.fadd %f, %f {fastmathFlags = #llvm.fastmath<nnan, contract>} : f32
    %neg = llvm.fneg %v : vector<4xf32>
    %less = llvm.icmp "ult" %i, %c : i32
    %mask = llvm.fcmp "oge" %v, %splat : vector<4xf32>
    %pick = llvm.select %mask, %v, %neg : vector<4xi1>, vector<4xf32>
    %frozen = llvm.freeze %i : i32
    %short = llvm.trunc %i overflow<nuw> : i32 to i16
    %long = llvm.zext nneg %i : i32 to i64
    %half = llvm.fptrunc %f : f32 to f16
    %float = llvm.sitofp %i : i32 to f32
    %bits = llvm.bitcast %i : i32 to vector<2xf16>
    %fma = llvm.intr.fma(%f, %f, %f) : (f32, f32, f32) -> f32
    %max = llvm.intr.smax(%i, %c) : (i32, i32) -> i32
    %zeros = "llvm.intr.ctlz"(%i) <{is_zero_poison = false}> : (i32) -> i32
    llvm.intr.assume %p : i1
    llvm.return
  }

  llvm.func @aggregates(%f: f32, %v: vector<4xf32>, %i: i32) {
    %empty = llvm.mlir.poison : !llvm.struct<(f32, array<2 x f32>)>
    %filled = llvm.insertvalue %f, %empty[1, 0] : !llvm.struct<(f32, array<2 x f32>)>
    %part = llvm.extractvalue %filled[1] : !llvm.struct<(f32, array<2 x f32>)>
    %lane = llvm.extractelement %v[%i : i32] : vector<4xf32>
    %other = llvm.insertelement %f, %v[%i : i32] : vector<4xf32>
    %mixed = llvm.shufflevector %v, %other [0, 7, -1] : vector<4xf32>
    llvm.return
  }

  llvm.func @memory(%g: !llvm.ptr<1>, %i: i32) {
    %s = llvm.mlir.addressof @tile : !llvm.ptr<3>
    %any = llvm.addrspacecast %s : !llvm.ptr<3> to !llvm.ptr
    %address = llvm.ptrtoint %s : !llvm.ptr<3> to i32
    %at = llvm.getelementptr inbounds|nuw %g[%i, 1] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, !llvm.struct<(i8, i32)>
    %slot = llvm.alloca %i x f32 {alignment = 8 : i64} : (i32) -> !llvm.ptr
    %a = llvm.load volatile %at {alignment = 4 : i64, nontemporal} : !llvm.ptr<1> -> i32
    %b = llvm.load %at atomic syncscope("device") acquire {alignment = 4 : i64} : !llvm.ptr<1> -> i32
    llvm.store %a, %s {alignment = 4 : i64} : i32, !llvm.ptr<3>
    %old = llvm.atomicrmw add %s, %i monotonic : !llvm.ptr<3>, i32
    %pair = llvm.cmpxchg weak %g, %a, %b acq_rel monotonic : !llvm.ptr<1>, i32
    llvm.fence syncscope("block") seq_cst
    llvm.return
  }

  llvm.func internal ptx_devicecc @control(%i: i32, %p: i1, %callee: !llvm.ptr) -> (i32 {llvm.noundef}) attributes {no_inline} {
    llvm.cond_br %p weights([1, 9]), ^call(%i : i32), ^never
  ^call(%x: i32):  // pred: ^bb0
    %y = llvm.call ptx_devicecc @control(%x, %p, %callee) : (i32, i1, !llvm.ptr) -> i32
    llvm.call tail %callee(%y) : !llvm.ptr, (i32) -> ()
    %z = llvm.inline_asm has_side_effects asm_dialect = att "add.s32 $0, $1, 1;", "=r,r" %y : (i32) -> i32
    llvm.inline_asm has_side_effects "trap;", ""  : () -> ()
    llvm.br ^done
  ^done:  // pred: ^call
    llvm.return %z : i32
  ^never:  // pred: ^bb0
    llvm.unreachable
  }
}
