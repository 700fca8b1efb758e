"""What all layout encodings have in common."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from typing import Any, ClassVar, Self

from xdsl.ir import Attribute, Data, ParametrizedAttribute
from xdsl.parser import AttrParser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from ...ir import assembly
from ...layouts.gf2 import is_power_of_two
from ...layouts.linear import Bases, LinearLayout, NoLayout
from ...layouts.tiling import extent, shape_per_cta
from .parameters import REQUIRED, Parameter, parse_entries, spell


class OpenEncoding(ParametrizedAttribute):
    """Stands for a layout that is not chosen yet. What rearranges such a tensor keeps it open."""


class Encoding(Data[tuple[Any, ...]]):
    """An attribute that says where the elements of a tensor or a buffer are.

    Its fields are plain Python values. Construct it with keywords, and vary it with `replace`.
    """

    PARAMETERS: ClassVar[dict[str, Parameter[Any]]] = {}

    def __init_subclass__(cls) -> None:
        own: dict[str, Parameter[Any]] = {
            name: value for name, value in vars(cls).items() if isinstance(value, Parameter)
        }
        for position, parameter in enumerate(own.values(), len(cls.PARAMETERS)):
            parameter.position = position
        cls.PARAMETERS = cls.PARAMETERS | own  # pyright: ignore[reportConstantRedefinition]

    def __init__(self, data: tuple[Any, ...] | None = None, /, **fields: Any):
        super().__init__(self._pack(fields) if data is None else data)

    @classmethod
    def _pack(cls, fields: dict[str, Any]) -> tuple[Any, ...]:
        if unknown := fields.keys() - cls.PARAMETERS.keys():
            raise TypeError(f"#{cls.name} has no field '{min(unknown)}'")
        values: list[Any] = []
        for name, parameter in cls.PARAMETERS.items():
            value = fields.get(name, parameter.default)
            if value is REQUIRED:
                raise VerifyException(f"#{cls.name} needs the key '{parameter.key}'")
            values.append(parameter.convert(value))
        return tuple(values)

    def replace(self, **fields: Any) -> Self:
        return type(self)(**dict(zip(self.PARAMETERS, self.data, strict=True)) | fields)

    @cached_property
    def _hash(self) -> int:
        return hash(self.data)

    def __hash__(self) -> int:
        return self._hash

    @property
    def rank(self) -> int:
        raise NotImplementedError

    @property
    def cga(self) -> Bases:
        """For each bit of a CTA's number, the step that it takes over the parts of the tensor."""
        raise NotImplementedError

    @property
    def num_ctas(self) -> int:
        return 1 << len(self.cga)

    def shape_per_cta(self, shape: Sequence[int]) -> tuple[int, ...]:
        """One CTA's part of `shape`. Leading axes that the encoding lacks are kept whole."""
        extra = max(0, len(shape) - self.rank)
        cga = tuple(image[self.rank - len(shape) + extra :] for image in self.cga)
        return (*shape[:extra], *shape_per_cta(shape[extra:], cga))

    def linear_form(self, shape: tuple[int, ...]) -> LinearLayout | NoLayout:
        """For `to_linear_layout`, which has checked the rank and that sizes are powers of two."""
        raise NotImplementedError

    def require(self, condition: object, message: str) -> None:
        if not condition:
            raise VerifyException(f"#{self.name}: {message}")

    def require_rank(self, what: str, images: Iterable[Sequence[int]]) -> None:
        for image in images:
            if len(image) != self.rank:
                self.require(False, f"{what} {list(image)} must have rank {self.rank}")

    def require_order(self, order: Sequence[int]) -> None:
        if sorted(order) != list(range(len(order))):
            self.require(False, f"order {list(order)} must be a permutation of its axes")

    def require_cga(self, cga: Bases) -> None:
        if cga:
            self.require_rank("the CGALayout entry", cga)
            self.require(
                LinearLayout({"block": cga}, extent(cga, self.rank)).is_permutation(),
                "without its zero bases, CGALayout must be a permutation matrix",
            )

    @classmethod
    def parse_fields(cls, parser: AttrParser) -> dict[str, Any]:
        with parser.in_angle_brackets():
            return parse_entries(parser, cls.PARAMETERS, parser.Delimiter.BRACES)

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> tuple[Any, ...]:
        start = parser.pos
        try:
            return cls(**cls.parse_fields(parser)).data
        except VerifyException as error:
            parser.raise_error(str(error), start)

    def entries(self) -> dict[str, Any]:
        """The keys and values to print."""
        return {
            parameter.key: value
            for parameter, value in zip(self.PARAMETERS.values(), self.data, strict=True)
            if parameter.default is REQUIRED or value != parameter.default
        }

    def print_entries(self, printer: Printer) -> None:
        separator = ""
        for key, value in self.entries().items():
            printer.print_string(f"{separator}{key} = ")
            if isinstance(value, Attribute):
                printer.print_attribute(value)
            else:
                printer.print_string(spell(value))
            separator = ", "

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string("<{")
        self.print_entries(printer)
        printer.print_string("}>")


class DistributedEncoding(Encoding):
    """The encoding of a tensor in registers."""

    @cached_property
    def _smallest(self) -> LinearLayout | NoLayout:
        return to_linear_layout((1,) * self.rank, self)

    @property
    def num_lanes(self) -> int | None:
        """The threads in a warp; None if that rests on an encoding that is not known here."""
        return None if isinstance(self._smallest, NoLayout) else self._smallest.in_size("lane")

    @property
    def num_warps(self) -> int | None:
        return None if isinstance(self._smallest, NoLayout) else self._smallest.in_size("warp")


class SharedEncoding(Encoding, assembly.Aliased):
    """The encoding of a buffer in shared memory."""

    ALIAS = "shared"

    @property
    def alignment(self) -> int:
        """The alignment of the buffer's address, in bytes."""
        return 16


def to_linear_layout(shape: Iterable[int], encoding: Attribute) -> LinearLayout | NoLayout:
    """The linear layout of a tensor or a buffer, or the reason why it has none.

    For a view of a buffer, `shape` is the last `encoding.rank` sizes of the allocation.
    """
    if not isinstance(encoding, Encoding):
        return NoLayout(f"{encoding} is not a known layout encoding")
    return _convert(tuple(shape), encoding)


@lru_cache(maxsize=4096)
def _convert(shape: tuple[int, ...], encoding: Encoding) -> LinearLayout | NoLayout:
    if len(shape) != encoding.rank:
        return NoLayout(f"the encoding has rank {encoding.rank}, but the shape has {len(shape)}")
    if not all(map(is_power_of_two, shape)):
        return NoLayout(f"the sizes {list(shape)} must be powers of two")
    return encoding.linear_form(shape)
