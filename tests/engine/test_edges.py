"""Identity with HMMER where vector code tends to go wrong: odd residues and extreme lengths."""

import re
from random import Random

import pytest

from hmmhive.native import core
from support.compare import PROGRAMS, table_rows
from support.programs import hmmer
from support.samples import EXAMPLES, read_fasta, uniprot, write_fasta
from support.synthetic import (
    awkward_families,
    background,
    degenerate,
    low_complexity,
    mutate,
    tandem_repeats,
)

# Both sides of each multiple of a lane count, and of HMMER's own change of stride at 100.
_EDGES = {k for lanes in (4, 8, 16, 32, 64) for k in range(lanes, 16 * lanes + 1, lanes)}
MODEL_LENGTHS = sorted({1, 2, 3, 99, 100, 101} | _EDGES | {k + 1 for k in _EDGES})

every_kernel = pytest.mark.parametrize("simd", core.simd_available())
every_program = pytest.mark.parametrize("program", PROGRAMS)


class Case:
    """The same models as sequences and as pressed profiles, and proteins to compare them with."""

    def __init__(self, folder, rng, models, proteins):
        self.sequences = write_fasta(folder / "models.fa", models)
        self.proteins = write_fasta(folder / "proteins.fa", proteins)
        self.profiles = folder / "models.hmm"
        alignments = folder / "models.sto"
        alignments.write_text("".join(family(rng, *model) for model in models))
        quick = ["--cpu", 0, "--eset", 1.5, "--EmN", 40, "--EvN", 40, "--EfN", 50]
        hmmer("hmmbuild", "--amino", "--hand", *quick, self.profiles, alignments)
        hmmer("hmmpress", self.profiles)

    def sides(self, program):
        if program == "hmmscan":
            return self.proteins, self.profiles
        return self.sequences if program == "phmmer" else self.profiles, self.proteins


def family(rng, name, residues):
    """A Stockholm alignment with one match column for each residue, and some deletions."""
    residues = residues.replace("*", "X")
    relatives = [degenerate(rng, mutate(rng, residues, 0.3), 0.04, "-") for _ in range(4)]
    rows = "".join(f"row{n}    {row}\n" for n, row in enumerate([residues, *relatives]))
    return f"# STOCKHOLM 1.0\n#=GF ID {name}\n{rows}#=GC RF {'x' * len(residues)}\n//\n"


def hit_names(files, program):
    """(model, protein) for each hit."""
    pairs = [(row[2], row[0]) for row in table_rows(files["--tblout"])]
    return {pair[::-1] if program == "hmmscan" else pair for pair in pairs}


@pytest.fixture(scope="module")
def lane_edges(tmp_path_factory):
    """For each length a real fragment; a remote relative of it; and hits to its two ends."""
    rng = Random(1)
    long = (residues for _, residues in uniprot() if len(residues) > 1100 and "X" not in residues)
    models = [(f"M{length}", next(long)[50 : 50 + length]) for length in MODEL_LENGTHS]
    proteins = []
    for name, residues in models:
        ends = residues[-22:] + background(rng, 20) + residues[:22]
        proteins += [(f"{name}_remote", mutate(rng, residues, 0.6, 0.03)), (f"{name}_ends", ends)]
    return Case(tmp_path_factory.mktemp("lanes"), rng, models, proteins)


@every_kernel
@every_program
def test_model_lengths_on_both_sides_of_lane_boundaries(identical, lane_edges, program, simd):
    theirs = identical(program, *lane_edges.sides(program), simd=simd)
    lengths = re.findall(r"^LENG +(\d+)", lane_edges.profiles.read_text(), re.MULTILINE)
    assert list(map(int, lengths)) == MODEL_LENGTHS
    assert len(hit_names(theirs, program)) > 1.5 * len(MODEL_LENGTHS)


@pytest.fixture(scope="module")
def odd_residues(samples, tmp_path_factory):
    rng = Random(2)
    kinase = read_fasta(samples.queries)[1][1][:160]
    models = [
        ("plain", kinase),
        ("degenerate", degenerate(rng, kinase, 0.1)),
        ("stop_at_end", kinase + "*"),
        ("stop_inside", kinase[:80] + "*" + kinase[80:]),
        ("mostly_unknown", "MW" + "X" * 40 + "CH"),
    ]
    proteins = [
        *models,
        *((f"some_{symbol}", degenerate(rng, kinase, 0.15, symbol)) for symbol in "BJOUXZ"),
        *((f"only_{symbol}", symbol * 70) for symbol in "BJOUXZ"),
        ("stops", degenerate(rng, kinase, 0.03, "*")),
        ("stop_first", "*" + kinase),
        ("stop_between_domains", kinase + "*" + mutate(rng, kinase, 0.3)),
        ("only_stop", "*"),
        ("lower_case", kinase.lower()),
    ]
    return Case(tmp_path_factory.mktemp("odd"), rng, models, proteins)


