"""Give each sequence its taxon, while a database is built."""

import os
import re
import threading
from array import array
from collections import Counter
from functools import lru_cache

from hmmhive.database.sequences import SequenceDatabase
from hmmhive.database.taxonomy import UNCLASSIFIED, Taxonomy, taxonomy_sections, totals
from hmmhive.errors import OptionError
from hmmhive.formats.source import Path
from hmmhive.formats.taxdump import read_taxdump
from hmmhive.formats.taxon_map import read_taxon_map
from hmmhive.native import core
from hmmhive.notices import Notices

# In hmmpgmd's file a name is a number, and a description is an architecture and a taxon.
_DAEMON_DESCRIPTION = re.compile(rb"\d+ (\d{1,10})")


class Classifier:
    """A sequence's taxon comes from `taxon_map`, else from its header's id, else from its species.

    The map's keys are names, accessions, or the names of whole files. Without a `taxdump`, the
    taxonomy is that of `earlier`: the database that is `extended`, or else an input.
    """

    def __init__(
        self,
        taxdump: Path | None,
        taxon_map: Path | None,
        earlier: SequenceDatabase | None,
        extended: bool = False,
    ) -> None:
        self._map = {} if taxon_map is None else read_taxon_map(taxon_map)
        if taxdump is not None:
            sections = dict[str, bytes | memoryview](taxonomy_sections(read_taxdump(taxdump)))
        elif earlier is not None:
            sections = {name: earlier._container[name] for name in earlier._extras}
            sections |= {} if extended else totals({})
        else:
            raise OptionError(
                "--taxon-map needs a taxonomy for its ids. Build the database with --taxonomy."
            )
        self._taxonomy = taxonomy = Taxonomy(sections.__getitem__)
        self._unwritten = {} if extended else sections
        self._current = lru_cache(1 << 18)(lambda taxon: taxonomy.id_of(taxonomy.node_of(taxon)))
        self._nodes_named = lru_cache(1 << 16)(taxonomy.nodes_named)
        self._counts, self._unknown = Counter[int](), Counter[int]()
        self._mapped = self._without = 0
        self._lock = threading.Lock()

    def taxa(self, labels: bytes, found: bytes, source: str) -> bytes:
        """An id of the taxonomy, or 0, for each label. `found` has the ids that headers give."""
        with self._lock:
            given = array("I", found)
            fields = labels.split(b"\0")[:-1]
            if self._map:
                self._apply_map(given, fields, source)
            taxa = array("I", map(self._current, given))
            for i in [i for i, taxon in enumerate(taxa) if not taxon]:
                taxa[i] = self._second_look(given[i], fields[3 * i], fields[3 * i + 2])
            self._counts.update(taxa)
            return taxa.tobytes()

    def sections(self) -> dict[str, bytes | memoryview]:
        """What to store, once every sequence has been seen."""
        return {**self._unwritten, **self._taxonomy.totals_with(self._counts)}

    def report(self, notices: Notices) -> None:
        total = self._counts.total()
        if self._map and not self._mapped:
            notices.warn("the taxon map names none of the sequences, and none of their files.")
        if self._unknown:
            some = ", ".join(str(taxon) for taxon, _ in self._unknown.most_common(3))
            notices.warn(
                f"{self._unknown.total():,} of {total:,} sequences have a taxon that the "
                f"taxonomy lacks, such as {some}. They are kept as unclassified."
            )
        if self._without:
            notices.warn(
                f"{self._without:,} of {total:,} sequences name no known taxon. They are kept "
                "as unclassified. A taxon map can give them one."
            )

    def _apply_map(self, taxa: "array[int]", fields: list[bytes], source: str) -> None:
        def first(keys: list[bytes]) -> int:
            return next(filter(None, map(self._map.get, keys)), 0)

        of_file = first(_spellings_of_file(source))
        for i, (name, accession) in enumerate(zip(fields[::3], fields[1::3], strict=True)):
            if taxon := first([name, accession, *_parts_of(name)]) or of_file:
                taxa[i] = taxon
                self._mapped += 1

    def _second_look(self, taxon: int, name: bytes, description: bytes) -> int:
        if not taxon and name.isdigit() and (daemon := _DAEMON_DESCRIPTION.fullmatch(description)):
            taxon = int(daemon[1])
        if taxon := taxon or core.taxon_in(description):  # an earlier taxonomy may have lacked it
            if not (current := self._current(taxon)):
                self._unknown[taxon] += 1
            return current
        species = core.species_in(description)
        for name in filter(None, [species, species.partition(b" (")[0]]):  # without its strain
            if len(named := self._nodes_named(name)) == 1:
                return self._taxonomy.id_of(named[0])
        self._without += 1
        return UNCLASSIFIED


def _parts_of(name: bytes) -> list[bytes]:
    """The accession in sp|P69905|HBA_HUMAN, and that in WP_000001.1 without its version."""
    return [*name.split(b"|")[1:2], name.rpartition(b".")[0]]


def _spellings_of_file(source: str) -> list[bytes]:
    """With and without its folder and its extensions."""
    spellings = [source, name := os.path.basename(source)]
    for _ in range(2):
        spellings.append(name := os.path.splitext(name)[0])
    return [spelling.encode() for spelling in spellings]
