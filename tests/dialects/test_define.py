"""Lazy definitions behave as xDSL's eager ones do."""

import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import FrozenInstanceError
from threading import Barrier

import pytest
from xdsl.context import Context
from xdsl.dialects.builtin import Builtin, IntAttr, i32
from xdsl.ir import ParametrizedAttribute
from xdsl.irdl import IRDLOperation, result_def, traits_def
from xdsl.parser import Parser
from xdsl.traits import Pure
from xdsl.utils.exceptions import VerifyException

from warploom.dialects._definitions.lazy import irdl_attr_definition, irdl_op_definition
from warploom.dialects.registry import all_dialects


def new_op_class():
    @irdl_op_definition
    class Zero(IRDLOperation):
        name = "x.zero"
        result = result_def(i32)
        traits = traits_def(Pure())
        assembly_format = "attr-dict"

    return Zero


@pytest.mark.parametrize("dialect", all_dialects(), ids=lambda dialect: dialect.name)
def test_every_class_can_be_defined(dialect):
    """Being lazy, a faulty definition would otherwise show only when a user meets it."""
    for member in (*dialect.operations, *dialect.attributes):
        if issubclass(member, IRDLOperation | ParametrizedAttribute):
            assert member.get_irdl_definition().name == member.name


def test_traits_and_the_format_work_before_any_op_exists():
    assert new_op_class().has_trait(Pure)
    context = Context()
    context.load_dialect(Builtin)
    context.load_op(new_op_class())
    assert str(Parser(context, "%0 = x.zero").parse_op()).strip() == "%0 = x.zero"


def test_threads_never_see_half_a_definition():
    classes, start = [new_op_class() for _ in range(30)], Barrier(4)

    def use(op_class):
        start.wait()
        with pytest.raises(VerifyException):
            op_class.create().verify_()
        return op_class.create(result_types=[i32]).result.type

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            assert set(pool.map(use, [each for each in classes for _ in range(4)])) == {i32}
    finally:
        sys.setswitchinterval(interval)


def test_attributes_are_checked_frozen_values():
    @irdl_attr_definition
    class Size(ParametrizedAttribute):
        name = "x.size"
        value: IntAttr

    one = Size(IntAttr(1))
    assert len({one, Size(IntAttr(1)), Size(IntAttr(2))}) == 2
    assert one != IntAttr(1)
    with pytest.raises(FrozenInstanceError):
        one.value = IntAttr(2)
    with pytest.raises(VerifyException):
        Size(i32)
