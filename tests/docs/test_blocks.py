"""The commands and programs in the manual run.

A page's `sh` and `python` blocks run in order as one script, in a copy of examples/ (the
README: beside one), with a network of their own. Python blocks with no shell block between
them form one program. Blocks with other tags do not run. Three comments steer the script:

    <!-- wait for port 8000 -->   until a server started with `&` listens
    <!-- save as NAME -->         write the next block to a file
    <!-- output -->               each line of the next block, but `...`, was printed
"""

import os
import shutil
import sys
from itertools import groupby

import pytest

from support.manual import PAGES, steps
from support.programs import ROOT, run
from support.samples import EXAMPLES

# A process namespace too, so that whatever a page starts ends with it.
ISOLATE = ["unshare", "--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child"]
PREAMBLE = """
set -euo pipefail
ip link set lo up
wait_for_port() {
    for _ in $(seq 600); do [ -z "$(ss -Hltn "sport = :$1")" ] || return 0; sleep 0.1; done
    echo "nothing listens on port $1" >&2
    return 1
}
"""


def run_page(text, folder, start_in):
    shutil.copytree(EXAMPLES, folder / "examples")
    script = PREAMBLE
    runnable = [step for step in steps(text) if step[0] != "output"]
    for number, (kind, group) in enumerate(groupby(runnable, key=lambda step: step[0])):
        code = "".join(code for _, code in group)
        if kind == "python":
            (folder / f"program{number}.py").write_text(code)
            code = f"python {folder}/program{number}.py\n"
        script += code
    (folder / "page.sh").write_text(script)
    private = ("HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME")
    environment = dict.fromkeys(private, str(folder))
    environment["PATH"] = f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}:/usr/sbin"
    command = [*ISOLATE, "bash", folder / "page.sh"]
    done = run(command, cwd=folder / start_in, env=environment, input="", timeout=400)
    printed = " ".join((done.stdout + done.stderr).split())
    for kind, shown in steps(text):
        for line in shown.splitlines() if kind == "output" else []:
            assert " ".join(line.replace("...", " ").split()) in printed, f"not printed: {line}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_page(page, tmp_path):
    run_page(page.read_text(), tmp_path, "." if page.parent == ROOT else "examples")


@pytest.mark.parametrize(
    "text",
    [
        "```sh\nfalse | cat\n```\n```sh\ntrue\n```",
        "```python\nx = 0\n```\n```python\n1 / x\n```",
        "```sh\necho 45 hits\n```\n<!-- output -->\n```text\n44 hits\n```",
    ],
)
def test_a_wrong_page_fails(text, tmp_path):
    with pytest.raises(AssertionError, match=r"exit 1: $|ZeroDivisionError|not printed: 44"):
        run_page(text, tmp_path, "examples")
