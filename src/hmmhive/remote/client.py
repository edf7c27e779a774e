"""The remote client. Its results are the server's own bytes, so every writer works on them."""

import dataclasses
import json
import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any
from urllib.parse import quote, unquote

import httpx

from hmmhive.engine.passes import groups
from hmmhive.engine.queries import Query
from hmmhive.engine.request import Request
from hmmhive.engine.results import Result
from hmmhive.errors import DatabaseError, HmmhiveError, InputError, OptionError
from hmmhive.remote import wire

TOKEN_VARIABLE = "HMMHIVE_TOKEN"
PATIENCE_SECONDS = 120  # for a server that went away, or is busy, in the middle of a run

_QUERIES_PER_REQUEST = 1_000
_TIMEOUT = httpx.Timeout(120, connect=15)  # a working server sends progress twice a second
_REMEDIES = {  # by what the cause of a failed connection holds
    "WRONG_VERSION_NUMBER": "That port has no TLS, so try http://.",
    "CERTIFICATE_VERIFY_FAILED": "If you trust its certificate, name that file in SSL_CERT_FILE.",
    "": "Is 'hmmhive serve' running there, with that port as its --port?",
}


class _PassingError(HmmhiveError):
    """The same request may succeed later."""


def _bytes_of(query: Query) -> int:
    return len(query.label) + len(query.residues) + len(query.hmm) + 100


class _NoServerError(HmmhiveError):
    pass


class _ChangedError(HmmhiveError):
    """The server no longer has the version of the database that was asked for."""


def server_status(url: str) -> tuple[dict[str, Any], dict[str, Any] | None]:
    """Of the server at `url`, and of the database that it ends with, if it does."""
    with suppress(_NoServerError), closing(_Server(url, _address(url).raw_path)) as server:
        return server.status(), None
    with closing(RemoteDatabase(url)) as database:
        return database.status(), database._about


def _address(url: str) -> httpx.URL:
    try:
        return httpx.URL(url).copy_with(query=None)
    except httpx.InvalidURL as error:
        raise DatabaseError(f"{url}: not a valid address ({error}).") from error


class _Server:
    def __init__(self, url: str, folder: bytes) -> None:
        self.name = url
        token = os.environ.get(TOKEN_VARIABLE, "").strip()
        self._http = httpx.Client(
            base_url=_address(url).copy_with(raw_path=folder.rstrip(b"/") + b"/api/v1"),
            headers={b"Authorization": f"Bearer {token}".encode()} if token else {},
            timeout=_TIMEOUT,
        )

    def close(self) -> None:
        self._http.close()

    @contextmanager
    def _call(self, method: str, path: str, content: bytes = b"") -> Iterator[httpx.Response]:
        headers = {"Content-Type": "application/json"}
        try:
            with self._http.stream(method, path, content=content, headers=headers) as response:
                if not response.is_success:
                    response.read()
                    raise self._refusal(response)
                yield response
        except httpx.HTTPError as error:
            cause = str(error).rstrip(".") or type(error).__name__
            remedy = next(text for sign, text in _REMEDIES.items() if sign in cause)
            message = f"{self.name}: no answer from the server ({cause}). {remedy}"
            raise _PassingError(message) from error

    def status(self) -> dict[str, Any]:
        with self._call("GET", "/status") as response:
            try:
                status: dict[str, Any] = json.loads(response.read())
                if status["limits"] and status["databases"]:
                    return status
            except (ValueError, LookupError, TypeError):
                pass
        raise DatabaseError(f"{self.name}: what answers there is not an hmmhive server.")

    def _refusal(self, response: httpx.Response) -> HmmhiveError:
        status = response.status_code
        try:
            problem = response.json()["detail"][0]
            kind, message = problem["type"], problem["msg"]
        except (ValueError, LookupError, TypeError):
            kind, message = "", f"the server answered {status} {response.reason_phrase}."
        if status == 401:
            message = f"the server needs its token. Put the right one in {TOKEN_VARIABLE}."
        elif status == 404:
            message = "no hmmhive server is there. An address reads http://HOST:PORT/DATABASE."
        if status in (429, 502, 503, 504):
            return _PassingError(f"{self.name}: {message}")
        if kind in ("invalid_option", "invalid_input"):
            return (OptionError if kind == "invalid_option" else InputError)(message)
        failure = {404: _NoServerError, 409: _ChangedError}.get(status, HmmhiveError)
        return failure(f"{self.name}: {message}")


