func.func @main(%a: tensor<?x?xf16>) -> tensor<?x?xf16> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = tensor.dim %a, %c0 : tensor<?x?xf16>
  %columns = tensor.dim %a, %c1 : tensor<?x?xf16>
  %e = tensor.empty(%rows, %columns) : tensor<?x?xf16>
  %r = linalg.softmax dimension(1) ins(%a : tensor<?x?xf16>) outs(%e : tensor<?x?xf16>) -> tensor<?x?xf16>
  return %r : tensor<?x?xf16>
}
