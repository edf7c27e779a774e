"""Every error has the shape that EBI gives to bad input: `{detail: [{type, loc, msg}]}`."""

import json
from collections.abc import Mapping, Sequence

from starlette.exceptions import HTTPException
from starlette.responses import Response

from hmmhive.web.schema import Problem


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


def problem_response(
    status: int, problems: list[Problem], headers: Mapping[str, str] | None = None
) -> Response:
    # As ASCII, because a message may quote half of a surrogate pair from the request.
    return Response(json.dumps({"detail": problems}), status, headers, "application/json")
