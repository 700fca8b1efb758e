"""Kernels of one op each, as TTIR, over the types that it takes, and inputs with edge values."""

import functools
import inspect
import itertools
import re
from dataclasses import dataclass
from math import prod

import ml_dtypes
import numpy as np
from triton.language.extra.cuda import libdevice

TILE, PROGRAMS = 128, 32
INTEGERS, FLOATS = ("i8", "i16", "i32", "i64"), ("f16", "bf16", "f32", "f64")
E4M3, E5M2 = "f8E4M3FN", "f8E5M2"
DTYPES = {
    **{name: np.dtype(f"int{name[1:]}") for name in INTEGERS},
    **{name: np.dtype(name.replace("f", "float")) for name in FLOATS},
    E4M3: np.dtype(ml_dtypes.float8_e4m3fn),
    E5M2: np.dtype(ml_dtypes.float8_e5m2),
    "i1": np.dtype("int8"),
}


def tensor(element, shape=(TILE,)):
    return f"tensor<{'x'.join(map(str, shape))}x{element}>"


@dataclass
class Op:
    """`body` computes `%r` from `%a`, `%b` and so on. `!a` and `!r` stand for their types.

    A body with no `%r` updates the memory at `%out`, which starts as a copy of `%a`.
    """

    name: str
    body: str
    operands: tuple[str, ...]
    result: str
    shapes: tuple[tuple[int, ...], ...] = ()
    """Of the operands and the result. With none, the op is elementwise."""
    warps: int = 1

    def values(self):
        names, types = [*"abcd"[: len(self.operands)], "r"], [*self.operands, self.result]
        return list(zip(names, types, self.shapes or [(TILE,)] * len(types), strict=True))

    def ttir(self):
        parameters, lines, body = [], ["%program = tt.get_program_id x : i32"], self.body
        for name, element, shape in self.values():
            stored, size = "i8" if element == "i1" else element, prod(shape)
            pointer, at = f"!tt.ptr<{stored}>", "%out" if name == "r" else f"%{name}_at"
            pointers, flat, whole = (
                tensor(pointer, [size]),
                tensor(stored, [size]),
                tensor(element, shape),
            )
            offsets, own = tensor("i32", [size]), f"%{name}_"
            parameters.append(f"{own}ptr: {pointer} {{tt.divisibility = 16 : i32}}")
            lines += [
                f"{own}size = arith.constant {size} : i32",
                f"{own}start = arith.muli %program, {own}size : i32",
                f"{own}row = tt.addptr {own}ptr, {own}start : {pointer}, i32",
                f"{own}range = tt.make_range {{start = 0 : i32, end = {size} : i32}} : {offsets}",
                f"{own}rows = tt.splat {own}row : {pointer} -> {pointers}",
                f"{at} = tt.addptr {own}rows, {own}range : {pointers}, {offsets}",
            ]
            body = re.sub(rf"!{name}\b", whole, body).replace(
                "!out", pointers if name == "r" else "!out"
            )
            cast = ("arith.extui", "arith.trunci") if element == "i1" else ("tt.reshape",) * 2
            to = "to" if element == "i1" else "->"
            if name != "r":
                lines.append(f"{own}flat = tt.load {at} : {pointers}")
                lines.append(f"%{name} = {cast[1]} {own}flat : {flat} {to} {whole}")
            elif self.is_update:
                lines.append(body)
            else:
                lines += [body, f"{own}flat = {cast[0]} %r : {whole} {to} {flat}"]
                lines.append(f"tt.store %out, {own}flat : {pointers}")
        head = f"tt.func public @kernel({', '.join(parameters)}) {{"
        return "\n".join(["module {", head, *lines, "tt.return", "}", "}", ""])

    @property
    def is_update(self):
        return not re.search(r"%r\b", self.body)

    def arguments(self):
        """Each has one row for each program."""
        if self.shapes:
            chance = np.random.default_rng(0)
            found = [_tiles(type, shape, chance) for _, type, shape in self.values()]
        else:
            found = [*_columns(self.operands), np.zeros((PROGRAMS, TILE), DTYPES[self.result])]
        return [*found[:-1], found[0] if self.is_update else np.zeros_like(found[-1])]


def _random_bits(dtype, count, chance):
    return np.frombuffer(chance.bytes(count * dtype.itemsize), dtype)


