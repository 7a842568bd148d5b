"""What users stored with a release opens whole in every later one."""

import gzip
import json
from pathlib import Path

import psycopg
import pytest
from typer.testing import CliRunner

from magallanes.cli import app

DUMPS = sorted((Path(__file__).parent / "releases").glob("*.sql.gz"))


def command(*args):
    result = CliRunner().invoke(app, [*args, "--json"], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


@pytest.mark.empty_database
@pytest.mark.parametrize("dump", DUMPS, ids=lambda dump: dump.name)
def test_a_released_database_opens_and_its_runs_continue(dump, database_url, cli):
    with psycopg.connect(database_url, autocommit=True) as connection:
        connection.execute(gzip.decompress(dump.read_bytes()))

    states = {run["thread_id"]: run["status"] for run in command("status")}
    assert states == {"finished": "done", "killed": "interrupted", "waiting": "waiting"}
    assert "Give distances in nautical miles." in [record["text"] for record in command("memory", "list")]

    command("export", "finished", "--out", "finished.md")
    assert "killed at Mactan on 27 April 1521.[^1]" in Path("finished.md").read_text()

    assert cli("resume", "killed", "--out", "killed.md").returncode == 0
    assert all(answer in Path("killed.md").read_text() for answer in ("27 April 1521", "Elcano"))
    rework = command("rework", "killed")
    assert (rework["complete"], rework["attempts"], rework["executed_again"]) == (True, 2, 0)

    assert cli("approve", "waiting", "--out", "approved.md").returncode == 0
    assert "Elcano" in Path("approved.md").read_text()
