"""Run our command, and the real programs that judge it."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# HMMER 3.4 and real data, as scripts/get-reference lays them out.
REFERENCE = Path(os.environ.get("HMMHIVE_REFERENCE", ROOT / ".reference"))
DATA = REFERENCE / "data"
HMMHIVE = [sys.executable, "-m", "hmmhive"]


def reference_program(name):
    path = REFERENCE / "bin" / name
    assert path.exists(), f"{path} is missing; scripts/test installs it"
    return str(path)


def run(command, *, status=0, env=None, **options):
    """Run to the end and require `status` (None accepts any). Output is text unless text=False."""
    options.setdefault("text", True)
    done = subprocess.run(
        [str(word) for word in command],
        capture_output=True,
        env={**os.environ, **(env or {})},
        **options,
    )
    assert status in (None, done.returncode), f"exit {done.returncode}: {done.stderr}"
    return done


def hmmhive(*arguments, **options):
    return run([*HMMHIVE, *arguments], **options)


def hmmer(program, *arguments, **options):
    return run([reference_program(program), *arguments], **options)