class RemoteDatabase(_Server):
    def __init__(self, url: str) -> None:
        folder, _, last = _address(url).raw_path.rstrip(b"/").rpartition(b"/")
        super().__init__(url, folder)
        self._id, self._answered = unquote(last), False
        try:
            status = self.status()
            self._limits, self._about = status["limits"], self._find_in(status)
        except BaseException:
            self.close()
            raise
        self.holds_profiles: bool = self._about["kind"] == "profiles"

    def __len__(self) -> int:
        return int(self._about["entries"])

    def check(self, queries: Sequence[Query], request: Request) -> None:
        """Refuse, before any searching, what cannot be searched."""
        bare = [dataclasses.replace(query, residues=b"", hmm=b"") for query in queries]
        with self._post(bare, request, check_only=True) as response:
            response.read()

    def stream(
        self,
        queries: Iterable[Query],
        request: Request,
        progress: Callable[[float], None] = lambda _: None,
    ) -> Iterator[Result]:
        """Results in order. After a break it goes on from the first query without an answer."""
        done = 0
        most = min(self._limits["max_queries"], _QUERIES_PER_REQUEST)
        room = self._limits["max_body_mb"] * 10**6 / 2  # Base64 adds a third
        for batch in groups(queries, most, room, _bytes_of, overfill=False):
            deadline = None
            while batch:
                try:
                    start = done
                    for answer in self._answers(list(batch), request):
                        if isinstance(answer, Result):
                            del batch[0]
                            done, deadline = done + 1, None
                            yield answer
                        progress(done if isinstance(answer, Result) else start + answer)
                except _ChangedError:
                    if self._answered:  # hits from two versions must never meet in one run
                        raise
                    self._about = self._find_in(self.status())
                except _PassingError as error:
                    deadline = deadline or time.monotonic() + PATIENCE_SECONDS
                    if time.monotonic() > deadline:
                        raise HmmhiveError(f"{error} Gave up after {done:,} queries.") from error
                    time.sleep(1)

    def _answers(self, queries: list[Query], request: Request) -> Iterator[Result | float]:
        """A number says how many of these queries are done."""
        answered = 0
        with self._post(queries, request) as response:
            for kind, data in wire.read_frames(response.iter_bytes()):
                if kind == wire.RESULT:
                    self._answered = True
                    yield wire.unpack_result(data, queries[answered], request.options)
                    answered += 1
                elif kind == wire.PROGRESS:
                    yield json.loads(data)
                elif kind == wire.FAILURE:
                    raise HmmhiveError(f"{self.name}: {data.decode()}")
        if answered < len(queries):
            raise _PassingError(f"{self.name}: the server stopped.")

    @contextmanager
    def _post(
        self, queries: list[Query], request: Request, check_only: bool = False
    ) -> Iterator[httpx.Response]:
        options = request.options.changed()
        body = {
            "version": wire.VERSION,
            "checksum": None if check_only else self._about["checksum"],
            "queries": [wire.query_as_json(query) for query in queries],
            "options": {name: v if v is True else str(v) for name, v in options.items()},
            "matrix_text": request.options.matrix_text,
            "alignments": request.alignments,
            "check_only": check_only,
        }
        content = json.dumps(body).encode()
        if len(content) > (most := self._limits["max_body_mb"]) * 10**6:
            raise InputError(
                f"{self.name}: query {queries[0].name} is over {most} MB, "
                "this server's limit (--max-body-mb)."
            )
        with self._call("POST", f"/stream/{quote(self._id, safe='')}", content) as response:
            yield response

    def _find_in(self, status: dict[str, Any]) -> dict[str, Any]:
        databases: list[dict[str, Any]] = status["databases"]
        for about in databases:
            if self._id in (about["id"], *about.get("aliases", ())):
                return about
        raise DatabaseError(
            f"{self.name}: the address must end with a database's id. "
            f"This server has {', '.join(about['id'] for about in databases)}."
        )