def _tiles(type, shape, chance):
    """For an op that combines elements. The last of four programs meets NaN and infinities."""
    dtype = DTYPES[type]
    if type in INTEGERS:
        return _random_bits(dtype, 4 * prod(shape), chance).reshape(4, -1)
    found = chance.normal(size=(4, prod(shape)))
    found[2] = abs(found[2])  # nothing cancels, so errors of one sign add up
    found[3, chance.choice(prod(shape), 3)] = np.nan, np.inf, -np.inf
    return found.astype(dtype)


@functools.cache
def _edges(type):
    """The most telling ones first."""
    dtype = DTYPES[type]
    if dtype.kind == "i":
        bits = 8 * dtype.itemsize
        top = 1 << bits - 1
        numbers = [0, -1, top, 3, top - 1, 1, bits, bits - 1, -7, bits + 1, 256, 2, 0x80, 0x7F, 8]
        # Ties of each float, and what a conversion that rounds twice takes for one.
        numbers += [(1 << n) + k for n in (8, 11, 24, 53) for k in (1, 3)]
        numbers += [(1 << n) + (1 << n - digits) + 1 for n in (30, 62) for digits in (8, 11, 24)]
        numbers += [65504, 65519, 65520, -65520, 2**31, 2**32, 2**32 - 1, top + 1, 0x3210, 0x8C4F]
        return np.array([n % 2**64 for n in dict.fromkeys(numbers)], "u8").astype(dtype)
    if dtype.itemsize == 1:
        return np.roll(np.arange(256, dtype="u1"), -64).view(dtype)
    limits = ml_dtypes.finfo(dtype)
    least, normal, most, eps = map(
        float, (limits.smallest_subnormal, limits.smallest_normal, limits.max, limits.eps)
    )
    numbers = [-0.0, np.nan, np.inf, 1 + eps, normal / 2, 0.0, -np.inf, -2.5, most, -least, normal]
    sizes = [1 - eps / 2, 1, 0.5, 1.5, 2, 3.5, 0.5 - eps / 4, normal - least, least, most, eps / 2]
    sizes += [0.1, np.pi, 2.0**-126 * (1 - 2.0**-24), 2.0**-126 * (1 - 2.0**-26)]
    sizes += [127.5, 128, 255.5, 256, 32768, 65504, 65520, 2.0**31, 2.0**32, 2.0**63, 2.0**64]
    sizes += [448, 464, 480, 57344, 61440, 88.5, 100, 130, 2.0**127, 1e-40]
    # Ties of the narrower floats, in their normal and their subnormal range.
    sizes += [1 + k * 2.0**-digits for digits in (3, 4, 8, 11, 24) for k in (1, 3)]
    sizes += [1 + 2.0**-digits + eps for digits in (3, 4, 8, 11)]
    sizes += [k * 2.0**-n for n in (10, 17, 25, 134, 150) for k in (1, 3)]
    with np.errstate(over="ignore"):
        return np.array(numbers + [sign * n for n in sizes for sign in (1, -1)]).astype(dtype)


