"""Write VERSION.sql.gz: a database with everything that a user may have left in it when they upgrade.

Run it once for each release, from the root of the checkout and with pg_dump 18 on the PATH:

    python -m tests.releases.dump [NAME]

Never edit or replace the dump of an earlier release.
"""

import gzip
import os
import re
import subprocess
from pathlib import Path
from unittest.mock import patch

import magallanes
from labs.stand_ins.brain import extractive_brain
from labs.stand_ins.model_server import ModelServer
from tests.releases.voyage import (
    GUIDANCE,
    KILLED,
    ONE_QUESTION,
    RESUMABLE,
    TWO_QUESTIONS,
    Logbook,
    command,
    installation,
    new_record,
    spawn,
    write_documents,
)

# With one section at a time, turn 1 plans, and each section then takes three: to search, to read and to write.
SECOND_SECTION_READS, SECOND_SECTION_WRITES = "6", "7"
SAID, FORGED = "The fleet had five ships.", "The fleet had nine ships."


def main():
    dump = new_record(".sql.gz")
    # The dump holds this path. Each has its own, so that the runs of another never find these documents.
    with installation(Path("/tmp") / f"voyage-{dump.name.removesuffix('.sql.gz')}") as url:
        write_documents()
        leave_memories()
        leave_finished_runs()
        leave_a_conversation()
        leave_stopped_runs()
        leave_a_killed_language_model_run()
        leave_jobs()
        leave_guidance_and_a_schedule()
        sql = forge_a_memory(as_sql(url))
    dump.write_bytes(gzip.compress(sql.encode(), mtime=0))
    print(dump)


def leave_memories():
    """A person's records: vouched, superseded and revoked. The other standings come from runs."""
    command("memory", "add", "Give distances in nautical miles.", "--kind", "preference")
    command("memory", "add", "The archive opens at nine.", "--subject", "archive")
    command("memory", "add", "The archive opens at ten.", "--subject", "archive")
    command("memory", "revoke", command("memory", "add", "The strait has no tides.")["id"])
    command("memory", "add", SAID)


def leave_finished_runs():
    """Two assignments find one fact in different documents, which corroborates it."""
    command("run", "Where was Magellan killed?", "--source", "notes", "--thread-id", "finished")
    command("run", "Where was Magellan killed?", "--source", "letters", "--thread-id", "corroborating")
    magallanes.research(ONE_QUESTION, [Logbook()])


def leave_a_conversation():
    """It turns from one man to another, so only its history says who "he" is."""
    command("run", "Who was Elcano?", "--source", "crew", "--thread-id", "discussed")
    for question in ("Where was Elcano born?", "Who was Pigafetta?", "Where was he born?"):
        command("ask", "discussed", question)


def leave_stopped_runs():
    spawn(
        *("run", TWO_QUESTIONS, "--source", "notes", "--thread-id", "killed", "--concurrency", "1"),
        *("--kill-at-turn", SECOND_SECTION_READS),
        exit_code=KILLED,
    )
    command(
        *("run", ONE_QUESTION, "--source", "notes", "--thread-id", "waiting", "--approve", "plan"),
        exit_code=RESUMABLE,
    )
    command(
        *("run", "Where was Magellan killed? Who commanded the Victoria?", "--source", "notes"),
        *("--thread-id", "paused", "--concurrency", "1", "--max-tokens", "14000"),
        exit_code=RESUMABLE,
    )


def leave_a_killed_language_model_run():
    """One section is written. The other has searched and read, and dies with its draft in the inbox."""
    with ModelServer(extractive_brain) as server, patch.dict(os.environ, server.env):
        spawn(
            *("run", TWO_QUESTIONS, "--source", "notes", "--thread-id", "language-model", "--concurrency", "1"),
            *("--model", "gpt-4o-mini", "--kill-at-turn", SECOND_SECTION_WRITES, "--kill-point", "before-commit"),
            exit_code=KILLED,
        )


def leave_jobs():
    """One job is held by a worker that died, and no worker has seen the other."""
    command(
        *("submit", "Who commanded the Victoria? When was Magellan killed?", "--source", "notes"),
        *("--thread-id", "abandoned", "--concurrency", "1", "--kill-at-turn", SECOND_SECTION_READS),
    )
    spawn("worker", "--until-empty", exit_code=KILLED)
    command("submit", "When was Magellan killed?", "--source", "notes", "--thread-id", "queued")


def leave_guidance_and_a_schedule():
    command("steer", "queued", GUIDANCE)
    command("refresh", "corroborating", "--every", "7d")


def as_sql(url):
    """Plain statements that any client can execute, so without the commands meant for psql."""
    sql = subprocess.check_output(["pg_dump", "--inserts", "--no-owner", url], encoding="utf-8")
    return re.sub(r"^\\(un)?restrict .*\n", "", sql, flags=re.MULTILINE)


def forge_a_memory(sql):
    """Change a record behind the program's back, since no command leaves one unattested."""
    assert SAID in sql
    return sql.replace(SAID, FORGED)


if __name__ == "__main__":
    main()
