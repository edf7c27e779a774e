"""The config file, --check and ID=PATH."""

import shutil

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from hmmhive.cli.serve import serve
from hmmhive.cli.serve_setup import Setup
from hmmhive.daemon.plan import Listed
from hmmhive.errors import OptionError
from support.programs import hmmhive
from support.samples import EXAMPLES

DATABASE = '[[databases]]\nid = "p"\ntitle = "Protéines"\nversion = "2024_01"\npath = "p.fa"\n'


@pytest.fixture
def config(tmp_path):
    shutil.copy(EXAMPLES / "proteins.fa", tmp_path / "p.fa")
    return tmp_path / "lab.toml"


def read(config, text, *words, encoding="utf-8"):
    config.write_bytes(text.encode(encoding))
    return Setup(serve.make_context("serve", ["--config", str(config), *words]))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_any_flag_is_a_key_and_paths_start_at_the_file(config, encoding, newline):
    config.with_name("token").write_bytes(f"a-secret-of-the-lab{newline}".encode(encoding))
    text = 'port = 8000\nallow_host = ["a", "https://b:8443/x, c"]\ntoken-file = "token"\n'
    text += 'jobs-file = "j"\nmax-reply-size = "2M"\n'
    text += f"names = true\nwport = 9000\nshards = 3\ndrain-time = inf\n{DATABASE}"
    setup = read(config, text.replace("\n", newline), encoding=encoding)
    assert setup.plan.databases == [Listed(f"{config.parent}/p.fa", "p", "Protéines", "2024_01")]
    assert (setup.web.port, setup.web.allowed_hosts) == (8000, ("a", "b:8443", "c"))
    assert setup.web.token == "a-secret-of-the-lab"
    assert (setup.web.jobs_file, setup.cluster.shards) == (config.parent / "j", 3)
    chosen = setup.plan.settings
    assert (chosen.names, chosen.max_reply_size, chosen.drain_time) == (True, 2 << 20, float("inf"))


def test_flags_win_over_the_file_and_that_over_variables(config, monkeypatch):
    monkeypatch.setenv("HMMHIVE_NAMES", "1")
    monkeypatch.setenv("HMMHIVE_MAX_QUEUED", "7")
    text = f'port = 1\nmax-jobs = 5\nnames = false\ntoken-file = "absent"\n{DATABASE}'
    words = ["--port", "2", "--max-jobs", "200", "--token", "t" * 12, "p=new.fa", "more.fa"]
    setup = read(config, text, *words)
    assert (setup.web.port, setup.web.max_jobs, setup.web.token) == (2, 200, "t" * 12)
    assert (setup.plan.settings.names, setup.plan.settings.max_queued) == (False, 7)
    assert setup.plan.databases == [Listed("new.fa", "p", "Protéines"), Listed("more.fa")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("prot = 1", "unknown key 'prot'. Did you mean 'port'?"),
        ("port = 70000", "'port': 70000 is not in the range"),
        ("port = true", "'port' must be a number"),
        ("cpu = 1.5", "'cpu': '1.5' is not a valid integer"),
        ("cpu = -1", "'cpu' must be from 0"),
        ('public = "yes"', "'public' must be true or false"),
        ('max_reply_size = "big"', "'max_reply_size' must be a size"),
        ('max-memory = "lots"', "'max-memory' must be a size"),
        ("shards = 2", "'shards' is for workers"),
        ("max-jobs = 1\nmax_jobs = 2", "'max-jobs' and 'max_jobs' are one key"),
        ('port = 1\ntoken-file = "absent"', "'token-file' /"),
        ('port = 1\ntoken = "short"', "'token': the token must be"),
        ('port = 1\ntoken-file = "p.fa"', "'token-file' /"),
        ('host = "127.0.0.1:8000"', "'host' must be an address alone"),
        ('bind = "http://localhost"', "'bind' must be an address alone"),
        ('request-log = "."', "'request-log': cannot write"),
        ('request-log = "p.fa"', "'request-log': the server reads"),
        ('request-log = "lab.toml"', "'request-log': the server reads"),
        ('port = 1\nhost = "0.0.0.0"', "anyone who can reach"),
        ('request-log = "absent/log"', "'request-log': there is no folder"),
        ('log-format = "xml"', "'log-format' must be text or json"),
        ("host = localhost", "the line of 'host' is not TOML: Invalid value (at line 1"),
        ("port: 8000", "the line of 'port' is not TOML"),
        ("port = 1\nport = 2", "'port' is given twice (at line 2)"),
        ("token = \u201csecret\u201d", "curly quotes"),
        ("port\xa0= 1", "invisible character"),
        ('key = "C:\\Users\\me"', "Write a path with /"),
        ('[[databases]]\npath = "data\\new.fa"', "Write a path with /"),
        ('[[database]]\npath = "p.fa"', "Did you mean 'databases'?"),
        ('[[databases]]\npath = "p.fa"\nport = 1', "number 1: unknown key 'port'"),
        ('[[databases]]\npath = "p.fa"\nversion = 2024_01', "'version' must be one line of text"),
        ('[[databases]]\nid = "x"', "number 1: 'path' is missing"),
        ('[[databases]]\npath = "q.fa"', "'path': there is no"),
        ('[[databases]]\nid = "a/b"\npath = "p.fa"', "'id' must be"),
        (DATABASE, "two databases have the 'id' p"),
    ],
)
def test_errors_name_the_file_and_the_key(config, text, message):
    with pytest.raises(OptionError) as raised:
        read(config, f"{text}\n{DATABASE}")
    assert str(raised.value).startswith(f"{config}: ")
    assert message in str(raised.value)
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('port = 1\njobs-file = "p.fa"', "'jobs-file': .* is not a job store"),
        ('port = 1\njobs-file = "p.fa/jobs"', "'jobs-file': cannot write"),
        ('wport = 1\nkey = "p.fa"', "'key': .* not a cluster key"),
        ('wport = 1\nkey = "p.fa/key"', "'key': cannot write"),
        ('host = "a..b"', "'host': cannot listen on a..b"),
    ],
)
def test_check_finds_what_would_stop_a_start(config, text, message):
    with pytest.raises(OptionError, match=message):
        read(config, f"{text}\n{DATABASE}").rehearse()


