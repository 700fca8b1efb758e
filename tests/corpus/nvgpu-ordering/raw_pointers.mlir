// Plain LLVM: an elected thread copies a row in bulk, and all poll for it and read it reversed.
gpu.module @kernels {
  llvm.mlir.global internal @row() {addr_space = 3 : i32, alignment = 16 : i64} : !llvm.array<32 x f32>
  llvm.mlir.global internal @full() {addr_space = 3 : i32, alignment = 8 : i64} : i64
  llvm.func @raw_pointers(%in: !llvm.ptr<1>, %out: !llvm.ptr<1>, %rows: i32) attributes {gpu.kernel, nvvm.kernel, nvvm.reqntid = array<i32: 32>} {
    %c0 = llvm.mlir.constant(0 : i32) : i32
    %c1 = llvm.mlir.constant(1 : i32) : i32
    %c31 = llvm.mlir.constant(31 : i32) : i32
    %bytes = llvm.mlir.constant(128 : i32) : i32
    %tid = nvvm.read.ptx.sreg.tid.x : i32
    %leader = llvm.icmp "eq" %tid, %c0 : i32
    %row = llvm.mlir.addressof @row : !llvm.ptr<3>
    %full = llvm.mlir.addressof @full : !llvm.ptr<3>
    nvvm.mbarrier.init %full, %c1, predicate = %leader : !llvm.ptr<3>, i32, i1
    nvvm.barrier0
    llvm.br ^head(%c0 : i32)
  ^head(%k: i32):
    %more = llvm.icmp "slt" %k, %rows : i32
    llvm.cond_br %more, ^body, ^done
  ^body:
    llvm.cond_br %leader, ^copy, ^poll
  ^copy:
    %source = llvm.getelementptr %in[%k] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, !llvm.array<32 x f32>
    %target = llvm.addrspacecast %row : !llvm.ptr<3> to !llvm.ptr<7>
    nvvm.mbarrier.arrive.expect_tx %full, %bytes : !llvm.ptr<3>, i32
    nvvm.cp.async.bulk.shared.cluster.global %target, %source, %full, %bytes : !llvm.ptr<7>, !llvm.ptr<1>
    llvm.br ^poll
  ^poll:
    %parity = llvm.and %k, %c1 : i32
    %landed = nvvm.mbarrier.try_wait %full, %parity : !llvm.ptr<3>, i32 -> i1
    llvm.cond_br %landed, ^read, ^poll
  ^read:
    %mirror = llvm.sub %c31, %tid : i32
    %from = llvm.getelementptr %row[%mirror] : (!llvm.ptr<3>, i32) -> !llvm.ptr<3>, f32
    %value = llvm.load %from : !llvm.ptr<3> -> f32
    %to = llvm.getelementptr %out[%k, %tid] : (!llvm.ptr<1>, i32, i32) -> !llvm.ptr<1>, !llvm.array<32 x f32>
    llvm.store %value, %to : f32, !llvm.ptr<1>
    nvvm.fence.proxy {kind = #nvvm.proxy_kind<async.shared>, space = #nvvm.shared_space<cta>}
    nvvm.barrier0
    %next = llvm.add %k, %c1 : i32
    llvm.br ^head(%next : i32)
  ^done:
    llvm.return
  }
}
