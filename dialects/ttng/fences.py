"""Fences, and barriers for a whole cluster."""

from collections.abc import Iterator

from xdsl.dialects.builtin import BoolAttr
from xdsl.irdl import opt_prop_def, prop_def, traits_def

from ...ir import effects as fx
from ...ir.target import num_ctas
from .._definitions.checks import require
from .._definitions.lazy import irdl_op_definition
from .._definitions.values import FALSE, is_set, true_or_absent
from ..tt.base import TritonOp


class OrderingOp(TritonOp):
    traits = traits_def(fx.Declared())

    assembly_format = "attr-dict"


@irdl_op_definition
class FenceAsyncSharedOp(OrderingOp):
    """Orders generic accesses to shared memory before later asynchronous ones."""

    name = "ttng.fence_async_shared"

    b_cluster = prop_def(BoolAttr, prop_name="bCluster")

    def __init__(self, b_cluster: bool = False):
        super().__init__(properties={"bCluster": BoolAttr.from_bool(b_cluster)})

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Fence(scope=fx.Scope.CLUSTER if is_set(self.b_cluster) else fx.Scope.GROUP)


@irdl_op_definition
class FenceMBarrierInitReleaseClusterOp(OrderingOp):
    """Lets a relaxed cluster barrier publish the mbarriers that were set up before it."""

    name = "ttng.fence_mbarrier_init_release_cluster"

    def __init__(self):
        super().__init__()

    def verify_(self) -> None:
        require(num_ctas(self) > 1, "needs a cluster of at least two CTAs")

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.MBarrierInitFence(by=fx.Threads.LEADER)


def _orders(relaxed: BoolAttr) -> fx.Space:
    return fx.Space.NONE if is_set(relaxed) else fx.Space.ANY


@irdl_op_definition
class ClusterBarrierOp(OrderingOp):
    """All CTAs of the cluster meet. If `relaxed`, it orders no memory."""

    name = "ttng.cluster_barrier"

    relaxed = opt_prop_def(BoolAttr, FALSE)

    def __init__(self, relaxed: bool = False):
        super().__init__(properties={"relaxed": true_or_absent(relaxed)})

    def verify_(self) -> None:
        require(num_ctas(self) > 1, "needs a cluster of at least two CTAs")

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Barrier(fx.Scope.CLUSTER, _orders(self.relaxed))


@irdl_op_definition
class ClusterArriveOp(OrderingOp):
    """The first half of a cluster barrier; until 3.8."""

    name = "ttng.cluster_arrive"

    relaxed = prop_def(BoolAttr)

    def __init__(self, relaxed: bool = False):
        super().__init__(properties={"relaxed": BoolAttr.from_bool(relaxed)})

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Barrier(fx.Scope.CLUSTER, _orders(self.relaxed), waits=False)


@irdl_op_definition
class ClusterWaitOp(OrderingOp):
    """The second half of a cluster barrier; until 3.8."""

    name = "ttng.cluster_wait"

    def __init__(self):
        super().__init__()

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Barrier(fx.Scope.CLUSTER, arrives=False)
