"""What sequence and profile databases have in common."""

from functools import cached_property

from hmmhive.database.container import Container
from hmmhive.native import core


def is_count(value: object) -> bool:
    return type(value) is int and 0 <= value < 2**63


class BaseDatabase:
    """Entries keep their input order; a position counts from 0."""

    def __init__(self, container: Container) -> None:
        self._container = container
        try:
            counts = [container.manifest[key] for key in ("entries", "repeated_names")]
            sound = all(map(is_count, counts)) and self._is_consistent()
        except (KeyError, TypeError):
            sound = False
        if not sound:
            raise container.damaged("its sections disagree with each other")

    @property
    def path(self) -> str | None:
        """The mapped file, built or cached. None for a temporary one, which has no name."""
        return self._container.path

    @property
    def name(self) -> str:
        """The path that was opened."""
        return self._container.name

    @property
    def checksum(self) -> str:
        """Identifies the content: the same for a plain file and for its built database."""
        return self._container.checksum

    def __len__(self) -> int:
        return int(self._container.manifest["entries"])

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r}, {len(self):,} entries>"

    def _is_consistent(self) -> bool:
        """Whether the sizes of the sections agree. The native code checks what is in them."""
        return self._divides("labels", "label_starts", len(self))

    def _divides(self, section: str, starts_section: str, count: int) -> bool:
        starts = self._container[starts_section].cast("Q")
        size = len(self._container[section])
        return len(starts) == count + 1 > 0 and starts[0] == 0 and starts[-1] == size

    def _label(self, position: int) -> bytes:
        return self._entry("labels", "label_starts", position)

    def _entry(self, section: str, starts_section: str, index: int) -> bytes:
        starts = self._container[starts_section].cast("Q")
        if not 0 <= index < len(starts) - 1:
            raise IndexError(f"{self.name} has no entry {index}")
        return bytes(self._container[section][starts[index] : starts[index + 1]])

    @cached_property
    def _native(self) -> core.Segment:
        sections = self._container.manifest["sections"]
        return core.Segment({name: self._container[name] for name in sections}, 0, 0)
