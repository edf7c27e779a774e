"""How an operator sets the HTTP service up. Importing this loads no web library."""

import ipaddress
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_state_path

from hmmhive.errors import OptionError

MAX_FILTER_LENGTH = 5_000
MAX_PAGE_SIZE = 10_000
MAX_ROUNDS = 20
MAX_WAIT_SECONDS = 600
MIN_TOKEN_LENGTH = 12


@dataclass(frozen=True)
class WebSettings:
    host: str = "127.0.0.1"
    port: int = 0
    token: str | None = None
    public: bool = False
    allowed_hosts: tuple[str, ...] = ()
    jobs_file: Path | None = None
    keep_days: float = 30
    max_body_mb: int = 64
    max_queries: int = 5_000
    max_query_length: int = 100_000
    max_jobs: int = 200  # unfinished, for each client address
    max_store_mb: int = 20_000

    def __post_init__(self) -> None:
        token = self.token
        if token is None and not self.public and not is_loopback(self.host):
            raise OptionError(
                f"on {self.host or 'every address'}, anyone who can reach port {self.port} could "
                "search. Give --token or --token-file, or --public if that is what you want."
            )
        if token is not None and self.public:
            raise OptionError("--public cannot be used with a token. Drop one.")
        if token is not None:
            check_token(token, "--token")

    def store_path(self, port: int) -> Path:
        """By default one store for each port, so that a server's links outlive its restarts."""
        return self.jobs_file or user_state_path("hmmhive") / f"jobs-{port}.sqlite"


def check_token(token: str, source: str) -> None:
    if len(token) < MIN_TOKEN_LENGTH or not all("!" <= letter <= "~" for letter in token):
        raise OptionError(
            f"{source}: the token must be {MIN_TOKEN_LENGTH} or more ASCII characters without "
            "spaces. 'openssl rand -hex 16' makes one."
        )


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
