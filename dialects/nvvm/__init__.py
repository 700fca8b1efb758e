"""MLIR's `nvvm` dialect, whose ops are single PTX instructions."""
# ruff: noqa: F403

from .._definitions.dialect import dialect_of
from .attributes import *
from .barriers import *
from .copies import *
from .matrices import *
from .mbarriers import *
from .registers import *
from .tcgen05 import *
from .tcgen05_mma import *
from .tma import *
from .warps import *
from .wgmma import *

DIALECT = dialect_of("nvvm", globals())
