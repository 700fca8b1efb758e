"""Changes a real kernel in ways that a pass must notice. The mutant need not compute the same.

Each mutation takes the kernel's function and a `Random`. One that finds no place raises
`IndexError`, and one that breaks a rule of an op is caught by the verifier.
"""

from itertools import takewhile
from math import prod

from xdsl.dialects.builtin import (
    ArrayAttr,
    BoolAttr,
    DictionaryAttr,
    FunctionType,
    IntegerAttr,
    TensorType,
    f32,
    i8,
    i32,
    i64,
)
from xdsl.ir import Block, Region
from xdsl.traits import IsTerminator

from warploom import rewriting as rw
from warploom.analysis.checker import check
from warploom.dialects import scf, tt, ttg, ttng
from warploom.dialects.encodings.distributed import SliceEncodingAttr
from warploom.ir import effects as fx
from warploom.ir import types
from warploom.ir.interfaces import Mma
from warploom.ir.structure import ancestors, following, preceding
from warploom.ir.target import is_allocated
from warploom.rewriting.editing import move
from warploom.rewriting.loops import branch
from warploom.rewriting.queries import used_values
from warploom.syntax.verifier import verify
from warploom.tools import api

LOADS = (tt.LoadOp, ttg.LocalLoadOp, ttng.TMEMLoadOp)
STORES = (tt.StoreOp, ttg.LocalStoreOp, ttng.TMEMStoreOp)
PROBE = "probe"


def _ops(kernel):
    """All but those in the regions of reductions and the like."""
    return [
        op
        for op in kernel.walk()
        if op is not kernel and all(a.dialect_name() != "tt" for a in ancestors(op))
    ]


def _pick(kernel, random, test=lambda op: True):
    """Ops in loops, ops that touch memory, and ops near a load of a tile or an MMA are likelier."""
    ops = _ops(kernel)
    busy = [n for n, op in enumerate(ops) if isinstance(op, (*LOADS, Mma))] or [0]
    centre = random.choice(busy)

    def weight(op, position):
        nearness = 1 + 30 / (1 + ((position - centre) / 8) ** 2)
        return (
            nearness
            * (3 if isinstance(op.parent_op(), scf.ForOp) else 1)
            * (1 if rw.is_pure(op) else 4)
        )

    if not (weights := {op: weight(op, n) for n, op in enumerate(ops) if test(op)}):
        raise IndexError
    return random.choices(list(weights), list(weights.values()))[0]


def _sees_arguments(op):
    return not any(isinstance(each, ttg.WarpSpecializePartitionsOp) for each in ancestors(op))


def _is_buffer(value):
    return isinstance(value.type, ttg.MemDescType)


def _is_tile(value):
    """A buffer of shared memory that holds numbers, and is no ring."""
    encoding, shape = types.encoding_of(value.type), types.shape_of(value.type)
    is_shared = _is_buffer(value) and types.space_of(value.type) is fx.Space.SHARED
    return is_shared and len(shape) > 1 and getattr(encoding, "rank", 0) == len(shape)


def _holds_numbers(value):
    element = types.element_of(value.type)
    is_number = types.is_float(element) or types.is_integer(element)
    return (
        is_number
        and not _is_buffer(value)
        and (element is value.type or types.is_tensor(value.type))
    )


def _place_above(op, values, random):
    """An op at which `values` are known, and which runs before `op`."""
    outer = takewhile(lambda each: isinstance(each, scf.ForOp | scf.IfOp), ancestors(op))
    earlier = (each for inner in (op, *outer) for each in (inner, *preceding(inner)))
    places = list(takewhile(lambda each: all(rw.dominates(v, each) for v in values), earlier))
    return places[-1] if random.random() < 0.4 else random.choice(places)


def _place_below(op, random):
    later = list(following(op))
    return random.choice(later[:4] if random.random() < 0.4 else later)


def _run_of_ops(kernel, random):
    first = _pick(kernel, random, lambda op: not op.has_trait(IsTerminator))
    ops = [first, *following(first)][:-1][: random.choice((1, 1, 2, 3, 5))]
    inside = {inner for op in ops for inner in op.walk()}
    outputs = [
        r for op in ops for r in op.results if any(u.operation not in inside for u in r.uses)
    ]
    return ops, inside, outputs


def _redirect(values, new, inside):
    for value, replacement in zip(values, new, strict=True):
        value.replace_uses_with_if(replacement, lambda use: use.operation not in inside)


