"""Help, version, `info` and shell completion."""

import os
import re
import shlex
import sys
import tomllib

import click
import pytest
from click.testing import CliRunner

from hmmhive.cli.main import COMMANDS
from hmmhive.cli.main import hmmhive as root
from hmmhive.native import core
from support.programs import HMMHIVE, ROOT, hmmhive, run

FLAG = r"--?[A-Za-z]\S*"


def own_commands(command=root, words=()):
    """(words, command) for each command of ours; those that imitate other programs keep theirs."""
    yield words, command
    if isinstance(command, click.Group):
        for name in command.list_commands(None):
            if words or not COMMANDS[name][0].startswith("cli.compat."):
                yield from own_commands(command.get_command(None, name), (*words, name))


def examples(help_text):
    """The words of each hmmhive command among the examples."""
    section = re.split(r"Examples?:\n", help_text)[1].replace("\\\n", " ")
    commands = re.findall(r"(?:^ *|[|=] *\S* )hmmhive ([^|>&#\n]*)", section, re.MULTILINE)
    return [shlex.split(command) for command in commands]


def test_help_has_examples_whose_commands_and_options_exist():
    commands = dict(own_commands())
    assert {("search",), ("db", "build"), ("serve",), ("batch",)} <= set(commands)
    lacking = []
    for words in commands:
        shown = CliRunner().invoke(root, [*words, "--help"]).output
        if not re.search(r"Examples?:\n", shown) or not examples(shown):
            lacking.append(" ".join(words))
            continue
        for example in examples(shown):
            if not COMMANDS[example[0]][0].startswith("cli.compat."):
                command = commands.get(tuple(example[:2])) or commands[example[0],]
                flags = {flag for p in command.params for flag in (*p.opts, *p.secondary_opts)}
                used = {word.split("=")[0] for word in example if re.fullmatch(FLAG, word)}
                assert isinstance(command, click.Group) or used <= flags, example
    assert lacking == []


def test_options_that_take_a_value_require_it_and_complete_file_names():
    options = [(words, option) for words, command in own_commands() for option in command.params]
    assert [(w, o.name) for w, o in options if getattr(o, "_flag_needs_value", False)] == []
    paths = [(w, o) for w, o in options if o.metavar in ("FILE", "DIR", "NAME.hive")]
    assert len(paths) > 5
    assert [(w, o.name) for w, o in paths if not isinstance(o.type, click.Path)] == []


def test_no_arguments_shows_the_commands():
    assert re.search(r"^ +search +Search", hmmhive(status=2).stderr, re.MULTILINE)


def test_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert hmmhive("--version").stdout == f"hmmhive, version {version}\n"


@pytest.mark.parametrize("simd", ["", *core.simd_available()])
def test_info_shows_what_is_in_use(simd):
    core_number = min(os.sched_getaffinity(0))
    shown = run(["taskset", "-c", core_number, *HMMHIVE, "info"], env={"HMMHIVE_SIMD": simd}).stdout
    facts = dict(re.findall(r"^(.+): +(.+)$", shown, re.MULTILINE))
    assert facts["instruction set"] == (simd or core.simd_available()[-1])
    assert facts["threads"] == "1"


def test_a_search_loads_no_server_library():
    sides = ["globins.hmm", "proteins.fa", "--format", "jsonl"]
    imports = run([sys.executable, "-X", "importtime", "-m", "hmmhive", "search", *sides]).stderr
    loaded = set(re.findall(r"\| +(\w+)", imports))
    assert "click" in loaded
    assert not loaded & {"pyhmmer", "Bio", "xopen", "arro3", "numpy", "asyncio", "sqlite3"}
    assert not loaded & {"dask", "distributed", "fastapi", "httpx", "pyarrow", "tqdm", "uvicorn"}


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("sea", ["search"]),
        ("db ver", ["verify"]),
        ("search --cut_", ["--cut_ga", "--cut_nc", "--cut_tc"]),
        ("search --format js", ["json", "jsonl"]),
        ("search glo", ["file names"]),
        ("search globins.hmm proteins.fa --tblout hi", ["file names"]),
    ],
)
def test_completion_in_bash(typed, offered):
    script = f"""
        eval "$(_HMMHIVE_COMPLETE=bash_source hmmhive)"
        compopt() {{ echo "file names"; }}
        COMP_WORDS=(hmmhive {typed}) COMP_CWORD={len(typed.split())}
        _hmmhive_completion hmmhive
        printf '%s\\n' "${{COMPREPLY[@]}}"
    """
    path = f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}"
    done = run(["bash", "-c", script], env={"PATH": path})
    assert done.stdout.strip().splitlines() == offered


@pytest.mark.parametrize("shell", ["zsh", "fish"])
def test_completion_scripts_for_other_shells(shell):
    script = hmmhive(env={"_HMMHIVE_COMPLETE": f"{shell}_source"}).stdout
    assert f"_HMMHIVE_COMPLETE={shell}_complete" in script
