"""MLIR's `nvgpu` dialect: NVIDIA's copies, mbarriers and MMAs on memrefs and vectors."""
# ruff: noqa: F403

from .._definitions.dialect import dialect_of
from .copies import *
from .mbarriers import *
from .types import *
from .warp import *
from .warpgroup import *

DIALECT = dialect_of("nvgpu", globals())
