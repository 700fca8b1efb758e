"""Reads the fenced blocks of a page of the manual, and runs them. docs/testing.md has the marks."""

import contextlib
import io
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

from judges import ROOT

from warploom.syntax.source import Source
from warploom.tools.toolchain import Toolchain

FENCE = re.compile(r"^( *)```(\S*)([^\n]*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
_LOCATION = re.compile(r" loc\((?:[^()]|\([^()]*\))*\)")


@dataclass
class Block:
    where: str
    language: str
    marks: dict[str, str]
    text: str

    def commands(self):
        """The commands of a console block, each with the output shown for it."""
        found = re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", self.text, re.MULTILINE)
        assert self.text.startswith("$ "), f"{self.where}: a console block starts with '$ '"
        return found


def blocks_of(page: Path) -> list[Block]:
    text = page.read_text(encoding="utf-8")
    return [
        Block(
            f"{page.name}:{text.count(chr(10), 0, fence.start()) + 1}",
            fence[2],
            dict(mark.partition("=")[::2] for mark in fence[3].split()),
            re.sub(rf"(?m)^{fence[1]}", "", fence[4]),
        )
        for fence in FENCE.finditer(text)
    ]


def mismatch(shown: str, actual: str) -> str | None:
    """Why `actual` is not what a page shows, or None. `...` stands for any lines, or any text."""
    lines = [line.strip() for line in actual.splitlines() if line.strip()]
    reachable = {0}
    for wanted in filter(None, map(str.strip, shown.splitlines())):
        if wanted == "...":
            reachable = set(range(min(reachable), len(lines) + 1))
            continue
        pattern = re.compile(".*".join(map(re.escape, wanted.split("..."))))
        reachable = {
            at + 1
            for at in reachable
            if at < len(lines)
            and (pattern.fullmatch(lines[at]) or pattern.fullmatch(_LOCATION.sub("", lines[at])))
        }
        if not reachable:
            return f"this line is not there: {wanted}"
    return None if len(lines) in reachable else f"this is not shown: {lines[max(reachable)]}"


class Reader:
    """Someone who works through one page in `folder`, with the commands that are in `programs`."""

    def __init__(self, folder: Path, programs: Path = Path(sys.executable).parent):
        self.folder = folder
        self.names = {"__name__": "__main__"}
        self.output = ""
        self.environment = {
            **os.environ,
            "PATH": os.pathsep.join([str(programs), os.environ["PATH"]]),
            "TRITON_CACHE_DIR": str(folder / ".triton"),
            "TRITON_DEFAULT_FP_FUSION": "1",
            "PYTHONUNBUFFERED": "1",
        }
        self.programs = programs

    def add_checkout(self):
        shutil.copytree(ROOT / "examples", self.folder / "examples")
        for name in ("benchmarks", "docs", "tests", "lit_tests"):
            (self.folder / name).symlink_to(ROOT / name)
        # The real script would reinstall into the environment that the tests are running in.
        (self.folder / "scripts").mkdir()
        (self.folder / "scripts/warploom-opt").symlink_to(self.programs / "warploom-opt")

    def read(self, blocks: list[Block]):
        for block, following in zip_longest(blocks, blocks[1:]):
            if "output" in block.marks:
                self._compare(block, block.text, self.output)
            elif "from" in block.marks:
                text = (self.folder / block.marks["from"]).read_text(encoding="utf-8")
                self._compare(block, f"...\n{block.text}\n...", text)
            elif "file" in block.marks:
                path = self.folder / block.marks["file"]
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(block.text, encoding="utf-8")
                self._parse(block)
            elif block.language == "console":
                self._type(block, following if following and "output" in following.marks else None)
            elif block.language == "python":
                self._execute(block)
            elif block.language == "sh":
                _check_unrun(block)
            else:
                assert block.language in ("mlir", "text"), f"{block.where}: nothing runs this block"
                self._parse(block)

    def _compare(self, block, shown, actual):
        problem = mismatch(shown, actual)
        assert problem is None, f"{block.where}: {problem}\n\nThe real text:\n{actual[:20000]}"

    def _parse(self, block):
        if block.language == "mlir" and "invalid" not in block.marks:
            load = [self.folder / block.marks["load"]] if "load" in block.marks else []
            Toolchain(load).parse(Source(block.where, block.text))

    def _type(self, block, output_block):
        commands = block.commands()
        for number, (command, shown) in enumerate(commands, 1):
            done = subprocess.run(
                ["bash", "-o", "pipefail", "-c", command],
                cwd=self.folder,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                timeout=600,
            )
            self.output = done.stdout
            if output_block and number == len(commands) and not shown.strip():
                shown = output_block.text
            self._compare(block, shown, done.stdout)
            assert bool(done.returncode) == ("error:" in shown), (
                f"{block.where}: `{command}` ended with status {done.returncode}\n{done.stdout}"
            )

    def _execute(self, block):
        printed = io.StringIO()
        with contextlib.chdir(self.folder), contextlib.redirect_stdout(printed):
            exec(compile(block.text, block.where, "exec", dont_inherit=True), self.names)
        self.output = printed.getvalue()


def _check_unrun(block):
    """A command that needs a GPU, the network or minutes: its script and flags must exist."""
    for command in block.text.replace("\\\n", " ").splitlines():
        assert not command.startswith("warploom"), f"{block.where}: use a console block"
        for script in re.finditer(r"\b(?:benchmarks|scripts|tests|examples)/[\w/.-]+", command):
            path = ROOT / script[0]
            assert path.exists(), f"{block.where}: there is no {script[0]}"
            if path.suffix == ".py" and script[0].startswith("benchmarks"):
                for flag in re.findall(r" (--[\w-]+)", command[script.end() :]):
                    assert flag in path.read_text(), f"{block.where}: {path.name} has no {flag}"
