"""The peers' benchmark, at its smallest."""

from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec

import pytest

from benchmarks.peers import bill, growth, kills
from benchmarks.peers.table import Row, against, report
from labs.stand_ins.model_requests import Request


def test_a_run_is_measured_and_a_killed_peer_is_resumed_fairly(postgres):
    peer = "deepagents" if find_spec("deepagents") else "textbook-sync"
    with ThreadPoolExecutor() as pool:
        killed = pool.submit(kills.repeats, postgres, peer, kills=1, seed=1)
        ours = growth.cost(postgres, "magallanes", 7)

    assert len(ours.clock) == 7
    assert ours.tokens > 7 * 1024
    assert ours.tables["checkpoints"] > 0
    assert 7 * 2000 < ours.row_bytes < ours.megabytes * 1e6
    requests, replies, results, _ = killed.result()
    assert replies <= requests <= 1 and results <= 3, "one step at most"


def test_only_a_beginning_that_was_sent_before_is_billed_at_a_tenth():
    def request(*letters):
        messages = [{"role": "user", "content": letter * 400_000} for letter in letters]
        made = Request.of({"messages": messages}, "/v1/chat/completions", None, 0)
        made.billed = made.prompt_tokens
        return made

    one = bill.dollars([request("a")])
    assert bill.dollars([request("a"), request("a", "b")]) == pytest.approx(2.1 * one, rel=0.001)
    assert bill.dollars([request("a"), request("b", "a")]) == pytest.approx(3 * one, rel=0.001)


def test_the_table_gives_verdicts_and_says_where_a_peer_wins(capsys):
    values = {"magallanes": 3.0, "textbook": 2.0}
    goals = [against(values, ["textbook"], "textbook", bound) for bound in (1.5, 1)]
    report([Row("Seconds", values, 1, goal) for goal in goals], list(values), as_json=False)
    lines = capsys.readouterr().out.splitlines()
    assert [line.split("|")[-2].strip() for line in lines[2:4]] == ["met", "missed"]
    assert lines[-1] == "- Seconds: textbook 2.0; ours 3.0"
