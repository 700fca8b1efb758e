"""Draws a picture as text or as SVG."""

from html import escape

from .picture import Picture, Window

_TERMINAL_ROWS = 32
_TERMINAL_COLOURS = (217, 223, 229, 157, 159, 153, 183, 252)
_CHARACTER, _LINE = 7, 18
"""Pixels, in the SVG's 11-pixel monospace font."""


def fit_terminal(picture: Picture, characters: int) -> Window:
    """The widest corner of the picture, in powers of two, whose lines do not wrap."""
    for columns in (64, 32, 16, 8):
        window = picture.corner(_TERMINAL_ROWS, columns)
        if len(to_terminal(picture, window).splitlines()[-1]) <= characters:
            return window
    return picture.corner(_TERMINAL_ROWS, 4)


def to_terminal(picture: Picture, window: Window, *, colour: bool = False) -> str:
    cells = picture.cells(window)
    row_borders, column_borders = picture.borders(window)
    width = max(len(str(window.columns[-1])), *(len(cell.label) for row in cells for cell in row))
    margin = len(str(window.rows[-1]))

    def line(head: object, texts: list[str], border: str = " | ", gap: str = " ") -> str:
        gaps = (border if column in column_borders else gap for column in window.columns)
        return f"{head:>{margin}} " + "".join(g + text for g, text in zip(gaps, texts, strict=True))

    def paint(label: str, number: int) -> str:
        shade = _TERMINAL_COLOURS[number % len(_TERMINAL_COLOURS)]
        return f"\x1b[30;48;5;{shade}m{label:>{width}}\x1b[0m" if colour else label.rjust(width)

    lines = [*picture.caption(window), line("", [f"{c:>{width}}" for c in window.columns], "   ")]
    for row, row_cells in zip(window.rows, cells, strict=True):
        if row in row_borders:
            lines.append(line("", ["-" * width] * len(window.columns), "-+-", "-"))
        lines.append(line(row, [paint(*cell) for cell in row_cells]))
    return "\n".join(lines) + "\n"


def to_svg(picture: Picture, window: Window, title: str) -> str:
    cells = picture.cells(window)
    caption = [title, *picture.caption(window)]
    step = _CHARACTER * (1 + max(len(cell.label) for row in cells for cell in row))
    left, top = _CHARACTER * (2 + len(str(window.rows[-1]))), _LINE * (len(caption) + 2)
    xs = {column: left + index * step for index, column in enumerate(window.columns)}
    ys = {row: top + index * _LINE for index, row in enumerate(window.rows)}
    right, bottom = left + len(xs) * step, top + len(ys) * _LINE
    width, height = max(right, left + _CHARACTER * max(map(len, caption))) + left, bottom + _LINE

    def text(x: int, y: int, content: object, anchor: str = "") -> str:
        return f'<text x="{x}" y="{y + 13}"{anchor}>{escape(str(content))}</text>'

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="monospace" font-size="11" '
        'text-anchor="middle">',
        '<rect width="100%" height="100%" fill="white"/>',
        *(
            text(left, _LINE // 2 + _LINE * number, words, ' text-anchor="start"')
            for number, words in enumerate(caption)
        ),
        *(text(x + step // 2, top - _LINE, column) for column, x in xs.items()),
        *(text(left // 2, y, row) for row, y in ys.items()),
    ]
    for y, row_cells in zip(ys.values(), cells, strict=True):
        for x, cell in zip(xs.values(), row_cells, strict=True):
            hue = cell.colour * 137 % 360  # the golden angle keeps neighbours far apart
            size = f'width="{step - 1}" height="{_LINE - 1}"'
            parts.append(f'<rect x="{x}" y="{y}" {size} fill="hsl({hue},70%,85%)"/>')
            parts.append(text(x + step // 2, y, cell.label))
    if picture.core_matrix is not None:
        rows, columns = picture.borders(window)
        strokes = [f"M{left} {y}H{right}" for y in (top, *(ys[row] for row in rows), bottom)]
        strokes += (f"M{x} {top}V{bottom}" for x in (left, *(xs[c] for c in columns), right))
        parts.append(f'<path d="{"".join(strokes)}" stroke="black" stroke-width="2"/>')
    return "\n".join([*parts, "</svg>\n"])
