"""What GPU kernels use of MLIR's `llvm` dialect."""
# ruff: noqa: F403

from .._definitions.dialect import dialect_of
from .accesses import *
from .aggregates import *
from .arithmetic import *
from .attributes import *
from .casts import *
from .constants import *
from .functions import *
from .inline_asm import *
from .intrinsics import *
from .memory import *
from .types import *

DIALECT = dialect_of("llvm", globals())
