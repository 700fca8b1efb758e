"""Pieces of IR and of plug-ins that several tests splice into their own."""

OPAQUE_ASM = (
    'tt.elementwise_inline_asm "" {constraints = "=r", packed_element = 1 : i32, pure = false}'
)

BROKEN_PASS = """
class Broken(ModulePass):
    name = "broken"
    def apply(self, ctx, op):
        return 1 / 0
"""


def polling_loop(pointer, element, comparison):
    """Loads `%seen` from `pointer`, again and again while `comparison` holds."""
    return f"""scf.while : () -> () {{
      %seen = tt.load {pointer} {{isVolatile = true}} : !tt.ptr<{element}>
      %again = {comparison} : {element}
      scf.condition(%again)
    }} do {{
      scf.yield
    }}"""
