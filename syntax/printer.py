"""Ops, regions and whole files as MLIR prints them."""

from collections.abc import Hashable, Iterable, Mapping

from xdsl.dialects.builtin import UNKNOWN_LOC, ModuleOp, UnregisteredOp
from xdsl.ir import Attribute, Block, BlockArgument, Operation, Region, SSAValue
from xdsl.traits import IsTerminator

from ..ir.assembly import DefaultDialect, KeptAsText, OwnGenericForm, PartialCustomForm
from ..ir.notes import without_notes
from .attribute_printer import AttributePrinter, quoted
from .diagnostics import warning
from .faults import explain
from .names import Names
from .signature import has_plain_syntax, signature_of
from .source import Position, Surroundings, origin_of, replaced_value, surroundings_of

_SLOT = "\0"


class SourcePrinter(AttributePrinter):
    """Prints one op. `locations` is None to print those that the input had."""

    def __init__(
        self, root: Operation, *, generic: bool, locations: bool | None, aliases: bool
    ) -> None:
        is_file = isinstance(root, ModuleOp) and root.parent is None
        self._surroundings = surroundings_of(root) or Surroundings()
        super().__init__(self._surroundings if is_file else Surroundings(), aliases and is_file)
        self._root = root
        self._names = Names(root)
        self._locations = locations
        self.print_generic_format = generic
        self.print_debuginfo = has_locations(root) if locations is None else locations
        self._default_dialect = "builtin."
        self._formats: dict[Hashable, str] = {}
        """What follows the name of a region-less op, with `{0}` for its first operand."""
        self._unprintable: set[Operation] = set()
        self._slots: list[SSAValue] | None = None

    def file_text(self) -> str:
        locations = self._locations is not False
        self.aliases.spell_definitions(self.spell_definition, locations=locations)
        body = "\n".join(self.capture(self.print_op, op) for op in self._top_level_ops())
        before, after = self.aliases.lines(body, locations=locations)
        metadata = (f"\n{section}" for section in self._surroundings.metadata)
        return "\n".join((*before, body, *after, *metadata, ""))

    def _top_level_ops(self) -> list[Operation]:
        """The module, or its ops if the input had none around them and reads back the same."""
        module = self._root
        ops = list(module.regions[0].ops) if self._surroundings.implicit_module else []
        has_entries = without_notes(module.attributes) or module.properties
        is_bare = not (has_entries or self.print_generic_format)
        reads_back = len(ops) > 1 or (ops and not isinstance(ops[0], ModuleOp))
        return ops if is_bare and reads_back else [module]

    def print_ssa_value(self, value: SSAValue) -> str:
        name = self._names.values.get(value) or self._names.outsider(value)
        if self._slots is None:
            self.pieces.append(name)
        else:
            self._slots.append(value)
            self.pieces.append(_SLOT)
        return name[1:]

    def _get_block_name(self, block: Block) -> str:
        return self._names.blocks.get(block, "^unknown")[1:]

    def print_block_argument(self, arg: BlockArgument, print_type: bool = True) -> None:
        self.print_ssa_value(arg)
        if not print_type:
            return
        self.pieces.append(": ")
        self.print_attribute(arg.type)
        if self.print_debuginfo:
            location = arg.location
            if location is UNKNOWN_LOC and isinstance(old := replaced_value(arg), BlockArgument):
                location = old.location
            if location is not UNKNOWN_LOC or self._locations:
                self.pieces.append(f" loc({self.spell_location(location, any_alias=True)})")

    def print_attribute(self, attribute: Attribute) -> None:
        if attribute is UNKNOWN_LOC and not self._locations and self.pieces[-1:] == [" "]:
            self.pieces.pop()  # A function prints its arguments' locations, even where it has none.
        else:
            super().print_attribute(attribute)

    def print_region(
        self,
        region: Region,
        print_entry_block_args: bool = True,
        print_empty_block: bool = True,
        print_block_terminators: bool = True,
    ) -> None:
        outer = self._default_dialect
        self._default_dialect = _default_dialect(region.parent)
        predecessors: dict[Block, list[str]] = {}
        for block in region.blocks:
            for successor in () if block.last_op is None else block.last_op.successors:
                predecessors.setdefault(successor, []).append(self._names.blocks[block])
        self.pieces.append("{")
        for block in region.blocks:
            if block is not region.first_block:
                self._print_label(block, _spell_predecessors(predecessors.get(block, [])))
            elif (block.args and print_entry_block_args) or (block.is_empty and print_empty_block):
                self._print_label(block, "")
            self.print_block(block, False, print_block_terminators)
        self._print_new_line()
        self.pieces.append("}")
        self._default_dialect = outer

    def _print_label(self, block: Block, comment: str) -> None:
        self._print_new_line()
        self.print_block_name(block)
        if block.args:
            with self.in_parens():
                self.print_list(block.args, self.print_block_argument)
        self.pieces.append(f":{comment}")

    def print_block(
        self, block: Block, print_block_args: bool = True, print_block_terminator: bool = True
    ) -> None:
        if print_block_args:
            self._print_label(block, "")
        self._indent += 1
        new_line = "\n" + "  " * self._indent
        op = block.first_op
        while op is not None:
            following = op.next_op
            is_elided = following is None and not print_block_terminator
            if not (is_elided and op.has_trait(IsTerminator, value_if_unregistered=False)):
                self.pieces.append(new_line)
                self.print_op(op)
            op = following
        self._indent -= 1

    def print_op(self, op: Operation) -> None:
        if op.results:
            self.pieces.append(f"{self._names.results[op]} = ")
        if has_plain_syntax(op):
            self._print_by_format(op)
        else:
            self._print_name_and_body(op)
        if self.print_debuginfo:
            self._print_location(op)

    def _print_location(self, op: Operation) -> None:
        if op.location is not UNKNOWN_LOC:
            self.pieces.append(f" loc({self.spell_location(op.location, any_alias=True)})")
        elif self._locations:
            text = "unknown"
            if (origin := origin_of(op)) is not None:
                position = Position(origin.source, origin.offset)
                text = f"{quoted(origin.source.name)}:{position.line}:{position.column}"
            self.pieces.append(f" loc({text})")

    def _print_by_format(self, op: Operation) -> None:
        """Ops that differ only in their operands' names share one format string."""
        operands = op._operands  # pyright: ignore[reportPrivateUsage]
        key = (self._default_dialect, signature_of(op))
        format = self._formats.get(key) or self._make_format(op)
        if format is None:
            self._print_name_and_body(op)
            return
        self._formats[key] = format
        names = self._names
        self.pieces.append(
            format.format(*[names.values.get(v) or names.outsider(v) for v in operands])
        )

    def _make_format(self, op: Operation) -> str | None:
        indices: dict[SSAValue, int] = {operand: index for index, operand in enumerate(op.operands)}
        if len(indices) != len(op.operands):
            return None
        self._slots = slots = list[SSAValue]()
        text = self.capture(self._print_name_and_body, op)
        self._slots = None
        first, *rest = text.replace("{", "{{").replace("}", "}}").split(_SLOT)
        if "\n" in text or len(rest) != len(slots) or not indices.keys() >= set(slots):
            return None
        pairs = zip(slots, rest, strict=True)
        return first + "".join(f"{{{indices[value]}}}{after}" for value, after in pairs)

    def _print_name_and_body(self, op: Operation) -> None:
        if isinstance(op, KeptAsText) and op.has_form:
            op.print_form(self)
        elif isinstance(op, UnregisteredOp):
            name = op.attributes.pop("op_name__")
            try:
                self.print_attribute(name)
                self.print_op_with_default_format(op)
            finally:
                op.attributes["op_name__"] = name
        elif self.print_generic_format or op in self._unprintable or _lacks_custom_form(op):
            self.pieces.append(f'"{op.name}"')
            self.print_op_with_default_format(op)
        else:
            self._print_custom_form(op)

    def _print_custom_form(self, op: Operation) -> None:
        """Like MLIR, fall back on the generic form for an op that its own printer cannot handle."""
        pieces, length, indent, dialect = (
            self.pieces,
            len(self.pieces),
            self._indent,
            self._default_dialect,
        )
        try:
            short = op.name.removeprefix(self._default_dialect)
            self.pieces.append(op.name if "." in short else short)
            op.print(self)
        except Exception as error:
            if not type(op).__module__.startswith(("warploom.", "xdsl.")):
                raise  # A plug-in's author wants to see the line.
            warning(op, f"'{op.name}' op is printed in generic form, as it {explain(error)}")
            self.pieces, self._indent, self._default_dialect = pieces, indent, dialect
            del pieces[length:]
            self._unprintable.add(op)
            self._print_name_and_body(op)

    def print_op_with_default_format(self, op: Operation) -> None:
        is_own = isinstance(op, OwnGenericForm)
        operands, properties = op.generic_parts() if is_own else (op.operands, op.properties)
        self.print_operands(operands)
        self.print_successors(op.successors)
        self._print_op_properties(properties)
        self.print_regions(op.regions)
        self.print_op_attributes(op.attributes)
        self.pieces.append(" : ")
        self.print_function_type([operand.type for operand in operands], op.result_types)

    def print_op_attributes(
        self,
        attributes: Mapping[str, Attribute],
        *,
        reserved_attr_names: Iterable[str] = (),
        print_keyword: bool = False,
    ) -> bool:
        return bool(attributes) and super().print_op_attributes(
            without_notes(attributes),
            reserved_attr_names=reserved_attr_names,
            print_keyword=print_keyword,
        )

    def print_operation_type(self, op: Operation) -> None:
        self.print_function_type(op.operand_types, op.result_types)


def _lacks_custom_form(op: Operation) -> bool:
    if type(op).print is Operation.print:
        return True
    return isinstance(op, PartialCustomForm) and op.needs_generic_form()


def _default_dialect(op: Operation | None) -> str:
    """The prefix that MLIR drops from the names of the ops directly inside `op`."""
    if isinstance(op, DefaultDialect):
        return f"{op.DEFAULT_DIALECT}."
    return "builtin." if isinstance(op, ModuleOp) else "."


def has_locations(op: Operation) -> bool:
    top = op.get_toplevel_object()
    surroundings = surroundings_of(top) if isinstance(top, Operation) else None
    if surroundings is not None:
        return surroundings.has_locations
    return any(each.location is not UNKNOWN_LOC for each in op.walk())


def _spell_predecessors(names: list[str]) -> str:
    if not names:
        return "  // no predecessors"
    return f"  // {'pred' if len(names) == 1 else f'{len(names)} preds'}: {', '.join(names)}"
