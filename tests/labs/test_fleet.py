"""A short, seeded storm on real workers."""

import time
from dataclasses import replace

import pytest

from labs import fleet
from labs.harness import sandbox
from labs.stand_ins.model_server import ModelServer
from labs.worker_pool import QUESTIONS, brain, worker_pool


@pytest.mark.process
def test_workers_outlast_a_kill_a_freeze_a_restart_and_a_failing_model(forked):
    row = fleet.weather(runs=3, workers=2, blows=fleet.BLOWS, seed=54, latency=0.1, fault_rate=0.2)
    assert fleet.survived(row), row
    assert [row[blow] for blow in fleet.BLOWS] == [1, 1, 1]
    assert row["resumed"] and row["429"] and row["500"] and row["hangs"], row


def test_the_witnesses_see_a_second_writer_a_repeated_request_and_another_report(postgres):
    with ModelServer(brain) as model, sandbox(postgres, model.env) as box, worker_pool(box) as pool:
        storm = fleet.Storm(pool, model, None, 0)
        storm.rage(runs=0, workers=0, blows=[], fault_rate=0)
        storm.questions = {"run-0": QUESTIONS[0]}
        for name in ("control-0", "run-0"):
            pool.run(name, QUESTIONS[0])
        assert fleet.survived(storm.verdict())
        model.requests.append(replace(model.requests[-1], received=time.time()))
        pool.rows("UPDATE magallanes.all_reports SET body = '{}' WHERE thread_id = 'run-0'")
        pool.rows(
            """INSERT INTO magallanes.all_events (owner, thread_id, attempt, kind, data)
               SELECT owner, thread_id, attempt, 'call', '{}' FROM magallanes.all_runs WHERE thread_id = 'run-0'"""
        )
        row = storm.verdict()
    assert (row["two_writers"], row["produced_twice"], row["sent_twice"], row["same_report"]) == (1, 1, 1, 0)
