import re
from collections import Counter

import op_reference

from warploom.dialects.registry import all_dialects


def test_the_reference_is_what_the_definitions_give():
    written = {
        path.name: path.read_text(encoding="utf-8") for path in op_reference.FOLDER.iterdir()
    }
    pages = op_reference.pages()
    stale = sorted(name for name in written | pages if written.get(name) != pages.get(name))
    assert stale == [], "run `python tests/support/op_reference.py`"


def test_no_op_borrows_a_summary_and_each_shows_what_its_constructor_takes():
    sections = [
        section
        for page in op_reference.pages().values()
        for section in page.partition("\n## Types")[0].split("\n### ")[1:]
    ]
    assert len(sections) == sum(len(list(dialect.operations)) for dialect in all_dialects())
    assert [s for s in sections if not re.search(r"(?m)^- Python: `\w+\((?!\*\*).*\)`$", s)] == []
    summaries = Counter(section.split("\n\n")[1] for section in sections)
    assert [text for text, n in summaries.items() if n > 1 and not text.startswith("- ")] == []
