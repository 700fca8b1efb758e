"""The results of `warploom check`: as a summary, as JSON, as SARIF and as a web page."""

from .page import to_html
from .results import FileResult, summary_of, to_json

__all__ = ["FileResult", "summary_of", "to_html", "to_json"]
