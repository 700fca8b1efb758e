#!/usr/bin/env python3
"""Fuzzes the parser, the printer and every pass, and keeps one input for each kind of fault.

    fuzz.py --seconds 600                  structured mutations of the seeds
    fuzz.py --seconds 600 --atheris        coverage-guided (pip install atheris)
    fuzz.py --replay build/fuzz/*.mlir     are these still faults?

The seeds are the lit tests, the examples and any --seeds folders. The exit status is 1 on a fault.
"""

import argparse
import contextlib
import hashlib
import os
import resource
import signal
import sys
import time
from collections import Counter
from pathlib import Path
from random import Random

import _support  # noqa: F401
from fuzz_mutations import mutate

ROOT = Path(__file__).resolve().parents[1]
HANG_SECONDS = 10
MEMORY_BYTES = 4 << 30
LARGEST_SEED = 40_000
PIPELINE_COMMENT = "// pipelines: "


class Hang(BaseException):
    """Not an Exception, which the parser would turn into a diagnostic."""


def _raise_hang(*_):
    raise Hang


class Campaign:
    def __init__(self, folder, hang_seconds=HANG_SECONDS):
        import fuzz_checks

        self.checks = fuzz_checks
        self.variants = list(fuzz_checks.pass_variants())
        self.folder = folder
        self.hang_seconds = hang_seconds
        self.faults = Counter()
        self.inputs = self.valid = 0
        signal.signal(signal.SIGPROF, _raise_hang)

    def run(self, data, pipelines):
        """Whether the input verified and showed no fault."""
        self.inputs += 1
        try:
            signal.setitimer(signal.ITIMER_PROF, self.hang_seconds)
            is_valid = self.checks.check(data, pipelines)
        except self.checks.Finding as finding:
            is_valid = self._keep(finding.kind, str(finding), data, pipelines)
        except Hang as hang:
            import traceback

            frames = traceback.extract_tb(hang.__traceback__)
            place = Path(frames[-2].filename).name
            is_valid = self._keep(f"hang in {place}", "".join(frames.format()), data, pipelines)
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
        self.valid += is_valid
        return is_valid

    def _keep(self, kind, detail, data, pipelines):
        self.faults[kind] += 1
        if self.faults[kind] == 1:
            self.folder.mkdir(parents=True, exist_ok=True)
            path = self.folder / f"{hashlib.sha1(kind.encode()).hexdigest()[:8]}.mlir"
            path.write_bytes(data + f"\n{PIPELINE_COMMENT}{' '.join(pipelines)}\n".encode())
            path.with_suffix(".txt").write_text(detail, errors="replace")
            print(f"{path}: {kind}", flush=True)
        return False

    def pipelines(self, random):
        return random.sample(self.variants, min(len(self.variants), 6))

    def finish(self):
        print(
            f"{self.inputs} inputs, {self.valid} valid, {time.process_time():.0f} s of CPU: "
            f"{len(self.faults)} kinds of fault"
        )
        return int(bool(self.faults))


def read_seeds(folders):
    """One list of texts for each folder that has any, so that a large corpus drowns out no test."""
    from warploom.syntax.chunks import split
    from warploom.syntax.files import read_source

    groups = {}
    for folder in folders:
        for path in sorted([*folder.rglob("*.mlir"), *folder.rglob("*.ttgir")]):
            for chunk in split(read_source(path)):
                lines = chunk.source.text.split("\n")
                text = "\n".join(line for line in lines if not line.lstrip().startswith("//"))
                if 0 < len(text.strip()) < LARGEST_SEED:
                    groups.setdefault(path.parent, []).append(text)
    return list(groups.values())


def pick_seed(random, groups):
    """Sometimes in generic form, which reaches verifiers with what no custom parser would build."""
    from warploom.syntax.diagnostics import DiagnosticError
    from warploom.syntax.text import parse, to_text

    text = random.choice(random.choices(groups, [len(group) ** 0.5 for group in groups])[0])
    with contextlib.suppress(DiagnosticError):
        keep_locations = None if random.random() < 0.2 else False
        return to_text(parse(text), generic=random.random() < 0.35, locations=keep_locations)
    return text


def run_structured(args):
    campaign, random, groups = Campaign(args.out), Random(args.seed), read_seeds(args.seeds)
    deadline = time.monotonic() + args.seconds
    while time.monotonic() < deadline:
        text = pick_seed(random, groups)
        for _ in range(12):
            mutant = mutate(random, text)
            if campaign.run(mutant.encode(errors="surrogateescape"), campaign.pipelines(random)):
                text = mutant
    return campaign.finish()


def run_atheris(args):
    import atheris

    with atheris.instrument_imports(include=["warploom", "xdsl.parser"]):
        # Instrumented code is several times slower.
        campaign = Campaign(args.out, 5 * HANG_SECONDS)
        __import__("warploom.dialects.registry").dialects.registry.all_dialects()
    random, groups = Random(args.seed), read_seeds(args.seeds)
    corpus = args.out / "corpus"
    corpus.mkdir(parents=True, exist_ok=True)
    small = [text for group in groups for text in group if len(text) < 2500]
    for index, text in enumerate(random.sample(small, min(len(small), 300))):
        (corpus / f"seed{index}").write_text(text)
    deadline = time.monotonic() + args.seconds

    def test_one(data):
        campaign.run(data, campaign.pipelines(Random(len(data))))
        if time.monotonic() > deadline:
            status = campaign.finish()
            sys.stdout.flush()
            os._exit(status)

    def mutator(data, max_size, seed):
        if seed % 2:
            return atheris.Mutate(data, max_size)
        mutant = mutate(Random(seed), data.decode(errors="surrogateescape"))
        return mutant.encode(errors="surrogateescape")[:max_size]

    flags = ["-max_len=4096", "-verbosity=0", "-rss_limit_mb=4096", f"-seed={args.seed + 1}"]
    atheris.Setup([sys.argv[0], str(corpus), *flags], test_one, custom_mutator=mutator)
    atheris.Fuzz()


def replay(args):
    campaign = Campaign(args.out)
    for path in args.replay:
        data, _, pipelines = path.read_bytes().rpartition(f"\n{PIPELINE_COMMENT}".encode())
        campaign.run(data, pipelines.decode().split())
    return campaign.finish()


def main():
    cli = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    cli.add_argument("--seconds", type=float, default=60)
    cli.add_argument("--seed", type=int, default=0, help="of the random choices")
    cli.add_argument("--seeds", type=Path, nargs="*", default=[], metavar="FOLDER")
    cli.add_argument("--out", type=Path, default=ROOT / "build" / "fuzz", metavar="FOLDER")
    cli.add_argument("--atheris", action="store_true")
    cli.add_argument("--replay", type=Path, nargs="+", metavar="FILE")
    args = cli.parse_args()
    args.seeds += [ROOT / "lit_tests", ROOT / "examples"]
    if args.atheris:
        return run_atheris(args)
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    return replay(args) if args.replay else run_structured(args)


if __name__ == "__main__":
    sys.exit(main())
