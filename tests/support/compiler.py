"""Compile C++ through the user's ccache, which scripts/test has filled with the product."""

import os
from pathlib import Path

from support.programs import ROOT, run

CXX = os.environ.get("CXX", "g++")
# The user's caches of objects and downloads, read before conftest.py hides them.
USER_CACHES = {"XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME", str(Path.home() / ".cache"))}


def compile_unit(compiler, flags, sources, output):
    """Several sources become one unit, so that the standard headers are parsed once."""
    *included, main = sources
    includes = [word for source in included for word in ("-include", source)]
    # The command then looks like Ninja's in build/TAG, in any checkout.
    outputs = ["-MD", "-MT", output, "-MF", f"{output}.d", "-o", output]
    where = {"cwd": ROOT / "tests" / "support", "env": USER_CACHES | {"CCACHE_BASEDIR": str(ROOT)}}
    run(["ccache", compiler, *flags, *includes, *outputs, "-c", main], **where)
    return output
