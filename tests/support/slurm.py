"""Debian's Slurm on one node, with its own munge, ports and state, all on loopback."""

import getpass
import os
import secrets
import shutil
import socket
import tempfile
from contextlib import contextmanager
from pathlib import Path

from support.processes import Processes, free_port, wait_until
from support.programs import run

_CONFIG = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={control_port}
SlurmdPort={node_port}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
NodeName=node NodeHostname={host} NodeAddr=127.0.0.1 CPUs=4 RealMemory=16000
PartitionName=short Nodes=node Default=YES State=UP
"""


def _daemon(name):
    path = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")
    assert path, f"{name} is missing; scripts/test installs it"
    return path


@contextmanager
def slurm():
    """Yields the environment in which sbatch, squeue and scancel reach it."""
    with (
        tempfile.TemporaryDirectory(prefix="slurm") as name,  # short, for the sockets
        Processes(Path(name)) as processes,
    ):
        folder = Path(name)
        (folder / "munge.key").write_bytes(secrets.token_bytes(128))
        (folder / "munge.key").chmod(0o600)
        for part in ("state", "spool"):
            (folder / part).mkdir()
        (folder / "slurm.conf").write_text(
            _CONFIG.format(
                host=socket.gethostname().partition(".")[0],
                control_port=free_port(),
                node_port=free_port(),
                user=getpass.getuser(),
                folder=folder,
            )
        )
        env = {"SLURM_CONF": str(folder / "slurm.conf")}
        files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
        options = ["--foreground", "--force", f"--socket={folder}/munge.socket", *files]
        processes.start([_daemon("munged"), *options])
        wait_until((folder / "munge.socket").exists, "munge")
        processes.start([_daemon("slurmctld"), "-D"], env=env)
        processes.start([_daemon("slurmd"), "-D", "-N", "node"], env=env)
        state = ["sinfo", "--noheader", "--format=%t"]
        wait_until(lambda: run(state, env=env, status=None).stdout.strip() == "idle", "the node")
        try:
            yield env
        finally:
            run(["scancel", "--me"], env=env, status=None)
            wait_until(lambda: not run(["squeue", "--noheader"], env=env).stdout, "jobs to end")
