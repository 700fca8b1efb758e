"""What Triton and `ptxas` make of a kernel. Only `tools` can ask them."""

from collections.abc import Callable
from typing import Protocol


class Assembly(Protocol):
    llvm_ir: str
    ptx: str
    """Both with line numbers."""
    shared: int
    """The bytes of a CTA."""
    warps: int

    @property
    def registers(self) -> int: ...

    @property
    def spills(self) -> int:
        """The bytes of spill stores."""
        ...

    @property
    def is_serialized(self) -> bool:
        """Whether `ptxas` waits for each wgmma before it issues the next."""
        ...


Assemble = Callable[[str], Assembly]
"""From the text of TTGIR. It raises PassFailedException."""
