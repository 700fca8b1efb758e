"""The definitions of Triton's dialects: complete, constructible, and usable from stock xDSL."""

import inspect
import re
from pathlib import Path

import pytest
from judges import ROOT, needs_triton
from xdsl.context import Context
from xdsl.dialects.builtin import Builtin, DenseArrayBase, IntegerAttr, StringAttr, UnitAttr
from xdsl.parser import Parser

from warploom.dialects import effects, gluon, nvg, nvws, tt, ttg, ttng
from warploom.dialects._definitions.keywords import Keyword
from warploom.syntax.text import parse

DIALECTS = {"Triton": tt, "TritonGPU": ttg, "TritonNvidiaGPU": ttng}
NAMES = ["tt", "ttg", "ttng", "gluon", "nvg", "nvws"]
SAMPLES = ROOT / "lit_tests/dialects/triton"
MODULES = [parse((SAMPLES / f"{name}.mlir").read_text()) for name in NAMES]
MODULES += map(parse, (SAMPLES / "older-releases.mlir").read_text().split("// -----"))
EXAMPLES = {}
for _op in (op for module in MODULES for op in module.walk()):
    EXAMPLES.setdefault(type(_op), []).append(_op)
OPS = [
    op for dialect in (*DIALECTS.values(), gluon, nvg, nvws) for op in dialect.DIALECT.operations
]


def _tablegen(folder):
    import triton

    paths = sorted(
        (Path(triton.__file__).parent / f"include/triton/Dialect/{folder}/IR").glob("*.td")
    )
    return re.sub(r"//.*|(?s:\[\{.*?\}\])", "", "\n".join(path.read_text() for path in paths))


def _snake_case(name):
    return "nan" if name == "NaN" else re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()


@needs_triton
@pytest.mark.parametrize("folder", DIALECTS)
def test_each_op_of_the_td_files_has_a_definition_with_its_fields(folder):
    dialect = DIALECTS[folder]
    records = re.split(r"(?m)^(?=def |class )", _tablegen(folder))
    found = [re.match(r'def (?:\w+_)?(\w+)\s*:\s*TT\w*_Op<\s*"([\w.]+)"', r) for r in records]
    assert (
        len([match for match in found if match])
        == len(re.findall(r":\s*TT\w*_Op<", "".join(records)))
        > 25
    )
    for match in filter(None, found):
        op = getattr(dialect, match[1])
        assert op.name == f"{dialect.DIALECT.name}.{match[2]}"
        assert op in dialect.DIALECT.operations
        definition = op.get_irdl_definition()
        lists = " ".join(
            re.findall(r"let (?:arguments|results|regions) =(.*?);", match.string, re.S)
        )
        # xDSL keeps the name `operands` for itself.
        for field in set(re.findall(r":\$(\w+)", lists)) - {"operands"}:
            assert field in definition.properties or _has_field(definition, _snake_case(field))


def _has_field(definition, name):
    return name in dict((*definition.operands, *definition.results, *definition.regions))


@needs_triton
@pytest.mark.parametrize("folder", DIALECTS)
def test_each_type_and_attribute_of_the_td_files_has_a_definition(folder):
    text, dialect = _tablegen(folder), DIALECTS[folder].DIALECT
    names = re.findall(r'let mnemonic = "([\w.]+)"', text)
    names += re.findall(r'def \w+\s*:\s*\w*TypeDef<\s*"\w+",\s*"([\w.]+)"', text)
    names += re.findall(r'EnumAttr<\w+_Dialect,\s*\w+,\s*"(\w+)"', text)
    wanted = {f"{dialect.name}.{name}" for name in names if not name.startswith("amd_")}
    assert len(wanted) >= 3
    assert wanted <= {attribute.name for attribute in dialect.attributes}


@pytest.mark.parametrize("op_class", OPS, ids=lambda op: op.name)
def test_each_op_has_an_example_and_declares_its_effects(op_class):
    may_do_anything = (tt.FuncOp, ttg.MaskOp, nvws.HandshakeOp)
    assert op_class.__doc__
    is_unknown = effects.effects_of(EXAMPLES[op_class][0]) is None
    assert is_unknown == issubclass(op_class, may_do_anything)


def _plain(value, annotation):
    if isinstance(annotation, type) and issubclass(annotation, Keyword):
        return annotation.of(value)
    if annotation is bool:
        return isinstance(value, UnitAttr) or (value is not None and bool(value.value.data))
    if isinstance(value, IntegerAttr):
        return tt.RoundingMode.of(value) if "RoundingMode" in str(annotation) else value.value.data
    if isinstance(value, StringAttr):
        return value.data
    return value.get_values() if isinstance(value, DenseArrayBase) else value


def _argument(op, parameter):
    """What the constructor's parameter must be to build `op` again. Types are left to inference."""
    result = op.results[0].type if op.results else None
    match parameter.name:
        case "result_type":
            return result if parameter.default is parameter.empty else None
        case "result_types":
            return op.result_types
        case "buffer_types":
            return op.buffers.types
        case "async_ops":
            return [kind.data for kind in op.async_ops]
        case "shape" if not hasattr(op, "shape"):
            return tt.shape_of(result)
        case "encoding":
            return tt.encoding_of(result)
        case "block_type":
            return result.pointee_type
        case "size" if isinstance(op, ttng.TMEMSubSliceOp):
            return tt.shape_of(result)[op.axis]
        case "offset" if isinstance(op, ttng.TMEMSubSliceOp):
            return op.start
        case "kind" if not hasattr(op, "kind"):
            return parameter.annotation.of(op.properties.get("atomic_rmw_op") or op.op_kind)
        case "token" if isinstance(op, ttng.TMEMAllocOp):
            return op.token is not None
        case "callee":
            return op.callee.string_value()
        case "captures":
            return op.explicit_captures
        case "partition_regions":
            return [region.clone() for region in op.partition_regions]
        case "combine_op" | "scalar_op" | "region" | "default_region":
            return getattr(op, parameter.name).clone()
        case "release":
            return None
        case "attributes":
            return {name: op.properties[name] for name in op.properties}
    return _plain(getattr(op, parameter.name), parameter.annotation)


@pytest.mark.parametrize(
    "op_class", [op for op in OPS if op not in (tt.FuncOp, nvg.WGMMAOp)], ids=lambda op: op.name
)
def test_constructor_builds_what_the_parser_reads(op_class):
    op = EXAMPLES[op_class][0]
    parameters = list(inspect.signature(op_class.__init__).parameters.values())[1:]
    if parameters and parameters[0].kind is parameters[0].VAR_POSITIONAL:
        built = op_class(*op.operands)
    else:
        built = op_class(**{parameter.name: _argument(op, parameter) for parameter in parameters})
    assert tuple(built.operands) == tuple(op.operands)
    assert built.result_types == op.result_types
    definition = op_class.get_irdl_definition()
    for name, value in built.properties.items():
        assert value == op.properties.get(name, definition.properties[name].default_value)


@pytest.mark.parametrize("dialect", ["tt", "ttg", "ttng"])
def test_stock_xdsl_reads_and_prints_the_dialects(dialect):
    context = Context()
    for each in (Builtin, tt.DIALECT, ttg.DIALECT, ttng.DIALECT):
        context.load_dialect(each)
    text = (SAMPLES / f"{dialect}.mlir").read_text()
    module = Parser(context, text).parse_module()
    module.verify()
    assert parse(str(module)).is_structurally_equivalent(parse(text))
