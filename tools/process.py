"""What every command does at its edges: start quickly, write safely, and end calmly."""

import errno
import gc
import os
import stat
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import cast

INTERNAL_ERROR = 70
"""The exit status for a fault of warploom's own."""
_INTERRUPTED = 130
_PIPE_CLOSED = 141


class CommandError(Exception):
    """The command cannot go on, for a reason that the user can mend."""


def version() -> str:
    from importlib import metadata

    try:
        return metadata.version("warploom")
    except metadata.PackageNotFoundError:
        return "unknown"


def collect_garbage_rarely() -> None:
    """Importing and parsing make many objects and no garbage. Only for a process of our own."""
    gc.set_threshold(500_000, 20, 20)


def exit_at_once(status: int) -> None:
    """Skip Python's teardown, a twentieth of a run, unless a profiler or coverage tool needs it."""
    if sys.gettrace() is None and sys.getprofile() is None:
        for stream in filter(None, (sys.stdout, sys.stderr)):
            stream.flush()
        os._exit(status)


def run_calmly(program: str, command: Callable[[], int]) -> int:
    """The exit status of `command`, with no traceback whatever happens in it."""
    try:
        status = command()
        if sys.stdout is not None:
            sys.stdout.flush()
        return status
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        _discard(1, 2)
        return _PIPE_CLOSED
    except CommandError as error:
        print(f"{program}: error: {error}", file=sys.stderr)
    except MemoryError:
        print(f"{program}: error: out of memory", file=sys.stderr)
    except Exception as error:
        if not isinstance(error, OSError) or error.errno not in (errno.ENOSPC, errno.EDQUOT):
            return report_internal_error(program, error)
        name = f"'{error.filename}'" if error.filename else "standard output or a temporary file"
        print(f"{program}: error: cannot write {name}: {error.strerror}", file=sys.stderr)
        try:
            print(end="", flush=True)
        except OSError:
            _discard(1)
    return 1


def _discard(*descriptors: int) -> None:
    """Python would complain when it flushes their streams at exit."""
    for descriptor in descriptors:
        os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)


def report_internal_error(program: str, error: Exception, ir: str = "") -> int:
    """Leave the command, the traceback and `ir` in a file that the same command can be run on."""
    import shlex
    import tempfile
    import traceback

    summary = f"{type(error).__name__}: {error}".partition("\n")[0].rstrip(":")
    print(f"{program}: internal error: {summary}", file=sys.stderr)
    details = (
        f"warploom {version()}, Python {sys.version.split()[0]}\n"
        f"{shlex.join([program, *sys.argv[1:]])}\n{''.join(traceback.format_exception(error))}"
    )
    try:
        descriptor, path = tempfile.mkstemp(prefix="warploom-reproducer-", suffix=".mlir")
        with open(descriptor, "wb") as file:
            file.write(_encode("".join(f"// {line}\n" for line in details.splitlines()) + ir))
        advice = f"please report it, and attach {path}"
    except OSError as failure:
        advice = f"please report it with its input (no reproducer was written: {failure.strerror})"
    print(f"This is a fault in warploom: {advice}", file=sys.stderr)
    return INTERNAL_ERROR


def write_output(path: str | os.PathLike[str], text: str | bytes) -> None:
    """To standard output for `-`. A file is replaced whole or not at all. Raises CommandError."""
    path = os.fspath(path)
    try:
        if path == "-":
            _write_stdout(cast(str, text))
        elif is_stream(path):
            with open(path, "ab") as stream:
                stream.write(_encode(text))
        else:
            _replace(os.path.realpath(path), _encode(text))
    except BrokenPipeError:
        raise
    except OSError as error:
        name = "standard output" if path == "-" else f"'{path}'"
        raise CommandError(f"cannot write {name}: {error.strerror}") from None


def _encode(text: str | bytes) -> bytes:
    return text if isinstance(text, bytes) else text.encode("utf-8", "surrogateescape")


def _write_stdout(text: str) -> None:
    if sys.stdout is None:
        raise OSError(0, "it is closed")
    if sys.stdout is not sys.__stdout__:
        sys.stdout.write(text)
        return
    # Past Python's buffer, which ignores the locale's encoding and leaves nothing to fail at exit.
    sys.stdout.flush()
    data = memoryview(_encode(text))
    while data:
        data = data[os.write(sys.stdout.fileno(), data) :]


def is_stream(path: str) -> bool:
    names_descriptor = path.startswith(("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/"))
    return (
        names_descriptor
        or path.endswith(os.sep)
        or (os.path.exists(path) and not os.path.isfile(path))
    )


def _replace(path: str, data: bytes) -> None:
    mode = None
    with suppress(FileNotFoundError):
        mode = stat.S_IMODE(os.stat(path).st_mode)
        os.close(os.open(path, os.O_WRONLY))  # Renaming would get around a read-only file.
    temporary = os.path.join(os.path.dirname(path), f".warploom-{os.urandom(6).hex()}")
    try:
        with open(temporary, "xb") as file:
            if mode is not None:
                os.chmod(temporary, mode)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, path)
    except BaseException:
        with suppress(OSError):
            os.unlink(temporary)
        raise
