"""Triton converts the indices of a gather, and a kernel may rely on the barrier in that."""

import pytest
from judges import needs_triton

from warploom.tools import api
from warploom.tools.triton_passes.steps import to_ttgir

pytestmark = needs_triton


@pytest.mark.parametrize("kind", ["in a branch", "carried", "before the loop", "selected"])
def test_threads_still_see_what_others_stored(kind):
    from looping_kernels import handing_over, stages_with

    stages = stages_with(handing_over, KIND=kind)
    with api.collect_diagnostics() as remarks:
        rewritten = api.rewrite(stages["ttir"], "prefetch-loads{depth=1}")
    assert remarks[-1].message.startswith("prefetched")
    after = api.parse(to_ttgir(rewritten, 90, {}))
    found = api.compare(api.parse(stages["ttgir"]), after, exact=True)
    assert found.verdict == "same", found.diagnostic
