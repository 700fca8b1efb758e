"""A folder through which child processes report to the process that opened a block."""

import json
import os
import shutil
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Self


class Mailbox(NamedTuple):
    folder: str
    owner: int
    """The id of the process that reads it."""
    owners_stderr: str

    @classmethod
    def create(cls) -> Self:
        return cls(tempfile.mkdtemp(prefix="warploom-reports-"), os.getpid(), _stderr())

    @property
    def is_ours(self) -> bool:
        return self.owner == os.getpid()

    @property
    def shares_stderr(self) -> bool:
        return self.owners_stderr == _stderr()

    def post(self, kind: str, content: Any) -> None:
        """A report appears whole or not at all. After the block has closed, nobody is listening."""
        with suppress(FileNotFoundError):
            handle, draft = tempfile.mkstemp(prefix=f"{time.time_ns()}-", dir=self.folder)
            with open(handle, "w", encoding="utf-8") as file:
                json.dump([kind, content], file)
            os.rename(draft, f"{draft}.json")

    def take(self) -> list[tuple[str, Any]]:
        """The new reports, oldest first."""
        reports: list[tuple[str, Any]] = []
        for path in sorted(Path(self.folder).glob("*.json")) if self.is_ours else ():
            with suppress(FileNotFoundError):  # another thread has taken it
                kind, content = json.loads(path.read_bytes())
                path.unlink()
                reports.append((kind, content))
        return reports

    def remove(self) -> None:
        if self.is_ours:
            shutil.rmtree(self.folder, ignore_errors=True)


def _stderr() -> str:
    try:
        status = os.fstat(2)
    except OSError:
        return "closed"
    return f"{status.st_dev}:{status.st_ino}"
