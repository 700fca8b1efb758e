"""`combine-barrier-regions` on random blocks of barriers, arithmetic, loads and stores."""

from hypothesis import given, settings
from hypothesis import strategies as st

from warploom.dialects.iree_gpu import BarrierRegionOp
from warploom.syntax.text import parse, to_text
from warploom.tools import api

STEPS = st.tuples(
    st.sampled_from(["add", "add", "load", "store"]),
    st.booleans(),
    st.integers(0, 99),
    st.sampled_from(["%first", "%second", "%local"]),
)


def program(steps):
    """Each step defines a value from an earlier one, perhaps inside a barrier region."""
    lines = []
    for number, (kind, in_region, source, buffer) in enumerate(steps, 1):
        name, operand = f"%{'w' if in_region else 'v'}{number}", f"%v{source % number}"
        text = {
            "add": f"{name} = arith.addi {operand}, %v0 : i32",
            "load": f"{name} = memref.load {buffer}[] : memref<i32>",
            "store": f"{name} = arith.addi {operand}, {operand} : i32\n"
            f"memref.store {name}, {buffer}[] : memref<i32>",
        }[kind]
        region = f"%v{number} = iree_gpu.barrier_region {{ {text} iree_gpu.yield {name} : i32 }}"
        lines.append(f"{region} : i32" if in_region else text)
    values = ", ".join(f"%v{number}" for number in range(len(steps) + 1))
    types = ", ".join(["i32"] * (len(steps) + 1))
    body = "\n".join(lines)
    return f"""func.func @f(%v0: i32, %first: memref<i32>, %second: memref<i32>) -> ({types}) {{
      %local = memref.alloca() : memref<i32>
      {body}
      return {values} : {types} }}"""


def execute(module):
    """The results, and each pair of conflicting accesses with whether a barrier is between them."""
    entry = module.body.block.first_op.body.block
    aliased = [100]
    values = dict(zip(entry.args, (1, aliased, aliased), strict=True))
    accesses, barriers = {}, 0

    def run(block):
        nonlocal barriers
        for op in block.ops:
            operands = [values[value] for value in op.operands]
            if op.next_op is None:
                return operands
            if isinstance(op, BarrierRegionOp):
                barriers += 1
                values.update(zip(op.results, run(op.body.block), strict=True))
                barriers += 1
            elif op.name == "memref.alloca":
                values[op.memref] = [200]
            elif op.name == "arith.addi":
                values[op.result] = sum(operands)
            else:
                buffer = operands[-1]
                accesses[op] = buffer is aliased, barriers, op.parent is not entry
                if op.results:
                    values[op.res] = buffer[0]
                else:
                    buffer[0] = operands[0]

    results = run(entry)
    separated = {
        (a, b)
        for a, (buffer, time, inside) in accesses.items()
        for b, (other_buffer, other_time, other_inside) in accesses.items()
        if buffer == other_buffer and not (a.results and b.results)
        if time < other_time and (inside or other_inside)
    }
    return results, aliased, separated


@settings(max_examples=100)
@given(st.lists(STEPS, min_size=2, max_size=10))
def test_values_and_the_order_of_conflicts_are_kept(steps):
    module = parse(program(steps))
    before = execute(module)
    api.run_pipeline(module, "combine-barrier-regions")
    assert execute(module) == before


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 99)), min_size=2, max_size=12))
def test_without_memory_only_the_longest_chain_remains(steps):
    depths = [0]
    for in_region, source in steps:
        depths.append(depths[source % len(depths)] + in_region)
    module = parse(program([("add", in_region, source, "") for in_region, source in steps]))
    api.run_pipeline(module, "combine-barrier-regions")
    once = to_text(module)
    assert once.count("barrier_region") == max(depths)
    api.run_pipeline(module, "combine-barrier-regions")
    assert to_text(module) == once
