"""--cutoffs, --clans and --overlap.

kofamscan/detail.tsv is the output of KofamScan 1.3.0 with HMMER 3.4, from
`exec_annotation -p profiles -k ko_list -f detail-tsv --no-report-unannotated proteins.fa`, on
the files of the `kofam` fixture. Most thresholds in ko_list equal a score that was rounded up.
"""

import gzip
import re
from collections import defaultdict
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import hmmhive as api
from hmmhive.engine.overlaps import Span, without_overlaps
from hmmhive.engine.refinement import Refinement
from hmmhive.formats.families import Cutoff, Family, parse_clans, parse_cutoffs
from support.compare import run_hmmer, table_rows
from support.inputs import tsv_rows, written
from support.programs import hmmhive
from support.samples import EXAMPLES, write_pfam

KOFAMSCAN = Path(__file__).with_name("kofamscan")
KO_LIST = KOFAMSCAN / "ko_list"
CLANS = (
    "PF00005\tCL0023\tP-loop_NTPase\tABC_tran\tABC transporter\n"
    "PF00004\tCL0023\tP-loop_NTPase\tAAA\tATPase family (AAA), of many activities\n"
    "PF01391\t\t\tCollagen\tCollagen triple helix repeat; 20 copies\n"
)


@pytest.fixture(scope="module")
def kofam(samples, tmp_path_factory):
    """A file for each profile, as KOfam has."""
    folder = tmp_path_factory.mktemp("profiles")
    texts = re.sub(r"(?m)^(ACC|DESC|GA|TC|NC) .*\n", "", samples.profiles.read_text()).split("//\n")
    for number, text in enumerate((texts[:-1] * 3)[:15], 1):
        name = f"K{number:05}"
        (folder / f"{name}.hmm").write_text(re.sub("NAME .*", f"NAME  {name}", text) + "//\n")
    (folder / "prokaryote.hal").write_text("K00001.hmm\n")
    return folder


def kofamscans_calls():
    rows = (line.split("\t") for line in (KOFAMSCAN / "detail.tsv").read_text().splitlines())
    return {(row[1], row[2]): row[4:6] for row in rows if row[0] == "*"}


def test_calls_scores_and_evalues_equal_kofamscans(kofam, samples):
    done = hmmhive("search", kofam, samples.proteins, "--cutoffs", KO_LIST, "--tblout", "-")
    ours = {}
    for row in table_rows(done.stdout):
        evalue, score = row[7:9] if row[2] >= "K00008" else row[4:6]
        ours[row[0], row[2]] = [score, evalue]
    assert ours == kofamscans_calls() and len(ours) == 102
    assert done.stderr == ""


def test_a_scan_and_a_batch_call_the_same(kofam, samples):
    results = api.search(samples.proteins, kofam, cutoffs=KO_LIST, cpu=1)
    hits = [(result.query.name, hit) for result in results for hit in result]
    assert {(protein, hit.name) for protein, hit in hits} == kofamscans_calls().keys()
    assert all(hit.included for _, hit in hits)

    job = ["batch", "run", kofam, samples.proteins, "--store", "r.db", "--cutoffs"]
    hmmhive(*job, KO_LIST)
    rows = tsv_rows(hmmhive("batch", "export", "r.db").stdout)
    assert {(row["target"], row["query"]) for row in rows} == kofamscans_calls().keys()
    edited = written(Path("edited"), KO_LIST.read_text().replace("119.80", "119.90"))
    assert "--cutoffs has changed" in hmmhive(*job, edited, status=1).stderr
    assert "--cutoffs TABLE" in hmmhive("batch", "status", "r.db").stdout


def test_names_that_match_no_profile_are_counted():
    cutoffs = {"PF00069": 100, "fn3": None, "Pkinas": 5, "other": 5}
    with pytest.warns(api.InputWarning) as heard:
        results = list(
            api.search(EXAMPLES / "queries.fa", EXAMPLES / "domains.hmm", cutoffs=cutoffs)
        )
    assert [[hit.name for hit in result] for result in results] == [[], ["Pkinase"]]
    assert [str(warning.message) for warning in heard] == [
        "--cutoffs: 2 of its 4 names match no profile (Pkinas, other).",
        "--cutoffs: 1 of the 3 profiles are not listed, so their hits are dropped (RRM_1).",
    ]


def as_spreadsheet(text, mark, quoted=False):
    def cell(value):
        value = value.replace(".", ",") if mark == ";" and value[:1].isdigit() else value
        return f'"{value}"' if quoted or mark in value else value

    return "".join(mark.join(map(cell, line.split("\t"))) + "\r\n" for line in text.splitlines())


SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "cp1252": lambda text: f"# café, 2026\n{text}".encode("cp1252"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "csv": lambda text: as_spreadsheet(text, ",").encode(),
    "semicolons": lambda text: ("sep=;\r\n" + as_spreadsheet(text, ";")).encode(),
    "quoted": lambda text: as_spreadsheet(text, "\t", quoted=True).encode(),
    "title and padding": lambda text: ("My families\t\t\n\t\t\n" + text + "\t\t\n\n").encode(),
    "no final newline": lambda text: text.rstrip().encode(),
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize(
    ("option", "text", "key", "entry"),
    [
        ("cutoffs", KO_LIST.read_text(), "K00009", Cutoff(16.33, by_domain=True)),
        ("cutoffs", "fn3\t20.5\nPkinase\t100\n", "fn3", Cutoff(20.5)),
        ("clans", CLANS, "PF01391", Family("Collagen", "")),
    ],
    ids=["ko_list", "name and score", "clans"],
)
def test_files_as_people_save_them(option, text, key, entry, saved):
    read = Refinement.from_files({option: written(Path("table"), SAVED[saved](text))})
    assert read == Refinement(**{option: text})
    assert read.tables[option].entries[key] == entry


@pytest.mark.parametrize(
    ("option", "content", "message"),
    [
        ("cutoffs", "a\t1\nb\t2O.5\n", "line 2: '2O.5' is not a bit score. Write one"),
        ("cutoffs", "a\t2O.5\nb\t1\n", "line 1: '2O.5' is not a bit score"),
        ("cutoffs", "a\t1e-5\n", "line 1: '1e-5' is not a bit score.*use -E"),
        ("cutoffs", "a\t1,234\n", "line 1: .* decimals or thousands"),
        ("cutoffs", "a\t1\nb\n", "line 2: 'b' has no score"),
        ("cutoffs", "a\t1\n\na\t2\n", "line 3: a is listed above with other values"),
        ("cutoffs", "name\tscore\ttype\na\t1\tbest\n", "line 2: .* must be full or domain"),
        ("cutoffs", "", "holds no cutoffs"),
        ("cutoffs", b"PK\x03\x04", "is a workbook"),
        ("clans", "PF00001 7tm_1 a receptor\n", "line 1: '7tm_1' is not a clan's accession"),
        ("clans", "#=GF ID a\n#=GF CL CL1\n", "line 1: the record lacks its closing"),
    ],
)
def test_a_bad_file_gets_its_line_and_cause(option, content, message):
    with pytest.raises(api.InputError, match=f"^table.*{message}"):
        Refinement.from_files({option: written(Path("table"), content)})


def test_pfams_records_name_clans_and_nesting():
    text = (
        "# STOCKHOLM 1.0\n#=GF ID   CBS\n#=GF AC   PF00571.33\n#=GF GA   24; 16.5;\n//\n"
        "# STOCKHOLM 1.0\n#=GF ID   IMPDH\n#=GF AC   PF00478.30\n#=GF NE   CBS\n"
        "#=GF CL   CL0036\n//"
    )
    table = parse_clans(text)
    assert table.find("other name", "PF00478.2") == Family("IMPDH", "CL0036", frozenset(["CBS"]))
    assert table.find("CBS", "") == Family("CBS", "")
    assert parse_clans(table.text).entries == table.entries


def test_an_apostrophe_is_no_quotation_mark():
    assert parse_clans("PF02872\tCL0001\tx\t5'_nucleotid\n").find("5'_nucleotid", "").clan


@given(st.text('ab1.,;-"#\t\n\r =GFIDCL/e', max_size=60))
def test_any_text_is_refused_or_reads_back_the_same(text):
    for parse in (parse_cutoffs, parse_clans):
        try:
            table = parse(text)
        except api.InputError:
            continue
        assert parse(table.text).entries == table.entries


FAMILIES = [
    *(Family("a", "x"), Family("b", "x", frozenset("c")), Family("c", "x")),
    *(Family("d", "y"), Family("e", ""), None),
]


@given(
    st.lists(st.tuples(st.integers(1, 30), st.integers(0, 12), st.integers(0, 5)), max_size=12),
    st.integers(0, 6),
    st.booleans(),
    st.randoms(),
)
def test_the_overlap_rule_against_its_twin(triples, tolerated, by_clan, chance):
    spans = [Span(start, start + more, score) for start, more, score in triples]
    families = [chance.choice(FAMILIES) for _ in spans]

    def compete(i, j):
        one, other = families[i], families[j]
        shared = min(spans[i].end, spans[j].end) - max(spans[i].start, spans[j].start) + 1
        rivals = one and other and one.clan == other.clan != "" and {one, other} != {*FAMILIES[1:3]}
        return shared > tolerated and (rivals or not by_clan)

    kept = []
    for i in sorted(range(len(spans)), key=lambda i: -spans[i].score):
        if not any(compete(i, j) for j in kept):
            kept.append(i)
    assert without_overlaps(spans, tolerated, families if by_clan else None) == sorted(kept)


def test_clans_on_hmmers_own_domains(samples, tmp_path):
    clans = {"ABC_tran": "CL0023", "AAA": "CL0023", "GTP_EFTU": "CL9999"}
    profiles = write_pfam(tmp_path / "p.hmm", list(clans))
    table = run_hmmer("hmmscan", samples.proteins, profiles, [], tmp_path, ["--domtblout"])
    rows, kept = table_rows(table["--domtblout"]), defaultdict(list)
    for row in sorted(rows, key=lambda row: float(row[12])):
        span, taken = set(range(int(row[17]), int(row[18]) + 1)), kept[row[3], clans[row[0]]]
        if not any(span & other for other, _ in taken):
            taken.append((span, (row[3], row[0], int(row[17]))))

    def found(**filters):
        results = api.search(samples.proteins, profiles, cpu=1, **filters)
        return {
            (result.query.name, hit.name, domain.alignment.sequence_from)
            for result in results
            for hit in result
            for domain in hit.domains
        }

    expected = {key for taken in kept.values() for _, key in taken}
    assert found(clans=clans) == expected
    assert len(found(resolve_overlaps=True)) < len(expected) < len(rows) == len(found(overlap=500))
