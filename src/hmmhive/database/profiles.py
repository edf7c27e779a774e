"""A database of profiles, stored with their score tables ready to scan."""

from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import accumulate
from typing import BinaryIO

from xxhash import xxh3_128

from hmmhive.database.base import BaseDatabase, is_count
from hmmhive.database.container import ContainerWriter
from hmmhive.errors import InputError
from hmmhive.formats.labels import as_text, label_of, split_label
from hmmhive.formats.profiles import HMM, cutoffs_of, from_binary, to_binary
from hmmhive.formats.source import CHUNK_BYTES
from hmmhive.native import core
from hmmhive.notices import Notices

CUTOFF_OPTIONS = ("cut_ga", "cut_tc", "cut_nc")


class ProfileDatabase(BaseDatabase):
    @property
    def nodes(self) -> int:
        """Match states of all profiles."""
        return int(self._container.manifest["nodes"])

    def __getitem__(self, position: int) -> HMM:
        return from_binary(self._entry("hmms", "hmm_starts", position))

    def __iter__(self) -> Iterator[HMM]:
        return (self[position] for position in range(len(self)))

    def _is_consistent(self) -> bool:
        return (
            super()._is_consistent()
            and is_count(self._container.manifest["nodes"])
            and self._divides("tables", "table_starts", len(self))
            and self._divides("hmms", "hmm_starts", len(self))
            and len(self._container["cutoffs"]) == len(self)
        )

    def _digest(self) -> bytes:
        return xxh3_128(self._container["hmms"]).digest()


def write_profiles(
    writer: ContainerWriter, profiles: Iterable[HMM], spool: BinaryIO, notices: Notices
) -> None:
    """The profiles themselves are kept beside their tables, so that nothing is lost."""
    labels: list[bytes] = []
    table_sizes: list[int] = []
    hmm_sizes: list[int] = []
    cutoffs = bytearray()
    nodes = 0

    def tables() -> Iterator[bytes]:
        nonlocal nodes
        for hmm in profiles:
            binary = to_binary(hmm)
            labels.append(label_of(hmm))
            try:
                table = core.compile_profile(binary)
            except ValueError as error:
                name = as_text(split_label(labels[-1])[0])
                raise InputError(f"profile {name}: cannot be searched ({error}).") from error
            table_sizes.append(len(table))
            hmm_sizes.append(spool.write(binary))
            cutoffs.append(sum(1 << CUTOFF_OPTIONS.index(option) for option in cutoffs_of(hmm)))
            nodes += hmm.M
            yield table

    def starts(sizes: Iterable[int]) -> list[bytes]:
        return [array("Q", accumulate(sizes, initial=0)).tobytes()]

    writer.add("tables", tables())
    writer.add("table_starts", starts(table_sizes))
    spool.seek(0)
    writer.add("hmms", iter(partial(spool.read, CHUNK_BYTES), b""))
    writer.add("hmm_starts", starts(hmm_sizes))
    writer.add("labels", [b"".join(labels)])
    writer.add("label_starts", starts(map(len, labels)))
    writer.add("cutoffs", [bytes(cutoffs)])
    names = Counter(split_label(label)[0] for label in labels)
    repeated = len(labels) - len(names)
    writer.finish(kind="profiles", entries=len(labels), nodes=nodes, repeated_names=repeated)
    if repeated:
        notices.warn(
            f"{repeated:,} profiles repeat an earlier name (such as "
            f"{as_text(names.most_common(1)[0][0])}). "
            "All are kept; their positions tell them apart."
        )
