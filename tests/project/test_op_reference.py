import op_reference


def test_the_reference_is_what_the_definitions_give():
    written = {
        path.name: path.read_text(encoding="utf-8") for path in op_reference.FOLDER.iterdir()
    }
    pages = op_reference.pages()
    stale = sorted(name for name in written | pages if written.get(name) != pages.get(name))
    assert stale == [], "run `python tests/support/op_reference.py`"
