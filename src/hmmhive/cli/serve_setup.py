"""The settings of `hmmhive serve`: flags, else the config file, else variables and defaults."""

import os
from collections.abc import Callable
from functools import partial
from typing import Any

import click
from click.core import ParameterSource

from hmmhive.cli.serve_checks import check_address, check_job_store, check_key, check_request_log
from hmmhive.cli.serve_config import Config
from hmmhive.cli.web_options import take_web_options
from hmmhive.cluster.settings import ClusterOptions
from hmmhive.daemon.plan import Plan
from hmmhive.daemon.settings import SETTINGS, DaemonSettings
from hmmhive.engine import machine
from hmmhive.errors import OptionError
from hmmhive.sizes import parse_size
from hmmhive.web.settings import WebSettings

_CLUSTER_OPTIONS = ("shards", "replicas", "worker_timeout")
_NEED_A_RESTART = (
    *("address", "host", "cport", "no_socket", "port", "wport", "key", *_CLUSTER_OPTIONS),
    *("cpu", "max_memory", "jobs_file", "reply_format"),
)
_TOKENS = {"token", "token_file"}


class Setup:
    def __init__(self, context: click.Context) -> None:
        self._context = context
        self._options = {
            str(each.name): each
            for each in context.command.params
            if isinstance(each, click.Option) and each.name not in ("config", "check")
        }
        typed = ParameterSource.COMMANDLINE
        self._typed = {n for n in self._options if context.get_parameter_source(n) is typed}
        self.web: WebSettings | None = None
        config, self.given = self._read()
        self.host: str = self.given["host"] or self.given["address"]
        self._naming_keys = partial(config.naming_keys, self._flags(self._typed))
        with self._naming_keys():
            self.cluster = _cluster_options(self.given)
            _check_fixed(self.given)
        self.plan = self._plan(config, self.given)
        self.plan.adopt()
        self.token_is_idle = self.web is None and bool(_TOKENS & {*self._typed, *config.values})

    def rehearse(self) -> None:
        """Find, without changing anything, what else would stop a start."""
        with self._naming_keys():
            check_address("--host" if self.given["host"] else "--bind", self.host)
            if self.web is not None:
                check_job_store(self.web.store_path(self.web.port))
            if self.cluster is not None:
                check_address("--bind", self.cluster.bind)
                check_key(self.cluster.key)

    def replan(self, warn: Callable[[str], None]) -> Plan:
        """Read the config and the token file again."""
        config, given = self._read()
        if fixed := {name for name in _NEED_A_RESTART if given[name] != self.given[name]}:
            keys = ", ".join(f"'{flag[2:]}'" for flag in self._flags(fixed))
            warn(f"{config.path}: a change of {keys} takes effect only after a restart.")
        return self._plan(config, given | {name: self.given[name] for name in fixed})

    def _read(self) -> tuple[Config, dict[str, Any]]:
        parameters = self._context.params
        path = parameters["config"]
        config = Config() if path is None else Config.read(path, list(self._options.values()))
        overridden = self._typed | (_TOKENS if self._typed & _TOKENS else set())
        filed = {name: value for name, value in config.values.items() if name not in overridden}
        # As text, so that a `false` in the file overrides a variable.
        filed |= {name: str(filed[name]) for name in filed.keys() & SETTINGS.keys()}
        return config, parameters | filed

    def _plan(self, config: Config, given: dict[str, Any]) -> Plan:
        databases = config.with_arguments(given["paths"])
        with config.naming_keys(self._flags(self._typed)):
            web = take_web_options(dict(given), self.host)
            settings = DaemonSettings.from_given(given, os.environ)
            others = [given[name] for name in ("config", "token_file", "jobs_file", "key")]
            check_request_log(settings.request_log, [*others, *(each.path for each in databases)])
        return Plan(databases, settings, given["strict"], lambda: setattr(self, "web", web))

    def _flags(self, names: set[str]) -> list[str]:
        return sorted(self._options[name].opts[0] for name in names)


def _check_fixed(given: dict[str, Any]) -> None:
    for flag, host in (("--host", given["host"] or ""), ("--bind", given["address"])):
        if "/" in host or host.count(":") == 1:
            raise OptionError(f"{flag} must be an address alone, such as 127.0.0.1, not {host!r}.")
    if given["no_socket"] and (given["port"] is None or given["cport"] is not None):
        raise OptionError("--no-socket needs --port, and cannot be used with --cport.")
    ports = [given[name] for name in ("cport", "wport", "port") if given[name]]
    if len(set(ports)) < len(ports):
        raise OptionError("--cport, --wport and --port must differ.")
    if given["max_memory"] is not None:
        parse_size(given["max_memory"], "--max-memory")
    machine.thread_count(given["cpu"]), machine.matrix_memory(given["max_memory"])


def _cluster_options(given: dict[str, Any]) -> ClusterOptions | None:
    chosen = {name: given[name] for name in _CLUSTER_OPTIONS if given[name] is not None}
    if given["wport"] is not None:
        return ClusterOptions(given["wport"], given["address"], key=given["key"], **chosen)
    for name in chosen:
        raise OptionError(f"--{name.replace('_', '-')} is for workers, so it needs --wport.")
    return None
