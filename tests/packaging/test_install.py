"""A wheel and a git URL each install a command that works outside the checkout.

Their builds find the core in the compiler cache that scripts/test has filled.
"""

import shutil
import sys
import tarfile
import zipfile
from pathlib import Path

from support.compare import assert_same
from support.compiler import CXX, USER_CACHES
from support.programs import ROOT, hmmer, run
from support.samples import EXAMPLES

TOOLS = Path(sys.executable).parent
# Nothing may lead the installed command back to the checkout or to the tests' packages.
ISOLATED = {"PYTHONPATH": "", "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
CACHED = ISOLATED | USER_CACHES | {"HMMHIVE_WERROR": "ON", "HMMHIVE_CCACHE": "1", "CXX": CXX}
CACHED["PYTHONDONTWRITEBYTECODE"] = ""  # or each start would compile all that it imports


def copy_of_checkout(folder):
    """The working tree without its ignored files, so that uncommitted work is tested too."""
    listed = run(["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"], cwd=ROOT)
    for name in listed.stdout.split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    return folder


def assert_equals_hmmer(command):
    files = (EXAMPLES / "domains.hmm", EXAMPLES / "proteins.fa")
    ours = run([command, "search", *files, "--format", "hmmer"], env=ISOLATED | {"PATH": ""})
    assert_same(ours.stdout, hmmer("hmmsearch", "--cpu", 0, *files).stdout)


def test_the_wheel_of_the_sdist_with_no_compiler(tmp_path):
    source = copy_of_checkout(tmp_path / "source")
    package = source / "src"
    sources = {str(path.relative_to(package)) for path in package.rglob("*") if path.is_file()}
    version = f"{sys.version_info.major}.{sys.version_info.minor}"
    run([source / "scripts" / "wheels", version], env=CACHED)
    dist = (source / "dist").rename(tmp_path / "dist")
    shutil.rmtree(source)

    [sdist], [wheel] = dist.glob("*.tar.gz"), dist.glob("*manylinux*.whl")
    with tarfile.open(sdist) as archive:
        in_sdist = {name.partition("/")[2] for name in archive.getnames()}
    assert {"LICENSE", "CMakeLists.txt", "examples/proteins.fa", "deploy/nginx.conf"} <= in_sdist
    with zipfile.ZipFile(wheel) as archive:
        in_wheel = {name for name in archive.namelist() if not name.endswith("/")}
    assert sources <= in_wheel
    assert any(name.endswith("licenses/LICENSE") for name in in_wheel)
    core, *others = sorted(name for name in in_wheel - sources if ".dist-info/" not in name)
    assert core.startswith("hmmhive/_core.")  # and no copy of PyHMMER's libraries
    assert others == ["hmmhive/_linked.so", "hmmhive/_start"]

    programs = tmp_path / "environment" / "bin"
    run([sys.executable, "-m", "venv", "--without-pip", programs.parent])
    bare = CACHED | {"PATH": str(programs)}
    # uv fetches the dependencies in a tenth of pip's time. Under pipx, pip resolves them.
    here = ["--python", programs / "python"]
    run([TOOLS / "uv", "pip", "install", *here, "--only-binary", ":all:", wheel], env=bare)
    run([TOOLS / "uv", "pip", "uninstall", *here, "hmmhive"], env=bare)
    run([sys.executable, "-m", "pip", *here, "install", "--no-index", wheel], env=bare)
    run([programs / "python", ROOT / "scripts" / "check-install"], env=bare, timeout=300)
    assert_equals_hmmer(programs / "hmmhive")

    tool = bare | {"UV_TOOL_DIR": str(tmp_path / "uv"), "UV_TOOL_BIN_DIR": str(tmp_path / "bin")}
    run([TOOLS / "uv", "tool", "install", "--python", sys.executable, wheel], env=tool)
    assert_equals_hmmer(tmp_path / "bin" / "hmmhive")


def test_a_git_url_through_pipx(tmp_path):
    source = copy_of_checkout(tmp_path / "source")
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for words in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Snapshot"]):
        run([*git, *words], cwd=source)
    places = {f"PIPX_{name}": str(tmp_path / name) for name in ("HOME", "BIN_DIR", "MAN_DIR")}
    install = [TOOLS / "pipx", "install", "--backend=pip", "--pip-args=--no-compile"]
    run([*install, f"hmmhive @ git+{source.as_uri()}"], env=CACHED | places)
    shutil.rmtree(source)
    assert_equals_hmmer(tmp_path / "BIN_DIR" / "hmmhive")
