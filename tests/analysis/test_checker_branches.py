"""A kernel with many branches takes few runs, and loses no finding by that."""

import random
import re
from itertools import product
from unittest import mock

import pytest
import sketches
from branchy_kernels import BODIES, CONDITIONS, HEAD, LOAD, SHAPES, STORE, branchy
from hypothesis import given, settings
from hypothesis import strategies as st

from warploom.analysis.checker import check, checking
from warploom.syntax.source import position_of
from warploom.syntax.text import parse


def report_on(text, stage="synced"):
    (report,) = check(parse(text), stage)
    return report


@pytest.mark.parametrize(
    "kind",
    [*product(CONDITIONS, SHAPES), *product(["thresholds"], ["cf", "loop"], list(BODIES)[1:])],
    ids="-".join,
)
def test_more_branches_take_no_more_runs(kind):
    few, many = (report_on(branchy(count, *kind)) for count in (8, 20))
    assert few.findings == many.findings == []
    assert many.runs == few.runs


@pytest.mark.parametrize("shape", ["scf", "cf", "loop"])
@pytest.mark.parametrize("condition", CONDITIONS)
def test_a_race_in_one_of_many_is_found_with_its_inputs(condition, shape):
    text = branchy(48, condition, shape, racy=[23])
    report = report_on(text)
    (finding,) = report.findings
    assert (finding.severity, finding.op.results[0].name_hint) == ("error", "y23")
    assert report.runs < 40


def test_a_race_that_only_one_of_many_paths_has():
    """Branch 23 leaves a load pending. Each later branch has a barrier, and the end has none."""
    text = branchy(40, "thresholds", "scf").replace("tt.return", f"{STORE}\ntt.return")
    assert report_on(text).findings == []
    text = re.sub(r"(%y23 = .*)\s*ttg.barrier local", r"\1", text)
    text = re.sub(r"(scf.if %if24 \{)", r"\1\nttg.barrier local", text)
    (finding,) = report_on(text).findings
    assert finding.witness == "with %n = 26"


def test_sides_that_no_inputs_take_together_draw_no_report():
    text = re.sub(r"(%y\d+ = .*)\s*ttg.barrier local", r"\1", branchy(12, "cases", "scf"))
    assert report_on(text).findings == []


def test_a_long_row_of_early_returns_is_proved_dead():
    assert report_on(branchy(40, "thresholds", "exits", racy=[39])).findings == []


@pytest.mark.parametrize(
    "code",
    [
        "store if(n == 1) barrier } load",
        "store if(n == 1) barrier else } load",
        "if(n == 5) store } if(m == 7) store } if(m != 7) load }",
        "store if(n != 5) barrier if(m == 1) store barrier } } load",
        "if(n == 5) store else barrier } if(m == 7) load }",
        "if(n == 5) barrier } store if(n == 5) load }",
    ],
)
def test_the_branches_that_a_race_rests_on_go_back_to_the_search(code):
    words = {"store": STORE, "load": LOAD, "barrier": "ttg.barrier local", "else": "} else {"}
    text = HEAD.replace("ARGUMENTS", "")
    for number, (name, how, bound, word) in enumerate(
        re.findall(r"if\((\w) (..) (\d)\)|(\S+)", code)
    ):
        test = f"""%k$ = arith.constant {bound} : i32
            %if$ = arith.cmpi {"eq" if how == "==" else "ne"}, %{name}, %k$ : i32
            scf.if %if$ {{"""
        text += (test if name else words.get(word, word)).replace("$", str(number)) + "\n"
    assert len(faults(text + "tt.return\n}\n}", "synced", 1)) == 1


