"""Kills at named points and at random instants, with the model server as the witness."""

import signal

import pytest

import magallanes
from labs import CORPUS
from labs.kill_campaign import Campaign, Conditions, Instant, Trial
from labs.stand_ins.analyst import analyst_brain
from labs.stand_ins.forwarding import forwarding_brain
from labs.stand_ins.model_server import ModelServer
from magallanes.events import CallEnded, CallStarted
from magallanes.settings import load_settings
from magallanes.storage.events import EventLog
from magallanes.storage.runs import Runs

BRIEF = "1. Who led the mutiny at San Julián?\n2. How did Magellan die?"


@pytest.mark.parametrize(
    ("point", "call", "turns", "interrupted", "replayed"),
    [
        ("before-call", "tool", 3, 0, ["model"]),
        ("before-commit", "model", 2, 1, []),
        ("before-checkpoint", "tool", 3, 0, ["model", "tool"]),
    ],
)
def test_a_kill_at_a_named_point_costs_only_what_was_not_committed(cli, db, point, call, turns, interrupted, replayed):
    aim = ("--kill-at-turn", 3, "--kill-point", point, "--kill-call", call)
    killed = cli("run", BRIEF, "--source", CORPUS, "--thread-id", "t", "--concurrency", 1, *aim)
    assert killed.returncode == -signal.SIGKILL
    run = Runs(db).get("t")
    log = EventLog(db, "t", run.assignment)
    assert (run.turns, log.count_interrupted(1)) == (turns, interrupted)
    report = magallanes.research(BRIEF, [CORPUS], thread_id="t").report.read_bytes()
    earlier = {entry.event.key for entry in log.entries(CallStarted) if entry.attempt == 1}
    again = [
        entry.event.type for entry in log.entries(CallStarted) if entry.attempt == 2 and entry.event.key in earlier
    ]
    assert again == replayed + [call] * interrupted
    assert sum(entry.event.reused for entry in log.entries(CallEnded) if entry.attempt == 2) == len(replayed)
    assert report == magallanes.research(BRIEF, [CORPUS], thread_id="control", fresh=True).report.read_bytes()


def test_a_kill_point_needs_a_turn(cli):
    refused = cli("run", BRIEF, "--source", CORPUS, "--kill-point", "before-commit")
    assert (refused.returncode, "--kill-at-turn" in refused.stderr) == (2, True)


@pytest.fixture(scope="module")
def campaign(postgres, forked):
    """Its replies are forwarded, as those of a configured model do."""
    with ModelServer(analyst_brain, api_key="sk-upstream") as upstream:
        settings = load_settings(OPENAI_BASE_URL=upstream.url, OPENAI_API_KEY=upstream.api_key)
        yield Campaign(postgres, BRIEF, Conditions(latency=0.05, victim="group"), forwarding_brain(settings))


def test_random_kills_change_nothing(campaign):
    tally = campaign.run(4, campaign.instants("1519", 4))
    assert tally["kills"] >= 2
    assert {"review", "dependent"} <= {stretch.phase for stretch in campaign.stretches}
    assert (tally["same_report"], tally["sent_twice"], tally["produced_twice"]) == (1, 0, 0)


def test_the_witness_sees_committed_work_done_again(campaign, monkeypatch):
    def start_over(trial, pid):
        trial.command += ("--fresh",)

    monkeypatch.setattr(Trial, "settle", start_over)
    tally = campaign.run(1, [Instant("research", 3, 0)])
    assert tally["sent_twice"] >= tally["produced_twice"] >= 2
    assert tally["answer_lost"] == 1
