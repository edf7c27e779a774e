"""From nothing to a first search, and the size of that environment, with pip and with uv.

python benchmarks/install.py WHEEL [PYTHON]      (scripts/wheels builds one; default: this Python)

A first installation, which is not timed, warms each installer's cache. The exit status is 1 if a
target is missed.
"""

import subprocess
import sys
from pathlib import Path

import common
from uv import find_uv_bin

MOST_SECONDS, MOST_MB = 30, 170
SEARCH = ["search", common.ROOT / "examples/globins.hmm", common.ROOT / "examples/proteins.fa"]


def steps(installer: str, wheel: str, python: str, folder: Path) -> list[list[object]]:
    """Make an environment, install, and search."""
    uv, search = find_uv_bin(), [folder / "bin/hmmhive", *SEARCH]
    if installer == "uv":
        install = [uv, "pip", "install", "--quiet", "--python", folder, wheel]
        return [[uv, "venv", "--quiet", "--python", python, folder], install, search]
    return [[python, "-m", "venv", folder], [folder / "bin/pip", "install", wheel], search]


def main() -> None:
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    wheel, python, *_ = *sys.argv[1:], sys.executable
    print(common.hardware())
    met = True
    for installer in ("uv", "pip"):
        with common.scratch() as scratch:
            for folder in (scratch / "first", scratch / "second"):
                used = list(map(common.measure, steps(installer, wheel, python, folder)))
            mb = int(subprocess.check_output(["du", "-sk", folder]).split()[0]) * 1024 / 1e6
        seconds = [usage.wall for usage in used]
        parts = "environment {:.1f}, installation {:.1f}, search {:.1f}".format(*seconds)
        print(f"{installer}: {sum(seconds):.1f} s ({parts}), {mb:.0f} MB", flush=True)
        met &= sum(seconds) < MOST_SECONDS and mb < MOST_MB
    sys.exit(not met)


if __name__ == "__main__":
    main()