def _opaque(builder, random):
    """A condition that no pass can decide."""
    program = builder.emit(tt.GetProgramIdOp(tt.ProgramDim.X))
    return builder.compare(random.choice(("eq", "ne")), program, 0)


def _probe_pointer(kernel):
    block = kernel.body.blocks[0]
    if not block.args or block.args[-1].name_hint != PROBE:
        block.insert_arg(tt.PointerType(f32), len(block.args)).name_hint = PROBE
        kernel.properties["function_type"] = FunctionType.from_lists(block.arg_types, [])
        if (known := kernel.properties.get("arg_attrs")) is not None:
            kernel.properties["arg_attrs"] = ArrayAttr([*known, DictionaryAttr({})])
    return block.args[-1]


def _offsets(builder, like):
    """Row by row, in the layout of `like`."""
    shape, total = types.shape_of(like.type), None
    for axis, size in enumerate(shape):
        others, encoding = [n for n in range(len(shape)) if n != axis], types.encoding_of(like.type)
        for other in reversed(others) if encoding else ():
            encoding = SliceEncodingAttr(dim=other, parent=encoding)
        line = builder.emit(tt.MakeRangeOp(0, size, encoding))
        line = builder.mul(line, prod(shape[axis + 1 :]))
        for other in others:
            line = builder.emit(tt.ExpandDimsOp(line, other))
        line = builder.emit(tt.BroadcastOp(line, shape)) if others else line
        total = line if total is None else builder.add(total, line)
    return total


def _observe(kernel, value, place, random):
    """Stores `value` where no other program or mutation does, by PTX or not."""
    builder = rw.Builder.before(place)
    if types.is_float(types.element_of(value.type)) and types.bit_width(value.type) == 8:
        value = builder.emit(tt.BitcastOp(value, types.with_element(value.type, i8)))
    value = builder.cast(value, f32)
    program = builder.cast(builder.emit(tt.GetProgramIdOp(tt.ProgramDim.X)), i64)
    start = builder.add(builder.mul(program, 16), len(list(_probe_pointer(kernel).uses)))
    start = builder.mul(start, 4)
    if isinstance(loop := place.parent_op(), scf.ForOp):
        start = builder.add(start, builder.cast(builder.rem(loop.counter, 3, unsigned=True), i64))
    where = builder.emit(tt.AddPtrOp(_probe_pointer(kernel), builder.mul(start, 1 << 17)))
    if types.shape_of(value.type):
        where = builder.emit(tt.AddPtrOp(builder.splat(where, value), _offsets(builder, value)))
    if random.random() < 0.75:
        builder.place(tt.StoreOp(where, value))
    else:
        code, operands = "st.global.f32 [$1], $2; mov.f32 $0, $2;", [where, value]
        builder.place(tt.ElementwiseInlineAsmOp(code, "=f,l,f", operands, [value.type], pure=False))


def _register_type(buffer, place):
    shape = types.shape_of(buffer.type)
    ones = [1] * (len(shape) - 2)
    layout = (
        f"sizePerThread = {[*ones, 1, 1]}, threadsPerWarp = {[*ones, 4, 8]}, "
        f"warpsPerCTA = {[*ones, tt.num_warps(place), 1]}, order = {list(range(len(shape)))[::-1]}"
    )
    holder = api.parse(f"module attributes {{a.b = #ttg.blocked<{{{layout}}}>}} {{}}")
    return TensorType(types.element_of(buffer.type), shape, holder.attributes["a.b"])


def _view_of(buffer, place, random):
    """The same buffer by another name."""
    builder, shape = rw.Builder.before(place), types.shape_of(buffer.type)
    form = random.choice(["select", "branch", *["turn", "turn", "whole"] * _is_tile(buffer)])
    if form == "select":
        return builder.select(_opaque(builder, random), buffer, buffer)
    if form == "branch":
        return branch(builder, _opaque(builder, random), *[lambda _: [buffer]] * 2).results[0]
    if form == "whole":
        return builder.emit(ttg.MemDescSubsliceOp(buffer, [0] * len(shape), shape))
    order = [*range(len(shape) - 2), len(shape) - 1, len(shape) - 2]
    for _ in range(2):
        buffer = builder.emit(ttg.MemDescTransOp(buffer, order))
    return buffer


def view(kernel, random):
    op = _pick(kernel, random, lambda op: any(map(_is_buffer, op.operands)))
    index = random.choice([n for n, value in enumerate(op.operands) if _is_buffer(value)])
    buffer = op.operands[index]
    op.operands[index] = _view_of(buffer, _place_above(op, [buffer], random), random)


