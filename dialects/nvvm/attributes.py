"""The enumerations and shapes that nvvm ops take."""

from typing import ClassVar

from xdsl.ir import Data
from xdsl.parser import AttrParser
from xdsl.printer import Printer

from .._definitions.attributes import Verbatim, parse_fields, print_fields
from .._definitions.lazy import irdl_attr_definition
from .._definitions.llvm_releases import LlvmKeyword


@irdl_attr_definition
class BarrierReductionAttr(LlvmKeyword):
    name = "nvvm.reduction"
    KEYWORDS = "popc and or"


@irdl_attr_definition
class BlockScaleFormatAttr(LlvmKeyword):
    name = "nvvm.block_scale_format"
    KEYWORDS = "ue8m0 ue4m3"


@irdl_attr_definition
class CTAGroupKindAttr(LlvmKeyword):
    name = "nvvm.cta_group"
    KEYWORDS = "cta_1 cta_2"


@irdl_attr_definition
class CacheEvictionPriorityAttr(LlvmKeyword):
    name = "nvvm.cache_eviction_priority"
    KEYWORDS = "evict_normal evict_first evict_last evict_unchanged no_allocate"
    BARE_SINCE = 22


@irdl_attr_definition
class ClusterLaunchControlQueryTypeAttr(LlvmKeyword):
    name = "nvvm.cluster_launch_control_query_type"
    KEYWORDS = "is_canceled get_first_cta_id_x get_first_cta_id_y get_first_cta_id_z"
    BARE_SINCE = 22


@irdl_attr_definition
class DotAccumulateTypeAttr(LlvmKeyword):
    name = "nvvm.dot_accumulate_type"
    KEYWORDS = "signed unsigned"


@irdl_attr_definition
class FPRoundingModeAttr(LlvmKeyword):
    name = "nvvm.fp_rnd_mode"
    KEYWORDS = "none rn rm rp rz rna rs"


@irdl_attr_definition
class GridDepActionAttr(LlvmKeyword):
    name = "nvvm.grid_dep_action"
    KEYWORDS = "wait launch_dependents"
    BARE_SINCE = 22


@irdl_attr_definition
class LdStMatrixEltTypeAttr(LlvmKeyword):
    name = "nvvm.ld_st_matrix_elt_type"
    KEYWORDS = "b16 b8 b8x16.b6x16_p32 b8x16.b4x16_p64"


@irdl_attr_definition
class LoadCacheModifierAttr(LlvmKeyword):
    name = "nvvm.load_cache_modifier"
    KEYWORDS = "ca cg cs lu cv"
    BARE_SINCE = 22


@irdl_attr_definition
class MMAB1OpAttr(LlvmKeyword):
    name = "nvvm.mma_b1op"
    KEYWORDS = "none xor_popc and_popc"


@irdl_attr_definition
class MMABlockScaleKindAttr(LlvmKeyword):
    name = "nvvm.block_scale_kind"
    KEYWORDS = "mxf8f6f4 mxf4 mxf4nvf4"


@irdl_attr_definition
class MMAFragAttr(LlvmKeyword):
    name = "nvvm.mma_frag"
    KEYWORDS = "a b c"
    BARE_SINCE = 24


@irdl_attr_definition
class MMAIntOverflowAttr(LlvmKeyword):
    name = "nvvm.mma_int_overflow"
    KEYWORDS = "satfinite wrapped"


@irdl_attr_definition
class MMAKindAttr(LlvmKeyword):
    name = "nvvm.mma_kind"
    KEYWORDS = "f8f6f4"


@irdl_attr_definition
class MMALayoutAttr(LlvmKeyword):
    name = "nvvm.mma_layout"
    KEYWORDS = "row col"


@irdl_attr_definition
class MMATypesAttr(LlvmKeyword):
    name = "nvvm.mma_type"
    KEYWORDS = "f16 f32 tf32 bf16 s8 u8 s32 s4 u4 b1 f64 e4m3 e5m2 e3m2 e2m3 e2m1"


@irdl_attr_definition
class MatchSyncKindAttr(LlvmKeyword):
    name = "nvvm.match_sync_kind"
    KEYWORDS = "any all"
    BARE_SINCE = 22


@irdl_attr_definition
class MemOrderKindAttr(LlvmKeyword):
    name = "nvvm.mem_order"
    KEYWORDS = "weak relaxed acquire release acq_rel sc mmio volatile"


@irdl_attr_definition
class MemScopeKindAttr(LlvmKeyword):
    name = "nvvm.mem_scope"
    KEYWORDS = "cta cluster gpu sys"
    BARE_SINCE = 24


@irdl_attr_definition
class MemorySpaceAttr(LlvmKeyword):
    name = "nvvm.memory_space"
    KEYWORDS = "generic global shared constant local tensor shared_cluster"


@irdl_attr_definition
class PermuteModeAttr(LlvmKeyword):
    name = "nvvm.permute_mode"
    KEYWORDS = "default f4e b4e rc8 ecl ecr rc16"


@irdl_attr_definition
class PrefetchCacheLevelAttr(LlvmKeyword):
    name = "nvvm.prefetch_cache_level"
    KEYWORDS = "L1 L2"
    BARE_SINCE = 22


@irdl_attr_definition
class ProxyKindAttr(LlvmKeyword):
    name = "nvvm.proxy_kind"
    KEYWORDS = "alias async async.global async.shared tensormap generic"


