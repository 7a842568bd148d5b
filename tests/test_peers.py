"""The peers' benchmark, at its smallest."""

from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec

from benchmarks.peers import growth, kills
from benchmarks.peers.table import Row, against, report


def test_both_agents_do_the_same_work_and_the_table_says_who_wins(postgres, capsys):
    agents = ["magallanes", "deepagents" if find_spec("deepagents") else "textbook"]
    with ThreadPoolExecutor() as pool:
        killed = pool.submit(kills.repeats, postgres, "textbook-sync", kills=1, seed=1)
        ours, peer = pool.map(lambda agent: growth.cost(postgres, agent, 7), agents)

    replies, results = killed.result()
    assert replies <= 1 and results <= 3, "a peer that is resumed fairly loses one step at most"

    assert len(ours.clock) == len(peer.clock) == 7
    assert ours.tables["checkpoints"] > 7 * 3 * 500, "the checkpoints were pruned before they were measured"
    assert peer.tokens > sum(range(8)) * 1024

    values = {"magallanes": 3.0, "textbook": 2.0}
    goals = [against(values, ["textbook"], "textbook", bound) for bound in (1.5, 1)]
    report([Row("Seconds", values, 1, goal) for goal in goals], list(values), as_json=False)
    lines = capsys.readouterr().out.splitlines()
    assert [line.split("|")[-2].strip() for line in lines[2:4]] == ["met", "missed"]
    assert lines[-1] == "- Seconds: textbook 2.0; ours 3.0"
