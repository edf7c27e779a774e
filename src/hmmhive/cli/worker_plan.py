"""The options of a batch that say who does the work."""

from typing import Any

import click

from hmmhive.batch.queues import SCHEDULERS, QueueOptions
from hmmhive.batch.run import Cores, WorkerPlan
from hmmhive.cli import common
from hmmhive.cli.worker import key_option
from hmmhive.cluster.keys import key_path
from hmmhive.cluster.settings import ClusterOptions
from hmmhive.engine import machine
from hmmhive.sizes import parse_size

MAX_JOBS = 10_000
DEFAULT_WALLTIME = "04:00:00"

_OPTIONS = [
    click.option(
        "--cpu",
        type=int,
        metavar="N",
        help="Threads here, or of each job with --scheduler. [default: every core; 1 for a job]",
    ),
    common.memory_option,
    click.option(
        "--chunk-size",
        type=click.IntRange(1),
        metavar="N",
        help="Queries that a worker gets at a time. [default: by their length and the database]",
    ),
    click.option(
        "--query-timeout",
        type=click.FloatRange(0, 1e6, min_open=True),
        metavar="SECONDS",
        help="Fail a query whose search or filter takes longer. [default: no limit]",
    ),
    click.option("--wport", type=int, metavar="PORT", help="Let 'hmmhive worker's join here."),
    click.option(
        "--bind",
        metavar="ADDRESS",
        help="Listen for workers on this address. [default: 127.0.0.1; every one with --scheduler]",
    ),
    click.option("--no-local", is_flag=True, help="Leave all searching to the workers."),
    key_option,
    click.option(
        "--worker-timeout",
        type=float,
        metavar="SECONDS",
        help=f"Give a silent worker's chunks to others. [default: {ClusterOptions.worker_timeout}]",
    ),
    click.option(
        "--scheduler", type=click.Choice(list(SCHEDULERS)), help="Submit the workers as jobs."
    ),
    click.option(
        "--jobs", type=click.IntRange(1, MAX_JOBS), metavar="N", help="How many. [default: 1]"
    ),
    click.option("--job-memory", metavar="SIZE", help="Of each job. [default: 2G for each thread]"),
    click.option("--walltime", metavar="TIME", help=f"Of each job. [default: {DEFAULT_WALLTIME}]"),
    click.option(
        "--job-option",
        multiple=True,
        metavar="TEXT",
        help="A directive for the job script, such as --job-option=--partition=long. Repeatable.",
    ),
]


def worker_plan_options(command: common.Command) -> common.Command:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def take_worker_plan(given: dict[str, Any], store: str) -> tuple[WorkerPlan, Cores]:
    scheduler, listens = given["scheduler"], given["scheduler"] or given["wport"] is not None
    for needs, met, names in (
        ("--scheduler", scheduler, ("jobs", "job_memory", "walltime", "job_option")),
        ("--wport or --scheduler", listens, ("bind", "no_local", "worker_timeout")),
    ):
        for name in names:
            if given[name] and not met:
                raise click.UsageError(f"--{name.replace('_', '-')} needs {needs}.")
    cores = Cores(given["cpu"], given["max_memory"])
    cluster = queue = None
    if listens:
        seconds = given["worker_timeout"]
        cluster = ClusterOptions(
            given["wport"] or 0,
            given["bind"] or ("0.0.0.0" if scheduler else ClusterOptions.bind),
            key=key_path(given["key"]).absolute(),
            worker_timeout=ClusterOptions.worker_timeout if seconds is None else seconds,
        )
    if scheduler:
        each, walltime = given["cpu"] or 1, given["walltime"] or DEFAULT_WALLTIME
        if any("\n" in text for text in (walltime, *given["job_option"])):
            raise click.UsageError("--walltime and --job-option must each be one line.")
        memory = parse_size(given["job_memory"] or f"{2 * each}G", "--job-memory")
        queue = QueueOptions(
            scheduler,
            given["jobs"] or 1,
            each,
            memory,
            walltime,
            given["job_option"],
            f"{store}-logs",
            given["max_memory"] and machine.matrix_memory(given["max_memory"]),
        )
    local = None if scheduler or given["no_local"] else cores
    return WorkerPlan(local, cluster, queue, given["chunk_size"], given["query_timeout"]), cores
