"""The command lines: hmmpgmd, hmmpgmd_shard, serve and link."""

import json
import re
import socket

import httpx
import pytest

from hmmhive.cli.compat.hmmpgmd import read_config
from hmmhive.daemon.settings import DaemonSettings
from hmmhive.errors import OptionError
from support.compare import table_rows
from support.daemon import (
    READY,
    Daemon,
    assert_same_reply,
    beside,
    hmmpgmd,
    isolated,
    request,
    serve,
)
from support.processes import free_port
from support.programs import HMMHIVE, hmmer, hmmhive, run


def test_a_worker_before_its_master_with_hmmpgmds_log_and_pid_files(processes, data, tmp_path):
    port, worker_port = free_port(), free_port()
    worker = processes.hmmhive(
        *("hmmpgmd", "--worker", "--wport", worker_port, "--pid", tmp_path / "worker.pid"),
        env={"HMMER_NCPU": 1},
    )
    master = processes.hmmhive(
        *("hmmpgmd", "--master", "--cport", port, f"--wport={worker_port}", *data.files),
        *("--ccncts", 5, "--wcncts", 5, "--pid", tmp_path / "master.pid"),
    )
    master.wait_for("Pending worker")
    worker.wait_for("Data loaded into memory. Worker is ready.\n")
    assert "Data loaded into memory. Master is ready.\n" in master.output()
    lines = re.findall(r"^(\w+) worker 127\.0\.0\.1 \((\d+)\)$", master.output(), re.MULTILINE)
    assert lines == [("Handling", lines[0][1]), ("Pending", lines[0][1])]
    assert (tmp_path / "master.pid").read_text() == f"{master.pid}\n"
    assert (tmp_path / "worker.pid").read_text() == f"{worker.pid}\n"
    assert {process.name() for process in master.family() + worker.family()} == {"hmmpgmd"}
    assert set(master.listening()) == {("0.0.0.0", port), ("0.0.0.0", worker_port)}
    assert Daemon(master, port).ask(data.quick).hits
    assert json.loads(hmmhive("status", f"127.0.0.1:{port}", "--json").stdout)["threads"] == 1


def test_a_missing_shard_gets_the_error_of_the_original(processes, data):
    """That one hangs if it has some of its workers before its first search."""
    arguments, options = (
        (*data.files, "--num_shards", 2),
        {"program": "hmmpgmd_shard", "workers": 0},
    )
    ours, real = (hmmpgmd(processes, *arguments, **options, real=real) for real in (False, True))
    expected = real.ask(data.quick)
    assert ours.ask(data.quick) == expected
    processes.hmmhive("hmmpgmd_shard", "--worker", "localhost", "--wport", ours.worker_port)
    ours.master.wait_for("Pending worker")
    assert ours.ask(data.quick).text == expected.text.replace("0 nodes", "1 nodes") != expected.text


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("hmmpgmd --cpu 2", "--master or --worker must be specified"),
        ("hmmpgmd --master", "At least one --seqdb or --hmmdb"),
        ("hmmpgmd --master --worker 127.0.0.1", "cannot be used with"),
        ("hmmpgmd --master --hmmdb x --cpu 2", "cannot be used with"),
        ("hmmpgmd --master --hmmdb x --cport 8000", "from 49152 to 65535"),
        ("hmmpgmd --master --hmmdb x --num_shards 2", "no option"),
        ("hmmpgmd --master --hmmdb x y", "Incorrect number"),
        ("hmmpgmd_shard --master --hmmdb x --num_shards 512", "from 1 to 511"),
    ],
)
def test_usage_errors_exit_0_as_in_the_original(command, words):
    hmmer(*command.split())
    assert words in hmmhive(*command.split()).stdout


@pytest.mark.parametrize("program", ["hmmpgmd", "hmmpgmd_shard"])
def test_help_has_every_flag_of_the_original(program):
    ours, theirs = (
        set(re.findall(r"^  (-\S+)", command(program, "-h").stdout, re.MULTILINE))
        for command in (hmmhive, hmmer)
    )
    assert len(theirs) >= 11
    assert ours >= theirs


def test_load_errors_exit_1(data, tmp_path):
    (tmp_path / "bad.fa").write_text(">a\nACDEF\n>b\nAC?EF\n>c\nACDEF\n")
    for flag, path, words in [
        ("--seqdb", tmp_path / "none", "No such file"),
        ("--seqdb", data.hmmdb, "swapped"),
        ("--seqdb", tmp_path / "bad.fa", "line 4"),  # skipping it would shift the ids
    ]:
        ports = ("--cport", free_port(), "--wport", free_port())
        assert words in hmmhive("hmmpgmd", "--master", *ports, flag, path, status=1).stderr


def test_the_configuration_file(tmp_path):
    path = tmp_path / "hmmpgmd.conf"
    assert read_config(path) == []
    path.write_bytes(
        b'\xef\xbb\xbf# ours\r\n--master\r\n\r\n--seqdb "/my data/a#1" # big\r\n--cport\t50000'
    )
    assert read_config(path) == ["--master", "--seqdb", "/my data/a#1", "--cport", "50000"]


