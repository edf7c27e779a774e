"""Our option parser agrees with Easel's on random command lines."""

import random

from hypothesis import given
from hypothesis import strategies as st

from hmmhive.cli.compat.hmmer_flags import flags_of, settings_line
from hmmhive.engine import getopts
from hmmhive.engine.options import SearchOptions
from hmmhive.errors import OptionError
from support.programs import reference_program, run
from support.samples import EXAMPLES, write_fasta

FLAGS = list(flags_of("hmmsearch").values())
PIECES = [
    "-E 1", "-E1e-3", "-E .5", "-E 0", "-E -1", "-E 1,5", "-E 1_0", "-T -3", "-T=3", "-Z 5.",
    "-Z +7", "--domE 2", "--domE=2", "--domT 1e1", "--dom 1", "--incE 1", "--incd 1", "--incdomT 4",
    "--max", "--ma", "--max=1", "--F1 0.5", "--F2=2", "--nobias", "--nob", "--no", "--noali",
    "--acc", "--a", "--textw 119", "--textw 200", "--textw 2e2", "--notextw", "--seed 1",
    "--seed -1", "--seed 1.0", "--cpu 0", "--cpu one", "--cut_ga", "--cut_tc", "--cut", "-x",
    "-o report", "-oreport", "-o --acc", "--tformat fasta", "--",
]  # fmt: skip


def test_agrees_with_hmmsearch(tmp_path):
    target = write_fasta(tmp_path / "target.fa", [("one", "MKVLA")])
    chance, accepted = random.Random(1), 0
    for _ in range(400):
        words = " ".join(chance.sample(PIECES, chance.randint(1, 3))).split()
        words = ["--tblout", "table", *words, str(EXAMPLES / "domains.hmm"), str(target)]
        executable = reference_program("hmmsearch")
        done = run(["hmmsearch", *words], executable=executable, cwd=tmp_path, status=None)
        try:
            line = getopts.parse(FLAGS, words)
            SearchOptions.from_given(line.search_options())
        except OptionError:
            line = None
        assert (line is not None and len(line.arguments) == 2) == (done.returncode == 0), words
        if done.returncode == 0:
            accepted += 1
            assert f": {settings_line('hmmsearch', line)}\n" in (tmp_path / "table").read_text()
    assert accepted > 80


@given(st.lists(st.sampled_from(" ".join(PIECES).split()) | st.text(max_size=8), max_size=6))
def test_any_words_parse_or_get_a_message(words):
    try:
        line = getopts.parse(FLAGS, words)
    except OptionError as error:
        assert str(error).endswith(".")
    else:
        assert line.arguments == words[len(words) - len(line.arguments) :]
