// RUN: warploom-opt %s --split-input-file --verify-diagnostics --mlir-print-local-scope | FileCheck %s

// Keys come in any order, and are printed in Triton's, without those that have their default.
// CHECK: t.a = #ttg.nvidia_mma<{versionMajor = 2, versionMinor = 0, warpsPerCTA = [2, 2], instrShape = [16, 8]}>
// CHECK-SAME: t.b = #ttg.nvmma_shared<{swizzlingByteWidth = 0, transposed = false, elementBitWidth = 8, rank = 3}>
// CHECK-SAME: t.c = #ttg.shared_linear<{offset = {{\[\[}}1], [2]]}, alignment = 16>
// CHECK-SAME: t.d = #ttng.tensor_memory_scales_encoding<>
module attributes {
  t.a = #ttg.nvidia_mma<{instrShape = [16, 8], warpsPerCTA = [2, 2], versionMajor = 2}>,
  t.b = #ttg.nvmma_shared<{rank = 3, swizzlingByteWidth = 0, transposed = false, elementBitWidth = 8, fp4Padded = false}>,
  t.c = #ttg.shared_linear<{offset = [[1], [2]], block = []}, alignment = 16>,
  t.d = #ttng.tensor_memory_scales_encoding<blockRepOrder = mnThenK>
} {}

// -----

// A padded layout is spelled by its order and shape where those can say it.
// CHECK: t.a = #ttg.padded_shared<[4:+1, 8:+2] {order = [0, 1], shape = [2, 4]}>
// CHECK-SAME: t.b = #ttg.padded_shared<[4:+1] {offset = {{\[\[}}2], [1]], block = []}>
module attributes {
  t.a = #ttg.padded_shared<[4:+1, 8:+2] {offset = [[1, 0], [0, 1], [0, 2]], block = []}>,
  t.b = #ttg.padded_shared<[4:+1] {offset = [[2], [1]], block = []}>
} {}

// -----

// Triton 3.6 and 3.7 have their own spelling of a split over CTAs.
// CHECK: #ttng.tensor_memory_encoding<blockM = 128, blockN = 64, colStride = 1, CTASplitM = 2, twoCTAs = true>
module attributes {t.a = #ttng.tensor_memory_encoding<blockM = 128, blockN = 64, colStride = 1, CTASplitM = 2, twoCTAs = true>} {}

// -----

// A key is missing.
// expected-error @+1 {{needs the key 'order'}}
#bad = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1}>

// -----

// A key is misspelled.
// expected-error @+1 {{unexpected key 'vector'}}
#bad = #ttg.swizzled_shared<{vector = 1}>

// -----

// Sizes are unsigned.
// expected-error @+1 {{expected an unsigned 32-bit integer}}
#bad = #ttg.swizzled_shared<{vec = -1}>

// -----

// An order names each axis once.
// expected-error @+1 {{must be a permutation of its axes}}
#bad = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 1]}>

// -----

// Two CTAs cannot take the same step.
// expected-error @+1 {{CGALayout must be a permutation matrix}}
#bad = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0], CGALayout = [[1], [1]]}>

// -----

// Counts are powers of two.
// expected-error @+1 {{sizePerThread must hold powers of two}}
#bad = #ttg.blocked<{sizePerThread = [3], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>

// -----

// The hardware has three swizzles.
// expected-error @+1 {{must be 0, 32, 64 or 128}}
#bad = #ttg.nvmma_shared<{swizzlingByteWidth = 16, transposed = false, elementBitWidth = 16}>

// -----

// Hopper reads B from shared memory only.
// expected-error @+1 {{opIdx must be 0 when the parent is a Hopper MMA}}
#bad = #ttg.dot_op<{opIdx = 1, kWidth = 2, parent = #ttg.nvidia_mma<{versionMajor = 3, warpsPerCTA = [4, 1], instrShape = [16, 8, 16]}>}>

// -----

// Registers are not swizzled.
// expected-error @+1 {{must be a permutation matrix}}
#bad = #ttg.linear<{register = [[2, 0], [1, 1]], lane = [], warp = [], block = []}>

// -----

// Element 1 is nowhere.
// expected-error @+1 {{must be surjective}}
#bad = #ttg.shared_linear<{offset = [[2]]}, alignment = 16>

// -----

// A block of tensor memory has 64 or 128 rows.
// expected-error @+1 {{blockM must be 64 or 128}}
#bad = #ttng.tensor_memory_encoding<blockM = 32, blockN = 8, colStride = 1>
