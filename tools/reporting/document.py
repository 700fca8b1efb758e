"""Reports as JSON; `docs/report.md` has the format."""

import json
from collections.abc import Sequence

from .changes import Change
from .results import Advice, Holding, KernelReport, Place

VERSION = 1


def to_json(
    reports: Sequence[KernelReport], changes: Sequence[Change], failures: Sequence[str]
) -> str:
    kernels = [_kernel(each.after) | {"before": _kernel(each.before)} for each in changes]
    kernels += map(_kernel, reports)
    document = {"version": VERSION, "kernels": kernels, "failures": failures}
    return json.dumps(document, indent=2) + "\n"


def _kernel(report: KernelReport) -> dict[str, object]:
    return {
        "name": report.name,
        "path": report.file,
        "arch": report.arch,
        "estimated": report.triton is None,
        "triton": report.triton,
        **report.resources._asdict(),
        "occupancy": {
            "ctas": report.ctas,
            "share": report.occupancy,
            "limited_by": report.limited_by,
        },
        "shared_buffers": [_buffer(each, "bytes") for each in report.shared],
        "tensor_memory_buffers": [_buffer(each, "columns") for each in report.tensor_memory],
        "instructions": report.instructions if report.triton else None,
        "findings": list(map(_finding, report.findings)),
    }


def _placed(place: Place) -> dict[str, object]:
    return {
        "location": str(place),
        "source": place.source and place.source._asdict(),
        "line": place.ir and place.ir.line,
        "column": place.ir and place.ir.column,
    }


def _buffer(buffer: Holding, unit: str) -> dict[str, object]:
    sized = {"name": buffer.name, unit: buffer.size, "estimated": not buffer.is_exact}
    return sized | _placed(buffer.place)


def _finding(finding: Advice) -> dict[str, object]:
    return {
        "kind": finding.kind,
        **_placed(finding.place),
        "message": finding.message,
        "cure": finding.cure,
        "cycles": round(finding.cycles),
        "share": round(finding.share, 3),
        "notes": [_placed(place) | {"message": text} for place, text in finding.notes],
    }
