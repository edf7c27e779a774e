"""Key files, addresses and options."""

import ssl
import stat
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hmmhive.cluster import keys
from hmmhive.cluster.settings import ClusterOptions, format_address, parse_address
from hmmhive.errors import HmmhiveError, OptionError


@pytest.fixture
def key(tmp_path):
    path = tmp_path / "new" / "cluster.key"
    keys.create_key(path)
    return path


def shake_hands(master_key, worker_key):
    """A TLS handshake through memory."""
    up, down = ssl.MemoryBIO(), ssl.MemoryBIO()
    ends = [
        keys.tls_context(worker_key, listening=False).wrap_bio(down, up),
        keys.tls_context(master_key, listening=True).wrap_bio(up, down, server_side=True),
    ]
    for end in ends:
        with pytest.raises(ssl.SSLWantReadError):
            end.do_handshake()
    for end in ends:
        end.do_handshake()
    return [end.getpeercert() for end in ends]


def test_a_new_key_is_private_and_is_never_replaced(key):
    text = key.read_text()
    keys.create_key(key)
    assert key.read_text() == text
    assert list(key.parent.iterdir()) == [key]
    assert stat.S_IMODE(key.stat().st_mode) == 0o600
    assert keys.exposure(key) is None
    key.chmod(0o644)
    assert "chmod 600" in keys.exposure(key)


def test_both_ends_prove_that_they_have_the_key(key, tmp_path):
    seen_by_worker, seen_by_master = shake_hands(key, key)
    assert seen_by_worker == seen_by_master
    assert seen_by_master["notAfter"].endswith("9999 GMT")
    keys.create_key(tmp_path / "other.key")
    with pytest.raises(ssl.SSLCertVerificationError):
        shake_hands(key, tmp_path / "other.key")


def test_a_key_of_format_1_still_works():
    sample = Path(__file__).with_name("format-1") / "public-sample.key"
    assert all(shake_hands(sample, sample))


def test_a_key_saved_by_a_windows_editor_works(key, tmp_path):
    copy = tmp_path / "copy.key"
    copy.write_text(key.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert all(shake_hands(key, copy))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: "", "not a cluster key"),
        (lambda text: text[: len(text) // 2], "not a cluster key"),
        (lambda text: text.replace("format 1", "format 2"), "newer release"),
    ],
)
def test_a_bad_key_file_is_named(key, damage, message):
    key.write_text(damage(key.read_text()))
    with pytest.raises(HmmhiveError, match=f"{key}: .*{message}"):
        keys.tls_context(key, listening=True)


def test_the_flag_comes_before_the_variable_and_the_config_folder(monkeypatch):
    monkeypatch.delenv("HMMHIVE_KEY", raising=False)
    monkeypatch.setenv("XDG_CONFIG_HOME", "/config")
    assert keys.key_path(None) == Path("/config/hmmhive/cluster.key")
    monkeypatch.setenv("HMMHIVE_KEY", "/from/variable")
    assert keys.key_path(None) == Path("/from/variable")
    assert keys.key_path(Path("/from/flag")) == Path("/from/flag")


@pytest.mark.parametrize("host", ["localhost", "10.0.0.7", "node-3.lab", "::1"])
def test_addresses_round_trip(host):
    assert parse_address(format_address(host, 51372)) == (host, 51372)


@pytest.mark.parametrize(
    "text", ["host", ":1", "h:", "h:0", "h:70000", "h:x", "http://h:1", "h:1/x", "::1:5", "a..b:1"]
)
def test_a_bad_address_is_refused(text):
    with pytest.raises(OptionError, match="HOST:PORT"):
        parse_address(text)


@given(st.text("ab:[]/.@ 019é\0", max_size=12))
def test_any_text_is_an_address_or_a_clear_error(text):
    try:
        host, port = parse_address(text)
    except OptionError:
        return
    assert host and not set(host) & set(" \0/[]")
    assert 0 < port < 65536


@pytest.mark.parametrize("wrong", [{"shards": 0}, {"shards": 512}, {"replicas": 0}])
def test_counts_are_checked(wrong):
    with pytest.raises(OptionError, match=f"--{next(iter(wrong))} must be"):
        ClusterOptions(0, **wrong)
