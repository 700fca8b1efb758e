"""Layout conversions that go through shared memory."""

from collections.abc import Iterator
from functools import partial

from xdsl.ir import Operation, SSAValue

from ....dialects import encodings, tt, ttg
from ....dialects.tt.scratch import has_scratch
from ....ir import effects as fx
from ....ir.interfaces import Mma
from ....ir.structure import contains, enclosing_function, is_elementwise, op_of, users
from ....ir.types import bit_width, encoding_of, shape_of
from ....layouts import NoLayout
from ....layouts.transactions import WAVEFRONT
from ...memory.value_layouts import layout_of
from ..global_accesses import main_axis, run_along
from ..profile import Profile
from ..trips import EXCHANGE, bytes_of
from .barriers import stops_all
from .finding import Explanation, Finding, Kind, named, tile_text


def shared_conversions(profile: Profile) -> Iterator[Finding]:
    for op in profile.ops:
        if isinstance(op, ttg.ConvertLayoutOp) and _is_through_shared(profile, op):
            each = 2 * bytes_of(op.src) / WAVEFRONT + profile.stall(EXCHANGE)
            explain = partial(_conversion, profile, op)
            yield Finding(Kind.LAYOUT_CONVERSION, op, profile.runs(op) * each, explain)


def _is_through_shared(profile: Profile, op: Operation) -> bool:
    if not isinstance(op, ttg.ConvertLayoutOp):
        return False
    if profile.compiled is not None:
        return op in profile.compiled.scratch
    return has_scratch(op) or any(map(stops_all, fx.of(op).sure(fx.Barrier)))


def _conversion(profile: Profile, op: ttg.ConvertLayoutOp) -> Explanation:
    source, result = _role(op.src), _role(op.result)
    if source == result:
        result = "another spread over the warps"
    message = (
        f"{named(op.src, 'a tensor')} ({tile_text(op.src)}) changes its layout through shared "
        f"memory, from {source} to {result}"
    )
    cure, around = _cure(profile, op), profile.loops_around(op)
    in_loop = profile.bodies[around[-1]].ops if around else []
    if sum(_is_through_shared(profile, each) for each in in_loop) > 1:
        cure += "; merge-conversions lets those of a loop share their barriers"
    return Explanation(message, cure)


def _cure(profile: Profile, op: ttg.ConvertLayoutOp) -> str:
    consumers, sides = _consumers(op.result), (op.src, op.result)
    stores = [each for each in consumers if isinstance(each, tt.StoreOp | tt.AtomicRMWOp)]
    if any(isinstance(each, tt.ScanOp) for each in (op.src.owner, *consumers)):
        return "a scan wants a layout of its own: beside a dot, multiply by a triangle of ones"
    if _is_of_a_dot(op.src) and stores:
        if bit_width(stores[0].operands[1].type) < bit_width(op.src.type):
            return "cast to the output's type right after the dot"
        if profile.arch >= 90:
            return "store through a tensor descriptor, which needs no way back into registers"
        return "this is the price of a wide store: give a program more trips for each"
    if _is_of_a_dot(op.src):
        return "use a dot's result as it lies, as a left operand, and do not transpose it"
    if _is_of_a_dot(op.result):
        return "load a dot's operand as it is used; load a bias or a mask as one row or column"
    if any(map(_is_reduced, sides)):
        return "keep vectors in the tile's shape ([:, None], keep_dims=True), or use fewer warps"
    layouts = (layout_of(each) for each in sides)
    if len({main_axis(each) for each in layouts if not isinstance(each, NoLayout)}) > 1:
        return "keep the tensors that meet here in one memory order"
    return "give the accesses that meet here one width: the same element size and the same hints"


def _consumers(value: SSAValue) -> list[Operation]:
    """Past elementwise ops."""
    seen = set(found := users(value))
    for op in found:
        if is_elementwise(op):
            found += (new := [each for each in users(op.results[0]) if each not in seen])
            seen.update(new)
    return found


def _is_of_a_dot(value: SSAValue) -> bool:
    """Tensor memory's layouts, and those of transposed operands, are spelled as linear ones."""
    encoding, op = encoding_of(value.type), op_of(value)
    if isinstance(encoding, encodings.LinearEncodingAttr) and len(shape_of(value.type)) > 1:
        return op is not None and contains(enclosing_function(op), Mma)
    return isinstance(encoding, encodings.NvidiaMmaEncodingAttr | encodings.DotOperandEncodingAttr)


def _is_reduced(value: SSAValue) -> bool:
    return isinstance(encoding_of(value.type), encodings.SliceEncodingAttr)


def _role(value: SSAValue) -> str:
    if _is_of_a_dot(value):
        return "a dot's layout"
    if _is_reduced(value):
        return "a row or column of a larger tile"
    if isinstance(layout := layout_of(value), NoLayout):
        return "one layout"
    axis = main_axis(layout)
    along = f" along axis {axis}" if len(layout.shape) > 1 else ""
    return f"runs of {run_along(layout, axis)}{along}"