def lift(kernel, random):
    """Takes a view, and what it is computed from, earlier or above its loop."""
    op = _pick(kernel, random, lambda op: rw.is_view(op) and not op.regions)
    ops = rw.backward_slice(*op.results, through=lambda o: o.parent is op.parent and rw.is_pure(o))
    for each in ops:
        if (place := _place_above(each, used_values(each), random)) is not each:
            move([each], rw.Builder.before(place))


def swap(kernel, random):
    """Moves an op that touches memory or synchronises past a few others."""
    op = _pick(kernel, random, lambda op: not rw.is_pure(op) and not op.has_trait(IsTerminator))
    near = [op.prev_op, op.prev_op and op.prev_op.prev_op, *list(following(op))[1:6]]
    move([op], rw.Builder.before(random.choice(list(filter(None, near)))))


def second_use(kernel, random):
    op = _pick(
        kernel, random, lambda op: _sees_arguments(op) and any(map(_holds_numbers, op.results))
    )
    value = random.choice(list(filter(_holds_numbers, op.results)))
    _observe(kernel, value, _place_below(op, random), random)


def peek(kernel, random):
    """Reads a buffer near an op that uses it, perhaps through a view, and may write it back."""
    op = _pick(kernel, random, lambda op: _sees_arguments(op) and any(map(_is_tile, op.operands)))
    buffer, place = random.choice(list(filter(_is_tile, op.operands))), op
    if op.next_op is not None and random.random() < 0.7:
        place = _place_below(op, random)
    if random.random() < 0.5:
        buffer = _view_of(buffer, _place_above(op, [buffer], random), random)
    builder = rw.Builder.before(place)
    tile = builder.emit(ttg.LocalLoadOp(buffer, _register_type(buffer, place)))
    if random.random() < 0.25:
        builder.place(ttg.LocalStoreOp(builder.add(tile, 1), buffer))
    else:
        _observe(kernel, tile, place, random)


def repeat_access(kernel, random):
    """A load whose value is stored, or a store of other values, to the same addresses."""
    op = _pick(kernel, random, lambda op: isinstance(op, LOADS + STORES) and _sees_arguments(op))
    place = _place_below(op, random) if random.random() < 0.7 else op
    builder = rw.Builder.before(place)
    if isinstance(op, tt.StoreOp) and random.random() < 0.4:
        where = _place_above(op, op.operands[::2], random) if random.random() < 0.5 else place
        loaded = rw.Builder.before(where).emit(
            tt.LoadOp(op.ptr, op.mask, op.mask and rw.Builder.before(where).constant(0, op.value))
        )
        _observe(kernel, loaded, place, random)
    elif isinstance(op, LOADS):
        _observe(kernel, builder.insert(op.clone()).results[0], place, random)
    else:
        value = next(filter(_holds_numbers, op.operands))
        other = builder.add(value, 1) if random.random() < 0.5 else builder.constant(1, value)
        builder.insert(op.clone({value: other}))


def outline(kernel, random):
    ops, inside, outputs = _run_of_ops(kernel, random)
    inputs = [v for op in ops for v in used_values(op) if v.owner not in inside]
    inputs, module = list(dict.fromkeys(inputs)), kernel.parent_op()
    name, result_types = f"outlined{len(module.body.block.ops)}", [v.type for v in outputs]
    block = Block(arg_types=[value.type for value in inputs])
    callee = tt.FuncOp(name, (block.arg_types, result_types), Region(block), "private")
    callee.attributes["noinline"] = BoolAttr.from_bool(True)
    if (warps := tt.num_warps(ops[0])) != tt.num_warps(kernel):
        callee.attributes["ttg.num-warps"] = IntegerAttr(warps, i32)
    rw.Builder.before(kernel).insert(callee)
    call = rw.Builder.before(ops[0]).place(tt.CallOp(name, inputs, result_types))
    _redirect(outputs, call.results, inside)
    move(ops, inner := rw.Builder.before(call).at_end(block))
    inner.place(tt.ReturnOp(*outputs))
    for value, argument in zip(inputs, block.args, strict=True):
        value.replace_uses_with_if(argument, lambda use: use.operation in inside)


