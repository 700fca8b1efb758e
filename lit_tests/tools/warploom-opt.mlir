// A diagnostic shows the IR's line and the kernel's. Later chunks still run, and the status is 1.
// RUN: cd %S && not warploom-opt -split-input-file - < %s > %t.out 2> %t.err
// RUN: FileCheck %s --check-prefix=ERROR --strict-whitespace < %t.err
// RUN: FileCheck %s < %t.out

//      ERROR:<stdin>:14:3: error: 'func.return' op
// ERROR-NEXT:{{^}}  return %x : i32 loc
// ERROR-NEXT:{{^}}  ^{{$}}
// ERROR-NEXT:Inputs/kernel.txt:2:5: note: in the kernel's source
// ERROR-NEXT:{{^}}    return x
// ERROR-NEXT:{{^}}    ^{{$}}
// CHECK-NOT: @wrong
func.func @wrong(%x: i32) {
  return %x : i32 loc("x"("Inputs/kernel.txt":2:5))
}

// -----

// CHECK: func.func @right
func.func @right() {
  return
}
