// RUN: warploom-opt %s --split-input-file -p 'limit-registers{registers=168}' | FileCheck %s

// CHECK: ttg.maxnreg = 168
module attributes {"ttg.num-warps" = 4 : i32} {}

// -----

// More would not let one CTA fit.
// CHECK: ttg.maxnreg = 64
module attributes {"ttg.num-warps" = 32 : i32} {}

// -----

// The author's limit stays, and TTIR gets none.
// CHECK:     ttg.maxnreg = 80
// CHECK-NOT: ttg.maxnreg
module attributes {ttg.maxnreg = 80 : i32, "ttg.num-warps" = 4 : i32} {}

// -----

module {}