def test_a_config_in_a_database_s_place(config):
    with pytest.raises(OptionError, match="Give it as --config"):
        Setup(serve.make_context("serve", [str(config)]))


def test_check_changes_nothing(config):
    text = f'port = 1\nwport = 2\njobs-file = "a/b/j"\nkey = "k"\nrequest-log = "r"\n{DATABASE}'
    read(config, text).rehearse()
    assert {path.name for path in config.parent.iterdir()} == {"lab.toml", "p.fa"}


KEYS = [option.opts[0][2:] for option in serve.params[1:]]
VALUES = ["0", "-1", "1e999", "nan", "true", '""', '"\\u0000"', "[]", "[[1]]", "{}", "2024-01-01"]


@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.dictionaries(st.sampled_from([*KEYS, "databases"]), st.sampled_from(VALUES), max_size=2))
def test_any_values_are_taken_or_refused_cleanly(config, values):
    text = "".join(f"{key} = {value}\n" for key, value in {"port": 1, **values}.items())
    try:
        assert read(config, text, "p.fa").plan.databases == [Listed("p.fa")]
    except OptionError as error:
        assert str(error).startswith(f"{config}: ")


def test_check_lists_every_id_and_finds_a_bad_database(config):
    folder = config.parent
    for name in ("GCF_1.2.faa", "GCF_1.3.faa", "a=b.fa"):
        shutil.copy(folder / "p.fa", folder / name)
    config.write_text(DATABASE, "utf-8")
    words = ["serve", "--check", "--config", config, "GCF_1.2.faa", "GCF_1.3.faa", "a=b.fa"]
    done = hmmhive(*words, f"pfam={EXAMPLES}/domains.hmm", "--token", "t" * 12, cwd=folder)
    assert "a token guards only HTTP" in done.stderr
    shown = done.stdout.splitlines()
    assert shown[0] == f"Database p: {folder}/p.fa, 94 sequences, version 2024_01"
    assert [line.partition(":")[0] for line in shown[1:-1]] == [
        "Database GCF_1 (also GCF_1.2, GCF_1.2.faa)",
        "Database GCF_1-2 (also GCF_1.3, GCF_1.3.faa)",
        "Database a=b (also a=b.fa)",
        "Database pfam",
    ]
    (folder / "p.fa").write_bytes(bytes(100))
    assert "p.fa" in hmmhive(*words, cwd=folder, status=1).stderr
