"""Search a database that `hmmhive serve --port` holds, as if it were local."""

from typing import TypeGuard


def is_url(database: object) -> TypeGuard[str]:
    return isinstance(database, str) and database.lower().startswith(("http://", "https://"))
