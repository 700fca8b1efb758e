"""Whether two compilations of a kernel give the same bits.

`compare` cannot tell, since it is LLVM that picks which products to fuse into sums. So this runs
their PTX, on one made-up launch with loops long enough for the second's queues.
"""

import numpy as np
from xdsl.ir import SSAValue

from ...dialects import tt
from .. import elements as el
from ..arguments import divisor_of, element_dtype, number_value
from ..elements import Array, DType
from ..faults import NoMeaning
from ..inputs import Extent, Inputs, Tensor
from ..launch import Kernel
from ..ptx.cta import Cta
from ..roles import Role

_BUDGET, _LEAST_REACHED = 150_000, 0.3
_SPACE_BITS, _PERIOD = 40, (1 << 16) + 64
"""Each tensor has 2^40 bytes, which repeat with a period that is no tile's size."""


def fuses(*ptx: str) -> bool:
    """If none does, they round alike, and need not be run."""
    return any("\tfma." in each for each in ptx)


def trips_for(copies: int) -> int:
    """Enough for a loop whose body is there so many times to go round twice, and leave a rest."""
    return 2 * copies + 3


class Roundings:
    """Raises `NoMeaning` if the kernel cannot be run."""

    def __init__(self, kernel: Kernel, ptx: str, threads: int, trips: int) -> None:
        values, inputs = kernel.slices.arguments, Inputs(kernel, trips=trips)
        self._threads, self._arguments = threads, list[Array]()
        self._spaces = np.zeros((len(values) + 2, _PERIOD), np.uint8)
        for value, given in zip(values, inputs.case(0, [Extent.LONG]).arguments, strict=True):
            if isinstance(given, Tensor):
                self._arguments.append(self._tensor(value, given))
                continue
            if type(given) is int and inputs.roles.of_number(value) is not Role.STRIDE:
                given = max(given, trips + -trips % divisor_of(kernel.op, value.index))
            self._arguments.append(number_value(kernel.op, value, "", given))
        sums = (cta := self._cta(ptx)).run(_BUDGET)
        self._expected = sums[np.isfinite(sums)]
        if cta.share_reached("fma") < _LEAST_REACHED:
            raise NoMeaning("made-up inputs reach too little of it")

    def _tensor(self, value: SSAValue, tensor: Tensor) -> Array:
        if not isinstance(value.type, tt.PointerType):
            raise NoMeaning("it takes a descriptor")
        number, dtype = len(self._arguments) + 1, element_dtype(value)
        count = _PERIOD // dtype.itemsize
        self._spaces[number] = _elements(dtype, count, tensor, number).view(np.uint8)
        return np.array([number << _SPACE_BITS], np.int64)

    def _content(self, addresses: Array) -> Array:
        number = (addresses + (1 << _SPACE_BITS - 1) >> _SPACE_BITS) % len(self._spaces)
        return self._spaces[number, (addresses - (number << _SPACE_BITS)) % _PERIOD]

    def _cta(self, ptx: str) -> Cta:
        return Cta(ptx, self._threads, self._arguments, self._content)

    def are_kept_by(self, ptx: str) -> bool:
        """Whether it computes each of the first one's sums, to the bit."""
        return bool(np.isin(self._expected, self._cta(ptx).run(2 * _BUDGET)).all())


def _elements(dtype: DType, count: int, tensor: Tensor, seed: int) -> Array:
    random = np.random.default_rng(seed)
    if el.is_float(dtype):  # Positive, for roots and logarithms.
        return random.uniform(0.05, 1, count).astype(dtype)
    is_length = tensor.role is Role.LENGTH
    found = np.arange(count) * tensor.unit if is_length else random.integers(0, 8, count)
    return found.astype(dtype)
