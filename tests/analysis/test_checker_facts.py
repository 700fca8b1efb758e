"""Facts about arguments, whether the user states them or the kernel assumes them."""

import re

import pytest
from branchy_kernels import HEAD
from hypothesis import given, settings
from hypothesis import strategies as st

from warploom.analysis.checker import check
from warploom.analysis.checker.facts import FactError, parse_facts
from warploom.syntax.text import parse

STORE = "ttg.local_store %x, %tile : !rows -> !tile\n"
LOAD = "%y = ttg.local_load %tile : !tile -> !cols\n"
RACE = STORE + LOAD


def findings(body, facts="", arguments=""):
    text = HEAD.replace("ARGUMENTS", arguments) + body + "\ntt.return\n}\n}"
    (report,) = check(parse(text), "synced", facts=parse_facts(facts) if facts else ())
    return report.findings


def severities(*arguments):
    return [finding.severity for finding in findings(*arguments)]


def race_if(predicate, left, right):
    constant = f"%k = arith.constant {right} : i32\n" if isinstance(right, int) else ""
    test = f"%if = arith.cmpi {predicate}, {left}, {'%k' if constant else right} : i32"
    return f"{constant}{test}\nscf.if %if {{\n{RACE}}}\n"


def test_a_loop_that_is_said_to_run_keeps_its_barrier():
    body = STORE + "scf.for %i = %c0 to %n step %c1 : i32 { ttg.barrier local }\n" + LOAD
    assert severities(body) == severities(body, "n >= 0") == severities(body, "m >= 1") == ["error"]
    for fact in ("n >= 1", "0 < %n < 9", "kernel: n > m, m >= 0", "arg2 == 128", "n in (3, 500)"):
        assert severities(body, fact) == [], fact
    assert severities(body, "other: n >= 1") == ["error"]


@pytest.mark.parametrize(
    ("test", "excluded", "allowed"),
    [
        (("ne", "%n", 128), "n == 128", "n >= 128"),
        (("eq", "%n", 1000), "n % 16 == 0", "n % 8 == 0"),
        (("eq", "%n", 1000), "n % 16 == 1", "n % 16 == 8"),
        (("sgt", "%n", "%m"), "n <= m", "n <= m + 1"),
        (("sgt", "%n", 1000), "n == 2 * m, m <= 500", "n == 2 * m, m <= 501"),
        (("sgt", "%n", 1000), "n < m; m < 1002", "n < m; m < 1003"),
        (("eq", "%n", 5), "n < 0 or n > 9", "not (n < 0 or n > 9)"),
        (("slt", "%n", 0), "n >= 0", "n < -7"),
        (("sgt", "%n", 1000), "min(n, 9) == n", "n & (n - 1) == 0"),
        (("sgt", "%n", 1000), "n <= 2**9", "n % m == 0, m == 96"),
    ],
)
def test_a_side_counts_only_if_the_facts_allow_it(test, excluded, allowed):
    assert severities(race_if(*test), excluded) == []
    assert severities(race_if(*test), allowed) == ["error"]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.integers(0, 40), st.integers(0, 40), st.integers(1, 9), st.integers(0, 90), st.data())
def test_agrees_with_trying_every_number(low, span, divisor, bound, data):
    fact = f"{low} <= n <= {low + span} and n % {divisor} == {data.draw(st.integers(0, divisor))}"
    numbers = [n for n in range(100) if eval(fact, {"n": n})]
    found = findings(race_if("sgt", "%n", bound), fact)
    if not numbers:
        assert found[0].kind == "assumption"
    elif max(numbers) > bound:
        assert all(int(n) in numbers for n in re.findall(r"%n = (\d+)", found[0].witness))
        assert found[0].severity == "error"
    else:
        assert found == []


def test_trip_counts_start_at_the_fewest_that_the_facts_allow():
    body = f"""
        %even = scf.for %i = %c0 to %n step %c1 iter_args(%a = %c1) -> i32 : i32 {{
          %b = arith.xori %a, %c1 : i32
          ttg.barrier local
          scf.yield %b : i32
        }}
        {race_if("eq", "%even", 0)}"""
    (finding,) = findings(body, "n >= 200")
    assert finding.witness == "with %n = 201; given n >= 200"
    assert findings(body, "n >= 200, n % 2 == 0") == []