def test_so_does_one_that_tells_which_slot_to_try():
    ring = "!ttg.memdesc<4x64x64xf16, #tile, #ttg.shared_memory, mutable>"
    end = f"""%c3 = arith.constant 3 : i32
        %ring = ttg.local_alloc : () -> {ring}
        %k = arith.andi %n, %c3 : i32
        %slot = ttg.memdesc_index %ring[%k] : {ring} -> !tile
        %last = ttg.memdesc_index %ring[%c3] : {ring} -> !tile
        ttg.local_store %x, %slot : !rows -> !tile
        %is_last = arith.cmpi eq, %k, %c3 : i32
        scf.if %is_last {{
          %y = ttg.local_load %last : !tile -> !cols
        }}
        tt.return"""
    (finding,) = report_on(branchy(8, "arguments", "scf").replace("tt.return", end)).findings
    assert finding.witness == "slot 3; with %n = 3"


@pytest.mark.parametrize("slot", range(9))
def test_each_slot_that_an_argument_can_pick_is_tried(slot):
    ring = "!ttg.memdesc<9x64x64xf16, #tile, #ttg.shared_memory, mutable>"
    end = f"""%c7 = arith.constant 7 : i32
        %fixed = arith.constant {slot} : i32
        %ring = ttg.local_alloc : () -> {ring}
        %k = arith.andi %n, %c7 : i32
        %picked = ttg.memdesc_index %ring[%k] : {ring} -> !tile
        %read = ttg.memdesc_index %ring[%fixed] : {ring} -> !tile
        ttg.local_store %x, %picked : !rows -> !tile
        %y = ttg.local_load %read : !tile -> !cols
        tt.return"""
    findings = report_on(branchy(0, "arguments", "scf").replace("tt.return", end)).findings
    assert [each.witness[:6] for each in findings] == [f"slot {slot}"] * (slot < 8)


def test_so_do_those_behind_work_that_may_be_unfinished_at_the_end():
    text = re.sub("ttg.local_dealloc.*", "", sketches.kernel("out if{ else sent }", "3.9"))
    assert len(faults(text, "synced", 1)) == 1


THEMES = [
    ["store", "load", "barrier", "barrier", "store barrier load barrier", "barrier store:C"],
    ["barrier store barrier", "fence barrier", "fence", "out sent barrier", "convert"],
    ["sent barrier", "barrier store fence barrier", "out", "out:C", "sent"],
    ["copy", "copied", "copied barrier", "load barrier", "copy:C copied barrier"],
    ["write", "read", "barrier", "barrier write barrier"],
    ["load", "barrier store barrier", "fence", "init barrier expect tma wait barrier inval"],
    ["dot dotted", "dot dotted barrier", "store fence barrier", "barrier store barrier"],
]


def random_kernel(chance):
    """Its branches nest, have one side or two, and test one of four arguments."""

    phrases = ["barrier", *chance.choice(THEMES)]

    def words(depth):
        for _ in range(chance.randint(1, 3 if depth else 6)):
            if depth < 2 and chance.random() < 0.55 - 0.3 * depth:
                opening = chance.choice(["if{"] * 5 + ["for{"])
                has_else = opening == "if{" and chance.random() < 0.3
                other = ["else", *words(depth + 1)] if has_else else []
                yield from (opening, *words(depth + 1), *other, "}")
            else:
                yield chance.choice(phrases)

    text = sketches.kernel(" ".join([*words(0), "copied sent"]), "3.9")
    tests = [f"{how}, %{name}, %c1" for how in ("eq", "eq", "ne") for name in "abcd"]
    text = re.sub("sgt, %n, %c1", lambda _: chance.choice(tests), text)
    return text.replace("%n: i32", ", ".join(f"%{name}: i32" for name in "nabcd"))


def faults(text, stage, many_branches):
    with mock.patch.object(checking, "MANY_BRANCHES", many_branches):
        return {position_of(each.op).line for each in report_on(text, stage).findings}


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.integers(0, 1 << 32), st.sampled_from(["synced", "ttgir"]))
def test_screening_loses_no_finding(seed, stage):
    text = random_kernel(random.Random(seed))
    assert faults(text, stage, 1) >= faults(text, stage, 1000)
