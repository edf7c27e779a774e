"""Read-only ids, which the page puts in its address so that a link gives no power over a job.

A job's read-only id is two hashes, of its top job's id and of its own, so nothing is stored.
The routes never see one: it becomes the job's id on the way in, and every id of that family
becomes read-only on the way out.
"""

import asyncio
import hashlib
import re
from uuid import UUID

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hmmhive.web.refusal import Refusal, as_refusal
from hmmhive.web.store import STORE_FAILURES, JobStore

_ANY_ID = re.compile(rb"[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12}")
_READ_ONLY_ID = "[0-9a-f]{8}-[0-9a-f]{4}-8[0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12}"
_ROUTE = re.compile(f"/api/v1/(search|result|download|taxonomy|architecture)/({_READ_ONLY_ID})")
_FAMILY = slice(18)  # of the text of a read-only id


def read_only_id(top: str, job_id: str) -> str:
    """A UUID of version 8, where a job's own is of version 4."""
    both = bytearray(_hash(b"family", top) + _hash(b"job", job_id))
    both[6], both[8] = both[6] & 0x0F | 0x80, both[8] & 0x3F | 0x80
    return str(UUID(bytes=bytes(both)))


def is_read_only(job_id: str) -> bool:
    return bool(re.fullmatch(_READ_ONLY_ID, job_id))


def read_only_refusal() -> Refusal:
    message = "this id is read-only. Only whoever started the job can change it."
    return Refusal(403, "read_only", message)


class Families:
    """Finds the jobs that read-only ids stand for."""

    def __init__(self, store: JobStore) -> None:
        self._store = store
        self._tops: dict[str, str] = {}
        for top in store.ids_under(None):
            self.add(top)

    def add(self, top: str) -> None:
        self._tops[read_only_id(top, top)[_FAMILY]] = top

    def remove(self, top: str) -> None:
        self._tops.pop(read_only_id(top, top)[_FAMILY], None)

    def members(self, read_only: str) -> dict[str, str]:
        """The read-only id of each job in that one's family, by its own id. This blocks."""
        if (top := self._tops.get(read_only[_FAMILY])) is None:
            return {}
        return {each: read_only_id(top, each) for each in (top, *self._store.ids_under(top))}

    def resolve(self, read_only: str) -> str | None:
        return next((own for own, id in self.members(read_only).items() if id == read_only), None)


class Sharing:
    def __init__(self, app: ASGIApp, families: Families) -> None:
        self._app, self._families = app, families

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not (route := _ROUTE.match(scope["path"].lower())):
            return await self._app(scope, receive, send)
        try:
            own = await asyncio.to_thread(self._families.resolve, route[2])
        except STORE_FAILURES as error:
            return await as_refusal(error).response()(scope, receive, send)
        if own is None:
            return await self._app(scope, receive, send)
        if scope["method"] not in ("GET", "HEAD") and route[1] != "download":
            return await read_only_refusal().response()(scope, receive, send)
        scope["path"] = scope["path"][: route.start(2)] + own + scope["path"][route.end(2) :]
        may_hold_ids = False

        async def send_read_only(message: Message) -> None:
            nonlocal may_hold_ids
            if message["type"] == "http.response.start":
                headers = Headers(scope=message)
                is_file = "content-disposition" in headers
                may_hold_ids = "json" in headers.get("content-type", "") and not is_file
                if "location" in headers:  # a redirect that drops a final slash
                    message["headers"] = [
                        (name, value.replace(own.encode(), route[2].encode()))
                        for name, value in message["headers"]
                    ]
            elif may_hold_ids:
                message["body"] = await asyncio.to_thread(self._hide, message["body"], route[2])
            await send(message)

        await self._app(scope, receive, send_read_only)

    def _hide(self, body: bytes, read_only: str) -> bytes:
        """The family is read again, since a round may have joined it while the request waited."""
        if not _ANY_ID.search(body):
            return body
        members = self._families.members(read_only)

        def hidden(found: re.Match[bytes]) -> bytes:
            own = found[0].decode()
            return members.get(own, own if members else read_only).encode()

        return _ANY_ID.sub(hidden, body)


def _hash(use: bytes, job_id: str) -> bytes:
    return hashlib.blake2b(job_id.encode(), digest_size=8, person=use).digest()
