"""What our web pages share. They have no script and load nothing."""

import html
from collections.abc import Iterable

_POLICY = "default-src 'none'; style-src 'unsafe-inline'"
_STYLE = """
:root { color-scheme: light dark; --line: #8884; --error: #d1242f; --warning: #b07800; }
body { font: 15px/1.45 system-ui, sans-serif; max-width: 78rem; margin: auto; padding: 1rem; }
h1 { margin-bottom: 0; }
h2 { font-size: 1.15rem; border-top: 1px solid var(--line); padding-top: 1rem; margin-top: 2rem; }
h2, h3, td { overflow-wrap: anywhere; }
h3 { font-size: 1rem; }
pre { font-size: 13px; overflow-x: auto; padding: .6rem; background: #8881; }
summary { cursor: pointer; }
table { border-collapse: collapse; }
th, td { text-align: left; vertical-align: top; padding: .1rem .6rem; }"""


def page(title: str, style: str, body: Iterable[str]) -> str:
    parts = [
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{title}</title><style>{_STYLE}{style}</style></head><body><h1>{title}</h1>",
    ]
    return "\n".join([*parts, *body, "</body></html>\n"])


def escaped(text: object) -> str:
    """Whatever bytes the IR holds stay text, in an element or in an attribute."""
    return html.escape(str(text).encode("utf-8", "replace").decode())
