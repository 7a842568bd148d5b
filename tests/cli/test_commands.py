"""The commands, as a person meets them."""

import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from labs import CORPUS
from magallanes import cli as commands


@pytest.fixture
def main(database_url, monkeypatch, capsys):
    """Runs a command in this process, and returns its exit code, stdout and stderr."""
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)}

    def run(*args):
        monkeypatch.setattr(sys, "argv", ["magallanes", *map(str, args)])
        with pytest.raises(SystemExit) as ended:
            commands.main()
        return ended.value.code, *capsys.readouterr()

    yield run
    for number, handler in handlers.items():
        signal.signal(number, handler)


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (("run", " ", "--source", CORPUS), "brief is empty"),
        (("run", "Elcano"), "--source"),
        (("run", "Elcano", "--source", "missing"), "missing"),
        (("run", "Elcano", "--source", "empty"), "empty"),
        (("run", "--brief-file", "missing", "--source", CORPUS), "--brief-file"),
        (("run", "Elcano", "--source", CORPUS, "--out", "empty"), "not a file"),
        (("run", "Elcano", "--source", CORPUS, "--thread-id", "a/b"), "thread id"),
        (("run", "Elcano", "--source", CORPUS, "--out", "report.xlsx"), ".html"),
        (("run", "Elcano", "--source", CORPUS, "--out", "-"), "not a file"),
        (("run", "Elcano", "--source", CORPUS, "--timeout", "5ms"), "duration"),
        (("run", CORPUS / "fleet.md", "--source", CORPUS), "--brief-file"),
        (("run", "Elcano", "--source", CORPUS, "--max-cost", "0"), "Check --max-cost."),
        (("status", "--state", "asleep"), "Check --state."),
        (("search", "Elcano"), "--source"),
        (("resume", "nobody"), "no run 'nobody'"),
        (("status", "nobody"), "no run 'nobody'"),
    ],
)
def test_bad_input_gets_one_line(main, args, message):
    Path("empty").mkdir()
    code, out, err = main(*args)
    assert (code, out) == (2, "")
    [line] = err.splitlines()
    assert message in line


def test_unreachable_services_are_named(main, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://{address}/v1")
        monkeypatch.setenv("MAGALLANES_RETRIES", "0")
        code, _, err = main("run", "Elcano", "--source", CORPUS)
        assert code == 3 and address in err and "magallanes resume" in err
        monkeypatch.setenv("MAGALLANES_DATABASE_URL", f"postgresql://me:hunter2@{address}/db")
        code, _, err = main("status")
        assert code == 1 and "Cannot reach the database" in err and "hunter2" not in err


def test_results_go_to_stdout_and_plain_progress_to_stderr(main):
    code, out, err = main("run", "Where was Magellan killed?", "--source", CORPUS)
    assert code == 0 and "[^1]:" in Path(out.strip()).read_text()
    assert "extractive" in err and "\x1b" not in err
    [run] = json.loads(main("status", "--json")[1])
    assert (run["status"], run["attempt"], run["report"]) == ("done", 1, out.strip())
    assert json.loads(main("resume", run["thread_id"], "--json")[1]) == run
    assert run["thread_id"] in main("status")[1]


def test_a_refused_or_waiting_run_has_the_state_and_the_advice_that_fit(main, monkeypatch):
    code, _, err = main("run", "Elcano", "--source", "brave", "--thread-id", "keyless")
    refused = json.loads(main("status", "keyless", "--json")[1])
    assert (
        (code, refused["status"]) == (2, "paused") and "BRAVE_API_KEY" in err and "BRAVE_API_KEY" in refused["reason"]
    )
    monkeypatch.setenv("MAGALLANES_MODEL", "EXTRACTIVE ")
    monkeypatch.setenv("MAGALLANES_EMBEDDINGS", "None")
    command = ("run", "Who was Elcano?", "--source", CORPUS / "fleet.md", "--thread-id", "t", "--approve", "plan")
    assert "with the extractive model" in main(*command)[2]
    assert json.loads(main(*command, "--model", "Extractive", "--json")[1])["status"] == "waiting"
    for args in [("export", "t", "--out", "r.md"), ("ask", "t", "Why?")]:
        code, _, err = main(*args)
        assert code == 2 and "magallanes approve t" in err


def test_a_source_is_neither_overwritten_nor_refreshed_unseen(main):
    Path("notes").mkdir()
    (source := Path("notes/a.md")).write_text(text := "Elcano was born in Getaria.")
    command = ("run", "Where was Elcano born?", "--source", "notes", "--thread-id", "t", "--out")
    code, _, err = main(*command, source)
    assert (code, source.read_text()) == (2, text) and "one of the run's sources" in err
    assert main(*command, "notes/report.md")[0] == main(*command, "notes/report.md")[0] == 0
    Path("notes").rename("moved")
    code, _, err = main("refresh", "t")
    assert code == 2 and "magallanes resume t --source" in err


def test_a_budget_names_the_flag_that_continues_it_and_a_worker_prints_json(main):
    code, _, err = main("run", "Who was Elcano?", "--source", CORPUS, "--thread-id", "t", "--max-tokens", 10)
    assert code == 3 and "magallanes resume t --max-tokens N" in err
    assert main("retry", "t", "--max-tokens", 100_000)[0] == 0
    run = json.loads(main("worker", "--until-empty", "--json")[1])
    assert (run["thread_id"], run["status"]) == ("t", "done")


def test_neither_a_closed_stderr_nor_an_ascii_locale_stops_a_run(database_url):
    command = [sys.executable, "-m", "magallanes", "run", "--brief-file", "-", "--source", CORPUS, "--json"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, env=os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0"}, **pipes) as process:
        process.stderr.close()
        process.stdin.write("¿Quién fue Elcano?".encode())
        process.stdin.close()
        assert json.load(process.stdout)["brief"] == "¿Quién fue Elcano?"
    assert process.returncode == 0


@pytest.mark.process
@pytest.mark.parametrize("flag", ["--help", "--version"])
def test_help_loads_no_heavy_library(flag):
    command = [sys.executable, "-X", "importtime", "-m", "magallanes", flag]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    loaded = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert result.returncode == 0 and "typer" in loaded
    assert not loaded & {"langgraph", "langchain_core", "psycopg", "numpy", "openai", "pydantic"}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGHUP])
def test_a_signal_during_start_up_prints_the_command(database_url, number):
    os.mkfifo("brief")
    args = ["run", "--brief-file", "brief", "--source", "."]
    process = subprocess.Popen([sys.executable, "-m", "magallanes", *args], stderr=subprocess.PIPE, text=True)
    with Path("brief").open("w"):  # returns once the process is waiting for its brief
        process.send_signal(number)
        err = process.communicate(timeout=60)[1]
    assert (process.returncode, err) == (3, f"Stopped by {number.name}.\nContinue with: magallanes {' '.join(args)}\n")
