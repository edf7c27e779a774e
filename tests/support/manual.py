"""The pages of the manual that hold commands or programs."""

import re
import shlex

from markdown_it import MarkdownIt

from support.programs import ROOT
from support.samples import EXAMPLES


def steps(text):
    """(kind, text) pairs, where the kind is sh, python or output."""
    pending = ""
    for token in MarkdownIt().parse(text):
        if token.type == "html_block" and token.content.startswith("<!--"):
            for comment in re.findall(r"<!-- (.*?) -->", token.content):
                if comment.startswith("wait for port "):
                    yield "sh", f"wait_for_port {int(comment.split()[-1])}\n"
                else:
                    pending = comment
        elif token.type == "fence":
            if pending.startswith("save as "):
                yield "sh", f"printf %s {shlex.quote(token.content)} > {pending.split()[-1]}\n"
            elif pending == "output":
                yield "output", token.content
            elif token.info in ("sh", "python"):
                yield token.info, token.content
            pending = ""


PAGES = [
    page
    for page in [ROOT / "README.md", EXAMPLES / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if any(steps(page.read_text()))
]
