"""Bank conflicts in shared memory."""

from collections.abc import Iterator
from functools import partial

from xdsl.ir import Operation

from ....dialects import encodings, ttg
from ....ir.dataflow import root_of
from ....ir.types import bit_width
from ....layouts.transactions import WIDEST
from ....syntax.words import counted
from ..global_accesses import GlobalAccess
from ..profile import Profile, warps_at
from ..shared_accesses import SharedAccess, shared_access
from .finding import Explanation, Finding, Kind, tile_text


def shared_access_at(profile: Profile, op: Operation) -> SharedAccess | None:
    copy = GlobalAccess.of(op, profile.axis_info)
    return shared_access(op, most=copy.elements if copy else WIDEST)


def bank_conflicts(profile: Profile) -> Iterator[Finding]:
    for op in profile.ops:
        if (access := shared_access_at(profile, op)) and access.wavefronts > access.fewest:
            cycles = profile.runs(op) * warps_at(op) * (access.wavefronts - access.fewest)
            yield Finding(Kind.BANK_CONFLICT, op, cycles, partial(_conflict, op, access))


def _conflict(op: Operation, access: SharedAccess) -> Explanation:
    root, encoding = root_of(access.buffer), ttg.memdesc_of(access.buffer).encoding
    is_plain = (
        isinstance(encoding, encodings.SwizzledSharedEncodingAttr) and encoding.max_phase == 1
    )
    elements = max(WIDEST * 8 // bit_width(access.buffer.type), 1)
    cure = (
        "swizzle the buffer, as gl.NVMMASharedLayout.get_default_for does, or "
        f"gl.SwizzledSharedLayout({elements}, 1, 8, order) for rows of 128 bytes"
        if is_plain
        else "let the lanes run along the buffer's rows: store the operand in the order in which "
        "it is read, or in Gluon match the swizzle to both accesses"
    )
    message = (
        f"{'reading' if access.is_load else 'writing'} {tile_text(access.buffer)} in shared memory "
        f"has {access.wavefronts / access.fewest:.0f}-way bank conflicts: a warp takes "
        f"{access.wavefronts} wavefronts where {access.fewest} would do, at "
        f"{counted(access.width, 'byte')} a lane"
    )
    maker = root.owner
    notes = [(maker, "the buffer")] if isinstance(maker, Operation) and maker is not op else []
    return Explanation(message, cure, notes)
