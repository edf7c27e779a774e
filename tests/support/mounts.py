"""File systems with troubles of their own. Making them takes root, or FUSE's helper."""

import os
import subprocess
from contextlib import contextmanager

import pytest


@contextmanager
def mounted(command, folder):
    folder.mkdir()
    made = subprocess.run([*map(str, command), folder], capture_output=True, text=True)
    if made.returncode:
        if os.geteuid() == 0 and os.path.exists("/dev/fuse"):
            pytest.fail(made.stderr)
        pytest.skip(f"this user cannot mount: {made.stderr}")
    try:
        yield folder
    finally:
        unmount = ["fusermount", "-uz"] if command[0] == "bindfs" else ["umount", "--lazy"]
        subprocess.run([*unmount, folder], check=True)


@contextmanager
def two_hosts(parent):
    """Two mounts of one folder. Each has its own locks, as on Lustre with `localflock`."""
    (shared := parent / "shared").mkdir()
    command = ["bindfs", "--no-allow-other", shared]
    with mounted(command, parent / "first") as first, mounted(command, parent / "second") as second:
        yield first, second


def small_disk(folder, megabytes):
    return mounted(["mount", "-t", "tmpfs", "-o", f"size={megabytes}m", "none"], folder)