@irdl_attr_definition
class ReduxKindAttr(LlvmKeyword):
    name = "nvvm.redux_kind"
    KEYWORDS = "add and max min or umax umin xor fmin fmax"
    BARE_SINCE = 22


@irdl_attr_definition
class ReductionKindAttr(LlvmKeyword):
    name = "nvvm.reduction_kind"
    KEYWORDS = "add and max min or umax umin xor fmin fmax"
    BARE_SINCE = 24


@irdl_attr_definition
class SaturationModeAttr(LlvmKeyword):
    name = "nvvm.sat_mode"
    KEYWORDS = "none satfinite sat"


@irdl_attr_definition
class ScaleVecSizeAttr(LlvmKeyword):
    name = "nvvm.scale_vec_size"
    KEYWORDS = "x1 x2 x4"


@irdl_attr_definition
class SetMaxRegisterActionAttr(LlvmKeyword):
    name = "nvvm.action"
    KEYWORDS = "decrease increase"
    BARE_SINCE = 22


@irdl_attr_definition
class SharedSpaceAttr(LlvmKeyword):
    name = "nvvm.shared_space"
    KEYWORDS = "cta cluster"


@irdl_attr_definition
class ShflKindAttr(LlvmKeyword):
    name = "nvvm.shfl_kind"
    KEYWORDS = "bfly up down idx"
    BARE_SINCE = 22


@irdl_attr_definition
class TMALoadModeAttr(LlvmKeyword):
    name = "nvvm.tma_load_mode"
    KEYWORDS = "tile im2col im2col_w im2col_w_128 tile_gather4"
    BARE_SINCE = 24


@irdl_attr_definition
class TMAReduxKindAttr(LlvmKeyword):
    name = "nvvm.tma_redux_kind"
    KEYWORDS = "add max min inc dec and or xor"
    BARE_SINCE = 24


@irdl_attr_definition
class TMAStoreModeAttr(LlvmKeyword):
    name = "nvvm.tma_store_mode"
    KEYWORDS = "tile im2col tile_scatter4"
    BARE_SINCE = 24


@irdl_attr_definition
class Tcgen05CpMulticastAttr(LlvmKeyword):
    name = "nvvm.tcgen05_cp_multicast"
    KEYWORDS = "none warpx2_02_13 warpx2_01_23 warpx4"
    BARE_SINCE = 24


@irdl_attr_definition
class Tcgen05CpShapeAttr(LlvmKeyword):
    name = "nvvm.tcgen05_cp_shape"
    KEYWORDS = "shape_128x256b shape_4x256b shape_128x128b shape_64x128b shape_32x128b"
    BARE_SINCE = 24


@irdl_attr_definition
class Tcgen05CpSrcFormatAttr(LlvmKeyword):
    name = "nvvm.tcgen05_cp_src_fmt"
    KEYWORDS = "b6x16_p32 b4x16_p64"


@irdl_attr_definition
class Tcgen05FenceKindAttr(LlvmKeyword):
    name = "nvvm.tcgen05_fence"
    KEYWORDS = "before after"


@irdl_attr_definition
class Tcgen05LdStShapeAttr(LlvmKeyword):
    name = "nvvm.tcgen05_ldst_shape"
    KEYWORDS = "shape_16x64b shape_16x128b shape_16x256b shape_32x32b shape_16x32bx2"
    BARE_SINCE = 24


@irdl_attr_definition
class Tcgen05MMABlockScaleAttr(LlvmKeyword):
    name = "nvvm.tcgen05_mma_block_scale"
    KEYWORDS = "default block16 block32"
    BARE_SINCE = 24


@irdl_attr_definition
class Tcgen05MMACollectorBBufferAttr(LlvmKeyword):
    name = "nvvm.tcgen05_mma_collectorb"
    KEYWORDS = "b0 b1 b2 b3"
    BARE_SINCE = 24


@irdl_attr_definition
class Tcgen05MMACollectorOpAttr(LlvmKeyword):
    name = "nvvm.tcgen05_mma_collectorop"
    KEYWORDS = "discard lastuse fill use"
    BARE_SINCE = 24


@irdl_attr_definition
class Tcgen05MMAKindAttr(LlvmKeyword):
    name = "nvvm.tcgen05_mma_kind"
    KEYWORDS = "f8f6f4 i8 f16 tf32 mxf8f6f4 mxf4 mxf4nvf4"
    BARE_SINCE = 24


@irdl_attr_definition
class Tcgen05WaitKindAttr(LlvmKeyword):
    name = "nvvm.tcgen05_wait"
    KEYWORDS = "load store"


@irdl_attr_definition
class VoteSyncKindAttr(LlvmKeyword):
    name = "nvvm.vote_sync_kind"
    KEYWORDS = "any all ballot uni"
    BARE_SINCE = 22


@irdl_attr_definition
class WGMMAScaleInAttr(LlvmKeyword):
    name = "nvvm.wgmma_scale_in"
    KEYWORDS = "one neg"


@irdl_attr_definition
class WGMMAScaleOutAttr(LlvmKeyword):
    name = "nvvm.wgmma_scale_out"
    KEYWORDS = "zero one"


@irdl_attr_definition
class WGMMATypesAttr(LlvmKeyword):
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
