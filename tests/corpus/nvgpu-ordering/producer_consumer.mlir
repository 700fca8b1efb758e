// One thread of the second warpgroup feeds a ring of two tiles by TMA; the first multiplies them.
!tile = memref<64x64xf16, 3>
!map = !nvgpu.tensormap.descriptor<tensor = !tile, swizzle = swizzle_128b, l2promo = none, oob = zero, interleave = none>
!bars = !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>, num_barriers = 2>
!matrix = !nvgpu.warpgroup.descriptor<tensor = !tile>
!acc = !nvgpu.warpgroup.accumulator<fragmented = vector<64x64xf32>>
gpu.module @kernels {
  memref.global "private" @ring : memref<16384xi8, 3> {alignment = 1024 : i64}
  gpu.func @producer_consumer(%address: !llvm.ptr, %out: memref<64x64xf32>, %steps: index) kernel attributes {known_block_size = array<i32: 256, 1, 1>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c128 = arith.constant 128 : index
    %bytes = arith.constant 8192 : index
    %ticks = arith.constant 10000000 : index
    %tid = gpu.thread_id x
    %map = builtin.unrealized_conversion_cast %address : !llvm.ptr to !map
    %ring = memref.get_global @ring : memref<16384xi8, 3>
    %full = nvgpu.mbarrier.create -> !bars
    %empty = nvgpu.mbarrier.create -> !bars
    %producer = arith.cmpi eq, %tid, %c128 : index
    %consumer = arith.cmpi ult, %tid, %c128 : index
    scf.if %producer {
      scf.for %i = %c0 to %c2 step %c1 {
        nvgpu.mbarrier.init %full[%i], %c1 : !bars
        nvgpu.mbarrier.init %empty[%i], %c128 : !bars
      }
    }
    gpu.barrier
    scf.if %producer {
      scf.for %k = %c0 to %steps step %c1 {
        %slot = arith.remui %k, %c2 : index
        %turn = arith.divui %k, %c2 : index
        %odd = arith.andi %turn, %c1 : index
        %parity = arith.cmpi eq, %odd, %c0 : index
        nvgpu.mbarrier.try_wait.parity %empty[%slot], %parity, %ticks : !bars
        %offset = arith.muli %slot, %bytes : index
        %tile = memref.view %ring[%offset][] : memref<16384xi8, 3> to !tile
        nvgpu.mbarrier.arrive.expect_tx %full[%slot], %bytes : !bars
        nvgpu.tma.async.load %map[%c0, %k], %full[%slot] to %tile : !map, !bars -> !tile
      }
    }
    scf.if %consumer {
      %zero = nvgpu.warpgroup.mma.init.accumulator -> !acc
      %sum = scf.for %k = %c0 to %steps step %c1 iter_args(%acc = %zero) -> (!acc) {
        %slot = arith.remui %k, %c2 : index
        %turn = arith.divui %k, %c2 : index
        %odd = arith.andi %turn, %c1 : index
        %parity = arith.cmpi eq, %odd, %c1 : index
        nvgpu.mbarrier.try_wait.parity %full[%slot], %parity, %ticks : !bars
        %offset = arith.muli %slot, %bytes : index
        %tile = memref.view %ring[%offset][] : memref<16384xi8, 3> to !tile
        %matrix = nvgpu.warpgroup.generate.descriptor %tile, %map : !tile, !map -> !matrix
        %next = nvgpu.warpgroup.mma %matrix, %matrix, %acc {waitGroup = 0 : i64} : !matrix, !matrix, !acc -> !acc
        %state = nvgpu.mbarrier.arrive %empty[%slot] : !bars -> !nvgpu.mbarrier.token
        scf.yield %next : !acc
      }
      nvgpu.warpgroup.mma.store %sum, %out : !acc to memref<64x64xf32>
    }
    gpu.return
  }
}
