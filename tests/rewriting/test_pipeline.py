from dataclasses import dataclass, field
from typing import Literal

import pytest
from xdsl.passes import ModulePass

from warploom.passes.registry import PassRegistry
from warploom.rewriting.pipeline import PassCrash, PipelineError, parse_pipeline, run_pipeline
from warploom.syntax import diagnostics
from warploom.syntax.text import parse

TEXT = "%0 = arith.constant 1 : i32\n%1 = arith.addi %0, %0 : i32\n"


@dataclass(frozen=True)
class Options(ModulePass):
    name = "a"
    max_size: int | None = None
    on: bool = False
    sizes: tuple[int, ...] = ()
    label: str = ""
    mode: Literal["x", "y"] = "x"
    helper: object = field(default=None, metadata={"supplied": True})

    def apply(self, ctx, op):
        pass


@dataclass(frozen=True)
class Does(ModulePass):
    name = "does"
    action: object

    def apply(self, ctx, op):
        self.action(op)


def read(text):
    return parse_pipeline(text, PassRegistry([Options]))


@pytest.mark.parametrize(
    ("text", "passes"),
    [
        ("", []),
        ("builtin.module()", []),
        (" a , a ", [Options(), Options()]),
        ("builtin.module(func.func(a{on}), a)", [Options(on=True), Options()]),
        ("a{max-size=8 on=1},a{max_size=-1,on=False}", [Options(8, True), Options(-1)]),
        ("a{sizes=1,2 mode=y}", [Options(sizes=(1, 2), mode="y")]),
        ('a{label="b, c}" sizes={3, 4}}', [Options(label="b, c}", sizes=(3, 4))]),
    ],
)
def test_spellings(text, passes):
    assert read(text) == passes


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("aa", "did you mean 'a'"),
        ("a{size=1}", "its options are max-size, on, sizes, label, mode$"),
        ("a{max-size=big}", "takes an integer, not 'big'"),
        ("a{max-size}", "takes a value"),
        ("a{on=2}", "true or false"),
        ("a{mode=z}", "one of x, y"),
        ("a{on", "column 2"),
        ("a a", "column 3"),
        ("a)", "malformed"),
        ("builtin.module(a", "missing"),
    ],
)
def test_mistakes(text, words):
    with pytest.raises(PipelineError, match=words):
        read(text)


def test_each_module_of_passes_holds_the_pass_of_its_name():
    registry = PassRegistry()
    assert [name for name in registry.names() if registry.find(name) is None] == []


def test_errors_end_the_pipeline_and_the_rest_is_collected():
    def complain(module):
        diagnostics.remark(module, "unheard")
        diagnostics.remark(module, "heard", always=True)
        diagnostics.error(module.ops.first, "first")
        diagnostics.error(module.ops.last, "second")

    with (
        diagnostics.collect(remarks=False) as collected,
        pytest.raises(diagnostics.DiagnosticError) as raised,
    ):
        run_pipeline([Does(complain), Does(pytest.fail)], parse(TEXT))
    assert [each.message for each in collected] == ["heard"]
    assert [each.position.line for each in raised.value.diagnostics] == [1, 2]


@pytest.mark.parametrize(
    ("action", "words"),
    [
        (lambda module: 1 / 0, "raised ZeroDivisionError"),
        (lambda module: module.ops.first.detach(), "never inserted"),
        (lambda module: module.body.block.erase_op(module.ops.first, False), "has been erased"),
    ],
)
def test_a_faulty_pass_is_named(action, words):
    with pytest.raises(PassCrash, match=f"(?s)pass 'does' .*{words}"):
        run_pipeline([Does(action)], parse(TEXT))
