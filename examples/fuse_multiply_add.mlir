// A rewrite in PDL: a * b + c becomes fma(a, b, c), which rounds once and not twice.
pdl.pattern @fuse_multiply_add : benefit(1) {
  %type = pdl.type
  %a = pdl.operand
  %b = pdl.operand
  %c = pdl.operand
  %multiply = pdl.operation "arith.mulf"(%a, %b : !pdl.value, !pdl.value) -> (%type : !pdl.type)
  %product = pdl.result 0 of %multiply
  %add = pdl.operation "arith.addf"(%product, %c : !pdl.value, !pdl.value) -> (%type : !pdl.type)
  pdl.rewrite %add {
    %fma = pdl.operation "math.fma"(%a, %b, %c : !pdl.value, !pdl.value, !pdl.value) -> (%type : !pdl.type)
    pdl.replace %add with %fma
  }
}
