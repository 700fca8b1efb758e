"""The decorators that turn op and attribute classes into IRDL definitions."""

from xdsl.irdl import irdl_attr_definition, irdl_op_definition

__all__ = ["irdl_attr_definition", "irdl_op_definition"]
