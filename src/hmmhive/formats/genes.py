"""Call the genes of contigs with Pyrodigal, and read their proteins as Prodigal writes them."""

import io
import re
import tempfile
import warnings
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack
from itertools import chain, islice
from threading import Event
from typing import Any

from hmmhive.errors import InputError, OptionError
from hmmhive.formats.alphabets import Alphabet
from hmmhive.formats.labels import as_text, split_label
from hmmhive.formats.sequences import read_sequences, spell
from hmmhive.formats.source import Source, gene_mode
from hmmhive.native import core
from hmmhive.notices import Notices

# Prodigal trains on at most 32 million bases, advises 100,000 and refuses under 20,000.
_MOST_TO_TRAIN, _ENOUGH_TO_TRAIN, _FEWEST_TO_TRAIN = 32_000_000, 100_000, 20_000
_CONTIGS = Alphabet(
    "ACGTURYKMSWBDHVNX",
    "a nucleotide",
    max_residues=2**31 - 1,
    if_too_long="the limit for a contig.",
    if_protein="Keep proteins and contigs in files of their own.",
    dialect=core.Dialect.BLAST,
)
_HEADERS = re.compile(rb"(?m)^[ \t]*[>#;].*")
_FLAT_RESIDUES = re.compile(rb"(?s)\n(?:ORIGIN|SQ   )[^\n]*(.*?)(?:\n//|\Z)")


def with_genes(
    inputs: Iterable[AbstractContextManager[Source]], mode: str, notices: Notices, cpu: int | None
) -> Iterator[Source]:
    """Each input's proteins, called a few files ahead. What is not DNA passes as it is."""
    threads, stop = cpu or core.available_cores(), Event()
    ahead: deque[tuple[ExitStack, Future[Source]]] = deque()
    files, contigs = ThreadPoolExecutor(threads), ThreadPoolExecutor(threads)

    def proteins(source: Source, held: ExitStack) -> Source:
        if not _holds_nucleotides(source):
            return source
        file: Any = held.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        for text in _translations(source, gene_mode(mode), notices, contigs):
            if stop.is_set():
                break
            file.write(text)
        if not file.tell():
            file.write(b"\n")
        file.seek(0)
        called = Source(file, source.name, "fasta")
        called.source, called.in_folder, called.files = (
            source.source,
            source.in_folder,
            source.files,
        )
        return called

    try:
        remaining = iter(inputs)
        while True:
            for opening in islice(remaining, threads + 1 - len(ahead)):
                held = ExitStack()
                ahead.append((held, files.submit(proteins, held.enter_context(opening), held)))
            if not ahead:
                return
            yield ahead[0][1].result()
            ahead.popleft()[0].close()
    finally:
        stop.set()
        files.shutdown(cancel_futures=True)
        contigs.shutdown(cancel_futures=True)
        for held, _ in ahead:
            held.close()


def _holds_nucleotides(source: Source) -> bool:
    if source.content == "flatfile":
        text = b"".join(_FLAT_RESIDUES.findall(source.head))
        if not text:  # a genome's annotation is longer than the head
            return bool(re.search(rb"(?i) bp[ .]", source.head.lstrip().partition(b"\n")[0]))
    elif source.content == "fasta":
        text = _HEADERS.sub(b"", source.head.replace(b"\r", b"\n"))
    else:
        return False
    letters = re.sub(rb"[^A-Z]+", b"", text.upper())
    return len(letters.translate(None, b"ACGTUNX")) < len(letters) / 10


def _translations(
    source: Source, mode: str | None, notices: Notices, pool: ThreadPoolExecutor
) -> Iterator[bytes]:
    try:
        import pyrodigal
    except ImportError:
        raise OptionError(
            "--genes needs Pyrodigal, which is under the GPL and so not installed with hmmhive. "
            "Add it with: pip install 'hmmhive[genes]'"
        ) from None

    contigs = (
        (as_text(split_label(label)[0]), spell(residues).replace("U", "T"))
        for block in read_sequences(source, notices, _CONTIGS)
        for label, residues in block
    )
    first, bases = [], 0
    while mode != "meta" and bases <= _MOST_TO_TRAIN and (contig := next(contigs, None)):
        first.append(contig)
        bases += len(contig[1])
    if mode == "single" and bases < _FEWEST_TO_TRAIN:
        raise InputError(
            f"{source.name}: {bases:,} bases are too few to train on ({_FEWEST_TO_TRAIN:,} are "
            "needed). Leave --gene-mode out, or give it as meta."
        )
    trains = mode == "single" or _ENOUGH_TO_TRAIN <= bases <= _MOST_TO_TRAIN
    finder = pyrodigal.GeneFinder(meta=not trains)
    if trains:
        if bases < _ENOUGH_TO_TRAIN:
            notices.warn(f"{source.name}: {bases:,} bases train poorly. Try --gene-mode meta.")
            warnings.filterwarnings("ignore", "sequence should be at least", module=__name__)
        finder.train(*(letters for _, letters in first))

    def translated(numbered: tuple[int, tuple[str, str]]) -> bytes:
        number, (name, letters) = numbered
        text = io.StringIO()
        genes = finder.find_genes(letters)
        genes.write_translations(text, name, full_id=False)
        # Pyrodigal numbers contigs in the order that threads take them.
        records = re.split(r"(?m)^(?=>)", re.sub(r"# ID=\d+_", f"# ID={number}_", text.getvalue()))
        for place, gene in enumerate(genes, 1):
            if (gene.end - gene.begin + 1) // 3 > core.MAX_RESIDUES:
                records[place] = ""
                notices.skip(
                    f"{source.name}: gene {name}_{place}, at {gene.begin}-{gene.end}, has over "
                    f"{core.MAX_RESIDUES:,} codons, the limit of HMMER's method. If it crosses a "
                    "gap of Ns, split the contig there."
                )
        return "".join(records).encode()

    numbered = enumerate(chain(first, contigs), 1)
    while some := list(islice(numbered, 64)):
        yield from pool.map(translated, some)
