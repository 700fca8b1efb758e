import re

import pytest
from doc_examples import FENCE, Block, Reader, blocks_of, mismatch
from judges import ROOT, needs_iree, needs_mlir, needs_triton

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
NEEDS = {"triton": needs_triton, "iree": needs_iree, "mlir": needs_mlir}
# test_install.py works through this one, with nothing but the wheel.
RUN_ELSEWHERE = ROOT / "docs/writing-a-pattern.md"


def _name(page):
    return str(page.relative_to(ROOT))


def _with_needs(page):
    needs = {need for block in blocks_of(page) for need in block.marks.get("needs", "").split(",")}
    return pytest.param(page, id=_name(page), marks=[NEEDS[need] for need in sorted(needs - {""})])


@pytest.mark.parametrize(
    "page", [_with_needs(page) for page in PAGES if blocks_of(page) and page != RUN_ELSEWHERE]
)
def test_examples_do_what_the_page_shows(page, tmp_path, monkeypatch):
    reader = Reader(tmp_path)
    for name in ("TRITON_CACHE_DIR", "TRITON_DEFAULT_FP_FUSION"):
        monkeypatch.setenv(name, reader.environment[name])
    reader.add_checkout()
    reader.read(blocks_of(page))


def _prose(page):
    return FENCE.sub("", page.read_text(encoding="utf-8"))


def _links(page):
    text = re.sub(r"`[^`\n]*`", "", _prose(page))
    targets = re.findall(r"\]\((?!https?:)([^)#\s]+)[^)]*\)", text)
    return [(page.parent / target).resolve() for target in targets]


@pytest.mark.parametrize("page", PAGES, ids=_name)
def test_links_lead_somewhere_and_no_command_is_outside_a_fence(page):
    assert [link for link in _links(page) if not link.exists()] == []
    assert (
        re.findall(r"(?m)^ {4,}(?:\$ |warploom|scripts/|python3? |%\w+ = ).*", _prose(page)) == []
    )


def test_every_page_can_be_reached_from_the_readme():
    reached = [PAGES[0]]
    for page in reached:
        reached += [
            link for link in dict.fromkeys(_links(page)) if link in PAGES and link not in reached
        ]
    assert [_name(page) for page in PAGES if page not in reached] == []


@pytest.mark.parametrize(
    ("shown", "matches"),
    [
        ("a\n  b c\nd", True),
        ("a\n...\nd", True),
        ("...\nb ...\n...", True),
        ("a\nd", False),
        ("a\nb c", False),
        ("...\nd\n...\na", False),
        ("", False),
    ],
)
def test_shown_text_must_match(shown, matches):
    assert (mismatch(shown, "a\nb c loc(#loc1)\n\nd\n") is None) == matches


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("console", "$ echo one\ntwo\n"),
        ("console", "$ false\n"),
        ("console", "$ echo error: none\nerror: none\n"),
        ("python", "assert False\n"),
        ("sh", "python benchmarks/launchers.py --no-such-flag\n"),
        ("sh", "warploom-opt in.mlir\n"),
        ("bash", "true\n"),
    ],
)
def test_a_wrong_example_is_caught(language, text, tmp_path):
    with pytest.raises(AssertionError):
        Reader(tmp_path).read([Block("page.md:1", language, {}, text)])
