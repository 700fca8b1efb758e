"""Linear layouts: maps from hardware coordinates to tensor coordinates, linear over GF(2).

A 4x4 tile in shared memory, with each row's columns XORed by the row number:

    offset   0      1      2      3      4      5      6      7      8 ...
    element  (0,0)  (0,1)  (0,2)  (0,3)  (1,1)  (1,0)  (1,3)  (1,2)  (2,2)

Offsets 1, 2, 4 and 8 fix all the others: offset 6 is 4 XOR 2, so it holds (1,1) XOR (0,2) = (1,3).
Those four images are the layout's *bases*:

    LinearLayout({"offset": [(0, 1), (0, 2), (1, 1), (2, 2)]}, (4, 4))

The map runs from hardware to tensor because several places may hold one element, while no place
holds two. As a bit matrix it can be composed and inverted, which answers questions such as "at
which offset is this thread's element?" for every pair of encodings alike.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import cast

from .gf2 import Span, combine, is_power_of_two, log2, powers_below

Basis = tuple[int, ...]
Bases = tuple[Basis, ...]


class NoLayout:
    """The answer where a layout does not exist. It is false, and `reason` says why."""

    __slots__ = ("reason",)

    def __init__(self, reason: str):
        self.reason = reason

    def __bool__(self) -> bool:
        return False

    def __repr__(self) -> str:
        return f"NoLayout({self.reason!r})"


def tensor_dims(shape: Iterable[int]) -> dict[str, int]:
    """The output dimensions of a tensor: `dim0`, `dim1`, ... with their sizes."""
    return {f"dim{axis}": size for axis, size in enumerate(shape)}


def _pack(coordinates: Iterable[int], sizes: Iterable[int]) -> int:
    """One index for a point, with the first coordinate in the lowest bits."""
    index, stride = 0, 1
    for coordinate, size in zip(coordinates, sizes, strict=True):
        index += coordinate * stride
        stride *= size
    return index


def _unpack(index: int, sizes: Iterable[int]) -> Basis:
    coordinates: list[int] = []
    for size in sizes:
        index, coordinate = divmod(index, size)
        coordinates.append(coordinate)
    return tuple(coordinates)


class LinearLayout:
    """An immutable linear map between named dimensions whose sizes are powers of two.

    `bases[name][i]` is the image of the value 2**i of input `name`, with one coordinate for each
    output. `out_dims` gives the outputs' names and sizes, or is a shape, for `dim0`, `dim1`, ...
    Where dimensions are flattened, the first is the fastest; only `reshape` is row-major.
    Arguments that do not fit together raise ValueError.
    """

    __slots__ = ("bases", "out_dims")

    def __init__(
        self,
        bases: Mapping[str, Iterable[Iterable[int]]],
        out_dims: Mapping[str, int] | Iterable[int],
    ):
        is_named = isinstance(out_dims, Mapping)
        outs = dict(cast(Mapping[str, int], out_dims)) if is_named else tensor_dims(out_dims)
        self.bases: Mapping[str, Bases] = MappingProxyType(
            {name: tuple(map(tuple, images)) for name, images in bases.items()}
        )
        self.out_dims: Mapping[str, int] = MappingProxyType(outs)
        shape = self.shape
        if not all(map(is_power_of_two, shape)):
            raise ValueError(f"the sizes {list(shape)} must be powers of two")
        for name, images in self.bases.items():
            for image in images:
                if len(image) != len(shape) or not all(
                    0 <= value < size for value, size in zip(image, shape, strict=True)
                ):
                    raise ValueError(f"the {name} basis {list(image)} is outside {list(shape)}")

    @staticmethod
    def empty() -> LinearLayout:
        """The layout with no dimensions: the unit of the product."""
        return LinearLayout({}, {})

    @staticmethod
    def identity(size: int, in_dim: str, out_dim: str, stride: int = 1) -> LinearLayout:
        """x -> x * stride, for x below `size`."""
        images = [(power * stride,) for power in powers_below(size)]
        return LinearLayout({in_dim: images}, {out_dim: size * stride})

    @staticmethod
    def zeros(size: int, in_dim: str, out_dim: str) -> LinearLayout:
        """x -> 0, for x below `size`: a broadcast."""
        return LinearLayout({in_dim: [(0,)] * log2(size)}, {out_dim: 1})

    @property
    def in_dims(self) -> dict[str, int]:
        return {name: 1 << len(images) for name, images in self.bases.items()}

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.out_dims.values())

    def in_size(self, name: str) -> int:
        """The size of an input dimension; 1 if the layout lacks it."""
        return 1 << len(self.bases.get(name, ()))

    def apply(self, **inputs: int) -> Basis:
        """The output coordinates of a point. Inputs that are left out are 0."""
        sizes = self.in_dims
        for name, value in inputs.items():
            if not 0 <= value < sizes.get(name, 0):
                raise ValueError(f"{name}={value} is outside the inputs {sizes}")
        point = _pack((inputs.get(name, 0) for name in sizes), sizes.values())
        return _unpack(combine(self._columns(), point), self.shape)

    def is_injective(self) -> bool:
        return not Span(self._columns()).dependent

    def is_surjective(self) -> bool:
        return 1 << Span(self._columns()).dimension == math.prod(self.shape)

    def is_invertible(self) -> bool:
        return self.is_injective() and self.is_surjective()

    def is_permutation(self) -> bool:
        """Whether, broadcasts aside, each output bit is a copy of an input bit of its own."""
        return sorted(filter(None, self._columns())) == powers_below(math.prod(self.shape))

    def free_masks(self) -> dict[str, int]:
        """For each input, the bits that reach no element that earlier bits miss."""
        sizes = self.in_dims
        masks = _unpack(Span(self._columns()).dependent, sizes.values())
        return dict(zip(sizes, masks, strict=True))

    def __mul__(self, outer: LinearLayout) -> LinearLayout:
        """Copies of this tile, arranged by `outer`. In shared dimensions the tile is the faster."""
        outs = dict(self.out_dims)
        for name, size in outer.out_dims.items():
            outs[name] = outs.get(name, 1) * size
        padding = (0,) * (len(outs) - len(self.out_dims))
        bases = {name: [image + padding for image in own] for name, own in self.bases.items()}
        for name, images in outer.bases.items():
            extended = bases.setdefault(name, [])
            for image in images:
                steps = dict(zip(outer.out_dims, image, strict=True))
                extended.append(tuple(steps.get(o, 0) * self.out_dims.get(o, 1) for o in outs))
        return LinearLayout(bases, outs)

    def divide_left(self, tile: LinearLayout) -> LinearLayout | NoLayout:
        """The layout `rest`, with all of this one's dimensions, for which `tile * rest` is it."""
        refusal = NoLayout("the layout is not made of copies of the tile")
        if any(size > self.out_dims.get(name, 0) for name, size in tile.out_dims.items()):
            return refusal
        scales = [tile.out_dims.get(name, 1) for name in self.out_dims]

        def shrunk(values: Iterable[int]) -> list[int]:
            return [value // scale for value, scale in zip(values, scales, strict=True)]

        rest = LinearLayout(
            {n: map(shrunk, own[len(tile.bases.get(n, ())) :]) for n, own in self.bases.items()},
            dict(zip(self.out_dims, shrunk(self.shape), strict=True)),
        )
        return rest if (tile * rest).is_equivalent(self) else refusal

    def compose(self, outer: LinearLayout) -> LinearLayout:
        """x -> outer(self(x)). The outputs of this layout are the inputs of `outer`."""
        if self.out_dims.keys() != outer.bases.keys() or any(
            size > outer.in_size(name) for name, size in self.out_dims.items()
        ):
            raise ValueError(f"outputs {dict(self.out_dims)} do not fit inputs {outer.in_dims}")
        columns, sizes = outer._columns(), outer.in_dims.values()
        return self.transpose_outs(outer.bases)._mapped(
            lambda image: _unpack(combine(columns, _pack(image, sizes)), outer.shape),
            outer.out_dims,
        )

    def invert(self) -> LinearLayout | NoLayout:
        if not self.is_injective():
            return NoLayout("the layout holds some element in two places")
        return self.pseudoinvert()

    def pseudoinvert(self) -> LinearLayout | NoLayout:
        """The map from each element to the lowest place that holds it."""
        everything = LinearLayout.empty()
        for name, size in self.out_dims.items():
            everything *= LinearLayout.identity(size, name, name)
        return everything.invert_and_compose(self)

    def invert_and_compose(self, other: LinearLayout) -> LinearLayout | NoLayout:
        """The map from each place of this layout to a place of `other` with the same element.

        An input that has the same bases in both maps to itself, so that a warp or a CTA that
        holds a copy is sent to its own copy. Otherwise the lowest place is chosen.
        """
        if self.out_dims.keys() != other.out_dims.keys():
            raise ValueError(f"outputs {list(self.out_dims)} and {list(other.out_dims)} differ")
        source = self.transpose_outs(other.out_dims)
        if any(mine > theirs for mine, theirs in zip(source.shape, other.shape, strict=True)):
            return NoLayout(f"shape {list(source.shape)} is larger than {list(other.shape)}")
        span, sizes = Span(other._columns()), other.in_dims
        bases: dict[str, list[Basis]] = {}
        for name, images in source.bases.items():
            if images == other.bases.get(name):
                steps = powers_below(sizes[name])
                bases[name] = [tuple(step * (dim == name) for dim in sizes) for step in steps]
                continue
            bases[name] = []
            for image in images:
                place = span.solve(_pack(image, other.shape))
                if place is None:
                    return NoLayout(f"no place holds element {list(image)}")
                bases[name].append(_unpack(place, sizes.values()))
        return LinearLayout(bases, sizes)

    def reshape(self, shape: Sequence[int]) -> LinearLayout:
        """The layout of the tensor after a row-major reshape."""
        outs = tensor_dims(shape)
        minor_first = self.transpose_outs(list(self.out_dims)[::-1])
        return minor_first.reshape_outs(dict(reversed(outs.items()))).transpose_outs(outs)

    def transpose(self, order: Sequence[int]) -> LinearLayout:
        """The layout of the tensor whose axis i is this one's axis `order[i]`."""
        if sorted(order) != list(range(len(self.out_dims))):
            raise ValueError(f"{list(order)} is not a permutation of the axes")
        shape = self.shape
        return self._mapped(
            lambda image: [image[axis] for axis in order],
            tensor_dims(shape[axis] for axis in order),
        )

    def transpose_ins(self, names: Iterable[str]) -> LinearLayout:
        bases = {name: self.bases[name] for name in _reordering(names, self.bases)}
        return LinearLayout(bases, self.out_dims)

    def transpose_outs(self, names: Iterable[str]) -> LinearLayout:
        return self._select_outs(_reordering(names, self.out_dims))

    def reshape_ins(self, in_dims: Mapping[str, int]) -> LinearLayout:
        _check_same_size(self.in_dims, in_dims)
        images = (image for own in self.bases.values() for image in own)
        bases = {name: [next(images) for _ in range(log2(size))] for name, size in in_dims.items()}
        return LinearLayout(bases, self.out_dims)

    def reshape_outs(self, out_dims: Mapping[str, int]) -> LinearLayout:
        _check_same_size(self.out_dims, out_dims)
        shape = self.shape
        return self._mapped(lambda image: _unpack(_pack(image, shape), out_dims.values()), out_dims)

    def sublayout(
        self, in_dims: Iterable[str], out_dims: Iterable[str] | None = None
    ) -> LinearLayout:
        """The layout with other inputs held at 0 and other outputs dropped. Order is kept."""
        ins, outs = set(in_dims), set(self.out_dims if out_dims is None else out_dims)
        kept = LinearLayout({n: own for n, own in self.bases.items() if n in ins}, self.out_dims)
        return kept._select_outs([name for name in self.out_dims if name in outs])

    def with_bases(self, **bases: Iterable[Iterable[int]]) -> LinearLayout:
        """The layout with these inputs replaced or added."""
        return LinearLayout({**self.bases, **bases}, self.out_dims)

    def without_broadcast(self, in_dim: str) -> LinearLayout:
        """The layout without the zero bases of one input."""
        return self.with_bases(**{in_dim: filter(any, self.bases[in_dim])})

    def is_equivalent(self, other: LinearLayout) -> bool:
        """Whether both are the same map, whatever the order of dimensions and those of size 1."""
        return self._essence() == other._essence()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, LinearLayout) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def __repr__(self) -> str:
        bases = {name: list(images) for name, images in self.bases.items()}
        return f"LinearLayout({bases}, {dict(self.out_dims)})"

    def __reduce__(self) -> tuple[type[LinearLayout], tuple[object, ...]]:
        return LinearLayout, (dict(self.bases), dict(self.out_dims))

    def _key(self) -> object:
        return tuple(self.bases.items()), tuple(self.out_dims.items())

    def _essence(self) -> object:
        core = self._select_outs(sorted(name for name, size in self.out_dims.items() if size > 1))
        return {name: own for name, own in core.bases.items() if own}, dict(core.out_dims)

    def _columns(self) -> list[int]:
        shape = self.shape
        return [_pack(image, shape) for images in self.bases.values() for image in images]

    def _mapped(
        self, move: Callable[[Basis], Iterable[int]], out_dims: Mapping[str, int]
    ) -> LinearLayout:
        return LinearLayout({name: map(move, own) for name, own in self.bases.items()}, out_dims)

    def _select_outs(self, names: Sequence[str]) -> LinearLayout:
        current = list(self.out_dims)
        if current == names:
            return self
        positions = [current.index(name) for name in names]
        outs = {name: self.out_dims[name] for name in names}
        return self._mapped(lambda image: [image[position] for position in positions], outs)


def _reordering(names: Iterable[str], current: Iterable[str]) -> list[str]:
    order = list(names)
    if sorted(order) != sorted(current):
        raise ValueError(f"{order} is not a reordering of {list(current)}")
    return order


def _check_same_size(old: Mapping[str, int], new: Mapping[str, int]) -> None:
    if math.prod(old.values()) != math.prod(new.values()):
        raise ValueError(f"cannot reshape {dict(old)} to {dict(new)}")
