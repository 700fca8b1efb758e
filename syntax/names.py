"""Names for the values and blocks that are about to be printed.

What was read keeps its name, and what replaces it inherits that name, so that a diff stays small.
Anything else, and anything whose name is in use where it now stands, gets one that its function
does not have.
"""

from collections.abc import Iterator
from itertools import count

from xdsl.dialects.builtin import IndexType, IntegerAttr, ModuleOp, UnregisteredOp, i1
from xdsl.ir import Block, BlockArgument, Operation, Region, SSAValue

from .scope_parser import hint_in
from .source import ResultNames, origin_of, replaced_op, replaced_value, spelling_of


class Names:
    def __init__(self, root: Operation) -> None:
        self.values: dict[SSAValue, str] = {}
        self.results: dict[Operation, str] = {}
        """The text before the `=`."""
        self.blocks: dict[Block, str] = {}
        self._visible: set[str] = set()
        self._function = root
        self._taken: dict[Operation, _Taken] = {}
        self._name_results(root, [])
        self._name_regions(root)

    def outsider(self, value: SSAValue) -> str:
        """A name for a value that is defined outside of what is printed."""
        name = self.values[value] = self._fresh(value.name_hint)
        return name

    def _name_regions(self, op: Operation) -> None:
        outer = self._function
        if isinstance(outer, ModuleOp):
            self._function = op
        for region in op.regions:
            self._name_region(region, isinstance(op, UnregisteredOp))
        self._function = outer

    def _name_region(self, region: Region, is_graph: bool) -> None:
        self._name_blocks(region)
        defined: list[str] = []
        # Where a use may come before its definition, no nested region may reuse the name.
        outer_first = is_graph or region.first_block is not region.last_block
        nested: list[Operation] = []
        for block in region.blocks:
            for argument in block.args:
                self._name_argument(argument, defined)
            op = block.first_op
            while op is not None:
                if op.regions:
                    if outer_first:
                        nested.append(op)
                    else:
                        self._name_regions(op)
                if op.results:
                    self._name_results(op, defined)
                op = op.next_op
        for op in nested:
            self._name_regions(op)
        self._visible.difference_update(defined)

    def _name_blocks(self, region: Region) -> None:
        spelled = {spelling_of(block) for block in region.blocks}
        fresh = (name for number in count() if (name := f"^bb{number}") not in spelled)
        used: set[str] = set()
        for block in region.blocks:
            name = spelling_of(block)
            name = self.blocks[block] = next(fresh) if name is None or name in used else name
            used.add(name)

    def _name_argument(self, argument: BlockArgument, defined: list[str]) -> None:
        name = spelling_of(argument)
        if name is None and isinstance(old := replaced_value(argument), BlockArgument):
            name = spelling_of(old)
        if name is None or not self._is_usable(name, argument):
            name = self._fresh(argument.name_hint, "arg")
        self.values[argument] = name
        self._visible.add(name)
        defined.append(name)

    def _name_results(self, op: Operation, defined: list[str]) -> None:
        results = tuple(op.results)
        names = _spelled_results(op)
        if len(results) == len(names) == 1 and self._is_usable(name := names[0][0], results[0]):
            self.values[results[0]] = self.results[op] = name
            self._visible.add(name)
            defined.append(name)
            return
        if not results:
            return
        fits = sum(size for _, size in names) == len(results)
        if not fits or len(names) == 1 or any(name in self._visible for name, _ in names):
            if names and self._is_usable(names[0][0], results[0]):
                names = ((names[0][0], len(results)),)
            else:
                names = ((self._fresh(results[0].name_hint or _constant_hint(op)), len(results)),)
        unnamed = iter(results)
        for name, size in names:
            for index in range(size):
                self.values[next(unnamed)] = name if size == 1 else f"{name}#{index}"
            self._visible.add(name)
            defined.append(name)
        self.results[op] = ", ".join(
            name if size == 1 else f"{name}:{size}" for name, size in names
        )

    def _is_usable(self, name: str, value: SSAValue) -> bool:
        """A pass renames a value by setting its hint. Numbered values get hints by accident."""
        hint = value.name_hint
        renamed = hint and not name.startswith(hint, 1) and hint_in(name) is not None
        return not renamed and name not in self._visible

    def _fresh(self, hint: str | None, numbered: str = "") -> str:
        if self._function not in self._taken:
            self._taken[self._function] = _Taken(self._function)
        taken = self._taken[self._function]
        hint = hint if hint and hint.isascii() else None
        return next(name for name in taken.unused(hint, numbered) if name not in self._visible)


class _Taken:
    """The names in one function."""

    def __init__(self, function: Operation) -> None:
        self._names = {name for op in function.walk() for name, _ in _spelled_results(op)}
        for block in function.walk_blocks():
            self._names.update(filter(None, map(spelling_of, block.args)))
        numbers = (int(name[1:]) for name in self._names if name[1:].isdigit() and len(name) < 10)
        self._counters = {"%": count(max(numbers, default=-1) + 1)}

    def unused(self, hint: str | None, numbered: str) -> Iterator[str]:
        prefix = f"%{hint}_" if hint else f"%{numbered}"
        counter = self._counters.setdefault(prefix, count())
        name = f"%{hint}" if hint else f"{prefix}{next(counter)}"
        while True:
            if name not in self._names:
                self._names.add(name)
                yield name
            name = f"{prefix}{next(counter)}"


def _spelled_results(op: Operation) -> ResultNames:
    origin = origin_of(op)
    if origin is None and (old := replaced_op(op)) is not None:
        # `%c1_i32` would be a misleading name for anything but that constant.
        origin = None if "arith.constant" in (op.name, old.name) else origin_of(old)
    return () if origin is None else origin.results


def _constant_hint(op: Operation) -> str | None:
    """The name that MLIR would give to a constant."""
    if op.name != "arith.constant":
        return None
    match op.properties.get("value"):
        case IntegerAttr(value=value, type=IndexType()):
            return f"c{value.data}"
        case IntegerAttr(value=value, type=type):
            return str(bool(value.data)).lower() if type == i1 else f"c{value.data}_{type}"
        case _:
            return "cst"