def test_settings_come_from_flags_before_the_environment():
    environment = {
        "HMMHIVE_REPLY_FORMAT": "3.1",
        "HMMHIVE_MAX_IDLE_TIME": "5",
        "HMMHIVE_NAMES": "0",
    }
    settings = DaemonSettings.from_given({"max_idle_time": "inf", "names": False}, environment)
    assert settings == DaemonSettings(reply_format="3.1", max_idle_time=float("inf"))
    with pytest.raises(OptionError, match=r"HMMHIVE_REPLY_FORMAT must be 3\.4 or 3\.1"):
        DaemonSettings.from_given({}, {"HMMHIVE_REPLY_FORMAT": "3"})


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--shards 2", "needs --wport"),
        ("--no-socket", "needs --port"),
        ("--cport 61000 --wport 61000", "must differ"),
        ("--names --reply-format 3.1", "only ids"),
        ("--max-request-size big", "such as 500K"),
        ("--max-idle-time nan", "above 0"),
        ("--max-queued", "requires an argument"),
    ],
)
def test_serve_refuses_bad_flags_before_loading(flags, words):
    assert words in hmmhive("serve", "absent.fa", *flags.split(), status=2).stderr


def test_serve_names_a_busy_port_before_loading():
    with socket.create_server(("127.0.0.1", 0)) as other:
        done = hmmhive("serve", "absent.fa", "--cport", other.getsockname()[1], status=1)
    assert "--cport" in done.stderr


def test_a_busy_default_port_stops_only_a_server_without_http(processes, data):
    command = [*HMMHIVE, "serve", data.hmmdb]
    first = processes.start(isolated(command))
    first.wait_for(READY)
    assert "127.0.0.1:51371" in run(beside(first, command), status=1).stderr
    second = processes.start(beside(first, [*command, "--port", 8000]))
    second.wait_for(READY)
    assert "only HTTP is served" in second.output()
    assert "Serving HTTP on http://127.0.0.1:8000" in second.output()


def test_serve_listens_on_loopback_alone(ours):
    assert ours.master.listening() == [("127.0.0.1", ours.port)]


def test_serve_answers_the_same_from_a_built_database_beside_http(processes, ours, data, tmp_path):
    hmmhive("db", "build", data.seqdb, "-o", tmp_path / "three.hive")
    daemon = serve(processes, tmp_path / "three.hive", "--port", 0)
    assert_same_reply(daemon.ask(data.quick), ours.ask(data.quick))
    assert httpx.get(re.search(r"Serving HTTP on (\S+)", daemon.master.output())[1]).is_success
    assert daemon.master.terminate() == 0


def test_a_plain_file_is_numbered_by_position(processes, samples, data):
    daemon = serve(processes, samples.queries)
    reply = daemon.ask(request("--seqdb 1", data.sequences[2]))
    assert (reply.names[0], reply.stats["Z"]) == ("000000003", 4)


def test_the_server_outlives_the_reader_of_its_log(processes, data):
    port = free_port()
    command = [*HMMHIVE, "serve", data.seqdb, "--cport", port]
    pipeline = processes.start(["sh", "-c", '"$@" | true', "sh", *command])
    pipeline.wait_for_port(port)
    assert Daemon(pipeline, port).ask(data.quick).hits
    assert READY not in pipeline.output()


OLD_NAMES = (
    "hmmpgmd hmmpgmd_shard hmmc2 hmmsearch phmmer hmmscan jackhmmer "
    "zounds-central zounds-worker zounds-count dump-raw-output"
)


def test_linked_commands_run_from_anywhere(samples, tmp_path):
    folder = tmp_path / "my 'bin'"
    for _ in range(2):
        assert "export PATH=" in hmmhive("link", folder).stdout
    assert {path.name for path in folder.iterdir()} == set(OLD_NAMES.split())
    (tmp_path / "click.py").write_text("raise SystemExit('a module of the caller was imported')")
    arguments = ["-o", "/dev/null", "--tblout", "/dev/stdout", samples.queries, samples.queries]
    ours = run(["phmmer", *arguments], cwd=tmp_path, env={"PATH": str(folder)})
    assert table_rows(ours.stdout) == table_rows(hmmer("phmmer", *arguments).stdout) != []


def test_link_replaces_other_programs_only_when_forced(tmp_path):
    (tmp_path / "original").write_text("HMMER")
    (tmp_path / "phmmer").symlink_to(tmp_path / "original")
    assert "--force" in hmmhive("link", tmp_path, status=1).stderr
    assert not (tmp_path / "hmmscan").exists()
    hmmhive("link", tmp_path, "--force")
    assert "hmmhive" in (tmp_path / "phmmer").read_text()
    assert (tmp_path / "original").read_text() == "HMMER"
