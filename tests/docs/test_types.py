"""The public names are typed well enough for the manual's programs, and for each option."""

import sys
from inspect import signature

import pytest

import hmmhive
from hmmhive.engine import keywords
from hmmhive.engine.options import OPTIONS
from hmmhive.engine.refinement import REFINE_OPTIONS
from support.manual import PAGES, steps
from support.programs import run

MISTAKES = """import hmmhive
hmmhive.search("a", "b", E="small")
hmmhive.search("a", "b", cutga=True)
hmmhive.iterate("a", "b", max_hits=0.5)
hmmhive.search("a", "b")["q"][0].e_value
"""
# pandas ships no types, and those of Polars take longer to read than all the rest.
SETTINGS = "[mypy]\nstrict = True\n[mypy-pandas.*,polars.*,numpy.*]\nfollow_imports = skip\n"
SETTINGS += "follow_imports_for_stubs = True\nignore_missing_imports = True\n"


@pytest.mark.parametrize("name", ["search", "iterate"])
def test_the_keywords_are_the_declared_options(name):
    typed = signature(getattr(keywords, name.title())).parameters
    *own, _ = signature(getattr(hmmhive, name)).parameters.values()
    assert {*typed} - {"matrix_text"} == {*(each.name for each in own), *OPTIONS, *REFINE_OPTIONS}
    assert [*typed][:3] == [each.name for each in own[:3]]
    assert all(typed[each.name].default == each.default for each in own)


def test_the_manuals_programs_pass_mypy_and_mistakes_do_not(tmp_path):
    programs = {"mistakes.py": MISTAKES}
    for page in PAGES:
        if code := "".join(text for kind, text in steps(page.read_text()) if kind == "python"):
            programs[f"{page.parent.name}_{page.stem}.py"] = code
    assert "docs_python.py" in programs
    for name, text in {**programs, "mypy.ini": SETTINGS}.items():
        (tmp_path / name).write_text(text)
    report = run([sys.executable, "-m", "mypy", *programs], cwd=tmp_path, status=1).stdout
    places = [line.partition(": error:")[0] for line in report.splitlines() if ": error:" in line]
    assert places == [f"mistakes.py:{line}" for line in range(2, 6)], report
