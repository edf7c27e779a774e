"""Every instruction set's kernels equal their scalar twins, on seeded random input."""

import platform
from collections import defaultdict
from pathlib import Path

import pytest

from hmmhive.native import core
from support.compiler import CXX, compile_unit
from support.programs import ROOT, run

HERE = Path(__file__).parent
NATIVE = ROOT / "native"
INCLUDE = f"-I{NATIVE}"
FLAGS = ["-Wall", "-Wextra", "-ffp-contract=off", "-Werror"]
# With CMake's flags in CMake's order, ccache hands over the very objects that the product links.
RELEASE = ["-O3", "-DNDEBUG", "-fPIC", "-fvisibility=hidden"]
SANITIZE = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-D_GLIBCXX_ASSERTIONS"]
NO_FORCED_INLINING = "-Dalways_inline=unused"  # which makes larger code slow to compile
X86 = {
    "sse": (16, ["-msse4.1"]),
    "avx2": (32, ["-mavx2", "-mfma"]),
    "avx512": (64, ["-mavx512bw", "-mavx512vl", "-mavx512dq"]),
}
NEON = {"neon": (16, [])}
SEARCH = ("comparison", "finisher", "memory", "partial", "pool", "scratch", "targets")
ON_ARM = platform.machine() in ("aarch64", "arm64")
CHECKS = {
    "ungapped", "ungapped floor", "MSV", "MSV overflow", "Viterbi", "Viterbi overflow",
    "tight Viterbi bound", "bias bounds", "Forward", "Backward", "matrix", "null2", "accuracy",
    "unpacking", "search", "hits", "ribbon", "ribbon overflow", "ribbon at its threshold",
    "tight Forward bound", "sampling", "MSV in a peak's rows", "Viterbi stopped at its threshold",
}  # fmt: skip


def build(folder, compiler, sets, flags, kernel_flags, link_flags=()):
    """One program with the kernels of `sets`; the CPU's other sets are left empty."""
    objects = []
    for name, (width, isa_flags) in sets.items():
        defines = [f"-DHIVE_ISA={name}", f"-DHIVE_WIDTH={width}"]
        options = [*defines, INCLUDE, *kernel_flags, *isa_flags, *FLAGS, "-std=gnu++17"]
        source = NATIVE / "kernels/kernels.cpp"
        objects.append(compile_unit(compiler, options, [source], folder / f"{name}.o"))
    sources = [NATIVE / "kernels/dispatch.cpp"]
    sources += sorted([*NATIVE.glob("filters/*.cpp"), *NATIVE.glob("domains/*.cpp")])
    sources += [*(NATIVE / "search" / f"{name}.cpp" for name in SEARCH), HERE / "check_kernels.cpp"]
    options = [INCLUDE, *flags, *FLAGS, "-std=c++17", "-Wno-subobject-linkage"]
    objects.append(compile_unit(compiler, options, sources, folder / "check.o"))
    lines = ['#include "kernels/kernels.h"']
    for name in {*X86, *NEON} - sets.keys():
        lines.append(f"namespace hive::{name} {{ extern const Kernels kernels = {{}}; }}")
    (empty := folder / "empty.cpp").write_text("\n".join(lines))
    run([compiler, *options, "-pthread", *link_flags, empty, *objects, "-o", folder / "check"])
    return folder / "check"


def check(command, seed, rounds):
    """The width of each instruction set that passed every check."""
    done = run([*command, seed, rounds], status=None)
    assert done.returncode == 0, done.stdout + done.stderr
    covered = defaultdict(set)
    for line in done.stdout.splitlines():
        name, width, what, count = line.split("\t")
        if int(count):
            covered[name, int(width)].add(what)
    assert all(what >= CHECKS for what in covered.values()), covered
    return dict(covered.keys())


@pytest.mark.parametrize(
    ("flags", "kernel_flags", "seed", "rounds"),
    [(["-O1"], RELEASE, 1, 600), (SANITIZE, [*SANITIZE, NO_FORCED_INLINING], 2, 30)],
    ids=["optimised", "sanitized"],
)
def test_this_cpu(tmp_path, flags, kernel_flags, seed, rounds):
    sets = {name: {**X86, **NEON}[name] for name in core.simd_available()}
    program = build(tmp_path, CXX, sets, flags, kernel_flags)
    assert check([program], seed, rounds) == {name: width for name, (width, _) in sets.items()}


def test_avx512_on_any_cpu(tmp_path):
    emulation = [f"-I{HERE / 'emulated'}", "-DHIVE_EMULATED", "-Wno-psabi"]
    quick = ["-O1", "-ftree-vectorize", "-DSIMDE_NO_INLINE", NO_FORCED_INLINING]
    program = build(tmp_path, CXX, {"emulated": (64, emulation)}, ["-O1"], quick)
    assert check([program], 3, 300) == {"emulated": 64}


def test_neon(tmp_path):
    compiler, runner = (CXX, []) if ON_ARM else ("aarch64-linux-gnu-g++", ["qemu-aarch64"])
    program = build(tmp_path, compiler, NEON, ["-O1"], RELEASE, ["-static"])
    assert check([*runner, program], 4, 60) == {"neon": 16}
