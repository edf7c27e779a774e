"""Every error has the shape that EBI gives to bad input: `{detail: [{type, loc, msg}]}`."""

import json
import sqlite3
from collections.abc import Mapping, Sequence

from starlette.exceptions import HTTPException
from starlette.responses import Response

from hmmhive.errors import StoreError
from hmmhive.files.stores import DamagedError
from hmmhive.web.schema import Problem
from hmmhive.web.store import MissingError


class Refusal(HTTPException):
    def __init__(
        self,
        status: int,
        kind: str,
        message: str,
        location: Sequence[str | int] = (),
        headers: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(status, message, headers)
        self.problem = Problem(type=kind, loc=list(location), msg=message)

    def response(self) -> Response:
        return problem_response(self.status_code, [self.problem], self.headers)


def bad_field(field: str, message: object) -> Refusal:
    return Refusal(422, "invalid_input", str(message), ("body", field))


def as_refusal(error: Exception) -> Refusal:
    """Of an HTTP error, a missing job, or one of `STORE_FAILURES`."""
    match error:
        case Refusal():
            return error
        case HTTPException():
            return Refusal(error.status_code, "http", error.detail, headers=error.headers)
        case MissingError():
            return Refusal(404, "no_job", str(error))
        case DamagedError():
            return Refusal(500, "store_damaged", str(error))
        case StoreError():
            return Refusal(503, "store_failed", "another server has taken over the job store.")
        case sqlite3.OperationalError():
            return Refusal(507, "store_failed", f"the job store cannot be used ({error}).")
    raise error


def problem_response(
    status: int, problems: list[Problem], headers: Mapping[str, str] | None = None
) -> Response:
    # As ASCII, because a message may quote half of a surrogate pair from the request.
    return Response(json.dumps({"detail": problems}), status, headers, "application/json")
