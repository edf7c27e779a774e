"""Every instruction set's kernels equal their scalar twins, on seeded random input."""

import platform
from collections import defaultdict
from pathlib import Path

import pytest

from hmmhive.native import core
from support.programs import ROOT, run

HERE = Path(__file__).parent
NATIVE = ROOT / "native"
FLAGS = [
    "-std=c++17",
    "-Wall",
    "-Wextra",
    "-Werror",
    "-ffp-contract=off",
    "-pthread",
    f"-I{NATIVE}",
]
SANITIZE = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-D_GLIBCXX_ASSERTIONS"]
NO_FORCED_INLINING = "-Dalways_inline="  # which makes instrumented code slow to compile
X86 = {
    "sse": (16, ["-msse4.1"]),
    "avx2": (32, ["-mavx2"]),
    "avx512": (64, ["-mavx512bw", "-mavx512vl", "-mavx512dq"]),
}
NEON = {"neon": (16, [])}
SEARCH = ("comparison", "finisher", "memory", "partial", "pool", "targets")
ON_ARM = platform.machine() in ("aarch64", "arm64")
CHECKS = {
    "ungapped", "ungapped floor", "MSV", "MSV overflow", "Viterbi", "Viterbi overflow",
    "tight Viterbi bound", "bias bounds", "Forward", "Backward", "matrix", "null2", "accuracy",
    "unpacking", "search", "hits", "ribbon", "ribbon overflow", "ribbon at its threshold",
    "tight Forward bound", "sampling",
}  # fmt: skip


def build(folder, compiler, sets, flags, kernel_flags):
    """One program with the kernels of `sets`; the CPU's other sets are left empty."""
    objects = []
    for name, (width, isa_flags) in sets.items():
        objects.append(folder / f"{name}.o")
        defines = [f"-DHIVE_ISA={name}", f"-DHIVE_WIDTH={width}"]
        options = [*FLAGS, *flags, *kernel_flags, *defines, *isa_flags]
        run([compiler, *options, "-c", NATIVE / "kernels/kernels.cpp", "-o", objects[-1]])
    # As one unit, the standard headers are parsed once.
    sources = [HERE / "check_kernels.cpp", NATIVE / "kernels/dispatch.cpp"]
    sources += [*NATIVE.glob("filters/*.cpp"), *NATIVE.glob("domains/*.cpp")]
    sources += [NATIVE / "search" / f"{name}.cpp" for name in SEARCH]
    lines = [f'#include "{source}"' for source in sources]
    for name in {*X86, *NEON} - sets.keys():
        lines.append(f"namespace hive::{name} {{ extern const Kernels kernels = {{}}; }}")
    (folder / "all.cpp").write_text("\n".join(lines))
    options = [*FLAGS, *flags, "-Wno-subobject-linkage"]
    run([compiler, *options, folder / "all.cpp", *objects, "-o", folder / "check"])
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
    [(["-O1"], ["-O3"], 1, 600), (["-O0", *SANITIZE], [NO_FORCED_INLINING], 2, 30)],
    ids=["optimised", "sanitized"],
)
def test_this_cpu(tmp_path, flags, kernel_flags, seed, rounds):
    sets = {name: {**X86, **NEON}[name] for name in core.simd_available()}
    program = build(tmp_path, "g++", sets, flags, kernel_flags)
    assert check([program], seed, rounds) == {name: width for name, (width, _) in sets.items()}


def test_avx512_on_any_cpu(tmp_path):
    emulation = [f"-I{HERE / 'emulated'}", "-DHIVE_EMULATED", "-Wno-psabi"]
    program = build(tmp_path, "g++", {"emulated": (64, emulation)}, ["-O1"], [])
    assert check([program], 3, 300) == {"emulated": 64}


def test_neon(tmp_path):
    compiler, runner = ("g++", []) if ON_ARM else ("aarch64-linux-gnu-g++", ["qemu-aarch64"])
    program = build(tmp_path, compiler, NEON, ["-O1", "-static"], ["-O3"])
    assert check([*runner, program], 4, 60) == {"neon": 16}
