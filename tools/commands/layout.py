"""Show which thread and register, or which offset and bank, holds each element.

warploom layout kernel.ttgir              list the values that have a layout
warploom layout kernel.ttgir %acc         a value
warploom layout kernel.ttgir '#mma' --shape 64x64
warploom layout '#ttg.nvmma_shared<{...}>' --shape 64x64xf16
warploom layout 'tensor<16x16xf16, #ttg.blocked<{...}>>'
"""

import argparse
import os
import re
import shutil
import sys

from xdsl.dialects.builtin import IntegerType, ModuleOp, f16, f32
from xdsl.ir import Attribute, SSAValue
from xdsl.utils.exceptions import VerifyException

from ...analysis.memory.value_layouts import Tile, tile_of
from ...dialects import encodings
from ...layouts import NoLayout
from ...syntax.files import read_source
from ...syntax.source import Source, surroundings_of
from ...syntax.text import parse
from ..layout_picture.draw import fit_terminal, to_svg, to_terminal
from ..layout_picture.picture import Picture, Window
from ..options import add_load, add_triton_release
from ..process import CommandError, write_output
from ..toolchain import Toolchain
from ..value_names import named_values

_SVG_SIDE = 128
_MOST_CELLS = 1 << 16


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", nargs="?", metavar="FILE", help="IR, for its values and aliases")
    add("subject", nargs="?", metavar="WHAT", help="a %%value, a type, or an encoding")
    add("--shape", help="of an encoding: such as 64x64, or 64x64xf16")
    add("--line", type=int, help="where the value is defined, if several have its name")
    add("--window", help="the part to show, such as 0:16,32:64; one index for earlier dimensions")
    add("--svg", metavar="OUT", help="draw into this file, not the terminal")
    add_load(parser)
    add_triton_release(parser)


def run(args: argparse.Namespace) -> int:
    file, subject = args.file, args.subject
    if file is None:
        raise CommandError("give a file, a type or an encoding")
    if subject is None and not os.path.exists(file) and ("<" in file or file.startswith("#")):
        file, subject = None, file
    module = None
    if file is not None:
        module = Toolchain(args.load).parse(read_source(file), triton_release=args.triton_release)
    if subject is None:
        assert module is not None
        _list_values(module)
        return 0
    if module is not None and subject.startswith("%"):
        attribute = _find_value(module, subject, args.line).type
    else:
        attribute = _parse_attribute(subject, module)
    try:
        picture = Picture(_tile(attribute, args.shape))
    except (ValueError, VerifyException) as error:
        raise CommandError(f"there is no layout to show: {error}") from None
    window = _window(picture, args.window) if args.window else None
    if args.svg:
        svg = to_svg(picture, window or picture.corner(_SVG_SIDE, _SVG_SIDE), subject)
        write_output(args.svg, svg)
    else:
        window = window or fit_terminal(picture, shutil.get_terminal_size().columns)
        colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
        sys.stdout.write(to_terminal(picture, window, colour=colour))
    return 0


def _list_values(module: ModuleOp) -> None:
    rows = [(line, name, tile_of(value.type)) for name, line, value in named_values(module)]
    tiles = [(line, name, tile) for line, name, tile in rows if isinstance(tile, Tile)]
    if not tiles:
        raise CommandError("no value in this file has a layout: TTGIR has them, TTIR does not")
    for line, name, tile in sorted(tiles, key=lambda row: row[0]):
        shape = "x".join(map(str, (*tile.shape, tile.element_type)))
        print(f"line {line:<4} {name:<20} {shape:<24} {tile.encoding.name}")


def _find_value(module: ModuleOp, wanted: str, wanted_line: int | None) -> SSAValue:
    found = named_values(module, wanted)
    named = [(line, value) for _, line, value in found if wanted_line in (None, line)]
    if not named:
        where = "" if wanted_line is None else f" on line {wanted_line}"
        raise CommandError(f"no value{where} is named {wanted}: leave it out to see a list")
    if len({value.type for _, value in named}) > 1:
        lines = ", ".join(str(line) for line, _ in named)
        raise CommandError(f"{wanted} is defined on lines {lines}: choose one with --line")
    return named[0][1]


def _parse_attribute(text: str, module: ModuleOp | None = None) -> Attribute:
    """A type or an attribute, which may use the aliases of `module`."""
    surroundings = None if module is None else surroundings_of(module)
    aliases = [] if surroundings is None else surroundings.aliases
    before = [f"{a.name} = {a.value}" for a in aliases if not a.name.startswith("#loc")]
    before.append("module attributes {warploom.subject =")
    source = Source("<argument>", "\n".join([*before, text, "} {}"]), 1 - len(before))
    return parse(source).attributes["warploom.subject"]


def _tile(attribute: Attribute, shape: str | None) -> Tile:
    if not isinstance(attribute, encodings.Encoding):
        if shape is not None:
            raise CommandError("--shape goes with a layout encoding; a type has its own")
        if isinstance(tile := tile_of(attribute), NoLayout):
            raise ValueError(tile.reason)
        return tile
    parts = re.fullmatch(r"(\d{1,9}(?:x\d{1,9}){0,7})(?:x([a-z!].*))?", shape or "")
    if parts is None:
        raise CommandError("an encoding needs a --shape, such as 64x64 or 64x64xf16")
    element = _parse_attribute(parts[2]) if parts[2] else _usual_element(attribute)
    return Tile(tuple(map(int, parts[1].split("x"))), element, attribute)


def _usual_element(encoding: encodings.Encoding) -> Attribute:
    match encoding:
        case encodings.NVMMASharedEncodingAttr():
            return IntegerType(encoding.element_bit_width)
        case encodings.TensorMemoryScalesEncodingAttr():
            return IntegerType(8)
        case encodings.TensorMemoryEncodingAttr():
            return f32
        case _:
            return f16


def _window(picture: Picture, text: str) -> Window:
    shape = picture.tile.shape
    parts = [re.fullmatch(r"\s*(\d{0,9})(:?)(\d{0,9})\s*", part) for part in text.split(",")]
    ranges: list[range] = []
    for part, size in zip(parts, shape, strict=False):
        if part is not None:
            start = int(part[1] or 0)
            ranges.append(range(size)[start : int(part[3] or size) if part[2] else start + 1])
    if not len(parts) == len(ranges) == len(shape) or not all(ranges):
        sizes = "x".join(map(str, shape))
        raise CommandError(f"--window needs an index or START:STOP inside each of {sizes}")
    *outer, rows, columns = [range(1)] * (2 - len(ranges)) + ranges
    if any(len(part) > 1 for part in outer):
        raise CommandError("--window takes a range only in the last two dimensions")
    if len(rows) * len(columns) > _MOST_CELLS:
        raise CommandError(f"--window may hold at most {_MOST_CELLS} elements")
    return Window(tuple(part[0] for part in outer), rows, columns)
