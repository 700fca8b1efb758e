// RUN: warploom interpret %s --grid 4 --arg out=zeros:4 --print %%sum --program 2 | FileCheck %s --check-prefix TRIPS
// RUN: warploom interpret %s --grid 4 --arg out=zeros:4 | FileCheck %s

// Each program makes another number of trips. Only the chosen one's are shown.
// TRIPS: %sum = 10
// TRIPS: %sum = 11
// TRIPS-NOT: %sum

// CHECK: pid (3, 0, 0) idx () halvings: 3
// CHECK: out = [3, -3, 3, -3]
tt.func private @halvings(%n: i32) -> i32 {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %end:2 = scf.while (%x = %n, %count = %c0) : (i32, i32) -> (i32, i32) {
    %more = arith.cmpi sgt, %x, %c1 : i32
    scf.condition(%more) %x, %count : i32, i32
  } do {
  ^bb0(%x: i32, %count: i32):
    %half = arith.shrsi %x, %c1 : i32
    %next = arith.addi %count, %c1 : i32
    scf.yield %half, %next : i32, i32
  }
  tt.return %end#1 : i32
}

tt.func public @kernel(%out: !tt.ptr<i32>) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c10 = arith.constant 10 : i32
  %id = tt.get_program_id x : i32
  %total = scf.for %i = %c0 to %id step %c1 iter_args(%acc = %c10) -> (i32) : i32 {
    %sum = arith.addi %acc, %i : i32
    scf.yield %sum : i32
  }
  %count = tt.call @halvings(%total) : (i32) -> i32
  tt.print " halvings: " {hex = false, isSigned = array<i32: 1>} : %count : i32
  %is_odd = arith.trunci %id : i32 to i1
  %negated = arith.subi %c0, %count : i32
  cf.cond_br %is_odd, ^store(%negated : i32), ^store(%count : i32)
^store(%value: i32):
  %at = tt.addptr %out, %id : !tt.ptr<i32>, i32
  tt.store %at, %value : !tt.ptr<i32>
  tt.return
}
