"""`warploom-opt`: read MLIR, run passes on it, print it."""

import argparse
import sys

from ..dialects.registry import new_context
from ..passes.pipeline import PipelineError, make_pass, parse_pipeline, run_pipeline
from ..passes.registry import PassRegistry
from ..syntax import chunks
from ..syntax.diagnostics import DiagnosticError, collect
from ..syntax.expectations import find_expectations, mismatches
from ..syntax.source import Source
from ..syntax.text import parse, to_text


def main() -> int:
    cli = argparse.ArgumentParser(prog="warploom-opt", allow_abbrev=False)
    cli.add_argument("file", nargs="?", default="-")
    cli.add_argument("-o", default="-")
    cli.add_argument("-p", "--pass-pipeline", default="")
    for flag in (
        "split-input-file verify-diagnostics remarks mlir-print-op-generic "
        "mlir-print-debuginfo allow-unregistered-dialect"
    ).split():
        cli.add_argument(f"--{flag}", action="store_true")
    names = PassRegistry().names()
    flags = [a for a in sys.argv[1:] if a.lstrip("-").partition("=")[0] in names and a[0] == "-"]
    args = cli.parse_args([a for a in sys.argv[1:] if a not in flags])
    try:
        passes = [make_pass(*flag.lstrip("-").partition("=")[::2]) for flag in flags]
        passes += parse_pipeline(args.pass_pipeline)
    except PipelineError as error:
        print(f"warploom-opt: error: {error}", file=sys.stderr)
        return 1
    with open(0 if args.file == "-" else args.file, encoding="utf-8") as file:
        source = Source(args.file, file.read())
    outputs: list[str] = []
    failed = False
    for chunk in chunks.split(source) if args.split_input_file else [source]:
        expected = find_expectations(chunk) if args.verify_diagnostics else []
        context = new_context(allow_unregistered=args.allow_unregistered_dialect)
        remarks = args.remarks or any(e.severity == "remark" for e in expected)
        output = ""
        with collect(remarks=remarks) as diagnostics:
            try:
                module = parse(chunk, context=context)
                run_pipeline(passes, module, context)
                output = to_text(
                    module,
                    generic=args.mlir_print_op_generic,
                    locations=args.mlir_print_debuginfo or None,
                )
            except DiagnosticError as error:
                diagnostics += error.diagnostics
        outputs.append(output)
        for diagnostic in (
            mismatches(expected, diagnostics) if args.verify_diagnostics else diagnostics
        ):
            print(diagnostic, file=sys.stderr)
            failed |= diagnostic.severity == "error"
    if args.o == "-" or not failed:
        with open(1 if args.o == "-" else args.o, "w", encoding="utf-8") as file:
            file.write(f"{chunks.SEPARATOR}\n".join(outputs))
    return int(failed)
