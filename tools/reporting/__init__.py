"""`warploom report`: what `analysis.cost` says of kernels, as text, as JSON and as a web page.

`compiling` asks Triton, `results` keeps the answers as plain data, and `changes` pairs two of them.
"""
