"""For operators: health, readiness, status and Prometheus metrics."""

import re
import time
from collections.abc import Iterator
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import (
    CONTENT_TYPE_PLAIN_0_0_4,
    CollectorRegistry,
    Histogram,
    Metric,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hmmhive.service import Service
from hmmhive.service.service import ENDINGS
from hmmhive.web import schema
from hmmhive.web.context import AllJobs
from hmmhive.web.jobs import Jobs

router = APIRouter(tags=["monitoring"])

_SETTINGS_SHOWN = ("max_body_mb", "max_queries", "max_query_length", "max_jobs", "keep_days")
_SEARCH_ROUTE = re.compile(r"/api/v1/(search/[a-z]+|stream/[^/]+)$")
_OUTCOMES = {401: "denied", 403: "denied", 429: "busy", 503: "unavailable"}
_TALLIES = {
    "hits": "Hits of the queries that completed.",
    "wait_seconds": "Time that queries spent in the queue.",
    "search_seconds": "Time from the start of each query's search to its end.",
}


@router.get("/healthz")
async def health() -> schema.Health:
    """The server is alive. Needs no token."""
    return schema.Health(status="ok")


@router.get("/readyz", responses={503: {"model": schema.Health, "description": "Not ready."}})
async def readiness(jobs: AllJobs, response: Response) -> schema.Health:
    """A search can be answered now: every shard has a worker, and the job store has room.

    Needs no token.
    """
    await jobs.service.check_databases()
    if not jobs.service.ready:
        reason = jobs.service.status()["problem"] or "The server is stopping."
    elif not (reason := jobs.problem()):
        return schema.Health(status="ok")
    response.status_code = 503
    return schema.Health(status="waiting", reason=reason)


@router.get("/api/v1/status")
async def status(jobs: AllJobs) -> dict[str, Any]:
    """`databases`, `shards`, `workers` and `queue`, as in `hmmhive status`; `jobs`; `limits`."""
    return {
        **jobs.service.status(),
        "jobs": {"unfinished": jobs.unfinished, "store_bytes": jobs.store.size()},
        "limits": {name: getattr(jobs.settings, name) for name in _SETTINGS_SHOWN},
    }


@router.get("/metrics", response_class=PlainTextResponse)
async def metrics(request: Request) -> Response:
    text = generate_latest(request.app.state.metrics.registry)
    return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)


class Metrics(Collector):
    def __init__(self, jobs: Jobs) -> None:
        self._jobs = jobs
        self.registry = CollectorRegistry()
        self.registry.register(self)
        ProcessCollector(registry=self.registry)
        self.requests = Histogram(
            "hmmhive_http_request_seconds",
            "Time until a reply begins.",
            ["route", "status"],
            buckets=(0.005, 0.025, 0.1, 0.5, 2.5, 10, 60),
            registry=self.registry,
        )

    def collect(self) -> Iterator[Metric]:
        status, problem = self._jobs.service.status(), self._jobs.problem()
        gauges = {
            "ready": ("1 if a search can be answered now.", status["ready"] and not problem),
            "searches_waiting": ("Queries in the queue.", status["queue"]["waiting"]),
            "searches_running": ("Queries being searched.", status["queue"]["running"]),
            "workers": ("Workers that are connected.", len(status["workers"])),
            "threads": ("Threads that search.", status["threads"]),
            "shards_unheld": (
                "Shards that no worker holds.",
                sum(not shard["holders"] for shard in status["shards"]),
            ),
            "jobs_unfinished": ("HTTP jobs that wait or run.", self._jobs.unfinished),
            "job_store_bytes": ("Size of the job store.", self._jobs.store.size()),
        }
        for name, (text, value) in gauges.items():
            yield GaugeMetricFamily(f"hmmhive_{name}", text, value)
        ended = CounterMetricFamily("hmmhive_searches", "Queries that ended.", labels=["outcome"])
        for outcome in ENDINGS:
            ended.add_metric([outcome], status["queue"][outcome])
        yield ended
        yield from _by_database(self._jobs.service)


def _by_database(service: Service) -> Iterator[Metric]:
    info = GaugeMetricFamily(
        "hmmhive_database_info", "What is served.", labels=["database", "version", "checksum"]
    )
    entries = GaugeMetricFamily(
        "hmmhive_database_entries", "Sequences or profiles.", labels=["database"]
    )
    for name, served in service.served.items():
        info.add_metric([name, served.label, served.database.checksum], 1)
        entries.add_metric([name], len(served.database))
    tallies = {name: service.tallies[name] for name in (*service.served, *service.tallies)}
    ended = CounterMetricFamily(
        "hmmhive_database_searches", "Queries that ended.", labels=["database", "outcome"]
    )
    for name, tally in tallies.items():
        for outcome in ENDINGS:
            ended.add_metric([name, outcome], tally[outcome])
    reloads = CounterMetricFamily("hmmhive_reloads", "Reloads on SIGHUP.", labels=["outcome"])
    for outcome in ("completed", "failed"):
        reloads.add_metric([outcome], service.reloads[outcome])
    yield from (info, entries, ended, reloads)
    for kind, text in _TALLIES.items():
        total = CounterMetricFamily(f"hmmhive_database_{kind}", text, labels=["database"])
        for name, tally in tallies.items():
            total.add_metric([name], tally[kind])
        yield total


class Observed:
    """Middleware: it times replies, and logs the searches that are turned down.

    Routes are labelled by name, because a path may hold a job's secret id.
    """

    def __init__(self, app: ASGIApp, requests: Histogram, service: Service) -> None:
        self._app, self._requests, self._service = app, requests, service

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        start = time.monotonic()
        searches = scope["method"] == "POST" and _SEARCH_ROUTE.search(scope["path"])
        visit = self._service.visit("http", "")

        async def send_and_count(message: Message) -> None:
            if message["type"] == "http.response.start":
                route, code = getattr(scope.get("route"), "name", None), message["status"]
                self._requests.labels(route or "other", code).observe(time.monotonic() - start)
                if searches and code >= 400:
                    with visit:
                        visit.client = (scope.get("client") or [""])[0]  # as a proxy named it
                        visit.outcome = _OUTCOMES.get(code, "refused" if code < 500 else "failed")
            await send(message)

        await self._app(scope, receive, send_and_count)
