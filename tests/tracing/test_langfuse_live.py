"""A killed run, counted from a real Langfuse. Opt in with LANGFUSE_LIVE_TEST=1 and the server's address and keys."""

import json
import os
import signal
import uuid

import pytest

from labs import CORPUS
from magallanes.settings import Settings
from magallanes.storage.runs import Runs
from magallanes.tracing import journal, remote
from magallanes.tracing.client import connect
from magallanes.tracing.rework import count

# Read on import, because every test starts without these variables.
LIVE = {name: os.environ.get(name) for name in ("LANGFUSE_BASE_URL", "LANGFUSE_PUBLIC_KEY", "LANGFUSE_SECRET_KEY")}
BRIEF = "How did the Magellan expedition find the strait, and who brought the last ship home?"

pytestmark = pytest.mark.skipif(os.environ.get("LANGFUSE_LIVE_TEST") != "1", reason="set LANGFUSE_LIVE_TEST=1")


def test_langfuse_gives_the_same_count_as_the_journal(cli, db):
    assert all(LIVE.values()), f"Set {', '.join(LIVE)}."
    api, thread = connect(Settings(**LIVE)), f"live-{uuid.uuid4().hex}"
    killed = cli("run", BRIEF, "--source", CORPUS, "--thread-id", thread, "--kill-at-turn", 3, **LIVE)
    assert killed.returncode == -signal.SIGKILL, killed.stderr
    resumed = cli("resume", thread, **LIVE)
    run = Runs(db).get(thread)
    expected = journal.spans(db, run)
    try:
        assert resumed.returncode == 0, resumed.stderr
        sent = cli("trace", thread, "--send", **LIVE)
        assert sent.returncode == 0, sent.stderr

        arrived = remote.fetch(api, run.assignment, expected, wait=120)
        assert count(arrived, expected=expected).to_json() == count(expected).to_json()

        counted = cli("rework", thread, "--from", "langfuse", "--post-scores", "--json", **LIVE)
        assert counted.returncode == 0, counted.stderr
        figures = json.loads(counted.stdout)
        assert (figures["complete"], figures["attempts"]) == (True, 2)
    finally:
        api.trace.delete_multiple(trace_ids=sorted({span.trace_id for span in expected}))
