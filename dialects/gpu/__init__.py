"""MLIR's `gpu` dialect: kernels, their ids and barriers, and how a host launches them."""
# ruff: noqa: F403

from .._definitions.dialect import dialect_of
from .attributes import *
from .host import *
from .kernels import *
from .launch import *
from .matrices import *
from .threads import *

DIALECT = dialect_of("gpu", globals())
