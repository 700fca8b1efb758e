"""Enumerations that Triton stores as `i32` attributes and prints as keywords."""

from .._definitions.keywords import Keyword


class CacheModifier(Keyword):
    NONE = 1
    CA = 2
    CG = 3
    WB = 4
    CS = 5
    WT = 6
    CV = 7


class EvictionPolicy(Keyword):
    EVICT_NORMAL = 1
    EVICT_FIRST = 2
    EVICT_LAST = 3


class MemSemantic(Keyword):
    RELAXED = 1
    ACQUIRE = 2
    RELEASE = 3
    ACQ_REL = 4


class MemSyncScope(Keyword):
    GPU = 1
    CTA = 2
    SYS = 3


class PaddingOption(Keyword):
    ZERO = 1
    NAN = 2


class RMWOp(Keyword):
    AND = 1
    OR = 2
    XOR = 3
    ADD = 4
    FADD = 5
    MAX = 6
    MIN = 7
    UMAX = 8
    UMIN = 9
    EXCH = 10


class DescriptorReduceKind(Keyword):
    ADD = 1
    MIN = 2
    MAX = 3
    INC = 4
    DEC = 5
    AND = 6
    OR = 7
    XOR = 8


class ProgramDim(Keyword):
    X = 0
    Y = 1
    Z = 2


class RoundingMode(Keyword):
    RTZ = 0
    RTNE = 1


class PropagateNan(Keyword):
    NONE = 0
    ALL = 0xFFFF


class InputPrecision(Keyword):
    TF32 = 0
    TF32X3 = 1
    IEEE = 2
    BF16X3 = 3
    BF16X6 = 4


class ScaleDotElemType(Keyword):
    E4M3 = 0
    E5M2 = 1
    E2M3 = 2
    E3M2 = 3
    E2M1 = 4
    BF16 = 5
    FP16 = 6


class AddressSpace(Keyword):
    DESCRIPTOR = 0
    GLOBAL = 1
    CONSTANT = 4
