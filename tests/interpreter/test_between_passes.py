"""A sample of `benchmarks/between_passes.py`: what Triton prints between passes is read and run."""

import re

import pass_verdicts
import pytest
from corpus import CACHE, generated
from judges import SUPPORT, triton_python

from warploom.tools import api

SOURCES = [SUPPORT / f"{name}.py" for name in ("pass_dumps", "partitioned_kernels")]
KERNELS = ["product.sm100", "inferred.sm90", "matmul_warp_specialized.sm90", "from_registers.sm100"]
KERNELS += ["one_dot.sm100", "block_scaled.sm100"]


def dumps_of(release, kernel, passes):
    python, folder = triton_python(release), CACHE / f"passes-{release}"
    command = [python, SOURCES[0], *KERNELS]
    paths = sorted((generated(folder, command, [release, *KERNELS], SOURCES) / kernel).iterdir())
    chosen = [path for path in paths if re.search(rf"\.(front-end|{passes})\.", path.name)]
    assert len(chosen) == 2 + passes.count("|")
    return chosen


@pytest.mark.parametrize(
    ("release", "kernel", "passes"),
    [
        ("3.9", KERNELS[0], "nvws-insert-tmem-aref|nvws-lower-aref|nvws-assign-stage-phase"),
        ("3.9", KERNELS[1], "gluon-inline"),
        ("3.9", KERNELS[2], "step-doCodePartition"),
        # An MMA that a later pass gives its wait.
        ("3.9", KERNELS[4], "triton-nvidia-gpu-remove-tmem-tokens"),
        ("3.9", KERNELS[5], "tritongpu-partition-loops"),
        # Triton cannot read its own custom form of this one, but reads what we print.
        ("3.6", KERNELS[0], "tritongpu-partition-loops"),
    ],
)
def test_each_dump_computes_what_the_front_end_meant(release, kernel, passes):
    found = pass_verdicts.of(dumps_of(release, kernel, passes), triton_python(release))
    assert [(path.name, why) for path, verdict, why in found if verdict != "same"] == []


def test_a_load_into_the_wrong_aref_is_noticed():
    first, path = dumps_of("3.9", KERNELS[0], "nvws-insert-aref")
    text = path.read_text()
    assert "nvws.descriptor_load %b[" in text
    wrong = api.parse(text.replace("nvws.descriptor_load %b[", "nvws.descriptor_load %a["))
    assert api.compare(api.parse(first.read_text()), wrong, budget=10).verdict == "different"


def test_a_race_that_triton_adds_is_blamed_on_the_step_that_adds_it():
    paths = dumps_of("3.9", KERNELS[3], "nvws-insert-tmem-aref|nvws-assign-stage-phase")
    found = pass_verdicts.of(paths, triton_python("3.9"))
    assert [verdict for _, verdict, _ in found] == ["same", "same", "different"]
