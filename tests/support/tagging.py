"""A script that prints what a plug-in has written on its kernel, and that plug-in."""

from snippets import BROKEN_PASS

KERNEL = """
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget

@triton.jit
def clear(x):
    tl.store(x, 0.0)

def tag():
    source = triton.compiler.ASTSource(clear, {"x": "*fp32"})
    ttgir = triton.compile(source, target=GPUTarget("cuda", 90, 32)).asm["ttgir"]
    return ttgir.partition('demo.tag = "')[2].partition('"')[0] or "stock"

def show():
    print(tag(), flush=True)

if __name__ == "__main__":
    show()
"""

PLUGIN = f"""
import subprocess, sys
from xdsl.dialects.builtin import StringAttr
from xdsl.passes import ModulePass
from warploom.tools.api import remark

def word():
    return "hooked"

class Tag(ModulePass):
    name = "tag"
    def apply(self, ctx, op):
        earlier = op.attributes.get("demo.tag", StringAttr("")).data
        op.attributes["demo.tag"] = StringAttr(earlier + word())
        remark(op, "tagged")
{BROKEN_PASS}
class Compiling(ModulePass):
    name = "compiling"
    def apply(self, ctx, op):
        subprocess.run([sys.executable, "kernel.py"], timeout=100)
"""
