// RUN: warploom-opt %s --narrow-tmem-messages | FileCheck %s

// One message of 128 registers is the whole of a 128x128 tile, and stays.
// CHECK-LABEL: @tile_128x128
// CHECK-NEXT: nvvm.tcgen05.ld %cells {{.*}} : vector<128xi32>
llvm.func @tile_128x128(%cells: !llvm.ptr<6>) -> vector<128xi32> {
  %tile = nvvm.tcgen05.ld %cells {shape = #nvvm.tcgen05_ldst_shape<shape_32x32b>} : vector<128xi32>
  nvvm.tcgen05.wait #nvvm.tcgen05_wait<load>
  llvm.return %tile : vector<128xi32>
}

// Two of them become four of 64, joined only after the wait.
// CHECK-LABEL: @tile_128x256
// CHECK:         llvm.getelementptr %cells[64]
// CHECK-COUNT-3: nvvm.tcgen05.ld {{.*}} : vector<64xi32>
// CHECK-NEXT:    nvvm.tcgen05.wait
// CHECK-NEXT:    llvm.shufflevector
llvm.func @tile_128x256(%cells: !llvm.ptr<6>) -> vector<128xi32> {
  %right = llvm.getelementptr %cells[128] : (!llvm.ptr<6>) -> !llvm.ptr<6>, i8
  %low = nvvm.tcgen05.ld %cells {shape = #nvvm.tcgen05_ldst_shape<shape_32x32b>} : vector<128xi32>
  %high = nvvm.tcgen05.ld %right {shape = #nvvm.tcgen05_ldst_shape<shape_32x32b>} : vector<128xi32>
  nvvm.tcgen05.wait #nvvm.tcgen05_wait<load>
  %sum = llvm.add %low, %high : vector<128xi32>
  llvm.return %sum : vector<128xi32>
}

// Under a cap of 80 a message has 32 registers: 8 repeats of 8 columns, spread over twice as many.
// CHECK-LABEL: @capped_store
// CHECK:      %[[LOW:.*]] = llvm.shufflevector %tile, %tile [0, 1,
// CHECK-NEXT: nvvm.tcgen05.st %cells, %[[LOW]] unpack
// CHECK-NEXT: %[[NEXT:.*]] = llvm.getelementptr %cells[128]
// CHECK-NEXT: %[[HIGH:.*]] = llvm.shufflevector %tile, %tile [32, 33,
// CHECK-NEXT: nvvm.tcgen05.st %[[NEXT]], %[[HIGH]] unpack
llvm.func @capped_store(%cells: !llvm.ptr<6>, %tile: vector<64xi32>) attributes {nvvm.kernel, nvvm.maxnreg = 80 : i32} {
  nvvm.tcgen05.st %cells, %tile unpack {shape = #nvvm.tcgen05_ldst_shape<shape_16x256b>} : vector<64xi32>
  llvm.return
}

// CHECK-LABEL: @gives_up_registers
// CHECK-NEXT:    nvvm.tcgen05.st %cells, %tile
// CHECK-NEXT:    nvvm.setmaxregister
// CHECK-COUNT-4: nvvm.tcgen05.st {{.*}} : vector<16xi32>
llvm.func @gives_up_registers(%cells: !llvm.ptr<6>, %tile: vector<64xi32>) {
  nvvm.tcgen05.st %cells, %tile {shape = #nvvm.tcgen05_ldst_shape<shape_32x32b>} : vector<64xi32>
  nvvm.setmaxregister decrease 40
  nvvm.tcgen05.st %cells, %tile {shape = #nvvm.tcgen05_ldst_shape<shape_32x32b>} : vector<64xi32>
  llvm.return
}
