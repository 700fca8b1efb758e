"""Writes docs/reference/ from the definitions of the dialects. Run it after changing one."""

import inspect
import re
from pathlib import Path

from xdsl.ir import TypeAttribute
from xdsl.irdl import (
    AnyOf,
    BaseAttr,
    EqAttrConstraint,
    OptionalDef,
    ParamAttrConstraint,
    VariadicDef,
)
from xdsl.traits import IsTerminator, NoMemoryEffect, RecursiveMemoryEffect

from warploom.dialects import effects
from warploom.dialects._definitions.op import REQUIRED, Op, parameters_of
from warploom.dialects.registry import all_dialects
from warploom.dialects.tt.clues import RELEASES_WITH

FOLDER = Path(__file__).resolve().parents[2] / "docs" / "reference"
NOTICE = "<!-- Written by tests/support/op_reference.py from the definitions. Do not edit. -->"
INTRODUCTION = """\
Each page lists a dialect's ops, then its types and attributes. An op's *fields* are the Python
attributes of its class: `?` marks an optional one, `*` a list, and a name in brackets is the
property's name in the IR. A type that is not given is checked by the op's verifier.
*Effects* says where passes learn what the op does: from its own [declaration](../effects.md), or
from the ops in its regions. Of a pure op there is nothing to learn, and an op whose effects are
unknown may do anything. *Python* is the constructor. Where that takes only keywords, each is a
field, `x_type` is the type of the result `x`, and a property is given as an attribute.
To add an op, see [Adding an op](../adding-an-op.md).
"""
EFFECTS = {
    effects.Declared: "declared",
    NoMemoryEffect: "pure",
    RecursiveMemoryEffect: "those of its regions",
    IsTerminator: "ends its block",
}


def _describe(constraint):
    if description := getattr(constraint, "description", None):
        return description
    match constraint:
        case EqAttrConstraint():
            return f"`{constraint.attr}`"
        case BaseAttr():
            return f"`{constraint.attr.__name__}`"
        case ParamAttrConstraint():
            return f"`{constraint.base_attr.__name__}`"
        case AnyOf():
            options = sorted(set(map(_describe, constraint.attr_constrs)))
            return " or ".join(options) if all(options) and len(options) <= 4 else ""
    inner = getattr(constraint, "constr", None) or getattr(constraint, "constraint", None)
    return "" if inner is None else _describe(inner)


def _field(name, definition, ir_name=None, releases=None):
    mark = "?" if isinstance(definition, OptionalDef) else "*" * isinstance(definition, VariadicDef)
    label = f"`{name}{mark}`" + (f" [`{ir_name}`]" if ir_name not in (None, name) else "")
    details = [_describe(getattr(definition, "constr", None)), releases]
    return label + (f" ({'; '.join(filter(None, details))})" if any(details) else "")


def _releases(op, name):
    if (
        not op.name.startswith(("tt.", "ttg.", "ttng.", "nvws.", "nvg."))
        or name not in RELEASES_WITH
    ):
        return None
    return "Triton " + ", ".join(map(str, sorted(RELEASES_WITH[name])))


def _summary(definition):
    """The first paragraph of the class's own docstring. That of a base says nothing of this op."""
    text = vars(definition).get("__doc__") or ""
    if text.startswith(f"{definition.__name__}(") or definition.__module__.startswith("xdsl"):
        return ""
    return " ".join(inspect.cleandoc(text).partition("\n\n")[0].split())


def _constructor(op):
    empty = inspect.Parameter.empty
    if op.__init__ is Op.__init__:
        parameters = [
            inspect.Parameter(
                name,
                inspect.Parameter.KEYWORD_ONLY,
                default=empty if each.default is REQUIRED else ...,
            )
            for name, each in parameters_of(op).items()
        ]
    else:
        parameters = [
            each.replace(annotation=empty, default=empty if each.default is empty else ...)
            for each in list(inspect.signature(op.__init__).parameters.values())[1:]
        ]
    return op.__name__ + str(inspect.Signature(parameters)).replace("Ellipsis", "...")


def _op_section(op):
    definition = op.get_irdl_definition()
    attributes = definition.properties | definition.attributes
    rows = {
        "Operands": [_field(*field) for field in definition.operands],
        "Results": [_field(*field) for field in definition.results],
        "Properties": [
            _field(name, attributes[ir_name], ir_name, _releases(op, ir_name))
            for name, (ir_name, _) in definition.accessor_names.items()
        ],
        "Regions": [_field(*field) for field in definition.regions],
        "Successors": [_field(*field) for field in definition.successors],
        "Effects": [next((word for t, word in EFFECTS.items() if op.has_trait(t)), "unknown")],
        "Only in": filter(None, [_releases(op, op.name)]),
        "Python": [f"`{_constructor(op)}`"],
        "Syntax": [f"`` {op.assembly_format} ``"] if op.assembly_format else [],
    }
    lines = [f"- {title}: {text}" for title, row in rows.items() if (text := ", ".join(row))]
    return "\n\n".join(filter(None, [f"### `{op.name}`", _summary(op), "\n".join(lines)]))


def _attribute_row(attribute):
    sigil = "!" if TypeAttribute in attribute.__mro__ else "#"
    summary = re.sub(r"\|", r"\\|", _summary(attribute))
    return f"| `{sigil}{attribute.name}` | `{attribute.__name__}` | {summary} |"


def _page(dialect):
    parts = [NOTICE, f"# The `{dialect.name}` dialect"]
    if ops := sorted(dialect.operations, key=lambda op: op.name):
        parts += ["## Ops", *map(_op_section, ops)]
    if attributes := sorted(dialect.attributes, key=lambda attribute: attribute.name):
        table = ["| Name | Class | What it is |", "|---|---|---|", *map(_attribute_row, attributes)]
        parts += ["## Types and attributes", "\n".join(table)]
    return "\n\n".join(parts) + "\n"


def pages():
    dialects = all_dialects()
    table = ["| Dialect | Ops | Types and attributes |", "|---|---|---|"]
    for dialect in dialects:
        counts = len(list(dialect.operations)), len(list(dialect.attributes))
        table.append(f"| [`{dialect.name}`]({dialect.name}.md) | {counts[0]} | {counts[1]} |")
    index = "\n".join([NOTICE, "", "# Op reference", "", INTRODUCTION, *table, ""])
    return {"README.md": index} | {f"{dialect.name}.md": _page(dialect) for dialect in dialects}


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for stale in FOLDER.glob("*.md"):
        stale.unlink()
    for name, text in pages().items():
        (FOLDER / name).write_text(text, encoding="utf-8")
