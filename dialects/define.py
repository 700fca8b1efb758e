"""The decorator that turns an op class into an IRDL definition."""

from xdsl.irdl import irdl_op_definition

__all__ = ["irdl_op_definition"]
