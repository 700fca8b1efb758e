"""MLIR's own dialects and IREE's, against `mlir-opt` and `iree-opt`."""

import importlib
import itertools
import re
from io import StringIO

import pytest
from judges import IREE_OPT, MLIR_OPT, ROOT, iree_opt, needs_iree, needs_mlir
from xdsl.context import Context
from xdsl.dialects.builtin import Builtin, ModuleOp
from xdsl.parser import Parser
from xdsl.printer import Printer

from warploom.dialects import arith, bufferization
from warploom.dialects.registry import all_dialects
from warploom.syntax.text import parse, to_text
from warploom.tools import api

SAMPLES = [
    *(
        pytest.param(name, IREE_OPT, marks=needs_iree, id=name)
        for name in ("scalars-and-control-flow", "containers", "iree-dispatch")
    ),
    pytest.param("mlir-22-spellings", MLIR_OPT, marks=needs_mlir, id="mlir-22-spellings"),
]


def lit_input(path):
    return (ROOT / "lit_tests" / f"{path}.mlir").read_text()


@pytest.mark.parametrize(("name", "tool"), SAMPLES)
def test_either_form_gives_the_other(name, tool):
    custom = lit_input(f"dialects/{name}")
    generic = iree_opt.run(custom, tool=tool, flags=["--mlir-print-op-generic"])
    ours = [to_text(parse(custom), generic=True), to_text(parse(generic), generic=False)]
    expected, *printed = iree_opt.run_each([custom, *ours], tool=tool)
    assert printed == [expected, expected]
    assert '"arith.' not in ours[1]


@needs_iree
@pytest.mark.parametrize("dialect", ["arith", "math", "scf", "cf", "func"])
def test_every_op_is_defined(dialect):
    spec = importlib.util.find_spec("iree.compiler")
    (folder,) = spec.submodule_search_locations
    with open(f"{folder}/dialects/_{dialect}_ops_gen.py") as bindings:
        upstream = set(re.findall(r'OPERATION_NAME = "(.+)"', bindings.read()))
    ours = importlib.import_module(f"warploom.dialects.{dialect}").DIALECT
    assert {op.name for op in ours.operations} == upstream


@needs_mlir
def test_integer_ops_evaluate_as_mlir_folds_them():
    binary = [op for op in arith.DIALECT.operations if issubclass(op, arith.IntegerBinaryOp)]
    cases = [(op.name, "i8") for op in binary]
    cases += [(f"arith.cmpi {predicate},", "i1") for predicate in arith.CmpiOp.PREDICATES]
    numbers = (-128, -127, -7, -1, 0, 1, 2, 7, 8, 127)
    constants = "".join(f"%n{i} = arith.constant {n} : i8\n" for i, n in enumerate(numbers))
    pairs = list(itertools.product(range(len(numbers)), repeat=2))
    functions = []
    for number, (op, result) in enumerate(cases):
        body = "".join(f"%r{i}{j} = {op} %n{i}, %n{j} : i8\n" for i, j in pairs)
        values, types = ", ".join(f"%r{i}{j}" for i, j in pairs), ", ".join([result] * len(pairs))
        functions.append(
            f"func.func @f{number}() -> ({types}) {{ {constants}{body} return {values} : {types} }}"
        )
    text = "\n".join(functions)
    ours, theirs = parse(text), parse(iree_opt.run(text, "canonicalize", tool=MLIR_OPT))
    returned = ([op for op in m.walk() if op.name == "func.return"] for m in (ours, theirs))
    compared = 0
    for unfolded, folded in zip(*returned, strict=True):
        for value, constant in zip(unfolded.operands, folded.operands, strict=True):
            operands = list(map(arith.constant_int, value.op.operands))
            mine, expected = value.op.evaluate(*operands), arith.constant_int(constant)
            # Where the result is undefined, MLIR may pick one.
            if mine is not None and expected is not None:
                assert mine == expected, (value.op.name, operands)
                compared += 1
    assert compared > 0.85 * len(cases) * len(pairs)


@pytest.mark.parametrize(
    ("op", "lhs", "rhs"),
    [("divui", 1, 0), ("remsi", 1, 0), ("divsi", -128, -1), ("shli", 1, 8), ("shrsi", 1, -1)],
)
def test_undefined_results_are_not_evaluated(op, lhs, rhs):
    module = parse(f"%a = arith.constant 1 : i8\n%r = arith.{op} %a, %a : i8")
    assert module.body.block.last_op.evaluate(lhs, rhs) is None


@needs_iree
@pytest.mark.parametrize(
    ("name", "pipeline"),
    [
        ("fuse-forall", "fuse-forall"),
        ("lower-barrier-region", "lower-barrier-region"),
        ("lower-barrier-region", "lower-barrier-region,lower-value-barrier"),
        ("canonicalize-barriers", "combine-barrier-regions"),
        ("canonicalize-barriers", "canonicalize"),
        ("canonicalize-upstream", "canonicalize"),
    ],
)
def test_iree_accepts_what_the_passes_give(name, pipeline):
    module = parse(lit_input(f"passes/{name}"))
    api.run_pipeline(module, pipeline)
    assert "func.func" in iree_opt.run(to_text(module))


@needs_iree
def test_a_lowered_mix_of_types_bufferizes_to_one_barrier_a_side():
    module = parse(lit_input("passes/lower-barrier-region"))
    (function,) = (op for op in module.ops if op.sym_name.data == "mixed")
    function.detach()
    api.run_pipeline(module := ModuleOp([function]), "lower-barrier-region")
    passes = "func.func(empty-tensor-to-alloc-tensor)", iree_opt.BUFFERIZE
    assert iree_opt.run(to_text(module), *passes).count("gpu.barrier") == 2


@pytest.mark.parametrize("spelling", ["{memory_space = 1 : i64}", "<{memory_space = 1 : i64}>"])
def test_a_clone_keeps_its_spelling(spelling):
    module = parse(f"%t = bufferization.alloc_tensor() {spelling} : tensor<2xf32>")
    assert isinstance(module.body.block.first_op, bufferization.AllocTensorOp)
    assert f"alloc_tensor() {spelling} :" in to_text(module.clone())


def test_the_dialects_work_in_stock_xdsl():
    context = Context(allow_unregistered=True)
    for dialect in (Builtin, *all_dialects()):
        context.load_dialect(dialect)
    module = Parser(context, lit_input("passes/combine-barrier-regions")).parse_module()
    module.verify()
    Printer(printed := StringIO()).print_op(module)
    assert module.is_structurally_equivalent(Parser(context, printed.getvalue()).parse_module())
