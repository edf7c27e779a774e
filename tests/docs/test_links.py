"""The manual's links lead somewhere, and it leaves nothing public out."""

import re
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

import hmmhive
from hmmhive.cli.search import search
from support.programs import ROOT

DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", ROOT / "examples" / "README.md", *sorted(DOCS.glob("*.md"))]


def parse(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def links(page):
    """(path, anchor) of each link and image within the repository."""
    for token in (child for block in parse(page) for child in block.children or []):
        if token.type in ("link_open", "image"):
            url = urlsplit(token.attrs.get("href") or token.attrs["src"])
            if not url.scheme:
                yield (page.parent / unquote(url.path or page.name)).resolve(), url.fragment


def anchors(page):
    """As GitHub makes them from headings."""
    tokens = parse(page)
    titles = (tokens[i + 1].content for i, t in enumerate(tokens) if t.type == "heading_open")
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_resolve(page):
    broken = [
        f"{path}#{anchor}"
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert broken == []


@pytest.mark.parametrize("index", [ROOT / "README.md", DOCS / "README.md"], ids=["root", "docs"])
def test_index_lists_every_page(index):
    assert set(DOCS.glob("*.md")) - {index} - {path for path, _ in links(index)} == set()


def test_every_search_option_is_documented():
    words = set(re.findall(r"[\w-]+", " ".join(page.read_text() for page in PAGES)))
    options = [parameter for parameter in search.params if parameter.param_type_name == "option"]
    assert [option.opts for option in options if not words & set(option.opts)] == []


def test_every_exported_name_is_documented():
    words = set(re.findall(r"\w+", (DOCS / "python.md").read_text()))
    assert set(hmmhive.__all__) - words == set()
