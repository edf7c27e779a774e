"""A wheel, an sdist and a git URL each install a command that works outside the checkout.

Two C++ builds cover the three: pip builds the sdist into a wheel, which is then installed.
"""

import shutil
import sys
import tarfile
import zipfile

from support.compare import assert_same
from support.programs import ROOT, hmmer, run
from support.samples import EXAMPLES

# Nothing may lead the installed command back to the checkout or to the tests' packages.
ISOLATED = {"PYTHONPATH": "", "PIP_DISABLE_PIP_VERSION_CHECK": "1"}


def copy_of_checkout(folder):
    """The working tree without its ignored files, so that uncommitted work is tested too."""
    listed = run(["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"], cwd=ROOT)
    for name in listed.stdout.split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    return folder


def new_environment(folder):
    run([sys.executable, "-m", "venv", folder], env=ISOLATED)
    return folder / "bin"


def assert_works(programs, folder):
    work = shutil.copytree(EXAMPLES, folder)

    def command(*words):
        return run([programs / words[0], *words[1:]], cwd=work, env=ISOLATED).stdout

    command("hmmhive", "db", "build", "proteins.fa", "-o", "proteins.hive")
    ours = command("hmmhive", "search", "domains.hmm", "proteins.hive", "--format", "hmmer")
    theirs = hmmer("hmmsearch", "--cpu", 0, "domains.hmm", "proteins.fa", cwd=work).stdout
    assert_same(ours, theirs)
    command("hmmhive", "link", work / "bin")
    for targets in ("proteins.fa", "proteins.hive"):  # without Python, and through it
        linked = run([work / "bin" / "hmmsearch", "--cpu", 0, "domains.hmm", targets], cwd=work)
        assert_same(linked.stdout.replace("proteins.hive", "proteins.fa"), theirs)
    # Every module imports, so no dependency of a server or a batch is undeclared.
    imported = command("python", "-c", IMPORT_EVERYTHING).splitlines()
    assert len(imported) > 50
    assert all(path.startswith(str(programs.parent)) for path in imported)


IMPORT_EVERYTHING = """
import importlib, pkgutil, hmmhive, hmmhive.native
for module in pkgutil.walk_packages(hmmhive.__path__, "hmmhive."):
    if module.name != "hmmhive.__main__":
        print(importlib.import_module(module.name).__file__)
"""


def test_sdist_and_the_wheel_built_from_it(tmp_path):
    source, dist = copy_of_checkout(tmp_path / "source"), tmp_path / "dist"
    run([sys.executable, "-m", "build", "--sdist", "--outdir", dist, source])
    [sdist] = dist.glob("*.tar.gz")
    with tarfile.open(sdist) as archive:
        in_sdist = {name.partition("/")[2] for name in archive.getnames()}
    assert {"LICENSE", "README.md", "CMakeLists.txt", "examples/proteins.fa"} <= in_sdist
    package = source / "src"
    sources = {str(path.relative_to(package)) for path in package.rglob("*") if path.is_file()}
    shutil.rmtree(source)

    programs = new_environment(tmp_path / "environment")
    run([programs / "pip", "wheel", "--no-deps", "--wheel-dir", dist, sdist], env=ISOLATED)
    [wheel] = dist.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        in_wheel = {name for name in archive.namelist() if not name.endswith("/")}
    assert sources <= in_wheel
    assert any(name.endswith("licenses/LICENSE") for name in in_wheel)
    core, start = sorted(name for name in in_wheel - sources if ".dist-info/" not in name)
    assert core.startswith("hmmhive/_core.")  # and no copy of PyHMMER's libraries
    assert start == "hmmhive/_start"

    run([programs / "pip", "install", "--no-compile", wheel], env=ISOLATED)
    assert_works(programs, tmp_path / "work")


def test_git_url(tmp_path):
    source = copy_of_checkout(tmp_path / "source")
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for words in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Snapshot"]):
        run([*git, *words], cwd=source)
    programs = new_environment(tmp_path / "environment")
    run([programs / "pip", "install", "--no-compile", f"git+{source.as_uri()}"], env=ISOLATED)
    shutil.rmtree(source)
    assert_works(programs, tmp_path / "work")
