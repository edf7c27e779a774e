"""zounds' config files, and BLAST's old and new options."""

import shlex
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from hmmhive.batch.blast.options import as_words, parse_options, translate_blastall
from hmmhive.batch.config import read_config
from hmmhive.errors import HmmhiveError, OptionError
from support.batch import ZOUNDS, blast

SAMPLE = (ZOUNDS / "zounds.rc").read_text()


def read(text, section="test"):
    Path("z.rc").write_bytes(text if isinstance(text, bytes) else text.encode())
    warnings = []
    return read_config("z.rc", section, warnings.append), warnings


def test_the_sample():
    config, warnings = read(SAMPLE)
    assert (config.spec.program, config.spec.database) == ("blastn", "genes.fa")
    assert config.spec.options == {"-task": "blastn", "-evalue": "1e-3"}
    assert (config.sequences, config.store, config.port) == ("genes.fa", "test-output.db", 5679)
    assert (config.chunk_size, config.chunks_per_worker, warnings) == (2, 5, [])


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + SAMPLE.replace("\n", "\r\n"),
        SAMPLE.replace("\n", "\r"),
        SAMPLE.replace("\n", "  \n\n").rstrip(),
        SAMPLE.replace("=", " = "),
        SAMPLE.replace("=", ":\t"),
        SAMPLE.replace("\nchunksize", "\n    CHUNKSIZE").replace("\n[test]", "\n  [ test ]"),
        SAMPLE.replace("=genes.fa", '="genes.fa"').replace("-e 1e-3", "'-e\xa01e-3'"),
        SAMPLE.replace("chunksize=2", "chunksize=9\nchunksize=2 ; two at a time"),
        SAMPLE.replace("=blastn", "=BLASTN  # DNA").replace("cmdtype=blast\n", ""),
        SAMPLE.replace("[test]", "[test]\nstem=genes").replace("=genes.", "=%(stem)s."),
        b"# caf\xe9\n" + SAMPLE.encode(),
    ],
)
def test_a_file_as_people_save_it_means_the_same(text):
    assert read(text) == read(SAMPLE)


def test_missing_keys_have_defaults_and_a_misspelt_one_is_named():
    config, warnings = read("[reef]\nsequences=r.fa\nhmmscandb=Pfam\nchunk_size=5\n", "reef")
    assert (config.spec.program, config.store, config.chunk_size) == ("hmmscan", "reef.db", None)
    assert (config.host, config.port, config.chunks_per_worker) == ("0.0.0.0", 5679, None)
    assert warnings == ["z.rc, [reef]: the key chunk_size is not used. Is it chunksize?"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SAMPLE.replace("[test]", "[tset]"), "no section [test]. Its sections: tset, test_filter"),
        (SAMPLE.replace("chunksize=2", "chunksize=1,000"), "chunksize must be digits"),
        (SAMPLE.replace("port=5679", "port=99999"), "port must be"),
        (SAMPLE.replace("program=blastn", ""), "program must be one of"),
        (SAMPLE.replace("blastdb=genes.fa", "blastdb="), "blastdb is missing"),
        (SAMPLE.replace("genes.fa", "100%.fa"), "%% for a percent sign"),
        (SAMPLE.replace("filter=\n", "filter=filters.py\n"), "name it as module.function"),
        ("title\n" + SAMPLE, "line 1: expected a [section]"),
        ("[test]\nport 5679\n", "line 2: expected key=value"),
        (SAMPLE.encode("utf-16"), "Save it as plain text in UTF-8"),
    ],
)
def test_mistakes_are_named(text, message):
    with pytest.raises(HmmhiveError) as raised:
        read(text)
    assert message in str(raised.value) and str(raised.value).startswith("z.rc")


@pytest.mark.parametrize(
    ("program", "old", "new"),
    [
        ("blastn", "", "-task blastn"),
        ("blastn", "-n T -F F -S 2", "-task megablast -dust no -strand minus"),
        ("blastn", "-W 0 -G -1 -E -1 -M PAM30 -f 11", "-task blastn"),
        (
            "blastn",
            "-q -2 -r 1 -G 2 -E 1",
            "-task blastn -penalty -2 -reward 1 -gapopen 2 -gapextend 1",
        ),
        (
            "blastn",
            '-F "m D" -U -I T',
            "-task blastn -soft_masking true -dust yes -lcase_masking -show_gis",
        ),
        ("blastp", "-e1e-5 -b 3 -v 3 -m 8", "-seg yes -evalue 1e-5 -num_alignments 3"),
        ("blastp", "-FF -M PAM70 -W 2 -a 2", "-seg no -matrix PAM70 -word_size 2 -num_threads 2"),
        ("blastp", "-g F -f 12", "-seg yes -ungapped -threshold 12 -comp_based_stats F"),
        (
            "blastp",
            "-F 'S 10 1.0 1.5' -C 0 -K 2",
            "-seg '10 1.0 1.5' -comp_based_stats 0 -culling_limit 2",
        ),
        (
            "blastx",
            "-Q 11 -z 5e8 -Y 1000 -A 20",
            "-query_gencode 11 -dbsize 500000000 -searchsp 1000 -window_size 20",
        ),
        (
            "tblastn",
            "-D 4 -X 20 -Z 30 -y 8",
            "-db_gencode 4 -xdrop_gap 20 -xdrop_gap_final 30 -xdrop_ungap 8",
        ),
        ("tblastx", "-F T -g F -evalue 1 -max_hsps 2", "-seg yes -evalue 1 -max_hsps 2"),
    ],
)
def test_blastall_options_become_ones_that_blast_takes(program, old, new, blast_samples):
    words = as_words(translate_blastall(old, program, False, pytest.fail))
    assert words == shlex.split(new)
    Path("q.fa").write_text(">q\nACGTACGTTTGACC\n")
    blast(program, "q.fa", blast_samples.database(program), *words)


def test_an_evalue_without_its_exponent_is_read_as_blast_reads_it_with_a_warning():
    warnings = []
    assert translate_blastall("-e 1e", "blastx", False, warnings.append) == {"-evalue": "1"}
    assert "lacks its exponent" in warnings[0]


@pytest.mark.parametrize(
    "line", ["-db nr", "-outfmt 6", "-remote", "evalue 1", "-a 1 -a 2", "-a '"]
)
def test_options_that_cannot_apply_are_refused(line):
    with pytest.raises(OptionError, match="BLAST options"):
        parse_options(line, raw=False)


PIECES = [*"-=%()s'\" \n;#[]\\.1eFTWzmLG", "-e ", "-F ", "-z ", "inf", "\nport=", "\n[test]\n"]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=300)
@given(st.lists(st.sampled_from(PIECES)).map("".join), st.sampled_from(["test", "test_hmmer3"]))
def test_any_text_is_read_or_refused_with_a_message(noise, section):
    try:
        config, _ = read(SAMPLE.replace("1e-3", f"1e-3 {noise}"), section)
    except HmmhiveError as error:
        assert str(error).startswith("z.rc")
    else:
        assert 0 < config.port < 65536 and config.spec.program in ("blastn", "hmmscan")