@every_kernel
@every_program
def test_degenerate_residues_and_stops(identical, odd_residues, program, simd):
    theirs = identical(program, *odd_residues.sides(program), simd=simd)
    assert {("plain", "some_U"), ("plain", "stops")} <= hit_names(theirs, program)


@pytest.fixture(scope="module")
def repeats(tmp_path_factory):
    """Tandem repeats and low complexity, and whole sequences repeated under other names."""
    rng = Random(3)
    models, proteins = awkward_families(rng, 9)
    copies = [(f"{prefix}_{name}", residues) for name, residues in proteins[:4] for prefix in "za"]
    others = [("glutamines", "Q" * 400), ("simple", low_complexity(rng, 600))]
    proteins += [*copies, *others]
    rng.shuffle(proteins)
    return Case(tmp_path_factory.mktemp("repeats"), rng, [*models, ("polyQ", "Q" * 45)], proteins)


@every_kernel
@every_program
def test_repeats(identical, repeats, program, simd):
    theirs = identical(program, *repeats.sides(program), simd=simd)
    clustered_regions = [int(row[12]) for row in table_rows(theirs["--tblout"])]
    assert sum(clustered_regions) > 10


@pytest.fixture(scope="module")
def extreme_lengths(tmp_path_factory):
    """Short models, and proteins of 1 to 35,000 residues."""
    rng = Random(4)
    domain = background(rng, 48)
    giant = "".join(
        background(rng, 2500) + tandem_repeats(rng, domain, rng.randint(1, 3), 0.3)
        for _ in range(14)
    )
    proteins = [("giant", giant[: 35_000 - 48] + domain), ("no_hit", background(rng, 35_000))]
    proteins += [(f"start{length}", domain[:length]) for length in (1, 2, 3, 8, 17, 48)]
    proteins += [("W", "W"), ("many_W", "W" * 12), ("many_WC", "WC" * 12)]
    models = [("one", "W"), ("two", "WC"), ("domain", domain)]
    return Case(tmp_path_factory.mktemp("lengths"), rng, models, proteins)


@every_kernel
@every_program
def test_proteins_of_1_to_35000_residues(identical, extreme_lengths, program, simd):
    theirs = identical(program, *extreme_lengths.sides(program), simd=simd)
    assert ("domain", "giant") in hit_names(theirs, program)


@every_program
def test_lengths_1_and_35000_without_filters(identical, extreme_lengths, program):
    theirs = identical(program, *extreme_lengths.sides(program), "--max -E 1e6")
    assert {("domain", "giant"), ("domain", "start8")} <= hit_names(theirs, program)


@every_kernel
def test_query_of_35000_residues(identical, extreme_lengths, simd):
    records = read_fasta(extreme_lengths.proteins)
    query = extreme_lengths.proteins.with_name("giant.fa")
    short = extreme_lengths.proteins.with_name("short.fa")
    write_fasta(query, records[:1])
    write_fasta(short, [*records[2:], ("middle", records[0][1][17_000:17_090])])
    theirs = identical("phmmer", query, short, "--EmN 10 --EvN 10 --EfN 30", simd=simd)
    assert ("giant", "middle") in hit_names(theirs, "phmmer")


@pytest.fixture(scope="module")
def unusual_profiles(tmp_path_factory):
    """Globins without a composition, with masked columns, and with zero probabilities."""
    folder, alignment = tmp_path_factory.mktemp("unusual"), EXAMPLES / "globins.sto"

    def build(name, source, *options):
        hmmer("hmmbuild", "--cpu", 0, "-n", name, *options, folder / name, source)
        return (folder / name).read_text()

    hmmer("alimask", "--alirange", "30-60,100-110", alignment, folder / "masked.sto")
    plain, removed = re.subn(r" +COMPO .*\n", "", build("no_composition", alignment))
    masked = build("masked", folder / "masked.sto")
    assert removed == 1
    assert re.search("^MM +yes", masked, re.MULTILINE)
    profiles = folder / "unusual.hmm"
    profiles.write_text(plain + masked + build("no_prior", alignment, "--pnone"))
    hmmer("hmmpress", profiles)
    return profiles


@every_kernel
@pytest.mark.parametrize("program", ["hmmsearch", "hmmscan"])
def test_unusual_profiles(identical, unusual_profiles, program, simd):
    sides = (unusual_profiles, EXAMPLES / "proteins.fa")
    theirs = identical(program, *sides[:: -1 if program == "hmmscan" else 1], simd=simd)
    models = {model for model, _ in hit_names(theirs, program)}
    assert models == {"no_composition", "masked", "no_prior"}
