"""The enumerations and shapes that nvvm ops take."""

from typing import ClassVar

from xdsl.ir import Data
from xdsl.parser import AttrParser
from xdsl.printer import Printer

from ..define import irdl_attr_definition
from ..ods import Keyword, Verbatim, parse_fields, print_fields


@irdl_attr_definition
class BarrierReductionAttr(Keyword):
    name = "nvvm.reduction"
    KEYWORDS = "popc and or"


@irdl_attr_definition
class BlockScaleFormatAttr(Keyword):
    name = "nvvm.block_scale_format"
    KEYWORDS = "ue8m0 ue4m3"


@irdl_attr_definition
class CTAGroupKindAttr(Keyword):
    name = "nvvm.cta_group"
    KEYWORDS = "cta_1 cta_2"


@irdl_attr_definition
class CacheEvictionPriorityAttr(Keyword):
    name = "nvvm.cache_eviction_priority"
    KEYWORDS = "evict_normal evict_first evict_last evict_unchanged no_allocate"
    BARE_SINCE = 22


@irdl_attr_definition
class ClusterLaunchControlQueryTypeAttr(Keyword):
    name = "nvvm.cluster_launch_control_query_type"
    KEYWORDS = "is_canceled get_first_cta_id_x get_first_cta_id_y get_first_cta_id_z"
    BARE_SINCE = 22


@irdl_attr_definition
class DotAccumulateTypeAttr(Keyword):
    name = "nvvm.dot_accumulate_type"
    KEYWORDS = "signed unsigned"


@irdl_attr_definition
class FPRoundingModeAttr(Keyword):
    name = "nvvm.fp_rnd_mode"
    KEYWORDS = "none rn rm rp rz rna rs"


@irdl_attr_definition
class GridDepActionAttr(Keyword):
    name = "nvvm.grid_dep_action"
    KEYWORDS = "wait launch_dependents"
    BARE_SINCE = 22


@irdl_attr_definition
class LdStMatrixEltTypeAttr(Keyword):
    name = "nvvm.ld_st_matrix_elt_type"
    KEYWORDS = "b16 b8 b8x16.b6x16_p32 b8x16.b4x16_p64"


@irdl_attr_definition
class LoadCacheModifierAttr(Keyword):
    name = "nvvm.load_cache_modifier"
    KEYWORDS = "ca cg cs lu cv"
    BARE_SINCE = 22


@irdl_attr_definition
class MMAB1OpAttr(Keyword):
    name = "nvvm.mma_b1op"
    KEYWORDS = "none xor_popc and_popc"


@irdl_attr_definition
class MMABlockScaleKindAttr(Keyword):
    name = "nvvm.block_scale_kind"
    KEYWORDS = "mxf8f6f4 mxf4 mxf4nvf4"


@irdl_attr_definition
class MMAFragAttr(Keyword):
    name = "nvvm.mma_frag"
    KEYWORDS = "a b c"
    BARE_SINCE = 24


@irdl_attr_definition
class MMAIntOverflowAttr(Keyword):
    name = "nvvm.mma_int_overflow"
    KEYWORDS = "satfinite wrapped"


@irdl_attr_definition
class MMAKindAttr(Keyword):
    name = "nvvm.mma_kind"
    KEYWORDS = "f8f6f4"


@irdl_attr_definition
class MMALayoutAttr(Keyword):
    name = "nvvm.mma_layout"
    KEYWORDS = "row col"


@irdl_attr_definition
class MMATypesAttr(Keyword):
    name = "nvvm.mma_type"
    KEYWORDS = "f16 f32 tf32 bf16 s8 u8 s32 s4 u4 b1 f64 e4m3 e5m2 e3m2 e2m3 e2m1"


@irdl_attr_definition
class MatchSyncKindAttr(Keyword):
    name = "nvvm.match_sync_kind"
    KEYWORDS = "any all"
    BARE_SINCE = 22


@irdl_attr_definition
class MemOrderKindAttr(Keyword):
    name = "nvvm.mem_order"
    KEYWORDS = "weak relaxed acquire release acq_rel sc mmio volatile"


@irdl_attr_definition
class MemScopeKindAttr(Keyword):
    name = "nvvm.mem_scope"
    KEYWORDS = "cta cluster gpu sys"
    BARE_SINCE = 24


@irdl_attr_definition
class MemorySpaceAttr(Keyword):
    name = "nvvm.memory_space"
    KEYWORDS = "generic global shared constant local tensor shared_cluster"


@irdl_attr_definition
class PermuteModeAttr(Keyword):
    name = "nvvm.permute_mode"
    KEYWORDS = "default f4e b4e rc8 ecl ecr rc16"


@irdl_attr_definition
class PrefetchCacheLevelAttr(Keyword):
    name = "nvvm.prefetch_cache_level"
    KEYWORDS = "L1 L2"
    BARE_SINCE = 22


@irdl_attr_definition
class ProxyKindAttr(Keyword):
    name = "nvvm.proxy_kind"
    KEYWORDS = "alias async async.global async.shared tensormap generic"


@irdl_attr_definition
class ReduxKindAttr(Keyword):
    name = "nvvm.redux_kind"
    KEYWORDS = "add and max min or umax umin xor fmin fmax"
    BARE_SINCE = 22


@irdl_attr_definition
class ReductionKindAttr(Keyword):
    name = "nvvm.reduction_kind"
    KEYWORDS = "add and max min or umax umin xor fmin fmax"
    BARE_SINCE = 24


