"""The options of `hmmhive serve` that concern HTTP."""

import json
import re
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hmmhive.cli.common import Command
from hmmhive.errors import OptionError
from hmmhive.web.settings import WebSettings, check_token

if TYPE_CHECKING:
    from hmmhive.service import Service

_MAX_TOKEN_BYTES = 1 << 16  # more than fits in a header
_LIMITS = {
    "max_body_mb": "Largest HTTP request, in megabytes.",
    "max_queries": "Most queries in one HTTP job.",
    "max_query_length": "Longest query over HTTP, in residues or nodes.",
    "max_jobs": "Most unfinished HTTP jobs of one client address.",
    "max_store_mb": "Size of the job store, in megabytes, past which new jobs are refused.",
}

_OPTIONS = [
    click.option(
        "--port",
        type=click.IntRange(0, 65535),
        metavar="N",
        help="Serve the page and the HTTP API on this port; 0 picks a free one.",
    ),
    click.option(
        "--token",
        envvar="HMMHIVE_TOKEN",
        show_envvar=True,
        help="Secret that HTTP clients must give.",
    ),
    click.option(
        "--token-file",
        type=click.Path(dir_okay=False, path_type=Path),
        help="Read the token from a file, which keeps it out of the process list.",
    ),
    click.option("--public", is_flag=True, help="Serve HTTP beyond loopback without a token."),
    click.option(
        "--allow-host",
        "allowed_hosts",
        multiple=True,
        metavar="NAME",
        help="A further host name by which clients reach this server. Repeatable.",
    ),
    click.option(
        "--jobs-file",
        type=click.Path(dir_okay=False, path_type=Path),
        help="The job store. [default: ~/.local/state/hmmhive/jobs-PORT.sqlite]",
    ),
    click.option(
        "--keep-days",
        type=click.FloatRange(0, 36_500, min_open=True),
        metavar="X",
        default=WebSettings.keep_days,
        help=f"Delete a job this long after it ends. [default: {WebSettings.keep_days}]",
    ),
    *(
        click.option(
            "--" + name.replace("_", "-"),
            type=click.IntRange(1),
            metavar="N",
            default=getattr(WebSettings, name),
            help=f"{text} [default: {getattr(WebSettings, name)}]",
        )
        for name, text in _LIMITS.items()
    ),
]


def web_options(command: Command) -> Command:
    """Add the options that `take_web_options` collects."""
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def take_web_options(parameters: dict[str, Any], host: str) -> WebSettings | None:
    """None without --port."""
    names = ("port", "token", "public", "allowed_hosts", "jobs_file", "keep_days", *_LIMITS)
    given = {name: parameters.pop(name) for name in names}
    token_file = parameters.pop("token_file")
    if given["port"] is None:
        return None
    if token_file is not None:
        try:
            with open(token_file, "rb") as file:
                data = file.read(_MAX_TOKEN_BYTES)
        except OSError as error:
            raise OptionError(f"--token-file {token_file}: {error.strerror}.") from error
        given["token"] = data.decode(json.detect_encoding(data), "replace").strip()
        check_token(given["token"], f"--token-file {token_file}")
    # As they are pasted: from an address bar, or several in one.
    given["allowed_hosts"] = tuple(
        re.sub(r"^\w+://|/.*", "", name)
        for names in given["allowed_hosts"]
        for name in names.replace(",", " ").split()
    )
    return WebSettings(host, **given)


def serve_http(
    service: "Service", settings: Callable[[], WebSettings]
) -> AbstractAsyncContextManager[str]:
    """Serve the page and the API while the context lasts. It gives their URL."""
    from hmmhive.web.server import serve

    return serve(service, settings)