def ptx(kernel, random):
    """Inline PTX with effects, alone or on the way from an op to its users."""
    op = _pick(kernel, random)
    builder = rw.Builder.before(op)
    words = [v for v in op.operands if _holds_numbers(v) and types.bit_width(v.type) == 32]
    value = random.choice(words) if words else builder.constant(0, i32)
    effect = random.choice(("", "fence.proxy.async;", "membar.gl;", "nanosleep.u32 1;"))
    code, is_pure = f"{effect} mov.b32 $0, $1;", not effect and random.random() < 0.5
    copy = builder.emit(
        tt.ElementwiseInlineAsmOp(code, "=r,r", [value], [value.type], pure=is_pure)
    )
    value.replace_uses_with_if(copy, lambda use: use.operation is op)


def fork(kernel, random):
    """Puts some ops on both sides of a branch."""
    ops, _, outputs = _run_of_ops(kernel, random)
    builder = rw.Builder.before(ops[0])

    def side(inner):
        mapping = rw.clone_slice(inner, ops)
        return [mapping[value] for value in outputs]

    results = branch(builder, _opaque(builder, random), side, side).results
    _redirect(outputs, results, {inner for op in ops for inner in op.walk()})
    rw.erase_unused(ops)


def enclose(kernel, random):
    """Puts some ops in a loop that makes one trip, for all that a pass can tell any number."""
    ops, inside, outputs = _run_of_ops(kernel, random)
    builder = rw.Builder.before(ops[0])
    zero, one = (builder.constant(number, i32) for number in range(2))
    upper = builder.min(builder.emit(tt.GetNumProgramsOp(tt.ProgramDim.X)), 1)
    initial = [builder.constant(0, value) for value in outputs]
    block = Block(arg_types=[i32, *(value.type for value in outputs)])
    loop = builder.place(scf.ForOp(zero, upper, one, initial, block))
    _redirect(outputs, loop.results, inside)
    move(ops, inner := builder.at_end(block))
    inner.place(scf.YieldOp(*outputs))


def bounds(kernel, random):
    """The same trips, by a counter with an odd start and step."""
    loop = _pick(kernel, random, lambda op: isinstance(op, scf.ForOp))
    start, step = random.choice((-7, 0, 1, 5)), random.choice((1, 2, 3, 7))
    outside, inside = rw.Builder.before(loop), rw.Builder.before(loop.body.block.first_op)
    uses = list(loop.counter.uses)
    counter = inside.counter_after(loop, inside.div(inside.sub(loop.counter, start), step))
    for use in uses:
        use.operation.operands[use.index] = counter
    upper = outside.add(outside.mul(outside.trip_count(loop), step), start - random.randrange(step))
    first, stride = (outside.constant(number, upper) for number in (start, step))
    loop.operands = [first, upper, stride, *loop.iter_args]


def carry(kernel, random):
    """Hands a value from outside a loop on from trip to trip."""
    op = _pick(kernel, random, lambda op: isinstance(op.parent_op(), scf.ForOp) and op.operands)
    loop = op.parent_op()
    value = random.choice([each for each in op.operands if rw.is_invariant(each, loop)])
    rw.add_carried(loop, [value], lambda arguments: arguments)
    value.replace_uses_with_if(loop.body.block.args[-1], lambda use: use.operation is op)


def resynchronise(kernel, random):
    """One barrier or fence more, or one less."""

    def only_orders(op):
        return not op.operands and not fx.of(op).is_empty and fx.of(op).only((fx.Barrier, fx.Fence))

    op = _pick(kernel, random, only_orders)
    if random.random() < 0.4 and not is_allocated(kernel):
        rw.erase_unused([op])
    else:
        rw.Builder.before(_pick(kernel, random)).insert(op.clone())


MUTATIONS = [view, view, lift, swap, second_use, peek, peek, repeat_access, repeat_access]
MUTATIONS += [outline, outline, ptx, fork, enclose, bounds, carry, resynchronise]


MAY_RACE = (swap, peek, repeat_access, resynchronise)


def _races(module):
    return any(each.is_certain for report in check(module) for each in report.findings)


def kernel_of(module):
    return next(op for op in module.walk() if isinstance(op, tt.FuncOp) and op.is_kernel)


def mutate(module, random, count, is_wanted):
    """Gives the mutant, and the names of the mutations that held.

    A mutation is taken back if it adds a race, or the mutant is not wanted. So a mutant goes as far
    as a pass will follow.
    """
    names = []
    for mutation in random.choices(MUTATIONS, k=2 * count):
        if len(names) == count:
            break
        try:
            mutation(kernel_of(copy := module.clone()), random)
            verify(copy)
        except (IndexError, ValueError, api.DiagnosticError):
            continue
        if is_wanted(copy) and not (mutation in MAY_RACE and _races(copy)):
            module = copy
            names.append(mutation.__name__)
    return module, names
