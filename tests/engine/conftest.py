import pytest

from support.compare import OUTPUTS, assert_same_files, run_hmmer, run_search


@pytest.fixture(scope="session")
def hmmer_files(tmp_path_factory):
    """The output files of a real HMMER program, by flag. Each command line runs once."""
    known = {}

    def run(program, queries, targets, options=""):
        key = (program, queries, targets, options)
        if key not in known:
            folder = tmp_path_factory.mktemp(program)
            known[key] = run_hmmer(program, queries, targets, options.split(), folder)
        return known[key]

    return run


@pytest.fixture
def identical(hmmer_files, tmp_path):
    """Require every output of `hmmhive search` to equal HMMER's, and return HMMER's files."""

    def check(program, queries, targets, options="", *, cpu=2, simd="", flags=OUTPUTS, built=None):
        theirs = hmmer_files(program, queries, targets, options)
        ours = run_search(
            program,
            queries,
            built or targets,
            [*options.split(), "--cpu", cpu],
            tmp_path / "hmmhive",
            flags,
            env={"HMMHIVE_SIMD": simd},
        )
        assert_same_files(ours, theirs)
        return theirs

    return check
