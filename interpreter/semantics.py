"""Where ops are given their meaning: a function for each, registered by class.

The function is called once for an op, reads its attributes, and returns what runs each time:

    @computes(tt.ExpandDimsOp, Flow.MOVES)
    def _(op: tt.ExpandDimsOp):
        return lambda src: np.expand_dims(src, op.axis.value.data + 1)

What an op declares about barriers, queues and mbarriers is carried out for it. An op that does
nothing else needs no function.
"""

from collections.abc import Callable
from enum import Enum, auto
from typing import Any, NamedTuple, TypeVar, cast

from xdsl.ir import Operation

OpT = TypeVar("OpT", bound=Operation)
Run = Callable[..., Any]
Factory = Callable[[OpT], Run]


class Flow(Enum):
    """How the taints of an op's operands reach its results."""

    ELEMENTWISE = auto()
    ROUNDS = auto()
    """Elementwise, with a result that is not always exact."""
    ADDS = auto()
    """Rounds, and is a sum whose last operand is a term."""
    ADDRESS = auto()
    """Elementwise, and an overflow in an operand is still one in the result."""
    MOVES = auto()
    """The op only rearranges elements."""
    TILES = auto()
    """Any element may reach any other. The function runs for each program, on arrays of the
    operands' own shapes, a buffer as its content. It returns the results, and then the new content
    of each buffer that the op declares to write.
    """
    OWN = auto()
    """The function takes the `Agent` first, and tiles that may be `Tainted`.

    It gets an argument for each operand field: `None` for an absent one, a list for a variadic one.
    It returns the results that are not tokens.
    """


class Meaning(NamedTuple):
    factory: Callable[..., Callable[..., Any]]
    flow: Flow
    absorbing: int | None = None
    """An operand with this value settles the result, whatever taint the other has."""


_MEANINGS: dict[type[Operation], Meaning] = {}


def computes(
    classes: type[OpT] | tuple[type[OpT], ...], flow: Flow = Flow.ELEMENTWISE
) -> Callable[[Factory[OpT]], Factory[OpT]]:
    """For an op whose results are a function of its operands."""

    def register(factory: Factory[OpT]) -> Factory[OpT]:
        for each in classes if isinstance(classes, tuple) else (classes,):
            _MEANINGS[each] = Meaning(factory, flow)
        return factory

    return register


def absorbs(cls: type[Operation], element: int) -> None:
    """`0 * x` is 0 for any `x`: so a mask can guard what another left undefined."""
    _MEANINGS[cls] = _MEANINGS[cls]._replace(absorbing=element)


def executes(
    classes: type[OpT] | tuple[type[OpT], ...],
) -> Callable[[Factory[OpT]], Factory[OpT]]:
    """For an op that needs the state of its program, or follows taints in its own way."""
    return computes(classes, Flow.OWN)


def executes_region(cls: type[OpT]) -> Callable[[Callable[[OpT, Any], Run]], None]:
    """As `executes`. The function also gets a `Combiner`, which runs the op's region."""
    return lambda factory: _MEANINGS.update({cls: Meaning(cast(Any, factory), Flow.OWN)})


def meaning_of(op: Operation) -> Meaning | None:
    return next((_MEANINGS[each] for each in type(op).__mro__ if each in _MEANINGS), None)
