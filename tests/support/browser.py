"""Opens our pages in a real browser."""

import shutil
import subprocess
from html.parser import HTMLParser

import pytest

CHROMIUM = shutil.which("chromium")
needs_browser = pytest.mark.skipif(CHROMIUM is None, reason="chromium is not installed")
MARKUP = "</pre></td><img src=x onerror=document.title='hit'><script>document.title='hit'</script>"


def dom_of(path):
    command = [
        *(CHROMIUM, "--headless", "--no-sandbox", "--disable-gpu", "--no-first-run"),
        *("--disable-background-networking", "--disable-component-update"),
        *("--window-size=1400,1000", f"--user-data-dir={path.parent / 'profile'}"),
        *("--dump-dom", path.as_uri()),
    ]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout


class Page(HTMLParser):
    def __init__(self, dom):
        super().__init__()
        self.dom, self.elements, self.text = dom, [], ""
        self.feed(dom)

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def assert_harmless(self, title):
        """`MARKUP` has stayed text, and no link leads anywhere but to a place in the page."""
        assert f"<title>{title}</title>" in self.dom
        assert MARKUP in self.text
        assert not {tag for tag, _ in self.elements} & {"script", "img", "i", "link", "iframe"}
        ids = {attributes.get("id") for _, attributes in self.elements}
        assert "hit" not in ids
        assert {a["href"] for _, a in self.elements if "href" in a} <= {f"#{id}" for id in ids}
