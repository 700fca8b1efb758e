"""The command line, with LLVM's habits: one dash or two, `--switch=false`, passes as flags."""

from collections.abc import Sequence
from typing import NamedTuple

from ..options import RELEASE_HELP, triton_release
from ..process import CommandError


class Flag(NamedTuple):
    help: str
    value: str | None = None
    """What `--help` calls its value. None for a switch."""


FLAGS = {
    "o": Flag("Write to FILE, replacing it only on success; - is standard output", "FILE"),
    "p": Flag("Run passes, written 'a{option=1},b'", "PIPELINE"),
    "pass-pipeline": Flag("The same, as in 'builtin.module(a,b)'", "PIPELINE"),
    "patterns": Flag("Apply the PDL patterns in FILE", "FILE"),
    "load": Flag("Register the passes and dialects of a Python file or module", "PLUGIN"),
    "triton-release": Flag(RELEASE_HELP, "VERSION"),
    "remarks": Flag("Say why each rewrite fired or did not"),
    "validate": Flag("Run the kernels before and after each pass, and fail if their values differ"),
    "split-input-file": Flag(
        "Treat each part between // ----- lines, or dump of a log, on its own"
    ),
    "verify-diagnostics": Flag("Check diagnostics against // expected-error {{...}} comments"),
    "allow-unregistered-dialect": Flag(
        "Keep unknown attributes, types and generic ops as they are"
    ),
    "mlir-print-op-generic": Flag("Print every op in generic form"),
    "mlir-print-debuginfo": Flag("Print a location for every op; =false prints none"),
    "mlir-print-local-scope": Flag("Spell attributes out in place of their #aliases"),
    "mlir-print-ir-before-all": Flag("Print the IR to standard error before each pass"),
    "mlir-print-ir-after-all": Flag("Print the IR to standard error after each pass"),
    "mlir-print-ir-before": Flag("The same before these passes, written 'a,b'", "PASSES"),
    "mlir-print-ir-after": Flag("The same after these passes", "PASSES"),
    "mlir-print-ir-after-change": Flag("Print it after a pass only if that has changed it"),
    "mlir-print-ir-after-failure": Flag("Print it after a pass only if that has failed"),
    "mlir-timing": Flag("Print the CPU time of parsing, each pass and printing"),
    "version": Flag("Print the version"),
    "help": Flag("Print this list"),
}
_TRUTH = {"true": True, "1": True, "false": False, "0": False}


class Step(NamedTuple):
    """A flag that adds to the pipeline: `-p`, `--patterns`, or the supposed name of a pass."""

    flag: str
    value: str


class Arguments:
    def __init__(self, argv: Sequence[str]) -> None:
        self.output = "-"
        self.plugins: list[str] = []
        self.triton_release: str | None = None
        self.steps: list[Step] = []
        self.switches: dict[str, bool] = {}
        self.printed: dict[str, list[str]] = {"before": [], "after": []}
        """The passes around which the IR is printed."""
        files: list[str] = []
        words = iter(argv)
        for word in words:
            if word == "--":
                files += words
            elif word == "-" or not word.startswith("-"):
                files.append(word)
            else:
                name, equals, value = word.lstrip("-").partition("=")
                name = "help" if name == "h" else name
                if name in FLAGS and FLAGS[name].value and not equals:
                    value = next(words, None)
                if value is None:
                    raise CommandError(f"{word} needs a {FLAGS[name].value}")
                self._add(name, value)
        if len(files) > 1:
            raise CommandError(f"expected one input file, but got '{files[0]}' and '{files[1]}'")
        self.input = files[0] if files else "-"

    def _add(self, name: str, value: str) -> None:
        if name == "o":
            if not value:
                raise CommandError("-o needs a FILE")
            self.output = value
        elif name == "load":
            self.plugins.append(value)
        elif name == "triton-release":
            self.triton_release = triton_release(value)
        elif name in ("mlir-print-ir-before", "mlir-print-ir-after"):
            self.printed[name.rpartition("-")[2]] += map(str.strip, value.split(","))
        elif name not in FLAGS or FLAGS[name].value:
            self.steps.append(Step(name, value))
        elif value.lower() in ("", *_TRUTH):
            self.switches[name] = _TRUTH.get(value.lower(), True)
        else:
            raise CommandError(f"--{name} takes true or false, not '{value}'")

    def has(self, switch: str) -> bool:
        assert switch in FLAGS
        return self.switches.get(switch, False)