def test_a_fact_too_large_to_run_warns_only_if_there_is_a_report_without_it():
    loop = """scf.for %i = %c0 to %n step %c1 : i32 {
        %square = arith.muli %i, %i : i32
        %if = arith.cmpi eq, %square, %c1 : i32
        scf.if %if { ttg.barrier local }
    }
    """
    assert findings(loop, "n >= 10**7") == []
    assert {each.kind for each in findings(loop + RACE, "n >= 10**7")} == {"undecided"}


def test_an_argument_goes_by_its_name_in_the_source():
    arguments = ', %7: i32 loc("K"("kernel.py":1:1)), %desc.shape.0: i64, %flag: i1'
    assert severities(race_if("eq", "%7", 1), "K > desc.shape.0 > 2**40", arguments)[0] == "error"
    assert severities(race_if("eq", "%7", 1), "K > desc.shape.0 > 2", arguments) == []
    assert severities(f"scf.if %flag {{\n{RACE}}}", "not flag", arguments) == []


@pytest.mark.parametrize(
    ("facts", "expected"),
    [
        ("m > 0, n > 5, n < 3", "'n > 5' together with 'n < 3'"),
        ("n < m, m < k, k < n", "'n < m' together with 'm < k' together with 'k < n'"),
        ("n % 2 == 1, n % 4 == 0", "'n % 2 == 1' together with 'n % 4 == 0'"),
        ("k == 24", "'k == 24'; it was compiled for k % 16 == 0"),
        ("n > 2**31", "'n > 2**31'"),
    ],
)
def test_facts_that_cannot_all_hold_are_an_error_and_hide_nothing(facts, expected):
    conflict, race = findings(RACE, facts, ", %k: i32 {tt.divisibility = 16 : i32}")
    assert (conflict.severity, race.kind) == ("error", "missing-barrier")
    assert conflict.message.endswith(f"that satisfy {expected}")


@pytest.mark.parametrize(
    "facts",
    [
        "n < m, m < k, n >= 70",
        "n == m + k, m > k > 100",
        "n % m == 0, m > 40, n > m",
        "n * m == 64",
    ],
)
def test_relations_that_can_hold_draw_no_error(facts):
    assert findings("", facts, ", %k: i32 {tt.divisibility = 16 : i32}") == []


@pytest.mark.parametrize(
    "text",
    [
        *("", "n >", "n = 1", "1 < 2", "n / 2 > 1", "n > 1.5", "n + 1", "f(n) > 1", "n > 'a'"),
        *("n > 1,", "(" * 240 + "n", "n > 1" + "0" * 600, "n\0 > 1"),
    ],
    ids=lambda text: ascii(text[:12]),
)
def test_refuses_what_is_no_fact(text):
    with pytest.raises(FactError):
        parse_facts(text)


ASSUME = "%big = arith.cmpi sgt, %m, %c1 : i32\nllvm.intr.assume %big : i1\n"
SQUARE = """%k = arith.constant 7919 : i32
    %square = arith.muli %n, %n : i32
    %rest = arith.remsi %square, %k : i32
    %odd = arith.constant 4242 : i32
    %if = arith.cmpi eq, %rest, %odd : i32
    """


def test_a_branch_in_front_of_an_assumption_is_checked():
    assert severities(race_if("eq", "%n", 77) + ASSUME) == ["error"]
    assert severities(race_if("sgt", "%n", "%m") + ASSUME) == ["error"]
    assert severities(race_if("slt", "%m", 1) + ASSUME) == []


def test_a_fact_may_not_contradict_the_kernels_own_assumption():
    (finding,) = findings(RACE.replace(LOAD, ASSUME), "m <= 1")
    assert (finding.severity, finding.kind) == ("error", "assumption")


def test_a_forced_branch_in_front_of_an_assumption_is_checked():
    rare = f"{SQUARE}scf.if %if {{\n{RACE}}}\n"
    assert severities(rare + ASSUME) == severities(rare) != []
