"""From nothing to a first search, and the size of that environment.

python benchmarks/install.py WHEEL      (scripts/wheels builds one)

A first installation, which is not timed, warms pip's cache. The exit status is 1 if a target is
missed.
"""

import subprocess
import sys
from pathlib import Path

import common

MOST_SECONDS, MOST_MB = 30, 170
SEARCH = ["search", common.ROOT / "examples/globins.hmm", common.ROOT / "examples/proteins.fa"]


def install(wheel: str, folder: Path) -> list[common.Usage]:
    steps = [
        [sys.executable, "-m", "venv", folder],
        [folder / "bin/pip", "install", wheel],
        [folder / "bin/hmmhive", *SEARCH],
    ]
    return list(map(common.measure, steps))


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    print(common.hardware())
    with common.scratch() as scratch:
        install(sys.argv[1], scratch / "first")
        steps = install(sys.argv[1], scratch / "second")
        mb = int(subprocess.check_output(["du", "-sk", scratch / "second"]).split()[0]) * 1024 / 1e6
    for name, usage in zip(("venv", "pip install", "search"), steps, strict=True):
        print(f"{name}: {usage.wall:.1f} s, {usage.cpu:.1f} s of CPU")
    print(f"On disk, with pip: {mb:.0f} MB")
    sys.exit(sum(usage.wall for usage in steps) > MOST_SECONDS or mb > MOST_MB)


if __name__ == "__main__":
    main()
