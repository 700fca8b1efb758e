"""The rules of docs/architecture.md."""

import ast
import re
from collections import defaultdict
from graphlib import TopologicalSorter
from importlib.util import resolve_name

import pytest
from judges import ROOT

from warploom.ir import effects as fx
from warploom.tools import api

ORDER = ["layouts", "ir", "dialects", "syntax", "interpreter"]
ORDER += ["analysis", "rewriting", "passes", "tools"]
TREES = {
    path.relative_to(ROOT): ast.parse(path.read_text(encoding="utf-8"))
    for folder in ORDER
    for path in sorted((ROOT / folder).rglob("*.py"))
}


def _imports(path, tree):
    """Full names, with those that `import_module` is given as literals."""
    package = ".".join(("warploom", *path.parent.parts))
    for node in ast.walk(tree):
        match node:
            case ast.Import():
                yield from (alias.name for alias in node.names)
            case ast.ImportFrom():
                base = resolve_name("." * node.level + (node.module or ""), package)
                yield from (f"{base}.{alias.name}" for alias in node.names)
            case ast.Call(ast.Name("import_module"), [ast.Constant(name), *_]):
                yield resolve_name(name, package)


def _forbidden(path, tree):
    folder = path.parts[0]
    for name in _imports(path, tree):
        top, second, *_ = *name.split("."), ""
        if (
            (top == "warploom" and second in ORDER[ORDER.index(folder) + 1 :])
            or (top in ("triton", "torch", "iree") and folder != "tools")
            or (top == "numpy" and folder not in ("interpreter", "tools"))
            or (top == "xdsl" and folder == "layouts")
        ):
            yield f"{path} imports {name}"


def test_each_folder_imports_only_from_those_before_it():
    assert [fault for path, tree in TREES.items() for fault in _forbidden(path, tree)] == []


@pytest.mark.parametrize(
    "line",
    [
        "from ...passes import cse",
        "from ... import tools",
        "def f():\n import warploom.syntax.text",
        "import_module('triton')",
    ],
)
def test_a_forbidden_import_is_noticed(line):
    path = (ROOT / "dialects/ttg/example.py").relative_to(ROOT)
    assert len(list(_forbidden(path, ast.parse(line)))) == 1


def _module_name(path):
    return ".".join(("warploom", *path.with_suffix("").parts)).removesuffix(".__init__")


MODULES = {_module_name(path): path for path in TREES}


def _imported_modules(path, tree):
    """A package counts only where a name is taken from it, and not from a module inside it."""
    for name in _imports(path, tree):
        module = name if name in MODULES else name.rpartition(".")[0]
        if module in MODULES and module != _module_name(path):
            yield module


GRAPH = {name: set(_imported_modules(path, TREES[path])) for name, path in MODULES.items()}


def test_no_modules_import_each_other_in_a_circle():
    TopologicalSorter(GRAPH).prepare()  # raises CycleError, which names the circle


def _reached_from(package):
    found = [name for name in GRAPH if f"{name}.".startswith(f"warploom.{package}.")]
    assert found
    for name in found:
        found += GRAPH[name].difference(found)
    return {".".join(name.split(".")[1:3]) for name in found}


CONSERVATIVE = [f"analysis.{name}" for name in ("scalars", "memory", "cost", "ordering", "wgmma")]


def test_the_witnesses_share_no_analysis():
    assert _reached_from("analysis.checker").isdisjoint(CONSERVATIVE)
    for package in ("analysis", "rewriting"):
        assert not any(name.startswith("interpreter") for name in _reached_from(package))
    for position, package in enumerate(CONSERVATIVE, 1):
        later = ["analysis.checker", *CONSERVATIVE[position:]]
        assert _reached_from(package).isdisjoint(later), package


def test_no_analysis_is_loose():
    assert [path.name for path in (ROOT / "analysis").glob("*.py")] == ["__init__.py"]


def test_only_the_dialects_and_the_syntax_spell_the_name_of_an_op():
    names = {op.name for dialect in api.all_dialects() for op in dialect.operations}
    spelled = [
        f"{path}:{node.lineno} {word}"
        for path, tree in TREES.items()
        if path.parts[0] in ("ir", "interpreter", "analysis", "rewriting", "passes")
        for node in ast.walk(tree)
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
        for word in node.value.split()
        if names.issuperset(node.value.split())
    ]
    assert spelled == []


def test_unknown_effects_cannot_pass_for_none():
    (op,) = api.parse('llvm.inline_asm has_side_effects "what.ever;", "" : () -> ()').ops
    effects = fx.of(op)
    assert api.effects_of(op) is None
    assert effects.may(fx.Write) and not effects.only(fx.INERT) and not effects.is_empty
    for misreading in (bool, list):
        with pytest.raises(TypeError):
            misreading(effects)


def test_the_page_gives_the_same_order():
    page = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")
    assert re.findall(r"(?m)^\| `(\w+)/` \|", page)[: len(ORDER)] == ORDER


def test_only_tools_print_or_exit():
    calls = [
        f"{path}:{node.lineno}"
        for path, tree in TREES.items()
        if path.parts[0] != "tools"
        for node in ast.walk(tree)
        if isinstance(node, ast.Call)
        and ast.unparse(node.func) in ("print", "exit", "sys.exit", "sys.stderr.write")
        and not any(
            isinstance(n, ast.arg) and n.arg == ast.unparse(node.func) for n in ast.walk(tree)
        )
    ]
    assert calls == []


def _shape(function):
    """Its body, with the docstring dropped and its own variables numbered."""
    body = function.body[1:] if ast.get_docstring(function) else function.body
    nodes = [node for statement in body for node in ast.walk(statement)]
    own = [argument.arg for argument in function.args.args]
    own += [n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]
    dump = "".join(map(ast.dump, body))
    return len(nodes), re.sub(
        r"id='(\w+)'", lambda m: str(own.index(m[1])) if m[1] in own else m[0], dump
    )


def test_no_function_is_written_twice():
    places = defaultdict(list)
    for path, tree in TREES.items():
        for node in ast.walk(tree):
            if isinstance(node, ast.FunctionDef):
                size, shape = _shape(node)
                if size >= 50:  # about three lines
                    places[shape].append(f"{path}:{node.lineno} {node.name}")
    assert [copies for copies in places.values() if len(copies) > 1] == []
