"""Put the routes, the page and the guard together, and translate failures into replies."""

import mimetypes
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Body, Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from hmmhive import __version__
from hmmhive.web import (
    architecture_routes,
    download_routes,
    guard,
    monitoring,
    result_routes,
    round_routes,
    search_routes,
    stream_route,
    taxonomy_routes,
)
from hmmhive.web.context import PROBLEMS, AllJobs
from hmmhive.web.jobs import Jobs
from hmmhive.web.refusal import Refusal, as_refusal, problem_response
from hmmhive.web.schema import Problem
from hmmhive.web.sharing import Sharing
from hmmhive.web.store import STORE_FAILURES, MissingError

_PAGE = Path(__file__).with_name("page")
_MOST_PROBLEMS = 20
_DESCRIPTION = """Protein homology search with HMMER 3.4's exact answers.

The routes and field names are those of EBI's HMMER API. This server sends no e-mail."""
_API = (
    search_routes,
    result_routes,
    round_routes,
    download_routes,
    taxonomy_routes,
    architecture_routes,
    stream_route,
)

router = APIRouter()


@router.post(guard.SESSION_ROUTE, status_code=204, tags=["page"], responses=PROBLEMS)
async def sign_in(
    token: Annotated[str, Body(embed=True)], jobs: AllJobs, request: Request, response: Response
) -> None:
    """Trade the server's token for a cookie, which is how a browser gives it."""
    wanted = jobs.settings.token
    if wanted is None:
        return
    if not guard.same_secret(token, wanted):
        raise Refusal(403, "wrong_token", "that is not this server's token.")
    secure = request.url.scheme == "https"
    name, value = guard.session_cookie(wanted)
    response.set_cookie(name, value, 30 * 86400, secure=secure, httponly=True, samesite="strict")


@router.patch("/api/v1/search/{id}", include_in_schema=False)
async def out_of_scope() -> None:
    raise Refusal(404, "out_of_scope", "e-mail is out of hmmhive's scope.")


@router.get("/", include_in_schema=False)
@router.get("/{view}", include_in_schema=False)
@router.get("/results/{_:path}", include_in_schema=False)
async def page(jobs: AllJobs, request: Request, view: str = "results") -> HTMLResponse:
    """A database's address, as the remote client takes it, opens the form for that database."""
    if view not in ("results", "status") and not jobs.service.find(view):
        raise HTTPException(404)
    # Relative, so that the page works under whatever prefix a proxy gives it.
    root = "../" * (request.scope["path"].count("/") - 1) or "./"
    return HTMLResponse((_PAGE / "index.html").read_text("utf-8").replace("{root}", root))


def create_app(jobs: Jobs) -> FastAPI:
    app = FastAPI(
        title="hmmhive",
        version=__version__,
        description=_DESCRIPTION,
        openapi_url="/api/v1/openapi.json",
        docs_url=None,  # both load their scripts from the internet
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers=dict.fromkeys(
            (HTTPException, RequestValidationError, MissingError, *STORE_FAILURES), _reply
        ),
    )
    app.state.jobs = jobs
    # Only for the description: the guard does the checking.
    bearer = [Depends(HTTPBearer(auto_error=False))] if jobs.settings.token else []
    for routes in _API:
        app.include_router(routes.router, prefix="/api/v1", responses=PROBLEMS, dependencies=bearer)
    app.include_router(monitoring.router)
    app.include_router(router)
    mimetypes.add_type("text/javascript", ".js")
    app.mount("/page", StaticFiles(directory=_PAGE))
    app.add_middleware(Sharing, jobs.families)
    app.add_middleware(guard.Guard, jobs.settings)
    return app


async def _reply(request: Request, error: Exception) -> Response:
    if not isinstance(error, RequestValidationError):
        return as_refusal(error).response()
    problems = [
        Problem(type=each["type"], loc=list(each["loc"]), msg=each["msg"])
        for each in error.errors()[:_MOST_PROBLEMS]
    ]
    if isinstance(error.body, bytes):
        problems[0]["msg"] = "the body must be JSON, with 'Content-Type: application/json'."
    return problem_response(422, problems)
