"""Load Dask for our use: small and quiet. Import its names from here, so that this comes first."""

import logging
import sys

# Dask imports these if they are installed. We need neither, and they cost 11 MB a process.
_hidden = [name for name in ("numpy", "jinja2") if name not in sys.modules]
sys.modules.update(dict.fromkeys(_hidden))  # type: ignore[arg-type]
try:
    import dask.config
    from distributed import Client, Scheduler, SchedulerPlugin, Security, Worker, get_worker, rpc
    from distributed.comm.core import Comm, connect
    from distributed.core import Server, Status
    from distributed.stealing import WorkStealing
finally:
    for _name in _hidden:
        del sys.modules[_name]

__all__ = [
    "CONNECT_SECONDS", "Client", "Comm", "Scheduler", "SchedulerPlugin", "Security", "Server",
    "Status", "WorkStealing", "Worker", "connect", "get_worker", "rpc",
]  # fmt: skip

CONNECT_SECONDS = 30

dask.config.set(
    {
        "distributed.admin.large-graph-warning-threshold": "1TB",
        "distributed.admin.low-level-log-length": 0,
        "distributed.admin.system-monitor.interval": "10s",
        "distributed.admin.system-monitor.log-length": 2,
        "distributed.admin.system-monitor.gil.enabled": False,
        "distributed.admin.tick.interval": "1s",
        "distributed.admin.tick.cycle": "10s",
        "distributed.comm.compression": False,
        "distributed.comm.timeouts.connect": f"{CONNECT_SECONDS}s",
        "distributed.diagnostics.computations.max-history": 1,
        "distributed.diagnostics.nvml": False,
        "distributed.scheduler.http.routes": [],
        "distributed.scheduler.idle-timeout": None,
        "distributed.scheduler.no-workers-timeout": None,
        "distributed.worker.http.routes": [],
        "distributed.worker.profile.enabled": False,
    }
)
if not dask.config.get("logging", None):  # we report what matters, in the user's terms
    for _name in ("distributed", "distributed.client", "tornado", "tornado.application"):
        logging.getLogger(_name).setLevel(logging.CRITICAL + 1)
