"""The families of kernels. Each is a function from a `Random` to a `Subject`."""

import dataclasses
import functools

from corpus import OUTSIDE, dumps
from judges import ROOT

from warploom.dialects import tt
from warploom.syntax import chunks
from warploom.syntax.files import read_source
from warploom.tools import api

from .generator import OVERLAPS, STAGES, TILE, Generator
from .mutations import PROBE, kernel_of, mutate
from .rings import Rings
from .trials import Subject, fires, with_options

RARE = ["hoist-loads", "sink-conversion", "invariant-division", "reciprocal"]
SWIZZLE0, PREFETCH = "propagate-swizzle0", "prefetch-loads"
LONGEST = 90_000
"""Characters, locations included."""


def generated(random):
    """Half are chosen for one of the examples, which would else seldom find anything to do."""
    suited = random.sample(RARE, random.randrange(2))
    stage = "ttgir" if suited == ["sink-conversion"] else random.choice(STAGES)
    while True:
        text = Generator(random, stage).text()
        if all(fires(step, api.parse(text)) for step in suited):
            suited += ["minimize-sync"] * (stage == "synced")
            return Subject(stage, text, random.choice(OVERLAPS), suited)


def _mutant(origin, module, random, suited, is_wanted=lambda _: True):
    module, names = mutate(module, random, random.randint(1, 5), is_wanted)
    arguments = [each for each in kernel_of(module).args if each.name_hint not in (None, PROBE)]
    pointers = [each for each in arguments if isinstance(each.type, tt.PointerType)]
    pairs = [(a, b) for a in pointers for b in pointers if a.index < b.index and a.type == b.type]
    overlap = []
    if pairs and random.random() < 0.25:
        overlap.append("=".join(each.name_hint for each in random.choice(pairs)))
    return Subject(" ".join([origin, *names]), api.to_text(module), overlap, suited)


def _mutant_for(name, random, choose):
    """Of a kernel that the pass changes, and so that it still does."""
    while True:
        (origin, text), step = choose(), with_options(name, random)
        if text is not None and fires(step, module := api.parse(text)):
            return _mutant(origin, module, random, [step], functools.partial(fires, step))


@functools.cache
def _dumps(pattern):
    return [path for path in dumps(pattern) if path.stat().st_size < LONGEST]


def dumped(random):
    patterns = ["triton-3.9/*.tt*ir.mlir", "triton-3.9/*.synced.mlir", "triton-3.9/*.ttgir.mlir"]
    patterns += ["triton-3.[678]/*.ttgir.mlir", "hazards/*.safe.mlir"]
    pattern = random.choice(patterns)
    if random.random() < 0.3 and (OUTSIDE / "libraries").is_dir():
        pattern = "libraries/*/*.mlir"
    path = random.choice(_dumps(pattern))
    text = path.read_text()
    suited = ["minimize-sync"] if "ttg.shared =" in text else []
    if "memdesc" in text:
        suited.append(
            with_options(random.choice(("insert-barriers", "insert-proxy-fences")), random)
        )
    return _mutant(f"{path.parent.name}/{path.name}", api.parse(text), random, suited)


@functools.cache
def _lit_kernels(name):
    """Those that take a pointer, and so may show what they compute."""
    found = []
    for path in sorted((ROOT / "lit_tests" / "passes" / name).glob("*.mlir")):
        for source in (chunk.source for chunk in chunks.split(read_source(path))):
            if source.text.count("tt.func public") == 1 and "!tt.ptr" in source.text:
                found.append((f"{path.name}:{source.first_line}", source.text))
    return found


@functools.cache
def _ttgir(kernel, *options):
    return kernel.ttgir(*options)


def rings(random):
    return _mutant_for(SWIZZLE0, random, lambda: ("rings", Rings(random).text()))


def swizzle0(random):
    from tiled_matmuls import VARIANTS

    def choose():
        if random.random() < 0.25:
            return random.choice(_lit_kernels(SWIZZLE0))
        name, variant = random.choice([(n, v) for n, v in VARIANTS.items() if v.ctas == 1])
        # The interpreter's time grows with the tile.
        if variant.tile[1] > 64 and "specialized" not in name and variant.step != "scaled":
            variant = dataclasses.replace(variant, tile=(16 * variant.warps, 64, variant.tile[2]))
        arch = random.choice(variant.archs)
        return f"{name}.sm{arch}", _ttgir(variant, arch)

    return _mutant_for(SWIZZLE0, random, choose)


def tmem(random):
    from capped_kernels import KERNELS
    from tmem_tiles import EPILOGUES, every_tile

    def choose():
        if random.random() < 0.15:
            kernel = random.choice([each for each in KERNELS if each.m * each.n <= 128 * 256])
            return str(kernel), _ttgir(kernel)
        tile, epilogue = random.choice(every_tile((64, 128))), random.choice(EPILOGUES)
        return f"{tuple(tile)} {epilogue}", tile.ttgir(random.choice((None, 64, 96)), epilogue)

    return _mutant_for("narrow-tmem-messages", random, choose)


def loads(random):
    from looping_kernels import KERNELS, stages_of

    def choose():
        if random.random() < 0.5:
            return (stage := random.choice(STAGES[:2])), Generator(random, stage).text()
        name, stage = random.choice(list(KERNELS)), random.choice(STAGES[:2])
        return f"{name}.{stage}", stages_of(name)[stage]

    name = random.choice([PREFETCH] * 4 + ["spread-loads", "merge-reductions"])
    subject = _mutant_for(name, random, choose)
    if name != PREFETCH:  # as `-O` and `tune` go on
        subject.suited[:0] = ["merge-conversions", with_options(PREFETCH, random)]
    if subject.overlap:
        subject.overlap[0] += random.choice(("", "+128", f"+{TILE}", f"+{2 * TILE}"))
    return subject


FAMILIES = {each.__name__: each for each in (generated, rings, dumped, swizzle0, tmem, loads)}
SHARES = {"generated": 3, "rings": 2, "dumped": 2, "swizzle0": 1, "tmem": 1, "loads": 2}
"""Of the time."""
