"""The tensors whose addresses the script has taken, and may hand to a kernel as integers."""

import sys
from typing import Any
from weakref import WeakKeyDictionary

_storages = WeakKeyDictionary[Any, bool]()
"""For each, whether it may be a table of further addresses."""


def note(storage: Any, is_table: bool) -> None:
    _storages[storage] = is_table or _storages.get(storage, False)


def known() -> list[tuple[int, int, Any]]:
    """The first address of each, the one past its last, and its owner."""
    spans = ((each.data_ptr(), each.nbytes(), each) for each in list(_storages))
    return [(start, start + size, each) for start, size, each in spans if start and size]


def may_hold_addresses(storage: Any) -> bool:
    return _storages.get(storage, False)


def true_device(tensor: Any) -> str:
    """Whatever it is made to say."""
    with sys.modules["torch"]._C.DisableTorchFunction():
        return tensor.device.type