@functools.cache
def _columns(types):
    """Combinations of edge values in the first half, and random values in the rest."""
    count, chance, edges = PROGRAMS * TILE, np.random.default_rng(0), list(map(_edges, types))
    side = int((count // 2) ** (1 / len(types)))
    combinations = itertools.product(*(range(min(side, len(each))) for each in edges))
    found, chosen = [], np.array(sorted(combinations, key=max)).T
    for type, own, indices in zip(types, edges, chosen, strict=True):
        dtype, rest = DTYPES[type], count - len(indices)
        mild = chance.normal(size=rest) * chance.choice([0.5, 4, 30], rest)
        mild = (mild.astype("i8") if dtype.kind == "i" else mild).astype(dtype)
        others = np.where(chance.random(rest) < 0.6, mild, _random_bits(dtype, rest, chance))
        found.append(np.concatenate([own[indices], others]).reshape(PROGRAMS, TILE))
    return found


def _plain(names, types, count, suffix=""):
    for name, type in itertools.product(names.split(), types):
        body = f"%r = {name} {', '.join(f'%{v}' for v in 'abc'[:count])}{suffix} : !r"
        yield Op(" ".join([name, *suffix.split()[-1:], type]), body, (type,) * count, type)


def _comparisons(name, predicates, types):
    for predicate, type in itertools.product(predicates.split(), types):
        body = f"%r = {name} {predicate}, %a, %b : !a"
        yield Op(f"{name} {predicate} {type}", body, (type, type), "i1")


def _arithmetic():
    for stem in ("div", "rem", "shr", "min", "max"):
        yield from _plain(f"arith.{stem}si arith.{stem}ui", INTEGERS, 2)
    yield from _plain("arith.addi arith.subi arith.muli", ("i1", *INTEGERS), 2)
    yield from _plain("arith.andi arith.ori arith.xori", ("i1", "i32"), 2)
    yield from _plain("arith.shli", INTEGERS, 2)
    yield from _plain("math.absi", INTEGERS, 1)
    yield from _plain("tt.mulhiui", ("i32", "i64"), 2)
    yield from _comparisons("arith.cmpi", "eq ne slt sle sgt sge ult ule ugt uge", ["i32"])
    yield from _comparisons("arith.cmpi", "slt uge", ("i1", "i8", "i16", "i64"))
    yield from _plain("arith.addf arith.subf arith.mulf", FLOATS, 2)
    yield from _plain("arith.maximumf arith.minimumf arith.maxnumf arith.minnumf", FLOATS, 2)
    yield from _plain("arith.divf arith.remf", ("f32", "f64"), 2)
    yield from _plain("tt.approx_divf tt.precise_divf", ["f32"], 2)
    yield from _plain("math.absf", (*FLOATS, E4M3, E5M2), 1)
    yield from _plain("arith.negf", FLOATS, 1)
    yield from _plain("math.fma", FLOATS, 3)
    for nan in ("none", "all"):
        yield from _plain("tt.clampf", FLOATS, 3, f", propagateNan = {nan}")
    for name in (
        "floor",
        "ceil",
        "exp",
        "exp2",
        "log",
        "log2",
        "sin",
        "cos",
        "sqrt",
        "rsqrt",
        "erf",
    ):
        yield from _plain(f"math.{name}", ("f32", "f64"), 1)
    yield from _plain("tt.precise_sqrt", ["f32"], 1)
    relations = "oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno"
    yield from _comparisons("arith.cmpf", relations, ["f32"])
    yield from _comparisons("arith.cmpf", "oeq olt une", ("f16", "bf16", "f64"))


def _conversions():
    def cast(name, source, target):
        return Op(f"{name} {source} {target}", f"%r = {name} %a : !a to !r", (source,), target)

    for narrow, wide in itertools.combinations(("i1", *INTEGERS), 2):
        yield from (cast(name, narrow, wide) for name in ("arith.extsi", "arith.extui"))
        yield cast("arith.trunci", wide, narrow)
    for integer, real, sign in itertools.product(INTEGERS, FLOATS, "su"):
        yield cast(f"arith.{sign}itofp", integer, real)
        yield cast(f"arith.fpto{sign}i", real, integer)
    yield from (cast("arith.uitofp", "i1", real) for real in FLOATS)
    for narrow, wide in itertools.combinations(FLOATS, 2):
        if wide != "bf16":
            yield from (cast("arith.extf", narrow, wide), cast("arith.truncf", wide, narrow))
    pairs = [("f32", "f16", "rtz"), ("f32", "bf16", "rtz")]
    for small, wide in itertools.product((E4M3, E5M2), FLOATS[:3]):
        pairs += [(small, wide, ""), (wide, small, "rtne")]
    for source, target, mode in pairs:
        body = f"%r = tt.fp_to_fp %a{mode and f', rounding = {mode}'} : !a -> !r"
        yield Op(f"tt.fp_to_fp {source} {target} {mode}".strip(), body, (source,), target)


def _libdevice():
    """Every function that Triton offers."""
    source = re.sub(r"\s|core\.dtype", "", inspect.getsource(libdevice))
    entries = re.findall(r'\(((?:\("\w+"\),?)+)\):\("(__nv_\w+)",\("(\w+)"\)', source)
    for symbol, types in {symbol: given + result for given, symbol, result in entries}.items():
        *operands, result = (kind[0] + bits for kind, bits in re.findall(r"(fp|int)(\d+)", types))
        names, body = [f"%{name}" for name in "abcd"[: len(operands)]], ""
        if re.fullmatch("__nv_[jy]nf?", symbol):  # their time grows with the order
            body, names[0] = (
                "%most = arith.constant dense<7> : !a\n%n = arith.andi %a, %most : !a\n",
                "%n",
            )
        body += (
            f"%r = tt.extern_elementwise {', '.join(names)} "
            f'{{libname = "", libpath = "", pure = true, symbol = "{symbol}"}} '
            f": ({', '.join(map(tensor, operands))}) -> !r"
        )
        yield Op(symbol, body, tuple(operands), result)


def _asm(name, code, operands, result, pack=1):
    def registers(type):
        size = DTYPES[type].itemsize
        return (
            ["l"] * pack if size == 8 else ["h"] if size * pack <= 2 else ["r"] * (size * pack // 4)
        )

    constraints = [f"={each}" for each in registers(result)]
    constraints += [each for type in operands for each in registers(type)]
    code = code or f"{name} {', '.join(f'${n}' for n in range(len(constraints)))};"
    body = (
        f'%r = tt.elementwise_inline_asm "{code}" {{constraints = "{",".join(constraints)}", '
        f"packed_element = {pack} : i32, pure = true}} "
        f"{', '.join(f'%{v}' for v in 'abcd'[: len(operands)])} "
        f": {', '.join(map(tensor, operands))} -> !r"
    )
    return Op(f"ptx {name}", body, tuple(operands), result)


def _expanded(patterns):
    """`add.{rn,rz}.f32` stands for two opcodes."""
    for pattern in patterns.split():
        choices = (part.split(",") for part in re.split("[{}]", pattern))
        yield from map("".join, itertools.product(*choices))


def _held_in(ptx_type):
    name = ptx_type.removesuffix("x2")
    return {"e4m3": E4M3, "e5m2": E5M2, "tf32": "f32"}.get(name, re.sub(r"^[sub](?=\d)", "i", name))


_INSTRUCTIONS = {
    1: """{ex2,lg2,sin,cos,rsqrt,rcp,sqrt}.approx{,.ftz}.f32 tanh.approx.{f32,f16,f16x2,bf16x2}
        ex2.approx.{f16x2,ftz.bf16x2} rsqrt.approx.f64 {rcp,sqrt}.{rn,rz,rp,rn.ftz}.f32
        {abs,neg}.{f32,ftz.f32,f16x2,bf16x2,s32} {not,cnot,brev}.b32 brev.b64 {popc,clz}.b32
        bfind{,.shiftamt}.{u32,s32}""",
    2: """{add,sub,mul}.{rn,rz,rm,rp,ftz,sat}.f32 {add,mul}.{rm,rp}.f64 div.{rn,rz,rm}.f32
        {mul,div}.{rn,rp}.ftz.f32 copysign.f32
        div.{full,approx}{,.ftz}.f32 {add,sub,mul}.{f16,f16x2,bf16x2} {add,mul}.{ftz,sat}.f16x2
        {min,max}{,.NaN,.xorsign.abs,.NaN.xorsign.abs}.{f32,f16x2,bf16x2} max.{ftz.f32,f64}
        {add,sub}.{s32,sat.s32,u64} add.s16x2 mul.{lo,hi}.{s16,s32,u32,s64,u64}
        {min,max}.{s32,u32,relu.s32,s16x2} {div,rem}.{s32,u32} {and,or,xor}.b32
        shl.b32 shr.{u32,s32}""",
    3: """fma.{rn,rz,rm,rp,rn.ftz,rn.sat}.f32 fma.{rn,rz}.f64 fma.rn{,.relu}.{f16x2,bf16x2}
        mad.{lo,hi}.{s32,u32} sad.{s32,u32} dp4a.{s32,u32}.{s32,u32} prmt.b32
        shf.{l,r}.{wrap,clamp}.b32 bfe.{u32,s32}""",
    4: "bfi.b32",
}
_CVT = """cvt.{rn,rz,rm,rp}.{f16,bf16}.f32 cvt.{rn,rz}.{relu,satfinite}.{f16,bf16}.f32
    cvt.{rna,rn,rz,rna.satfinite,rn.relu}.tf32.f32 cvt.{rn,rz,rn.ftz}.f32.f64 cvt.rn.{f16,bf16}.f64
    cvt.{f32,ftz.f32}.{f16,bf16} cvt.{sat,rni,rzi,rmi,rpi,rpi.ftz}.f32.f32
    cvt.{rni,rzi,rmi,rpi}.s32.f32 cvt.rni.{u32,s16,u16,s64,u64}.{f16,f32,f64} cvt.rpi.ftz.s32.f32
    cvt.{rn,rz,rm,rp}.f32.{s32,u64} cvt.{rn,rz}.{f16,bf16}.s32 cvt{,.sat}.{s16,u16,u64}.s32
    cvt.sat.s32.{u32,s64} cvt.rn{,.relu}.{f16x2,bf16x2}.f32 cvt.rn{,.relu}.f16x2.{e4m3x2,e5m2x2}
    cvt.rn.satfinite{,.relu}.{e4m3x2,e5m2x2}.{f32,f16x2}"""


def _inline_ptx():
    for count, patterns in _INSTRUCTIONS.items():
        for opcode in _expanded(patterns):
            type = _held_in(opcode.rpartition(".")[2])
            yield _asm(opcode, "", [type] * count, type, 1 + opcode.endswith("x2"))
    for opcode in _expanded(_CVT):
        target, source = map(_held_in, opcode.split(".")[-2:])
        yield _asm(opcode, "", [source], target, 1 + ("x2" in opcode))
    for opcode in _expanded("mul.wide.{s32,u32}"):
        yield _asm(opcode, "", ["i32"] * 2, "i64")
    for opcode in _expanded("{shl.b,shr.s,shr.u}{16,64}"):
        yield _asm(opcode, "", [f"i{opcode[-2:]}", "i32"], f"i{opcode[-2:]}")
    for opcode in _expanded("cvt.rni{,.sat}.{s8,u8}.f32 cvt.sat.{s8,u8}.s32 set.lt.{u32,f32}.f32"):
        yield _asm(opcode, "", [_held_in(opcode[-3:])] * (1 + (opcode[0] == "s")), "i32")
    tests = "testp.{finite,infinite,number,notanumber,normal,subnormal}.f32"
    for opcode in _expanded(
        f"{tests} setp.{{eq,ne,lt,geu,num,nan,eq.ftz}}.f32 setp.{{lt.s,lo.u,hs.u}}32"
    ):
        count = 1 + (opcode[0] == "s")
        code = f"{{ .reg .pred p; {opcode} p, $1{', $2' * (count - 1)}; selp.b32 $0, 1, 0, p; }}"
        yield _asm(opcode, code, [_held_in(opcode[-3:])] * count, "i32")
    for table in ("0xEA", "0x96", "(0xF0 & 0xCC) | ~0xAA & 0xFF"):
        yield _asm(f"lop3.b32 {table}", f"lop3.b32 $0, $1, $2, $3, {table};", ["i32"] * 3, "i32")
    for opcode in _expanded("shfl.sync.{up,down,bfly,idx}.b32"):
        for clamp in ("0", "31", "0x181F", "0x1800"):
            code = f"{{ .reg .pred p; {opcode} $0|p, $1, $2, {clamp}, -1; @!p not.b32 $0, $0; }}"
            yield _asm(f"{opcode} {clamp}", code, ["i32"] * 2, "i32")
    for opcode in _expanded("redux.sync.{add.s,min.s,max.u,and.b,or.b,xor.b}32"):
        yield _asm(opcode, f"{opcode} $0, $1, 0xffffffff;", ["i32"], "i32")
    for opcode in _expanded("vote.sync.{all.pred,any.pred,uni.pred,ballot.b32}"):
        vote = (
            f"{opcode} $0, p, -1;"
            if "ballot" in opcode
            else f"{opcode} p, p, -1; selp.b32 $0, 1, 0, p;"
        )
        yield _asm(opcode, f"{{ .reg .pred p; setp.eq.s32 p, $1, $2; {vote} }}", ["i32"] * 2, "i32")
    for register in ("laneid", "tid.x", "ntid.x", "ctaid.x"):
        yield _asm(f"%{register}", f"mov.u32 $0, %{register}; add.u32 $0, $0, 0;", ["i32"], "i32")
    code = (
        "{ .reg .b8 x<4>; mov.b32 {x0, x1, x2, x3}, $4; cvt.rn.f32.s8 $0, x0; "
        "cvt.rn.f32.u8 $1, x1; cvt.rn.f32.s8 $2, x2; cvt.rn.f32.u8 $3, x3; }"
    )
    yield _asm("unpacked bytes", code, ["i8"], "f32", 4)
    code = (
        "{ .reg .pred p; .reg .b32 n, m; mov.b32 n, $1; mov.b32 $0, 0; again: setp.eq.u32 p, n, 0; "
        "@p bra done; sub.u32 m, n, 1; and.b32 n, n, m; add.u32 $0, $0, 1; bra again; done: }"
    )
    yield _asm("a loop", code, ["i32"], "i32")


def _atomics():
    kinds = {"fadd": FLOATS, "add": ["i32", "i64"], "exch": ["f32"]}
    kinds |= {kind: ["i32"] for kind in ("and", "or", "xor", "max", "min", "umax", "umin")}
    for kind, types in kinds.items():
        for type in types:
            body = f"%old = tt.atomic_rmw {kind}, relaxed, gpu, %out, %b : (!out, !b) -> !b"
            yield Op(f"tt.atomic_rmw {kind} {type}", body, (type, type), type)
    for type in ("i16", "i32", "f32", "i64"):
        body = "%old = tt.atomic_cas relaxed, gpu, %out, %b, %c : (!out, !b, !c) -> !b"
        yield Op(f"tt.atomic_cas {type}", body, (type,) * 3, type)
    for opcode in _expanded("atom.global.{add.f32,inc.u32,dec.u32,max.s32,min.u32,exch.b32}"):
        type = _held_in(opcode[-3:])
        body = (
            f'%old = tt.elementwise_inline_asm "{opcode} $0, [$1], $2;" {{constraints = "=r,l,r", '
            "packed_element = 1 : i32, pure = false} %out, %b : !out, !b -> !b"
        )
        yield Op(f"ptx {opcode}", body, (type, type), type)


def _reductions():
    combiners = [("addf", type) for type in FLOATS] + [("addi", "i32"), ("xori", "i64")]
    combiners += [("maxnumf", "f32"), ("minimumf", "f32"), ("maxsi", "i8"), ("minui", "i32")]
    for (combiner, type), kind in itertools.product(combiners, ("reduce", "scan")):
        for axis, shape in enumerate([(128, 4), (4, 128)]):
            reverse = f", reverse = {str(axis == 0).lower()}" * (kind == "scan")
            body = (
                f'%r = "tt.{kind}"(%a) <{{axis = {axis} : i32{reverse}}}> ({{\n'
                f"^bb0(%x: {type}, %y: {type}):\n%z = arith.{combiner} %x, %y : {type}\n"
                f"tt.{kind}.return %z : {type}\n}}) : (!a) -> !r"
            )
            shapes = shape, shape if kind == "scan" else (4,)
            yield Op(f"tt.{kind} {combiner} axis {axis} {type}", body, (type,), type, shapes, 2)


def _dots():
    """One warp multiplies with `mma.sync`, and four with wgmma."""
    kinds = [(type, "f32", "") for type in ("f16", "bf16", E4M3, E5M2)]
    kinds += [("f16", "f16", ""), ("i8", "i32", ""), ("f64", "f64", "")]
    kinds += [("f32", "f32", precision) for precision in ("ieee", "tf32", "tf32x3")]
    for (type, total, precision), warps in itertools.product(kinds, (1, 4)):
        rows, options = 16 * warps, precision and f", inputPrecision = {precision}"
        if type in (E4M3, E5M2):
            options = " {maxNumImpreciseAcc = 1073741824 : i32}"  # as Triton's front end has it
        body = f"%r = tt.dot %a, %b, %c{options} : !a * !b -> !r"
        name = " ".join(filter(None, ["tt.dot", type, total, precision, f"on {warps}"]))
        shapes = (rows, 64), (64, 16), (rows, 16), (rows, 16)
        yield Op(name, body, (type, type, total), total, shapes, warps)


def _scaled_dots():
    """Hopper has no such instruction, so Triton widens the operands and scales them itself."""
    for format, type, depth in [("e2m1", "i8", 32), ("e4m3", E4M3, 64), ("e5m2", E5M2, 64)]:
        body = (
            "%seven = arith.constant dense<7> : !d\n%bias = arith.constant dense<120> : !d\n"
            "%low = arith.andi %d, %seven : !d\n%scale = arith.addi %low, %bias : !d\n"
            f"%r = tt.dot_scaled %a scale %scale, %b, %c lhs = {format} rhs = bf16 "
            "{fastMath = false} : !a, !d * !b -> !r"
        )
        shapes = (64, depth), (64, 16), (64, 16), (64, 2), (64, 16)
        yield Op(f"tt.dot_scaled {format}", body, (type, "bf16", "f32", "i8"), "f32", shapes, 4)


@functools.cache
def ops():
    groups = _arithmetic, _conversions, _libdevice, _inline_ptx, _atomics, _reductions, _dots
    return {op.name: op for group in (*groups, _scaled_dots) for op in group()}
