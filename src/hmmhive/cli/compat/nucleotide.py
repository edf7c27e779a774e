"""hmmsearch and hmmscan with DNA or RNA profiles, through libhmmer's own pipeline.

The answers are HMMER's and so is the speed: our kernels and databases are for protein.
"""

import io
import time
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain
from typing import Any

from pyhmmer import easel, plan7

from hmmhive.cli.compat.hmmer_targets import restricted_range
from hmmhive.cli.query_file import Queries
from hmmhive.engine.queries import Query
from hmmhive.engine.records import joined
from hmmhive.engine.request import Request, require_cutoffs
from hmmhive.engine.results import Result, Statistics
from hmmhive.engine.search import Progress
from hmmhive.errors import HmmhiveError, InputError, OptionError
from hmmhive.formats import profiles
from hmmhive.formats.alphabets import NUCLEOTIDES
from hmmhive.formats.labels import label_of, split_label
from hmmhive.formats.sequences import read_sequences, spell
from hmmhive.formats.source import Source, open_source
from hmmhive.native import core
from hmmhive.notices import Notices

_THRESHOLDS = ("E", "T", "domE", "domT", "incE", "incT", "incdomE", "incdomT", "Z", "domZ", "seed")
_CUTOFFS = {"cut_ga": "gathering", "cut_tc": "trusted", "cut_nc": "noise"}


def open_search(
    source: Source, path: str, values: Mapping[str, Any], notices: Notices, threads: int
) -> tuple[Queries, "NucleotideSearcher"]:
    """Profiles in `source` against the sequences at `path`."""
    hmms = profiles.read_profiles(source, any_alphabet=True)
    first = next(hmms)
    with open_source(path, values.get("--tformat")) as target_source:
        sequences = list(_read_sequences(target_source, first.alphabet, notices))
    chosen = restricted_range((s.label for s in sequences), len(sequences), path, values)
    targets = (_digital(sequences[position], first.alphabet) for position in chosen)
    block = easel.DigitalSequenceBlock(first.alphabet, targets)
    same = _of_one_alphabet(chain([first], hmms), first.alphabet, source.name)
    searcher = NucleotideSearcher(target_source.name, first.alphabet, block, (), threads)
    return Queries(map(_profile_query, same), source.estimate_records), searcher


def open_scan(
    source: Source, path: str, notices: Notices, threads: int
) -> tuple[Queries, "NucleotideSearcher"]:
    """Sequences in `source` against the profiles at `path`."""
    hmms = list(profiles.open_profiles(path, notices, any_alphabet=True))
    alphabet = hmms[0].alphabet
    background = plan7.Background(alphabet)
    block = plan7.OptimizedProfileBlock(
        alphabet,
        (h.to_profile(background).to_optimized() for h in _of_one_alphabet(hmms, alphabet, path)),
    )
    queries = _read_sequences(source, alphabet, notices)
    searcher = NucleotideSearcher(path, alphabet, block, [*map(_profile_query, hmms)], threads)
    return Queries(queries, source.estimate_records), searcher


@dataclass(frozen=True)
class NucleotideSearcher:
    """`targets` is a block of sequences, or a block of the `profiles` ready to scan."""

    name: str
    alphabet: easel.Alphabet
    targets: Any
    profiles: Sequence[Query]
    threads: int

    @property
    def holds_profiles(self) -> bool:
        return bool(self.profiles)

    def check(self, queries: Sequence[Query], request: Request) -> None:
        cutoff = request.options.cutoff
        if request.options.cut_fallback:
            raise OptionError("--cut-fallback is for protein profiles; these are nucleotide.")
        if cutoff:
            sides = self.profiles or queries
            require_cutoffs(cutoff, [p.name for p in sides if cutoff not in p.cutoffs])

    def stream(
        self, queries: Iterable[Query], request: Request, progress: Progress
    ) -> Iterator[Result]:
        pool, failure = ThreadPoolExecutor(self.threads), None
        running: deque[Future[Result]] = deque()
        try:
            for number, query in enumerate(queries):
                if not self.profiles:
                    self.check([query], request)
                running.append(pool.submit(self._compare, query, request))
                if len(running) > 2 * self.threads:
                    yield running.popleft().result()
                    progress(number + 1 - len(running))
        except HmmhiveError as error:
            failure = error
        pool.shutdown(wait=False)
        yield from (future.result() for future in running)
        if failure:
            raise failure

    def _compare(self, query: Query, request: Request) -> Result:
        options, start = request.options, time.monotonic()
        fields = core.pipeline_fields(options.numbers, False, 0, [], 0, 0)
        keywords = {name: getattr(options, name) for name in _THRESHOLDS}
        keywords |= {name: fields[name] for name in ("F1", "F2", "F3")}
        keywords |= {"bias_filter": fields["do_biasfilter"], "null2": fields["do_null2"]}
        keywords["bit_cutoffs"] = _CUTOFFS.get(options.cutoff or "")
        pipeline = plan7.Pipeline(self.alphabet, **keywords)
        found: Any
        if self.profiles:
            found = pipeline.scan_seq(_digital(query, self.alphabet), self.targets)
        else:
            with plan7.HMMFile(io.BytesIO(query.hmm)) as file:
                found = pipeline.search_hmm(next(file), self.targets)
        return self._result(query, request, found, time.monotonic() - start)

    def _result(self, query: Query, request: Request, found: Any, elapsed: float) -> Result:
        state = found.__getstate__()
        counts, ranked = state["pipeline"], (bytes(state["unsrt"][i]) for i in state["hit"])
        pairs = list(zip(ranked, found, strict=True))
        records, offsets = joined([record for record, hit in pairs if hit.reported])
        scan = self.holds_profiles
        statistics = Statistics(
            Z=found.Z,
            domZ=found.domZ,
            targets=counts["nmodels" if scan else "nseqs"],
            target_length=counts["nnodes" if scan else "nres"],
            past_msv=counts["n_past_msv"],
            past_bias=counts["n_past_bias"],
            past_viterbi=counts["n_past_vit"],
            past_forward=counts["n_past_fwd"],
            included=len(found.included),
            elapsed=elapsed,
        )
        return Result(
            query,
            "hmmscan" if scan else "hmmsearch",
            request.options,
            statistics,
            records,
            offsets,
            b"".join(record for record, hit in pairs if not hit.reported),
        )


def _of_one_alphabet(
    hmms: Iterable[profiles.HMM], alphabet: easel.Alphabet, file: str
) -> Iterator[profiles.HMM]:
    for hmm in hmms:
        if hmm.alphabet != alphabet:
            raise InputError(
                f"{file}: {hmm.name} is {hmm.alphabet.type}, but the first profile is "
                f"{alphabet.type}. Keep one alphabet in a file."
            )
        yield hmm


def _profile_query(hmm: profiles.HMM) -> Query:
    cutoffs = tuple(profiles.cutoffs_of(hmm))
    return Query("profile", hmm.M, label_of(hmm), hmm=profiles.to_binary(hmm), cutoffs=cutoffs)


def _digital(query: Query, alphabet: easel.Alphabet) -> Any:
    sequence: Any = easel.DigitalSequence(alphabet, sequence=query.residues)
    sequence.name, sequence.accession, sequence.description = split_label(query.label)
    return sequence


def _read_sequences(source: Source, alphabet: easel.Alphabet, notices: Notices) -> Iterator[Query]:
    """With residues as the alphabet's digital codes."""
    for block in read_sequences(source, notices, NUCLEOTIDES):
        for label, residues in block:
            yield Query("sequence", len(residues), label, bytes(alphabet.encode(spell(residues))))
