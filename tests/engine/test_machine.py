"""Limits on cores and memory, as containers, Slurm and systemd lay them out."""

import os

import pytest

from hmmhive.native import core

GB = 2**30
NO_LIMIT_V1 = 9223372036854771712
V2 = "30 24 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate"


def v1(top="/"):
    return "\n".join(
        f"3{n} 25 0:3{n} {top} /sys/fs/cgroup/{name} rw shared:1{n} - cgroup cgroup rw,{name}"
        for n, name in enumerate(["cpuset", "cpu,cpuacct", "memory"])
    )


def groups_v1(path):
    return f"5:cpuset:/\n4:memory:{path}\n3:cpu,cpuacct:{path}\n0::/elsewhere"


# /proc/self/cgroup, /proc/self/mountinfo, files under /sys/fs/cgroup, cores, bytes
LAYOUTS = {
    "no cgroups": ("", "", {}, None, None),
    "container, v2": ("0::/", V2, {"cpu.max": "150000 100000", "memory.max": GB}, 2, GB),
    "unlimited, v2": ("0::/a", V2, {"a/cpu.max": "max 100000", "a/memory.max": "max"}, None, None),
    "Slurm, v2": (
        "0::/system.slice/slurmstepd.scope/job_7/step_batch/user/task_0",
        V2,
        {
            "system.slice/memory.max": 64 * GB,
            "system.slice/slurmstepd.scope/job_7/memory.max": 4 * GB,
            "system.slice/slurmstepd.scope/job_7/step_batch/user/task_0/memory.max": "max",
            "system.slice/slurmstepd.scope/job_8/memory.max": GB,
        },
        None,
        4 * GB,
    ),
    "systemd, v2": (
        "0::/user.slice/run:a b.scope",
        V2,
        {
            "user.slice/cpu.max": "300000 100000",
            "user.slice/run:a b.scope/cpu.max": "400000 50000",
            "user.slice/run:a b.scope/memory.max": 3 * GB,
            "user.slice/run:a b.scope/memory.high": 2 * GB,
        },
        3,
        2 * GB,
    ),
    "Slurm, v1 beside v2": (
        groups_v1("/slurm/uid_5/job_7/step_batch"),
        v1() + "\n" + V2.replace("cgroup rw", "cgroup/unified rw"),
        {
            "memory/memory.limit_in_bytes": NO_LIMIT_V1,
            "memory/slurm/uid_5/job_7/memory.limit_in_bytes": 4 * GB,
            "memory/slurm/uid_5/job_7/step_batch/memory.limit_in_bytes": NO_LIMIT_V1,
            "cpu,cpuacct/slurm/cpu.cfs_quota_us": -1,
            "cpu,cpuacct/slurm/cpu.cfs_period_us": 100000,
        },
        None,
        4 * GB,
    ),
    "container that sees the host's path, v1": (
        groups_v1("/docker/a b"),
        v1(r"/docker/a\040b"),
        {
            "memory/memory.limit_in_bytes": GB,
            "cpu,cpuacct/cpu.cfs_quota_us": 20000,
            "cpu,cpuacct/cpu.cfs_period_us": 100000,
        },
        1,
        GB,
    ),
    "another group's mount": (
        groups_v1("/docker/abc"),
        v1("/docker/a"),
        {"memory/memory.limit_in_bytes": GB},
        None,
        None,
    ),
    "outside its namespace": ("0::/../b", V2, {"memory.max": GB}, None, None),
    "garbled": (
        "0::/\n:\nx",
        f"-\n - cgroup2\n{V2}",
        {"cpu.max": "5", "memory.max": ""},
        None,
        None,
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_tightest_limit_above_this_process_counts(layout, tmp_path):
    groups, mounts, limits, cores, size = LAYOUTS[layout]
    files = {f"sys/fs/cgroup/{name}": value for name, value in limits.items()}
    for name, value in {"proc/self/cgroup": groups, "proc/self/mountinfo": mounts, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{value}\n")
    root = str(tmp_path)
    assert (core.cgroup_cores(root), core.cgroup_bytes(root)) == (cores, size)
    mask = len(os.sched_getaffinity(0))
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    assert core.available_cores(root) == min(mask, cores or mask)
    assert core.default_matrix_bytes(root) == min(memory, size or memory) // 2