@irdl_attr_definition
class SaturationModeAttr(Keyword):
    name = "nvvm.sat_mode"
    KEYWORDS = "none satfinite sat"


@irdl_attr_definition
class ScaleVecSizeAttr(Keyword):
    name = "nvvm.scale_vec_size"
    KEYWORDS = "x1 x2 x4"


@irdl_attr_definition
class SetMaxRegisterActionAttr(Keyword):
    name = "nvvm.action"
    KEYWORDS = "decrease increase"
    BARE_SINCE = 22


@irdl_attr_definition
class SharedSpaceAttr(Keyword):
    name = "nvvm.shared_space"
    KEYWORDS = "cta cluster"


@irdl_attr_definition
class ShflKindAttr(Keyword):
    name = "nvvm.shfl_kind"
    KEYWORDS = "bfly up down idx"
    BARE_SINCE = 22


@irdl_attr_definition
class TMALoadModeAttr(Keyword):
    name = "nvvm.tma_load_mode"
    KEYWORDS = "tile im2col im2col_w im2col_w_128 tile_gather4"
    BARE_SINCE = 24


@irdl_attr_definition
class TMAReduxKindAttr(Keyword):
    name = "nvvm.tma_redux_kind"
    KEYWORDS = "add max min inc dec and or xor"
    BARE_SINCE = 24


@irdl_attr_definition
class TMAStoreModeAttr(Keyword):
    name = "nvvm.tma_store_mode"
    KEYWORDS = "tile im2col tile_scatter4"
    BARE_SINCE = 24


@irdl_attr_definition
class Tcgen05CpMulticastAttr(Keyword):
    name = "nvvm.tcgen05_cp_multicast"
    KEYWORDS = "none warpx2_02_13 warpx2_01_23 warpx4"
    BARE_SINCE = 24


@irdl_attr_definition
class Tcgen05CpShapeAttr(Keyword):
    name = "nvvm.tcgen05_cp_shape"
    KEYWORDS = "shape_128x256b shape_4x256b shape_128x128b shape_64x128b shape_32x128b"
    BARE_SINCE = 24


@irdl_attr_definition
class Tcgen05CpSrcFormatAttr(Keyword):
    name = "nvvm.tcgen05_cp_src_fmt"
    KEYWORDS = "b6x16_p32 b4x16_p64"


@irdl_attr_definition
class Tcgen05FenceKindAttr(Keyword):
    name = "nvvm.tcgen05_fence"
    KEYWORDS = "before after"


@irdl_attr_definition
class Tcgen05LdStShapeAttr(Keyword):
    name = "nvvm.tcgen05_ldst_shape"
    KEYWORDS = "shape_16x64b shape_16x128b shape_16x256b shape_32x32b shape_16x32bx2"
    BARE_SINCE = 24


@irdl_attr_definition
class Tcgen05MMABlockScaleAttr(Keyword):
    name = "nvvm.tcgen05_mma_block_scale"
    KEYWORDS = "default block16 block32"
    BARE_SINCE = 24


@irdl_attr_definition
class Tcgen05MMACollectorBBufferAttr(Keyword):
    name = "nvvm.tcgen05_mma_collectorb"
    KEYWORDS = "b0 b1 b2 b3"
    BARE_SINCE = 24


@irdl_attr_definition
class Tcgen05MMACollectorOpAttr(Keyword):
    name = "nvvm.tcgen05_mma_collectorop"
    KEYWORDS = "discard lastuse fill use"
    BARE_SINCE = 24


@irdl_attr_definition
class Tcgen05MMAKindAttr(Keyword):
    name = "nvvm.tcgen05_mma_kind"
    KEYWORDS = "f8f6f4 i8 f16 tf32 mxf8f6f4 mxf4 mxf4nvf4"
    BARE_SINCE = 24


@irdl_attr_definition
class Tcgen05WaitKindAttr(Keyword):
    name = "nvvm.tcgen05_wait"
    KEYWORDS = "load store"


@irdl_attr_definition
class VoteSyncKindAttr(Keyword):
    name = "nvvm.vote_sync_kind"
    KEYWORDS = "any all ballot uni"
    BARE_SINCE = 22


@irdl_attr_definition
class WGMMAScaleInAttr(Keyword):
    name = "nvvm.wgmma_scale_in"
    KEYWORDS = "one neg"


@irdl_attr_definition
class WGMMAScaleOutAttr(Keyword):
    name = "nvvm.wgmma_scale_out"
    KEYWORDS = "zero one"


@irdl_attr_definition
class WGMMATypesAttr(Keyword):
    name = "nvvm.wgmma_type"
    KEYWORDS = "f16 tf32 u8 s8 b1 bf16 e4m3 e5m2 f32 s32"


class _Shape(Data[tuple[int, ...]]):
    DIMENSIONS: ClassVar[str]

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> tuple[int, ...]:
        return tuple(parse_fields(parser, dict.fromkeys(cls.DIMENSIONS, parser.parse_integer)))

    def print_parameter(self, printer: Printer) -> None:
        print_fields(printer, **dict(zip(self.DIMENSIONS, self.data, strict=True)))


@irdl_attr_definition
class MMAShapeAttr(_Shape):
    name = "nvvm.shape"
    DIMENSIONS = "mnk"


@irdl_attr_definition
class LdStMatrixShapeAttr(_Shape):
    name = "nvvm.ld_st_matrix_shape"
    DIMENSIONS = "mn"


@irdl_attr_definition
class TargetAttr(Verbatim):
    name = "nvvm.target"
