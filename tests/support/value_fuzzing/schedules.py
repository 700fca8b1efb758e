"""Pipelines loops by random schedules that keep all accesses to memory in a right order."""

from contextlib import suppress

from warploom import rewriting as rw
from warploom.ir import effects as fx


def _sources(op, loop):
    """The ops of the body that `op` uses, each with how many trips before."""
    yielded = {each.argument: each.yielded for each in loop.carried()}
    for value in (value for inner in op.walk() for value in inner.operands):
        distance = 0
        while value in yielded and distance <= len(yielded):
            value, distance = yielded[value], distance + 1
        if value.owner is not op and value.owner.parent is loop.body.block:
            yield value.owner, distance


def _only_reads(op):
    return fx.within(op).only((*fx.INERT, fx.Read))


def random_stages(loop, random):
    ops, last = list(loop.body.ops)[:-1], random.randint(1, 3)
    impure = [op for op in ops if not rw.is_pure(op)]
    # Unless all of them only read, they stay together, in any one stage.
    tied = [] if all(map(_only_reads, impure)) else impure
    # Left to chance, they would mostly end up in the last stage, where they need no guard.
    early = list(impure) if random.random() < 0.6 else []
    for op in early:
        early += dict.fromkeys(each for each, _ in _sources(op, loop) if each not in early)
    free = [op for op in ops if op not in early] or ops
    stages = dict.fromkeys(ops, 0)
    stages |= {op: random.randint(1, last) for op in random.sample(free, min(len(free), 3))}
    # A stage is at least that of another op, less so many.
    limits = [
        (op, source, max(distance - (ops.index(source) > ops.index(op)), 0))
        for op in ops
        for source, distance in _sources(op, loop)
    ]
    limits += [(op, other, 0) for op, other in zip(tied, tied[1:] + tied[:1], strict=True)]
    while late := [each for each in limits if stages[each[0]] < stages[each[1]] - each[2]]:
        for op, source, slack in late:
            stages[op] = max(stages[op], stages[source] - slack)
    return stages


def pipeline_loops(module, random):
    """Tries another order of the stages first, which the pipeliner may have to refuse."""
    for loop in rw.loops_in(module, innermost=random.random() < 0.3):
        stages, sign = random_stages(loop, random), random.choice((-1, 0, 1))
        reordered = dict(sorted(stages.items(), key=lambda item: sign * item[1]))
        for schedule in (reordered, stages) if len(set(stages.values())) > 1 else ():
            with suppress(rw.Refusal):
                rw.software_pipeline(loop, schedule)
                break
