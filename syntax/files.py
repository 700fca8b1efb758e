"""From the bytes of a file, as editors and shells write them, to clean text."""

import codecs
import os
import re
from contextlib import suppress
from typing import Any

from . import chunks, limits
from .diagnostics import Diagnostic, DiagnosticError
from .source import Position, Source

STDIN = "<stdin>"

_CACHED_STAGES = (".source", ".ttir", ".glir", ".ttgir")
_METADATA_BYTES = 1 << 20
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_BINARY_FORMATS = {
    b"ML\xefR": "MLIR bytecode: have mlir-opt or iree-opt print it as text first",
    b"BC\xc0\xde": "LLVM bitcode, not MLIR",
    b"\x7fELF": "a compiled binary such as a cubin, not MLIR",
    b"\x1f\x8b": "compressed with gzip: unpack it first",
    b"PK\x03\x04": "a zip archive or an IREE module, not MLIR",
}


def file_of(path: str) -> str:
    """The `LOG` of `LOG:LINE`, or else `path`."""
    log, _, line = path.rpartition(":")
    is_line = line.isdecimal() and len(line) < 10
    return log if is_line and os.path.isfile(log) and not os.path.lexists(path) else path


def read_source(path: str | os.PathLike[str]) -> Source:
    """The file, standard input for `-`, or one dump for `LOG:LINE`. Raises DiagnosticError."""
    path = os.fspath(path)
    if (log := file_of(path)) != path:
        line = path.rpartition(":")[2]
        if (dump := chunks.around(read_source(log), int(line))) is None:
            raise DiagnosticError(Diagnostic("error", f"'{log}' has no IR at line {line}"))
        return dump
    name = STDIN if path == "-" else path
    try:
        with open(0 if path == "-" else path, "rb", closefd=path != "-") as file:
            data = bytearray()
            while len(data) <= limits.FILE_BYTES and (piece := file.read(1 << 20)):
                data += piece
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise DiagnosticError(Diagnostic("error", f"cannot read '{name}': {reason}")) from None
    source = decode(bytes(data), name)
    source.triton_version = metadata_beside(path).get("triton_version")
    return source


def json_in(source: Source) -> Any:
    """Raises DiagnosticError."""
    import json

    try:
        return json.loads(source.text)
    except (ValueError, RecursionError) as error:
        place = Position(source, getattr(error, "pos", 0))
        reason = getattr(error, "msg", "it is too deep, or a number too long")
        raise DiagnosticError(Diagnostic("error", f"this is no JSON: {reason}", place)) from None


def metadata_beside(path: str) -> dict[str, Any]:
    """Triton's cache keeps `NAME.json` beside `NAME.ttgir`. Any other such file says nothing."""
    stem, suffix = os.path.splitext(os.path.realpath(path))
    if suffix not in _CACHED_STAGES or not os.path.isfile(f"{stem}.json"):
        return {}
    import json

    with suppress(OSError, ValueError, LookupError, TypeError, RecursionError):
        with open(f"{stem}.json", "rb") as file:
            metadata = json.loads(file.read(_METADATA_BYTES))
        if re.match(r"\d{1,4}\.\d{1,4}(?![^.+])", metadata["triton_version"]):
            return metadata
    return {}


def decode(data: bytes, name: str) -> Source:
    if len(data) > limits.FILE_BYTES:
        raise _refusal(name, f"larger than the limit of {limits.FILE_BYTES >> 20} MiB")
    for magic, description in _BINARY_FORMATS.items():
        if data.startswith(magic):
            raise _refusal(name, description)
    encoding = _encoding_of(data)
    try:
        # Like MLIR, let any bytes through in comments and strings.
        text = data.decode(encoding, "surrogateescape" if encoding == "utf-8" else "strict")
    except UnicodeDecodeError as error:
        raise _refusal(
            name, f"{encoding.upper()} that is cut off or damaged: {error.reason}"
        ) from None
    if "\0" in text[:4096]:
        raise _refusal(name, "binary, not MLIR text")
    return Source(name, cleaned(text))


def cleaned(text: str) -> str:
    """With Unix line ends, and without a terminal's colours or byte-order marks, even midway."""
    if "\x1b" in text:
        text = re.sub(r"\x1b\[[0-9;]*+[mK]", "", text)
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    return text.lstrip("\ufeff").replace("\n\ufeff", "\n")


def _encoding_of(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    # UTF-16 without a mark: MLIR starts with ASCII, so every other byte is zero.
    even, odd = data[0:8:2], data[1:8:2]
    if odd and all(even) and not any(odd):
        return "utf-16-le"
    return "utf-16-be" if odd and all(odd) and not any(even) else "utf-8"


def _refusal(name: str, what: str) -> DiagnosticError:
    position = Position(Source(name, ""), 0)
    return DiagnosticError(Diagnostic("error", f"this file is {what}", position))
