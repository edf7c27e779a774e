"""How the socket behaves, declared once for `hmmhive serve` and for `hmmpgmd`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from hmmhive.errors import OptionError
from hmmhive.sizes import parse_size

REPLY_FORMATS = ("3.4", "3.1")


def _count(text: str) -> int:
    if int(text) < 1:
        raise ValueError
    return int(text)


def _seconds(text: str) -> float:
    if not float(text) > 0:
        raise ValueError
    return float(text)


def _switch(text: str) -> bool:
    return ("0", "1", "no", "yes", "false", "true").index(text.strip().lower()) % 2 == 1


def _one_of(words: tuple[str, ...]) -> tuple[Callable[[str], str], str]:
    return lambda text: words[words.index(text.strip().lower())], " or ".join(words)


# By placeholder: how a value is read, and what a message calls it. A switch has no placeholder.
_KINDS: dict[str, tuple[Callable[[str], Any], str]] = {
    "": (_switch, "1 or 0"),
    "SIZE": (lambda text: parse_size(text, "it"), "a size such as 500K, 64M or 2G"),
    "N": (_count, "a whole number above 0"),
    "SECONDS": (_seconds, "a number of seconds above 0, or inf"),
    "VERSION": _one_of(REPLY_FORMATS),
    "FORMAT": _one_of(("text", "json")),
    "FILE": (str, "a path"),
}


@dataclass(frozen=True)
class Setting:
    name: str
    placeholder: str
    default: str  # as a user would type it
    help: str

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")

    @property
    def variable(self) -> str:
        """Of the environment, for a daemon that another program starts."""
        return f"HMMHIVE_{self.name.upper()}"

    def convert(self, text: str, source: str) -> Any:
        read, wanted = _KINDS[self.placeholder]
        try:
            return read(text)
        except ValueError:
            raise OptionError(f"{source} must be {wanted}, not {text[:40]!r}.") from None


def _setting(placeholder: str, default: object, help: str) -> Any:
    value = _KINDS[placeholder][0](str(default))
    return field(default=value, metadata={"setting": (placeholder, str(default), help)})


@dataclass(frozen=True)
class DaemonSettings:
    reply_format: str = _setting(
        "VERSION", "3.4", "Reply as this HMMER did: 3.4, or 3.1 for eggNOG-mapper."
    )
    names: bool = _setting("", 0, "Reply with the targets' names instead of their numbers.")
    allow_shutdown: bool = _setting("", 0, "Obey !shutdown from other hosts too.")
    max_request_size: int = _setting("SIZE", "64M", "Largest request on the socket.")
    max_reply_size: int = _setting("SIZE", "1G", "Largest reply on the socket.")
    max_connections: int = _setting("N", 1024, "Most connections to the socket at once.")
    max_idle_time: float = _setting(
        "SECONDS", 3600, "Close a connection that completes no request for this long."
    )
    max_stall_time: float = _setting(
        "SECONDS", 60, "Close a connection that stops this long within a request or a reply."
    )
    max_queued: int = _setting("N", 10_000, "Most searches waiting, of all clients.")
    max_search_time: float = _setting("SECONDS", 3600, "Stop a search that has run this long.")
    drain_time: float = _setting("SECONDS", 60, "How long a stopping server lets searches finish.")
    log_format: str = _setting("FORMAT", "text", "Write the logs as text or json.")
    request_log: str = _setting(
        "FILE", "-", "Append a line for each request here; - is standard output, off is nowhere."
    )

    def __post_init__(self) -> None:
        if self.names and self.reply_format == "3.1":
            raise OptionError("--names cannot be used with reply format 3.1, which has only ids.")

    @classmethod
    def from_given(
        cls, given: Mapping[str, str | bool | None], environment: Mapping[str, str]
    ) -> "DaemonSettings":
        """`given` is by name, and overrides the environment. None and False are absent."""
        values = {}
        for name, setting in SETTINGS.items():
            if given.get(name) not in (None, False):
                values[name] = setting.convert(str(given[name]), setting.flag)
            elif environment.get(setting.variable):
                values[name] = setting.convert(environment[setting.variable], setting.variable)
        return cls(**values)


SETTINGS = {f.name: Setting(f.name, *f.metadata["setting"]) for f in fields(DaemonSettings)}
