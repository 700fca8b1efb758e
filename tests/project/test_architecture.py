"""The rules of docs/architecture.md."""

import ast
import re
from collections import defaultdict
from importlib.util import resolve_name

import pytest
from judges import ROOT

ORDER = ["layouts", "ir", "dialects", "syntax", "analysis", "rewriting", "passes", "tools"]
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
            or (top in ("triton", "torch", "iree", "numpy") and folder != "tools")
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
