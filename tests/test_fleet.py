"""A short, seeded storm on real workers."""

from labs import fleet


def test_workers_outlast_a_kill_a_freeze_a_restart_and_a_failing_model():
    row = fleet.weather(runs=4, workers=2, blows=fleet.BLOWS, seed=54, latency=0.1, fault_rate=0.2)
    assert fleet.survived(row), row
    assert [row[blow] for blow in fleet.BLOWS] == [1, 1, 1]
    assert row["taken_over"] and row["429"] and row["500"] and row["hangs"], row
