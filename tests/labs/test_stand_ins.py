"""The two commands that serve a model."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import openai
import pytest

import magallanes

CHECKOUT = Path(__file__).parents[2]


@contextmanager
def served(name, *args):
    command = [sys.executable, "-m", f"labs.stand_ins.{name}", *args]
    with subprocess.Popen(command, cwd=CHECKOUT, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip(), process.stderr
        finally:
            process.kill()


def test_the_served_extractive_model_writes_a_report(database_url, corpus, monkeypatch):
    with served("model") as (url, _):
        monkeypatch.setenv("OPENAI_BASE_URL", url)
        report = magallanes.research("Who commanded the Victoria?", [corpus], model="served").report.read_text()
    assert "Elcano" in report and "Written by served." in report


@pytest.mark.process
def test_a_request_waits_for_a_well_formed_reply(tmp_path):
    (tmp_path / "7.request.json").write_text("{}")  # from an earlier time
    with ThreadPoolExecutor() as pool, served("by_hand", tmp_path) as (url, said):
        client = openai.OpenAI(base_url=url, api_key="any", max_retries=0, timeout=60)
        asking = pool.submit(client.chat.completions.create, model="m", messages=[{"role": "user", "content": "¿Y?"}])
        assert "8.request.json" in said.readline()
        assert json.loads((tmp_path / "8.request.json").read_text())["messages"][0]["content"] == "¿Y?"

        (tmp_path / "8.reply.json").write_text('{"tool_calls": [')
        assert "not a reply yet" in said.readline()
        (tmp_path / "8.reply.json").write_text('{"tool_calls": [{"name": "buscar", "arguments": {"query": "clavo"}}]}')
        [call] = asking.result().choices[0].message.tool_calls
    assert (call.function.name, json.loads(call.function.arguments)) == ("buscar", {"query": "clavo"})
